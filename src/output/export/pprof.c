// A gzipped profile.proto, with every location named.
#include <ctype.h>
#include <libdeflate.h>

#include "base/escape.h"
#include "base/table.h"
#include "model/events.h"
#include "model/merge.h"
#include "output/export/export.h"
#include "output/export/protobuf.h"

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

// The objects of one path and build id, and what the locations say of them.
struct mapping {
	const struct psym_profile_object *object;
	uint64_t limit, samples;
	bool has_lines, has_inlines;
};

// An id in the file is one more than an index here, since 0 means none.
struct writer {
	const struct psym_profile *profile;
	struct psym_buf out, message, field, text;
	struct psym_intern strings; // the string table
	struct psym_table string_ids; // by the address of the unescaped text
	struct psym_intern functions; // the fields after the id, encoded
	struct psym_merged_threads threads;
	VECTOR(uint32_t) events; // those that have columns

	uint32_t mapping_count;
	uint32_t *mapping_ids; // by object; 0 for PSYM_NO_OBJECT
	struct mapping *mappings; // by id

	// A location is a frame, which its innermost site stands for.
	uint32_t *site_keys; // equal for like sites of several inputs
	uint32_t *location_ids; // by key; 0 until a sample has it
	VECTOR(uint32_t) locations;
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
	psym_merged_threads_free(&writer->threads);
	vector_free(&writer->events);
	free(writer->mapping_ids);
	free(writer->mappings);
	free(writer->site_keys);
	free(writer->location_ids);
	vector_free(&writer->locations);
}

