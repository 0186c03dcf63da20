// Counts and events as perf spells them in its headings.
#include "output/headings.h"

#include <inttypes.h>

#include "base/escape.h"

void psym_print_rough_count(struct psym_buf *out, uint64_t count)
{
	const char *unit = " KMG";
	uint64_t scale = 1;
	for (; unit[1] && count > scale * 1000; unit++)
		scale *= 1000;
	psym_buf_printf(out, "%" PRIu64 "%c", count / scale, *unit);
}

void psym_print_event_names(struct psym_buf *out, const struct psym_profile *profile,
			    const uint32_t *ids, size_t count)
{
	const struct psym_profile_event *events = profile->events.data;
	bool recorded_so = count > 1 && events[ids[1]].leader == events[ids[0]].leader;
	if (recorded_so) {
		const char *name = events[events[ids[0]].leader].group_name;
		psym_escape_text(out,
				 name && strcmp(name, "{anon_group}") != 0 ? name : "anon group");
		buf_string(out, " { ");
	}
	for (size_t i = 0; i < count; i++) {
		buf_string(out, i ? ", " : "");
		psym_escape_text(out, events[ids[i]].recorded_name);
	}
	buf_string(out, recorded_so ? " }" : "");
}
