// Makes, renames and switches the files that the writer fills.
#include "record/output.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/intern.h"
#include "base/sink.h"
#include "base/text.h"
#include "record/baseline.h"
#include "record/rewrite.h"
#include "store/folder.h"

// All our samples start with an id, an address and a thread.
enum { SAMPLE_TIME_OFFSET = PERF_RECORD_HEADER_SIZE + 3 * sizeof(uint64_t) };

struct listed_id {
	struct psym_build_id id;
	uint8_t cpumode;
	char path[];
};

// The file that is being written.
struct part {
	int fd;
	char *temporary; // its name until recording has begun
	struct psym_writer *writer;
	uint64_t samples, first_time, last_time;
	int64_t started_ns;
	uint64_t start_size; // with the baseline that it repeats
};

struct psym_output {
	const struct psym_output_options *options;
	const struct psym_header *header;
	const char *name;
	bool is_pipe, begun;
	atomic_bool switch_wanted;

	pthread_mutex_t lock;
	struct part part;
	struct psym_intern build_ids; // each a listed_id
	struct psym_baseline baseline; // what a new file starts with
	VECTOR(char *) full_files; // oldest first
	uint64_t earlier_size; // of the files before this one
};

static int64_t now_ns(void)
{
	struct timespec now = { 0 };
	clock_gettime(CLOCK_MONOTONIC, &now);
	return timespec_ns(now);
}

static bool renames_files(const struct psym_output_options *options)
{
	return options->switches || options->stamps_name;
}

static void edit_attr(void *context, struct perf_event_attr *attr)
{
	const struct psym_output *output = context;
	psym_rewrite_attr(attr, output->options->keeps_registers);
}

DEFINE_GUARD(DIR, closedir)

// Whether `path` is a folder that `perf record --threads` or `--kcore` made, with nothing else in
// it.
static bool is_recording_folder(const char *path)
{
	CLEANUP(closedir_guard) DIR *folder = opendir(path);
	bool has_header = false;
	for (const struct dirent *entry; folder && (entry = readdir(folder));) {
		const char *name = entry->d_name;
		has_header |= strcmp(name, "data") == 0;
		if (!word_in_list(name, ". .. data") && fnmatch("data.[0-9]*", name, 0) != 0 &&
		    !starts_with(name, "kcore_dir"))
			return false;
	}
	return has_header;
}

// A device or a FIFO is written in place, and what is there already is not a recording to keep.
static struct psym_error *open_descriptor(struct psym_output *output)
{
	const char *path = output->options->path;
	struct part *part = &output->part;
	struct stat status;
	output->is_pipe = !path || (stat(path, &status) == 0 && !S_ISREG(status.st_mode) &&
				    !is_recording_folder(path));
	if (!path) {
		part->fd = fcntl(output->options->fd, F_DUPFD_CLOEXEC, 0);
	} else if (output->is_pipe) {
		part->fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY);
	} else {
		AUTO_FREE char *temporary =
			psym_format("%.*s.perfsym-XXXXXX", (int)(base_name(path) - path), path);
		if (!temporary)
			return psym_out_of_memory();
		if ((part->fd = mkostemp(temporary, O_CLOEXEC)) >= 0)
			part->temporary = take_ptr(temporary);
	}
	return part->fd < 0 ? psym_error_system(errno, "%s", output->name) : NULL;
}

static struct psym_error *open_part(struct psym_output *output)
{
	output->part = (struct part){ .fd = -1, .started_ns = now_ns() };
	struct psym_error *err = open_descriptor(output);
	if (err)
		return err;
	if (output->is_pipe && renames_files(output->options))
		return psym_errorf(PSYM_ERROR_USAGE, "%s needs a file, and %s is none",
				   output->options->switches ? "--switch-output" :
							       "--timestamp-filename",
				   output->name);
	const struct psym_writer_options options = {
		.pipe = output->is_pipe,
		.zstd_level = output->options->zstd_level,
		.edit_attr = output->options->keeps_copies ? NULL : edit_attr,
		.context = output,
	};
	return psym_writer_create(output->part.fd, output->name, output->header, &options,
				  &output->part.writer);
}

static void close_part(struct part *part)
{
	psym_writer_destroy(part->writer);
	psym_close_guard(&part->fd);
	if (part->temporary)
		unlink(part->temporary);
	free(part->temporary);
	*part = (struct part){ .fd = -1 };
}

