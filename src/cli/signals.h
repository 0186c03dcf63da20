// How the command meets signals. The library installs no handler.
#pragma once

// Makes a closed pipe and a file size limit errors that a write returns, and a mapped file that
// shrinks a message.
void cli_catch_signals(void);

// From now on, what a mapped file loses by shrinking reads as zeros. For `record` and `top`, which
// work on copies, but must outlive a file that shrinks just as it is opened or copied.
void cli_outlive_shrinking_files(void);

// Has a temporary folder removed if a signal ends the command. Thread-safe.
void cli_remove_on_signal(const char *folder);

// Has `undo`, which must be safe in a handler, called first if a signal or cli_fail_at_once() ends
// the command. There is one at a time.
void cli_call_on_signal(void (*undo)(void));

// Writes `line` to standard error, removes what is temporary, and exits with status 1. It
// allocates nothing, and may be called from a handler.
_Noreturn void cli_fail_at_once(const char *line);
