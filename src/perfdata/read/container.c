// Tells a file from perf's pipe format and from a folder, and finds the records in each.
#include "perfdata/read/container.h"

#include <dirent.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/sink.h"
#include "base/text.h"
#include "perfdata/format/features.h"

enum {
	OLDEST_HEADER_SIZE = 72, // before there were features
	SECTION_SIZE = 16, // an offset and a size
	FEATURE_WORDS = 4,
};

// Reads the magic number and the header's size, which tells a pipe from a file.
static struct psym_error *identify(struct psym_header *header, struct psym_span start)
{
	if (!start.size)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: empty, not a perf recording",
				   header->path);
	const char *magic = start.size >= PERF_PIPE_HEADER_SIZE ? (const char *)start.data :
								  "no magic";
	if (memcmp(magic, "PERFILE2", 8) == 0 || memcmp(magic, "2ELIFREP", 8) == 0) {
		header->version = 1;
		header->big_endian = magic[0] == '2';
	} else if (memcmp(magic, "PERFFILE", 8) == 0) {
		header->big_endian = start.data[8] == 0;
	} else {
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: not a perf recording", header->path);
	}
	header->swap = header->big_endian != HOST_IS_BIG_ENDIAN;
	header->streamed = load_u64(start.data + 8, header->swap) == PERF_PIPE_HEADER_SIZE;
	return NULL;
}

static struct psym_span read_section(struct psym_cursor *cur, struct psym_span file)
{
	uint64_t offset = cursor_u64(cur), size = cursor_u64(cur);
	return cur->failed ? (struct psym_span){ 0 } : span_slice(file, offset, size);
}

static struct psym_error *read_events(struct psym_header_builder *builder, struct psym_span file,
				      struct psym_span table, uint64_t entry_size)
{
	if (entry_size < PERF_ATTR_FIRST_SIZE + SECTION_SIZE || entry_size > table.size)
		return psym_errorf(PSYM_ERROR_FORMAT,
				   "%s: its table of events is damaged or cut short",
				   builder->header.path);
	uint64_t id_bytes = 0;
	for (struct psym_cursor cur = cursor_of(table, builder->header.swap);
	     cursor_left(&cur) >= entry_size;) {
		struct psym_span attr = cursor_span(&cur, entry_size - SECTION_SIZE);
		struct psym_span ids = read_section(&cur, file);
		id_bytes += ids.size;
		if (id_bytes > file.size)
			return psym_errorf(PSYM_ERROR_FORMAT,
					   "%s: its events have more ids than it can hold",
					   builder->header.path);
		struct psym_error *err = psym_header_builder_add_event(builder, attr, ids);
		if (err)
			return err;
	}
	return NULL;
}

// The bitmap is made of the writer's longs, whose size matters on a big-endian machine and is not
// recorded. The host name is nearly always there, and nearly all features are among the first 32.
static uint64_t read_feature_mask(struct psym_cursor *cur, bool big_endian, unsigned int *ret_count)
{
	uint64_t mask = cursor_u64(cur), exchanged = mask << 32 | mask >> 32;
	*ret_count = (unsigned int)__builtin_popcountll(mask);
	for (int i = 1; i < FEATURE_WORDS; i++)
		*ret_count += (unsigned int)__builtin_popcountll(cursor_u64(cur));
	if (!big_endian || mask >> PERF_FEATURE_HOSTNAME & 1)
		return mask;
	return exchanged >> PERF_FEATURE_HOSTNAME & 1 || !(uint32_t)mask ? exchanged : mask;
}

// Says whether all of them lie within the file.
static bool read_features(struct psym_header_builder *builder, struct psym_span file,
			  uint64_t table_offset, uint64_t mask)
{
	struct psym_cursor table = cursor_at(file, table_offset, builder->header.swap);
	bool whole = true;
	for (; mask; mask &= mask - 1) {
		struct psym_span bytes = read_section(&table, file);
		if (bytes.data)
			psym_header_builder_set_feature(builder, (uint64_t)__builtin_ctzll(mask),
							bytes);
		else
			whole = false;
	}
	return whole;
}

// Our own files have the features that were known at the start after their header too, for when the
// end is lost. Says whether this is one.
static bool read_early_features(struct psym_header_builder *builder, struct psym_span file)
{
	struct psym_cursor cur = cursor_at(file, PERF_FILE_HEADER_SIZE, builder->header.swap);
	if (cursor_u64(&cur) != PSYM_EARLY_FEATURES_MAGIC)
		return false;
	uint64_t mask = cursor_u64(&cur);
	read_features(builder, file, file.size - cursor_left(&cur), mask);
	return true;
}

// perf writes the size of the data last. Without any data, the table of features is in its place.
static bool was_killed(const struct psym_header *header, struct psym_span file,
		       unsigned int feature_count)
{
	struct psym_cursor cur = cursor_at(file, header->data_offset, header->swap);
	return !header->data_size &&
	       cursor_u64(&cur) != header->data_offset + (uint64_t)feature_count * SECTION_SIZE;
}

