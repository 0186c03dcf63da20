#include "dwarf/cfi.h"

struct psym_cfi {
	const struct psym_elf *binary;
	psym_debug_file_fn *debug_file;
	void *context;
};

struct psym_error *psym_cfi_create(const struct psym_elf *binary, psym_debug_file_fn *debug_file,
				   void *context, struct psym_cfi **ret)
{
	struct psym_cfi *cfi = calloc(1, sizeof(*cfi));
	if (!cfi)
		return psym_out_of_memory();
	cfi->binary = binary;
	cfi->debug_file = debug_file;
	cfi->context = context;
	*ret = cfi;
	return NULL;
}

void psym_cfi_destroy(struct psym_cfi *cfi)
{
	free(cfi);
}
