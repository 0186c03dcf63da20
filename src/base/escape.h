// Writes untrusted names so that they stay text.
#pragma once

#include "base/buf.h"

// For terminals and line-based formats. Control characters, the marks that reorder or break lines,
// and bytes that are not UTF-8 become \xNN. The result is valid UTF-8 on one line.
void psym_escape_text(struct psym_buf *buf, const char *text);
void psym_escape_bytes(struct psym_buf *buf, const void *bytes, size_t size);

// A JSON string with its quotes, or null for NULL. A byte that is not UTF-8 becomes the text \xNN.
void psym_escape_json(struct psym_buf *buf, const char *text);
