#include <ctype.h>
#include <libdeflate.h>

#include "base/escape.h"
#include "base/table.h"
#include "output/export/export.h"
#include "output/export/protobuf.h"
#include "output/merged/events.h"
#include "output/merged/paths.h"

// The field numbers of profile.proto.
enum {
	PROFILE_SAMPLE_TYPE = 1,
	PROFILE_SAMPLE = 2,
	PROFILE_MAPPING = 3,
	PROFILE_LOCATION = 4,
	PROFILE_FUNCTION = 5,
	PROFILE_STRING_TABLE = 6,
	PROFILE_TIME_NANOS = 9,
	PROFILE_DURATION_NANOS = 10,
	PROFILE_PERIOD_TYPE = 11,
	PROFILE_PERIOD = 12,
	PROFILE_DEFAULT_SAMPLE_TYPE = 14,
};
enum { VALUE_TYPE_TYPE = 1, VALUE_TYPE_UNIT = 2 };
enum { SAMPLE_LOCATION_ID = 1, SAMPLE_VALUE = 2, SAMPLE_LABEL = 3 };
enum { LABEL_KEY = 1, LABEL_STR = 2, LABEL_NUM = 3 };
enum {
	MAPPING_ID = 1,
	MAPPING_MEMORY_LIMIT = 3,
	MAPPING_FILENAME = 5,
	MAPPING_BUILD_ID = 6,
	MAPPING_HAS_FUNCTIONS = 7,
	MAPPING_HAS_FILENAMES = 8,
	MAPPING_HAS_LINE_NUMBERS = 9,
	MAPPING_HAS_INLINE_FRAMES = 10,
};
enum { LOCATION_ID = 1, LOCATION_MAPPING_ID = 2, LOCATION_ADDRESS = 3, LOCATION_LINE = 4 };
enum { LINE_FUNCTION_ID = 1, LINE_LINE = 2 };
enum { FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SYSTEM_NAME = 3, FUNCTION_FILENAME = 4 };

enum { GZIP_LEVEL = 3 };

// What the locations say of a mapping.
struct extent {
	uint64_t limit, samples;
	bool has_lines, has_inlines;
};

// An id in the profile is one more than ours, since 0 means none.
struct writer {
	const struct psym_merged *merged;
	struct psym_buf out, message, field, text;
	struct psym_intern strings; // the string table
	struct psym_table string_ids; // by the address of the unescaped text
	struct psym_intern functions; // the fields after the id, encoded
	struct extent *extents; // by mapping
	VECTOR(uint32_t) events; // those that have columns
};

static void free_writer(struct writer *writer)
{
	psym_buf_free(&writer->out);
	psym_buf_free(&writer->message);
	psym_buf_free(&writer->field);
	psym_buf_free(&writer->text);
	psym_intern_free(&writer->strings);
	psym_table_free(&writer->string_ids);
	psym_intern_free(&writer->functions);
	free(writer->extents);
	vector_free(&writer->events);
}

static uint32_t take_text(struct writer *writer)
{
	const char *text = psym_buf_text(&writer->text);
	uint32_t id = psym_intern(&writer->strings, text, strlen(text));
	writer->out.failed |= writer->text.failed || id == PSYM_NO_ID;
	writer->text.size = 0;
	return id;
}

// Escaped, as proto3 wants UTF-8 and pprof prints names to a terminal. `text` must last.
static uint64_t string_id(struct writer *writer, const char *text)
{
	uint64_t known = table_number(&writer->string_ids, (uintptr_t)text);
	if (!known) {
		psym_escape_text(&writer->text, text);
		known = (uint64_t)take_text(writer) + 1;
		writer->out.failed |=
			!psym_table_set_number(&writer->string_ids, (uintptr_t)text, known);
	}
	return known - 1;
}

// Only letters, digits and underscores: Pyroscope refuses a hyphen, and it and Parca join the parts
// of a profile's type with colons.
static uint32_t type_name(struct writer *writer, const char *event_name, const char *suffix)
{
	for (const char *at = event_name; *at; at++)
		buf_char(&writer->text, isascii(*at) && isalnum(*at) ? *at : '_');
	buf_string(&writer->text, suffix);
	return take_text(writer);
}

static void write_value_type(struct writer *writer, unsigned int field, uint32_t name, bool is_time)
{
	proto_number(&writer->message, VALUE_TYPE_TYPE, name);
	proto_number(&writer->message, VALUE_TYPE_UNIT,
		     string_id(writer, is_time ? "nanoseconds" : "count"));
	proto_nest(&writer->out, field, &writer->message);
}

static uint64_t to_int64(uint64_t value)
{
	return min_u64(value, INT64_MAX);
}

