// How every view writes a frame's names. All of it is escaped.
#pragma once

#include "base/buf.h"
#include "object/frame.h"

// Follows a name that is only the best of several candidates.
#define PSYM_UNCERTAIN_MARK " (uncertain)"

// The object as `perf script` shows it.
void psym_print_object(struct psym_buf *out, const struct psym_frame *frame);

// The same, but the kernel's image by the path of its vmlinux or kcore, if it has one.
void psym_print_object_file(struct psym_buf *out, const struct psym_store *store,
			    const struct psym_frame *frame);

// "function", or "[unknown]".
void psym_print_function(struct psym_buf *out, const struct psym_function *function);

// "+0x1f", for an address `addr_bias` bytes past the frame's place. Nothing if it has no name.
void psym_print_function_offset(struct psym_buf *out, const struct psym_frame *frame,
				unsigned int addr_bias);
