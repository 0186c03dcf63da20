// Disassembles the line "Code:" of an oops.
#pragma once

#include "disasm/disasm.h"
#include "elf/elf.h"
#include "output/decode/log_line.h"

// `machine` is the EM_* that the log has shown, or EM_NONE. `vmlinux` may be NULL.
bool psym_log_code_isa(const struct psym_log_code *code, uint16_t machine,
		       const struct psym_elf *vmlinux, enum psym_isa *ret);

// Appends a line for each instruction, after `margin`. Addresses count from the first byte.
void psym_log_code_print(const struct psym_log_code *code, struct psym_disassembler *disassembler,
			 enum psym_isa isa, const char *margin, struct psym_buf *out);
