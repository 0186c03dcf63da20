// --header: the recording's features, in the order of their numbers.
#include <inttypes.h>
#include <time.h>

#include "base/clock.h"
#include "base/escape.h"
#include "output/header/header.h"
#include "perfdata/format/features.h"

// What the printer of one feature works with.
struct listing {
	struct psym_buf *out;
	const struct psym_header *header;
	struct psym_cursor cur;
};

// Counts down a list, and ends it early at damage.
static bool has_next(const struct listing *listing, uint64_t *left)
{
	return (*left)-- && cursor_left(&listing->cur);
}

static void put_text(struct listing *listing, const char *before, const char *text,
		     const char *after)
{
	buf_string(listing->out, before);
	psym_escape_text(listing->out, text);
	buf_string(listing->out, after);
}

// Each takes its value from the feature.
static void put_string(struct listing *listing, const char *before, const char *after)
{
	put_text(listing, before, psym_feature_string(&listing->cur), after);
}

static void put_number(struct listing *listing, const char *before, unsigned int size,
		       const char *after)
{
	psym_buf_printf(listing->out, "%s%" PRIu64 "%s", before, cursor_uint(&listing->cur, size),
			after);
}

static void put_strings(struct listing *listing, const char *before, const char *after)
{
	for (uint64_t left = cursor_u32(&listing->cur); has_next(listing, &left);)
		put_string(listing, before, after);
}

static void put_seconds(struct psym_buf *out, uint64_t ns)
{
	psym_buf_printf(out, "%" PRIu64 ".%06" PRIu64, ns / NS_PER_SECOND,
			ns % NS_PER_SECOND / 1000);
}

static void put_date(struct psym_buf *out, const char *format, uint64_t ns)
{
	time_t seconds = (time_t)(ns / NS_PER_SECOND);
	struct tm local;
	char text[64];
	if (localtime_r(&seconds, &local))
		buf_bytes(out, text, strftime(text, sizeof(text), format, &local));
}

static void print_cpu_counts(struct listing *listing)
{
	uint32_t available = cursor_u32(&listing->cur);
	put_number(listing, "# nrcpus online : ", 4, "\n");
	psym_buf_printf(listing->out, "# nrcpus avail : %u\n", available);
}

static void print_memory(struct listing *listing)
{
	put_number(listing, "# total memory : ", 8, " kB\n");
}

static void print_command_line(struct listing *listing)
{
	buf_string(listing->out, "# cmdline : ");
	vector_for_each(argument, &listing->header->command_line) {
		const char *rest = *argument;
		for (const char *quote; (quote = strchr(rest, '\'')); rest = quote + 1) {
			psym_escape_bytes(listing->out, rest, (size_t)(quote - rest));
			buf_string(listing->out, "\\'");
		}
		put_text(listing, "", rest, " ");
	}
	buf_char(listing->out, '\n');
}

static void print_events(struct listing *listing)
{
	AUTO_TRACING tracing = { 0 };
	listing->out->failed |= !psym_tracing_parse(listing->header->tracing_data, &tracing);
	uint64_t left = cursor_u32(&listing->cur);
	for (uint32_t attr_size = cursor_u32(&listing->cur); has_next(listing, &left);) {
		struct psym_event_description event = psym_feature_event(&listing->cur, attr_size);
		put_text(listing, "# event : name = ", event.name, ", ");
		for (size_t at = 0; at < event.ids.size; at += 8)
			psym_buf_printf(listing->out, "%s%" PRIu64, at ? ", " : ", id = { ",
					load_u64(event.ids.data + at, listing->cur.swap));
		buf_string(listing->out, event.ids.size ? " }" : "");
		psym_print_attr(listing->out, listing->header, &tracing, event.attr, " = ");
		buf_char(listing->out, '\n');
	}
}

static void skip_strings(struct psym_cursor *cur)
{
	for (uint32_t left = cursor_u32(cur); left && cursor_left(cur); left--)
		psym_feature_string(cur);
}