static void write_types(struct writer *writer)
{
	const struct psym_merged *merged = writer->merged;
	uint32_t main_id = psym_merged_main_event(merged);
	for (uint32_t id = 0; id < merged->events.count; id++) {
		const struct psym_merged_event *event = &merged->events.data[id];
		if (!event->total.samples && id != main_id)
			continue;
		writer->out.failed |= !vector_push(&writer->events, id);
		write_value_type(writer, PROFILE_SAMPLE_TYPE,
				 type_name(writer, event->name, "_samples"), false);
		write_value_type(writer, PROFILE_SAMPLE_TYPE, type_name(writer, event->name, ""),
				 event->is_time);
	}
	const struct psym_merged_event *event = &merged->events.data[main_id];
	uint32_t name = type_name(writer, event->name, "");
	proto_number(&writer->out, PROFILE_DEFAULT_SAMPLE_TYPE, name);
	write_value_type(writer, PROFILE_PERIOD_TYPE, name, event->is_time);
	proto_number(&writer->out, PROFILE_PERIOD,
		     to_int64(event->total.period / max_u64(event->total.samples, 1)));
	proto_number(&writer->out, PROFILE_TIME_NANOS, (uint64_t)merged->start_ns);
	proto_number(&writer->out, PROFILE_DURATION_NANOS, to_int64(merged->duration_ns));
}

static void write_label(struct writer *writer, const char *key, unsigned int field, uint64_t value)
{
	proto_number(&writer->field, LABEL_KEY, string_id(writer, key));
	proto_number(&writer->field, field, value);
	proto_nest(&writer->message, SAMPLE_LABEL, &writer->field);
}

static void write_sample(struct writer *writer, const struct psym_path *path, uint32_t event)
{
	uint32_t depth = path->length - 1;
	for (uint32_t i = depth; i--;)
		proto_varint(&writer->field, (uint64_t)path->keys[i] + 1);
	proto_nest(&writer->message, SAMPLE_LOCATION_ID, &writer->field);
	vector_for_each(column, &writer->events) {
		proto_varint(&writer->field, *column == event ? path->sides[0].samples : 0);
		proto_varint(&writer->field,
			     *column == event ? to_int64(path->sides[0].period) : 0);
	}
	proto_nest(&writer->message, SAMPLE_VALUE, &writer->field);

	const struct psym_merged_thread *thread = merged_thread(writer->merged, path->keys[depth]);
	write_label(writer, "comm", LABEL_STR, string_id(writer, thread->comm));
	if (thread->pid > 0)
		write_label(writer, "pid", LABEL_NUM, (uint64_t)thread->pid);
	if (thread->tid > 0)
		write_label(writer, "tid", LABEL_NUM, (uint64_t)thread->tid);
	proto_nest(&writer->out, PROFILE_SAMPLE, &writer->message);

	for (uint32_t i = 0; i < depth; i++) {
		uint32_t mapping = merged_location(writer->merged, path->keys[i])->mapping;
		if (mapping != PSYM_NO_ID)
			writer->extents[mapping].samples += path->sides[0].samples;
	}
}

static void write_samples(struct writer *writer, uint32_t event)
{
	struct psym_path_options options = { .event = event,
					     .by_location = true,
					     .by_thread = true };
	AUTO_PATHS paths = { 0 };
	writer->out.failed |= !psym_merged_paths_build(&paths, writer->merged, &options);
	vector_for_each(path, &paths.items)
		write_sample(writer, path, event);
}

// Without a system name pprof leaves a name alone; with an equal one it would simplify it.
static uint64_t function_id(struct writer *writer, const struct psym_site *site)
{
	const struct psym_label *label = merged_label(writer->merged, site->label);
	proto_number(&writer->field, FUNCTION_NAME, string_id(writer, label->name));
	proto_number(&writer->field, FUNCTION_SYSTEM_NAME, string_id(writer, label->linkage_name));
	proto_number(&writer->field, FUNCTION_FILENAME, string_id(writer, site->file));
	uint32_t id = psym_intern(&writer->functions, writer->field.data, writer->field.size);
	writer->out.failed |= id == PSYM_NO_ID;
	writer->field.size = 0;
	return (uint64_t)id + 1;
}