struct psym_error *psym_output_open(const struct psym_output_options *options,
				    const struct psym_header *header, struct psym_output **ret)
{
	struct psym_output *output = calloc(1, sizeof(*output));
	if (!output)
		return psym_out_of_memory();
	output->options = options;
	output->header = header;
	output->name = options->path ? options->path : "standard output";
	pthread_mutex_init(&output->lock, NULL);
	struct psym_error *err = open_part(output);
	if (err)
		psym_output_close(output);
	else
		*ret = output;
	return err;
}

void psym_output_close(struct psym_output *output)
{
	if (!output)
		return;
	close_part(&output->part);
	psym_intern_free(&output->build_ids);
	psym_baseline_free(&output->baseline);
	vector_for_each(name, &output->full_files)
		free(*name);
	vector_free(&output->full_files);
	pthread_mutex_destroy(&output->lock);
	free(output);
}

// rename() replaces no folder that has files, and puts no folder in a file's place.
static bool replace_older(const char *path, const char *old)
{
	struct stat status;
	if (rename(path, old) == 0)
		return true;
	int errnum = errno;
	if (errnum == ENOTDIR)
		return unlink(old) == 0 && rename(path, old) == 0;
	if ((errnum == EISDIR || errnum == ENOTEMPTY || errnum == EEXIST) &&
	    lstat(old, &status) == 0 && S_ISDIR(status.st_mode) && is_recording_folder(old))
		return psym_remove_tree(old) && rename(path, old) == 0;
	errno = errnum;
	return false;
}

static struct psym_error *put_in_place(struct psym_output *output)
{
	const char *path = output->options->path;
	if (!output->part.temporary)
		return NULL;
	AUTO_FREE char *old = psym_format("%s.old", path);
	if (!old)
		return psym_out_of_memory();
	struct stat status;
	if (lstat(path, &status) == 0 && (status.st_size || S_ISDIR(status.st_mode)) &&
	    !replace_older(path, old))
		return psym_error_system(errno, "%s", old);
	if (rename(output->part.temporary, path))
		return psym_error_system(errno, "%s", path);
	free(take_ptr(output->part.temporary));
	return NULL;
}

struct psym_error *psym_output_begin(struct psym_output *output)
{
	pthread_mutex_lock(&output->lock);
	struct psym_error *err = put_in_place(output);
	output->begun = !err;
	pthread_mutex_unlock(&output->lock);
	return err;
}

// PATH and the local time to a hundredth of a second, as perf names it; later if that is taken.
static char *name_full_file(const char *path)
{
	enum { HUNDREDTH = 10000000 };
	struct timespec now = { 0 };
	clock_gettime(CLOCK_REALTIME, &now);
	for (int64_t hundredths = timespec_ns(now) / HUNDREDTH;; hundredths++) {
		time_t seconds = (time_t)(hundredths / 100);
		struct tm local = { 0 };
		char date[32] = "";
		strftime(date, sizeof(date), "%Y%m%d%H%M%S", localtime_r(&seconds, &local));
		char *name = psym_format("%s.%s%02d", path, date, (int)(hundredths % 100));
		if (!name || access(name, F_OK))
			return name;
		free(name);
	}
}

static struct psym_error *set_aside(struct psym_output *output)
{
	AUTO_FREE char *name = name_full_file(output->options->path);
	if (!name || !vector_reserve(&output->full_files, 1))
		return psym_out_of_memory();
	if (rename(output->options->path, name))
		return psym_error_system(errno, "%s", name);
	char **names = output->full_files.data;
	names[output->full_files.count++] = take_ptr(name);
	if (output->options->max_files && output->full_files.count > output->options->max_files) {
		unlink(names[0]);
		free(names[0]);
		memmove(names, names + 1, --output->full_files.count * sizeof(*names));
	}
	return NULL;
}

static struct psym_error *list_build_ids(struct psym_output *output)
{
	struct psym_writer *writer = output->part.writer;
	struct psym_error *err = NULL;
	vector_for_each(item, &output->build_ids.items) {
		const struct listed_id *listed = (const void *)item->data;
		if (!err)
			err = psym_writer_add_build_id(writer, listed->path, &listed->id,
						       listed->cpumode);
	}
	return err;
}

static struct psym_error *finish_part(struct psym_output *output)
{
	const struct psym_output_options *options = output->options;
	struct part *part = &output->part;
	struct psym_error *err = list_build_ids(output);
	if (err || (err = psym_writer_finish(part->writer, part->first_time, part->last_time)) ||
	    (renames_files(options) && (err = set_aside(output))))
		return err;
	if (options->finished)
		options->finished(options->context,
				  renames_files(options) ? *vector_last(&output->full_files) :
							   output->name,
				  psym_writer_size(part->writer), part->samples);
	output->earlier_size += psym_writer_size(part->writer);
	close_part(part);
	return NULL;
}

