// Reads a process's jitdump and perf map: at once if they are complete, else piece by piece.
#include "object/jit_files.h"

#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "perfdata/format/extensions.h"

// Clocks

// The clock of all samples. False if they have none, several, or the kernel's private one.
static bool find_clock(const struct psym_header *header, clockid_t *ret)
{
	if (!header || !header->events.count)
		return false;
	*ret = header->events.data[0]->clockid;
	vector_for_each(event, &header->events)
		if (!((*event)->sample_type & PERF_SAMPLE_TIME) || !(*event)->use_clockid ||
		    (*event)->clockid != *ret)
			return false;
	return true;
}

static bool clocks_match(const struct psym_header *header, const struct psym_jitdump *dump)
{
	clockid_t clock;
	if (!header || !dump->counts_cycles)
		return find_clock(header, &clock) && clock == CLOCK_MONOTONIC;
	vector_for_each(event, &header->events)
		if (!((*event)->sample_type & PERF_SAMPLE_TIME) || (*event)->use_clockid)
			return false;
	return header->time_conversion.known && header->time_conversion.shift < 64;
}

// By the formula in the kernel's description of perf_event_mmap_page.
static uint64_t cycles_to_time(const struct psym_time_conversion *conversion, uint64_t cycles)
{
	if (conversion->wraps)
		cycles = conversion->cycles + ((cycles - conversion->cycles) & conversion->mask);
	uint64_t low = cycles & ((1ULL << conversion->shift) - 1);
	return conversion->zero + (cycles >> conversion->shift) * conversion->multiplier +
	       (low * conversion->multiplier >> conversion->shift);
}

// Now, by the samples' clock, or 0 if that cannot be read.
static uint64_t sample_clock_now(const struct psym_header *header)
{
	clockid_t clock;
	struct timespec now;
	return find_clock(header, &clock) && clock_gettime(clock, &now) == 0 ?
		       (uint64_t)timespec_ns(now) :
		       0;
}

// Parsing

static struct psym_error *add_to_dump(struct psym_jit_files *files, struct psym_span bytes)
{
	struct psym_jitdump *dump = &files->dump;
	size_t first = dump->events.count;
	struct psym_error *err = psym_jitdump_add(dump, bytes, files->dump_source.shown_path,
						  psym_store_diag(files->store));
	if (err)
		return err;
	files->timed = clocks_match(files->header, dump);
	for (size_t i = first; files->timed && dump->counts_cycles && i < dump->events.count; i++)
		dump->events.data[i].time =
			cycles_to_time(&files->header->time_conversion, dump->events.data[i].time);
	return psym_jitdump_index(dump, files->timed) ? NULL : psym_out_of_memory();
}

static size_t whole_lines_size(struct psym_span text)
{
	const uint8_t *newline = text.size ? memrchr(text.data, '\n', text.size) : NULL;
	return newline ? (size_t)(newline + 1 - text.data) : 0;
}

static struct psym_error *add_to_map(struct psym_jit_files *files, struct psym_span lines)
{
	if (!psym_perf_map_add(&files->map, lines))
		return psym_out_of_memory();
	return psym_perf_map_index(&files->map, files->map_source.shown_path,
				   psym_store_diag(files->store));
}

// Files that are complete

// Sets source->shown_path, for messages: the file may lie far from where the runtime wrote it.
static const struct psym_file *find_file(struct psym_jit_files *files,
					 struct psym_jit_source *source, const char **ret_path)
{
	const struct psym_file *file =
		psym_store_jit_file(files->store, files->search_log, &source->search);
	*ret_path = file ? psym_search_log_used_path(files->search_log, source->search.role) : NULL;
	if (!*ret_path)
		return NULL;
	source->shown_path = psym_store_shown_path(files->store, *ret_path);
	return file;
}

static struct psym_error *read_whole(struct psym_jit_files *files, struct psym_jit_source *source)
{
	const char *path;
	const struct psym_file *file = find_file(files, source, &path);
	if (!file)
		return NULL;
	if (source == &files->dump_source)
		return add_to_dump(files, file->bytes);
	struct psym_error *err = add_to_map(files, file->bytes);
	psym_file_release(file, file->bytes);
	return err;
}

// Files that grow. They are not mapped, since their writer may truncate them.

// The descriptor keeps the file in reach after its process, and so perhaps its root, has gone.
static struct psym_error *open_growing(struct psym_jit_files *files, struct psym_jit_source *source)
{
	const char *path;
	const struct psym_file *judged = find_file(files, source, &path);
	struct stat status;
	struct psym_error *err = judged ? psym_file_open_regular(path, &source->fd, &status) : NULL;
	if (!judged || err || same_file(&status, &judged->status))
		return err;
	return psym_errorf(PSYM_ERROR_FORMAT, "%s: it was replaced while it was opened", path);
}

