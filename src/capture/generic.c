// The names of the kernel's generic events, with the other spellings that perf takes.
#include "capture/generic.h"

#include <stdio.h>
#include <strings.h>

#include "perfdata/format/abi.h"

#define HARDWARE(config) PERF_TYPE_HARDWARE, PERF_COUNT_HW_##config
#define SOFTWARE(config) PERF_TYPE_SOFTWARE, PERF_COUNT_SW_##config

const struct psym_generic_event psym_generic_events[] = {
	{ "cycles", "cpu-cycles", HARDWARE(CPU_CYCLES) },
	{ "instructions", NULL, HARDWARE(INSTRUCTIONS) },
	{ "cache-references", NULL, HARDWARE(CACHE_REFERENCES) },
	{ "cache-misses", NULL, HARDWARE(CACHE_MISSES) },
	{ "branches", "branch-instructions", HARDWARE(BRANCH_INSTRUCTIONS) },
	{ "branch-misses", NULL, HARDWARE(BRANCH_MISSES) },
	{ "bus-cycles", NULL, HARDWARE(BUS_CYCLES) },
	{ "stalled-cycles-frontend", "idle-cycles-frontend", HARDWARE(STALLED_CYCLES_FRONTEND) },
	{ "stalled-cycles-backend", "idle-cycles-backend", HARDWARE(STALLED_CYCLES_BACKEND) },
	{ "ref-cycles", NULL, HARDWARE(REF_CPU_CYCLES) },
	{ "cpu-clock", NULL, SOFTWARE(CPU_CLOCK) },
	{ "task-clock", NULL, SOFTWARE(TASK_CLOCK) },
	{ "page-faults", "faults", SOFTWARE(PAGE_FAULTS) },
	{ "context-switches", "cs", SOFTWARE(CONTEXT_SWITCHES) },
	{ "cpu-migrations", "migrations", SOFTWARE(CPU_MIGRATIONS) },
	{ "minor-faults", NULL, SOFTWARE(PAGE_FAULTS_MIN) },
	{ "major-faults", NULL, SOFTWARE(PAGE_FAULTS_MAJ) },
	{ "alignment-faults", NULL, SOFTWARE(ALIGNMENT_FAULTS) },
	{ "emulation-faults", NULL, SOFTWARE(EMULATION_FAULTS) },
	{ "dummy", NULL, SOFTWARE(DUMMY) },
	{ "bpf-output", NULL, SOFTWARE(BPF_OUTPUT) },
	{ "cgroup-switches", NULL, SOFTWARE(CGROUP_SWITCHES) },
	{ 0 },
};

// Each row is one value of the kernel's enumeration. Where one spelling starts another, the longer
// comes first.
enum { SPELLINGS = 5, NO_WORD = -1 };
typedef const char *const spellings[SPELLINGS];

static spellings caches[] = {
	{ "L1-dcache", "l1-d", "l1d", "L1-data" },
	{ "L1-icache", "l1-i", "l1i", "L1-instruction" },
	{ "LLC", "L2" },
	{ "dTLB", "d-tlb", "Data-TLB" },
	{ "iTLB", "i-tlb", "Instruction-TLB" },
	{ "branch", "branches", "bpu", "btb", "bpc" },
	{ "node" },
};

static spellings accesses[] = {
	{ "load", "loads", "read" },
	{ "store", "stores", "write" },
	{ "prefetch", "prefetches", "speculative-read", "speculative-load" },
};

static spellings results[] = {
	{ "refs", "Reference", "ops", "access" },
	{ "misses", "miss" },
};

// Takes one word, and the dash after it, from the start of *name.
static int take_word(const char **name, const spellings *rows, size_t row_count)
{
	for (size_t row = 0; row < row_count; row++) {
		for (size_t i = 0; i < SPELLINGS && rows[row][i]; i++) {
			size_t length = strlen(rows[row][i]);
			if (strncasecmp(*name, rows[row][i], length) != 0)
				continue;
			const char *rest = *name + length;
			if (!*rest || (*rest == '-' && rest[1])) {
				*name = rest + (*rest == '-');
				return (int)row;
			}
		}
	}
	return NO_WORD;
}

static bool cache_has_access(int cache, int access)
{
	if (cache == PERF_COUNT_HW_CACHE_ITLB || cache == PERF_COUNT_HW_CACHE_BPU)
		return access == PERF_COUNT_HW_CACHE_OP_READ;
	return cache != PERF_COUNT_HW_CACHE_L1I || access != PERF_COUNT_HW_CACHE_OP_WRITE;
}

// CACHE[-ACCESS][-RESULT], the last two in either order. The default is all loads.
static bool find_cache_event(const char *name, struct psym_generic_event *ret)
{
	int cache = take_word(&name, caches, ARRAY_SIZE(caches));
	int access = take_word(&name, accesses, ARRAY_SIZE(accesses));
	int result = take_word(&name, results, ARRAY_SIZE(results));
	if (access == NO_WORD)
		access = take_word(&name, accesses, ARRAY_SIZE(accesses));
	access = access == NO_WORD ? PERF_COUNT_HW_CACHE_OP_READ : access;
	result = result == NO_WORD ? PERF_COUNT_HW_CACHE_RESULT_ACCESS : result;
	if (cache == NO_WORD || *name || !cache_has_access(cache, access))
		return false;
	*ret = (struct psym_generic_event){
		.type = PERF_TYPE_HW_CACHE, .config = (uint64_t)(cache | access << 8 | result << 16)
	};
	return true;
}

bool psym_generic_event_find(const char *name, struct psym_generic_event *ret)
{
	for (const struct psym_generic_event *event = psym_generic_events; event->name; event++) {
		if (strcasecmp(name, event->name) == 0 ||
		    (event->alias && strcasecmp(name, event->alias) == 0)) {
			*ret = *event;
			return true;
		}
	}
	return find_cache_event(name, ret);
}

bool psym_cache_event_name(size_t index, char name[PSYM_CACHE_EVENT_NAME])
{
	int cache = (int)(index / 6), access = (int)(index / 2 % 3);
	bool misses = index % 2;
	snprintf(name, PSYM_CACHE_EVENT_NAME, "%s-%s%s", caches[cache][0],
		 accesses[access][misses ? 0 : 1], misses ? "-misses" : "");
	return cache_has_access(cache, access);
}
