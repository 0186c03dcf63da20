// perf probe's syntax for a probe, its arguments and a range of lines.
//
//	[[GROUP:]EVENT=]PLACE [[NAME=]ARGUMENT[:TYPE][@user]]...
#pragma once

#include "base/arena.h"
#include "base/error.h"

// Holds the strings of probes. All zeros is an empty one. Failure is sticky: without memory a
// string comes out empty and `failed` is set, so that the owner checks once.
struct psym_probe_strings {
	struct psym_arena arena;
	bool failed;
};

const char *psym_probe_format(struct psym_probe_strings *strings, const char *format, ...)
	PRINTF_LIKE(2, 3);

enum psym_place_kind {
	PSYM_PLACE_ENTRY, // FUNCTION[@FILE]
	PSYM_PLACE_RETURN, // FUNCTION[@FILE]%return
	PSYM_PLACE_OFFSET, // FUNCTION[@FILE]+BYTES
	PSYM_PLACE_LINE, // FUNCTION[@FILE]:RELATIVE_LINE, or FILE:LINE
	PSYM_PLACE_PATTERN, // FUNCTION[@FILE];PATTERN, or FILE;PATTERN
	PSYM_PLACE_ADDRESS, // 0xADDRESS
	PSYM_PLACE_MARKER, // %[PROVIDER:]NAME, or sdt_PROVIDER:NAME
};

// Strings that do not apply are NULL.
struct psym_place_spec {
	enum psym_place_kind kind;
	const char *function; // or a marker's name; either may hold wildcards
	const char *file, *pattern, *provider;
	uint64_t number; // the offset, line or address
};

// "->member", ".member" or "[index]".
struct psym_argument_step {
	const char *member; // NULL for an index
	bool through_pointer;
	int64_t index;
};

enum psym_argument_kind {
	PSYM_ARGUMENT_VARIABLE,
	PSYM_ARGUMENT_PARAMS, // $params
	PSYM_ARGUMENT_VARS, // $vars
	PSYM_ARGUMENT_RAW, // in the kernel's own syntax, such as %ax, $retval or +8(%di)
};

struct psym_argument_spec {
	enum psym_argument_kind kind;
	const char *name, *type; // each may be NULL
	const char *text; // the variable, or the raw fetch
	const struct psym_argument_step *steps;
	size_t step_count;
	bool in_user_memory;
};

struct psym_probe_spec {
	const char *group, *event; // each may be NULL
	const char *place_text; // as it was written
	struct psym_place_spec place;
	const struct psym_argument_spec *arguments;
	size_t argument_count;
};

// The result lasts as long as `strings`. Bad syntax is a PSYM_ERROR_USAGE.
struct psym_error *psym_probe_spec_parse(struct psym_probe_strings *strings, const char *text,
					 struct psym_probe_spec *ret);

// Whether any argument needs debug data.
bool psym_probe_spec_has_variables(const struct psym_probe_spec *spec);

// FUNCTION[@FILE][:FIRST[-LAST|+COUNT]], counted from the function's line, or FILE[:...].
struct psym_line_range {
	const char *function, *file; // either may be NULL
	uint64_t first, last;
};

struct psym_error *psym_line_range_parse(struct psym_probe_strings *strings, const char *text,
					 struct psym_line_range *ret);

// Whether the kernel takes `name` for a group, an event or an argument.
bool psym_is_probe_name(const char *name);
