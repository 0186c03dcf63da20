// The kernel's own description of its types and functions (BTF), for probes without debug data.
#pragma once

#include "base/vector.h"
#include "probe/fetch.h"
#include "probe/registers.h"

// All zeros is an empty one.
struct psym_btf {
	const struct psym_btf *base; // the kernel's, whose numbers a module's continue
	struct psym_span types, strings;
	bool swap;
	uint8_t pointer_size;
	VECTOR(uint32_t) offsets; // of each type
};

// `bytes` and `base`, which may be NULL, must outlive it. It must be freed even after an error.
struct psym_error *psym_btf_load(struct psym_btf *btf, struct psym_span bytes,
				 const struct psym_btf *base, uint8_t pointer_size);
void psym_btf_free(struct psym_btf *btf);

// Appends a function's parameters as they are at its entry. False if it is not described, or if
// several functions of that name differ.
bool psym_btf_parameters(const struct psym_btf *btf, const char *function,
			 const struct psym_probe_registers *registers,
			 struct psym_probe_strings *strings, struct psym_variables *ret);
