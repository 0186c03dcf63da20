// Finds an object's binary and debug file through the store, and places its code in them.
#include "object/elf_files.h"

void psym_elf_files_init(struct psym_elf_files *files, struct psym_store *store,
			 struct psym_object *object, const struct psym_elf *binary)
{
	*files = (struct psym_elf_files){ .store = store, .object = object, .binary = binary };
}

void psym_elf_files_free(struct psym_elf_files *files)
{
	psym_debug_data_free(&files->debug_data);
}

const struct psym_elf *psym_elf_files_binary(struct psym_elf_files *files)
{
	if (once_begin(&files->binary_once)) {
		if (!files->binary)
			files->binary = psym_store_binary(files->store, &files->object->search_log,
							  &files->object->identity);
		once_end(&files->binary_once);
	}
	return files->binary;
}

static const struct psym_segment *only_code_segment(const struct psym_elf *elf, bool *ret_is_first)
{
	const struct psym_segment *code = NULL, *first = NULL;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type != PT_LOAD)
			continue;
		first = first ? first : segment;
		if ((segment->flags & PF_X) && code)
			return NULL;
		if (segment->flags & PF_X)
			code = segment;
	}
	*ret_is_first = code == first;
	return code;
}

// A debug file keeps its segments' addresses and sizes, but not their offsets. The offset of the
// code is still certain if only one segment can be the recorded mapping, whatever the page size.
static struct psym_segment infer_text(const struct psym_elf *debug,
				      const struct psym_identity *identity)
{
	static const uint64_t page_sizes[] = { 4 << 10, 16 << 10, 64 << 10 };
	struct psym_segment none = { 0 }, text = { 0 };
	bool is_first;
	const struct psym_segment *code = only_code_segment(debug, &is_first);
	if (!code || !identity->executable)
		return none;
	for (size_t i = 0; i < ARRAY_SIZE(page_sizes); i++) {
		uint64_t mask = page_sizes[i] - 1, lead = code->elf_addr & mask;
		// The dynamic linker reserves a whole library with its first segment's rights.
		bool reserves_all = is_first && !identity->map_offset && !lead;
		if (((identity->map_start | identity->map_offset) & mask) ||
		    (identity->map_size != ((lead + code->memory_size + mask) & ~mask) &&
		     !reserves_all))
			continue;
		if (text.file_size && text.file_offset != identity->map_offset + lead)
			return none;
		text = *code;
		text.file_offset = identity->map_offset + lead;
		text.file_size = code->memory_size;
	}
	return text;
}

const struct psym_elf *psym_elf_files_debug(struct psym_elf_files *files)
{
	if (once_begin(&files->debug_once)) {
		struct psym_object *object = files->object;
		const struct psym_elf *binary = psym_elf_files_binary(files);
		files->debug = psym_store_debug_file(files->store, &object->search_log,
						     &object->identity, binary);
		if (files->debug && !binary)
			files->inferred_text = infer_text(files->debug, &object->identity);
		once_end(&files->debug_once);
	}
	return files->debug;
}

const struct psym_elf *psym_elf_files_with_dwarf(struct psym_elf_files *files)
{
	if (psym_has_debug_data(psym_elf_files_binary(files)))
		return files->binary;
	return psym_has_debug_data(psym_elf_files_debug(files)) ? files->debug : NULL;
}

struct psym_dwarf *psym_elf_files_dwarf(struct psym_elf_files *files)
{
	if (once_begin(&files->dwarf_once)) {
		const struct psym_elf *elf = psym_elf_files_with_dwarf(files);
		files->dwarf =
			psym_debug_data_get(&files->debug_data, files->store, files->object, elf);
		if (files->dwarf)
			psym_dwarf_rebase(files->dwarf, psym_elf_debug_bias(files->binary, elf));
		once_end(&files->dwarf_once);
	}
	return files->dwarf;
}

// The section of code at `offset`. `perf inject` writes files whose segment is missing or short.
static const struct psym_section *code_section_at(const struct psym_elf *elf, uint64_t offset)
{
	for (size_t i = 0; i < elf->section_count && elf->type != ET_REL; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (section->type == SHT_PROGBITS && (section->flags & SHF_EXECINSTR) &&
		    offset - section->file_offset < section->size)
			return section;
	}
	return NULL;
}

bool psym_elf_files_addr(struct psym_elf_files *files, uint64_t file_offset, uint64_t *ret)
{
	const struct psym_elf *binary = psym_elf_files_binary(files);
	if (!binary) {
		const struct psym_segment *text = &files->inferred_text;
		if (!psym_elf_files_debug(files) ||
		    file_offset - text->file_offset >= text->file_size)
			return false;
		*ret = file_offset - text->file_offset + text->elf_addr;
		return true;
	}
	if (psym_elf_offset_to_addr(binary, file_offset, ret))
		return true;
	const struct psym_section *section = code_section_at(binary, file_offset);
	if (section)
		*ret = file_offset - section->file_offset + section->elf_addr;
	return section;
}

bool psym_elf_files_offset(struct psym_elf_files *files, uint64_t elf_addr, uint64_t *ret)
{
	if (psym_elf_files_binary(files))
		return psym_elf_addr_to_offset(files->binary, elf_addr, ret);
	const struct psym_segment *text = &files->inferred_text;
	if (!psym_elf_files_debug(files) || elf_addr - text->elf_addr >= text->file_size)
		return false;
	*ret = elf_addr - text->elf_addr + text->file_offset;
	return true;
}
