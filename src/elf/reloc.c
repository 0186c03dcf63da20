// Places a relocatable file's sections, and applies the relocations that debug data uses.
#include "elf/reloc.h"

#include "elf/tables.h"

enum { FIRST_ADDR = 0x10000, SECTION_ALIGNMENT = 16 };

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

bool psym_placement_init(struct psym_placement *placement, const struct psym_elf *elf)
{
	placement->section_addrs = calloc(elf->section_count + 1, sizeof(uint64_t));
	uint64_t next = FIRST_ADDR;
	for (size_t i = 0; placement->section_addrs && i < elf->section_count; i++) {
		if (!(elf->sections[i].flags & SHF_ALLOC))
			continue;
		placement->section_addrs[i] = next;
		next += (min_u64(elf->sections[i].size, UINT32_MAX) | (SECTION_ALIGNMENT - 1)) + 1;
	}
	return placement->section_addrs;
}

void psym_placement_free(struct psym_placement *placement)
{
	free(take_ptr(placement->section_addrs));
}

uint64_t psym_placement_addr(const struct psym_placement *placement, const struct psym_elf *elf,
			     uint64_t elf_addr)
{
	uint64_t index = elf_addr >> 32, offset = (uint32_t)elf_addr;
	if (index >= elf->section_count || !placement->section_addrs[index] ||
	    offset >= elf->sections[index].size)
		return 0;
	return placement->section_addrs[index] + offset;
}

struct relocator {
	const struct psym_elf *elf;
	const struct psym_placement *placement;
	const struct rule *by_type[R_AARCH64_ABS32 + 1];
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

static uint64_t symbol_addr(const struct relocator *relocator,
			    const struct psym_symbol_section *symbols, uint32_t index)
{
	const struct psym_elf *elf = relocator->elf;
	if (!index)
		return 0;
	struct psym_raw_symbol symbol = raw_symbol_at(symbols, index);
	uint32_t section = symbol.section;
	return symbol.value +
	       (section < elf->section_count ? relocator->placement->section_addrs[section] : 0);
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

static bool apply(const struct relocator *relocator, const struct psym_relocation_section *table)
{
	for (size_t i = 0; i < table->count; i++) {
		struct psym_relocation entry = psym_relocation_at(table, i);
		if (entry.type >= ARRAY_SIZE(relocator->by_type) || !relocator->by_type[entry.type])
			continue;
		uint64_t addr = symbol_addr(relocator, &table->symbols, entry.symbol);
		if (!patch(relocator, relocator->by_type[entry.type], entry.place,
			   addr + (uint64_t)entry.addend, !table->has_addends))
			return false;
	}
	return true;
}

struct psym_error *psym_elf_relocate(const struct psym_elf *elf,
				     const struct psym_placement *placement,
				     struct psym_section *section, struct psym_span *ret)
{
	struct psym_relocation_section table =
		psym_relocations_for(elf, (size_t)(section - elf->sections));
	struct psym_span original = psym_elf_section_data(elf, section);
	if (!table.count || !original.size) {
		*ret = (struct psym_span){ 0 };
		return NULL;
	}
	AUTO_FREE uint8_t *bytes = malloc(original.size);
	if (!bytes)
		return psym_out_of_memory();
	struct relocator relocator = {
		.elf = elf,
		.placement = placement,
		.bytes = memcpy(bytes, original.data, original.size),
		.size = original.size,
	};
	if (!choose_rules(&relocator))
		return psym_errorf(PSYM_ERROR_UNSUPPORTED, "%s: cannot relocate for ELF machine %u",
				   elf->path, elf->machine);
	if (!apply(&relocator, &table))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: damaged relocations for %s", elf->path,
				   section->name);
	*ret = (struct psym_span){ take_ptr(bytes), original.size };
	return NULL;
}
