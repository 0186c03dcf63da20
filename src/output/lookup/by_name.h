// From "function+0x10" or "function+0x10/0x1b" to an address in the kernel or a process.
#pragma once

#include "base/text.h"
#include "machine/resolver.h"

struct psym_named_place {
	struct psym_text function;
	uint64_t offset, size; // `size` is 0 if it is not given
	struct psym_text object; // a module, such as "[ext4]"; empty for any object
};

// False unless `word` has one of the two forms.
bool psym_named_place_parse(struct psym_text word, struct psym_named_place *ret);

// All zeros is one that has not read any symbols yet.
struct psym_function_index {
	bool loaded;
	VECTOR(struct psym_indexed_function) functions; // by the hash of their names
};

// Counts the functions at the resolver's moment that fit `place`. `ret_addr` is the place in one of
// them. The first call reads the symbols of all that is mapped. False without memory.
MUST_CHECK bool psym_function_index_find(struct psym_function_index *index,
					 struct psym_resolver *resolver,
					 const struct psym_named_place *place, size_t *ret_count,
					 uint64_t *ret_addr);
void psym_function_index_free(struct psym_function_index *index);
