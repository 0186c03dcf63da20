// Finds the walk's last frame in the kernel's chain, and checks each entry after it.
#include "unwind/join.h"

#include "unwind/call_site.h"
#include "unwind/go.h"
#include "unwind/inferred.h"
#include "unwind/walk.h"

enum { DEFAULT_CHAIN_LIMIT = 127 }; // of kernel.perf_event_max_stack

bool psym_chain_is_at_limit(const struct psym_sample *sample)
{
	uint32_t limit = sample->event->sample_max_stack ?: DEFAULT_CHAIN_LIMIT;
	if (likely(sample->chain.count < limit))
		return false;
	uint32_t in_all = 0, in_last_context = 0; // a deferred user chain is counted apart
	for (size_t i = 0; i < sample->chain.count; i++) {
		bool is_address = word_at(&sample->chain, i) < PERF_CONTEXT_MAX;
		in_all += is_address;
		in_last_context = is_address ? in_last_context + 1 : 0;
	}
	return in_all == limit || in_last_context == limit;
}

// The index of the first user entry, which is the program counter, or past the end.
static size_t find_user_entries(const struct psym_words *chain)
{
	size_t index = 0;
	while (index < chain->count && word_at(chain, index) != PERF_CONTEXT_USER)
		index++;
	return index + 1;
}

// Follows the records that the kernel followed, for as long as they lie in frames that the walk has
// left. Returns the index of the entry that the next record gave, if that is the last frame's; else
// 0.
static size_t find_seam(struct psym_resolver *resolver, const struct psym_arch *arch,
			const struct psym_words *chain, struct psym_stopped_task *task,
			const struct psym_walk_stop *stop)
{
	const struct psym_frame_record *record = &task->abi->record;
	size_t first = find_user_entries(chain), index = first;
	uint64_t pointer, next, return_address = 0;
	if (!task_register(task, record->base, &pointer))
		return 0;
	while (index + 1 < chain->count &&
	       pointer + record->next_offset - task->stack_addr < stop->sp - task->stack_addr &&
	       task_word(task, pointer + record->next_offset, &next) &&
	       task_word(task, pointer + record->return_offset, &return_address)) {
		return_address = psym_strip_address(resolver, arch, return_address);
		if (return_address != psym_strip_address(resolver, arch, word_at(chain, ++index)))
			return 0;
		pointer = next;
	}
	bool agrees = (stop->knows_fp && pointer == stop->fp) ||
		      (index > first && return_address == stop->at.pc);
	return agrees ? index + 1 : 0;
}

static bool keeps_record(struct psym_resolver *resolver, const struct psym_arch *arch,
			 const struct psym_activation *at)
{
	struct psym_rule rule = frame_rule(at->frame);
	if (rule.kind != PSYM_RULE_NO_TABLE)
		return rule.keeps_record;
	// V8 always does. Other runtimes need a flag, which the recording does not show.
	if (!at->interrupted && place_is_generated(at->frame->place) &&
	    at->frame->place.object->runtime == PSYM_RUNTIME_NODE)
		return true;
	return psym_inferred_rule(resolver->frames, arch, at).keeps_record;
}

// A C library that keeps no frame pointers hides only its own start-up code.
static bool is_first_of_thread(const struct psym_frame *callee, const struct psym_frame *caller)
{
	return strcmp(psym_place_name(callee->place), "main") == 0 ||
	       strcmp(psym_place_name(caller->place), "start_thread") == 0;
}

void psym_join_chain(struct psym_resolver *resolver, const struct psym_arch *arch,
		     const struct psym_sample *sample, struct psym_stopped_task *task,
		     const struct psym_walk_stop *stop, struct psym_stack *stack)
{
	const struct psym_words *chain = &sample->chain;
	if (arch->abi->record.base != arch->abi->fp) // the kernel's records are of another kind
		return;
	size_t index = find_seam(resolver, arch, chain, task, stop);
	if (!index)
		return;
	struct psym_activation at = stop->at;
	const struct psym_frame *callee =
		stack->count > 1 ? stack->entries[stack->count - 2].frame : at.frame;
	for (; index < chain->count && word_at(chain, index) < PERF_CONTEXT_MAX; index++) {
		uint64_t pc = psym_strip_address(resolver, arch, word_at(chain, index));
		struct psym_frame *caller = psym_resolve_user(resolver, pc - 1);
		if (psym_call_site(caller) == PSYM_SITE_NO_CALL)
			break;
		if (!keeps_record(resolver, arch, &at) &&
		    !psym_add_go_switch_caller(resolver, callee, &at, caller, stack))
			break;
		// As for a walk, the frame of a planted return address is the one at that address.
		bool is_planted = frame_rule(caller).is_signal_frame;
		stack_push(stack, (struct psym_stack_entry){
					  pc - !is_planted,
					  is_planted ? psym_resolve_user(resolver, pc) : caller });
		callee = at.frame;
		at = (struct psym_activation){ .pc = pc, .frame = caller };
		if (stack->count == stack->limit || frame_rule(caller).kind == PSYM_RULE_ROOT) {
			stack->end = PSYM_STACK_WHOLE;
			return;
		}
	}
	if (callee != at.frame && is_first_of_thread(callee, at.frame))
		stack->end = PSYM_STACK_WHOLE;
	else if (index == chain->count && psym_chain_is_at_limit(sample))
		stack->end = PSYM_STACK_CHAIN_LIMIT;
}