static void write_location(struct writer *writer, uint32_t id)
{
	const struct psym_location *location = merged_location(writer->merged, id);
	proto_number(&writer->message, LOCATION_ID, (uint64_t)id + 1);
	bool has_lines = false;
	for (uint32_t i = location->site_count; i--;) {
		const struct psym_site *site = merged_site(writer->merged, location->sites[i]);
		uint64_t function = function_id(writer, site);
		proto_number(&writer->field, LINE_FUNCTION_ID, function);
		proto_number(&writer->field, LINE_LINE, site->line);
		proto_nest(&writer->message, LOCATION_LINE, &writer->field);
		has_lines |= site->line != 0;
	}
	if (location->mapping != PSYM_NO_ID) {
		proto_number(&writer->message, LOCATION_MAPPING_ID,
			     (uint64_t)location->mapping + 1);
		proto_number(&writer->message, LOCATION_ADDRESS, location->offset);
		struct extent *extent = &writer->extents[location->mapping];
		extent->limit = max_u64(extent->limit, add_saturated(location->offset, 1));
		extent->has_lines |= has_lines;
		extent->has_inlines |= location->site_count > 1;
	}
	proto_nest(&writer->out, PROFILE_LOCATION, &writer->message);
}

// Every mapping starts at address 0, so that an address is an offset in its object, wherever each
// process had it loaded. With has_functions, pprof does not look for the file.
static void write_mapping(struct writer *writer, uint32_t id)
{
	const struct psym_mapping *mapping = merged_mapping(writer->merged, id);
	const struct extent *extent = &writer->extents[id];
	struct psym_buf *message = &writer->message;
	proto_number(message, MAPPING_ID, (uint64_t)id + 1);
	proto_number(message, MAPPING_MEMORY_LIMIT, extent->limit);
	proto_number(message, MAPPING_FILENAME, string_id(writer, mapping->path));
	proto_number(message, MAPPING_BUILD_ID, string_id(writer, mapping->build_id));
	proto_number(message, MAPPING_HAS_FUNCTIONS, true);
	proto_number(message, MAPPING_HAS_FILENAMES, extent->has_lines);
	proto_number(message, MAPPING_HAS_LINE_NUMBERS, extent->has_lines);
	proto_number(message, MAPPING_HAS_INLINE_FRAMES, extent->has_inlines);
	proto_nest(&writer->out, PROFILE_MAPPING, message);
}

// The first mapping is taken for the main program: that is the busiest file that is no library.
static void write_mappings(struct writer *writer)
{
	uint32_t count = merged_mapping_count(writer->merged), first = 0;
	uint64_t most = 0;
	for (uint32_t id = 0; id < count; id++) {
		const char *path = merged_mapping(writer->merged, id)->path,
			   *name = base_name(path);
		bool is_program = path[0] == '/' && !strstr(name, ".so") && !strstr(name, ".ko") &&
				  !ends_with(name, ".map");
		if (is_program && writer->extents[id].samples > most) {
			most = writer->extents[id].samples;
			first = id;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		write_mapping(writer, (first + i) % count);
}

static void write_tables(struct writer *writer)
{
	for (size_t id = 0; id < writer->functions.items.count; id++) {
		struct psym_span fields = writer->functions.items.data[id];
		proto_number(&writer->message, FUNCTION_ID, id + 1);
		buf_bytes(&writer->message, fields.data, fields.size);
		proto_nest(&writer->out, PROFILE_FUNCTION, &writer->message);
	}
	vector_for_each(text, &writer->strings.items)
		proto_bytes(&writer->out, PROFILE_STRING_TABLE, *text);
}

DEFINE_GUARD(struct libdeflate_compressor, libdeflate_free_compressor)

static struct psym_error *write_gzipped(const struct psym_sink *sink, struct psym_span bytes)
{
	CLEANUP(libdeflate_free_compressor_guard)
	struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);
	size_t bound = compressor ? libdeflate_gzip_compress_bound(compressor, bytes.size) : 0;
	AUTO_FREE uint8_t *packed = bound ? malloc(bound) : NULL;
	if (!packed)
		return psym_out_of_memory();
	size_t size = libdeflate_gzip_compress(compressor, bytes.data, bytes.size, packed, bound);
	return psym_sink_write(sink, (struct psym_span){ packed, size });
}

struct psym_error *psym_export_pprof(const struct psym_merged *merged, const struct psym_sink *sink)
{
	CLEANUP(free_writer) struct writer writer = { .merged = merged };
	writer.extents = calloc(merged_mapping_count(merged) + 1, sizeof(*writer.extents));
	if (!writer.extents)
		return psym_out_of_memory();
	string_id(&writer, ""); // the table must start with it
	write_types(&writer);
	vector_for_each(event, &writer.events)
		write_samples(&writer, *event);
	for (uint32_t id = 0; id < merged_location_count(merged); id++)
		write_location(&writer, id);
	write_mappings(&writer);
	write_tables(&writer);
	return writer.out.failed ? psym_out_of_memory() :
				   write_gzipped(sink, buf_span(&writer.out));
}
