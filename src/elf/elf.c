// Opens an ELF file through libelf, copies its headers, and decompresses its sections.
#include "elf/elf.h"

#include <errno.h>
#include <gelf.h>
#include <pthread.h>

#include "base/cursor.h"
#include "base/inflate.h"
#include "elf/inferred_sections.h"

// Older C libraries lack the gABI's name for it.
enum { COMPRESSION_ZSTD = 2 };

static void start_libelf(void)
{
	elf_version(EV_CURRENT);
}

static bool read_segments(struct psym_elf *elf, Elf *handle)
{
	size_t count;
	if (elf_getphdrnum(handle, &count) || count > elf->bytes.size / sizeof(Elf32_Phdr))
		return true;
	elf->segments = calloc(count + 1, sizeof(*elf->segments));
	if (!elf->segments)
		return false;
	GElf_Phdr header;
	for (int i = 0; (size_t)i < count && gelf_getphdr(handle, i, &header); i++)
		elf->segments[elf->segment_count++] = (struct psym_segment){
			.type = header.p_type,
			.flags = header.p_flags,
			.file_offset = header.p_offset,
			.elf_addr = header.p_vaddr,
			.file_size = header.p_filesz,
			.memory_size = header.p_memsz,
			.alignment = header.p_align,
		};
	return true;
}

static bool read_sections(struct psym_elf *elf, Elf *handle)
{
	size_t count, names_index;
	if (elf_getshdrnum(handle, &count) || count > elf->bytes.size / sizeof(Elf32_Shdr))
		return true;
	elf->sections = calloc(count + 1, sizeof(*elf->sections));
	if (!elf->sections)
		return false;
	GElf_Shdr header;
	struct psym_span names = { 0 };
	if (!elf_getshdrstrndx(handle, &names_index) &&
	    gelf_getshdr(elf_getscn(handle, names_index), &header))
		names = span_slice(elf->bytes, header.sh_offset, header.sh_size);
	for (size_t i = 0; i < count && gelf_getshdr(elf_getscn(handle, i), &header); i++) {
		const char *name = span_string(names, header.sh_name);
		elf->sections[elf->section_count++] = (struct psym_section){
			.name = name ? name : "",
			.type = header.sh_type,
			.link = header.sh_link,
			.info = header.sh_info,
			.flags = header.sh_flags,
			.elf_addr = header.sh_addr,
			.file_offset = header.sh_offset,
			.alignment = header.sh_addralign,
			.entry_size = header.sh_entsize,
			.size = header.sh_size,
		};
	}
	return true;
}

// Sections come first: a debug file's segments describe the file that it was split from.
static void find_build_id(struct psym_elf *elf)
{
	for (size_t i = 0; i < elf->section_count && !elf->build_id.size; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (section->type == SHT_NOTE)
			elf->build_id = psym_build_id_from_notes(
				span_slice(elf->bytes, section->file_offset, section->size),
				elf->swap);
	}
	for (size_t i = 0; i < elf->segment_count && !elf->build_id.size; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_NOTE)
			elf->build_id = psym_build_id_from_notes(
				span_slice(elf->bytes, segment->file_offset, segment->file_size),
				elf->swap);
	}
}

DEFINE_GUARD(Elf, elf_end)

// libelf is not thread-safe, so its handle does not outlive this function.
static struct psym_error *read_headers(struct psym_elf *elf)
{
	static pthread_once_t started = PTHREAD_ONCE_INIT;
	pthread_once(&started, start_libelf);
	if (elf->bytes.size < EI_NIDENT || memcmp(elf->bytes.data, ELFMAG, SELFMAG) != 0)
		return psym_errorf(PSYM_ERROR_FORMAT, "not an ELF file");
	errno = 0; // libelf has no public code for want of memory
	CLEANUP(elf_end_guard) Elf *handle = elf_memory((char *)elf->bytes.data, elf->bytes.size);
	GElf_Ehdr header;
	if (!handle || !gelf_getehdr(handle, &header))
		return errno == ENOMEM ? psym_out_of_memory() :
					 psym_errorf(PSYM_ERROR_FORMAT, "damaged ELF header");
	elf->big_endian = header.e_ident[EI_DATA] == ELFDATA2MSB;
	elf->swap = elf->big_endian != HOST_IS_BIG_ENDIAN;
	elf->word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	elf->type = header.e_type;
	elf->machine = header.e_machine;
	elf->flags = header.e_flags;
	elf->entry = header.e_entry;
	if (!read_segments(elf, handle) || !read_sections(elf, handle) || errno == ENOMEM)
		return psym_out_of_memory();
	if (elf->section_count <= 1 && (elf->type == ET_EXEC || elf->type == ET_DYN) &&
	    !psym_elf_infer_sections(elf))
		return psym_out_of_memory();
	find_build_id(elf);
	return NULL;
}

struct psym_error *psym_elf_open_memory(const char *name, struct psym_span bytes,
					const struct psym_diag *diag, struct psym_elf **ret)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = calloc(1, sizeof(*elf));
	if (!elf || !(elf->path = strdup(name)))
		return psym_out_of_memory();
	elf->diag = diag;
	elf->bytes = bytes;
	struct psym_error *err = NULL;
	enum psym_codec codec = psym_codec_of(bytes);
	if (codec != PSYM_CODEC_NONE) {
		err = psym_inflate(codec, bytes, 0, &elf->bytes);
		elf->owns_bytes = !err;
	}
	if (err || (err = read_headers(elf)))
		return psym_error_prefix(err, "%s", name);
	*ret = take_ptr(elf);
	return NULL;
}

