// Decodes the instruction before a return address.
#include "unwind/call_site.h"

#include "cfi/infer.h"

enum { LONGEST_FUNCTION = 1 << 16 };

const struct psym_segment *psym_code_segment(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD && elf_addr - segment->elf_addr < segment->file_size)
			return segment->flags & PF_X ? segment : NULL;
	}
	return NULL;
}

// Decodes the instruction whose last byte is at `place`. A target is an offset in its object.
static enum psym_call decode_call(struct psym_place place, uint64_t *ret_target)
{
	uint64_t elf_addr, offset;
	struct psym_cfi *cfi = place_cfi(place, &elf_addr);
	if (!cfi)
		return PSYM_NOT_A_CALL;
	const struct psym_elf *elf = psym_cfi_binary(cfi);
	const struct psym_abi *abi = psym_cfi_abi(cfi);
	if (!abi || (elf_addr + 1) % abi->code_alignment || !psym_code_segment(elf, elf_addr) ||
	    !psym_elf_addr_to_offset(elf, elf_addr, &offset))
		return PSYM_NOT_A_CALL;
	struct psym_span code =
		span_slice(elf->bytes, offset + 1 - PSYM_CALL_BYTES, PSYM_CALL_BYTES);
	int64_t distance = 0;
	enum psym_call call = code.size ? abi->decode_call(code.data, elf->big_endian, &distance) :
					  PSYM_NOT_A_CALL;
	*ret_target = place.offset + 1 + distance;
	return call;
}

struct psym_span psym_function_code(struct psym_object *object, const struct psym_symbol *function,
				    const struct psym_instruction_set **ret_instructions)
{
	uint64_t elf_addr, size = function->end - function->start;
	struct psym_cfi *cfi = place_cfi((struct psym_place){ object, function->start }, &elf_addr);
	*ret_instructions = cfi && psym_cfi_abi(cfi) ? psym_cfi_abi(cfi)->instructions : NULL;
	if (!*ret_instructions || size > LONGEST_FUNCTION)
		return (struct psym_span){ 0 };
	return span_slice(psym_elf_bytes_at(psym_cfi_binary(cfi), elf_addr), 0, size);
}

static bool is_closed_function(struct psym_place start)
{
	struct psym_symbol symbol;
	if (!place_symbol(start, &symbol) || symbol.start != start.offset)
		return false;
	const struct psym_instruction_set *instructions;
	struct psym_span code = psym_function_code(start.object, &symbol, &instructions);
	return code.size && !psym_may_make_tail_call(instructions, code);
}

static enum psym_call_site examine(struct psym_frame *caller)
{
	if (!place_may_be_code(caller->place))
		return PSYM_SITE_NO_CALL;
	// Interpreters push return addresses of their own choosing.
	if (place_is_generated(caller->place))
		return PSYM_SITE_CALL;
	uint64_t elf_addr;
	if (!place_cfi(caller->place, &elf_addr))
		return PSYM_SITE_UNREADABLE;

	struct psym_place target = { caller->place.object };
	enum psym_call call = decode_call(caller->place, &target.offset);
	if (call == PSYM_CALL_WITH_TARGET && is_closed_function(target))
		return PSYM_SITE_CLOSED_CALL;
	if (call != PSYM_NOT_A_CALL)
		return PSYM_SITE_CALL;
	struct psym_rule rule = frame_rule(caller);
	return rule.is_signal_frame || rule.kind == PSYM_RULE_ROOT ? PSYM_SITE_CALL :
								     PSYM_SITE_NO_CALL;
}

// Threads that race store the same value.
enum psym_call_site psym_call_site(struct psym_frame *caller)
{
	uint8_t site = atomic_load_explicit(&caller->unwind.call_site, memory_order_relaxed);
	if (!site) {
		site = (uint8_t)examine(caller);
		atomic_store_explicit(&caller->unwind.call_site, site, memory_order_relaxed);
	}
	return site;
}

bool psym_direct_call_target(const struct psym_frame *caller, uint64_t *ret)
{
	return decode_call(caller->place, ret) == PSYM_CALL_WITH_TARGET;
}

bool psym_calls_directly(const struct psym_frame *caller, const struct psym_frame *callee)
{
	uint64_t target;
	struct psym_symbol symbol;
	return caller->place.object == callee->place.object &&
	       psym_direct_call_target(caller, &target) &&
	       (target == callee->place.offset ||
		(place_symbol(callee->place, &symbol) && target == symbol.start));
}

bool psym_call_fits(struct psym_frame *caller, const struct psym_frame *callee)
{
	enum psym_call_site site = psym_call_site(caller);
	return site == PSYM_SITE_CLOSED_CALL ? psym_calls_directly(caller, callee) :
					       site != PSYM_SITE_NO_CALL;
}
