// The code that one process generated, as its jitdump or perf map tells.
#pragma once

#include "object/object.h"
#include "perfdata/format/header.h"

struct psym_jit_process {
	int32_t pid;
	uint64_t
		start_time; // of its fork or exec, by the samples' clock; 0 if that is not recorded
	struct psym_object *parent; // the JIT object whose code it inherited then, or NULL
};

// `dump_path` is the jitdump that the process mapped, or NULL; it is copied. `header` gives the
// clock and may be NULL. Opens nothing yet. NULL without memory.
struct psym_object *psym_jit_object_create(struct psym_store *store,
					   const struct psym_header *header,
					   const struct psym_jit_process *process,
					   const char *dump_path);

struct psym_jit_match {
	struct psym_object *object; // the one that was asked, or an ancestor's for inherited code
	uint64_t offset; // in that; without `found`, one that has no symbol
	bool found;
	uint64_t from, until; // the answer holds for from <= time <= until
};

// What lay at `addr` at a sample's time. Thread-safe.
struct psym_jit_match psym_jit_object_find(struct psym_object *object, uint64_t addr,
					   uint64_t time);
