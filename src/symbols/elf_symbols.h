// The symbols of an ELF file, by ELF address. Once loaded, threads may share them.
//
// In a relocatable file, such as a kernel module, the address is relocatable_addr(section, offset),
// with the section numbers of `binary` if there is one.
//
// Loading only sorts addresses. Names are read, and aliases chosen, when an address is looked up.
#pragma once

#include "demangle/demangle.h"
#include "elf/tables.h"
#include "symbols/symtab.h"

enum psym_symbol_flags {
	// Follows kallsyms: aliases are compared as they are stored, and a label inside a function
	// names the code after it. Also fills `table`.
	PSYM_SYMBOLS_KERNEL = 1 << 0,
};

// Comparing aliases takes demangling, and a hot function is asked about at each of its addresses.
// So the outcome is kept for a group whose aliases all have one size. Private.
struct psym_alias_choice {
	_Alignas(4) uint8_t alias; // its place in the group
	uint8_t style;
	bool folded, known;
};

// All zeros is an empty one. Its names last as long as it and both files.
struct psym_elf_symbols {
	// With PSYM_SYMBOLS_KERNEL. A symbol with another inside it is listed on each side of that.
	struct psym_symtab table;
	bool complete; // one of the files has a .symtab

	// Private.
	unsigned int flags;
	bool has_static_functions, linker_can_fold;
	const struct psym_diag *diag;
	const struct psym_elf *binary;
	struct psym_elf *embedded; // from .gnu_debugdata
	struct psym_symbol_section sources[2];
	uint64_t first_source_bias; // see psym_elf_debug_bias()
	VECTOR(struct psym_symbol_entry) entries;
	_Atomic(struct psym_alias_choice) *choices; // by group
};

// Reads the debug file's .symtab; failing that, the binary's .symtab or .gnu_debugdata, and its
// .dynsym. Either file may be NULL. Damage costs only the names that it touches.
struct psym_error *psym_elf_symbols_load(const struct psym_elf *binary,
					 const struct psym_elf *debug, unsigned int flags,
					 struct psym_elf_symbols *ret);
void psym_elf_symbols_free(struct psym_elf_symbols *symbols);

// The innermost symbol that covers `elf_addr`, with its whole extent. Aliases are chosen as perf
// chooses them. One without a size ends at the next symbol or function, or with its section.
bool psym_elf_symbols_find(const struct psym_elf_symbols *symbols, uint64_t elf_addr,
			   struct psym_symbol *ret);

struct psym_symbol_match {
	struct psym_symbol symbol;
	bool may_end_before; // it states no size, and the code after it may have been stripped
	bool folded; // other functions seem to share its body; see aliases.h
};

// The same, and what speaks against it. Among aliases, how they read in `style` breaks a tie.
bool psym_elf_symbols_match(const struct psym_elf_symbols *symbols, uint64_t elf_addr,
			    enum psym_demangling style, struct psym_symbol_match *ret);

// The name of the indirect function whose resolver starts at `elf_addr`, or NULL.
const char *psym_elf_symbols_ifunc(const struct psym_elf_symbols *symbols, uint64_t elf_addr);

// Visits one symbol for each start address, in order, until `visit` returns false.
void psym_elf_symbols_each(const struct psym_elf_symbols *symbols,
			   bool (*visit)(void *context, const struct psym_symbol *symbol),
			   void *context);

// The value of the first defined symbol of that name, such as "_text", be it an alias or absolute.
// It reads the whole of .symtab.
bool psym_elf_symbol_value(const struct psym_elf *elf, const char *name, uint64_t *ret);
