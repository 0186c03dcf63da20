// The kernel's tracepoints and probes, which tracefs lists alike: events/SYSTEM/NAME/{id,format}.
#pragma once

#include "base/buf.h"
#include "capture/system.h"

struct psym_tracepoint {
	const char *system, *name;
	uint64_t id;
};

struct psym_tracepoints {
	VECTOR(struct psym_tracepoint) items;
};

// Where it is mounted, or $TRACEFS_PATH. The error says how to get at it.
struct psym_error *psym_tracefs_locate(const char **ret);

// Adds those that match two patterns of the shell's kind, sorted. The strings lie in `arena`.
struct psym_error *psym_tracefs_find(const char *tracefs, const char *system, const char *name,
				     struct psym_arena *arena, struct psym_tracepoints *found);

// The contents of PERF_FEATURE_TRACING_DATA: what a reader needs to print their payloads.
struct psym_error *psym_tracefs_describe(const char *tracefs,
					 const struct psym_tracepoints *tracepoints,
					 struct psym_buf *out);
