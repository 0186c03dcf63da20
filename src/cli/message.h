// Standard error: messages, and the progress line on a terminal. Thread-safe.
#pragma once

#include "base/buf.h"
#include "perfdata/read/reader.h"

// Prints "perfsym: MESSAGE", escaped.
void cli_message(const char *format, ...) PRINTF_LIKE(1, 2);

// While the terminal is in other use, messages wait and no progress is drawn. Ending the hold
// prints them.
void cli_hold_messages(bool hold);

// Appends those that wait, one to a line, unless `out` is NULL. Returns their number.
size_t cli_held_messages(struct psym_buf *out);

// For psym_diag. Several objects can stand for one file, so each text is printed only once.
void cli_warn(void *context, const char *message);

// For psym_session_options. It shows nothing during the first second.
void cli_progress(const struct psym_reader_stats *stats, bool finished);

// For psym_store_options. After the first second it draws on a terminal, or else prints one line.
void cli_download_progress(const char *name, uint64_t done, uint64_t total, bool finished);