static bool switch_is_due(struct psym_output *output)
{
	const struct psym_output_options *options = output->options;
	const struct part *part = &output->part;
	if (!options->switches || !output->begun || !part->writer)
		return false;
	return atomic_exchange(&output->switch_wanted, false) ||
	       (options->switch_size && part->samples &&
		psym_writer_size(part->writer) - part->start_size >= options->switch_size) ||
	       (options->switch_ns &&
		(uint64_t)(now_ns() - part->started_ns) >= options->switch_ns);
}

static struct psym_error *switch_if_due(struct psym_output *output)
{
	if (!switch_is_due(output))
		return NULL;
	AUTO_BUF start = { 0 };
	psym_baseline_write(&output->baseline, &start);
	struct psym_error *err = start.failed ? psym_out_of_memory() : finish_part(output);
	if (err || (err = open_part(output)) || (err = put_in_place(output)) ||
	    (err = psym_writer_write(output->part.writer, buf_span(&start)))) {
		close_part(&output->part);
		return err;
	}
	output->part.start_size = psym_writer_size(output->part.writer);
	return NULL;
}

static void count_sample(struct part *part, struct psym_span record)
{
	uint64_t time = load_u64(record.data + SAMPLE_TIME_OFFSET, false);
	part->first_time = part->samples++ ? min_u64(part->first_time, time) : time;
	part->last_time = max_u64(part->last_time, time);
}

// False without memory.
static bool take_note(struct psym_output *output, struct psym_span records)
{
	while (records.size) {
		struct psym_record record = record_of_host(records);
		struct psym_span bytes = { record.data, record.size };
		if (record.type == PERF_RECORD_SAMPLE)
			count_sample(&output->part, bytes);
		else if (output->options->switches &&
			 !psym_baseline_apply(&output->baseline, bytes))
			return false;
		records = span_slice(records, bytes.size, records.size - bytes.size);
	}
	return true;
}

static struct psym_error *write_locked(struct psym_output *output, struct psym_span records)
{
	struct psym_writer *writer = output->part.writer;
	if (!writer) // a switch has failed, and its error is on the way
		return NULL;
	if (!take_note(output, records))
		return psym_out_of_memory();
	struct psym_error *err = psym_writer_write(writer, records);
	return err || (err = psym_writer_end_round(writer)) ? err : switch_if_due(output);
}

struct psym_error *psym_output_write(struct psym_output *output, struct psym_span records)
{
	pthread_mutex_lock(&output->lock);
	struct psym_error *err = write_locked(output, records);
	pthread_mutex_unlock(&output->lock);
	return err;
}

bool psym_output_is_full(struct psym_output *output)
{
	if (!output->options->max_size)
		return false;
	pthread_mutex_lock(&output->lock);
	const struct psym_writer *writer = output->part.writer;
	uint64_t size = output->earlier_size + (writer ? psym_writer_size(writer) : 0);
	pthread_mutex_unlock(&output->lock);
	return size >= output->options->max_size;
}

struct psym_error *psym_output_add_build_id(struct psym_output *output, const char *path,
					    const struct psym_build_id *id,
					    enum psym_cpumode cpumode)
{
	size_t size = sizeof(struct listed_id) + strlen(path) + 1;
	AUTO_FREE struct listed_id *listed = calloc(1, size);
	if (!listed)
		return psym_out_of_memory();
	listed->id = *id;
	listed->cpumode = (uint8_t)cpumode;
	memcpy(listed->path, path, strlen(path) + 1);
	pthread_mutex_lock(&output->lock);
	bool added = output->is_pipe || psym_intern(&output->build_ids, listed, size) != PSYM_NO_ID;
	pthread_mutex_unlock(&output->lock);
	return added ? NULL : psym_out_of_memory();
}

struct psym_writer *psym_output_writer(struct psym_output *output)
{
	return output->part.writer;
}

void psym_output_ask_for_switch(struct psym_output *output)
{
	output->switch_wanted = true;
}

struct psym_error *psym_output_poll(struct psym_output *output)
{
	if (!output->options->switches || pthread_mutex_trylock(&output->lock))
		return NULL;
	struct psym_error *err = switch_if_due(output);
	pthread_mutex_unlock(&output->lock);
	return err;
}

struct psym_error *psym_output_finish(struct psym_output *output)
{
	pthread_mutex_lock(&output->lock);
	struct psym_error *err = output->part.writer ? finish_part(output) : NULL;
	pthread_mutex_unlock(&output->lock);
	return err;
}
