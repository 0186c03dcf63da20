// Shows kprobes and uprobes at their source positions, and the lines that can take one.
#pragma once

#include "base/buf.h"
#include "store/store.h"

// Strings may be NULL.
struct psym_probe_options {
	// With either of the first two, nothing is taken from the running system.
	const char *kprobe_events, *uprobe_events, *kprobes_list;

	const char *const *modules; // files; for the lines of a function, one file or name
	size_t module_count;
	const char *program; // whose function's lines are meant
	const char *source_dir;
	bool json;

	const struct psym_store_options *store;
	const struct psym_diag *diag;
};

// `filter` is as perf's: patterns for EVENT or GROUP:EVENT, with ! & and |. "" keeps all.
struct psym_error *psym_probe_list(const struct psym_probe_options *options, const char *filter,
				   struct psym_buf *out);

// `range` is FUNCTION[@FILE][:FIRST[-LAST|+COUNT]], with lines counted from the function's.
struct psym_error *psym_probe_lines(const struct psym_probe_options *options, const char *range,
				    struct psym_buf *out);
