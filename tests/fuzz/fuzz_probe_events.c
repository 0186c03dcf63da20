// The lists of probes in tracefs and kprobes/list, and the matching of the first with the last.
#include "fuzz/fuzz.h"
#include "probe/locate.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_span text = { data, size };
	CLEANUP(psym_probes_free) struct psym_probes user = { 0 };
	CLEANUP(psym_probes_free) struct psym_probes kernel = { 0 };
	psym_error_free(psym_probes_parse(&user, PSYM_UPROBE_EVENTS, text, "input", NULL));
	psym_error_free(psym_probes_parse(&kernel, PSYM_DYNAMIC_EVENTS, text, "input", NULL));
	psym_error_free(psym_probes_parse(&kernel, PSYM_KPROBE_EVENTS, text, "input", NULL));
	psym_error_free(psym_probes_parse(&kernel, PSYM_KPROBES_LIST, text, "input", NULL));
	vector_for_each(probe, &user.defined)
		if (!probe->object || !probe->group || !probe->event)
			abort();

	// An empty root, so that no name in the input leads to a file.
	struct psym_store_options store = { .symfs = "/dev/null", .buildid_dir = "/dev/null" };
	struct psym_probe_options options = { .store = &store };
	CLEANUP(psym_probe_files_free) struct psym_probe_files files = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_probe_files_init(&files, &options, false);
	AUTO_FREE struct psym_probe_site *sites = calloc(kernel.defined.count + 1, sizeof(*sites));
	if (err || !sites || !psym_probes_locate(&files, &kernel, sites))
		abort();
	return 0;
}
