// Names the stubs of a PLT: each jumps through a GOT slot, whose relocation names the target.
#include "symbols/plt.h"

#include "symbols/plt_stub.h"

// Many stubs can share one long name, so their copies are bounded.
enum { MAX_NAME_BYTES = 256 << 20 };

struct stub {
	uint64_t slot, start, end;
	const char *target; // NULL until the slot's relocation is found
};

struct finder {
	const struct psym_elf *elf;
	const struct psym_elf_symbols *symbols;
	const struct psym_stub_format *format;
	VECTOR(struct stub) stubs;
	size_t unknown_slots;
	size_t budget; // of bytes to read: damaged headers may list the same ones again and again
};

static bool may_hold_stubs(const struct psym_stub_format *format,
			   const struct psym_section *section)
{
	return format && (section->flags & SHF_EXECINSTR) &&
	       (format->among_functions || starts_with(section->name, ".plt") ||
		strcmp(section->name, ".iplt") == 0);
}

struct psym_plt_bounds psym_plt_bounds(const struct psym_elf *elf)
{
	const struct psym_stub_format *format = psym_stub_format_of(elf->machine);
	struct psym_plt_bounds bounds = { UINT64_MAX, 0 };
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (may_hold_stubs(format, section)) {
			bounds.start = min_u64(bounds.start, section->elf_addr);
			bounds.end = max_u64(bounds.end,
					     add_saturated(section->elf_addr, section->size));
		}
	}
	return bounds;
}

static bool afford(struct finder *finder, const struct psym_section *section)
{
	if (section->size > finder->budget || (section->flags & SHF_COMPRESSED))
		return false;
	finder->budget -= section->size;
	return true;
}

static bool scan_section(struct finder *finder, struct psym_section *section, uint64_t got_base)
{
	struct psym_span code = psym_elf_section_data(finder->elf, section);
	for (size_t offset = 0; offset < code.size;) {
		struct psym_stub_site site = {
			.elf = finder->elf,
			.code = { code.data + offset, code.size - offset },
			.elf_addr = section->elf_addr + offset,
			.got_base = got_base,
		};
		uint64_t slot;
		size_t size = min_u64(finder->format->decode(&site, &slot), site.code.size);
		offset += size ? size : finder->format->alignment;
		if (!size)
			continue;
		struct stub stub = { finder->elf->word_size == 4 ? (uint32_t)slot : slot,
				     site.elf_addr, add_saturated(site.elf_addr, size) };
		if (!vector_push(&finder->stubs, stub))
			return false;
	}
	return true;
}

static const char *relocation_target(const struct finder *finder,
				     const struct psym_relocation_section *table,
				     const struct psym_relocation *relocation)
{
	const struct psym_elf *elf = finder->elf;
	if (relocation->type == finder->format->irelative) {
		struct psym_cursor slot =
			cursor_of(psym_elf_bytes_at(elf, relocation->place), elf->swap);
		uint64_t resolver = table->has_addends ? (uint64_t)relocation->addend :
							 cursor_uint(&slot, elf->word_size);
		return psym_elf_symbols_ifunc(finder->symbols,
					      elf->machine == EM_ARM ? resolver & ~1ULL : resolver);
	}
	if (!relocation->symbol)
		return NULL;
	struct psym_raw_symbol symbol = raw_symbol_at(&table->symbols, relocation->symbol);
	return raw_symbol_name(&table->symbols, &symbol);
}

static void apply_relocations(struct finder *finder, struct psym_section *section)
{
	struct psym_relocation_section table = psym_relocation_section_of(finder->elf, section);
	struct stub *stubs = finder->stubs.data;
	// Linkers put the relative relocations first, and they are nearly all of a table.
	for (size_t i = table.count; i-- && finder->unknown_slots;) {
		struct psym_relocation relocation = psym_relocation_at(&table, i);
		if (relocation.place < stubs[0].slot)
			continue;
		size_t count = count_keys_up_to(stubs, finder->stubs.count, sizeof(*stubs),
						relocation.place);
		struct stub *stub = &stubs[count - 1];
		if (stub->slot != relocation.place || stub->target)
			continue;
		stub->target = relocation_target(finder, &table, &relocation);
		finder->unknown_slots -= stub->target != NULL;
	}
}

