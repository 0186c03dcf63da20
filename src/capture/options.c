// Parses the values of the flags that say how to sample.
#include "capture/options.h"

#include <strings.h>
#include <unistd.h>

#include "arch/arch.h"
#include "base/text.h"
#include "capture/configure.h"
#include "perfdata/format/abi.h"

struct psym_error *psym_parse_call_graph(const char *text, struct psym_stack_options *ret)
{
	static const char *const names[] = {
		[PSYM_CALL_GRAPH_NONE] = "no",
		[PSYM_CALL_GRAPH_FP] = "fp",
		[PSYM_CALL_GRAPH_DWARF] = "dwarf",
		[PSYM_CALL_GRAPH_LBR] = "lbr",
	};
	struct psym_text name = { text, strchrnul(text, ',') };
	struct psym_stack_options parsed = { 0 };
	while (parsed.mode < ARRAY_SIZE(names) && !text_equals(name, names[parsed.mode]))
		parsed.mode++;
	bool dwarf = parsed.mode == PSYM_CALL_GRAPH_DWARF;
	if (parsed.mode == ARRAY_SIZE(names) ||
	    (*name.end && !dwarf && parsed.mode != PSYM_CALL_GRAPH_FP))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--call-graph takes fp[,DEPTH], dwarf[,SIZE], lbr or no, not '%s'", text);
	uint64_t number = 0, most = dwarf ? PSYM_LARGEST_STACK_COPY : UINT16_MAX;
	if (*name.end &&
	    (!text_to_decimal(text_of_string(name.end + 1), &number) || !number || number > most))
		return psym_errorf(PSYM_ERROR_USAGE, "--call-graph %s: the %s must be from 1 to %d",
				   text, dwarf ? "size" : "depth", (int)most);
	if (dwarf)
		parsed.copy_size = (uint32_t)(number + 7) & ~7U;
	else
		parsed.max_depth = (uint16_t)number;
	*ret = parsed;
	return NULL;
}

struct psym_error *psym_parse_clock(const char *text, clockid_t *ret)
{
	static const struct {
		const char *name;
		clockid_t clock;
	} clocks[] = {
		{ "monotonic", CLOCK_MONOTONIC },
		{ "mono", CLOCK_MONOTONIC },
		{ "monotonic_raw", CLOCK_MONOTONIC_RAW },
		{ "raw", CLOCK_MONOTONIC_RAW },
		{ "realtime", CLOCK_REALTIME },
		{ "real", CLOCK_REALTIME },
		{ "boottime", CLOCK_BOOTTIME },
		{ "boot", CLOCK_BOOTTIME },
		{ "tai", CLOCK_TAI },
	};
	const char *name = strncasecmp(text, "CLOCK_", 6) == 0 ? text + 6 : text;
	uint64_t number = UINT64_MAX;
	text_to_decimal(text_of_string(*text ? text : "none"), &number);
	for (size_t i = 0; i < ARRAY_SIZE(clocks); i++) {
		if (strcasecmp(name, clocks[i].name) == 0 || number == (uint64_t)clocks[i].clock) {
			*ret = clocks[i].clock;
			return NULL;
		}
	}
	return psym_errorf(PSYM_ERROR_USAGE,
			   "-k takes monotonic, monotonic_raw, realtime, boottime or tai, not '%s'",
			   text);
}

struct psym_error *psym_parse_ring_size(const char *text, size_t *ret)
{
	enum { LARGEST = 1 << 30 };
	static const char units[] = "BKMG";
	struct psym_text digits = { text, text + strspn(text, "0123456789") };
	const char *unit = *digits.end ? strchr(units, *digits.end & ~0x20) : NULL;
	uint64_t page = (uint64_t)sysconf(_SC_PAGESIZE), number;
	uint64_t scale = unit ? 1ULL << 10 * (unit - units) : page;
	if (!text_to_decimal(digits, &number) || digits.end[unit ? 1 : 0] || !number ||
	    number > LARGEST / scale)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "-m takes a number of pages, or a size up to 1G, not '%s'",
				   text);
	size_t size = (size_t)page;
	while (size < number * scale)
		size *= 2;
	*ret = size;
	return NULL;
}

