// Adds probes to the running kernel, and removes them.
#pragma once

#include "probe/define.h"

// A description, and what it is in. At most one of the last two is set.
struct psym_probe_request {
	const char *description;
	const char *program, *module;
};

// Probes that have been worked out, and perhaps added. It must not move.
struct psym_probe_set {
	struct psym_probe_strings strings;
	struct psym_probe_definitions definitions;

	// Private.
	const struct psym_probe_options *options;
	char *tracefs;
	size_t written; // of the definitions
};

// Works out the definitions. With `live` they are for the running kernel; otherwise for the one
// that the options name, if they do. `options` must outlive the set, which must be freed even after
// an error.
struct psym_error *psym_probe_set_init(struct psym_probe_set *set,
				       const struct psym_probe_options *options,
				       const struct psym_probe_request *requests, size_t count,
				       bool live);

// Adds all of them or none. An event whose name is taken is an error, or with options->force gets a
// number. With options->dry_run it stops before it writes.
struct psym_error *psym_probe_set_add(struct psym_probe_set *set);

// Removes those that were added. It waits a few seconds for events that are still open.
struct psym_error *psym_probe_set_remove(struct psym_probe_set *set);

// Leaves the probes in the kernel.
void psym_probe_set_free(struct psym_probe_set *set);

// Whether the definition at `index` is the first of its event.
static inline bool starts_event(const struct psym_probe_set *set, size_t index)
{
	const struct psym_probe_definition *all = set->definitions.items.data;
	return !index || all[index].event_number != all[index - 1].event_number;
}

// Takes a description whose first word may be the path of a program or of a module's file.
struct psym_probe_request psym_probe_request_of(struct psym_probe_strings *strings,
						const char *text);

// Removes each event whose EVENT or GROUP:EVENT passes the filter, and then calls `removed`. It is
// an error if there is none.
struct psym_error *psym_probes_delete(const struct psym_probe_options *options, const char *filter,
				      void (*removed)(void *context, const char *name),
				      void *context);
