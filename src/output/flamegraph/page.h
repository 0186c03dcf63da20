// What the writers of the page's data share.
#pragma once

#include "base/json.h"
#include "base/table.h"
#include "output/flamegraph/flamegraph.h"

// Failure is sticky: it is noted in `out`, and then in `err`.
struct psym_page {
	const struct psym_flamegraph *graph;
	const struct psym_profile *profile;
	const struct psym_sink *sink;
	struct psym_error *err;
	struct psym_buf out, shown, json;

	// The page's labels are the functions, and its sites those of the profile with like ones
	// merged. Each list goes on with the names of threads, which are the roots of stacks.
	struct psym_merged_threads threads;
	uint32_t *site_keys, *site_examples;
	uint32_t site_count;

	VECTOR(const char *) strings; // objects and files, which many labels and sites share
	struct psym_table string_ids; // by address; each plus one
};

void psym_page_flush(struct psym_page *page);

// A JSON value, as json_string() writes, of the text as a terminal would show it.
void psym_page_string(struct psym_page *page, const char *name, const char *text);

// The place in `strings` of one of the profile's strings.
uint64_t psym_page_string_id(struct psym_page *page, const char *text);

// The members "time" and "events".
void psym_page_write_events(struct psym_page *page);

// The member "sources".
void psym_page_write_sources(struct psym_page *page);