static int compare_texts(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

// PSYM_NO_OBJECT comes first, and alone.
static int compare_objects(uint32_t left, uint32_t right, void *context)
{
	const struct psym_profile_object *all = context, *a = &all[left], *b = &all[right];
	return compare_u64(left != PSYM_NO_OBJECT, right != PSYM_NO_OBJECT) ?:
		       compare_texts(a->path, b->path)			    ?:
		       compare_texts(a->build_id, b->build_id);
}

static uint32_t mapping_id(const struct writer *writer, const struct psym_profile_site *site)
{
	return writer->mapping_ids[site_function(writer->profile, site)->object];
}

static int compare_sites(uint32_t left, uint32_t right, void *context)
{
	const struct writer *writer = context;
	const struct psym_profile *profile = writer->profile;
	int order = 0;
	while (!order && left != right) {
		const struct psym_profile_site *a = profile_site(profile, left),
					       *b = profile_site(profile, right);
		const struct psym_profile_function *x = site_function(profile, a),
						   *y = site_function(profile, b);
		order = compare_u64(mapping_id(writer, a), mapping_id(writer, b)) ?:
				compare_u64(a->offset, b->offset)		  ?:
				compare_u64(a->depth, b->depth)			  ?:
				compare_texts(x->name, y->name)			  ?:
				compare_texts(x->linkage_name, y->linkage_name)	  ?:
				compare_u64(a->line, b->line)			  ?:
				compare_texts(a->file, b->file);
		left = a->caller;
		right = b->caller;
	}
	return order;
}

static bool init_writer(struct writer *writer, const struct psym_profile *profile)
{
	uint32_t objects = (uint32_t)profile->objects.count, sites = (uint32_t)profile->sites.count;
	*writer = (struct writer){
		.profile = profile,
		.mapping_ids = calloc(objects, sizeof(*writer->mapping_ids)),
		.mappings = calloc(objects, sizeof(*writer->mappings)),
		.site_keys = calloc(sites, sizeof(*writer->site_keys)),
		.location_ids = calloc(sites, sizeof(*writer->location_ids)),
	};
	if (!writer->mapping_ids || !writer->mappings || !writer->site_keys ||
	    !writer->location_ids)
		return false;
	writer->mapping_count = psym_rank_ids(objects, compare_objects, profile->objects.data,
					      writer->mapping_ids, NULL);
	if (writer->mapping_count == PSYM_NO_ID)
		return false;
	for (uint32_t id = 0; id < objects; id++)
		writer->mappings[writer->mapping_ids[id]].object = &profile->objects.data[id];
	return psym_rank_ids(sites, compare_sites, writer, writer->site_keys, NULL) != PSYM_NO_ID &&
	       psym_merged_threads_init(&writer->threads, profile);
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
	const struct psym_profile *profile = writer->profile;
	uint32_t main_id = psym_profile_main_event(profile);
	for (uint32_t id = 0; id < profile->events.count; id++) {
		const struct psym_profile_event *event = &profile->events.data[id];
		if (!event->total.samples && id != main_id)
			continue;
		writer->out.failed |= !vector_push(&writer->events, id);
		write_value_type(writer, PROFILE_SAMPLE_TYPE,
				 type_name(writer, event->name, "_samples"), false);
		write_value_type(writer, PROFILE_SAMPLE_TYPE, type_name(writer, event->name, ""),
				 event->is_time);
	}
	const struct psym_profile_event *event = &profile->events.data[main_id];
	uint32_t name = type_name(writer, event->name, "");
	proto_number(&writer->out, PROFILE_DEFAULT_SAMPLE_TYPE, name);
	write_value_type(writer, PROFILE_PERIOD_TYPE, name, event->is_time);
	proto_number(&writer->out, PROFILE_PERIOD,
		     to_int64(event->total.period / max_u64(event->total.samples, 1)));
}

// From the start of the earliest recording, and as long as all together.
static void write_time(struct writer *writer)
{
	uint64_t start = 0, duration = 0;
	vector_for_each(input, &writer->profile->inputs) {
		if (input->start_ns && (!start || (uint64_t)input->start_ns < start))
			start = (uint64_t)input->start_ns;
		duration = add_saturated(duration, input->duration_ns);
	}
	proto_number(&writer->out, PROFILE_TIME_NANOS, start);
	proto_number(&writer->out, PROFILE_DURATION_NANOS, to_int64(duration));
}

static void write_label(struct writer *writer, const char *key, unsigned int field, uint64_t value)
{
	proto_number(&writer->field, LABEL_KEY, string_id(writer, key));
	proto_number(&writer->field, field, value);
	proto_nest(&writer->message, SAMPLE_LABEL, &writer->field);
}

// Ids are dense, as some readers want.
static uint32_t location_id(struct writer *writer, uint32_t site)
{
	uint32_t *id = &writer->location_ids[writer->site_keys[site]];
	if (!*id) {
		writer->out.failed |= !vector_push(&writer->locations, site);
		*id = (uint32_t)writer->locations.count;
	}
	return *id;
}

static void write_sample(struct writer *writer, const struct psym_path *path, uint32_t event)
{
	for (uint32_t left = path->length; left;) {
		const struct psym_profile_site *site =
			profile_site(writer->profile, path->sites[left - 1]);
		proto_varint(&writer->field, location_id(writer, path->sites[left - 1]));
		writer->mappings[mapping_id(writer, site)].samples += path->weight.samples;
		left -= site->depth + 1;
	}
	proto_nest(&writer->message, SAMPLE_LOCATION_ID, &writer->field);
	vector_for_each(column, &writer->events) {
		proto_varint(&writer->field, *column == event ? path->weight.samples : 0);
		proto_varint(&writer->field, *column == event ? to_int64(path->weight.period) : 0);
	}
	proto_nest(&writer->message, SAMPLE_VALUE, &writer->field);

	const struct psym_merged_thread *thread = &writer->threads.items.data[path->leaf];
	write_label(writer, "comm", LABEL_STR, string_id(writer, thread->comm));
	if (thread->pid > 0)
		write_label(writer, "pid", LABEL_NUM, (uint64_t)thread->pid);
	if (thread->tid > 0)
		write_label(writer, "tid", LABEL_NUM, (uint64_t)thread->tid);
	proto_nest(&writer->out, PROFILE_SAMPLE, &writer->message);
}

static void write_samples(struct writer *writer, uint32_t event)
{
	struct psym_selection selection = psym_selection_of(event);
	struct psym_path_query query = { &selection, writer->site_keys, psym_merged_threads_tag,
					 &writer->threads };
	AUTO_PATHS paths;
	if (!psym_paths_init(&paths, writer->profile, &query)) {
		writer->out.failed = true;
		return;
	}
	vector_for_each(path, &paths.items) {
		paths_prefetch(&paths, path);
		write_sample(writer, path, event);
	}
}

// Without a system name pprof leaves a name alone; with an equal one it would simplify it.
static uint64_t function_id(struct writer *writer, const struct psym_profile_site *site)
{
	const struct psym_profile_function *function = site_function(writer->profile, site);
	proto_number(&writer->field, FUNCTION_NAME, string_id(writer, function->name));
	proto_number(&writer->field, FUNCTION_SYSTEM_NAME,
		     string_id(writer, function->linkage_name));
	proto_number(&writer->field, FUNCTION_FILENAME, string_id(writer, site->file ?: ""));
	uint32_t id = psym_intern(&writer->functions, writer->field.data, writer->field.size);
	writer->out.failed |= id == PSYM_NO_ID;
	writer->field.size = 0;
	return (uint64_t)id + 1;
}

static void write_location(struct writer *writer, size_t index)
{
	uint32_t innermost = writer->locations.data[index];
	const struct psym_profile_site *frame = profile_site(writer->profile, innermost), *site;
	struct mapping *mapping = &writer->mappings[mapping_id(writer, frame)];
	proto_number(&writer->message, LOCATION_ID, index + 1);
	for (uint32_t id = innermost; id != PSYM_NO_ID; id = site->caller) {
		site = profile_site(writer->profile, id);
		uint64_t function = function_id(writer, site);
		proto_number(&writer->field, LINE_FUNCTION_ID, function);
		proto_number(&writer->field, LINE_LINE, site->line);
		proto_nest(&writer->message, LOCATION_LINE, &writer->field);
		mapping->has_lines |= site->line != 0;
	}
	proto_number(&writer->message, LOCATION_MAPPING_ID, mapping_id(writer, frame));
	proto_number(&writer->message, LOCATION_ADDRESS, frame->offset);
	mapping->limit = max_u64(mapping->limit, add_saturated(frame->offset, 1));
	mapping->has_inlines |= frame->depth > 0;
	proto_nest(&writer->out, PROFILE_LOCATION, &writer->message);
}

// Every mapping starts at address 0, so that an address is an offset in its object, wherever each
// process had it loaded. With has_functions, pprof does not look for the file.
static void write_mapping(struct writer *writer, uint32_t id)
{
	const struct mapping *mapping = &writer->mappings[id];
	struct psym_buf *message = &writer->message;
	proto_number(message, MAPPING_ID, id);
	proto_number(message, MAPPING_MEMORY_LIMIT, mapping->limit);
	proto_number(message, MAPPING_FILENAME, string_id(writer, mapping->object->path));
	proto_number(message, MAPPING_BUILD_ID, string_id(writer, mapping->object->build_id));
	proto_number(message, MAPPING_HAS_FUNCTIONS, true);
	proto_number(message, MAPPING_HAS_FILENAMES, mapping->has_lines);
	proto_number(message, MAPPING_HAS_LINE_NUMBERS, mapping->has_lines);
	proto_number(message, MAPPING_HAS_INLINE_FRAMES, mapping->has_inlines);
	proto_nest(&writer->out, PROFILE_MAPPING, message);
}

// The first mapping is taken for the main program: that is the busiest file that is no library.
static void write_mappings(struct writer *writer)
{
	uint32_t count = writer->mapping_count - 1, first = 0;
	uint64_t most = 0;
	for (uint32_t id = 0; id < count; id++) {
		const struct mapping *mapping = &writer->mappings[id + 1];
		const char *path = mapping->object->path, *name = base_name(path);
		bool is_program = path[0] == '/' && !strstr(name, ".so") && !strstr(name, ".ko") &&
				  !ends_with(name, ".map");
		if (is_program && mapping->samples > most) {
			most = mapping->samples;
			first = id;
		}
	}
	for (uint32_t i = 0; i < count; i++)
		write_mapping(writer, (first + i) % count + 1);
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

struct psym_error *psym_export_pprof(const struct psym_profile *profile,
				     const struct psym_sink *sink)
{
	CLEANUP(free_writer) struct writer writer;
	if (!init_writer(&writer, profile))
		return psym_out_of_memory();
	string_id(&writer, ""); // the table must start with it
	write_types(&writer);
	write_time(&writer);
	vector_for_each(event, &writer.events)
		write_samples(&writer, *event);
	for (size_t i = 0; i < writer.locations.count; i++)
		write_location(&writer, i);
	write_mappings(&writer);
	write_tables(&writer);
	return writer.out.failed ? psym_out_of_memory() :
				   write_gzipped(sink, buf_span(&writer.out));
}
