// Standard error: messages, and the progress line on a terminal. Thread-safe.
#pragma once

#include "perfdata/read/reader.h"

// Prints "perfsym: MESSAGE", escaped.
void cli_message(const char *format, ...) PRINTF_LIKE(1, 2);

// For psym_diag. Several objects can stand for one file, so each text is printed only once.
void cli_warn(void *context, const char *message);

// For psym_session_options. It shows nothing during the first second.
void cli_progress(const struct psym_reader_stats *stats, bool finished);

// For psym_store_options. After the first second it draws on a terminal, or else prints one line.
void cli_download_progress(const char *name, uint64_t done, uint64_t total, bool finished);
