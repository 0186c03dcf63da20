// A subcommand and its flags, as data: the parser, --help, the manual pages and the shell
// completions all read these tables.
//
// The file cmd_NAME.c defines `const struct cli_command cmd_NAME`; the build lists them.
#pragma once

#include "base/error.h"
#include "base/vector.h"

enum cli_flag_kind {
	CLI_BOOL, // bool; --no-NAME clears it
	CLI_NOT_BOOL, // bool; --no-NAME sets it
	CLI_STRING, // const char *
	CLI_OPTIONAL_STRING, // const char *; "" if no value follows
	CLI_STRINGS, // struct cli_strings; may be repeated
	CLI_UNSIGNED, // unsigned int
	CLI_DOUBLE, // double
	CLI_PERCENT, // double, from 0 to 100; a % may follow it
};

struct cli_strings {
	VECTOR(const char *) items;
	VECTOR(int) positions; // of each on the command line, from 1
};

static inline void cli_strings_free(struct cli_strings *strings)
{
	vector_free(&strings->items);
	vector_free(&strings->positions);
}

struct cli_flag {
	char letter; // or 0
	const char *name;
	enum cli_flag_kind kind;
	size_t offset; // of its value in the structure that its table fills
	const char *value_name; // such as "FILE"; NULL if it takes none
	const char *help; // NULL hides an alias
};

// The flags that commands share.
enum cli_group {
	CLI_INPUT = 1 << 0, // -i, -f, --jobs
	CLI_SEARCH = 1 << 1, // --buildid-dir, --symfs, --kallsyms, -k, --debug-dir, --archive
	CLI_NAMES = 1 << 2, // --demangle, --inline, -v
	CLI_FILTERS =
		1 << 3, // --comms, --pid, --tid, --cpu, --dsos, --symbols, --time, --max-stack
	CLI_HEADER = 1 << 4, // --header, --header-only, -I
	CLI_CAPTURE = 1 << 5, // -p, -a, -e, -F and the others of capture_flags.h
};

struct cli_context;

struct cli_command {
	const char *name;
	const char *summary; // one line, in lower case, without a full stop
	const char *operands; // such as "[ADDRESS...]"; NULL if it takes none
	bool runs_command; // flags end at the first operand, and an optional value must be attached
	const char *description; // may be NULL
	const char *examples; // one command a line

	unsigned int groups; // a set of cli_group; a flag of its own wins over a shared one
	const struct cli_flag *flags; // ends with a NULL name; may be NULL

	// The structure that `flags` fills starts as a copy of `defaults`, or as zeros.
	size_t options_size;
	const void *defaults;

	// perf's flags that we lack, such as "-s,--script --itrace", to refuse by name. May be
	// NULL.
	const char *refused;

	// Whether the flags' values ask for something of perf's that we lack. May be NULL.
	bool (*needs_perf)(const void *options);

	// PSYM_ERROR_USAGE ends in status 2, and any other error in 1.
	struct psym_error *(*run)(struct cli_context *cli, const void *options);
};

// In the order of their names. Ends with NULL.
extern const struct cli_command *const cli_commands[];
