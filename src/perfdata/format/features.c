// One reader for each feature that the header is filled from.
#include "perfdata/format/features.h"

#include "perfdata/format/extensions.h"

#include <elf.h>

const char *psym_feature_string(struct psym_cursor *cur)
{
	struct psym_span bytes = cursor_span(cur, cursor_u32(cur));
	const char *text = span_string(bytes, 0);
	if (!text && bytes.size)
		cursor_fail(cur);
	return text ? text : "";
}

struct psym_event_description psym_feature_event(struct psym_cursor *cur, uint32_t attr_size)
{
	struct psym_event_description event = { .attr = cursor_span(cur, attr_size) };
	uint32_t id_count = cursor_u32(cur);
	event.name = psym_feature_string(cur);
	event.ids = cursor_array(cur, id_count, 8);
	return event;
}

static bool add_bpf_image(void *context, const struct psym_bpf_image *image)
{
	struct psym_header *header = context;
	return vector_push(&header->bpf_images, *image);
}

static bool read_bpf_programs(struct psym_header *header)
{
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_BPF_PROG_INFO);
	for (uint32_t left = cursor_u32(&cur); left && !cur.failed; left--) {
		struct psym_bpf_program program = psym_feature_bpf_program(&cur);
		if (!psym_bpf_each_image(&program, add_bpf_image, header))
			return false;
	}
	return true;
}

bool psym_features_add_build_ids(struct psym_header *header, struct psym_span table)
{
	for (struct psym_cursor cur = cursor_of(table, header->swap); cursor_left(&cur);) {
		cursor_skip(&cur, 4);
		uint16_t misc = cursor_u16(&cur);
		struct psym_cursor entry =
			cursor_sub(&cur, (uint64_t)cursor_u16(&cur) - PERF_RECORD_HEADER_SIZE);
		struct psym_listed_id listed = { .cpumode = misc & PERF_CPUMODE_MASK };
		listed.pid = (int32_t)cursor_u32(&entry);
		struct psym_span id = cursor_span(&entry, PSYM_BUILD_ID_MAX);
		uint8_t size = cursor_u8(&entry);
		if (misc & PERF_MISC_BUILD_ID_SIZE)
			id = span_slice(id, 0, size); // empty if the size is damaged
		listed.id = psym_build_id_from(id);
		cursor_skip(&entry, 3);
		listed.path = cursor_string(&entry);
		if (!entry.failed && listed.id.size && !vector_push(&header->build_ids, listed))
			return false;
	}
	return true;
}

static bool read_command_line(struct psym_header *header)
{
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_CMDLINE);
	for (uint32_t left = cursor_u32(&cur); left && !cur.failed; left--) {
		const char *argument = psym_feature_string(&cur);
		if (!cur.failed && !vector_push(&header->command_line, argument))
			return false;
	}
	return true;
}

static void read_event_names(struct psym_header *header)
{
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_EVENT_DESC);
	uint32_t count = cursor_u32(&cur), attr_size = cursor_u32(&cur);
	for (size_t i = 0; i < min_u64(count, header->events.count); i++) {
		const char *name = psym_feature_event(&cur, attr_size).name;
		if (*name && !header->events.data[i]->name)
			header->events.data[i]->name = name;
	}
}

static void read_groups(struct psym_header *header)
{
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_GROUP_DESC);
	size_t next = 0;
	for (uint32_t left = cursor_u32(&cur); left; left--) {
		const char *name = psym_feature_string(&cur);
		uint32_t leader = cursor_u32(&cur), members = cursor_u32(&cur);
		if (!members || leader < next || (uint64_t)leader + members > header->events.count)
			return;
		if (strcmp(name, "{anon_group}") != 0)
			header->events.data[leader]->group_name = name;
		for (next = leader; next < leader + members; next++)
			header->events.data[next]->leader = leader;
	}
}

static void read_times(struct psym_header *header)
{
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_SAMPLE_TIME);
	uint64_t first = cursor_u64(&cur), last = cursor_u64(&cur);
	if (first <= last) {
		header->first_sample_time = first;
		header->last_sample_time = last;
	}

	cur = feature_cursor(header, PERF_FEATURE_CLOCK_DATA);
	uint32_t version = cursor_u32(&cur);
	cursor_skip(&cur, 4); // which clock
	uint64_t wall = cursor_u64(&cur), clock = cursor_u64(&cur);
	if (version == 1 && !cur.failed)
		header->clock_to_epoch_ns = (int64_t)(wall - clock);
}

static const char *optional_string(const struct psym_header *header, enum psym_feature feature)
{
	struct psym_cursor cur = feature_cursor(header, feature);
	const char *text = psym_feature_string(&cur);
	return *text ? text : NULL;
}

// uname's answer comes first, because an ELF machine number does not tell the word size.
static const struct psym_arch *find_arch(const struct psym_header *header)
{
	if (header->machine)
		return psym_arch_by_uname(header->machine);
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_E_MACHINE);
	uint16_t machine = (uint16_t)cursor_u32(&cur);
	if (machine == EM_NONE)
		return NULL;
	return psym_arch_by_elf(
		machine, machine == EM_386 || machine == EM_ARM || machine == EM_PPC ? 4 : 8);
}

bool psym_features_apply(struct psym_header *header)
{
	psym_read_recorder_version(header, optional_string(header, PERF_FEATURE_VERSION));
	header->hostname = optional_string(header, PERF_FEATURE_HOSTNAME);
	header->os_release = optional_string(header, PERF_FEATURE_OSRELEASE);
	header->machine = optional_string(header, PERF_FEATURE_ARCH);
	header->arch = find_arch(header);
	header->tracing_data = header->features[PERF_FEATURE_TRACING_DATA];
	read_event_names(header);
	read_groups(header);
	read_times(header);
	return read_command_line(header) && read_bpf_programs(header) &&
	       psym_features_add_build_ids(header, header->features[PERF_FEATURE_BUILD_ID]);
}
