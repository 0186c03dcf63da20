// How a session's samples get into a profile.
//
//	worker    sample -> sites, context -> the worker's own small table     counter.c, no lock
//	                    | on first sight      | when it is full, when the pipeline asks, at the
// end 	profile   sites, functions, objects     rows and stacks                under the profile's
// lock 	          (sites.c)                     (load.c)
#pragma once

#include "base/hash_index.h"
#include "base/table.h"
#include "model/events.h"
#include "pipeline/filter.h"

// What tells contexts apart, in the session's terms. It is compared as bytes, and has no padding.
struct psym_context_key {
	const char *comm;
	uint32_t event; // the profile's
	int32_t pid, tid, cpu;
	uint32_t text; // an id among the profile's strings
	uint32_t branch_from, branch_to;
	uint16_t branch_cycles;
	bool branch_predicted, branch_mispredicted, branch_starts_sample;
	uint8_t cpumode, end, filter_result;
	uint32_t has_stack;
};

// The samples that a worker has seen of one row.
struct psym_count {
	uint64_t time;
	uint32_t context, own;
	uint32_t stack_hash, depth;
	struct psym_weight weight;
	uint32_t frames[]; // their innermost sites, outermost first
};

// In whole words, so that counts can follow each other.
static inline size_t count_size(uint32_t depth)
{
	return sizeof(struct psym_count) + (depth + depth % 2) * sizeof(uint32_t);
}

// Where the rows of one event are found.
struct psym_row_index {
	struct psym_hash_index by_stack; // the first row of each stack
	struct psym_hash_index others;
};

// One session's way into the profile. Its tables belong to whoever holds the profile's lock.
struct psym_loader {
	struct psym_profile *profile;
	struct psym_session *session;
	struct psym_profile_text text;
	struct psym_filter filter;
	uint32_t input;
	uint32_t *events; // see psym_profile_add_events()
	const uint32_t *derived_events; // the end of `events`
	uint32_t state_sites[PSYM_THREAD_STATE_COUNT]; // what the stack of a span ends in

	struct psym_table objects; // from the session's object to the profile's id
	struct psym_table functions; // see function_key()
	struct psym_table files; // from the session's string to the profile's
	struct psym_hash_index sites;
	struct psym_intern context_keys; // in the order of this input's contexts
	uint32_t first_context;
	struct psym_row_index *rows; // by the profile's event
	bool has_inlines; // some site has a caller
	VECTOR(uint32_t) expanded;
};

// For the holder of the lock. Each gives PSYM_NO_ID or false without memory.
uint32_t psym_loader_site(struct psym_loader *loader, const struct psym_stack_entry *entry,
			  enum psym_grain grain);
MUST_CHECK bool psym_loader_add_state_sites(struct psym_loader *loader);
uint32_t psym_loader_context(struct psym_loader *loader, const struct psym_context_key *key);
MUST_CHECK bool psym_loader_add_counts(struct psym_loader *loader, struct psym_span counts);

static inline bool loader_derives_events(const struct psym_loader *loader)
{
	return loader->derived_events[PSYM_DERIVED_OFF_CPU] != PSYM_NO_ID ||
	       loader->derived_events[PSYM_DERIVED_WALL] != PSYM_NO_ID;
}

// A view that counts samples for `loader`.
struct psym_view psym_counter_view(struct psym_loader *loader);

// What a site keeps of an address that has no name.
static inline uint64_t unnamed_addr(const struct psym_stack_entry *entry)
{
	struct psym_place place = entry->frame->place;
	bool in_file = place.object && place.object->kind == PSYM_OBJECT_USER;
	return in_file ? place.offset + entry->addr_bias : entry->addr;
}
