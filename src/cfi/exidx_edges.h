// An entry of .ARM.exidx describes only its function's body. In the prologue and the epilogue, the
// instructions ahead tell how far the stack pointer is from where the entry supposes it.
#pragma once

#include "cfi/row.h"

// Corrects the canonical frame address of `row` for a task interrupted at `elf_addr`, the start of
// `code`. The places of registers not yet pushed, or already popped, then lie below the stack.
void psym_exidx_correct(struct psym_span code, uint64_t elf_addr, struct psym_cfi_row *row);
