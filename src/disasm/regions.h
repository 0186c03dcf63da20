// Where ARM code is Thumb, and where data lies among the instructions of ARM, arm64 and RISC-V.
#pragma once

#include "base/vector.h"
#include "elf/elf.h"

enum psym_region_kind { PSYM_REGION_CODE, PSYM_REGION_THUMB, PSYM_REGION_DATA };

struct psym_region {
	uint64_t elf_addr; // it reaches to the next one; see relocatable_addr()
	enum psym_region_kind kind;
};

// All zeros is an empty one, in which everything is code.
struct psym_regions {
	VECTOR(struct psym_region) starts;
};

// Reads the mapping symbols, and the low bit of each function's address. False without memory.
MUST_CHECK bool psym_regions_load(struct psym_regions *regions, const struct psym_elf *elf);

// The kind at `elf_addr`, and for how many bytes it holds.
enum psym_region_kind psym_regions_find(const struct psym_regions *regions, uint64_t elf_addr,
					uint64_t *ret_size);
