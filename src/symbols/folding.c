#include "symbols/folding.h"

#include "demangle/demangle.h"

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
static bool are_one_function(const char *a, const char *b)
{
	bool mangled = psym_is_mangled(a);
	size_t i = 0;
	for (; !is_version_or_nothing(a + i) && !is_version_or_nothing(b + i); i++) {
		bool is_variant = mangled && i && strchr("CD", a[i - 1]) && strchr("012", a[i]) &&
				  strchr("012", b[i]);
		if (a[i] != b[i] && !is_variant)
			return false;
	}
	return is_version_or_nothing(a + i) && is_version_or_nothing(b + i);
}

bool psym_may_be_folded(const struct psym_raw_symbol *symbol, const char *name, const char *chosen,
			bool linker_can_fold)
{
	if (symbol->type != STT_FUNC || !symbol->size || are_one_function(name, chosen))
		return false;
	if (psym_is_mangled(name))
		return true;
	if (linker_can_fold)
		return symbol->binding != STB_WEAK;
	return symbol->binding == STB_LOCAL;
}

bool psym_shows_plain_aliases(const struct psym_raw_symbol *symbol, const char *name,
			      bool linker_can_fold)
{
	return symbol->type == STT_GNU_IFUNC ||
	       (!linker_can_fold && name[0] == '_' && !psym_is_mangled(name));
}
