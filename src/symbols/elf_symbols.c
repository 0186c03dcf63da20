// Sorts an ELF file's symbols by address, and finds the innermost one that covers an address.
//
// Symbols may share a start, lie inside one another, or state no size:
//
//	malloc, __libc_malloc   [                          ]     one group of aliases
//	inner                          [      ]                  its `outer` is that group
//	label                                                 [ . . . up to the next symbol
#include "symbols/elf_symbols.h"

#include "symbols/aliases.h"
#include "symbols/function_bounds.h"

enum {
	// These bound the work of one lookup. Linkers that fold identical code make many aliases,
	// any of which is right.
	MAX_ALIASES = 256,
	MAX_NESTING = 64,
	MAX_SYMBOLS = INT32_MAX / 2,
};

#define NO_GROUP UINT32_MAX

// Entries with the same start form a group, which is known by the index of its first.
struct psym_symbol_entry {
	uint64_t start;
	uint32_t source : 1, is_label : 1, index : 30;
	union {
		uint32_t size; // until link_groups()
		uint32_t outer; // afterwards: the last group before it that reaches over its start
	};
};

// Loading

struct loader {
	struct psym_elf_symbols *symbols;
	const struct psym_arch *arch;
	const struct psym_symbol_section *source;

	// ppc64's first ABI: a function's symbol points at a descriptor in .opd.
	struct psym_section *descriptors;
	struct psym_relocation_section descriptor_relocations;
};

static bool is_assembler_label(const struct loader *loader, const char *name)
{
	return is_mapping_symbol(loader->arch, name) || starts_with(name, ".L") ||
	       starts_with(name, "L0\001") || starts_with(name, ".annobin_");
}

static bool names_a_place(const struct loader *loader, const struct psym_raw_symbol *raw,
			  const struct psym_section *section)
{
	if (!section || !(section->flags & SHF_ALLOC) || !raw->name ||
	    raw->name >= loader->source->strings.size)
		return false;
	if (raw->type != STT_NOTYPE)
		return raw->type == STT_FUNC || raw->type == STT_OBJECT ||
		       raw->type == STT_GNU_IFUNC;
	return ((section->flags & SHF_EXECINSTR) || strstr(section->name, "data")) &&
	       !is_assembler_label(loader, raw_symbol_name(loader->source, raw));
}

static bool relocated_entry_point(const struct psym_relocation_section *table, uint64_t offset,
				  uint64_t *ret)
{
	for (size_t low = 0, high = table->count; low < high;) {
		size_t middle = low + (high - low) / 2;
		struct psym_relocation found = psym_relocation_at(table, middle);
		if (found.place == offset && found.symbol) {
			struct psym_raw_symbol base = raw_symbol_at(&table->symbols, found.symbol);
			*ret = relocatable_addr(base.section, base.value + (uint64_t)found.addend);
			return true;
		}
		if (found.place < offset)
			low = middle + 1;
		else
			high = middle;
	}
	return false;
}

static bool entry_point(const struct loader *loader, uint64_t offset, uint64_t *ret)
{
	const struct psym_elf *binary = loader->symbols->binary;
	if (binary->type == ET_REL)
		return relocated_entry_point(&loader->descriptor_relocations, offset, ret);
	struct psym_cursor cur =
		cursor_at(psym_elf_section_data(binary, loader->descriptors), offset, binary->swap);
	*ret = cursor_u64(&cur);
	return *ret != 0;
}

static uint64_t bias_of(const struct psym_elf_symbols *symbols,
			const struct psym_symbol_section *source)
{
	return source == symbols->sources ? symbols->first_source_bias : 0;
}

static bool start_of(const struct loader *loader, const struct psym_raw_symbol *raw,
		     const struct psym_section *section, uint64_t *ret)
{
	bool relocatable = loader->source->elf->type == ET_REL;
	bool is_code = raw->type == STT_FUNC || raw->type == STT_GNU_IFUNC;
	uint64_t value = is_code && loader->arch->thumb_bit ? raw->value & ~1ULL : raw->value;
	uint64_t offset = relocatable ? value : value - section->elf_addr;
	if (offset >= section->size)
		return false;
	if (loader->descriptors && strcmp(section->name, ".opd") == 0)
		return entry_point(loader, offset, ret);
	*ret = relocatable ? relocatable_addr(raw->section, offset) :
			     value + bias_of(loader->symbols, loader->source);
	return true;
}