struct psym_error *psym_parse_branch_filter(const char *text, uint64_t *ret)
{
	// By their bits.
	static const char *const names[] = {
		"u",	    "k",	 "hv",	      "any",	  "any_call", "any_ret", "ind_call",
		"abort_tx", "in_tx",	 "no_tx",     "cond",	  "stack",    "ind_jmp", "call",
		"no_flags", "no_cycles", "save_type", "hw_index", "priv",     "counter",
	};
	uint64_t filter = 0;
	for (const char *item = text; *item;) {
		struct psym_text name = { item, strchrnul(item, ',') };
		size_t bit = 0;
		while (bit < ARRAY_SIZE(names) && !text_equals(name, names[bit]))
			bit++;
		if (bit == ARRAY_SIZE(names))
			return psym_errorf(PSYM_ERROR_USAGE, "-j: '%.*s' is no kind of branch",
					   (int)text_length(name), item);
		filter |= 1ULL << bit;
		item = name.end + (*name.end == ',');
	}
	*ret = filter & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL ? filter :
								filter | PERF_SAMPLE_BRANCH_ANY;
	return NULL;
}

// NULL if the kernel samples no register of that number.
static const char *register_name(size_t number)
{
	const struct psym_arch *host = psym_arch_host();
	return number < host->register_count && psym_host_register_mask >> number & 1 ?
		       host->register_names[number] :
		       NULL;
}

static uint64_t register_bit(struct psym_text name)
{
	for (size_t number = 0; number < 64; number++) {
		const char *known = register_name(number);
		if (known && strlen(known) == text_length(name) &&
		    strncasecmp(known, name.pos, text_length(name)) == 0)
			return 1ULL << number;
	}
	return 0;
}

static struct psym_error *list_registers(const char *flag)
{
	AUTO_BUF names = { 0 };
	for (size_t number = 0; number < 64; number++)
		if (register_name(number))
			psym_buf_printf(&names, " %s", register_name(number));
	const char *text = psym_buf_text(&names);
	return names.failed ? psym_out_of_memory() :
			      psym_errorf(PSYM_ERROR_USAGE, "%s takes the available registers:%s",
					  flag, text);
}

struct psym_error *psym_parse_registers(const char *flag, const char *text, uint64_t *ret)
{
	uint64_t mask = *text ? 0 : psym_host_register_mask;
	for (const char *item = text; *item;) {
		struct psym_text name = { item, strchrnul(item, ',') };
		uint64_t bit = register_bit(name);
		if (!bit)
			return list_registers(flag);
		mask |= bit;
		item = name.end + (*name.end == ',');
	}
	*ret = mask;
	return NULL;
}

struct psym_error *psym_parse_synthesis(const char *text, unsigned int *ret)
{
	enum { ALL = PSYM_SYNTHESIZE_TASKS | PSYM_SYNTHESIZE_MAPS | PSYM_SYNTHESIZE_CGROUPS };
	static const struct {
		const char *name;
		unsigned int set;
	} words[] = {
		{ "no", 0 },
		{ "none", 0 },
		{ "all", ALL },
		{ "task", PSYM_SYNTHESIZE_TASKS },
		{ "mmap", PSYM_SYNTHESIZE_TASKS | PSYM_SYNTHESIZE_MAPS },
		{ "cgroup", PSYM_SYNTHESIZE_CGROUPS },
	};
	unsigned int left_out = ALL;
	for (const char *item = text; *item;) {
		struct psym_text name = { item, strchrnul(item, ',') };
		size_t i = 0;
		while (i < ARRAY_SIZE(words) && !text_equals(name, words[i].name))
			i++;
		if (i == ARRAY_SIZE(words))
			return psym_errorf(PSYM_ERROR_USAGE,
					   "--synth takes no, all, task, mmap or cgroup, not '%s'",
					   text);
		left_out &= ~words[i].set;
		item = name.end + (*name.end == ',');
	}
	*ret = left_out;
	return NULL;
}
