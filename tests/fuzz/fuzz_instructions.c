// The input is a byte that picks the architecture, a byte of flags, and machine code.
#include <elf.h>

#include "arch/arch.h"
#include "cfi/infer.h"
#include "fuzz/fuzz.h"

static const struct {
	uint16_t machine;
	uint8_t word_size;
} machines[] = { { EM_X86_64, 8 }, { EM_AARCH64, 8 }, { EM_ARM, 4 }, { EM_S390, 8 } };

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size < 3)
		return 0;
	size_t pick = data[0] % ARRAY_SIZE(machines);
	const struct psym_abi *abi =
		psym_arch_by_elf(machines[pick].machine, machines[pick].word_size)->abi;
	struct psym_code_site site = {
		.abi = abi,
		.word_size = machines[pick].word_size,
		.code = { data + 2, size - 2 },
		.position = (data[1] >> 2) % (size - 2),
		.is_return_address = data[1] & 1,
		.is_thumb = abi->instructions->thumb && (data[0] & 0x80),
		.lacks_frame_pointer = data[0] & 0x40,
		.function_end = data[1] & 2 ? size - 2 : 0,
		.start_is_entry = data[1] & 2,
	};
	struct psym_cfi_row row;
	if (psym_infer_row(&site, &row) == PSYM_INFERRED &&
	    (row.cfa.slot >= PSYM_SLOT_COUNT ||
	     row.slots[row.return_slot].kind == PSYM_RECOVER_UNDEFINED))
		abort();
	psym_may_make_tail_call(abi->instructions, site.code);
	return 0;
}
