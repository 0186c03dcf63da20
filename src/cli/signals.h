// How the command meets signals. The library installs no handler.
#pragma once

// Makes a closed pipe and a file size limit errors that a write returns, and a mapped file that
// shrinks a message.
void cli_catch_signals(void);
