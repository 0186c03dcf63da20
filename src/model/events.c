#include "model/events.h"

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
static const char *signature_of(struct psym_profile *profile, const struct psym_event *event,
				struct psym_table *seen)
{
	AUTO_BUF text = { 0 };
	buf_bytes(&text, event->name, length_without_modifiers(event));
	psym_buf_printf(&text, " %d%d", event->exclude_user, event->exclude_kernel);
	uintptr_t sort = (uintptr_t)psym_intern_string(&profile->strings, psym_buf_text(&text));
	uint64_t ordinal = table_number(seen, sort) + 1;
	psym_buf_unsigned(&text, ordinal, 0);
	if (!sort || !psym_table_set_number(seen, sort, ordinal) || text.failed)
		return NULL;
	return psym_intern_string(&profile->strings, psym_buf_text(&text));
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

// The events so far, by the address of their signature and of their name. Each holds an id plus
// one.
struct event_index {
	struct psym_table by_signature, by_name, seen;
};

static void free_index(struct event_index *index)
{
	psym_table_free(&index->by_signature);
	psym_table_free(&index->by_name);
	psym_table_free(&index->seen);
}

static bool index_event(struct event_index *index, const struct psym_profile *profile, size_t id)
{
	const struct psym_profile_event *event = &profile->events.data[id];
	return psym_table_set_number(&index->by_signature, (uintptr_t)event->signature, id + 1) &&
	       psym_table_set_number(&index->by_name, (uintptr_t)event->name, id + 1);
}

static bool add_event(struct psym_profile *profile, struct event_index *index,
		      const struct psym_event *event, const char *signature, uint32_t leader)
{
	size_t id = profile->events.count;
	const char *recorded_name = psym_intern_string(&profile->strings, event->name);
	const char *name = recorded_name;
	while (name && table_number(&index->by_name, (uintptr_t)name)) {
		AUTO_FREE char *numbered = psym_format("%s#%zu", name, id + 1);
		name = numbered ? psym_intern_string(&profile->strings, numbered) : NULL;
	}
	struct psym_profile_event added = {
		.name = name,
		.recorded_name = recorded_name,
		.signature = signature,
		.leader = leader == PSYM_NO_ID ? (uint32_t)id : leader,
		.is_time = is_time(event),
	};
	if (event->group_name &&
	    !(added.group_name = psym_intern_string(&profile->strings, event->group_name)))
		return false;
	return name && vector_push(&profile->events, added) && index_event(index, profile, id);
}

// PSYM_NO_ID without memory.
static uint32_t take_in(struct psym_profile *profile, struct event_index *index,
			const struct psym_event *event, uint32_t leader)
{
	const char *signature = signature_of(profile, event, &index->seen);
	if (!signature || (!table_number(&index->by_signature, (uintptr_t)signature) &&
			   !add_event(profile, index, event, signature, leader)))
		return PSYM_NO_ID;
	uint32_t id = (uint32_t)table_number(&index->by_signature, (uintptr_t)signature) - 1;
	struct psym_profile_event *known = &profile->events.data[id];
	if (!known->input_count++)
		known->wanted = is_wanted(profile->options.event, event, known->name);
	known->last_input = (uint32_t)profile->inputs.count - 1;
	return id;
}

static bool take_in_derived(struct psym_profile *profile, struct event_index *index, uint32_t *ids)
{
	static const struct psym_event derived[PSYM_DERIVED_COUNT] = {
		[PSYM_DERIVED_OFF_CPU] = { .name = PSYM_OFF_CPU_EVENT, .type = PERF_TYPE_SOFTWARE },
		[PSYM_DERIVED_WALL] = { .name = PSYM_WALL_EVENT, .type = PERF_TYPE_SOFTWARE },
	};
	for (size_t i = 0; i < PSYM_DERIVED_COUNT; i++)
		if ((ids[i] = take_in(profile, index, &derived[i], PSYM_NO_ID)) == PSYM_NO_ID)
			return false;
	return true;
}

bool psym_profile_add_events(struct psym_profile *profile, const struct psym_header *header,
			     uint32_t *ids)
{
	CLEANUP(free_index) struct event_index index = { 0 };
	for (size_t id = 0; id < profile->events.count; id++)
		if (!index_event(&index, profile, id))
			return false;
	size_t count = header->events.count;
	memset(ids, 0xff, (count + PSYM_DERIVED_COUNT) * sizeof(*ids));
	const struct psym_event *switches =
		profile->options.thread_times ? psym_switch_event(header) : NULL;
	for (size_t i = 0; i < count; i++) {
		const struct psym_event *event = header->events.data[i];
		// Time says more than a count of switches, so it comes before their group. Our
		// recorder samples switches for nothing else.
		if (switches && event->index == switches->leader &&
		    !take_in_derived(profile, &index, ids + count))
			return false;
		if (switches && event == switches &&
		    strcmp(event->name, PSYM_SWITCH_EVENT_NAME) == 0)
			continue;
		uint32_t leader = event->leader < i ? ids[event->leader] : PSYM_NO_ID;
		if ((ids[i] = take_in(profile, &index, event, leader)) == PSYM_NO_ID)
			return false;
	}
	for (size_t i = 0; i < count + PSYM_DERIVED_COUNT; i++)
		if (ids[i] != PSYM_NO_ID && !profile->events.data[ids[i]].wanted)
			ids[i] = PSYM_NO_ID;
	return true;
}

bool psym_profile_has_samples(const struct psym_profile *profile)
{
	vector_for_each(event, &profile->events)
		if (event->rows.count)
			return true;
	return false;
}

struct psym_error *psym_profile_check_event(const struct psym_profile *profile)
{
	vector_for_each(event, &profile->events)
		if (event->wanted)
			return NULL;
	if (!profile->events.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s: no events",
				   profile->inputs.data->path);
	AUTO_BUF names = { 0 };
	vector_for_each(event, &profile->events)
		psym_buf_printf(&names, "%s%s", event == profile->events.data ? "" : ", ",
				event->name);
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "no event is named '%s'; the events are: %s",
			   profile->options.event, psym_buf_text(&names));
}

uint32_t psym_profile_main_event(const struct psym_profile *profile)
{
	uint32_t first_wanted = PSYM_NO_ID;
	for (uint32_t id = 0; id < profile->events.count; id++) {
		if (profile->events.data[id].total.samples)
			return id;
		if (profile->events.data[id].wanted && first_wanted == PSYM_NO_ID)
			first_wanted = id;
	}
	return first_wanted;
}

uint32_t psym_profile_single_event(const struct psym_profile *profile, const struct psym_diag *diag)
{
	uint32_t shown = psym_profile_main_event(profile);
	AUTO_BUF others = { 0 };
	for (size_t id = shown + 1; id < profile->events.count; id++)
		if (profile->events.data[id].total.samples)
			psym_buf_printf(&others, "%s%s", others.size ? ", " : "",
					profile->events.data[id].name);
	if (others.size)
		psym_warn(diag, "this format holds one event, here %s; --event can choose: %s",
			  profile->events.data[shown].name, psym_buf_text(&others));
	return shown;
}