// The feature has grown twice: by each CPU's core and socket, and then by the dies.
static void print_topology(struct listing *listing)
{
	struct psym_cursor *cur = &listing->cur,
			   counts = feature_cursor(listing->header, PERF_FEATURE_NRCPUS);
	put_strings(listing, "# sibling sockets : ", "\n");
	struct listing threads = *listing;
	skip_strings(cur);
	struct psym_cursor cpus = cursor_sub(cur, (uint64_t)cursor_u32(&counts) * 8);
	put_strings(listing, "# sibling dies    : ", "\n");
	put_strings(&threads, "# sibling threads : ", "\n");
	if (!cursor_left(&cpus))
		buf_string(listing->out, "# Core ID and Socket ID information is not available\n");
	for (unsigned int cpu = 0; cursor_left(&cpus); cpu++) {
		psym_buf_printf(listing->out, "# CPU %u: Core ID %d, ", cpu,
				(int32_t)cursor_u32(&cpus));
		if (cursor_left(cur))
			psym_buf_printf(listing->out, "Die ID %d, ", (int32_t)cursor_u32(cur));
		psym_buf_printf(listing->out, "Socket ID %d\n", (int32_t)cursor_u32(&cpus));
	}
}

static void print_numa_nodes(struct listing *listing)
{
	for (uint64_t left = cursor_u32(&listing->cur); has_next(listing, &left);) {
		uint32_t node = cursor_u32(&listing->cur);
		psym_buf_printf(listing->out, "# node%u meminfo  : ", node);
		put_number(listing, "total = ", 8, " kB, ");
		put_number(listing, "free = ", 8, " kB\n");
		psym_buf_printf(listing->out, "# node%u cpu list : ", node);
		put_string(listing, "", "\n");
	}
}

static void print_pmus(struct listing *listing)
{
	uint64_t left = cursor_u32(&listing->cur);
	buf_string(listing->out, left ? "# pmu mappings: " : "# pmu mappings: not available");
	for (const char *separator = ""; has_next(listing, &left); separator = ", ") {
		uint32_t type = cursor_u32(&listing->cur);
		put_string(listing, separator, " = ");
		psym_buf_unsigned(listing->out, type, 0);
	}
	buf_char(listing->out, '\n');
}

static void print_groups(struct listing *listing)
{
	struct psym_event *const *events = listing->header->events.data;
	for (size_t i = 0, count = listing->header->events.count; i < count; i++) {
		bool leads = events[i]->leader == i;
		bool ends = i + 1 == count || events[i + 1]->leader != events[i]->leader;
		if (leads && ends)
			continue;
		if (leads)
			put_text(listing,
				 "# group: ", events[i]->group_name ? events[i]->group_name : "",
				 "{");
		put_text(listing, "", events[i]->name, ends ? "}\n" : ",");
	}
}

static void print_caches(struct listing *listing)
{
	buf_string(listing->out, "# CPU cache info:\n");
	cursor_skip(&listing->cur, 4); // the version
	for (uint64_t left = cursor_u32(&listing->cur); has_next(listing, &left);) {
		put_number(listing, "#  L", 4, " ");
		cursor_skip(&listing->cur, 12); // the size of a line, the sets and the ways
		size_t start = listing->out->size;
		put_string(listing, "", "");
		psym_buf_align_left(listing->out, start, 15);
		buf_char(listing->out, ' ');
		start = listing->out->size;
		put_string(listing, "", "");
		psym_buf_align_right(listing->out, start, 8);
		put_string(listing, " [", "]\n");
	}
}

static void print_sample_times(struct listing *listing)
{
	uint64_t first = cursor_u64(&listing->cur), last = cursor_u64(&listing->cur);
	buf_string(listing->out, "# time of first sample : ");
	put_seconds(listing->out, first);
	buf_string(listing->out, "\n# time of last sample : ");
	put_seconds(listing->out, last);
	psym_buf_printf(listing->out, "\n# sample duration : %10.3f ms\n",
			(double)(last - first) / 1e6);
}

// A bitmap, as "0-3,8".
static void print_ranges(struct listing *listing, uint64_t bit_count)
{
	struct psym_span words =
		cursor_array(&listing->cur, bit_count / 64 + (bit_count % 64 != 0), 8);
	const char *separator = "";
	for (uint64_t bit = 0, first = 0; words.size && bit <= bit_count; bit++) {
		if (bit < bit_count &&
		    load_u64(words.data + bit / 64 * 8, listing->cur.swap) >> bit % 64 & 1)
			continue;
		if (bit > first) {
			psym_buf_printf(listing->out, "%s%" PRIu64, separator, first);
			separator = ",";
		}
		if (bit > first + 1)
			psym_buf_printf(listing->out, "-%" PRIu64, bit - 1);
		first = bit + 1;
	}
}