static void set_records(struct psym_container *container, struct psym_part *part, uint64_t start,
			uint64_t end)
{
	part->records = input_of_file(part->name, &part->file, start, end);
	part->scan = part_scan_of(part->records);
	container->size += part->records.limit - part->records.end_offset;
}

static struct psym_error *read_file_header(struct psym_container *container, struct psym_part *part,
					   struct psym_scanner *scanner)
{
	struct psym_header *header = &scanner->builder->header;
	struct psym_span file = part->file.bytes;
	struct psym_cursor cur = cursor_at(file, 8, header->swap);
	uint64_t header_size = cursor_u64(&cur), entry_size = cursor_u64(&cur);
	struct psym_span events = read_section(&cur, file);
	header->data_offset = cursor_u64(&cur);
	header->data_size = cursor_u64(&cur);
	cursor_skip(&cur, SECTION_SIZE); // names of tracepoints, which the tracing data has too
	unsigned int feature_count = 0;
	uint64_t mask = header_size > OLDEST_HEADER_SIZE ?
				read_feature_mask(&cur, header->big_endian, &feature_count) :
				0;
	if (cur.failed)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: cut short within its header",
				   header->path);

	uint64_t end = add_saturated(header->data_offset, header->data_size);
	// We keep the size of the data current, and set the features' bits last.
	bool ours = read_early_features(scanner->builder, file);
	header->interrupted = ours ? !feature_count : was_killed(header, file, feature_count);
	// A full disk may have cut the features, which would pass for damaged records.
	bool runs_to_end = header->interrupted && !ours;
	set_records(container, part, header->data_offset, runs_to_end ? file.size : end);
	if (header->interrupted)
		part->scan.unfinished = "its recorder did not finish; it ends";
	else if (end > file.size)
		part->scan.unfinished = "cut short";
	else if (!read_features(scanner->builder, file, end, mask))
		part->scan.unfinished = "the description of its machine is damaged or cut short";
	return read_events(scanner->builder, file, events, entry_size);
}

static struct psym_error *open_mapped(struct psym_container *container, struct psym_part *part,
				      struct psym_scanner *scanner)
{
	struct psym_header *header = &scanner->builder->header;
	struct psym_error *err = identify(header, part->file.bytes);
	if (err)
		return err;
	if (!header->streamed)
		return read_file_header(container, part, scanner);
	set_records(container, part, PERF_PIPE_HEADER_SIZE, UINT64_MAX);
	return NULL;
}

// A file keeps its features at the end, so one that comes through a pipe is stored first.
static struct psym_error *spool(const struct psym_byte_source *source, const char *name,
				struct psym_span start, struct psym_file *ret)
{
	AUTO_CLOSE int copy = -1;
	struct psym_error *err = psym_temporary_file(&copy);
	if (err)
		return psym_error_prefix(err, "%s", name);
	struct psym_sink sink = sink_of_fd(copy, "a temporary copy of the recording");
	uint8_t buffer[1 << 16];
	for (struct psym_span piece = start; piece.size;) {
		err = psym_sink_write(&sink, piece);
		piece.data = buffer;
		if (err || (err = psym_read_fully(source, buffer, sizeof(buffer), &piece.size)))
			return err;
	}
	err = psym_file_map(copy, name, ret);
	ret->status.st_mtim = (struct timespec){ 0 }; // it says nothing of the recording
	return err;
}

static struct psym_error *open_source(struct psym_container *container, struct psym_part *part,
				      const struct psym_byte_source *source,
				      struct psym_scanner *scanner)
{
	struct psym_header *header = &scanner->builder->header;
	container->source = source;
	part->records = input_of_source(part->name, source, PERF_PIPE_HEADER_SIZE);
	part->scan = part_scan_of(part->records);
	uint8_t bytes[PERF_PIPE_HEADER_SIZE];
	struct psym_span start = { .data = bytes };
	struct psym_error *err = psym_read_fully(source, bytes, sizeof(bytes), &start.size);
	if (err || (err = identify(header, start)) || header->streamed)
		return err;
	err = spool(source, header->path, start, &part->file);
	return err ? err : open_mapped(container, part, scanner);
}

static struct psym_error *open_pipe(struct psym_container *container, struct psym_part *part,
				    int fd, struct psym_scanner *scanner)
{
	if (isatty(fd))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: a terminal, not a perf recording",
				   part->name);
	struct psym_error *err = psym_pipe_init(&container->pipe, fd, part->name);
	return err ? err : open_source(container, part, &container->pipe.source, scanner);
}

static struct psym_part *add_part(struct psym_container *container, struct psym_arena *arena,
				  const char *name)
{
	struct psym_part *part = name ? arena_new(arena, struct psym_part) : NULL;
	if (!part || !vector_push(&container->parts, part))
		return NULL;
	part->name = name;
	return part;
}

// NULL without memory.
static const char *path_within(struct psym_arena *arena, const char *folder, const char *name)
{
	AUTO_FREE char *path = psym_format("%s/%s", folder, name);
	return path ? psym_arena_string(arena, path) : NULL;
}

