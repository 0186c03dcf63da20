// An event's attributes, as --header lists them.
#include <inttypes.h>

#include "output/bit_names.h"
#include "output/header/header.h"
#include "perfdata/format/attr.h"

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

static void print_config(struct psym_buf *out, uint64_t type, uint64_t config)
{
	psym_buf_printf(out, ", config = %#" PRIx64, config);
	if (type == PERF_TYPE_HARDWARE)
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
			struct psym_span attr, const char *names)
{
	for (unsigned int bit = 0; *names; bit++) {
		int length = (int)strcspn(names, ",");
		unsigned int value =
			psym_attr_flag(header, attr, bit, bit == PERF_FLAG_PRECISE_IP ? 2 : 1);
		if (value && length)
			psym_buf_printf(out, ", %.*s = %u", length, names, value);
		names += length + 1;
	}
}

void psym_print_attr(struct psym_buf *out, const struct psym_header *header, struct psym_span attr)
{
	uint64_t type = psym_attr_member(header, attr, PERF_ATTR_TYPE, 4);
	psym_buf_printf(out, ", type = %" PRIu64, type);
	print_constant(out, "PERF_TYPE_", type,
		       "HARDWARE,SOFTWARE,TRACEPOINT,HW_CACHE,RAW,BREAKPOINT,");
	psym_buf_printf(out, ", size = %" PRIu64,
			psym_attr_member(header, attr, PERF_ATTR_SIZE, 4));
	print_config(out, type, psym_attr_member(header, attr, PERF_ATTR_CONFIG, 8));
	for (const struct member *member = members; member < members + ARRAY_SIZE(members);
	     member++) {
		uint64_t value = psym_attr_member(header, attr, member->offset, member->size);
		if (!value)
			continue;
		if (member->name)
			psym_buf_printf(out, ", %s = ", member->name);
		if (member->style == FLAGS)
			print_flags(out, header, attr, member->bit_names);
		else if (member->style == BITS)
			print_bit_names(out, value, member->bit_names, "|");
		else if (member->style == SIGNED)
			psym_buf_signed(out, (int32_t)value, 0);
		else
			psym_buf_printf(out, member->style == DECIMAL ? "%" PRIu64 : "%#" PRIx64,
					value);
	}
}
