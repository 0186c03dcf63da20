// The variables that are in scope at a place, and where their values are.
#pragma once

#include "probe/places.h"

enum psym_variable_set {
	PSYM_LOCAL_VARIABLES = 1 << 0, // with the parameters, in the order of their declarations
	PSYM_GLOBAL_VARIABLES = 1 << 1,
};

// Appends those of `sets`, from DWARF or else from BTF; only the one called `name` unless that is
// NULL. A variable hides another of its name. Their types can be used until the next call.
struct psym_error *psym_probe_variables(struct psym_probe_target *target,
					const struct psym_probe_place *place, unsigned int sets,
					const char *name, struct psym_variables *ret);

// Where in its function a variable of DWARF can be read, as in "[0-17,40-52]". NULL for everywhere.
const char *psym_probe_variable_ranges(struct psym_probe_target *target,
				       const struct psym_probe_place *place,
				       const struct psym_variable *variable);

// Code that was not optimised has its variables in a frame, which the prologue is yet to fill.
// Moves a place from such a function's entry to the end of that.
struct psym_error *psym_probe_skip_prologue(struct psym_probe_target *target,
					    struct psym_probe_place *place);
