// An event's attributes, as --header and `evlist -v` list them.
#include <inttypes.h>

#include "base/escape.h"
#include "output/bit_names.h"
#include "output/header/header.h"
#include "perfdata/format/attr.h"
#include "perfdata/format/features.h"

enum style { DECIMAL, SIGNED, HEXADECIMAL, BITS, FLAGS };

// clang-format off
static const struct member {
	const char *name;
	uint8_t offset, size;
	enum style style;
	const char *bit_names;
} members[] = {
	{ "{ sample_period, sample_freq }", PERF_ATTR_PERIOD, 8, DECIMAL },
	{ "sample_type", PERF_ATTR_SAMPLE_TYPE, 8, BITS,
	  "IP,TID,TIME,ADDR,READ,CALLCHAIN,ID,CPU,PERIOD,STREAM_ID,RAW,BRANCH_STACK,REGS_USER,"
	  "STACK_USER,WEIGHT,DATA_SRC,IDENTIFIER,TRANSACTION,REGS_INTR,PHYS_ADDR,AUX,CGROUP,"
	  "DATA_PAGE_SIZE,CODE_PAGE_SIZE,WEIGHT_STRUCT," },
	{ "read_format", PERF_ATTR_READ_FORMAT, 8, BITS,
	  "TOTAL_TIME_ENABLED,TOTAL_TIME_RUNNING,ID,GROUP,LOST," },
	{ NULL, PERF_ATTR_FLAGS, 8, FLAGS,
	  "disabled,inherit,pinned,exclusive,exclude_user,exclude_kernel,exclude_hv,exclude_idle,"
	  "mmap,comm,freq,inherit_stat,enable_on_exec,task,watermark,precise_ip,,mmap_data,"
	  "sample_id_all,exclude_host,exclude_guest,exclude_callchain_kernel,"
	  "exclude_callchain_user,mmap2,comm_exec,use_clockid,context_switch,write_backward,"
	  "namespaces,ksymbol,bpf_event,aux_output,cgroup,text_poke,build_id,inherit_thread,"
	  "remove_on_exec,sigtrap,defer_callchain,defer_output," },
	{ "{ wakeup_events, wakeup_watermark }", PERF_ATTR_WAKEUP, 4, DECIMAL },
	{ "bp_type", PERF_ATTR_BREAKPOINT_TYPE, 4, DECIMAL },
	{ "{ bp_addr, config1 }", PERF_ATTR_CONFIG1, 8, HEXADECIMAL },
	{ "{ bp_len, config2 }", PERF_ATTR_CONFIG2, 8, HEXADECIMAL },
	{ "branch_sample_type", PERF_ATTR_BRANCH_SAMPLE_TYPE, 8, BITS,
	  "USER,KERNEL,HV,ANY,ANY_CALL,ANY_RETURN,IND_CALL,ABORT_TX,IN_TX,NO_TX,COND,CALL_STACK,"
	  "IND_JUMP,CALL,NO_FLAGS,NO_CYCLES,TYPE_SAVE,HW_INDEX,PRIV_SAVE,COUNTERS," },
	{ "sample_regs_user", PERF_ATTR_REGS_USER, 8, HEXADECIMAL },
	{ "sample_stack_user", PERF_ATTR_STACK_USER, 4, DECIMAL },
	{ "clockid", PERF_ATTR_CLOCKID, 4, SIGNED },
	{ "sample_regs_intr", PERF_ATTR_REGS_INTR, 8, HEXADECIMAL },
	{ "aux_watermark", PERF_ATTR_AUX_WATERMARK, 4, DECIMAL },
	{ "sample_max_stack", PERF_ATTR_MAX_STACK, 2, DECIMAL },
	{ "aux_sample_size", PERF_ATTR_AUX_SAMPLE_SIZE, 4, DECIMAL },
	{ "sig_data", PERF_ATTR_SIGNAL_DATA, 8, DECIMAL },
	{ NULL, PERF_ATTR_AUX_ACTION, 4, FLAGS, "aux_start_paused,aux_pause,aux_resume," },
};
// clang-format on

// " (PREFIX_NAME)", if `names` has one for the value.
static void print_constant(struct psym_buf *out, const char *prefix, uint64_t value,
			   const char *names)
{
	size_t start = out->size;
	psym_buf_printf(out, " (%s", prefix);
	if (value < 64 && print_bit_names(out, 1ULL << value, names, ""))
		buf_char(out, ')');
	else
		out->size = start;
}

static void print_cache_event(struct psym_buf *out, uint64_t config)
{
	static const char *const caches[] = { "L1D", "L1I", "LL", "DTLB", "ITLB", "BPU", "NODE" };
	static const char *const operations[] = { "READ", "WRITE", "PREFETCH" };
	uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8),
		result = (uint8_t)(config >> 16);
	if (cache < ARRAY_SIZE(caches) && operation < ARRAY_SIZE(operations) && result < 2)
		psym_buf_printf(
			out,
			" (PERF_COUNT_HW_CACHE_RESULT_%s | PERF_COUNT_HW_CACHE_OP_%s | PERF_COUNT_HW_CACHE_%s)",
			result ? "MISS" : "ACCESS", operations[operation], caches[cache]);
}

// perf looks up the numbers of tracepoints and PMUs on the machine that reads the recording, where
// they may mean others. These two take the recording's own.
static void print_tracepoint(struct psym_buf *out, const struct psym_tracing *tracing, uint64_t id)
{
	const struct psym_trace_format *format = psym_tracing_find(tracing, id);
	if (!format)
		return;
	buf_string(out, " (");
	psym_escape_text(out, format->system);
	buf_char(out, ':');
	psym_escape_bytes(out, format->name.pos, text_length(format->name));
	buf_char(out, ')');
}

