// From the description of a probe to its definitions: the lines that the kernel takes.
#pragma once

#include "probe/places.h"

// Its strings last as long as the target's.
struct psym_probe_definition {
	const char *group, *event;
	bool is_user, is_return;
	const char *place; // as the kernel wants it
	const char *arguments; // each with a blank before it

	// The definitions of one event share its number, and are next to one another.
	size_t event_number;
	size_t request; // which of a set's it is for
	const char *summary; // such as "vfs_read:4 with count"
};

struct psym_probe_definitions {
	VECTOR(struct psym_probe_definition) items;
};

// Appends one definition for each place.
struct psym_error *psym_probe_define(struct psym_probe_target *target, const char *description,
				     struct psym_probe_definitions *ret);

// "p:GROUP/EVENT PLACE ARGUMENTS", without a line end.
const char *psym_probe_definition_line(struct psym_probe_strings *strings,
				       const struct psym_probe_definition *definition);

// `name` with "_NUMBER" at its end, cut to a length that the kernel takes.
const char *psym_probe_numbered_name(struct psym_probe_strings *strings, const char *name,
				     unsigned int number);
