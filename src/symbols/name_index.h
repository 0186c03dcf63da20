// From "function+0x10/0x1b", as the kernel prints a place, to the function's address.
#pragma once

#include "base/vector.h"
#include "elf/tables.h"

// All zeros is an empty one. Once loaded, threads may share it.
struct psym_name_index {
	struct psym_symbol_section table;
	VECTOR(struct psym_named_symbol) by_name;
	VECTOR(uint64_t) starts; // sorted
};

// `table` may be empty. Its file must outlive the index. False without memory.
MUST_CHECK bool psym_name_index_load(struct psym_name_index *index,
				     struct psym_symbol_section table);
void psym_name_index_free(struct psym_name_index *index);

// How many addresses have a symbol of that name and size; `*ret` is the lowest. A size fits if it
// is the symbol's own, or is the distance to the next symbol, which is what the kernel prints.
// Size 0 fits all.
size_t psym_name_index_find(const struct psym_name_index *index, const char *name, uint64_t size,
			    uint64_t *ret);

// The same, and `starts` gets as many of the others as it has room for.
size_t psym_name_index_find_all(const struct psym_name_index *index, const char *name,
				uint64_t size, uint64_t *starts, size_t room);
