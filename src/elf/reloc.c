#include "elf/reloc.h"

#include "base/cursor.h"

enum { FIRST_ADDR = 0x10000, SECTION_GAP = 16 };

// Older C libraries lack the psABI's names for these.
enum { RISCV_SET_ULEB128 = 60, RISCV_SUB_ULEB128 = 61 };

enum operation { SET, ADD, SUBTRACT };
enum { ULEB128 = 0 };

struct rule {
	uint16_t machine, type;
	enum operation operation;
	uint8_t bits; // or ULEB128
};

// Other types occur in debug sections only in the locations of variables, which we never read.
static const struct rule rules[] = {
	{ EM_X86_64, R_X86_64_32, SET, 32 },
	{ EM_X86_64, R_X86_64_64, SET, 64 },
	{ EM_X86_64, R_X86_64_32S, SET, 32 },
	{ EM_386, R_386_32, SET, 32 },
	{ EM_AARCH64, R_AARCH64_ABS32, SET, 32 },
	{ EM_AARCH64, R_AARCH64_ABS64, SET, 64 },
	{ EM_ARM, R_ARM_ABS32, SET, 32 },
	{ EM_PPC64, R_PPC64_ADDR32, SET, 32 },
	{ EM_PPC64, R_PPC64_ADDR64, SET, 64 },
	{ EM_PPC64, R_PPC64_UADDR32, SET, 32 },
	{ EM_PPC64, R_PPC64_UADDR64, SET, 64 },
	{ EM_S390, R_390_32, SET, 32 },
	{ EM_S390, R_390_64, SET, 64 },
	// RISC-V's linker shortens code, so even a distance within a section is a pair of these.
	{ EM_RISCV, R_RISCV_32, SET, 32 },
	{ EM_RISCV, R_RISCV_64, SET, 64 },
	{ EM_RISCV, R_RISCV_ADD8, ADD, 8 },
	{ EM_RISCV, R_RISCV_ADD16, ADD, 16 },
	{ EM_RISCV, R_RISCV_ADD32, ADD, 32 },
	{ EM_RISCV, R_RISCV_ADD64, ADD, 64 },
	{ EM_RISCV, R_RISCV_SUB6, SUBTRACT, 6 },
	{ EM_RISCV, R_RISCV_SUB8, SUBTRACT, 8 },
	{ EM_RISCV, R_RISCV_SUB16, SUBTRACT, 16 },
	{ EM_RISCV, R_RISCV_SUB32, SUBTRACT, 32 },
	{ EM_RISCV, R_RISCV_SUB64, SUBTRACT, 64 },
	{ EM_RISCV, R_RISCV_SET6, SET, 6 },
	{ EM_RISCV, R_RISCV_SET8, SET, 8 },
	{ EM_RISCV, R_RISCV_SET16, SET, 16 },
	{ EM_RISCV, R_RISCV_SET32, SET, 32 },
	{ EM_RISCV, RISCV_SET_ULEB128, SET, ULEB128 },
	{ EM_RISCV, RISCV_SUB_ULEB128, SUBTRACT, ULEB128 },
};

bool psym_layout_init(struct psym_layout *layout, const struct psym_elf *elf)
{
	layout->section_addrs = calloc(elf->section_count + 1, sizeof(uint64_t));
	uint64_t next = FIRST_ADDR;
	for (size_t i = 0; layout->section_addrs && i < elf->section_count; i++) {
		if (!(elf->sections[i].flags & SHF_ALLOC))
			continue;
		layout->section_addrs[i] = next;
		next += (min_u64(elf->sections[i].size, UINT32_MAX) | (SECTION_GAP - 1)) + 1;
	}
	return layout->section_addrs;
}

void psym_layout_free(struct psym_layout *layout)
{
	free(take_ptr(layout->section_addrs));
}

uint64_t psym_layout_place(const struct psym_layout *layout, const struct psym_elf *elf,
			   uint64_t elf_addr)
{
	uint64_t index = elf_addr >> 32, offset = (uint32_t)elf_addr;
	if (index >= elf->section_count || !layout->section_addrs[index] ||
	    offset >= elf->sections[index].size)
		return 0;
	return layout->section_addrs[index] + offset;
}

uint64_t psym_layout_unplace(const struct psym_layout *layout, const struct psym_elf *elf,
			     uint64_t addr)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		uint64_t start = layout->section_addrs[i];
		if (start && addr >= start && addr - start < elf->sections[i].size)
			return relocatable_addr(i, addr - start);
	}
	return 0;
}

struct relocator {
	const struct psym_elf *elf;
	const struct psym_layout *layout;
	const struct rule *by_type[R_AARCH64_ABS32 + 1];
	struct psym_span symbols, extended_indices;
	uint8_t *bytes;
	size_t size;
};

static bool choose_rules(struct relocator *relocator)
{
	bool known = false;
	for (size_t i = 0; i < ARRAY_SIZE(rules); i++) {
		if (rules[i].machine == relocator->elf->machine) {
			relocator->by_type[rules[i].type] = &rules[i];
			known = true;
		}
	}
	return known;
}