static void print_memory_nodes(struct listing *listing)
{
	cursor_skip(&listing->cur, 8); // the version
	uint64_t block_size = cursor_u64(&listing->cur), left = cursor_u64(&listing->cur);
	psym_buf_printf(listing->out,
			"# memory nodes (nr %" PRIu64 ", block size 0x%" PRIx64 "):\n", left,
			block_size);
	while (has_next(listing, &left)) {
		uint64_t node = cursor_u64(&listing->cur);
		cursor_skip(&listing->cur, 8); // the number of bits, which comes again
		uint64_t bit_count = cursor_u64(&listing->cur), size = 0;
		struct psym_cursor words = listing->cur;
		for (uint64_t bit = 0; bit < bit_count && cursor_left(&words); bit += 64)
			size += block_size * (uint64_t)__builtin_popcountll(cursor_u64(&words));
		const char *unit = "BKMG";
		for (; size >= 2048 && unit[1]; unit++)
			size /= 1024;
		psym_buf_printf(listing->out, "#  %3" PRIu64 " [%" PRIu64 "%c]: ", node, size,
				*unit);
		print_ranges(listing, bit_count);
		buf_char(listing->out, '\n');
	}
}

static void print_clock_frequency(struct listing *listing)
{
	psym_buf_printf(listing->out, "# clockid frequency: %" PRIu64 " MHz\n",
			cursor_u64(&listing->cur) * 1000);
}

static void print_directory_version(struct listing *listing)
{
	put_number(listing, "# directory data version : ", 8, "\n");
}

static void print_bpf_function(struct listing *listing, const struct psym_bpf_program *program,
			       size_t index)
{
	struct psym_buf *out = listing->out;
	const uint8_t *tag = program->tags.size ? program->tags.data + index * 8 :
						  program->tag.data;
	psym_buf_printf(out, " bpf_prog_%016" PRIx64, load_u64(tag, !HOST_IS_BIG_ENDIAN));
	if (program->function_count > 1) {
		buf_string(out, "_F");
	} else if (program->name.size && program->name.data[0]) {
		buf_char(out, '_');
		psym_escape_bytes(out, program->name.data,
				  strnlen((const char *)program->name.data, program->name.size));
	}
	psym_buf_printf(out, " addr 0x%" PRIx64 " size %u\n",
			load_u64(program->addresses.data + index * 8, listing->cur.swap),
			load_u32(program->sizes.data + index * 4, listing->cur.swap));
}

static void print_bpf_programs(struct listing *listing)
{
	uint64_t left = cursor_u32(&listing->cur);
	buf_string(listing->out, left ? "" : "# bpf_prog_info empty\n");
	while (has_next(listing, &left)) {
		struct psym_bpf_program program = psym_feature_bpf_program(&listing->cur);
		bool several = program.function_count > 1;
		if (program.function_count)
			psym_buf_printf(listing->out, "# bpf_prog_info %u:%s", program.id,
					several ? "\n" : "");
		for (size_t i = 0; i < program.function_count; i++) {
			if (several)
				psym_buf_printf(listing->out, "# \tsub_prog %zu:", i);
			print_bpf_function(listing, &program, i);
		}
	}
}

static void print_btf(struct listing *listing)
{
	uint64_t left = cursor_u32(&listing->cur);
	buf_string(listing->out, left ? "" : "# btf info empty\n");
	while (has_next(listing, &left)) {
		put_number(listing, "# btf info of id ", 4, "\n");
		cursor_skip(&listing->cur, cursor_u32(&listing->cur));
	}
}

static void print_compression(struct listing *listing)
{
	cursor_skip(&listing->cur, 4); // the version
	buf_string(listing->out, cursor_u32(&listing->cur) == 1 ? "# compressed : Zstd" :
								  "# compressed : Unknown");
	put_number(listing, ", level = ", 4, "");
	put_number(listing, ", ratio = ", 4, "\n");
}

