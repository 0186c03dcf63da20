// Makes the features that perf's header has for a recording on this machine.
#include "capture/describe.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "capture/configure.h"
#include "capture/topology.h"

// A feature must fit in a record.
enum { COMMAND_LINE_ROOM = 60000 };

struct describer {
	struct psym_description description;
	struct psym_buf features[PERF_FEATURE_COUNT];
	struct psym_arena arena;
};

static void describer_free(struct describer *describer)
{
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
		psym_buf_free(&describer->features[i]);
	psym_arena_free(&describer->arena);
}

static struct psym_buf *feature(struct describer *describer, enum psym_feature number)
{
	describer->description.feature_mask |= 1ULL << number;
	return &describer->features[number];
}

static struct psym_error *describe_machine(struct describer *describer)
{
	struct utsname system;
	struct sysinfo memory;
	if (uname(&system) == 0) {
		psym_encode_feature_string(feature(describer, PERF_FEATURE_HOSTNAME),
					   system.nodename);
		psym_encode_feature_string(feature(describer, PERF_FEATURE_OSRELEASE),
					   system.release);
		psym_encode_feature_string(feature(describer, PERF_FEATURE_ARCH), system.machine);
	}
	if (sysinfo(&memory) == 0)
		encode_u64(feature(describer, PERF_FEATURE_TOTAL_MEM),
			   (uint64_t)memory.totalram * memory.mem_unit >> 10);
	struct psym_buf *cpus = feature(describer, PERF_FEATURE_NRCPUS);
	uint32_t count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF);
	encode_u32(cpus, count);
	encode_u32(cpus, (uint32_t)sysconf(_SC_NPROCESSORS_ONLN));
	return psym_describe_topology(count, feature(describer, PERF_FEATURE_CPU_TOPOLOGY));
}

// perf's name for an x86 model, such as "GenuineIntel,6,85,7". Other CPUs have no such lines.
static void describe_cpu_id(struct describer *describer, const char *cpuinfo)
{
	static const char *const keys[] = { "vendor_id", "cpu family", "model", "stepping" };
	AUTO_BUF id = { 0 };
	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		struct psym_text value = psym_text_value(cpuinfo, keys[i]);
		if (!text_length(value))
			return;
		psym_buf_printf(&id, "%s%.*s", i ? "," : "", (int)text_length(value), value.pos);
	}
	struct psym_buf *out = feature(describer, PERF_FEATURE_CPUID);
	psym_encode_feature_string(out, psym_buf_text(&id));
	out->failed |= id.failed;
}

// All of /proc/cpuinfo takes the kernel a while on a large machine, and the first CPU's part will
// do.
static void describe_cpu(struct describer *describer)
{
	char start[1024] = "", model[256];
	AUTO_CLOSE int fd = open("/proc/cpuinfo", O_RDONLY | O_CLOEXEC);
	if (fd < 0 || read(fd, start, sizeof(start) - 1) <= 0)
		return;
	describe_cpu_id(describer, start);
	struct psym_text name = psym_text_value(start, "model name");
	snprintf(model, sizeof(model), "%.*s", (int)text_length(name), name.pos);
	if (*model)
		psym_encode_feature_string(feature(describer, PERF_FEATURE_CPUDESC), model);
}

static void describe_command(struct describer *describer,
			     const struct psym_capture_options *options)
{
	if (options->version)
		psym_encode_feature_string(feature(describer, PERF_FEATURE_VERSION),
					   options->version);
	const char *const *words = options->command_line;
	if (!words)
		return;
	uint32_t count = 0;
	for (size_t size = 0;
	     words[count] && (size += strlen(words[count]) + 12) < COMMAND_LINE_ROOM;)
		count++;
	struct psym_buf *out = feature(describer, PERF_FEATURE_CMDLINE);
	encode_u32(out, count);
	for (uint32_t i = 0; i < count; i++)
		psym_encode_feature_string(out, words[i]);
}

static void describe_clock(struct describer *describer, clockid_t clock)
{
	struct timespec resolution = { 0 }, wall = { 0 }, now = { 0 };
	clock_getres(clock, &resolution);
	clock_gettime(CLOCK_REALTIME, &wall);
	clock_gettime(clock, &now);
	encode_u64(feature(describer, PERF_FEATURE_CLOCKID), (uint64_t)timespec_ns(resolution));
	struct psym_buf *out = feature(describer, PERF_FEATURE_CLOCK_DATA);
	encode_u32(out, 1); // the version
	encode_u32(out, (uint32_t)clock);
	encode_u64(out, (uint64_t)timespec_ns(wall));
	encode_u64(out, (uint64_t)timespec_ns(now));
}

