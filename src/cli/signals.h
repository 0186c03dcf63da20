// How the command meets signals. The library installs no handler.
#pragma once

// Makes a closed pipe and a file size limit errors that a write returns, and a mapped file that
// shrinks a message.
void cli_catch_signals(void);

// Has a temporary folder removed if a signal ends the command. Thread-safe.
void cli_remove_on_signal(const char *folder);

// Writes `line` to standard error, removes what is temporary, and exits with status 1. It
// allocates nothing, and may be called from a handler.
_Noreturn void cli_fail_at_once(const char *line);