struct psym_error *psym_elf_open(const char *path, const struct psym_diag *diag,
				 struct psym_elf **ret)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err || (err = psym_elf_open_memory(path, file.bytes, diag, ret)))
		return err;
	(*ret)->file = file;
	file = (struct psym_file){ 0 };
	return NULL;
}

void psym_elf_close(struct psym_elf *elf)
{
	if (!elf)
		return;
	for (size_t i = 0; i < elf->section_count; i++)
		free((void *)elf->sections[i].inflated.data);
	if (elf->owns_bytes)
		free((void *)elf->bytes.data);
	psym_file_close(&elf->file);
	free(elf->sections);
	free(elf->segments);
	free(elf->path);
	free(elf);
}

static bool has_gnu_compression(const struct psym_section *section)
{
	return starts_with(section->name, ".zdebug_");
}

struct psym_section *psym_elf_section(const struct psym_elf *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		struct psym_section *section = &elf->sections[i];
		if (section->type == SHT_NOBITS)
			continue;
		if (strcmp(section->name, name) == 0 || (has_gnu_compression(section) && *name &&
							 strcmp(section->name + 2, name + 1) == 0))
			return section;
	}
	return NULL;
}

struct psym_section *psym_elf_section_of_type(const struct psym_elf *elf, uint32_t type)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (elf->sections[i].type == type)
			return &elf->sections[i];
	return NULL;
}

static struct psym_error *inflate_section(const struct psym_elf *elf, struct psym_section *section,
					  struct psym_span stored)
{
	struct psym_cursor cur = cursor_of(stored, elf->swap);
	uint32_t type = ELFCOMPRESS_ZLIB;
	uint64_t size;
	if (section->flags & SHF_COMPRESSED) {
		type = cursor_u32(&cur);
		cursor_skip(&cur, elf->word_size - 4U);
		size = cursor_uint(&cur, elf->word_size);
		cursor_skip(&cur, elf->word_size);
	} else { // "ZLIB", then a big-endian size
		cur.swap = !HOST_IS_BIG_ENDIAN;
		cursor_skip(&cur, 4);
		size = cursor_u64(&cur);
	}
	if (cur.failed || (type != ELFCOMPRESS_ZLIB && type != COMPRESSION_ZSTD))
		return psym_errorf(PSYM_ERROR_FORMAT, "unknown compression");
	struct psym_error *err =
		psym_inflate(type == ELFCOMPRESS_ZLIB ? PSYM_CODEC_ZLIB : PSYM_CODEC_ZSTD,
			     cursor_span(&cur, cursor_left(&cur)), size, &section->inflated);
	psym_file_release(&elf->file, stored);
	return err;
}

struct psym_span psym_elf_section_data(const struct psym_elf *elf, struct psym_section *section)
{
	if (!section || section->type == SHT_NOBITS || !section->size)
		return (struct psym_span){ 0 };
	struct psym_span stored = span_slice(elf->bytes, section->file_offset, section->size);
	if (stored.size && !(section->flags & SHF_COMPRESSED) && !has_gnu_compression(section))
		return stored;
	if (once_begin(&section->inflate_once)) {
		struct psym_error *err =
			stored.size ?
				inflate_section(elf, section, stored) :
				psym_errorf(PSYM_ERROR_FORMAT, "lies beyond the end of the file");
		psym_warn_error(elf->diag,
				psym_error_prefix(err, "%s: section %s", elf->path, section->name));
		once_end(&section->inflate_once);
	}
	return section->inflated;
}

bool psym_elf_offset_to_addr(const struct psym_elf *elf, uint64_t file_offset, uint64_t *ret)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD &&
		    file_offset - segment->file_offset < segment->file_size) {
			*ret = file_offset - segment->file_offset + segment->elf_addr;
			return true;
		}
	}
	return false;
}

static const struct psym_segment *segment_at(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD && elf_addr - segment->elf_addr < segment->file_size)
			return segment;
	}
	return NULL;
}

bool psym_elf_addr_to_offset(const struct psym_elf *elf, uint64_t elf_addr, uint64_t *ret)
{
	const struct psym_segment *segment = segment_at(elf, elf_addr);
	if (segment)
		*ret = elf_addr - segment->elf_addr + segment->file_offset;
	return segment;
}

struct psym_span psym_elf_bytes_at(const struct psym_elf *elf, uint64_t elf_addr)
{
	const struct psym_segment *segment = segment_at(elf, elf_addr);
	if (!segment)
		return (struct psym_span){ 0 };
	uint64_t skipped = elf_addr - segment->elf_addr;
	return span_slice(span_slice(elf->bytes, segment->file_offset, segment->file_size), skipped,
			  segment->file_size - skipped);
}

static const struct psym_segment *first_code_segment(const struct psym_elf *elf)
{
	for (size_t i = 0; elf && elf->type == ET_DYN && i < elf->segment_count; i++)
		if (elf->segments[i].type == PT_LOAD && (elf->segments[i].flags & PF_X))
			return &elf->segments[i];
	return NULL;
}

uint64_t psym_elf_debug_bias(const struct psym_elf *binary, const struct psym_elf *debug)
{
	enum { SMALLEST_PAGE = 4096 };
	const struct psym_segment *now = first_code_segment(binary),
				  *then = first_code_segment(debug);
	if (!now || !then || now->memory_size != then->memory_size)
		return 0;
	uint64_t bias = now->elf_addr - then->elf_addr;
	return bias % SMALLEST_PAGE ? 0 : bias;
}
