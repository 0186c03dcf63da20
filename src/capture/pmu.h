// The kernel's sources of events (PMUs), as sysfs describes them:
//
//	cpu/type            4                      perf_event_attr.type
//	cpu/format/umask    config:8-15            where a term's value goes
//	cpu/events/NAME     event=0x2e,umask=0x41  a name for some terms
#pragma once

#include "capture/system.h"
#include "perfdata/write/encode.h"

struct psym_pmu {
	const char *name, *folder;
	uint32_t type;
	bool is_core; // it counts in the CPUs, and so has the generic hardware events
	bool per_cpu_only; // it counts outside the CPUs, and cannot follow a task
	struct psym_id_set cpus; // where its events are opened; empty for all
};

// All zeros is none.
struct psym_pmus {
	VECTOR(struct psym_pmu) items; // by name
	size_t core_count; // over one on a hybrid CPU
	struct psym_arena arena;
};

struct psym_error *psym_pmus_load(struct psym_pmus *pmus);
void psym_pmus_free(struct psym_pmus *pmus);

// Each may return NULL.
const struct psym_pmu *psym_pmus_find(const struct psym_pmus *pmus, const char *name);
const struct psym_pmu *psym_pmus_find_type(const struct psym_pmus *pmus, uint32_t type);

// The terms that `name` stands for, in `arena`, or NULL.
struct psym_error *psym_pmu_alias(const struct psym_pmu *pmu, const char *name,
				  struct psym_arena *arena, const char **ret);

// Whether a file in events/ is an event, and not its unit or scale.
static inline bool is_alias_name(const char *name)
{
	return !ends_with(name, ".unit") && !ends_with(name, ".scale") &&
	       !ends_with(name, ".per-pkg") && !ends_with(name, ".snapshot");
}

// The word of `attr` that "config", "config1" and so on mean, or NULL.
uint64_t *psym_attr_config(union psym_attr *attr, struct psym_text name);

// Puts `value` into the bits that `format`, such as "config:0-7,32-35", lists from the lowest up.
struct psym_error *psym_pmu_set_field(union psym_attr *attr, const char *format, uint64_t value);
