// Names, fills and completes the files of --per-event-dump.
#include "output/script/event_files.h"

#include <inttypes.h>

#include "base/escape.h"

enum { WRITE_SIZE = 1 << 16 };

// The name is the recording's, and may hold slashes, as "cpu/event=0x3c/" does.
static uint32_t intern_path(struct psym_event_files *self, const char *prefix, const char *name)
{
	AUTO_BUF path = { 0 };
	psym_buf_printf(&path, "%s.", prefix);
	size_t start = path.size;
	psym_escape_text(&path, name);
	for (size_t i = start; i < path.size; i++)
		if (path.data[i] == '/')
			path.data[i] = '_';
	buf_string(&path, ".dump");
	return path.failed ? PSYM_NO_ID : psym_intern(&self->paths, path.data, path.size);
}

struct psym_error *psym_event_files_open(struct psym_event_files *self,
					 const struct psym_header *header, const char *prefix,
					 struct psym_file_opener opener)
{
	vector_for_each(event, &header->events) {
		uint32_t id = intern_path(self, prefix, (*event)->name);
		if (id == PSYM_NO_ID || !vector_push(&self->by_event, id) ||
		    !vector_reserve(&self->files, 1))
			return psym_out_of_memory();
		if (id < self->files.count)
			continue;
		struct psym_event_file file = { 0 };
		struct psym_error *err = opener.open(
			opener.context, (const char *)self->paths.items.data[id].data, &file.sink);
		if (err)
			return err;
		self->files.data[self->files.count++] = file;
	}
	return NULL;
}

void psym_event_files_free(struct psym_event_files *self)
{
	vector_for_each(file, &self->files) {
		psym_sink_close(&file->sink);
		psym_buf_free(&file->text);
	}
	vector_free(&self->files);
	vector_free(&self->by_event);
	psym_intern_free(&self->paths);
}

static struct psym_error *flush(struct psym_event_file *file)
{
	file->bytes += file->text.size;
	return psym_sink_flush(&file->sink, &file->text);
}

struct psym_error *psym_event_file_add(struct psym_event_file *file)
{
	file->samples++;
	return file->text.size < WRITE_SIZE ? NULL : flush(file);
}

struct psym_error *psym_event_files_commit(struct psym_event_files *self, struct psym_buf *out)
{
	for (size_t i = 0; i < self->files.count; i++) {
		struct psym_event_file *file = &self->files.data[i];
		struct psym_error *err = flush(file) ?: psym_sink_commit(&file->sink);
		if (err)
			return err;
		psym_buf_printf(out, "[ perf script: Wrote %.3f MB ",
				(double)file->bytes / (1 << 20));
		psym_escape_text(out, (const char *)self->paths.items.data[i].data);
		psym_buf_printf(out, " (%" PRIu64 " samples) ]\n", file->samples);
	}
	return NULL;
}
