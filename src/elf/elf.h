// An ELF file of any class and byte order: its headers, and the bytes of its sections.
//
// Every span and string lasts until psym_elf_close(). Once open, a file may be shared by threads.
#pragma once

#include <elf.h>

#include "base/build_id.h"
#include "base/file.h"
#include "base/once.h"

struct psym_section {
	const char *name;
	uint32_t type, link, info;
	uint64_t flags, elf_addr, file_offset, alignment, entry_size;
	uint64_t size; // as the header states it, so before decompression

	// Private to psym_elf_section_data().
	struct psym_once inflate_once;
	struct psym_span inflated;
};

struct psym_segment {
	uint32_t type, flags;
	uint64_t file_offset, elf_addr, file_size, memory_size, alignment;
};

struct psym_elf {
	char *path;
	const struct psym_diag *diag;
	struct psym_file file; // as it is stored
	struct psym_span bytes; // the image: the file, decompressed if it is a .ko.xz or the like
	bool owns_bytes;
	bool is_in_zip; // `bytes`, and every offset, are those of the zip file that holds it

	bool swap, big_endian;
	uint8_t word_size;
	uint16_t type, machine;
	uint32_t flags;
	uint64_t entry;
	struct psym_build_id build_id;

	struct psym_section *sections;
	size_t section_count;
	bool sections_inferred; // it has no section headers, so they were made from its segments
	struct psym_segment *segments;
	size_t segment_count;
};

// The file may be compressed with xz, zstd or gzip. `diag` may be NULL, and must outlive it.
struct psym_error *psym_elf_open(const char *path, const struct psym_diag *diag,
				 struct psym_elf **ret);

// The same for bytes in memory, which must outlive the result unless they are compressed.
struct psym_error *psym_elf_open_memory(const char *name, struct psym_span bytes,
					const struct psym_diag *diag, struct psym_elf **ret);

void psym_elf_close(struct psym_elf *elf);
DEFINE_GUARD(struct psym_elf, psym_elf_close)

// The first section of that name that has contents, or NULL. ".debug_x" also finds ".zdebug_x".
struct psym_section *psym_elf_section(const struct psym_elf *elf, const char *name);
struct psym_section *psym_elf_section_of_type(const struct psym_elf *elf, uint32_t type);

// Decompresses on first use. The span is empty if `section` is NULL or has no contents, or if it
// is damaged, which is also a warning.
struct psym_span psym_elf_section_data(const struct psym_elf *elf, struct psym_section *section);

// Conversions through the loadable segments. False outside them.
bool psym_elf_offset_to_addr(const struct psym_elf *elf, uint64_t file_offset, uint64_t *ret);
bool psym_elf_addr_to_offset(const struct psym_elf *elf, uint64_t elf_addr, uint64_t *ret);

// The file's bytes from `elf_addr` to the end of its loadable segment.
struct psym_span psym_elf_bytes_at(const struct psym_elf *elf, uint64_t elf_addr);

// By how much a library was moved, as by `prelink`, after its debug file was split off. Added to
// that file's addresses, it gives the library's. 0 if either is NULL.
uint64_t psym_elf_debug_bias(const struct psym_elf *binary, const struct psym_elf *debug);

// The address that stands for a place in a relocatable file, such as a kernel module, whose
// sections all start at zero.
static inline uint64_t relocatable_addr(size_t section_index, uint64_t offset)
{
	return ((uint64_t)section_index << 32) + offset;
}
