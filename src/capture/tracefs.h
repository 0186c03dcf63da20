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

// `path` in the first file system of that type that has it, for the caller to free; or NULL.
char *psym_find_in_mounts(const char *type, const char *path);

// Where tracefs is, for the caller to free: `named` unless that is NULL, else $TRACEFS_PATH, else
// where it is mounted.
struct psym_error *psym_tracefs_locate(const char *named, char **ret);

// Adds those that match two patterns of the shell's kind, sorted. The strings lie in `arena`.
struct psym_error *psym_tracefs_find(const char *tracefs, const char *system, const char *name,
				     struct psym_arena *arena, struct psym_tracepoints *found);

// The contents of PERF_FEATURE_TRACING_DATA: what a reader needs to print their payloads.
struct psym_error *psym_tracefs_describe(const char *tracefs,
					 const struct psym_tracepoints *tracepoints,
					 struct psym_buf *out);