static bool add_source(struct loader *loader, unsigned int number)
{
	struct psym_elf_symbols *symbols = loader->symbols;
	loader->source = &symbols->sources[number];
	size_t count = min_u64(loader->source->count, MAX_SYMBOLS);
	if (!vector_reserve(&symbols->entries, count))
		return false;
	for (uint32_t i = 1; i < count; i++) {
		struct psym_raw_symbol raw = raw_symbol_at(loader->source, i);
		const struct psym_section *section = raw_symbol_section(loader->source, &raw);
		symbols->has_static_functions |= raw.type == STT_FUNC && raw.binding == STB_LOCAL;
		uint64_t start;
		if (names_a_place(loader, &raw, section) && start_of(loader, &raw, section, &start))
			symbols->entries.data[symbols->entries.count++] =
				(struct psym_symbol_entry){
					.start = start,
					.source = number & 1,
					.is_label = raw.type == STT_NOTYPE && !raw.size,
					.index = i & 0x3fffffff,
					.size = (uint32_t)min_u64(raw.size, UINT32_MAX),
				};
	}
	return true;
}

// Sets each entry's `outer`, and drops the entries that a lookup must not see.
static void link_groups(struct psym_elf_symbols *symbols)
{
	struct {
		uint64_t end;
		uint32_t group;
	} open[MAX_NESTING];
	size_t depth = 0, kept = 0;
	struct psym_symbol_entry *entries = symbols->entries.data;
	for (size_t next = 0; next < symbols->entries.count;) {
		uint64_t start = entries[next].start, size = 0;
		while (depth && open[depth - 1].end <= start)
			depth--;
		bool drop_labels = depth && !(symbols->flags & PSYM_SYMBOLS_KERNEL);
		size_t group = kept;
		for (; next < symbols->entries.count && entries[next].start == start; next++) {
			if (kept - group == MAX_ALIASES || (drop_labels && entries[next].is_label))
				continue;
			size = max_u64(size, entries[next].size);
			entries[kept] = entries[next];
			entries[kept++].outer = depth ? open[depth - 1].group : NO_GROUP;
		}
		if (size && depth < MAX_NESTING) {
			open[depth].end = add_saturated(start, size);
			open[depth++].group = (uint32_t)group;
		}
	}
	symbols->entries.count = kept;
}

static struct psym_symbol_section embedded_symbols(struct psym_elf_symbols *symbols)
{
	const struct psym_elf *binary = symbols->binary;
	struct psym_span packed =
		psym_elf_section_data(binary, psym_elf_section(binary, ".gnu_debugdata"));
	if (packed.size) {
		struct psym_error *err = psym_elf_open_memory(".gnu_debugdata", packed,
							      binary->diag, &symbols->embedded);
		psym_warn_error(binary->diag, psym_error_prefix(err, "%s", binary->path));
	}
	return psym_symbol_section_by_type(symbols->embedded, SHT_SYMTAB);
}

static void choose_sources(struct psym_elf_symbols *symbols, const struct psym_elf *debug)
{
	const struct psym_elf *binary = symbols->binary;
	struct psym_symbol_section *sources = symbols->sources;
	// Stripping renumbers a relocatable file's sections, and must leave its symbols.
	if (!binary || binary->type != ET_REL)
		sources[0] = psym_symbol_section_by_type(debug, SHT_SYMTAB);
	if (!sources[0].count) {
		sources[0] = psym_symbol_section_by_type(binary, SHT_SYMTAB);
		sources[1] = psym_symbol_section_by_type(binary ? binary : debug, SHT_DYNSYM);
	}
	symbols->complete = sources[0].count;
	if (!symbols->complete && binary)
		sources[0] = embedded_symbols(symbols);
	symbols->first_source_bias = psym_elf_debug_bias(binary, sources[0].elf);
}

