// The symbols of an ELF file, as a table keyed by ELF address.
//
// In a relocatable file, such as a kernel module, the key is relocatable_addr(section, offset),
// with the section numbers of `binary` if there is one.
#pragma once

#include "base/arena.h"
#include "base/table.h"
#include "elf/elf.h"
#include "symbols/symtab.h"

enum psym_symbol_flags {
	// Names are never demangled, not even to choose among aliases.
	PSYM_SYMBOLS_KERNEL = 1 << 0,
};

// All zeros is an empty one. Its names last as long as it and both files.
struct psym_elf_symbols {
	struct psym_symtab table;
	bool complete; // one of the files has a .symtab

	// Private.
	struct psym_table extents; // from a piece's start to its index in `split`, plus one
	VECTOR(struct psym_symbol) split; // the symbols that have others inside them
	struct psym_elf *embedded; // from .gnu_debugdata
	struct psym_arena names;
};

// Joins .symtab, .dynsym, .gnu_debugdata and the PLT's stubs. Either file may be NULL. Aliases are
// chosen as perf chooses them. A symbol without a size ends at the next one or with its section.
// Where one symbol lies inside another, the outer one is listed once on each side of it.
// Damage costs only the names that it touches.
struct psym_error *psym_elf_symbols_load(const struct psym_elf *binary,
					 const struct psym_elf *debug, unsigned int flags,
					 struct psym_elf_symbols *ret);
void psym_elf_symbols_free(struct psym_elf_symbols *symbols);

// The symbol that covers `elf_addr`, with its whole extent. Unlike symtab_find() on the table, it
// gives the true start of a function that has another symbol inside it.
bool psym_elf_symbols_find(const struct psym_elf_symbols *symbols, uint64_t elf_addr,
			   struct psym_symbol *ret);

// The value of the first defined symbol of that name, such as "_text", be it an alias or absolute.
// It reads the whole of .symtab.
bool psym_elf_symbol_value(const struct psym_elf *elf, const char *name, uint64_t *ret);
