// Bytes to instructions, through the newest libLLVM that is installed.
//
// One thread at a time may use a disassembler.
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "disasm/isa.h"

struct psym_disassembler;

// Takes tens of milliseconds. If there is no libLLVM, the error names the package.
struct psym_error *psym_disassembler_create(bool intel_syntax, struct psym_disassembler **ret);
void psym_disassembler_destroy(struct psym_disassembler *disassembler);
DEFINE_GUARD(struct psym_disassembler, psym_disassembler_destroy)

// Call it before decoding `isa`. It fails if this libLLVM was built without that.
struct psym_error *psym_disassembler_prepare(struct psym_disassembler *disassembler,
					     enum psym_isa isa);

enum psym_reference {
	PSYM_REFERS_NOWHERE,
	PSYM_REFERS_BY_OPERAND, // the text lacks its last operand, which is `target`
	PSYM_REFERS_ASIDE, // the text is whole, and `target` is what it comes to
};

struct psym_instruction {
	size_t size;
	enum psym_reference reference;
	uint64_t target;
};

// Appends the text of the instruction that starts `bytes`, which must not be empty. Bytes that are
// no instruction come out as data, so the size is never 0.
struct psym_instruction psym_disassemble(struct psym_disassembler *disassembler, enum psym_isa isa,
					 struct psym_span bytes, uint64_t addr,
					 struct psym_buf *text);

// Appends all of `bytes` as a directive.
void psym_disassemble_data(struct psym_span bytes, struct psym_buf *text);
