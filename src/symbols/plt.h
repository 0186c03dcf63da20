// Names for the stubs through which a program calls into libraries: "name@plt".
//
// Linkers order and size stubs as they like, so each is decoded to the GOT slot that it jumps
// through, and named by that slot's relocation. A stub of an unknown shape gets no name.
#pragma once

#include "base/arena.h"
#include "symbols/elf_symbols.h"

// All zeros is an empty one.
struct psym_plt {
	struct psym_symtab stubs; // by ELF address; the header of .plt is named ".plt"
	struct psym_arena names;
};

// No stub lies outside these ELF addresses, so only those are worth loading the stubs for.
struct psym_plt_bounds {
	uint64_t start, end;
};

struct psym_plt_bounds psym_plt_bounds(const struct psym_elf *elf);

// `symbols` names indirect functions. On failure the stubs are still to be freed.
struct psym_error *psym_plt_load(struct psym_plt *plt, const struct psym_elf *elf,
				 const struct psym_elf_symbols *symbols);
void psym_plt_free(struct psym_plt *plt);
