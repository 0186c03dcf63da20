// Indexes a symbol table by the hash of each name, and by address for the kernel's sizes.
#include "symbols/name_index.h"

#include "base/hash.h"
#include "base/sort.h"

struct psym_named_symbol {
	uint64_t hash; // of its name
	size_t index;
};

static uint64_t hash_name(const char *name)
{
	return hash_bytes(name, strlen(name));
}

static uint64_t start_of(const struct psym_elf *elf, const struct psym_raw_symbol *symbol)
{
	bool may_be_thumb = elf->machine == EM_ARM && symbol->type == STT_FUNC;
	uint64_t value = may_be_thumb ? symbol->value & ~1ULL : symbol->value;
	return elf->type == ET_REL ? relocatable_addr(symbol->section, value) : value;
}

// kallsyms leaves out the assembler's own labels.
static bool ends_a_symbol(const struct psym_symbol_section *table,
			  const struct psym_raw_symbol *symbol, const char *name)
{
	return raw_symbol_section(table, symbol) && name[0] && name[0] != '$' &&
	       !starts_with(name, ".L") && !starts_with(name, "L0");
}

bool psym_name_index_load(struct psym_name_index *index, struct psym_symbol_section table)
{
	index->table = table;
	for (size_t i = 1; i < table.count; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		if (symbol.section == SHN_UNDEF || symbol.type == STT_FILE)
			continue;
		const char *name = raw_symbol_name(&table, &symbol);
		if (!vector_push(&index->by_name,
				 (struct psym_named_symbol){ hash_name(name), i }) ||
		    (ends_a_symbol(&table, &symbol, name) &&
		     !vector_push(&index->starts, start_of(table.elf, &symbol))))
			return false;
	}
	return psym_sort_by_key(index->by_name.data, index->by_name.count,
				sizeof(*index->by_name.data)) &&
	       psym_sort_by_key(index->starts.data, index->starts.count, sizeof(uint64_t));
}

void psym_name_index_free(struct psym_name_index *index)
{
	vector_free(&index->by_name);
	vector_free(&index->starts);
}

static bool has_size(const struct psym_name_index *index, const struct psym_raw_symbol *symbol,
		     uint64_t size)
{
	enum { LARGEST_PAGE = 64 << 10 };
	if (!size || symbol->size == size)
		return true;
	const struct psym_elf *elf = index->table.elf;
	uint64_t start = start_of(elf, symbol);
	size_t next =
		count_keys_up_to(index->starts.data, index->starts.count, sizeof(uint64_t), start);
	uint64_t end = next < index->starts.count ? index->starts.data[next] : UINT64_MAX;
	// The last symbol of a module's section reaches to whatever the kernel put after that.
	if (elf->type == ET_REL && end >> 32 != start >> 32)
		return size > symbol->size && size - symbol->size < LARGEST_PAGE;
	return end - start == size;
}

size_t psym_name_index_find_all(const struct psym_name_index *index, const char *name,
				uint64_t size, uint64_t *starts, size_t room)
{
	uint64_t hash = hash_name(name);
	const struct psym_named_symbol *named = index->by_name.data;
	size_t count = 0;
	for (size_t i = count_keys_up_to(named, index->by_name.count, sizeof(*named), hash);
	     i-- && named[i].hash == hash;) {
		struct psym_raw_symbol symbol = raw_symbol_at(&index->table, named[i].index);
		uint64_t start = start_of(index->table.elf, &symbol);
		if ((count && start == starts[0]) ||
		    strcmp(raw_symbol_name(&index->table, &symbol), name) != 0 ||
		    !has_size(index, &symbol, size))
			continue;
		if (count && count < room)
			starts[count] = max_u64(starts[0], start);
		starts[0] = count++ ? min_u64(starts[0], start) : start;
	}
	return count;
}

size_t psym_name_index_find(const struct psym_name_index *index, const char *name, uint64_t size,
			    uint64_t *ret)
{
	return psym_name_index_find_all(index, name, size, ret, 1);
}
