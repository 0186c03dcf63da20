// What users and files say of a probe: its description, a range of lines, a filter, and the
// arguments of an SDT marker.
#include "fuzz/fuzz.h"
#include "probe/filter.h"
#include "probe/markers.h"

static void read_marker_arguments(struct psym_probe_strings *strings, const char *text)
{
	static const uint16_t machines[] = { EM_X86_64, EM_386,	 EM_AARCH64, EM_ARM,
					     EM_PPC64,	EM_S390, EM_RISCV };
	for (size_t i = 0; i < ARRAY_SIZE(machines); i++) {
		struct psym_marker_argument argument;
		for (const char *rest = text;
		     psym_marker_next_argument(&rest, machines[i], strings, &argument);)
			if (argument.location.kind != PSYM_NOWHERE &&
			    (!argument.type || !argument.location.base))
				abort();
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_probe_strings strings = { 0 };
	AUTO_FREE char *text = strndup(size ? (const char *)data : "", size);
	struct psym_probe_spec spec;
	struct psym_line_range range;
	if (psym_ignore_error(NULL, psym_probe_spec_parse(&strings, text, &spec)) &&
	    spec.place.kind != PSYM_PLACE_ADDRESS && !spec.place.function && !spec.place.file)
		abort();
	if (psym_ignore_error(NULL, psym_line_range_parse(&strings, text, &range)) &&
	    range.first > range.last)
		abort();
	if (psym_ignore_error(NULL, psym_name_filter_check(text)))
		psym_name_filter_passes(text, "vfs_read", "probe:vfs_read");
	read_marker_arguments(&strings, text);
	psym_arena_free(&strings.arena);
	return 0;
}
