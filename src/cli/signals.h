// How the command meets signals. The library installs no handler.
#pragma once

// Makes a closed pipe and a file size limit errors that a write returns, and a mapped file that
// shrinks a message.
void cli_catch_signals(void);

// Has a temporary folder removed if a signal ends the command. Thread-safe.
void cli_remove_on_signal(const char *folder);
