// Code that the kernel generated, as an object with one symbol: a BPF program, a trampoline or a
// page of kprobes. Its offsets count from its start.
#pragma once

#include "kernel/sources.h"

// Copies the name. `name_status` says how sure that is. `sources` must outlive the result, which is
// NULL without memory.
struct psym_object *psym_program_create(struct psym_kernel_sources *sources,
					const struct psym_symbol *symbol,
					enum psym_name_status name_status);

// The same instructions may be compiled from other source lines. This differs where they are.
uint64_t psym_program_source_key(const struct psym_header *header,
				 const struct psym_symbol *symbol);

// The text of a line that has code in the program, from its BTF. Else NULL.
const char *psym_program_source_line(struct psym_object *object, const char *file, uint32_t number);

// The name of a BPF program holds a hash of its instructions.
static inline bool is_bpf_program(const char *name)
{
	return starts_with(name, "bpf_prog_");
}
