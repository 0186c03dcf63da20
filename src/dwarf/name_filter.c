// Looks through .debug_info for the bytes by which an entry would give a name.
#include "dwarf/name_filter.h"

enum { WORD_SIZE = 4, MAX_WORDS = 12 };

struct words {
	uint8_t bytes[MAX_WORDS][WORD_SIZE];
	size_t count;
};

// memmem() is slow for so short a needle. Most bytes of DWARF are small, so the largest is sought.
static bool has_bytes(struct psym_span bytes, const uint8_t *needle, size_t size)
{
	if (bytes.size < size)
		return false;
	size_t rare = 0;
	for (size_t i = 1; i < size; i++)
		rare = needle[i] > needle[rare] ? i : rare;
	const uint8_t *end = bytes.data + bytes.size - size + rare + 1;
	for (const uint8_t *at = bytes.data + rare;
	     (at = memchr(at, needle[rare], (size_t)(end - at))); at++)
		if (memcmp(at - rare, needle, size) == 0)
			return true;
	return false;
}

static bool has_pair(struct psym_span bytes, uint8_t attribute, uint8_t form)
{
	return has_bytes(bytes, (uint8_t[]){ attribute, form }, 2);
}

// Whether every unit gives its functions' names itself, and by a plain offset. A pair of bytes that
// only looks like an attribute and its form costs no more than the slow way.
static bool names_are_local(struct dw_file *file)
{
	const struct psym_elf *elf = file->elf;
	struct psym_span abbrevs = section_bytes(file, DEBUG_ABBREV);
	return !section_bytes(file, DEBUG_STR_OFFSETS).size &&
	       !section_bytes(file, DEBUG_ADDR).size &&
	       !psym_elf_section(elf, ".gnu_debugaltlink") &&
	       !psym_elf_section(elf, ".debug_sup") &&
	       !has_pair(abbrevs, DW_AT_abstract_origin, DW_FORM_ref_addr) &&
	       !has_pair(abbrevs, DW_AT_specification, DW_FORM_ref_addr);
}

// A linker lets a string be the end of a longer one, so any place that ends in the name may be it.
static bool find_words(struct dw_file *file, const char *name, struct words *ret)
{
	struct psym_span strings = section_bytes(file, DEBUG_STR);
	size_t length = strlen(name);
	if (length < WORD_SIZE || !strings.size || strings.size > UINT32_MAX)
		return false;
	memcpy(ret->bytes[ret->count++], name, WORD_SIZE);
	const uint8_t *end = strings.data + strings.size;
	for (const uint8_t *at = strings.data; (at = memmem(at, (size_t)(end - at), name, length));
	     at++) {
		if (at + length == end || (at[length] && at[length] != '<'))
			continue;
		if (ret->count == MAX_WORDS)
			return false;
		uint32_t offset = (uint32_t)(at - strings.data);
		offset = file->elf->swap ? __builtin_bswap32(offset) : offset;
		memcpy(ret->bytes[ret->count++], &offset, WORD_SIZE);
	}
	return true;
}

bool psym_dw_find_units_with_name(struct dw_file *file, const char *name, bool *may_have)
{
	struct words words = { 0 };
	if (!names_are_local(file) || !find_words(file, name, &words))
		return false;
	struct psym_span info = section_bytes(file, DEBUG_INFO);
	const struct dw_unit_entry *units = file->directory.data;
	for (size_t i = 0; i < file->directory.count; i++) {
		uint64_t end = i + 1 < file->directory.count ? units[i + 1].offset : info.size;
		struct psym_span unit = span_slice(info, units[i].offset, end - units[i].offset);
		may_have[i] = false;
		for (size_t j = 0; j < words.count && !may_have[i]; j++)
			may_have[i] = has_bytes(unit, words.bytes[j], WORD_SIZE);
	}
	return true;
}