static int is_thread_file(const struct dirent *entry)
{
	uint64_t number;
	return starts_with(entry->d_name, "data.") &&
	       text_to_decimal(text_of_string(entry->d_name + strlen("data.")), &number);
}

// A recording's folder may come from anyone, so a link in it could lead to any of our files.
static bool is_link(const char *path, const char *name, const struct psym_diag *diag)
{
	struct stat status;
	if (lstat(path, &status) || !S_ISLNK(status.st_mode))
		return false;
	psym_warn(diag, "%s: a link, which is not followed", name);
	return true;
}

static struct psym_error *open_thread_file(struct psym_container *container, const char *folder,
					   const char *file, struct psym_scanner *scanner)
{
	struct psym_arena *arena = &scanner->builder->arena;
	const char *path = path_within(arena, folder, file);
	const char *name = path_within(arena, scanner->builder->header.path, file);
	if (path && name && is_link(path, name, scanner->diag))
		return NULL;
	struct psym_part *part = path ? add_part(container, arena, name) : NULL;
	if (!part)
		return psym_out_of_memory();
	struct psym_error *err = psym_file_load_no_link(path, &part->file);
	set_records(container, part, 0, UINT64_MAX);
	return err;
}

// `record --threads` writes data.0, data.1 and so on, which hold records and nothing else.
static struct psym_error *open_thread_files(struct psym_container *container, const char *folder,
					    struct psym_scanner *scanner)
{
	struct dirent **entries;
	int count = scandir(folder, &entries, is_thread_file, versionsort);
	if (count < 0)
		return psym_error_system(errno, "%s", folder);
	struct psym_error *err = NULL;
	for (int i = 0; i < count; i++) {
		if (!err)
			err = open_thread_file(container, folder, entries[i]->d_name, scanner);
		free(entries[i]);
	}
	free(entries);
	return err;
}

static struct psym_error *open_directory(struct psym_container *container, struct psym_part *part,
					 const char *folder, struct psym_scanner *scanner)
{
	struct psym_header *header = &scanner->builder->header;
	struct psym_arena *arena = &scanner->builder->arena;
	const char *data = path_within(arena, folder, "data");
	const char *kcore_dir = path_within(arena, folder, "kcore_dir");
	part->name = path_within(arena, header->path, "data");
	if (!data || !kcore_dir || !part->name)
		return psym_out_of_memory();
	struct stat status;
	if (lstat(data, &status) && errno == ENOENT)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: a folder, but not a perf recording",
				   header->path);
	if (!is_link(kcore_dir, kcore_dir, scanner->diag) && stat(kcore_dir, &status) == 0 &&
	    S_ISDIR(status.st_mode))
		header->kcore_dir = kcore_dir;
	struct psym_error *err = psym_file_load_no_link(data, &part->file);
	if (err || (err = open_mapped(container, part, scanner)))
		return err;
	return open_thread_files(container, folder, scanner);
}

static struct psym_error *open_location(struct psym_container *container, struct psym_part *part,
					const struct psym_input_location *location,
					struct psym_scanner *scanner)
{
	const struct psym_header *header = &scanner->builder->header;
	if (location->source)
		return open_source(container, part, location->source, scanner);
	int fd = location->fd;
	struct stat status;
	if (fd >= 0 ? fstat(fd, &status) : stat(location->path, &status))
		return psym_error_system(errno, "%s", header->path);
	if (fd >= 0 && !S_ISREG(status.st_mode))
		return open_pipe(container, part, fd, scanner);
	if (S_ISDIR(status.st_mode))
		return open_directory(container, part, location->path, scanner);
	struct psym_error *err = fd >= 0 ? psym_file_map(fd, header->path, &part->file) :
					   psym_file_load(location->path, &part->file);
	if (err || (err = open_mapped(container, part, scanner)))
		return err;
	if (has_feature(header, PERF_FEATURE_DIR_FORMAT))
		psym_warn(scanner->diag, "%s: only a part of a recording; give its folder instead",
			  header->path);
	return NULL;
}

struct psym_error *psym_container_open(struct psym_container *container,
				       const struct psym_input_location *location,
				       struct psym_scanner *scanner)
{
	struct psym_header_builder *builder = scanner->builder;
	container->fd = location->fd;
	builder->header.path = psym_arena_string(&builder->arena, location->name);
	struct psym_part *part = add_part(container, &builder->arena, builder->header.path);
	if (!part)
		return psym_out_of_memory();
	struct psym_error *err = open_location(container, part, location, scanner);
	builder->header.modified_ns = timespec_ns(part->file.status.st_mtim);
	return err;
}

void psym_container_close(struct psym_container *container, struct psym_blocks *blocks)
{
	psym_pipe_free(&container->pipe);
	psym_close_guard(&container->fd);
	vector_for_each(part, &container->parts) {
		psym_part_scan_close(&(*part)->scan, blocks);
		psym_file_close(&(*part)->file);
	}
	vector_free(&container->parts);
	*container = (struct psym_container){ .fd = -1 };
}