static void print_capabilities(struct listing *listing, const char *pmu)
{
	uint64_t left = cursor_u32(&listing->cur);
	put_text(listing, "# ", pmu,
		 left ? " pmu capabilities: " : " pmu capabilities: not available");
	for (const char *separator = ""; has_next(listing, &left); separator = ", ") {
		put_string(listing, separator, "=");
		put_string(listing, "", "");
	}
	buf_char(listing->out, '\n');
}

static void print_cpu_capabilities(struct listing *listing)
{
	print_capabilities(listing, "cpu");
}

// Each PMU's name comes after its capabilities.
static void print_pmu_capabilities(struct listing *listing)
{
	for (uint64_t left = cursor_u32(&listing->cur); has_next(listing, &left);) {
		struct listing capabilities = *listing;
		for (uint64_t strings = (uint64_t)cursor_u32(&listing->cur) * 2;
		     has_next(listing, &strings);)
			psym_feature_string(&listing->cur);
		print_capabilities(&capabilities, psym_feature_string(&listing->cur));
	}
}

static void print_clock(struct listing *listing)
{
	static const char *const names[] = {
		[CLOCK_REALTIME] = "realtime",
		[CLOCK_MONOTONIC] = "monotonic",
		[CLOCK_MONOTONIC_RAW] = "monotonic_raw",
		[CLOCK_BOOTTIME] = "boottime",
		[CLOCK_TAI] = "tai",
	};
	struct psym_buf *out = listing->out;
	cursor_skip(&listing->cur, 4); // the version
	uint32_t id = cursor_u32(&listing->cur);
	uint64_t wall = cursor_u64(&listing->cur), clock = cursor_u64(&listing->cur);
	const char *name = id < ARRAY_SIZE(names) && names[id] ? names[id] : "(not found)";
	psym_buf_printf(out, "# clockid: %s (%u)\n# reference time: ", name, id);
	put_date(out, "%F %T", wall);
	psym_buf_printf(out, ".%06" PRIu64 " = ", wall % NS_PER_SECOND / 1000);
	put_seconds(out, wall);
	psym_buf_printf(out, " (TOD) = %" PRIu64 ".%09" PRIu64 " (%s)\n", clock / NS_PER_SECOND,
			clock % NS_PER_SECOND, name);
}

static void print_core_kinds(struct listing *listing)
{
	buf_string(listing->out, "# hybrid cpu system:\n");
	for (uint64_t left = cursor_u32(&listing->cur); has_next(listing, &left);) {
		put_string(listing, "# ", " cpu list : ");
		put_string(listing, "", "\n");
	}
}

static void print_domains(struct listing *listing)
{
	enum { FIRST_WITH_NAMES = 17 };
	uint32_t version = cursor_u32(&listing->cur);
	psym_buf_printf(listing->out, "# schedstat version\t: %u\n", version);
	put_number(listing, "# Maximum sched domains\t: ", 4, "\n");
	while (cursor_left(&listing->cur) >= 8) {
		put_number(listing, "# cpu\t\t: ", 4, "\n");
		uint64_t left = cursor_u32(&listing->cur);
		psym_buf_printf(listing->out, "# nr_domains\t: %" PRIu64 "\n", left);
		while (has_next(listing, &left)) {
			put_number(listing, "# Domain\t\t: ", 4, "\n");
			if (version >= FIRST_WITH_NAMES)
				put_string(listing, "# Domain name      : ", "\n");
			put_string(listing, "# Domain cpu map   : ", "\n");
			put_string(listing, "# Domain cpu list  : ", "\n");
		}
	}
}

static void print_elf_machine(struct listing *listing)
{
	put_number(listing, "# e_machine : ", 4, "\n");
	put_number(listing, "#   e_flags : ", 4, "\n");
}

static void print_cache_line(struct listing *listing)
{
	put_number(listing, "# cacheline size: ", 4, "\n");
}

