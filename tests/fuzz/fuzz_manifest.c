// Whatever parses must print as a manifest that parses to the same.
#include "fuzz/fuzz.h"
#include "store/archive/manifest.h"
#include "store/archive/unpack.h"

static bool reprint(struct psym_span text, struct psym_buf *out)
{
	CLEANUP(psym_manifest_free) struct psym_manifest manifest = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_manifest_parse(&manifest, text);
	vector_for_each(member, &manifest.members) {
		AUTO_FREE char *path = psym_unpacked_path("/scratch", *member);
		if (path && (!starts_with(path, "/scratch/") || strstr(path, "/../")))
			abort();
	}
	psym_manifest_print(&manifest, out);
	return !err;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_BUF first = { 0 };
	AUTO_BUF second = { 0 };
	if (reprint((struct psym_span){ data, size }, &first) &&
	    (!reprint(buf_span(&first), &second) || first.size != second.size ||
	     memcmp(first.data, second.data, first.size) != 0))
		abort();
	return 0;
}
