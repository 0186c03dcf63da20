// What differs between architectures, as constant tables. All are compiled on every host.
#pragma once

#include "arch/abi.h"

// How to tell kernel from user addresses where a sample gives no context.
enum psym_kernel_split {
	PSYM_SPLIT_LOWEST_START, // the kernel's from the lowest start of its maps and symbols
	PSYM_SPLIT_TOP_BIT,
	PSYM_SPLIT_OVERLAP, // two spaces share the addresses
};

struct psym_arch {
	const char *name;
	uint16_t machine; // EM_*, or EM_NONE for an architecture that has no table
	uint8_t word_size;
	enum psym_kernel_split kernel_split;

	// Indexed by perf's register number. An entry may be NULL.
	const char *const *register_names;
	size_t register_count;

	bool thumb_bit; // bit 0 of a function's address selects the instruction set
	const char *mapping_symbols; // the letters after '$' that mark code or data; may be ""

	// Kernel functions whose caller in a chain is the interrupted instruction. A name may end
	// in '*', and the list ends in NULL. It may be NULL.
	const char *const *exception_entries;

	const struct psym_abi *abi; // NULL if its stacks cannot be unwound
	const struct psym_arch *compat; // of 32-bit tasks on this kernel, or NULL
};

// None returns NULL: an unknown architecture gets a table that names frames and cannot unwind.
const struct psym_arch *psym_arch_by_uname(const char *machine);
const struct psym_arch *psym_arch_by_elf(uint16_t machine, unsigned int word_size);
const struct psym_arch *psym_arch_host(void);
