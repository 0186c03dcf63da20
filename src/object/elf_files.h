// The ELF files of one object: the binary, its debug file, and the DWARF in either. Each is sought
// when it is first asked for. Thread-safe.
#pragma once

#include "object/debug_data.h"

struct psym_elf_files {
	struct psym_store *store;
	struct psym_object *object; // its identity is what is sought, and its log owns the files

	// Private.
	struct psym_once binary_once, debug_once, dwarf_once;
	const struct psym_elf *binary, *debug;
	struct psym_segment inferred_text; // without the binary; see infer_text()
	struct psym_debug_data debug_data;
	struct psym_dwarf *dwarf;
};

// `files` must not move afterwards. If `binary` is not NULL, it is taken and none is sought.
void psym_elf_files_init(struct psym_elf_files *files, struct psym_store *store,
			 struct psym_object *object, const struct psym_elf *binary);
void psym_elf_files_free(struct psym_elf_files *files);

// Each gives NULL if there is none.
const struct psym_elf *psym_elf_files_binary(struct psym_elf_files *files);
const struct psym_elf *psym_elf_files_debug(struct psym_elf_files *files);
const struct psym_elf *psym_elf_files_with_dwarf(struct psym_elf_files *files);
struct psym_dwarf *psym_elf_files_dwarf(struct psym_elf_files *files);

// Conversions between offsets in the binary and ELF addresses. False outside the file, or if
// neither file can tell.
bool psym_elf_files_addr(struct psym_elf_files *files, uint64_t file_offset, uint64_t *ret);
bool psym_elf_files_offset(struct psym_elf_files *files, uint64_t elf_addr, uint64_t *ret);