static bool print_pmu(struct psym_buf *out, const struct psym_header *header, uint64_t type)
{
	enum { MOST_SEARCHED = 4096 }; // for each event
	struct psym_cursor cur = feature_cursor(header, PERF_FEATURE_PMU_MAPPINGS);
	for (uint64_t left = min_u64(cursor_u32(&cur), MOST_SEARCHED); left && cursor_left(&cur);
	     left--) {
		uint32_t number = cursor_u32(&cur);
		const char *name = psym_feature_string(&cur);
		if (number == type) {
			buf_string(out, " (");
			psym_escape_text(out, name);
			buf_char(out, ')');
			return true;
		}
	}
	return false;
}

static void print_type_name(struct psym_buf *out, const struct psym_header *header, uint64_t type)
{
	bool is_fixed = type <= PERF_TYPE_BREAKPOINT && type != PERF_TYPE_RAW;
	if (is_fixed || !print_pmu(out, header, type))
		print_constant(out, "PERF_TYPE_", type,
			       "HARDWARE,SOFTWARE,TRACEPOINT,HW_CACHE,RAW,BREAKPOINT,");
}

static void print_config_name(struct psym_buf *out, const struct psym_tracing *tracing,
			      uint64_t type, uint64_t config)
{
	if (type == PERF_TYPE_TRACEPOINT)
		print_tracepoint(out, tracing, config);
	else if (type == PERF_TYPE_HW_CACHE)
		print_cache_event(out, config);
	else if (type == PERF_TYPE_HARDWARE)
		print_constant(
			out, "PERF_COUNT_HW_", (uint32_t)config,
			"CPU_CYCLES,INSTRUCTIONS,CACHE_REFERENCES,CACHE_MISSES,BRANCH_INSTRUCTIONS,"
			"BRANCH_MISSES,BUS_CYCLES,STALLED_CYCLES_FRONTEND,STALLED_CYCLES_BACKEND,"
			"REF_CPU_CYCLES,");
	else if (type == PERF_TYPE_SOFTWARE)
		print_constant(
			out, "PERF_COUNT_SW_", config,
			"CPU_CLOCK,TASK_CLOCK,PAGE_FAULTS,CONTEXT_SWITCHES,CPU_MIGRATIONS,"
			"PAGE_FAULTS_MIN,PAGE_FAULTS_MAJ,ALIGNMENT_FAULTS,EMULATION_FAULTS,DUMMY,"
			"BPF_OUTPUT,CGROUP_SWITCHES,");
}

static void print_flags(struct psym_buf *out, const struct psym_header *header,
			const struct member *member, uint64_t word, const char *equals)
{
	// A big-endian compiler starts at the top of the member, however wide that is.
	word <<= header->big_endian ? 64 - 8 * member->size : 0;
	const char *names = member->bit_names;
	for (unsigned int bit = 0; *names; bit++) {
		int length = (int)strcspn(names, ",");
		uint64_t value = bitfield(word, header->big_endian, bit,
					  bit == PERF_FLAG_PRECISE_IP ? 2 : 1);
		if (value && length)
			psym_buf_printf(out, ", %.*s%s%" PRIu64, length, names, equals, value);
		names += length + 1;
	}
}

// In the order of the bits, but for the few that perf lists out of turn.
static void print_sample_type(struct psym_buf *out, uint64_t bits, const char *names)
{
	static const uint64_t turns[] = { PERF_SAMPLE_WEIGHT - 1, PERF_SAMPLE_IDENTIFIER,
					  PERF_SAMPLE_REGS_INTR, PERF_SAMPLE_DATA_SRC, UINT64_MAX };
	size_t start = out->size;
	for (size_t i = 0; i < ARRAY_SIZE(turns); bits &= ~turns[i++]) {
		size_t end = out->size;
		buf_string(out, end > start ? "|" : "");
		if (!print_bit_names(out, bits & turns[i], names, "|"))
			out->size = end;
	}
}

void psym_print_attr(struct psym_buf *out, const struct psym_header *header,
		     const struct psym_tracing *tracing, struct psym_span attr, const char *equals)
{
	uint64_t type = psym_attr_member(header, attr, PERF_ATTR_TYPE, 4);
	uint64_t config = psym_attr_member(header, attr, PERF_ATTR_CONFIG, 8);
	psym_buf_printf(out, ", type%s%" PRIu64, equals, type);
	print_type_name(out, header, type);
	psym_buf_printf(out, ", size%s%" PRIu64 ", config%s%#" PRIx64, equals,
			psym_attr_member(header, attr, PERF_ATTR_SIZE, 4), equals, config);
	print_config_name(out, tracing, type, config);
	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++) {
		uint64_t value = psym_attr_member(header, attr, member->offset, member->size);
		if (!value)
			continue;
		if (member->name)
			psym_buf_printf(out, ", %s%s", member->name, equals);
		if (member->style == FLAGS)
			print_flags(out, header, member, value, equals);
		else if (member->offset == PERF_ATTR_SAMPLE_TYPE)
			print_sample_type(out, value, member->bit_names);
		else if (member->style == BITS)
			print_bit_names(out, value, member->bit_names, "|");
		else if (member->style == SIGNED)
			psym_buf_signed(out, (int32_t)value, 0);
		else
			psym_buf_printf(out, member->style == DECIMAL ? "%" PRIu64 : "%#" PRIx64,
					value);
	}
}
