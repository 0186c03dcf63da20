// Reads a stored perf_event_attr, lays out its records, and makes up a name for it as perf does.
#include "perfdata/format/attr.h"

#include <inttypes.h>

#include "base/cursor.h"

uint64_t psym_attr_member(const struct psym_header *header, struct psym_span attr,
			  unsigned int offset, unsigned int size)
{
	struct psym_cursor cur = cursor_at(attr, offset, header->swap);
	return cursor_uint(&cur, size);
}

unsigned int psym_attr_flag(const struct psym_header *header, struct psym_span attr,
			    unsigned int position, unsigned int width)
{
	uint64_t flags = psym_attr_member(header, attr, PERF_ATTR_FLAGS, 8);
	return (unsigned int)bitfield(flags, header->big_endian, position, width);
}

// Gives an 8-byte field the place at `*next`, if it is present.
static uint8_t place(uint8_t *next, bool present)
{
	if (!present)
		return 0;
	*next += 8;
	return *next - 8;
}

static void lay_out_sample(struct psym_record_layout *layout)
{
	uint8_t next = PERF_RECORD_HEADER_SIZE;
	uint8_t identifier = place(&next, layout->fields & PERF_SAMPLE_IDENTIFIER);
	layout->ip = place(&next, layout->fields & PERF_SAMPLE_IP);
	layout->tid = place(&next, layout->fields & PERF_SAMPLE_TID);
	layout->time = place(&next, layout->fields & PERF_SAMPLE_TIME);
	layout->addr = place(&next, layout->fields & PERF_SAMPLE_ADDR);
	uint8_t id = place(&next, layout->fields & PERF_SAMPLE_ID);
	place(&next, layout->fields & PERF_SAMPLE_STREAM_ID);
	layout->cpu = place(&next, layout->fields & PERF_SAMPLE_CPU);
	layout->period = place(&next, layout->fields & PERF_SAMPLE_PERIOD);
	layout->id = identifier ? identifier : id;
	layout->fixed_size = next;
}

// From the last field to the first.
static void lay_out_trailer(struct psym_record_layout *layout)
{
	uint8_t next = 8;
	uint8_t identifier = place(&next, layout->fields & PERF_SAMPLE_IDENTIFIER);
	layout->trailer_cpu = place(&next, layout->fields & PERF_SAMPLE_CPU);
	place(&next, layout->fields & PERF_SAMPLE_STREAM_ID);
	uint8_t id = place(&next, layout->fields & PERF_SAMPLE_ID);
	layout->trailer_time = place(&next, layout->fields & PERF_SAMPLE_TIME);
	layout->trailer_tid = place(&next, layout->fields & PERF_SAMPLE_TID);
	layout->trailer_id = identifier ? identifier : id;
	layout->trailer_size = next - 8;
}

void psym_attr_parse(const struct psym_header *header, struct psym_event *event)
{
	struct psym_span attr = event->attr;
	event->type = (uint32_t)psym_attr_member(header, attr, PERF_ATTR_TYPE, 4);
	event->config = psym_attr_member(header, attr, PERF_ATTR_CONFIG, 8);
	event->sample_period = psym_attr_member(header, attr, PERF_ATTR_PERIOD, 8);
	event->sample_type = psym_attr_member(header, attr, PERF_ATTR_SAMPLE_TYPE, 8);
	event->read_format = psym_attr_member(header, attr, PERF_ATTR_READ_FORMAT, 8);
	event->branch_sample_type = psym_attr_member(header, attr, PERF_ATTR_BRANCH_SAMPLE_TYPE, 8);
	event->sample_regs_user = psym_attr_member(header, attr, PERF_ATTR_REGS_USER, 8);
	event->sample_stack_user =
		(uint32_t)psym_attr_member(header, attr, PERF_ATTR_STACK_USER, 4);
	event->sample_max_stack = (uint16_t)psym_attr_member(header, attr, PERF_ATTR_MAX_STACK, 2);
	event->clockid = (int32_t)psym_attr_member(header, attr, PERF_ATTR_CLOCKID, 4);
	event->sample_regs_intr = psym_attr_member(header, attr, PERF_ATTR_REGS_INTR, 8);

	event->inherit = psym_attr_flag(header, attr, PERF_FLAG_INHERIT, 1);
	event->exclude_user = psym_attr_flag(header, attr, PERF_FLAG_EXCLUDE_USER, 1);
	event->exclude_kernel = psym_attr_flag(header, attr, PERF_FLAG_EXCLUDE_KERNEL, 1);
	event->freq = psym_attr_flag(header, attr, PERF_FLAG_FREQ, 1);
	event->sample_id_all = psym_attr_flag(header, attr, PERF_FLAG_SAMPLE_ID_ALL, 1);
	event->exclude_callchain_user =
		psym_attr_flag(header, attr, PERF_FLAG_EXCLUDE_CALLCHAIN_USER, 1);
	event->context_switch = psym_attr_flag(header, attr, PERF_FLAG_CONTEXT_SWITCH, 1);
	event->use_clockid = psym_attr_flag(header, attr, PERF_FLAG_USE_CLOCKID, 1);
	event->defer_callchain = psym_attr_flag(header, attr, PERF_FLAG_DEFER_CALLCHAIN, 1);

	event->layout = (struct psym_record_layout){
		.fields = (uint32_t)event->sample_type,
		.user_reg_count = (uint8_t)__builtin_popcountll(event->sample_regs_user),
		.interrupt_reg_count = (uint8_t)__builtin_popcountll(event->sample_regs_intr),
	};
	lay_out_sample(&event->layout);
	if (event->sample_id_all)
		lay_out_trailer(&event->layout);
}

