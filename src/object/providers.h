// Where a file's names, lines and call-frame rules come from, by ELF address. For each there is a
// list of providers, which are asked in order. A provider loads its tables when it is first asked.
// Thread-safe.
#pragma once

#include "object/elf_files.h"
#include "symbols/elf_symbols.h"
#include "symbols/go_table.h"
#include "symbols/plt.h"

struct psym_lazy_symbols {
	struct psym_once once;
	struct psym_elf_symbols symbols;
};

struct psym_providers {
	struct psym_elf_files *files;

	// Private: what the providers have loaded.
	struct psym_lazy_symbols symbols;
	struct psym_lazy_symbols
		spare_symbols; // the debug file's, where the binary has a .symtab too
	struct psym_once plt_bounds_once, plt_once, go_once, cfi_once;
	struct psym_plt_bounds plt_bounds;
	struct psym_plt plt;
	struct psym_go_table *go;
	struct psym_cfi *cfi;
};

// `files` must outlive it.
void psym_providers_init(struct psym_providers *providers, struct psym_elf_files *files);
void psym_providers_free(struct psym_providers *providers);

// NULL unless the binary is a Go program.
const struct psym_go_table *psym_providers_go(struct psym_providers *providers);

// The first match that is sure of its extent, or else the last one.
bool psym_providers_name(struct psym_providers *providers, uint64_t elf_addr,
			 enum psym_demangling style, struct psym_symbol_match *ret);

// The same from the symbol tables alone, as binutils and the kernel would name it.
bool psym_providers_symbol(struct psym_providers *providers, uint64_t elf_addr,
			   struct psym_symbol_match *ret);

// Whether one of the files has a .symtab.
bool psym_providers_have_symtab(struct psym_providers *providers);

// Visits every name, until `visit` returns false.
void psym_providers_each_name(struct psym_providers *providers,
			      bool (*visit)(void *context, const struct psym_symbol *symbol),
			      void *context);

// As psym_dwarf_lookup().
size_t psym_providers_lines(struct psym_providers *providers, uint64_t elf_addr,
			    unsigned int detail,
			    struct psym_position positions[PSYM_MAX_INLINE_DEPTH]);

// NULL if no file has rules. It asks its own formats in order.
struct psym_cfi *psym_providers_rules(struct psym_providers *providers);
