// A sorted table of symbols that do not overlap. Once built, threads may share it.
#pragma once

#include "base/sort.h"
#include "base/vector.h"

struct psym_symbol {
	uint64_t start, end;
	const char *name; // as it is stored, so mangled; borrowed from the table's source
};

struct psym_symtab {
	VECTOR(struct psym_symbol) symbols;
};

// NULL if no symbol covers `addr`.
static inline const struct psym_symbol *symtab_find(const struct psym_symtab *table, uint64_t addr)
{
	size_t count = count_keys_up_to(table->symbols.data, table->symbols.count,
					sizeof(struct psym_symbol), addr);
	return count && addr < table->symbols.data[count - 1].end ?
		       &table->symbols.data[count - 1] :
		       NULL;
}
