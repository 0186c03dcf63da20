// The parts of a perf.data, in the order in which they are written. writer.h has the layout.
#include "perfdata/write/writer.h"

#include <errno.h>
#include <unistd.h>
#include <zstd.h>

#include "base/cursor.h"
#include "base/sink.h"
#include "perfdata/write/encode.h"

enum {
	// Even if it does not shrink at all, this much fits in a record.
	COMPRESSED_AT_ONCE = 60000,
	// perf inflates each record into a buffer of this size, behind what is left of the last.
	INFLATED_ROOM = 528384,
	COMPRESSION_ZSTD = 1,
	BUILD_ID_FIELD = 24,
};

struct section {
	uint64_t offset, size;
};

struct file_header {
	uint64_t magic, size, attr_entry_size;
	struct section attrs, data, event_types;
	unsigned long features[256 / (8 * sizeof(long))];
};

_Static_assert(sizeof(struct file_header) == PERF_FILE_HEADER_SIZE, "it must have no padding");

struct psym_writer {
	struct psym_sink sink;
	struct psym_writer_options options;
	struct psym_described_event *events;
	struct psym_description description;
	struct psym_buf own_features[PERF_FEATURE_COUNT];
	struct file_header header;
	ZSTD_CCtx *zstd;
	struct psym_buf out; // on its way to the descriptor
	uint64_t size, plain_size; // of the file, and of the records before compression
	bool round_is_open;
};

static struct psym_error *write_bytes(struct psym_writer *writer, struct psym_span bytes)
{
	writer->size += bytes.size;
	return psym_sink_write(&writer->sink, bytes);
}

static struct psym_error *flush(struct psym_writer *writer)
{
	writer->size += writer->out.size;
	return psym_sink_flush(&writer->sink, &writer->out);
}

static struct psym_error *update_header(struct psym_writer *writer)
{
	if (writer->options.pipe)
		return NULL;
	ssize_t written = pwrite(writer->sink.fd, &writer->header, sizeof(writer->header), 0);
	return written == sizeof(writer->header) ?
		       NULL :
		       psym_error_system(written < 0 ? errno : ENOSPC, "%s", writer->sink.name);
}

static struct psym_error *end_data(struct psym_writer *writer)
{
	writer->header.data.size = writer->size - writer->header.data.offset;
	return update_header(writer);
}

// The buffer for a feature's new contents. The description follows at use_own_features().
static struct psym_buf *replace_feature(struct psym_writer *writer, enum psym_feature feature)
{
	writer->description.feature_mask |= 1ULL << feature;
	writer->own_features[feature].size = 0;
	return &writer->own_features[feature];
}

static void use_own_features(struct psym_writer *writer)
{
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++) {
		writer->out.failed |= writer->own_features[i].failed;
		if (writer->own_features[i].size)
			writer->description.features[i] = buf_span(&writer->own_features[i]);
	}
}

// A table with a section for each feature, and then their contents.
static void encode_features(struct psym_writer *writer)
{
	const struct psym_description *description = &writer->description;
	struct psym_buf *out = &writer->out;
	uint64_t all = description->feature_mask;
	uint64_t offset = writer->size + out->size +
			  (uint64_t)__builtin_popcountll(all) * sizeof(struct section);
	for (uint64_t mask = all; mask; mask &= mask - 1) {
		uint64_t size = description->features[__builtin_ctzll(mask)].size;
		encode_u64(out, offset);
		encode_u64(out, size);
		offset += size;
	}
	for (uint64_t mask = all; mask; mask &= mask - 1) {
		struct psym_span bytes = description->features[__builtin_ctzll(mask)];
		buf_bytes(out, bytes.data, bytes.size);
	}
}

static void encode_events(struct psym_writer *writer)
{
	const struct psym_description *description = &writer->description;
	struct psym_buf *out = &writer->out;
	uint64_t ids_offset = out->size;
	for (size_t i = 0; i < description->event_count; i++)
		buf_bytes(out, writer->events[i].ids.data, writer->events[i].ids.size);
	uint32_t attr_size = psym_encode_attr_size(description);
	writer->header.attr_entry_size = attr_size + sizeof(struct section);
	writer->header.attrs = (struct section){ out->size, writer->header.attr_entry_size *
								    description->event_count };
	for (size_t i = 0; i < description->event_count; i++) {
		psym_encode_attr(out, &writer->events[i].attr, attr_size);
		encode_u64(out, ids_offset);
		encode_u64(out, writer->events[i].ids.size);
		ids_offset += writer->events[i].ids.size;
	}
}

