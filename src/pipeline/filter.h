// Decides which samples count. Once it is made, threads may share it.
#pragma once

#include "base/intern.h"
#include "pipeline/field_weight.h"
#include "pipeline/session.h"
#include "pipeline/time_range.h"

// An empty set lets everything pass.
struct psym_filter {
	struct psym_intern comms, dsos, symbols;
	struct psym_ranges pids, tids, cpus, symbol_addrs;
	unsigned int addr_range;
	struct psym_time_ranges times;
	struct psym_field_weight weight;
	bool active; // some option was given
};

// `filter` must be freed also after a failure.
struct psym_error *psym_filter_init(struct psym_filter *filter,
				    const struct psym_filter_options *options,
				    const struct psym_header *header);
void psym_filter_free(struct psym_filter *filter);

// Names parted by commas; "file://PATH" stands for the lines of that file. `list` may be NULL.
struct psym_error *psym_filter_parse_names(const char *flag, const char *list,
					   struct psym_intern *set);

bool psym_filter_takes_cpu(const struct psym_filter *filter, int32_t cpu);
// `origin` is the time of the recording's first sample.
bool psym_filter_takes_time(const struct psym_filter *filter, uint64_t origin, uint64_t time);
bool psym_filter_takes_thread(const struct psym_filter *filter, int32_t pid, int32_t tid,
			      const char *comm);
// By names alone, for a caller or an inlined call. `object` and `function` may be NULL.
bool psym_filter_takes_function(const struct psym_filter *filter, const struct psym_object *object,
				const struct psym_function *function);
bool psym_filter_takes_code(const struct psym_filter *filter, const struct psym_stack_entry *own);
