// libtraceevent trusts formats and payloads as it would a running kernel. These come from a file.
#pragma once

#include "base/text.h"

struct tep_event;
struct tep_format_field;

// How many readable bytes must follow a payload: offsets and lengths within it have 16 bits.
enum { PSYM_TRACE_SLACK = 256 << 10 };

// The start of a `format` file up to its "print fmt:", if that part is well formed, else nothing.
struct psym_text psym_trace_checked_fields(struct psym_text format);

// Whether the library can parse the whole file, given those `fields`. No other thread may be
// running: a child process finds out, and would wait for ever on a lock that such a thread held.
bool psym_trace_check_print_format(struct psym_text format, struct psym_text fields,
				   const char *system);

// What a field holds, or points to within the payload. No data if that lies outside.
struct psym_span psym_trace_field_bytes(const struct tep_format_field *field,
					struct psym_span payload);

// Whether a payload holds each of the event's fields.
bool psym_trace_check_payload(const struct tep_event *event, struct psym_span payload);

// Whether, for such a payload, the print format stays within the slack and a worker's stack, and
// never divides by zero.
bool psym_trace_check_arguments(const struct tep_event *event, const uint8_t *payload);