static bool load_entries(struct psym_elf_symbols *symbols, const struct psym_elf *elf)
{
	struct loader loader = { symbols, psym_arch_by_elf(elf->machine, elf->word_size) };
	if (elf == symbols->binary && elf->machine == EM_PPC64)
		loader.descriptors = psym_elf_section(elf, ".opd");
	if (loader.descriptors && elf->type == ET_REL)
		loader.descriptor_relocations =
			psym_relocations_for(elf, (size_t)(loader.descriptors - elf->sections));
	if (!add_source(&loader, 0) || !add_source(&loader, 1) ||
	    !psym_sort_by_key(symbols->entries.data, symbols->entries.count,
			      sizeof(struct psym_symbol_entry)))
		return false;
	link_groups(symbols);
	symbols->linker_can_fold = psym_linker_can_fold(elf);
	symbols->choices = calloc(symbols->entries.count + 1, sizeof(*symbols->choices));
	return symbols->choices;
}

// Groups

static size_t group_end(const struct psym_elf_symbols *symbols, size_t group)
{
	size_t end = group + 1;
	while (end < symbols->entries.count &&
	       symbols->entries.data[end].start == symbols->entries.data[group].start)
		end++;
	return end;
}

static struct psym_raw_symbol raw_entry(const struct psym_elf_symbols *symbols, size_t index)
{
	const struct psym_symbol_entry *entry = &symbols->entries.data[index];
	return raw_symbol_at(&symbols->sources[entry->source], entry->index);
}

static struct psym_alias alias_at(const struct psym_elf_symbols *symbols, size_t index, size_t end)
{
	const struct psym_symbol_entry *entry = &symbols->entries.data[index];
	struct psym_raw_symbol raw = raw_entry(symbols, index);
	return (struct psym_alias){
		.raw = raw,
		.name = raw_symbol_name(&symbols->sources[entry->source], &raw),
		.is_last = index + 1 == end || entry[1].source != entry->source,
	};
}

static enum psym_demangling usual_style(const struct psym_elf_symbols *symbols)
{
	return symbols->flags & PSYM_SYMBOLS_KERNEL ? PSYM_DEMANGLE_NONE : PSYM_DEMANGLE_NAME;
}

// Extents

static uint64_t section_end(const struct psym_elf_symbols *symbols, size_t index)
{
	const struct psym_symbol_entry *entry = &symbols->entries.data[index];
	const struct psym_symbol_section *source = &symbols->sources[entry->source];
	const struct psym_elf *elf = source->elf;
	if (elf->type == ET_REL) {
		size_t number = entry->start >> 32;
		uint64_t size = number < elf->section_count ? elf->sections[number].size : 0;
		return relocatable_addr(number, min_u64(size, UINT32_MAX));
	}
	struct psym_raw_symbol raw = raw_entry(symbols, index);
	const struct psym_section *section = raw_symbol_section(source, &raw);
	uint64_t bias = bias_of(symbols, source), start = entry->start - bias;
	// Only a function with a descriptor starts outside its symbol's section.
	for (size_t i = 0; start - section->elf_addr >= section->size; i++) {
		if (i == elf->section_count)
			return entry->start;
		if (elf->sections[i].flags & SHF_EXECINSTR)
			section = &elf->sections[i];
	}
	return add_saturated(section->elf_addr + bias, section->size);
}

static uint64_t largest_size(const struct psym_elf_symbols *symbols, size_t group)
{
	uint64_t size = 0;
	for (size_t i = group, end = group_end(symbols, group); i < end; i++)
		size = max_u64(size, raw_entry(symbols, i).size);
	return size;
}

// Where the symbols of a group end if they state no size.
static uint64_t implied_end(const struct psym_elf_symbols *symbols, size_t group)
{
	const struct psym_symbol_entry *entries = symbols->entries.data;
	uint64_t start = entries[group].start, size = largest_size(symbols, group);
	if (size)
		return add_saturated(start, size);
	size_t next = group_end(symbols, group);
	uint64_t end = next < symbols->entries.count ? entries[next].start : UINT64_MAX;
	uint32_t outer = entries[group].outer;
	if (outer != NO_GROUP)
		return min_u64(end,
			       add_saturated(entries[outer].start, largest_size(symbols, outer)));
	if (symbols->flags & PSYM_SYMBOLS_KERNEL)
		return end;
	return min_u64(end, psym_function_bounds_at(symbols->binary, start).next_start);
}

// Lookup

