// Turns the printed units back into bytes, and decodes them so that the fault starts an
// instruction.
#include "output/decode/code.h"

enum { BYTES_WIDTH = 30, LONGEST_INSTRUCTION = 15 };

static uint16_t machine_by_form(const struct psym_log_code *code)
{
	if (code->unit_size == 4)
		return code->in_parentheses ? EM_AARCH64 : EM_PPC64;
	return code->unit_size == 2 ? EM_RISCV : EM_X86_64;
}

bool psym_log_code_isa(const struct psym_log_code *code, uint16_t machine,
		       const struct psym_elf *vmlinux, enum psym_isa *ret)
{
	if (machine == EM_NONE)
		machine = vmlinux ? vmlinux->machine : machine_by_form(code);
	// The units are numbers, so the kernel's byte order does not matter.
	if (machine == EM_S390 ||
	    !psym_isa_of(machine, machine == EM_386 || machine == EM_ARM ? 4 : 8, false, ret))
		return false;
	if (*ret == PSYM_ISA_ARM && code->unit_size == 2)
		*ret = PSYM_ISA_THUMB;
	return true;
}

struct dump {
	struct psym_disassembler *disassembler;
	enum psym_isa isa;
	uint8_t bytes[sizeof(((struct psym_log_code *)0)->units)];
	size_t size, fault;
	struct psym_buf text;
};

// No instruction before the fault reaches over it.
static struct psym_instruction decode(struct dump *dump, size_t at)
{
	size_t end = at < dump->fault ? dump->fault : dump->size;
	dump->text.size = 0;
	return psym_disassemble(dump->disassembler, dump->isa,
				(struct psym_span){ dump->bytes + at, end - at }, at, &dump->text);
}

static bool leads_to_fault(struct dump *dump, size_t at)
{
	while (at < dump->fault) {
		at += decode(dump, at).size;
		if (starts_with(psym_buf_text(&dump->text), ".byte"))
			return false;
	}
	return true;
}

// A dump starts a fixed number of bytes before the fault, which may be inside an instruction.
static size_t first_instruction(struct dump *dump)
{
	for (size_t at = 0; at < min_u64(dump->fault + 1, LONGEST_INSTRUCTION);
	     at += psym_isa_alignment(dump->isa))
		if (leads_to_fault(dump, at))
			return at;
	return 0;
}

static void print_row(struct dump *dump, size_t at, struct psym_instruction instruction,
		      const char *margin, struct psym_buf *out)
{
	psym_buf_printf(out, "%s%s %2zx:  ", margin, at == dump->fault ? "=>" : "  ", at);
	size_t start = out->size;
	for (size_t i = 0; i < instruction.size; i++)
		psym_buf_printf(out, "%02x ", dump->bytes[at + i]);
	psym_buf_align_left(out, start, BYTES_WIDTH);
	buf_string(out, psym_buf_text(&dump->text));
	if (instruction.reference == PSYM_REFERS_BY_OPERAND) {
		bool before = instruction.target >> 63;
		psym_buf_printf(out, "%s0x%llx", before ? "-" : "",
				(unsigned long long)(before ? -instruction.target :
							      instruction.target));
	}
	buf_string(out, at == dump->fault ? "  <-- trapping instruction\n" : "\n");
	out->failed |= dump->text.failed;
}

void psym_log_code_print(const struct psym_log_code *code, struct psym_disassembler *disassembler,
			 enum psym_isa isa, const char *margin, struct psym_buf *out)
{
	struct dump dump = { disassembler, isa, .fault = code->fault * code->unit_size };
	for (size_t i = 0; i < code->count; i++)
		for (unsigned int byte = 0; byte < code->unit_size; byte++)
			dump.bytes[dump.size++] = (uint8_t)(code->units[i] >> 8 * byte);
	for (size_t at = first_instruction(&dump); at < dump.size;) {
		struct psym_instruction instruction = decode(&dump, at);
		// The dump also ends inside an instruction, whose rest would decode as others.
		if (at > dump.fault && starts_with(psym_buf_text(&dump.text), ".byte"))
			break;
		print_row(&dump, at, instruction, margin, out);
		at += instruction.size;
	}
	psym_buf_free(&dump.text);
}
