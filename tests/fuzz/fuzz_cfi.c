// The input is an ELF file. Its own bytes also serve as the stack.
#include "fuzz/fuzz.h"
#include "unwind/step.h"

enum { STACK_ADDR = 0x10000, ADDRESS_COUNT = 24 };

static void step_at(struct psym_cfi *cfi, struct psym_stopped_task plain, uint64_t elf_addr)
{
	struct psym_stopped_task fast = plain;
	struct psym_cfi_row row;
	if (!psym_cfi_find(cfi, elf_addr, &row)) {
		psym_step_by_record(&plain);
		psym_step_from_entry(&fast);
		return;
	}
	bool stepped = psym_step_by_row(&plain, &row);
	struct psym_rule rule = psym_rule_of_row(plain.abi, &row);
	if (rule.kind == PSYM_RULE_SIMPLE &&
	    (step_by_rule(&fast, rule) != stepped ||
	     fast.registers.values[PSYM_SLOT_PC] != plain.registers.values[PSYM_SLOT_PC] ||
	     fast.registers.values[fast.abi->sp] != plain.registers.values[fast.abi->sp]))
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_span bytes = { data, size };
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	CLEANUP(psym_cfi_destroy_guard) struct psym_cfi *cfi = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_elf_open_memory("input", bytes, NULL, &elf);
	if (!err)
		err = psym_cfi_create(elf, NULL, &cfi);
	if (err || !psym_cfi_abi(cfi))
		return 0;

	struct psym_stopped_task task = {
		.abi = psym_cfi_abi(cfi),
		.word_size = elf->word_size,
		.swap = elf->swap,
		.stack = bytes,
		.stack_addr = STACK_ADDR,
	};
	for (unsigned int slot = 0; slot < PSYM_SLOT_COUNT; slot++)
		register_set(&task.registers, slot,
			     STACK_ADDR + (slot == task.abi->sp ? 0 : 8 * slot));
	const struct psym_section *text = psym_elf_section(elf, ".text");
	for (uint64_t i = 0; i < ADDRESS_COUNT; i++)
		step_at(cfi, task, (text ? text->elf_addr : elf->entry) + (i * i + size % 8) / 2);
	psym_cfi_is_thread_start(cfi, elf->entry);
	const struct psym_loose_frames loose = { psym_elf_section_data(
							 elf, psym_elf_section(elf, ".eh_frame")),
						 0, elf->word_size, elf->swap };
	struct psym_cfi_row row;
	psym_cfi_find_loose(&loose, task.abi, size % 64, &row);
	psym_cfi_is_entry_code(cfi, elf->entry + 3);
	return 0;
}