static void encode_file_start(struct psym_writer *writer)
{
	struct psym_buf *out = &writer->out;
	writer->header =
		(struct file_header){ .magic = PERF_MAGIC, .size = sizeof(writer->header) };
	buf_bytes(out, &writer->header, sizeof(writer->header));
	encode_u64(out, PSYM_EARLY_FEATURES_MAGIC);
	encode_u64(out, writer->description.feature_mask);
	encode_features(writer);
	psym_buf_fill(out, '\0', -out->size & 7);
	encode_events(writer);
	writer->header.data.offset = out->size;
}

static void describe_compression(struct psym_writer *writer)
{
	struct psym_buf *feature = replace_feature(writer, PERF_FEATURE_COMPRESSED);
	uint64_t stored = writer->header.data.size;
	encode_u32(feature, 0); // the version
	encode_u32(feature, COMPRESSION_ZSTD);
	encode_u32(feature, (uint32_t)writer->options.zstd_level);
	encode_u32(feature, stored ? (uint32_t)((writer->plain_size + stored / 2) / stored) : 0);
	encode_u32(feature, INFLATED_ROOM);
}

static bool take_description(struct psym_writer *writer, const struct psym_header *header)
{
	writer->events = calloc(header->events.count, sizeof(*writer->events));
	if (!writer->events)
		return false;
	for (size_t i = 0; i < header->events.count; i++) {
		const struct psym_event *event = header->events.data[i];
		struct psym_described_event *own = &writer->events[i];
		*own = (struct psym_described_event){ .name = event->name, .ids = event->ids };
		memcpy(&own->attr, event->attr.data, min_u64(event->attr.size, sizeof(own->attr)));
		if (writer->options.edit_attr)
			writer->options.edit_attr(writer->options.context, &own->attr.fields);
	}
	// These tell how the source's records were stored.
	uint64_t of_source = 1ULL << PERF_FEATURE_COMPRESSED | 1ULL << PERF_FEATURE_DIR_FORMAT;
	writer->description = (struct psym_description){ writer->events, header->events.count,
							 header->feature_mask & ~of_source };
	memcpy(writer->description.features, header->features, sizeof(header->features));
	psym_encode_event_names(replace_feature(writer, PERF_FEATURE_EVENT_DESC),
				&writer->description);
	return true;
}

static bool start_compression(struct psym_writer *writer)
{
	describe_compression(writer);
	writer->zstd = ZSTD_createCCtx();
	return writer->zstd &&
	       !ZSTD_isError(ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel,
						    writer->options.zstd_level));
}

struct psym_error *psym_writer_create(int fd, const char *name, const struct psym_header *header,
				      const struct psym_writer_options *options,
				      struct psym_writer **ret)
{
	if (header->swap)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED,
				   "%s: records of another byte order cannot be written", name);
	CLEANUP(psym_writer_destroy_guard) struct psym_writer *writer = calloc(1, sizeof(*writer));
	if (!writer)
		return psym_out_of_memory();
	writer->sink = sink_of_fd(fd, name);
	writer->options = *options;
	if (!take_description(writer, header) ||
	    (options->zstd_level && !start_compression(writer)))
		return psym_out_of_memory();
	use_own_features(writer);
	if (!options->pipe)
		encode_file_start(writer);
	else if (!psym_encode_pipe_header(&writer->out, &writer->description))
		return psym_errorf(PSYM_ERROR_LIMIT, "%s: an event has too many ids for a pipe",
				   name);
	struct psym_error *err = flush(writer);
	if (err || (err = update_header(writer)))
		return err;
	*ret = take_ptr(writer);
	return NULL;
}

void psym_writer_destroy(struct psym_writer *writer)
{
	if (!writer)
		return;
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
		psym_buf_free(&writer->own_features[i]);
	psym_buf_free(&writer->out);
	ZSTD_freeCCtx(writer->zstd);
	free(writer->events);
	free(writer);
}

// One record that continues the zstd stream. It is not padded, since it states no other size.
static struct psym_error *encode_compressed(struct psym_writer *writer, struct psym_span plain)
{
	char *record = buf_reserve(&writer->out, UINT16_MAX);
	if (!record)
		return psym_out_of_memory();
	ZSTD_inBuffer in = { plain.data, plain.size, 0 };
	ZSTD_outBuffer out = { record, UINT16_MAX, PERF_RECORD_HEADER_SIZE };
	// It has room for all, so only want of memory can leave any behind.
	if (ZSTD_compressStream2(writer->zstd, &out, &in, ZSTD_e_flush))
		return psym_out_of_memory();
	struct perf_event_header header = { PERF_RECORD_COMPRESSED, 0, (uint16_t)out.pos };
	memcpy(record, &header, sizeof(header));
	buf_commit(&writer->out, record + out.pos);
	return NULL;
}

