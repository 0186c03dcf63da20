// SDT markers: the places that a program marks for tracers, in the notes of SystemTap's format.
#pragma once

#include "elf/elf.h"
#include "probe/fetch.h"

struct psym_marker {
	const char *provider, *name;
	const char *arguments; // operands of the assembler, such as "-4@%edi 8@16(%rsp)"
	uint64_t elf_addr;
	uint64_t semaphore; // the ELF address of a counter that turns the marker on, or 0
};

struct psym_markers {
	VECTOR(struct psym_marker) items;
};

// Appends the file's markers, whose strings last as long as it. False without memory.
MUST_CHECK bool psym_markers_load(const struct psym_elf *elf, struct psym_markers *ret);

// One argument of a marker.
struct psym_marker_argument {
	const char *type;
	struct psym_value_location location; // PSYM_NOWHERE if a probe cannot read it
};

// Takes the next argument from `*arguments`. False at their end. A base that is a symbol is one of
// the program's.
bool psym_marker_next_argument(const char **arguments, uint16_t machine,
			       struct psym_probe_strings *strings,
			       struct psym_marker_argument *ret);