static bool symbol_addr(const struct relocator *relocator, uint64_t index, uint64_t *ret)
{
	const struct psym_elf *elf = relocator->elf;
	bool wide = elf->word_size == 8;
	size_t size = wide ? sizeof(Elf64_Sym) : sizeof(Elf32_Sym);
	const uint8_t *symbol = span_slice(relocator->symbols, index * size, size).data;
	if (!symbol)
		return false;
	uint64_t value = wide ? load_u64(symbol + offsetof(Elf64_Sym, st_value), elf->swap) :
				load_u32(symbol + offsetof(Elf32_Sym, st_value), elf->swap);
	uint32_t section = load_u16(symbol + (wide ? offsetof(Elf64_Sym, st_shndx) :
						     offsetof(Elf32_Sym, st_shndx)),
				    elf->swap);
	if (section == SHN_XINDEX) {
		struct psym_cursor cur =
			cursor_at(relocator->extended_indices, index * 4, elf->swap);
		section = cursor_u32(&cur);
	} else if (section >= SHN_LORESERVE) {
		section = SHN_UNDEF;
	}
	*ret = value +
	       (section < elf->section_count ? relocator->layout->section_addrs[section] : 0);
	return true;
}

static uint64_t combine(enum operation operation, uint64_t old, uint64_t value)
{
	return operation == SET ? value : operation == ADD ? old + value : old - value;
}

// The number keeps the length that the assembler gave it.
static bool patch_uleb128(struct psym_cursor cur, uint8_t *place, enum operation operation,
			  uint64_t value)
{
	enum { LONGEST = 10 };
	cur = cursor_sub(&cur, min_u64(cursor_left(&cur), LONGEST));
	value = combine(operation, cursor_uleb(&cur), value);
	for (; !cur.failed && place < cur.pos; place++, value >>= 7)
		*place = (uint8_t)((*place & 0x80) | (value & 0x7f));
	return !cur.failed;
}

static bool patch(const struct relocator *relocator, const struct rule *rule, uint64_t offset,
		  uint64_t value, bool addend_in_place)
{
	if (offset >= relocator->size)
		return false;
	uint8_t *place = relocator->bytes + offset;
	struct psym_cursor cur = cursor_of((struct psym_span){ place, relocator->size - offset },
					   relocator->elf->swap);
	if (rule->bits == ULEB128)
		return patch_uleb128(cur, place, rule->operation, value);
	unsigned int size = (rule->bits + 7U) / 8;
	uint64_t old = cursor_uint(&cur, size), mask = UINT64_MAX >> (64 - rule->bits);
	if (cur.failed)
		return false;
	value = (old & ~mask) |
		(combine(addend_in_place ? ADD : rule->operation, old, value) & mask);
	for (unsigned int i = 0; i < size; i++, value >>= 8)
		place[relocator->elf->big_endian ? size - 1 - i : i] = (uint8_t)value;
	return true;
}

static bool apply_table(struct relocator *relocator, struct psym_section *table)
{
	const struct psym_elf *elf = relocator->elf;
	if (table->link >= elf->section_count)
		return false;
	relocator->symbols = psym_elf_section_data(elf, &elf->sections[table->link]);
	unsigned int type_bits = elf->word_size == 8 ? 32 : 8;
	struct psym_cursor cur = cursor_of(psym_elf_section_data(elf, table), elf->swap);
	while (cursor_left(&cur)) {
		uint64_t offset = cursor_uint(&cur, elf->word_size);
		uint64_t info = cursor_uint(&cur, elf->word_size);
		uint64_t addend = table->type == SHT_RELA ? cursor_uint(&cur, elf->word_size) : 0;
		uint64_t type = info & ((1ULL << type_bits) - 1), addr;
		if (type >= ARRAY_SIZE(relocator->by_type) || !relocator->by_type[type])
			continue;
		if (!symbol_addr(relocator, info >> type_bits, &addr) ||
		    !patch(relocator, relocator->by_type[type], offset, addr + addend,
			   table->type == SHT_REL))
			return false;
	}
	return !cur.failed;
}

static struct psym_section *table_for(const struct psym_elf *elf,
				      const struct psym_section *section)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		struct psym_section *table = &elf->sections[i];
		if ((table->type == SHT_REL || table->type == SHT_RELA) &&
		    table->info == (size_t)(section - elf->sections))
			return table;
	}
	return NULL;
}

struct psym_error *psym_elf_relocate(const struct psym_elf *elf, const struct psym_layout *layout,
				     struct psym_section *section, struct psym_span *ret)
{
	struct psym_section *table = table_for(elf, section);
	struct psym_span original = psym_elf_section_data(elf, section);
	if (!table || !original.size) {
		*ret = (struct psym_span){ 0 };
		return NULL;
	}
	AUTO_FREE uint8_t *bytes = malloc(original.size);
	if (!bytes)
		return psym_out_of_memory();
	struct relocator relocator = {
		.elf = elf,
		.layout = layout,
		.extended_indices =
			psym_elf_section_data(elf, psym_elf_section_of_type(elf, SHT_SYMTAB_SHNDX)),
		.bytes = memcpy(bytes, original.data, original.size),
		.size = original.size,
	};
	if (!choose_rules(&relocator))
		return psym_errorf(PSYM_ERROR_UNSUPPORTED, "%s: cannot relocate for ELF machine %u",
				   elf->path, elf->machine);
	if (!apply_table(&relocator, table))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: damaged relocations in %s", elf->path,
				   table->name);
	psym_file_release(&elf->file, span_slice(elf->bytes, table->file_offset, table->size));
	psym_file_release(&elf->file, span_slice(elf->bytes, section->file_offset, section->size));
	*ret = (struct psym_span){ take_ptr(bytes), original.size };
	return NULL;
}
