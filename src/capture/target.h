// Whom and where to sample: some threads on some CPUs, or all that runs on them.
#pragma once

#include "capture/options.h"
#include "capture/system.h"

// All zeros is an empty one.
struct psym_target {
	bool per_cpu; // every task counts: -a, -G, or -C alone
	bool awaits_exec; // the one thread is the child
	struct psym_id_set online, cpus; // all CPUs, and those to sample on
	struct psym_id_set threads, processes; // unless per_cpu
	struct psym_id_set whole_processes; // of which every thread is wanted
	VECTOR(int) cgroups; // descriptors, by event; -1 for none. A single one is for all events
	struct psym_arena arena;
};

// Finds the CPUs and the cgroups.
struct psym_error *psym_target_init(struct psym_target *target,
				    const struct psym_target_options *options);

// Lists the threads.
struct psym_error *psym_target_find_threads(struct psym_target *target,
					    const struct psym_target_options *options);

// Adds the threads that the whole processes among them have started since.
struct psym_error *psym_target_find_new_threads(struct psym_target *target);

// Where the cgroups that events go by are mounted. The path lies in `arena`.
struct psym_error *psym_find_cgroup_root(struct psym_arena *arena, const char **ret);

// The cgroup's descriptor for one of the events, or -1.
int psym_target_cgroup(const struct psym_target *target, size_t event);

void psym_target_free(struct psym_target *target);
