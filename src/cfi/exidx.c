// Finds an entry of .ARM.exidx, and runs its unwind instructions into a row.
#include "cfi/exidx.h"

#include "base/cursor.h"

enum { ENTRY_SIZE = 8, CANNOT_UNWIND = 1, FINISH = 0xb0 };
enum { SP = 13, LR = 14, PC = 15 };

#define COMPACT_MODEL 0x80000000U

// Instructions are packed into words, from the top byte down.
struct instructions {
	uint8_t bytes[3 + 255 * 4];
	size_t count;
};

// The virtual stack pointer is a register plus an offset, and so is each place popped from.
struct machine {
	struct psym_cursor cur;
	uint8_t base;
	uint32_t offset;
	uint32_t popped; // a bit for each register
	uint32_t places[16];
};

// A 31-bit offset from the word's own address.
static uint32_t relative_address(uint32_t word, uint64_t word_addr)
{
	return (uint32_t)word_addr + (uint32_t)((int32_t)(word << 1) >> 1);
}

static void unpack(struct instructions *instructions, uint32_t word, unsigned int count)
{
	while (count--)
		instructions->bytes[instructions->count++] = (uint8_t)(word >> count * 8);
}

static bool read_extab(const struct psym_elf *elf, uint32_t elf_addr, struct instructions *ret)
{
	struct psym_cursor cur = cursor_of(psym_elf_bytes_at(elf, elf_addr), elf->swap);
	uint32_t word = cursor_u32(&cur), model = word >> 24 & 0x7f, more_words = 0;
	if (!(word & COMPACT_MODEL)) {
		// The personality routines of gcc, clang and rustc all use this layout.
		word = cursor_u32(&cur);
		more_words = word >> 24;
		unpack(ret, word, 3);
	} else if (model == 0) {
		unpack(ret, word, 3);
	} else if (model <= 2) {
		more_words = word >> 16 & 0xff;
		unpack(ret, word, 2);
	} else {
		return false;
	}
	while (more_words--)
		unpack(ret, cursor_u32(&cur), 4);
	return !cur.failed;
}

static bool pop(struct machine *machine, uint32_t registers)
{
	for (unsigned int i = 0; i < ARRAY_SIZE(machine->places); i++) {
		if (registers >> i & 1) {
			machine->places[i] = machine->offset;
			machine->offset += 4;
		}
	}
	machine->popped |= registers;
	return registers != 0;
}

static bool set_base(struct machine *machine, uint8_t base)
{
	if (base == SP || base == PC)
		return false;
	// A function that realigns its stack has pushed a copy of the old pointer.
	if (machine->popped >> base & 1) {
		machine->places[SP] = machine->places[base];
		machine->popped |= 1U << SP;
		return true;
	}
	machine->base = base;
	machine->offset = 0;
	return !machine->popped;
}

// Floating-point and iWMMXt registers only take up room.
static bool skip_coprocessor(struct machine *machine, uint8_t opcode)
{
	uint32_t count = (opcode & 7U) + 1;
	if (opcode == 0xc7) {
		machine->offset += 4 * (uint32_t)__builtin_popcount(cursor_u8(&machine->cur));
		return true;
	}
	if (opcode == 0xb3 || opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9)
		count = (cursor_u8(&machine->cur) & 15U) + 1;
	else if (opcode < 0xb8 || (opcode > 0xc5 && (opcode & 0xf8) != 0xd0))
		return false;
	machine->offset += 8 * count + (opcode < 0xc0 ? 4 : 0); // FSTMFDX stores one more word
	return true;
}

static bool execute(struct machine *machine, uint8_t opcode)
{
	struct psym_cursor *cur = &machine->cur;
	if (opcode < 0x80) {
		uint32_t size = (opcode & 0x3fU) * 4 + 4;
		machine->offset += opcode & 0x40 ? -size : size;
		return true;
	}
	if (opcode < 0x90)
		return pop(machine, (opcode & 15U) << 12 | (uint32_t)cursor_u8(cur) << 4);
	if (opcode < 0xa0)
		return set_base(machine, opcode & 15);
	if (opcode < 0xb0)
		return pop(machine, ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1U << LR : 0));
	if (opcode == 0xb1) {
		uint8_t registers = cursor_u8(cur);
		return registers < 16 && pop(machine, registers);
	}
	if (opcode == 0xb2) {
		machine->offset += 0x204 + (uint32_t)cursor_uleb(cur) * 4;
		return true;
	}
	return skip_coprocessor(machine, opcode);
}

static bool run(const struct instructions *instructions, struct psym_cfi_row *row)
{
	struct machine machine = {
		.cur = cursor_of((struct psym_span){ instructions->bytes, instructions->count },
				 false),
		.base = SP,
	};
	while (cursor_left(&machine.cur) && *machine.cur.pos != FINISH) {
		// A row cannot describe places relative to a stack pointer that was itself loaded.
		if (machine.popped >> SP & 1 || !execute(&machine, cursor_u8(&machine.cur)))
			return false;
	}
	row->cfa = recover_from_register(machine.base, (int32_t)machine.offset);
	for (unsigned int i = 0; i < ARRAY_SIZE(machine.places); i++) {
		if (machine.popped >> i & 1)
			row->slots[i == PC ? PSYM_SLOT_PC : i] =
				recover_at_offset((int32_t)(machine.places[i] - machine.offset));
	}
	row->return_slot = machine.popped >> PC & 1 ? PSYM_SLOT_PC : LR;
	return !machine.cur.failed;
}

static struct psym_span find_index(const struct psym_elf *elf, uint64_t *ret_addr)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_ARM_EXIDX) {
			*ret_addr = segment->elf_addr;
			return span_slice(elf->bytes, segment->file_offset, segment->file_size);
		}
	}
	return (struct psym_span){ 0 };
}

bool psym_exidx_find(const struct psym_elf *elf, uint64_t elf_addr, struct psym_cfi_row *ret)
{
	uint64_t index_addr = 0;
	struct psym_span index = find_index(elf, &index_addr);
	size_t low = 0, high = index.size / ENTRY_SIZE;
	uint32_t start = 0;
	while (low < high) {
		size_t middle = low + (high - low) / 2, offset = middle * ENTRY_SIZE;
		uint32_t addr = relative_address(load_u32(index.data + offset, elf->swap),
						 index_addr + offset) &
				~1U;
		if (addr <= elf_addr) {
			start = addr;
			low = middle + 1;
		} else {
			high = middle;
		}
	}
	if (!low)
		return false;

	size_t offset = low * ENTRY_SIZE - 4;
	uint32_t word = load_u32(index.data + offset, elf->swap);
	struct instructions instructions;
	instructions.count = 0;
	if (word & COMPACT_MODEL)
		unpack(&instructions, word, 3);
	else if (word == CANNOT_UNWIND ||
		 !read_extab(elf, relative_address(word, index_addr + offset), &instructions))
		return false;
	*ret = (struct psym_cfi_row){ .function_start = start, .source = PSYM_FROM_EXIDX };
	return run(&instructions, ret);
}
