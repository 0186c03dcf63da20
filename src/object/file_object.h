// An object that is an ELF file: a program, a library or the vdso, and for commands without a
// recording also vmlinux or a module.
//
// The offsets of one that was mapped are file offsets. One that was opened by its name or identity
// has no map, and its offsets are its ELF addresses; see relocatable_addr().
#pragma once

#include "object/providers.h"
#include "symbols/name_index.h"

// For a map. Copies `identity`, and opens nothing yet. `store` must outlive each of these. NULL
// without memory.
struct psym_object *psym_file_object_create(struct psym_store *store,
					    const struct psym_identity *identity);

// The file that the user named. An absolute path is first sought under --symfs.
struct psym_error *psym_file_object_open(struct psym_store *store, const char *path,
					 struct psym_object **ret);

// The file that the store finds for `identity`, be it only a debug file. NULL if there is none.
struct psym_object *psym_file_object_find(struct psym_store *store,
					  const struct psym_identity *identity);

struct psym_elf_files *psym_file_object_files(struct psym_object *object);
struct psym_providers *psym_file_object_providers(struct psym_object *object);

// The file that was mapped or named, or NULL.
const struct psym_elf *psym_file_object_binary(struct psym_object *object);

// Its separate debug file, or NULL.
const struct psym_elf *psym_file_object_debug(struct psym_object *object);

// For an object of any kind whose code is in `elf`: that, or its debug file if only that one has a
// full symbol table.
const struct psym_elf *psym_object_file_with_symtab(struct psym_object *object,
						    const struct psym_elf *elf);

// The binary, or else the debug file. Never NULL for an object that was opened or found.
const struct psym_elf *psym_file_object_elf(struct psym_object *object);

// The offset at which `elf_addr` lies. False if that is outside the file, or is not known.
bool psym_file_object_offset(struct psym_object *object, uint64_t elf_addr, uint64_t *ret);

// The offset of the code that a loader would have put `distance` bytes from the start of a map of
// the file at `map_offset`. False if no code belongs there, or if that is not certain.
bool psym_file_object_code_beside(struct psym_object *object, uint64_t map_offset,
				  uint64_t distance, uint64_t *ret);

// The fullest symbol table of its files, with every alias.
struct psym_symbol_section psym_file_object_symbol_table(struct psym_object *object);

// That table by name.
const struct psym_name_index *psym_file_object_name_index(struct psym_object *object);

// The ELF address at which a symbol of `table` starts.
uint64_t psym_raw_symbol_addr(const struct psym_symbol_section *table,
			      const struct psym_raw_symbol *symbol);
