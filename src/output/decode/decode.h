// Copies a kernel's log, and adds source lines, inlined calls and disassembly to it.
#pragma once

#include "base/sink.h"
#include "store/store.h"

struct psym_decode_options {
	const struct psym_store_options *store;
	const struct psym_diag *diag;
	bool inlines, code, full_paths;
};

// Writes what it has before it waits for more of `fd`, which `name` stands for in messages.
struct psym_error *psym_view_decode(const struct psym_decode_options *options, int fd,
				    const char *name, const struct psym_sink *sink);
