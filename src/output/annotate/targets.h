// Names the places that instructions branch to, call or load from.
#pragma once

#include "disasm/disasm.h"
#include "kernel/kernel.h"
#include "object/frame.h"
#include "symbols/elf_symbols.h"

// What a relocatable file, whose code does not hold its targets, says of them. All zeros is empty.
struct psym_link_data {
	struct psym_elf_symbols symbols;
	VECTOR(struct psym_link) links; // by place
};

// Leaves the data empty for a linked file. False without memory.
MUST_CHECK bool psym_link_data_load(struct psym_link_data *data, const struct psym_elf *elf);
void psym_link_data_free(struct psym_link_data *data);

// Where the instructions lie.
struct psym_target_scope {
	struct psym_kernel *kernel;
	enum psym_demangling demangling;
	const struct psym_function *function;
	struct psym_code code;
	uint64_t offset; // of `code` in the function's object
	const struct psym_link_data *links;
};

struct psym_operand_target {
	bool has_addr; // not if only the loader knows it
	uint64_t addr;
	const char *name; // as it is stored, or NULL
	uint64_t offset; // from that symbol's start
	struct psym_place place; // that it was named by, if it has an object
};

// For the instruction `at` bytes into the scope's code.
struct psym_operand_target psym_operand_target_find(const struct psym_target_scope *scope,
						    size_t at,
						    const struct psym_instruction *instruction);
