// Finds Go's table in an ELF file, by way of the runtime's `moduledata` (see its symtab.go).
//
// The table's header has the offsets of its parts. Only the module, a variable in writable data,
// says where the text and the inlined calls are. Neither need have a symbol or a section, so the
// header is known by its first bytes, and the module by its first two words, which point at the
// header and at the names. That also passes over another Go program that is embedded as data.
#include "elf/tables.h"
#include "symbols/go_table.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum { MAX_HEADERS_TRIED = 16, MAX_MODULES_TRIED = 16 };

// Words of the module. Go 1.20 put two more between the text and the function data.
enum { MODULE_NAMES = 1, MODULE_TEXT = 22, MODULE_DATA_1_18 = 38, MODULE_WORDS = 46 };

struct header {
	uint64_t elf_addr, names_addr;
	uint64_t module[MODULE_WORDS];
};

static bool is_dynamic_relocations(const struct psym_section *section)
{
	return section->type == SHT_RELA && (section->flags & SHF_ALLOC);
}

static uint64_t relocated_value(const struct psym_relocation_section *table,
				const struct psym_relocation *relocation)
{
	return (uint64_t)relocation->addend +
	       (relocation->symbol ? raw_symbol_at(&table->symbols, relocation->symbol).value : 0);
}

// In position-independent code a pointer may be stored only in its relocation.
static void read_words(const struct psym_elf *elf, uint64_t elf_addr, uint64_t *words, size_t count)
{
	struct psym_cursor cur = cursor_of(psym_elf_bytes_at(elf, elf_addr), elf->swap);
	for (size_t i = 0; i < count; i++)
		words[i] = cursor_uint(&cur, elf->word_size);
	for (size_t i = 0; i < elf->section_count && elf->type == ET_DYN; i++) {
		if (!is_dynamic_relocations(&elf->sections[i]))
			continue;
		struct psym_relocation_section table =
			psym_relocation_section_of(elf, &elf->sections[i]);
		for (size_t j = 0; j < table.count; j++) {
			struct psym_relocation relocation = psym_relocation_at(&table, j);
			uint64_t word = (relocation.place - elf_addr) / elf->word_size;
			if (word < count)
				words[word] = relocated_value(&table, &relocation);
		}
	}
}

static bool try_module(const struct psym_elf *elf, uint64_t elf_addr, struct header *header)
{
	read_words(elf, elf_addr, header->module, MODULE_WORDS);
	return header->module[0] == header->elf_addr &&
	       header->module[MODULE_NAMES] == header->names_addr;
}

static bool find_module_in_data(const struct psym_elf *elf, struct header *header)
{
	unsigned int size = elf->word_size;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type != PT_LOAD || !(segment->flags & PF_W))
			continue;
		uint64_t elf_addr = segment->elf_addr + -segment->elf_addr % size, previous = 0;
		struct psym_cursor cur = cursor_of(psym_elf_bytes_at(elf, elf_addr), elf->swap);
		for (; cursor_left(&cur); elf_addr += size) {
			uint64_t word = cursor_uint(&cur, size);
			if (previous == header->elf_addr && word == header->names_addr)
				return try_module(elf, elf_addr - size, header);
			previous = word;
		}
	}
	return false;
}

static bool find_module_in_relocations(const struct psym_elf *elf, struct header *header)
{
	size_t tried = 0;
	for (size_t i = 0; i < elf->section_count; i++) {
		if (!is_dynamic_relocations(&elf->sections[i]))
			continue;
		struct psym_relocation_section table =
			psym_relocation_section_of(elf, &elf->sections[i]);
		for (size_t j = 0; j < table.count; j++) {
			struct psym_relocation relocation = psym_relocation_at(&table, j);
			if (relocated_value(&table, &relocation) == header->elf_addr &&
			    tried++ < MAX_MODULES_TRIED &&
			    try_module(elf, relocation.place, header))
				return true;
		}
	}
	return false;
}

// `list` points at a slice: a pointer, a length and a capacity. Each item is a psym_go_text.
static bool read_text_sections(const struct psym_elf *elf, const uint64_t list[3], uint64_t text,
			       struct psym_go_table *table)
{
	uint64_t words[3 * PSYM_GO_MAX_TEXT_SECTIONS], count = list[1];
	if (count < 2 || count > PSYM_GO_MAX_TEXT_SECTIONS || list[2] != count)
		return false;
	read_words(elf, list[0], words, 3 * count);
	if (words[0] || words[2] != text)
		return false;
	for (size_t i = 0; i < count; i++)
		table->texts[i] =
			(struct psym_go_text){ words[3 * i], words[3 * i + 1], words[3 * i + 2] };
	table->text_count = count;
	return true;
}

