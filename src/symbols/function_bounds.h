// Where functions start and end by .eh_frame_hdr, which stripping leaves.
#pragma once

#include "elf/elf.h"

struct psym_function_bounds {
	uint64_t size; // of the function that starts at the address, or 0
	uint64_t next_start; // or UINT64_MAX
};

// `elf` may be NULL.
struct psym_function_bounds psym_function_bounds_at(const struct psym_elf *elf, uint64_t elf_addr);
