#include "output/merged/events.h"

#include "base/table.h"

enum { SOFTWARE_CPU_CLOCK = 0, SOFTWARE_TASK_CLOCK = 1 };

// The length of "cycles" in "cycles:ppp", and of "cpu/cycles/" in "cpu/cycles/u".
static size_t length_without_modifiers(const struct psym_event *event)
{
	const char *name = event->name;
	size_t length = strlen(name), end = length;
	while (end && strchr("ukhpPGHSDIWebR", name[end - 1]))
		end--;
	if (!end || event->type == PERF_TYPE_TRACEPOINT)
		return length;
	return name[end - 1] == ':' ? end - 1 : name[end - 1] == '/' ? end : length;
}

// Equal for like events: how precise the samples are makes no difference, but what is counted
// does. `seen` counts the recording's own events of each sort, which stay apart.
static const char *likeness_of(struct psym_merged *merged, const struct psym_event *event,
			       struct psym_table *seen)
{
	AUTO_BUF text = { 0 };
	buf_bytes(&text, event->name, length_without_modifiers(event));
	psym_buf_printf(&text, " %d%d", event->exclude_user, event->exclude_kernel);
	uintptr_t sort = (uintptr_t)psym_intern_string(&merged->strings, psym_buf_text(&text));
	uint64_t ordinal = table_number(seen, sort) + 1;
	psym_buf_unsigned(&text, ordinal, 0);
	if (!sort || !psym_table_set_number(seen, sort, ordinal) || text.failed)
		return NULL;
	return psym_intern_string(&merged->strings, psym_buf_text(&text));
}

static bool is_time(const struct psym_event *event)
{
	return event->type == PERF_TYPE_SOFTWARE &&
	       (event->config == SOFTWARE_CPU_CLOCK || event->config == SOFTWARE_TASK_CLOCK ||
		starts_with(event->name, "offcpu-time"));
}

// "cycles" asks for "cycles:ppp" too.
static bool is_wanted(const char *wish, const struct psym_event *event, const char *unique_name)
{
	size_t length = length_without_modifiers(event);
	return !wish || strcmp(wish, unique_name) == 0 ||
	       (strlen(wish) == length && memcmp(wish, event->name, length) == 0);
}

// The events so far, by the address of their likeness and of their name. Each holds an id plus one.
struct event_index {
	struct psym_table by_likeness, by_name, seen;
};

static void free_index(struct event_index *index)
{
	psym_table_free(&index->by_likeness);
	psym_table_free(&index->by_name);
	psym_table_free(&index->seen);
}

static bool index_event(struct event_index *index, const struct psym_merged *merged, size_t id)
{
	const struct psym_merged_event *event = &merged->events.data[id];
	return psym_table_set_number(&index->by_likeness, (uintptr_t)event->likeness, id + 1) &&
	       psym_table_set_number(&index->by_name, (uintptr_t)event->name, id + 1);
}

static bool add_event(struct psym_merged *merged, struct event_index *index,
		      const struct psym_event *event, const char *likeness)
{
	size_t id = merged->events.count;
	const char *name = psym_intern_string(&merged->strings, event->name);
	while (name && table_number(&index->by_name, (uintptr_t)name)) {
		AUTO_FREE char *numbered = psym_format("%s#%zu", name, id + 1);
		name = numbered ? psym_intern_string(&merged->strings, numbered) : NULL;
	}
	struct psym_merged_event added = { .name = name,
					   .likeness = likeness,
					   .is_time = is_time(event) };
	return name && vector_push(&merged->events, added) && index_event(index, merged, id);
}

bool psym_merged_add_events(struct psym_merged *merged, const struct psym_header *header,
			    uint32_t *ids)
{
	CLEANUP(free_index) struct event_index index = { 0 };
	for (size_t id = 0; id < merged->events.count; id++)
		if (!index_event(&index, merged, id))
			return false;
	for (size_t i = 0; i < header->events.count; i++) {
		const struct psym_event *event = header->events.data[i];
		const char *likeness = likeness_of(merged, event, &index.seen);
		if (!likeness || (!table_number(&index.by_likeness, (uintptr_t)likeness) &&
				  !add_event(merged, &index, event, likeness)))
			return false;
		ids[i] = (uint32_t)table_number(&index.by_likeness, (uintptr_t)likeness) - 1;
		struct psym_merged_event *known = &merged->events.data[ids[i]];
		if (!known->input_count++)
			known->wanted = is_wanted(merged->options.event, event, known->name);
		known->last_input = (uint32_t)merged->inputs.count - 1;
	}
	return true;
}

struct psym_error *psym_merged_check_event(const struct psym_merged *merged)
{
	vector_for_each(event, &merged->events)
		if (event->wanted)
			return NULL;
	if (!merged->events.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s: no events", merged->inputs.data[0]);
	AUTO_BUF names = { 0 };
	vector_for_each(event, &merged->events)
		psym_buf_printf(&names, "%s%s", event == merged->events.data ? "" : ", ",
				event->name);
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "no event is named '%s'; the events are: %s",
			   merged->options.event, psym_buf_text(&names));
}

uint32_t psym_merged_main_event(const struct psym_merged *merged)
{
	uint32_t first_wanted = PSYM_NO_ID;
	for (uint32_t id = 0; id < merged->events.count; id++) {
		if (merged->events.data[id].total.samples)
			return id;
		if (merged->events.data[id].wanted && first_wanted == PSYM_NO_ID)
			first_wanted = id;
	}
	return first_wanted;
}

uint32_t psym_merged_single_event(const struct psym_merged *merged, const struct psym_diag *diag)
{
	uint32_t shown = psym_merged_main_event(merged);
	AUTO_BUF others = { 0 };
	for (size_t id = shown + 1; id < merged->events.count; id++)
		if (merged->events.data[id].total.samples)
			psym_buf_printf(&others, "%s%s", others.size ? ", " : "",
					merged->events.data[id].name);
	if (others.size)
		psym_warn(diag, "this format holds one event, here %s; --event can choose: %s",
			  merged->events.data[shown].name, psym_buf_text(&others));
	return shown;
}