static void describe_pmus(struct describer *describer, const struct psym_pmus *pmus)
{
	if (!pmus->items.count)
		return;
	struct psym_buf *out = feature(describer, PERF_FEATURE_PMU_MAPPINGS);
	encode_u32(out, (uint32_t)pmus->items.count);
	vector_for_each(pmu, &pmus->items) {
		encode_u32(out, pmu->type);
		psym_encode_feature_string(out, pmu->name);
	}
}

static uint32_t group_size(const struct psym_event_list *list, size_t leader)
{
	uint32_t size = 0;
	vector_for_each(event, &list->events)
		size += event->leader == leader;
	return size;
}

static void describe_groups(struct describer *describer, const struct psym_event_list *list)
{
	AUTO_BUF groups = { 0 };
	uint32_t count = 0;
	for (size_t i = 0; i < list->events.count; i++) {
		uint32_t size = list->events.data[i].group_name ? group_size(list, i) : 0;
		if (size < 2)
			continue;
		count++;
		psym_encode_feature_string(&groups, list->events.data[i].group_name);
		encode_u32(&groups, (uint32_t)i);
		encode_u32(&groups, size);
	}
	if (!count)
		return;
	struct psym_buf *out = feature(describer, PERF_FEATURE_GROUP_DESC);
	encode_u32(out, count);
	buf_bytes(out, groups.data, groups.size);
	out->failed |= groups.failed;
}

// Records get their event's first id, but the counts in a sample keep those of their counters. An
// event that runs on none of the CPUs has no counter, and gets an id that the kernel never reaches.
static bool list_ids(struct describer *describer, const struct psym_counters *counters,
		     size_t index, struct psym_described_event *event)
{
	AUTO_BUF ids = { 0 };
	uint64_t first = counters->first_ids[index];
	encode_u64(&ids, first ? first : UINT64_MAX - index);
	if (event->attr.fields.sample_type & PERF_SAMPLE_READ)
		vector_for_each(counter, &counters->items)
			if (counter->event == index && counter->id != first)
				encode_u64(&ids, counter->id);
	event->ids = (struct psym_span){ psym_arena_copy(&describer->arena, ids.data, ids.size),
					 ids.size };
	return event->ids.data && !ids.failed;
}

static bool describe_events(struct describer *describer, const struct psym_event_list *list,
			    const struct psym_counters *counters)
{
	struct psym_described_event *events =
		psym_arena_array(&describer->arena, list->events.count, sizeof(*events));
	for (size_t i = 0; events && i < list->events.count; i++) {
		const struct psym_capture_event *event = &list->events.data[i];
		uint64_t branches = event->attr.fields.branch_sample_type;
		if (branches && !(branches & PERF_SAMPLE_BRANCH_CALL_STACK))
			feature(describer, PERF_FEATURE_BRANCH_STACK);
		events[i] = (struct psym_described_event){ event->attr, event->name };
		if (!list_ids(describer, counters, i, &events[i]))
			return false;
	}
	describer->description.events = events;
	describer->description.event_count = list->events.count;
	return events;
}

struct psym_error *psym_describe_capture(const struct psym_event_list *list,
					 const struct psym_counters *counters,
					 const struct psym_capture_options *options,
					 struct psym_buf *out)
{
	CLEANUP(describer_free) struct describer describer = { 0 };
	struct psym_error *err = describe_machine(&describer);
	if (err)
		return err;
	describe_cpu(&describer);
	describe_command(&describer, options);
	describe_clock(&describer, capture_clock(options));
	describe_pmus(&describer, &list->pmus);
	describe_groups(&describer, list);
	if (list->tracepoints.items.count) {
		err = psym_tracefs_describe(list->tracefs, &list->tracepoints,
					    feature(&describer, PERF_FEATURE_TRACING_DATA));
		if (err)
			return err;
	}
	if (!describe_events(&describer, list, counters))
		return psym_out_of_memory();
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++) {
		out->failed |= describer.features[i].failed;
		describer.description.features[i] = buf_span(&describer.features[i]);
	}
	if (!psym_encode_pipe_header(out, &describer.description))
		return psym_errorf(
			PSYM_ERROR_LIMIT,
			"the modifier S allows about 8,000 threads times CPUs; name fewer");
	return out->failed ? psym_out_of_memory() : NULL;
}
