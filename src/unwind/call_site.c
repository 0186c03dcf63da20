// Decodes the instruction before a return address.
#include "unwind/call_site.h"

#include "cfi/infer.h"

// A longer function is taken to make tail calls, unread.
enum { LONGEST_CLOSED_FUNCTION = 1 << 16 };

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

static bool is_closed_function(struct psym_place start)
{
	uint64_t elf_addr;
	struct psym_symbol symbol;
	struct psym_cfi *cfi = place_cfi(start, &elf_addr);
	if (!cfi || !psym_cfi_abi(cfi)->instructions || !place_symbol(start, &symbol) ||
	    symbol.start != start.offset || symbol.end - symbol.start > LONGEST_CLOSED_FUNCTION)
		return false;
	struct psym_span code = span_slice(psym_elf_bytes_at(psym_cfi_binary(cfi), elf_addr), 0,
					   symbol.end - symbol.start);
	return !psym_may_make_tail_call(psym_cfi_abi(cfi)->instructions, code);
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
		site = examine(caller);
		atomic_store_explicit(&caller->unwind.call_site, site, memory_order_relaxed);
	}
	return site;
}

bool psym_calls_directly(const struct psym_frame *caller, const struct psym_frame *callee)
{
	uint64_t target;
	struct psym_symbol symbol;
	return caller->place.object == callee->place.object &&
	       decode_call(caller->place, &target) == PSYM_CALL_WITH_TARGET &&
	       (target == callee->place.offset ||
		(place_symbol(callee->place, &symbol) && target == symbol.start));
}

bool psym_call_fits(struct psym_frame *caller, const struct psym_frame *callee)
{
	enum psym_call_site site = psym_call_site(caller);
	return site == PSYM_SITE_CLOSED_CALL ? psym_calls_directly(caller, callee) :
					       site != PSYM_SITE_NO_CALL;
}