// Takes the whole lines or records that are new. The writer may be in the middle of another.
static struct psym_error *read_on(struct psym_jit_files *files, struct psym_jit_source *source)
{
	bool is_dump = source == &files->dump_source;
	struct stat status;
	if (fstat(source->fd, &status) || (uint64_t)status.st_size == source->position.offset)
		return NULL;
	if (was_rewritten_before(&source->position, source->fd)) {
		if (is_dump)
			return psym_errorf(PSYM_ERROR_FORMAT,
					   "%s: it was overwritten while it was read",
					   source->shown_path);
		source->position.offset = 0;
	}
	if ((uint64_t)status.st_size <= source->position.offset)
		return NULL;
	size_t size = (size_t)((uint64_t)status.st_size - source->position.offset);
	AUTO_FREE uint8_t *fresh = malloc(size);
	if (!fresh)
		return psym_out_of_memory();
	ssize_t got = pread(source->fd, fresh, size, (off_t)source->position.offset);
	struct psym_span bytes = { fresh, got > 0 ? (size_t)got : 0 };
	bytes.size = is_dump ? psym_jitdump_whole_size(&files->dump, bytes) :
			       whole_lines_size(bytes);
	if (!bytes.size)
		return NULL;
	read_position_advance(&source->position, bytes);
	if (!is_dump)
		return add_to_map(files, bytes);
	bytes.data = psym_arena_copy(&files->dump_parts, bytes.data, bytes.size);
	return bytes.data ? add_to_dump(files, bytes) : psym_out_of_memory();
}

// A sample reaches us after it was taken, so the file now holds all that was written before it.
static struct psym_error *catch_up(struct psym_jit_files *files, struct psym_jit_source *source,
				   uint64_t time)
{
	uint64_t now = sample_clock_now(files->header);
	// A question without a time says nothing of the next one.
	source->known_until = max_u64(now, time == UINT64_MAX ? 0 : time);
	struct psym_error *err = source->fd < 0 ? open_growing(files, source) : NULL;
	if (!err && source->fd >= 0)
		err = read_on(files, source);
	// The recorder's copy lags behind the clock, but not behind the samples that it has passed
	// on.
	if (files->header && header_has_extensions(files->header) && time != UINT64_MAX)
		source->known_until = time;
	if (!err && now && source == &files->map_source && !files->map.has_times &&
	    !psym_perf_map_mark(&files->map, sample_clock_now(files->header)))
		err = psym_out_of_memory();
	if (err)
		source->known_until = UINT64_MAX; // what was read stays
	return err;
}

static uint64_t read_source(struct psym_jit_files *files, struct psym_jit_source *source,
			    uint64_t time)
{
	const struct psym_diag *diag = psym_store_diag(files->store);
	bool is_first = once_begin(&source->once);
	if (files->growing && (is_first || time > source->known_until))
		psym_warn_error(diag, catch_up(files, source, time));
	else if (is_first)
		psym_warn_error(diag, read_whole(files, source));
	if (is_first)
		once_end(&source->once);
	return files->growing ? source->known_until : UINT64_MAX;
}

uint64_t psym_jit_files_read_dump(struct psym_jit_files *files, uint64_t time)
{
	return files->dump_source.search.path ? read_source(files, &files->dump_source, time) :
						UINT64_MAX;
}

uint64_t psym_jit_files_read_map(struct psym_jit_files *files, uint64_t time)
{
	return read_source(files, &files->map_source, time);
}

bool psym_jit_files_exist(struct psym_jit_files *files)
{
	psym_jit_files_read_dump(files, 0);
	if (files->dump.has_header)
		return true;
	psym_jit_files_read_map(files, 0);
	return files->map_source.shown_path;
}

void psym_jit_files_lock(struct psym_jit_files *files)
{
	if (once_begin(&files->start_once)) {
		bool is_live = !files->header || !files->header->modified_ns;
		files->growing = is_live &&
				 psym_store_process_runs(files->store, files->process->pid);
		once_end(&files->start_once);
	}
	if (files->growing)
		pthread_mutex_lock(&files->lock);
}

void psym_jit_files_unlock(struct psym_jit_files *files)
{
	if (files->growing)
		pthread_mutex_unlock(&files->lock);
}

void psym_jit_files_init(struct psym_jit_files *files, struct psym_store *store,
			 struct psym_search_log *search_log, const struct psym_header *header,
			 const struct psym_jit_process *process, const char *dump_path)
{
	const char *id = header && header_has_extensions(header) ? header->recording_id : NULL;
	*files = (struct psym_jit_files){
		.store = store,
		.search_log = search_log,
		.header = header,
		.process = process,
		.dump_source = { .search = { PSYM_ROLE_JITDUMP, process->pid, process->start_time,
					     dump_path, id },
				 .fd = -1 },
		.map_source = { .search = { PSYM_ROLE_PERF_MAP, process->pid, process->start_time,
					    NULL, id },
				.fd = -1 },
		.lock = PTHREAD_MUTEX_INITIALIZER,
	};
}

void psym_jit_files_free(struct psym_jit_files *files)
{
	psym_close_guard(&files->dump_source.fd);
	psym_close_guard(&files->map_source.fd);
	psym_jitdump_free(&files->dump);
	psym_perf_map_free(&files->map);
	psym_arena_free(&files->dump_parts);
}
