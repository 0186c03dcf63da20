// Ranks aliases as perf does, and tells folded functions from them.
#include "symbols/aliases.h"

// perf's order of preference, up to the names. It gives the last alias of a table a size.
static unsigned int rank_of(const struct psym_alias *alias)
{
	const struct psym_raw_symbol *raw = &alias->raw;
	bool hidden_label = raw->type == STT_NOTYPE && !raw->size && raw->visibility == STV_HIDDEN;
	return (unsigned int)(!hidden_label << 4 | (raw->size || alias->is_last) << 3 |
			      (raw->type != STT_NOTYPE) << 2 | (raw->binding != STB_WEAK) << 1 |
			      (raw->binding == STB_GLOBAL));
}

static bool reads_better(const char *name, const char *rival)
{
	int order = compare_u64(strspn(rival, "_"), strspn(name, "_"));
	if (!order)
		order = compare_u64(strlen(name), strlen(rival));
	return order ? order > 0 : starts_with(rival, "SyS") || starts_with(rival, "compat_SyS");
}

bool psym_alias_is_better(const struct psym_alias *alias, const struct psym_alias *rival,
			  enum psym_demangling style, const struct psym_diag *diag)
{
	if (rank_of(alias) != rank_of(rival))
		return rank_of(alias) > rank_of(rival);
	if (style == PSYM_DEMANGLE_NONE ||
	    (!psym_is_mangled(alias->name) && !psym_is_mangled(rival->name)))
		return reads_better(alias->name, rival->name);
	if (strcmp(alias->name, rival->name) == 0)
		return false;
	AUTO_BUF ours = { 0 };
	AUTO_BUF theirs = { 0 };
	psym_demangle(&ours, alias->name, style);
	psym_demangle(&theirs, rival->name, style);
	bool better = reads_better(psym_buf_text(&ours), psym_buf_text(&theirs));
	if (ours.failed || theirs.failed)
		psym_note_out_of_memory(diag);
	return better;
}

bool psym_linker_can_fold(const struct psym_elf *elf)
{
	struct psym_span comment = psym_elf_section_data(elf, psym_elf_section(elf, ".comment"));
	return psym_elf_section(elf, ".note.gnu.gold-version") ||
	       (comment.size && (memmem(comment.data, comment.size, "LLD ", 4) ||
				 memmem(comment.data, comment.size, "mold ", 5)));
}

static bool is_version_or_nothing(const char *suffix)
{
	return !*suffix || *suffix == '@' || starts_with(suffix, ".localalias");
}

// A constructor or destructor has several symbols, which differ in the digit of "C1" or "D2".
static bool is_variant(const char *a, const char *b, size_t i)
{
	return i && (a[i - 1] == 'C' || a[i - 1] == 'D') && a[i] >= '0' && a[i] <= '2' &&
	       b[i] >= '0' && b[i] <= '2' && psym_is_mangled(a);
}

static bool are_one_function(const char *a, const char *b)
{
	size_t i = 0;
	while (a[i] && a[i] != '@' && (a[i] == b[i] || is_variant(a, b, i)))
		i++;
	return is_version_or_nothing(a + i) && is_version_or_nothing(b + i);
}

bool psym_alias_may_be_folded(const struct psym_alias *alias, const char *chosen,
			      bool linker_can_fold)
{
	const struct psym_raw_symbol *raw = &alias->raw;
	bool can_be_folded = psym_is_mangled(alias->name) || raw->binding == STB_LOCAL ||
			     (linker_can_fold && raw->binding != STB_WEAK);
	return can_be_folded && raw->type == STT_FUNC && raw->size && alias->name != chosen &&
	       !are_one_function(alias->name, chosen);
}

bool psym_alias_rules_out_folding(const struct psym_alias *alias, bool linker_can_fold)
{
	return alias->raw.type == STT_GNU_IFUNC ||
	       (!linker_can_fold && alias->name[0] == '_' && !psym_is_mangled(alias->name));
}
