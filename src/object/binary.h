// An ELF file with its debug data, by ELF address, for commands that have no recording.
// Not thread-safe.
#pragma once

#include "elf/tables.h"
#include "object/debug_data.h"
#include "symbols/elf_symbols.h"
#include "symbols/name_index.h"

struct psym_binary {
	// The file whose addresses are meant. For a relocatable one, that is its debug file.
	const struct psym_elf *elf;
	struct psym_dwarf *dwarf; // NULL if there is none

	// Private.
	struct psym_object object;
	struct psym_elf *opened;
	const struct psym_elf *debug;
	struct psym_debug_data debug_data;
	bool symbols_loaded;
	struct psym_elf_symbols symbols;
	bool names_loaded;
	struct psym_name_index names;
	char path[];
};

// The file at `path`. `store` must outlive the result.
struct psym_error *psym_binary_open(struct psym_store *store, const char *path,
				    struct psym_binary **ret);

// The file that the store finds for `identity`, or NULL.
struct psym_binary *psym_binary_find(struct psym_store *store,
				     const struct psym_identity *identity);

void psym_binary_close(struct psym_binary *binary);
DEFINE_GUARD(struct psym_binary, psym_binary_close)

// As psym_elf_symbols_find(). The first call loads the symbols.
bool psym_binary_symbol(struct psym_binary *binary, uint64_t elf_addr, struct psym_symbol *ret);

// Whether several functions seem to share the code at `elf_addr`.
bool psym_binary_is_folded(struct psym_binary *binary, uint64_t elf_addr);

// As psym_name_index_find(). The first call indexes the names.
size_t psym_binary_symbol_addr(struct psym_binary *binary, const char *name, uint64_t size,
			       uint64_t *ret);

// The file that has the fullest symbol table.
const struct psym_elf *psym_binary_symbol_file(const struct psym_binary *binary);

// Where a symbol of `elf` starts.
uint64_t psym_binary_addr_of(const struct psym_elf *elf, const struct psym_raw_symbol *symbol);

// As psym_store_source().
const struct psym_file *psym_binary_source(struct psym_binary *binary, struct psym_store *store,
					   const char *path, const char *source_dir);