// Ends between two records if it can, as not every reader joins the halves of one.
static size_t piece_size(struct psym_span records, size_t *next_record)
{
	size_t end = *next_record;
	while (end + PERF_RECORD_HEADER_SIZE <= records.size) {
		size_t size = max_u64(load_u16(records.data + end + 6, false), 8);
		if (end && end + size > COMPRESSED_AT_ONCE)
			break;
		end += size;
	}
	size_t taken = min_u64(min_u64(end ? end : records.size, COMPRESSED_AT_ONCE), records.size);
	*next_record = end > taken ? end - taken : 0;
	return taken;
}

static struct psym_error *write_compressed(struct psym_writer *writer, struct psym_span records)
{
	for (size_t next_record = 0; records.size;) {
		size_t size = piece_size(records, &next_record);
		struct psym_error *err = encode_compressed(writer, span_slice(records, 0, size));
		if (err)
			return err;
		records = span_slice(records, size, records.size - size);
	}
	return flush(writer);
}

struct psym_error *psym_writer_write(struct psym_writer *writer, struct psym_span records)
{
	if (!records.size)
		return NULL;
	writer->round_is_open = true;
	writer->plain_size += records.size;
	struct psym_error *err = writer->zstd ? write_compressed(writer, records) :
						write_bytes(writer, records);
	return err ? err : end_data(writer);
}

static struct psym_error *write_round(struct psym_writer *writer)
{
	writer->round_is_open = false;
	psym_encode_record_end(&writer->out, psym_encode_record_start(
						     &writer->out, PERF_RECORD_FINISHED_ROUND, 0));
	return flush(writer);
}

struct psym_error *psym_writer_end_round(struct psym_writer *writer)
{
	return writer->round_is_open ? write_round(writer) : NULL;
}

struct psym_error *psym_writer_add_build_id(struct psym_writer *writer, const char *path,
					    const struct psym_build_id *id,
					    enum psym_cpumode cpumode)
{
	struct psym_buf *out = writer->options.pipe ? &writer->out :
						      &writer->own_features[PERF_FEATURE_BUILD_ID];
	uint8_t field[BUILD_ID_FIELD] = { 0 };
	uint8_t size = (uint8_t)min_u64(id->size, PERF_BUILD_ID_SIZE);
	memcpy(field, id->bytes, size);
	field[PERF_BUILD_ID_SIZE] = size;
	size_t start = psym_encode_record_start(out, PERF_RECORD_BUILD_ID,
						(uint16_t)(cpumode | PERF_MISC_BUILD_ID_SIZE));
	encode_u32(out, UINT32_MAX); // the pid that means the host
	buf_bytes(out, field, sizeof(field));
	psym_encode_text(out, path);
	psym_encode_record_end(out, start);
	writer->description.feature_mask |= 1ULL << PERF_FEATURE_BUILD_ID;
	return out->failed ? psym_out_of_memory() : flush(writer);
}

struct psym_error *psym_writer_set_feature(struct psym_writer *writer, enum psym_feature feature,
					   struct psym_span bytes)
{
	if (!writer->options.pipe) {
		struct psym_buf *own = replace_feature(writer, feature);
		writer->description.features[feature] = (struct psym_span){ 0 };
		buf_bytes(own, bytes.data, bytes.size);
		return own->failed ? psym_out_of_memory() : NULL;
	}
	psym_encode_feature_record(&writer->out, feature, bytes);
	return flush(writer);
}

struct psym_error *psym_writer_finish(struct psym_writer *writer, uint64_t first_time,
				      uint64_t last_time)
{
	// Also without records: perf takes an empty data section for a sign of a killed recorder.
	struct psym_error *err = write_round(writer);
	if (err || writer->options.pipe || (err = end_data(writer)))
		return err;
	if (last_time) {
		struct psym_buf *times = replace_feature(writer, PERF_FEATURE_SAMPLE_TIME);
		encode_u64(times, first_time);
		encode_u64(times, last_time);
	}
	if (writer->zstd)
		describe_compression(writer);
	use_own_features(writer);
	encode_features(writer);
	if ((err = flush(writer)))
		return err;
	enum { LONG_BITS = 8 * sizeof(long) };
	for (size_t i = 0; i < PERF_FEATURE_COUNT; i++)
		if (writer->description.feature_mask >> i & 1)
			writer->header.features[i / LONG_BITS] |= 1UL << i % LONG_BITS;
	return update_header(writer);
}

uint64_t psym_writer_size(const struct psym_writer *writer)
{
	return writer->size;
}
