// The supplementary file, into which dwz moves the entries and strings that several files share.
#include "dwarf/reader.h"

struct supplement_link {
	const char *path;
	struct psym_build_id id;
};

// DWARF 5's .debug_sup, which both files have, with the same checksum.
static struct supplement_link read_debug_sup(const struct psym_elf *elf)
{
	struct psym_cursor cur = cursor_of(
		psym_elf_section_data(elf, psym_elf_section(elf, ".debug_sup")), elf->swap);
	cursor_skip(&cur, 3); // its version, and which of the two files this is
	struct supplement_link link = { .path = cursor_string(&cur) };
	link.id = psym_build_id_from(cursor_span(&cur, cursor_uleb(&cur)));
	return link;
}

static const struct psym_elf *find_supplement(const struct psym_dwarf *dwarf)
{
	const struct psym_elf *elf = dwarf->main.elf;
	const struct psym_dwarf_files *finder = &dwarf->finder;
	if (!finder->supplement)
		return NULL;
	struct psym_cursor cur = cursor_of(
		psym_elf_section_data(elf, psym_elf_section(elf, ".gnu_debugaltlink")), elf->swap);
	struct supplement_link link = { .path = cursor_string(&cur) };
	link.id = psym_build_id_from(cursor_span(&cur, cursor_left(&cur)));
	if (!cur.failed)
		return finder->supplement(finder->context, link.path, &link.id);

	link = read_debug_sup(elf);
	const struct psym_elf *found = *link.path ?
					       finder->supplement(finder->context, link.path,
								  &(struct psym_build_id){ 0 }) :
					       NULL;
	if (!found)
		return NULL;
	struct psym_build_id checksum = read_debug_sup(found).id;
	// Without a checksum, it must at least say that it is such a file.
	bool matches = link.id.size ? build_id_equal(&link.id, &checksum) :
				      psym_elf_section(found, ".debug_sup") != NULL;
	psym_dw_report_match(dwarf, found, matches);
	return matches ? found : NULL;
}

struct dw_file *psym_dw_supplement_of(struct dw_file *file)
{
	struct psym_dwarf *dwarf = file->dwarf;
	if (file != &dwarf->main)
		return NULL;
	if (once_begin(&dwarf->supplement_once)) {
		dwarf->supplement.elf = find_supplement(dwarf);
		once_end(&dwarf->supplement_once);
	}
	return dwarf->supplement.elf ? &dwarf->supplement : NULL;
}