static const struct feature {
	const char *name;
	void (*print)(struct listing *listing);
	const char *label; // of a feature that is one string
	const char *note; // of one whose presence is all that is said
	bool lengthy;
} features[PERF_FEATURE_COUNT] = {
#define FEATURE(feature, ...) [PERF_FEATURE_##feature] = { #feature, __VA_ARGS__ }
	FEATURE(TRACING_DATA, NULL),
	FEATURE(BUILD_ID, NULL),
	FEATURE(HOSTNAME, .label = "# hostname : "),
	FEATURE(OSRELEASE, .label = "# os release : "),
	FEATURE(VERSION, .label = "# perf version : "),
	FEATURE(ARCH, .label = "# arch : "),
	FEATURE(NRCPUS, print_cpu_counts),
	FEATURE(CPUDESC, .label = "# cpudesc : "),
	FEATURE(CPUID, .label = "# cpuid : "),
	FEATURE(TOTAL_MEM, print_memory),
	FEATURE(CMDLINE, print_command_line),
	FEATURE(EVENT_DESC, print_events),
	FEATURE(CPU_TOPOLOGY, print_topology, .lengthy = true),
	FEATURE(NUMA_TOPOLOGY, print_numa_nodes, .lengthy = true),
	FEATURE(BRANCH_STACK, .note = "# contains samples with branch stack\n"),
	FEATURE(PMU_MAPPINGS, print_pmus),
	FEATURE(GROUP_DESC, print_groups),
	FEATURE(AUXTRACE, .note = "# contains AUX area data (e.g. instruction trace)\n"),
	FEATURE(STAT, .note = "# contains stat data\n"),
	FEATURE(CACHE, print_caches, .lengthy = true),
	FEATURE(SAMPLE_TIME, print_sample_times),
	FEATURE(MEM_TOPOLOGY, print_memory_nodes, .lengthy = true),
	FEATURE(CLOCKID, print_clock_frequency),
	FEATURE(DIR_FORMAT, print_directory_version),
	FEATURE(BPF_PROG_INFO, print_bpf_programs),
	FEATURE(BPF_BTF, print_btf),
	FEATURE(COMPRESSED, print_compression),
	FEATURE(CPU_PMU_CAPS, print_cpu_capabilities),
	FEATURE(CLOCK_DATA, print_clock),
	FEATURE(HYBRID_TOPOLOGY, print_core_kinds, .lengthy = true),
	FEATURE(PMU_CAPS, print_pmu_capabilities),
	FEATURE(CPU_DOMAIN_INFO, print_domains, .lengthy = true),
	FEATURE(E_MACHINE, print_elf_machine),
	FEATURE(CLN_SIZE, print_cache_line),
#undef FEATURE
};

void psym_print_feature(struct psym_buf *out, const struct psym_header *header,
			enum psym_feature number, struct psym_span bytes)
{
	const struct feature *feature = &features[number];
	struct listing listing = { out, header, cursor_of(bytes, header->swap) };
	if (feature->print && bytes.size)
		feature->print(&listing);
	else if (feature->label)
		put_string(&listing, feature->label, "\n");
	else if (feature->note)
		buf_string(out, feature->note);
}

static void print_features(struct psym_buf *out, const struct psym_header *header, bool verbose)
{
	for (enum psym_feature number = 1; number < PERF_FEATURE_COUNT; number++) {
		if (!has_feature(header, number))
			continue;
		if (features[number].lengthy && !verbose)
			psym_buf_printf(out, "# %s info available, use -I to display\n",
					features[number].name);
		else
			psym_print_feature(out, header, number, header->features[number]);
	}
}

void psym_print_header(struct psym_buf *out, const struct psym_header *header, bool verbose)
{
	buf_string(out, "# ========\n# captured on    : ");
	put_date(out, "%a %b %e %T %Y",
		 header->modified_ns ? (uint64_t)header->modified_ns :
				       (uint64_t)time(NULL) * NS_PER_SECOND);
	psym_buf_printf(out,
			"\n# header version : %u\n# data offset    : %" PRIu64
			"\n# data size      : %" PRIu64 "\n# feat offset    : %" PRIu64 "\n",
			header->version, header->data_offset, header->data_size,
			header->data_offset + header->data_size);
	// perf prints a pipe's features as they arrive, which is after the frame.
	if (header->streamed)
		buf_string(out, "# ========\n#\n");
	print_features(out, header, verbose);
	if (header->streamed)
		return;
	buf_string(out, "# missing features: ");
	for (enum psym_feature number = 1; number < PERF_FEATURE_COUNT; number++)
		if (!has_feature(header, number))
			psym_buf_printf(out, "%s ", features[number].name);
	buf_string(out, "\n# ========\n#\n");
}
