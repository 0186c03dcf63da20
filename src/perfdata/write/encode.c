// Records, features, and the header of perf's pipe format.
#include "perfdata/write/encode.h"

enum { UPDATE_NAME = 2 };

static size_t padded(size_t size)
{
	return (size + 7) & ~(size_t)7;
}

void psym_encode_text(struct psym_buf *out, const char *text)
{
	size_t length = strlen(text);
	buf_bytes(out, text, length);
	psym_buf_fill(out, '\0', padded(length + 1) - length);
}

void psym_encode_feature_string(struct psym_buf *out, const char *text)
{
	encode_u32(out, (uint32_t)padded(strlen(text) + 1));
	psym_encode_text(out, text);
}

size_t psym_encode_record_start(struct psym_buf *out, uint32_t type, uint16_t misc)
{
	size_t start = out->size;
	struct perf_event_header header = { .type = type, .misc = misc };
	buf_bytes(out, &header, sizeof(header));
	return start;
}

bool psym_encode_record_end(struct psym_buf *out, size_t start)
{
	size_t size = padded(out->size - start);
	psym_buf_fill(out, '\0', size - (out->size - start));
	if (size > UINT16_MAX) {
		out->size = start;
		return false;
	}
	if (!out->failed)
		memcpy(out->data + start + offsetof(struct perf_event_header, size),
		       &(uint16_t){ (uint16_t)size }, sizeof(uint16_t));
	return true;
}

uint32_t psym_encode_attr_size(const struct psym_description *description)
{
	size_t words = PSYM_ATTR_CONFIG3_WORD;
	for (size_t i = 0; i < description->event_count; i++) {
		const union psym_attr *attr = &description->events[i].attr;
		for (size_t word = words; word < ARRAY_SIZE(attr->words); word++)
			if (attr->words[word])
				words = word + 1;
	}
	return (uint32_t)(words * sizeof(uint64_t));
}

void psym_encode_attr(struct psym_buf *out, const union psym_attr *attr, uint32_t size)
{
	union psym_attr sized = *attr;
	sized.fields.size = size;
	buf_bytes(out, &sized, size);
}

void psym_encode_event_names(struct psym_buf *out, const struct psym_description *description)
{
	uint32_t attr_size = psym_encode_attr_size(description);
	encode_u32(out, (uint32_t)description->event_count);
	encode_u32(out, attr_size);
	for (size_t i = 0; i < description->event_count; i++) {
		const struct psym_described_event *event = &description->events[i];
		psym_encode_attr(out, &event->attr, attr_size);
		encode_u32(out, (uint32_t)(event->ids.size / sizeof(uint64_t)));
		psym_encode_feature_string(out, event->name);
		buf_bytes(out, event->ids.data, event->ids.size);
	}
}

// The name has a record of its own, since the feature with all names may be too long for one.
static bool encode_event(struct psym_buf *out, const struct psym_described_event *event,
			 uint32_t attr_size)
{
	size_t start = psym_encode_record_start(out, PERF_RECORD_ATTR, 0);
	psym_encode_attr(out, &event->attr, attr_size);
	buf_bytes(out, event->ids.data, event->ids.size);
	if (!psym_encode_record_end(out, start))
		return false;
	if (!event->ids.size)
		return true;
	start = psym_encode_record_start(out, PERF_RECORD_EVENT_UPDATE, 0);
	encode_u64(out, UPDATE_NAME);
	buf_bytes(out, event->ids.data, sizeof(uint64_t));
	psym_encode_text(out, event->name);
	return psym_encode_record_end(out, start);
}

// The data lies after the record, so it has no limit.
static void encode_tracing_data(struct psym_buf *out, struct psym_span data)
{
	size_t start = psym_encode_record_start(out, PERF_RECORD_TRACING_DATA, 0);
	encode_u32(out, (uint32_t)padded(data.size));
	psym_encode_record_end(out, start);
	buf_bytes(out, data.data, data.size);
	psym_buf_fill(out, '\0', padded(data.size) - data.size);
}

void psym_encode_feature_record(struct psym_buf *out, enum psym_feature feature,
				struct psym_span bytes)
{
	// Some readers of files insist on a feature's exact size, so ours must be able to restore
	// it.
	uint16_t padding = (uint16_t)(padded(bytes.size) - bytes.size);
	size_t start = psym_encode_record_start(out, PERF_RECORD_FEATURE, padding);
	encode_u64(out, feature);
	buf_bytes(out, bytes.data, bytes.size);
	psym_encode_record_end(out, start);
}

bool psym_encode_pipe_header(struct psym_buf *out, const struct psym_description *description)
{
	encode_u64(out, PERF_MAGIC);
	encode_u64(out, PERF_PIPE_HEADER_SIZE);
	uint32_t attr_size = psym_encode_attr_size(description);
	for (size_t i = 0; i < description->event_count; i++)
		if (!encode_event(out, &description->events[i], attr_size))
			return false;
	AUTO_BUF names = { 0 };
	psym_encode_event_names(&names, description);
	out->failed |= names.failed;
	uint64_t mask = description->feature_mask;
	for (int feature = PERF_FEATURE_HOSTNAME; feature < PERF_FEATURE_COUNT; feature++) {
		if (feature == PERF_FEATURE_EVENT_DESC)
			psym_encode_feature_record(out, feature, buf_span(&names));
		else if (mask >> feature & 1)
			psym_encode_feature_record(out, feature, description->features[feature]);
	}
	if (mask >> PERF_FEATURE_TRACING_DATA & 1)
		encode_tracing_data(out, description->features[PERF_FEATURE_TRACING_DATA]);
	return true;
}