static void take_module(const struct psym_elf *elf, const uint64_t *module,
			struct psym_go_table *table)
{
	const uint64_t *data = &module[MODULE_DATA_1_18 + (table->since_1_20 ? 2 : 0)];
	uint64_t text = module[MODULE_TEXT];
	table->function_data = psym_elf_bytes_at(elf, *data);
	// Go 1.26 put a word between the function data and the list of sections.
	if (read_text_sections(elf, data + 1, text, table) ||
	    read_text_sections(elf, data + 2, text, table))
		return;
	table->texts[0] = (struct psym_go_text){ 0, module[MODULE_TEXT + 1] - text, text };
	table->text_count = 1;
}

// `bytes` run from the header to the end of its segment.
static bool read_header(const struct psym_elf *elf, struct psym_span bytes,
			struct psym_go_table *table)
{
	struct psym_cursor cur = cursor_of(bytes, elf->swap);
	uint32_t magic = cursor_u32(&cur);
	uint16_t padding = cursor_u16(&cur);
	*table = (struct psym_go_table){ .swap = elf->swap, .since_1_20 = magic == MAGIC_1_20 };
	table->instruction_size = cursor_u8(&cur);
	table->word_size = cursor_u8(&cur);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || padding ||
	    table->word_size != elf->word_size || !table->instruction_size)
		return false;
	uint64_t count = cursor_uint(&cur, elf->word_size);
	cursor_skip(&cur, 2 * (uint64_t)elf->word_size); // a count of files, and once the text
	struct psym_span *parts[] = { &table->names, &table->unit_files, &table->files,
				      &table->pc_values, &table->functions };
	uint64_t start = cursor_uint(&cur, elf->word_size);
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++) {
		uint64_t end = i + 1 < ARRAY_SIZE(parts) ? cursor_uint(&cur, elf->word_size) :
							   bytes.size;
		*parts[i] = span_slice(bytes, start, end - start);
		start = end;
	}
	table->function_count = (size_t)count;
	return table->names.size && count < table->functions.size / 8;
}

static bool try_header(const struct psym_elf *elf, uint64_t elf_addr, struct psym_go_table *table,
		       size_t *tried)
{
	struct psym_span bytes = psym_elf_bytes_at(elf, elf_addr);
	if (!read_header(elf, bytes, table) || (*tried)++ >= MAX_HEADERS_TRIED)
		return false;
	struct header header = { elf_addr, elf_addr + (uint64_t)(table->names.data - bytes.data) };
	if (!find_module_in_data(elf, &header) && !find_module_in_relocations(elf, &header))
		return false;
	take_module(elf, header.module, table);
	return true;
}

// Both magic numbers have three bytes of ones, and then come two of zeros.
static bool search_segment(const struct psym_elf *elf, const struct psym_segment *segment,
			   struct psym_go_table *table, size_t *tried)
{
	const char *mark = elf->big_endian ? "\xff\xff\xff" : "\xff\xff\xff\0\0";
	size_t mark_size = elf->big_endian ? 3 : 5, lead = elf->big_endian ? 0 : 1;
	struct psym_span bytes = span_slice(elf->bytes, segment->file_offset, segment->file_size);
	for (size_t at = lead; at < bytes.size; at++) {
		const uint8_t *found = memmem(bytes.data + at, bytes.size - at, mark, mark_size);
		if (!found)
			break;
		at = (size_t)(found - bytes.data);
		uint64_t elf_addr = segment->elf_addr + at - lead;
		if (elf_addr % 4 == 0 && try_header(elf, elf_addr, table, tried))
			return true;
	}
	return false;
}

// By its note too, since llvm-strip garbles the names of a Go program's sections.
static bool may_be_go(const struct psym_elf *elf)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		if (elf->sections[i].type != SHT_NOTE)
			continue;
		struct psym_span owner = span_slice(psym_elf_section_data(elf, &elf->sections[i]),
						    sizeof(Elf32_Nhdr), sizeof("Go"));
		if (owner.size && memcmp(owner.data, "Go", sizeof("Go")) == 0)
			return true;
	}
	return elf->sections_inferred || psym_elf_section(elf, ".go.buildinfo");
}

static bool find_table(const struct psym_elf *elf, struct psym_go_table *table)
{
	size_t tried = 0;
	const struct psym_section *section = psym_elf_section(elf, ".gopclntab");
	if (!section)
		section = psym_elf_section(elf, ".data.rel.ro.gopclntab");
	if (section)
		return try_header(elf, section->elf_addr, table, &tried);
	// An external linker may merge the table into another section.
	if (!may_be_go(elf))
		return false;
	for (size_t i = elf->segment_count; i--;)
		if (elf->segments[i].type == PT_LOAD &&
		    search_segment(elf, &elf->segments[i], table, &tried))
			return true;
	return false;
}

bool psym_go_table_load(const struct psym_elf *elf, struct psym_go_table *ret)
{
	if (find_table(elf, ret))
		return true;
	*ret = (struct psym_go_table){ 0 };
	return false;
}
