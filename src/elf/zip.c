// Finds a stored ELF file in a zip file. Nothing is unpacked, so the directory is not needed: a
// member's bytes follow its own header.
#include "elf/zip.h"

#include "base/cursor.h"

#define HEADER_MAGIC "PK\3\4"

enum { HEADER_SIZE = 30, LENGTHS_FIELD = 26, SMALLEST_PAGE = 4096, MAX_CANDIDATES = 16 };

bool psym_is_zip_name(const char *path, size_t length)
{
	const char *suffix = length >= 4 ? path + length - 4 : "";
	return starts_with(suffix, ".apk") || starts_with(suffix, ".zip") ||
	       starts_with(suffix, ".jar");
}

static bool has_at(struct psym_span bytes, uint64_t offset, const char magic[4])
{
	struct psym_span part = span_slice(bytes, offset, 4);
	return part.size && memcmp(part.data, magic, 4) == 0;
}

static struct psym_error *open_at(const char *path, struct psym_span zip, uint64_t start,
				  const struct psym_diag *diag, struct psym_elf **ret)
{
	return psym_elf_open_memory(path, span_slice(zip, start, zip.size - start), diag, ret);
}

static struct psym_error *open_by_name(const char *path, struct psym_span zip, const char *name,
				       const struct psym_diag *diag, struct psym_elf **ret)
{
	size_t length = strlen(name);
	for (size_t at = HEADER_SIZE; length && at < zip.size; at++) {
		const uint8_t *found = memmem(zip.data + at, zip.size - at, name, length);
		if (!found)
			break;
		at = (size_t)(found - zip.data);
		const uint8_t *lengths = found - HEADER_SIZE + LENGTHS_FIELD; // of name and extras
		uint64_t start = at + length + load_u16(lengths + 2, HOST_IS_BIG_ENDIAN);
		if (has_at(zip, at - HEADER_SIZE, HEADER_MAGIC) &&
		    load_u16(lengths, HOST_IS_BIG_ENDIAN) == length && has_at(zip, start, ELFMAG))
			return open_at(path, zip, start, diag, ret);
	}
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: it holds no uncompressed %s", path, name);
}

static bool loads_page(const struct psym_elf *elf, uint64_t file_offset)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		if (elf->segments[i].type == PT_LOAD &&
		    file_offset < elf->segments[i].file_offset + elf->segments[i].file_size)
			return true;
	return false;
}

static void count_from_zip(struct psym_elf *elf, struct psym_span zip, uint64_t start)
{
	for (size_t i = 0; i < elf->segment_count; i++)
		elf->segments[i].file_offset = add_saturated(elf->segments[i].file_offset, start);
	for (size_t i = 0; i < elf->section_count; i++)
		elf->sections[i].file_offset = add_saturated(elf->sections[i].file_offset, start);
	elf->bytes = zip;
	elf->is_in_zip = true;
}

// A library may hold another as data, so the nearest start need not be the one.
static struct psym_error *open_by_offset(const char *path, struct psym_span zip,
					 uint64_t file_offset, const struct psym_diag *diag,
					 struct psym_elf **ret)
{
	size_t tried = 0;
	for (uint64_t start = min_u64(file_offset, zip.size) & -(uint64_t)SMALLEST_PAGE;
	     start && tried < MAX_CANDIDATES; start -= SMALLEST_PAGE) {
		if (!has_at(zip, start, ELFMAG))
			continue;
		tried++;
		CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
		struct psym_error *err = open_at(path, zip, start, diag, &elf);
		if (err && err->code == PSYM_ERROR_MEMORY)
			return err;
		psym_error_free(err);
		if (elf && loads_page(elf, file_offset - start)) {
			count_from_zip(elf, zip, start);
			*ret = take_ptr(elf);
			return NULL;
		}
	}
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: a zip file with no library at the mapped offset",
			   path);
}

struct psym_error *psym_elf_open_mapped(const char *path, const char *mapped_as,
					uint64_t file_offset, const struct psym_diag *diag,
					struct psym_elf **ret)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err)
		return err;
	const char *member = strstr(mapped_as, PSYM_ZIP_SEPARATOR);
	if (!has_at(file.bytes, 0, HEADER_MAGIC))
		err = psym_elf_open_memory(path, file.bytes, diag, ret);
	else if (member)
		err = open_by_name(path, file.bytes, member + strlen(PSYM_ZIP_SEPARATOR), diag,
				   ret);
	else
		err = open_by_offset(path, file.bytes, file_offset, diag, ret);
	if (!err)
		(*ret)->file = file_take(&file);
	return err;
}
