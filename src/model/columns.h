// Translates a profile's sites and contexts into the labels of a histogram's columns, once for
// each. Any number of histograms with the same keys may share it, also while the profile grows.
//
// Failure is sticky, as in labels.h, whose flag it shares.
#pragma once

#include <regex.h>

#include "model/keys.h"
#include "model/labels.h"
#include "model/paths.h"

struct psym_column_options {
	struct psym_keys keys;
	enum psym_link_grain links;
	uint64_t time_quantum; // with PSYM_KEY_TIME, and else 0
	const char *parent; // with PSYM_KEY_PARENT: a valid extended regular expression; borrowed
	bool outermost_parent; // of several that match, and not the innermost
	bool needs_parent; // a row without one is left out, but counts in the totals
	const char *symbol_part; // only functions whose names hold it get rows; borrowed, or NULL
	bool full_paths;
	bool hide_unnamed; // addresses without a name are left out, also from the totals
	bool hide_inlines;
	bool nanoseconds; // in times, which else end with microseconds
};

// What the columns say of a site. Sites that they do not tell apart have one key.
struct psym_site_labels {
	uint32_t labels[PSYM_FRAME_KEY_COUNT]; // by key, from PSYM_KEY_DSO
	bool filtered_out; // it gets no row, but stays in call graphs
	bool nameless, in_kernel;
};

// What they say of a row, whatever its stack. That is its path's group.
struct psym_group_labels {
	uint32_t labels[PSYM_KEY_COUNT]; // by key
};

struct psym_columns {
	const struct psym_profile *profile;
	struct psym_column_options options;
	struct psym_labels labels;

	VECTOR(uint32_t) site_keys; // by site: the keys of a query's paths
	VECTOR(struct psym_site_labels) key_labels; // by key
	VECTOR(uint32_t) key_links; // by key: its label in a call graph
	VECTOR(struct psym_group_labels) groups;

	struct psym_intern key_ids, group_ids;
	VECTOR(uint32_t) context_groups;
	struct psym_intern refined_ids; // a context's group with a time and a parent
	VECTOR(uint32_t) refined_groups;
	regex_t parent_pattern;
	VECTOR(uint32_t) parent_labels; // by function: its name if it matches, else 0
	VECTOR(uint32_t) own_keys; // by site: the key plus one, or 0
	VECTOR(uint32_t) function_labels; // two by function: its object's and its own, or 0
};

// Adds to `profile` what a profile must keep for these columns.
void psym_columns_require(const struct psym_column_options *options,
			  struct psym_profile_options *profile);

// `profile` must outlive it. It must be freed also after a failure, which means no memory.
MUST_CHECK bool psym_columns_init(struct psym_columns *columns, const struct psym_profile *profile,
				  const struct psym_column_options *options);
void psym_columns_free(struct psym_columns *columns);
#define AUTO_COLUMNS CLEANUP(psym_columns_free) struct psym_columns

// Takes in what the profile has gained since. False without memory.
MUST_CHECK bool psym_columns_update(struct psym_columns *columns);

// PSYM_SKIP if the row is left out.
uint32_t psym_columns_group(struct psym_columns *columns, const struct psym_profile_row *row);

// The key that gets a row's Self: its real function, at the innermost source position.
uint32_t psym_columns_own_key(struct psym_columns *columns, const struct psym_profile_row *row);