// The best of the group's symbols that reach `elf_addr`.
static bool choose(const struct psym_elf_symbols *symbols, size_t group, uint64_t elf_addr,
		   enum psym_demangling style, struct psym_symbol *ret)
{
	uint64_t start = symbols->entries.data[group].start, implied = 0;
	struct psym_alias best = { 0 };
	for (size_t i = group, count = group_end(symbols, group); i < count; i++) {
		struct psym_alias alias = alias_at(symbols, i, count);
		if (!alias.raw.size && !implied)
			implied = implied_end(symbols, group);
		uint64_t end = alias.raw.size ? add_saturated(start, alias.raw.size) : implied;
		end = min_u64(end, section_end(symbols, i));
		if (elf_addr < end &&
		    (!best.name || psym_alias_is_better(&alias, &best, style, symbols->diag))) {
			best = alias;
			*ret = (struct psym_symbol){ start, end, alias.name };
		}
	}
	return best.name;
}

static bool choose_outwards(const struct psym_elf_symbols *symbols, size_t group, uint64_t elf_addr,
			    enum psym_demangling style, struct psym_symbol *ret)
{
	for (; group != NO_GROUP; group = symbols->entries.data[group].outer)
		if (choose(symbols, group, elf_addr, style, ret))
			return true;
	return false;
}

// The last group that starts at or before `elf_addr`.
static size_t group_at(const struct psym_elf_symbols *symbols, uint64_t elf_addr)
{
	const struct psym_symbol_entry *entries = symbols->entries.data;
	size_t count =
		count_keys_up_to(entries, symbols->entries.count, sizeof(*entries), elf_addr);
	if (!count)
		return NO_GROUP;
	size_t group = count - 1;
	while (group && entries[group - 1].start == entries[group].start)
		group--;
	return group;
}

bool psym_elf_symbols_find(const struct psym_elf_symbols *symbols, uint64_t elf_addr,
			   struct psym_symbol *ret)
{
	return choose_outwards(symbols, group_at(symbols, elf_addr), elf_addr, usual_style(symbols),
			       ret);
}

// After stripping, what follows a symbol without a size may be functions that have lost theirs.
static bool may_end_before(const struct psym_elf_symbols *symbols, size_t group, uint64_t elf_addr)
{
	const struct psym_symbol_entry *entry = &symbols->entries.data[group];
	return !symbols->has_static_functions && elf_addr != entry->start &&
	       entry->outer == NO_GROUP && !largest_size(symbols, group) &&
	       elf_addr - entry->start >=
		       psym_function_bounds_at(symbols->binary, entry->start).size;
}

static bool is_folded(const struct psym_elf_symbols *symbols, size_t group,
		      const struct psym_symbol *chosen)
{
	bool folded = false;
	for (size_t i = group, end = group_end(symbols, group); i < end && end > group + 1; i++) {
		struct psym_alias alias = alias_at(symbols, i, end);
		if (psym_alias_rules_out_folding(&alias, symbols->linker_can_fold))
			return false;
		folded = folded ||
			 (alias.raw.size == chosen->end - chosen->start &&
			  psym_alias_may_be_folded(&alias, chosen->name, symbols->linker_can_fold));
	}
	return folded;
}

static void keep_choice(const struct psym_elf_symbols *symbols, size_t group,
			enum psym_demangling style, const struct psym_symbol_match *match)
{
	struct psym_alias_choice choice = { .style = (uint8_t)style, .folded = match->folded };
	size_t end = group_end(symbols, group);
	for (size_t i = group; i < end && end > group + 1; i++) {
		struct psym_alias alias = alias_at(symbols, i, end);
		if (alias.raw.size != match->symbol.end - match->symbol.start)
			return;
		if (alias.name == match->symbol.name) {
			choice.alias = (uint8_t)(i - group);
			choice.known = true;
		}
	}
	if (choice.known)
		symbols->choices[group] = choice;
}

static bool recall_choice(const struct psym_elf_symbols *symbols, size_t group, uint64_t elf_addr,
			  enum psym_demangling style, struct psym_symbol_match *ret)
{
	struct psym_alias_choice choice = symbols->choices[group];
	if (!choice.known || choice.style != style)
		return false;
	size_t index = group + choice.alias;
	struct psym_alias alias = alias_at(symbols, index, index + 1);
	uint64_t start = symbols->entries.data[group].start;
	if (elf_addr - start >= alias.raw.size)
		return false;
	*ret = (struct psym_symbol_match){ { start, start + alias.raw.size, alias.name },
					   .folded = choice.folded };
	return true;
}

