#include "unwind/call_site.h"

// The loadable segment of `elf_addr` is executable.
static bool is_code(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD && elf_addr - segment->elf_addr < segment->file_size)
			return segment->flags & PF_X;
	}
	return false;
}

static bool is_in_plt(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (elf_addr - section->elf_addr < section->size &&
		    (starts_with(section->name, ".plt") || starts_with(section->name, ".iplt")))
			return true;
	}
	return false;
}

// Decodes the instruction whose last byte is at `elf_addr`.
static enum psym_call decode_call(const struct psym_cfi *cfi, uint64_t elf_addr,
				  int64_t *ret_target)
{
	const struct psym_elf *elf = psym_cfi_binary(cfi);
	const struct psym_abi *abi = psym_cfi_abi(cfi);
	uint64_t offset;
	if (!abi || (elf_addr + 1) % abi->code_alignment || !is_code(elf, elf_addr) ||
	    !psym_elf_addr_to_offset(elf, elf_addr, &offset))
		return PSYM_NOT_A_CALL;
	struct psym_span code =
		span_slice(elf->bytes, offset + 1 - PSYM_CALL_BYTES, PSYM_CALL_BYTES);
	return code.size ? abi->decode_call(code.data, elf->big_endian, ret_target) :
			   PSYM_NOT_A_CALL;
}

static enum psym_call_site examine(struct psym_frame *caller)
{
	if (!place_may_be_code(caller->place))
		return PSYM_SITE_NO_CALL;
	// Interpreters push return addresses of their own choosing.
	if (caller->place.object->kind == PSYM_OBJECT_JIT)
		return PSYM_SITE_CALL;
	uint64_t elf_addr;
	struct psym_cfi *cfi = place_cfi(caller->place, &elf_addr);
	if (!cfi)
		return PSYM_SITE_UNREADABLE;

	int64_t target;
	struct psym_cfi_row row;
	enum psym_call call = decode_call(cfi, elf_addr, &target);
	if (call == PSYM_NOT_A_CALL) {
		struct psym_rule rule = frame_rule(caller);
		return rule.is_signal_frame || rule.kind == PSYM_RULE_ROOT ? PSYM_SITE_CALL :
									     PSYM_SITE_NO_CALL;
	}
	if (call == PSYM_CALL || is_in_plt(psym_cfi_binary(cfi), elf_addr + 1 + target))
		return PSYM_SITE_CALL;
	return psym_cfi_find(cfi, elf_addr + 1 + target, &row) ? PSYM_SITE_CALLS_DESCRIBED :
								 PSYM_SITE_CALL;
}

// Threads that race store the same value.
enum psym_call_site psym_call_site(struct psym_frame *caller)
{
	uint32_t *word = &caller->rule.words[RULE_WORD_CALL_SITE];
	uint32_t site = __atomic_load_n(word, __ATOMIC_RELAXED);
	if (!site) {
		site = examine(caller);
		__atomic_store_n(word, site, __ATOMIC_RELAXED);
	}
	return site;
}

uint64_t psym_call_target(const struct psym_space *space, uint64_t return_address)
{
	const struct psym_map *map = space_find(space, return_address - 1);
	uint64_t elf_addr;
	struct psym_cfi *cfi = map ? place_cfi(map_place(map, return_address - 1), &elf_addr) :
				     NULL;
	int64_t target;
	return cfi && decode_call(cfi, elf_addr, &target) == PSYM_CALL_WITH_TARGET ?
		       return_address + target :
		       0;
}
