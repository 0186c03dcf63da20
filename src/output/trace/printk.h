// Follows a tracepoint's format string, as the kernel's printk does, with perf's spelling where the
// two differ.
#pragma once

#include "base/buf.h"
#include "output/trace/expression.h"

// What lies outside the payload.
struct psym_printk_kernel {
	// The constant string at an address; no data if it is not known.
	struct psym_span (*string_at)(void *context, uint64_t addr);
	// The function that holds an address, or NULL.
	const char *(*function_at)(void *context, uint64_t addr, uint64_t *offset);
	void *context;
};

// Appends text that is not yet escaped. If `eval` fails, the text is of no use.
void psym_printk(struct psym_buf *out, struct psym_eval *eval, const struct psym_expr *format,
		 const struct psym_printk_kernel *kernel);