static bool find_stubs(struct finder *finder)
{
	const struct psym_elf *elf = finder->elf;
	uint64_t got_base = finder->format->got_base ? finder->format->got_base(elf) : 0;
	for (size_t i = 0; i < elf->section_count; i++) {
		struct psym_section *section = &elf->sections[i];
		if (may_hold_stubs(finder->format, section) && afford(finder, section) &&
		    !scan_section(finder, section, got_base))
			return false;
	}
	if (!psym_sort_by_key(finder->stubs.data, finder->stubs.count, sizeof(struct stub)))
		return false;
	for (size_t i = 0; i < finder->stubs.count; i++)
		finder->unknown_slots += !i || finder->stubs.data[i].slot !=
						       finder->stubs.data[i - 1].slot;
	for (size_t i = elf->section_count; i-- && finder->unknown_slots;) {
		struct psym_section *section = &elf->sections[i];
		if ((section->type == SHT_RELA || section->type == SHT_REL) &&
		    (section->flags & SHF_ALLOC) && afford(finder, section))
			apply_relocations(finder, section);
	}
	return true;
}

static bool name_stubs(struct psym_plt *plt, const struct finder *finder)
{
	static const char suffix[] = "@plt";
	const char *name = NULL;
	// Of the stubs that share a slot, the last holds the target.
	for (size_t i = finder->stubs.count; i-- && plt->names.total < MAX_NAME_BYTES;) {
		const struct stub *stub = &finder->stubs.data[i];
		if (stub->target && *stub->target) {
			size_t length = strlen(stub->target);
			char *copy = psym_arena_alloc(&plt->names, length + sizeof(suffix));
			if (!copy)
				return false;
			memcpy(mempcpy(copy, stub->target, length), suffix, sizeof(suffix));
			name = copy;
		} else if (name && stub->slot != stub[1].slot) {
			name = NULL;
		}
		if (name && !vector_push(&plt->stubs.symbols,
					 (struct psym_symbol){ stub->start, stub->end, name }))
			return false;
	}
	return true;
}

static bool sort_stubs(struct psym_plt *plt)
{
	return psym_sort_by_key(plt->stubs.symbols.data, plt->stubs.symbols.count,
				sizeof(struct psym_symbol));
}

// What comes before the first stub of .plt is the code that calls the dynamic linker.
static bool name_header(struct psym_plt *plt, const struct psym_elf *elf)
{
	const struct psym_section *section = psym_elf_section(elf, ".plt");
	if (!section || !(section->flags & SHF_EXECINSTR))
		return true;
	struct psym_symbol header = { section->elf_addr,
				      add_saturated(section->elf_addr, section->size), ".plt" };
	vector_for_each(stub, &plt->stubs.symbols)
		if (stub->end > header.start)
			header.end = min_u64(header.end, stub->start);
	return header.end <= header.start || vector_push(&plt->stubs.symbols, header);
}

struct psym_error *psym_plt_load(struct psym_plt *plt, const struct psym_elf *elf,
				 const struct psym_elf_symbols *symbols)
{
	struct finder finder = { elf, symbols, psym_stub_format_of(elf->machine),
				 .budget = elf->bytes.size };
	bool done = !finder.format || (find_stubs(&finder) && name_stubs(plt, &finder) &&
				       name_header(plt, elf) && sort_stubs(plt));
	vector_free(&finder.stubs);
	if (done)
		return NULL;
	plt->stubs.symbols.count = 0;
	return psym_out_of_memory();
}

void psym_plt_free(struct psym_plt *plt)
{
	vector_free(&plt->stubs.symbols);
	psym_arena_free(&plt->names);
}
