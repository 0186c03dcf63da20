// The code that one process generated, as its jitdump or perf map tells.
#pragma once

#include "object/jit_files.h"
#include "object/object.h"

// `dump_path` is the jitdump that the process mapped, or NULL. It and `process` are copied.
// `header` gives the clock and may be NULL. Opens nothing yet. NULL without memory.
struct psym_object *psym_jit_object_create(struct psym_store *store,
					   const struct psym_header *header,
					   const struct psym_jit_process *process,
					   const char *dump_path);

// The one other object that it refers to, which must outlive it; or NULL.
struct psym_object *psym_jit_object_parent(const struct psym_object *object);

struct psym_jit_match {
	struct psym_object *object; // the one that was asked, or an ancestor's for inherited code
	uint64_t offset; // in that; without `found`, one that has no symbol
	bool found;
	uint64_t from, until; // the answer holds for from <= time <= until
};

// What lay at `addr` at a sample's time. Thread-safe.
struct psym_jit_match psym_jit_object_find(struct psym_object *object, uint64_t addr,
					   uint64_t time);
