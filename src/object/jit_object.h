// The code that one process generated, as its jitdump or perf map tells.
#pragma once

#include "object/object.h"
#include "perfdata/header.h"

// `dump_path` is the jitdump that the process mapped, or NULL; it is copied. `header` gives the
// clock and may be NULL. Opens nothing yet. NULL without memory.
struct psym_object *psym_jit_object_create(struct psym_store *store,
					   const struct psym_header *header, int32_t pid,
					   const char *dump_path);

struct psym_jit_match {
	uint64_t offset; // in the object; without `found`, one that has no symbol
	bool found;
	uint64_t from, until; // the answer holds for from <= time <= until
};

// What lay at `addr` at a sample's time. Thread-safe.
struct psym_jit_match psym_jit_object_find(struct psym_object *object, uint64_t addr,
					   uint64_t time);
