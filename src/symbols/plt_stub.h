// Recognises the machine code of PLT stubs.
#pragma once

#include "elf/elf.h"

struct psym_stub_site {
	const struct psym_elf *elf;
	struct psym_span code; // from `elf_addr` to the end of its section
	uint64_t elf_addr;
	uint64_t got_base; // what i386 keeps in %ebx and ppc64 in r2; 0 if that is not certain
};

// If a stub starts at the site, gives its size and the address of the slot that it jumps through.
// Else 0.
typedef size_t psym_stub_decoder(const struct psym_stub_site *site, uint64_t *ret_slot);

struct psym_stub_format {
	uint16_t machine;
	uint8_t alignment;
	bool among_functions; // the stubs have no section of their own
	uint32_t irelative; // the type of relocation that calls a resolver
	psym_stub_decoder *decode;
	uint64_t (*got_base)(const struct psym_elf *elf); // may be NULL
};

// NULL for a machine whose stubs are unknown.
const struct psym_stub_format *psym_stub_format_of(uint16_t machine);
