// Prints probes that have been worked out or added.
#include "base/escape.h"
#include "output/probe/probe.h"

enum { NAME_WIDTH = 20 };

void psym_probe_print_definitions(struct psym_probe_set *set, struct psym_buf *out)
{
	vector_for_each(definition, &set->definitions.items) {
		psym_escape_text(out, psym_probe_definition_line(&set->strings, definition));
		buf_char(out, '\n');
	}
	out->failed |= set->strings.failed;
}

static size_t count_places(const struct psym_probe_set *set, size_t first)
{
	size_t end = first + 1;
	while (end < set->definitions.items.count && !starts_event(set, end))
		end++;
	return end - first;
}

void psym_probe_print_added(const struct psym_probe_set *set, bool dry_run, struct psym_buf *out)
{
	const struct psym_probe_definition *all = set->definitions.items.data;
	size_t count = set->definitions.items.count;
	psym_buf_printf(out, "%s new event%s:\n", dry_run ? "Would add" : "Added",
			count_places(set, 0) < count ? "s" : "");
	for (size_t i = 0; i < count; i += count_places(set, i)) {
		buf_string(out, "  ");
		size_t start = out->size;
		psym_buf_printf(out, "%s:%s", all[i].group, all[i].event);
		psym_buf_align_left(out, start, NAME_WIDTH);
		buf_string(out, " (on ");
		psym_escape_text(out, all[i].summary);
		if (count_places(set, i) > 1)
			psym_buf_printf(out, ", at %zu places", count_places(set, i));
		buf_string(out, ")\n");
	}
	if (!dry_run)
		psym_buf_printf(out, "\nTo record:\n\n\tperfsym record -e %s:%s -a sleep 1\n",
				all->group, all->event);
}
