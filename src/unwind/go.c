// Finds the caller of a frameless switch of stacks: by the call above it, or by the closure below
// it.
#include "unwind/go.h"

#include "cfi/trace.h"
#include "unwind/call_site.h"

// How many functions may lie between a closure and the function that it was written in.
enum { MOST_CLOSURES = 16 };

static bool find_called(const struct psym_frame *caller, struct psym_symbol *ret)
{
	struct psym_place target = { caller->place.object };
	return psym_direct_call_target(caller, &target.offset) && place_symbol(target, ret) &&
	       ret->start == target.offset;
}

// The closures of `f` are named f.func1, f.func2 and so on, and follow it in the text.
static bool find_enclosing(const struct psym_frame *closure, struct psym_symbol *ret)
{
	struct psym_place place = closure->place;
	if (!place_symbol(place, ret))
		return false;
	const char *name = ret->name, *suffix = strrchr(name, '.');
	if (!suffix || !starts_with(suffix, ".func"))
		return false;
	for (int i = 0; i < MOST_CLOSURES; i++) {
		// Symbols leave out the padding between functions.
		enum { ALIGNMENT = 32 };
		place.offset = ret->start - ALIGNMENT;
		if (!place_symbol(place, ret))
			return false;
		if (strlen(ret->name) == (size_t)(suffix - name) && starts_with(name, ret->name))
			return true;
	}
	return false;
}

// How often `function` calls `target`. The last such call ends just before `*ret_offset`.
static unsigned int count_calls(struct psym_object *object, const struct psym_symbol *function,
				uint64_t target, uint64_t *ret_offset)
{
	const struct psym_instruction_set *instructions;
	struct psym_span code = psym_function_code(object, function, &instructions);
	unsigned int count = 0;
	struct psym_effect effect = { .size = 1 };
	for (uint64_t position = 0; position < code.size && effect.size; position += effect.size) {
		psym_decode_effect(instructions, code, position, &effect);
		uint64_t offset = function->start + position;
		if (effect.flow == PSYM_FLOW_CALL && offset + (uint64_t)effect.target == target) {
			*ret_offset = offset + effect.size;
			count++;
		}
	}
	return count;
}

bool psym_add_go_switch_caller(struct psym_resolver *resolver, const struct psym_frame *callee,
			       const struct psym_activation *at, const struct psym_frame *next,
			       struct psym_stack *stack)
{
	struct psym_place place = at->frame->place;
	struct psym_symbol switcher, caller;
	if (frame_rule(at->frame).kind != PSYM_RULE_OTHER_STACK ||
	    next->place.object != place.object || !place_symbol(place, &switcher))
		return false;
	// A goroutine's first function was not called.
	if (!find_called(next, &caller) &&
	    !(callee->place.object == place.object && find_enclosing(callee, &caller)))
		return false;
	uint64_t offset;
	unsigned int count = count_calls(place.object, &caller, switcher.start, &offset);
	if (!count)
		return false;
	// Of several calls none is chosen: the function's first line stands for them.
	uint64_t addr =
		at->pc - !at->interrupted - place.offset + (count == 1 ? offset - 1 : caller.start);
	stack_push(stack, (struct psym_stack_entry){ addr, psym_resolve_user(resolver, addr) });
	return true;
}
