// The stacks of one or more recordings, with names in place of addresses, so that they can be
// added up and compared across processes, builds and machines.
//
// It owns copies of everything. Ids are dense, and the same for any number of threads; only the
// order of the rows is not. Strings are not yet escaped, and equal strings are equal pointers.
#pragma once

#include "base/intern.h"
#include "model/weight.h"
#include "pipeline/tally.h"

// What a picture tells apart by colour.
enum psym_label_kind {
	PSYM_LABEL_USER,
	PSYM_LABEL_JIT,
	PSYM_LABEL_KERNEL,
	PSYM_LABEL_MODULE,
	PSYM_LABEL_BPF,
	PSYM_LABEL_INLINED,
	PSYM_LABEL_UNMAPPED,
	PSYM_LABEL_TRUNCATED, // stands for the callers that a cut stack has lost
	PSYM_LABEL_THREAD,
	PSYM_LABEL_KIND_COUNT,
};

// A function, or what stands for one: "[libc.so.6]" is all of that object's code without a name.
struct psym_label {
	const char *name;
	const char *object; // its short name, or ""
	const char *linkage_name; // only at PSYM_GRAIN_ADDRESS and if it differs; else ""
	enum psym_label_kind kind;
	enum psym_name_status name_status; // how sure its name is, or why it has none
};

struct psym_site {
	const char *file; // or ""
	uint32_t line;
	uint32_t label;
};

struct psym_mapping {
	const char *path;
	const char *build_id; // in hexadecimal, or ""
};

// One frame. Below PSYM_GRAIN_ADDRESS it has no mapping and no offset.
struct psym_location {
	uint64_t offset;
	uint32_t mapping; // or PSYM_NO_ID
	uint32_t site_count;
	uint32_t sites[]; // the real function, then what was inlined into it
};

struct psym_merged_thread {
	const char *comm;
	int32_t pid, tid;
};

// Like events of several recordings are one event. Two events of one recording never are.
struct psym_merged_event {
	const char *name; // unique
	const char *likeness;
	bool is_time; // its periods are nanoseconds
	bool wanted;
	uint32_t input_count, last_input; // of the recordings that have it
	struct psym_weight total;
};

struct psym_merged_row {
	const uint32_t *locations; // outermost first
	uint32_t depth; // at least 1
	uint32_t event, input;
	uint32_t thread; // 0 unless threads were asked for
	struct psym_weight weight;
};

struct psym_merged_options {
	enum psym_grain grain;
	const char *event; // the name of the only event to keep, or NULL
	bool threads; // rows know their thread
	bool thread_roots; // each stack starts with its thread's name
	bool any_order; // ids may depend on the threads, which is quicker
	bool mark_uncertain; // an uncertain name has a label of its own
	bool lasting_names; // see psym_stable_name()
};

// Set `options`, and leave the rest zero.
struct psym_merged {
	struct psym_merged_options options;
	VECTOR(const char *) inputs; // each recording's path
	VECTOR(struct psym_merged_event) events;
	VECTOR(struct psym_merged_row) rows;
	struct psym_intern strings, labels, sites, mappings, locations, threads;
	int64_t start_ns; // of the earliest recording, since the epoch; 0 if unknown
	uint64_t duration_ns; // of all recordings together
	struct psym_arena arena;
};

// Runs the session, and adds its samples.
struct psym_error *psym_merged_add(struct psym_merged *merged, struct psym_session *session);

void psym_merged_free(struct psym_merged *merged);
#define AUTO_MERGED CLEANUP(psym_merged_free) struct psym_merged

// "user", "inlined" and so on.
const char *psym_label_kind_name(enum psym_label_kind kind);

// Defines merged_NAME(merged, id) and merged_NAME_count(merged).
#define DEFINE_MERGED_TABLE(name, type)                                                      \
	static inline const type *merged_##name(const struct psym_merged *merged, size_t id) \
	{                                                                                    \
		return (const void *)merged->name##s.items.data[id].data;                    \
	}                                                                                    \
	static inline uint32_t merged_##name##_count(const struct psym_merged *merged)       \
	{                                                                                    \
		return (uint32_t)merged->name##s.items.count;                                \
	}

DEFINE_MERGED_TABLE(label, struct psym_label)
DEFINE_MERGED_TABLE(site, struct psym_site)
DEFINE_MERGED_TABLE(mapping, struct psym_mapping)
DEFINE_MERGED_TABLE(location, struct psym_location)
DEFINE_MERGED_TABLE(thread, struct psym_merged_thread)
