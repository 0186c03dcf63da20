// Loads a file's debug sections, and reports what is wrong with the file.
#include <inttypes.h>
#include <stdio.h>

#include "dwarf/reader.h"

static const char *const section_names[DEBUG_SECTION_COUNT] = {
	[DEBUG_INFO] = "info",	       [DEBUG_ABBREV] = "abbrev",
	[DEBUG_STR] = "str",	       [DEBUG_STR_OFFSETS] = "str_offsets",
	[DEBUG_LINE] = "line",	       [DEBUG_LINE_STR] = "line_str",
	[DEBUG_ADDR] = "addr",	       [DEBUG_RANGES] = "ranges",
	[DEBUG_RNGLISTS] = "rnglists", [DEBUG_ARANGES] = "aranges",
};

// Until it is linked, a file has a section of the same name for each type unit. These come before
// the one that has the code, or are in groups.
static struct psym_section *find_section(const struct dw_file *file, enum dw_section_id id)
{
	char name[32];
	snprintf(name, sizeof(name), ".debug_%s%s", section_names[id],
		 file->skeleton ? ".dwo" : "");
	const struct psym_elf *elf = file->elf;
	struct psym_section *found = psym_elf_section(elf, name);
	if (!found || elf->type != ET_REL || id != DEBUG_INFO)
		return found;
	for (struct psym_section *other = found; other < elf->sections + elf->section_count;
	     other++)
		if (!(other->flags & SHF_GROUP) && strcmp(other->name, name) == 0)
			found = other;
	return found;
}

void psym_dw_section_load(struct dw_file *file, enum dw_section_id id)
{
	struct dw_section *loaded = &file->sections[id];
	struct psym_section *section = find_section(file, id);
	if (section && file == &file->dwarf->main && file->elf->type == ET_REL) {
		struct psym_error *err = psym_elf_relocate(file->elf, &file->dwarf->placement,
							   section, &loaded->bytes);
		loaded->owned = loaded->bytes.data;
		psym_warn_error(file->elf->diag, err);
		if (err || loaded->owned)
			return;
	}
	loaded->bytes = psym_elf_section_data(file->elf, section);
}

void psym_dw_share_loading(struct dw_file *file, unsigned int detail)
{
	// The largest come first.
	static const struct {
		enum dw_section_id id;
		unsigned int detail;
	} needs[] = {
		{ DEBUG_INFO, PSYM_DETAIL_LINES | PSYM_DETAIL_INLINES },
		{ DEBUG_LINE, PSYM_DETAIL_LINES },
		{ DEBUG_STR, PSYM_DETAIL_INLINES },
		{ DEBUG_ABBREV, PSYM_DETAIL_LINES | PSYM_DETAIL_INLINES },
		{ DEBUG_RNGLISTS, PSYM_DETAIL_INLINES },
	};
	for (size_t i = 0; i < ARRAY_SIZE(needs); i++) {
		struct psym_once *once = &file->sections[needs[i].id].once;
		if ((needs[i].detail & detail) && once_try(once)) {
			psym_dw_section_load(file, needs[i].id);
			once_end(once);
		}
	}
}

void psym_dw_damaged(struct dw_file *file, const char *what, uint64_t offset)
{
	if (!atomic_flag_test_and_set(&file->warned))
		psym_warn(file->elf->diag,
			  "%s: damaged DWARF: cannot read the %s at offset 0x%" PRIx64,
			  file->elf->path, what, offset);
}

void psym_dw_report_match(const struct psym_dwarf *dwarf, const struct psym_elf *other,
			  bool matches)
{
	if (!matches)
		psym_warn(dwarf->main.elf->diag,
			  "%s is not from the same build as %s, and is not used", other->path,
			  dwarf->main.elf->path);
	else if (dwarf->finder.verified)
		dwarf->finder.verified(dwarf->finder.context, other);
}

const char *psym_dw_keep(struct psym_dwarf *dwarf, const struct psym_buf *text)
{
	if (!check_memory(&dwarf->main, !text->failed) || !text->size)
		return NULL;
	pthread_mutex_lock(&dwarf->lock);
	uint32_t id = psym_intern(&dwarf->strings, text->data, text->size);
	const uint8_t *copy = id == PSYM_NO_ID ? NULL : dwarf->strings.items.data[id].data;
	pthread_mutex_unlock(&dwarf->lock);
	check_memory(&dwarf->main, copy);
	return (const char *)copy;
}
