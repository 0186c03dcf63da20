// An object's call-frame information. Threads may share it.
#pragma once

#include "elf/elf.h"

struct psym_cfi;

// Gives the separate debug file, or NULL. It is called from any thread, and only when `binary`
// has no entry for an address. The result outlives the psym_cfi.
typedef const struct psym_elf *psym_debug_file_fn(void *context);

// `binary` must outlive the result. `debug_file` may be NULL.
struct psym_error *psym_cfi_create(const struct psym_elf *binary, psym_debug_file_fn *debug_file,
				   void *context, struct psym_cfi **ret);
void psym_cfi_destroy(struct psym_cfi *cfi);
DEFINE_GUARD(struct psym_cfi, psym_cfi_destroy)
