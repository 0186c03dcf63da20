// Shows kprobes and uprobes at their source positions, and the lines that can take one.
#pragma once

#include "base/buf.h"
#include "probe/files.h"

// `filter` is as perf's: patterns for EVENT or GROUP:EVENT, with ! & and |. "" keeps all.
struct psym_error *psym_probe_list(const struct psym_probe_options *options, const char *filter,
				   struct psym_buf *out);

// `range` is FUNCTION[@FILE][:FIRST[-LAST|+COUNT]], with lines counted from the function's.
struct psym_error *psym_probe_lines(const struct psym_probe_options *options, const char *range,
				    struct psym_buf *out);
