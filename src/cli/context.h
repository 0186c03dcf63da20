// What a running subcommand is given.
#pragma once

#include <stdio.h>

#include "base/config.h"
#include "base/sink.h"
#include "cli/capture_flags.h"
#include "cli/message.h"
#include "pipeline/session.h"

// A flag that was not given, and has its value from perf's configuration.
struct cli_default {
	const char *flag;
	const struct psym_setting *setting;
};

struct cli_context {
	const struct cli_command *command;
	const char *const *command_line; // all of it; it ends with NULL, as `operands` does
	char **operands;
	size_t operand_count;
	struct cli_strings inputs; // every -i
	bool named_perf; // started through a link or copy of that name
	bool verbose;
	bool header, header_only, full_header;

	// From the shared flags, with warnings and progress going to standard error. A command may
	// adjust it before it opens a session. Its `input` is the last -i, or NULL.
	struct psym_session_options options;

	struct cli_capture_flags capture;
	struct psym_config config; // perf's; see perfconfig.h

	struct psym_sink out; // standard output
	int status; // to exit with, and after an error too if it is above 2
	bool no_notes; // on lost samples, cut stacks and unnamed weight
	bool one_function; // is all that was asked for, so the last two are of no interest

	// Private.
	VECTOR(struct psym_session *) sessions;
	VECTOR(struct cli_default) defaults;
	struct cli_strings debug_dirs;
	VECTOR(const char *) given; // the names of the flags on the command line
	const char *last_input; // NULL if it could not be opened
	bool names_checked;
	char *found_symbols; // --symbols, with the functions that its names are short for
	bool no_demangle;
	bool no_pager, help;
	bool lacks_flag; // one of perf's was refused
	FILE *pager;
};

// Whether the flag of that long name has its value from perf's configuration.
bool cli_is_configured(const struct cli_context *cli, const char *flag);

// Whether the command line has the flag, in any of its forms.
bool cli_is_given(const struct cli_context *cli, const char *flag);

// For -q, before a session is opened: no warnings, notes or progress.
void cli_silence_warnings(struct cli_context *cli);

// Opens `input`; NULL means -i, or else perf's default. The context owns the session: when the
// command has succeeded it prints the notes on cut stacks and unnamed weight.
struct psym_error *cli_open_recording(struct cli_context *cli, const char *input,
				      struct psym_session **ret);

// Opens every -i, or else the default input. `ret` lasts until another session is opened or closed.
struct psym_error *cli_open_recordings(struct cli_context *cli, struct psym_sessions *ret);

// Opens the running system.
struct psym_error *cli_open_running(struct cli_context *cli, struct psym_session **ret);

// Prints a session's notes and closes it now, for a command that reads many.
void cli_close_recording(struct cli_context *cli, struct psym_session *session);

// For main(): prints the notes unless the command `failed`, and ends the sessions.
void cli_finish(struct cli_context *cli, bool failed);
