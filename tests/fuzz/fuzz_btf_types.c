// BTF's types, as the kernel's and as a module's, and expressions on the parameters of vfs_read.
#include <elf.h>

#include "fuzz/fuzz.h"
#include "probe/btf.h"

static void fetch_all(const struct psym_btf *btf)
{
	struct psym_probe_strings strings = { 0 };
	struct psym_probe_spec spec;
	AUTO_FREE struct psym_variables found = { 0 };
	if (psym_probe_spec_parse(&strings,
				  "f v v->mode v.mode v[1].position:string v->position[2]", &spec))
		abort();
	psym_btf_parameters(btf, "vfs_read", psym_probe_registers_of(EM_X86_64), &strings, &found);
	for (size_t i = 0; i < min_u64(found.items.count, 8) * spec.argument_count; i++) {
		struct psym_fetch fetch;
		psym_error_free(psym_fetch_variable(
			&strings, &found.items.data[i / spec.argument_count],
			&spec.arguments[i % spec.argument_count], i & 1, &fetch));
	}
	psym_arena_free(&strings.arena);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_span bytes = { data, size };
	CLEANUP(psym_btf_free) struct psym_btf kernel = { 0 };
	CLEANUP(psym_btf_free) struct psym_btf module = { 0 };
	if (!psym_ignore_error(NULL, psym_btf_load(&kernel, bytes, NULL, 8)))
		return 0;
	fetch_all(&kernel);
	if (psym_ignore_error(NULL, psym_btf_load(&module, bytes, &kernel, 8)))
		fetch_all(&module);
	return 0;
}
