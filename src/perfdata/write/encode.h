// Lays out records and features in this machine's byte order, for the writer and for a capture.
// A buffer's failure is sticky, so callers check once.
#pragma once

#include "base/buf.h"
#include "perfdata/format/abi.h"

// perf_event_attr with room for what newer kernels have added.
union psym_attr {
	struct perf_event_attr fields;
	uint64_t words[18];
};

enum { PSYM_ATTR_CONFIG3_WORD = 16, PSYM_ATTR_CONFIG4_WORD = 17 };

struct psym_described_event {
	union psym_attr attr;
	const char *name;
	struct psym_span ids;
};

// All that a header says. The feature that names the events is made from `events`.
struct psym_description {
	const struct psym_described_event *events;
	size_t event_count;
	uint64_t feature_mask;
	struct psym_span features[PERF_FEATURE_COUNT];
};

static inline void encode_u32(struct psym_buf *out, uint32_t value)
{
	buf_bytes(out, &value, sizeof(value));
}

static inline void encode_u64(struct psym_buf *out, uint64_t value)
{
	buf_bytes(out, &value, sizeof(value));
}

// With its NUL, and more of them up to a multiple of 8 bytes, as in a record.
void psym_encode_text(struct psym_buf *out, const char *text);

// The same after its length, as in a feature.
void psym_encode_feature_string(struct psym_buf *out, const char *text);

// Gives the record's place, for psym_encode_record_end(), which pads it and fills in its size. That
// takes back a record that is too long for the format, and returns false.
size_t psym_encode_record_start(struct psym_buf *out, uint32_t type, uint16_t misc);
bool psym_encode_record_end(struct psym_buf *out, size_t start);

// The least size that holds every event's attributes. Old readers refuse what is longer than
// theirs.
uint32_t psym_encode_attr_size(const struct psym_description *description);
void psym_encode_attr(struct psym_buf *out, const union psym_attr *attr, uint32_t size);

// The contents of PERF_FEATURE_EVENT_DESC.
void psym_encode_event_names(struct psym_buf *out, const struct psym_description *description);

// A feature as the pipe format has it. One that is too long for a record is left out.
void psym_encode_feature_record(struct psym_buf *out, enum psym_feature feature,
				struct psym_span bytes);

// The start of perf's pipe format: the magic number, and the description as records. False if an
// event has more ids than a record holds.
MUST_CHECK bool psym_encode_pipe_header(struct psym_buf *out,
					const struct psym_description *description);