bool psym_elf_symbols_match(const struct psym_elf_symbols *symbols, uint64_t elf_addr,
			    enum psym_demangling style, struct psym_symbol_match *ret)
{
	size_t group = group_at(symbols, elf_addr);
	if (group != NO_GROUP && recall_choice(symbols, group, elf_addr, style, ret))
		return true;
	if (!choose_outwards(symbols, group, elf_addr, style, &ret->symbol))
		return false;
	while (symbols->entries.data[group].start != ret->symbol.start)
		group = symbols->entries.data[group].outer;
	ret->may_end_before = may_end_before(symbols, group, elf_addr);
	ret->folded = is_folded(symbols, group, &ret->symbol);
	keep_choice(symbols, group, style, ret);
	return true;
}

const char *psym_elf_symbols_ifunc(const struct psym_elf_symbols *symbols, uint64_t elf_addr)
{
	size_t group = group_at(symbols, elf_addr);
	if (group == NO_GROUP || symbols->entries.data[group].start != elf_addr)
		return NULL;
	// The resolver's own name may be among the aliases, and is not what the stub calls.
	struct psym_alias best = { 0 };
	for (size_t i = group, end = group_end(symbols, group); i < end; i++) {
		struct psym_alias alias = alias_at(symbols, i, end);
		if (alias.raw.type == STT_GNU_IFUNC &&
		    (!best.name ||
		     psym_alias_is_better(&alias, &best, usual_style(symbols), symbols->diag)))
			best = alias;
	}
	return best.name;
}

void psym_elf_symbols_each(const struct psym_elf_symbols *symbols,
			   bool (*visit)(void *context, const struct psym_symbol *symbol),
			   void *context)
{
	for (size_t group = 0; group < symbols->entries.count; group = group_end(symbols, group)) {
		struct psym_symbol symbol;
		if (choose(symbols, group, symbols->entries.data[group].start, usual_style(symbols),
			   &symbol) &&
		    !visit(context, &symbol))
			return;
	}
}

static bool fill_table(struct psym_elf_symbols *symbols)
{
	const struct psym_symbol_entry *entries = symbols->entries.data;
	if (!vector_reserve(&symbols->table.symbols, symbols->entries.count))
		return false;
	for (size_t group = 0, next; group < symbols->entries.count; group = next) {
		next = group_end(symbols, group);
		uint64_t limit = next < symbols->entries.count ? entries[next].start : UINT64_MAX;
		struct psym_symbol piece;
		for (uint64_t addr = entries[group].start;
		     addr < limit &&
		     choose_outwards(symbols, group, addr, PSYM_DEMANGLE_NONE, &piece);
		     addr = piece.end) {
			piece.start = addr;
			piece.end = min_u64(piece.end, limit);
			if (!vector_push(&symbols->table.symbols, piece))
				return false;
		}
	}
	return true;
}

struct psym_error *psym_elf_symbols_load(const struct psym_elf *binary,
					 const struct psym_elf *debug, unsigned int flags,
					 struct psym_elf_symbols *ret)
{
	struct psym_elf_symbols symbols = { .flags = flags, .binary = binary };
	symbols.diag = binary ? binary->diag : debug ? debug->diag : NULL;
	choose_sources(&symbols, debug);
	if (((binary || debug) && !load_entries(&symbols, binary ? binary : debug)) ||
	    ((flags & PSYM_SYMBOLS_KERNEL) && !fill_table(&symbols))) {
		psym_elf_symbols_free(&symbols);
		return psym_out_of_memory();
	}
	*ret = symbols;
	return NULL;
}

void psym_elf_symbols_free(struct psym_elf_symbols *symbols)
{
	vector_free(&symbols->table.symbols);
	vector_free(&symbols->entries);
	free((void *)symbols->choices);
	psym_elf_close(symbols->embedded);
	*symbols = (struct psym_elf_symbols){ 0 };
}

bool psym_elf_symbol_value(const struct psym_elf *elf, const char *name, uint64_t *ret)
{
	struct psym_symbol_section table = psym_symbol_section_by_type(elf, SHT_SYMTAB);
	for (size_t i = 1; i < table.count; i++) {
		struct psym_raw_symbol raw = raw_symbol_at(&table, i);
		if (raw.section != SHN_UNDEF && strcmp(raw_symbol_name(&table, &raw), name) == 0) {
			*ret = raw.value;
			return true;
		}
	}
	return false;
}
