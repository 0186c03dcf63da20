// Reads the dynamic segment as the dynamic linker does, and describes what it finds as sections.
#include "elf/inferred_sections.h"

#include "base/cursor.h"

enum { MAX_LOADS = 64, MAX_OTHERS = 8 };

// The values of the tags below DT_NUM, and that of DT_GNU_HASH.
struct dynamic {
	uint64_t tags[DT_NUM], gnu_hash;
};

static struct dynamic read_dynamic(const struct psym_elf *elf, const struct psym_segment *segment)
{
	struct dynamic dynamic = { 0 };
	struct psym_cursor cur = cursor_of(
		span_slice(elf->bytes, segment->file_offset, segment->file_size), elf->swap);
	for (uint64_t tag; (tag = cursor_uint(&cur, elf->word_size)) != DT_NULL;) {
		uint64_t value = cursor_uint(&cur, elf->word_size);
		if (tag < DT_NUM)
			dynamic.tags[tag] = value;
		else if (tag == DT_GNU_HASH)
			dynamic.gnu_hash = value;
	}
	return dynamic;
}

// The table lists the symbols by bucket, so the last one ends the chain that starts last.
static uint64_t count_by_gnu_hash(const struct psym_elf *elf, uint64_t elf_addr)
{
	struct psym_cursor cur = cursor_of(psym_elf_bytes_at(elf, elf_addr), elf->swap);
	uint32_t bucket_count = cursor_u32(&cur), first_hashed = cursor_u32(&cur);
	uint32_t filter_words = cursor_u32(&cur);
	cursor_skip(&cur, 4 + (uint64_t)filter_words * elf->word_size);
	uint64_t last = 0;
	for (uint32_t i = 0; i < bucket_count && !cur.failed; i++)
		last = max_u64(last, cursor_u32(&cur));
	if (last < first_hashed)
		return first_hashed;
	cursor_skip(&cur, 4 * (last - first_hashed));
	while (!(cursor_u32(&cur) & 1) && !cur.failed)
		last++;
	return cur.failed ? 0 : last + 1;
}

// Only the hash tables say how many symbols there are.
static uint64_t count_symbols(const struct psym_elf *elf, const struct dynamic *dynamic)
{
	if (dynamic->gnu_hash)
		return count_by_gnu_hash(elf, dynamic->gnu_hash);
	if (!dynamic->tags[DT_HASH])
		return 0;
	unsigned int size = elf->machine == EM_S390 ? elf->word_size : 4;
	struct psym_cursor cur =
		cursor_at(psym_elf_bytes_at(elf, dynamic->tags[DT_HASH]), size, elf->swap);
	return (uint32_t)cursor_uint(&cur, size);
}

// Returns its index, or 0 if the file does not hold it.
static uint32_t add_table(struct psym_elf *elf, const char *name, uint32_t type, uint64_t elf_addr,
			  uint64_t size, uint32_t link)
{
	uint64_t file_offset;
	if (!elf_addr || !size || psym_elf_bytes_at(elf, elf_addr).size < size ||
	    !psym_elf_addr_to_offset(elf, elf_addr, &file_offset))
		return 0;
	elf->sections[elf->section_count] = (struct psym_section){
		name, type, link, .flags = SHF_ALLOC, elf_addr, file_offset, .size = size,
	};
	return (uint32_t)elf->section_count++;
}

static void add_dynamic_tables(struct psym_elf *elf, const struct psym_segment *segment)
{
	struct dynamic dynamic = read_dynamic(elf, segment);
	const uint64_t *tags = dynamic.tags;
	uint64_t symbol_size = elf->word_size == 8 ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	uint32_t strings =
		add_table(elf, ".dynstr", SHT_STRTAB, tags[DT_STRTAB], tags[DT_STRSZ], 0);
	uint32_t symbols = add_table(elf, ".dynsym", SHT_DYNSYM, tags[DT_SYMTAB],
				     count_symbols(elf, &dynamic) * symbol_size, strings);
	add_table(elf, ".dynamic", SHT_DYNAMIC, segment->elf_addr, segment->file_size, strings);
	add_table(elf, ".rela.dyn", SHT_RELA, tags[DT_RELA], tags[DT_RELASZ], symbols);
}

static void add_load(struct psym_elf *elf, const struct psym_segment *segment)
{
	bool is_code = segment->flags & PF_X;
	if (!span_slice(elf->bytes, segment->file_offset, segment->file_size).size)
		return;
	elf->sections[elf->section_count++] = (struct psym_section){
		.name = is_code ? "(code)" : "(data)",
		.type = SHT_PROGBITS,
		.flags = SHF_ALLOC | (is_code ? SHF_EXECINSTR : 0),
		.elf_addr = segment->elf_addr,
		.file_offset = segment->file_offset,
		.size = segment->file_size,
	};
}

bool psym_elf_infer_sections(struct psym_elf *elf)
{
	free(elf->sections);
	elf->section_count = 0;
	if (!(elf->sections = calloc(MAX_LOADS + MAX_OTHERS, sizeof(*elf->sections))))
		return false;
	elf->sections_inferred = true;
	elf->sections[elf->section_count++].name = "";
	const struct psym_segment *dynamic = NULL, *index = NULL;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD && elf->section_count < MAX_LOADS)
			add_load(elf, segment);
		else if (segment->type == PT_DYNAMIC)
			dynamic = segment;
		else if (segment->type == PT_GNU_EH_FRAME)
			index = segment;
	}
	if (dynamic)
		add_dynamic_tables(elf, dynamic);
	if (index)
		add_table(elf, ".eh_frame_hdr", SHT_PROGBITS, index->elf_addr, index->file_size, 0);
	return true;
}