static const char *hardware_name(uint64_t config)
{
	static const char *const names[] = {
		"cycles",
		"instructions",
		"cache-references",
		"cache-misses",
		"branches",
		"branch-misses",
		"bus-cycles",
		"stalled-cycles-frontend",
		"stalled-cycles-backend",
		"ref-cycles",
	};
	// On a hybrid CPU, the upper half says which kind of core counts.
	return (uint32_t)config < ARRAY_SIZE(names) ? names[(uint32_t)config] : "unknown-hardware";
}

static const char *software_name(uint64_t config)
{
	static const char *const names[] = {
		"cpu-clock",	    "task-clock",   "page-faults",  "context-switches",
		"cpu-migrations",   "minor-faults", "major-faults", "alignment-faults",
		"emulation-faults", "dummy",	    "bpf-output",   "cgroup-switches",
	};
	return config < ARRAY_SIZE(names) ? names[config] : "unknown-software";
}

static void name_cache_event(uint64_t config, struct psym_buf *out)
{
	static const char *const caches[] = { "L1-dcache", "L1-icache", "LLC", "dTLB",
					      "iTLB",	   "branch",	"node" };
	static const char *const accesses[][2] = {
		{ "loads", "load-misses" },
		{ "stores", "store-misses" },
		{ "prefetches", "prefetch-misses" },
	};
	uint8_t cache = (uint8_t)config, access = (uint8_t)(config >> 8),
		miss = (uint8_t)(config >> 16);
	if (cache < ARRAY_SIZE(caches) && access < ARRAY_SIZE(accesses) && miss < 2)
		psym_buf_printf(out, "%s-%s", caches[cache], accesses[access][miss]);
	else
		buf_string(out, "invalid-cache");
}

static void name_breakpoint(const struct psym_header *header, struct psym_span attr,
			    struct psym_buf *out)
{
	uint64_t access = psym_attr_member(header, attr, PERF_ATTR_BREAKPOINT_TYPE, 4);
	psym_buf_printf(out, "mem:0x%" PRIx64 ":%s%s%s",
			psym_attr_member(header, attr, PERF_ATTR_CONFIG1, 8), access & 1 ? "r" : "",
			access & 2 ? "w" : "", access & 4 ? "x" : "");
}

// What is counted is only spelled out if something of the same kind is not.
static void add_modifiers(const struct psym_header *header, const struct psym_event *event,
			  struct psym_buf *out)
{
	bool no_hypervisor = psym_attr_flag(header, event->attr, PERF_FLAG_EXCLUDE_HV, 1);
	bool no_host = psym_attr_flag(header, event->attr, PERF_FLAG_EXCLUDE_HOST, 1);
	bool no_guest = psym_attr_flag(header, event->attr, PERF_FLAG_EXCLUDE_GUEST, 1);
	buf_char(out, ':');
	size_t start = out->size;
	if (event->exclude_kernel || event->exclude_user || no_hypervisor)
		psym_buf_printf(out, "%s%s%s", event->exclude_kernel ? "" : "k",
				event->exclude_user ? "" : "u", no_hypervisor ? "" : "h");
	psym_buf_fill(out, 'p', psym_attr_flag(header, event->attr, PERF_FLAG_PRECISE_IP, 2));
	if (no_host != no_guest)
		buf_char(out, no_host ? 'G' : 'H');
	if (out->size == start && !out->failed)
		out->size--;
}

void psym_attr_invent_name(const struct psym_header *header, const struct psym_event *event,
			   struct psym_buf *out)
{
	switch (event->type) {
	case PERF_TYPE_HARDWARE:
		buf_string(out, hardware_name(event->config));
		break;
	case PERF_TYPE_SOFTWARE:
		buf_string(out, software_name(event->config));
		break;
	case PERF_TYPE_HW_CACHE:
		name_cache_event(event->config, out);
		break;
	case PERF_TYPE_RAW:
		psym_buf_printf(out, "raw 0x%" PRIx64, event->config);
		break;
	case PERF_TYPE_BREAKPOINT:
		name_breakpoint(header, event->attr, out);
		break;
	case PERF_TYPE_TRACEPOINT:
		psym_buf_printf(out, "unknown tracepoint id=%#" PRIx64, event->config);
		return;
	default:
		psym_buf_printf(out, "unknown event PMU=%" PRIu32 " config=%#" PRIx64, event->type,
				event->config);
		return;
	}
	add_modifiers(header, event, out);
}
