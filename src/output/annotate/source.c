// Finds source files, splits them into lines, and checks that they are what was compiled.
#include "output/annotate/source.h"

#include "kernel/program.h"
#include "output/annotate/md5.h"

struct source_file {
	VECTOR(struct psym_span) lines;
};

static bool split_lines(struct source_file *source, struct psym_span bytes)
{
	for (size_t at = 0; at < bytes.size;) {
		const uint8_t *newline = memchr(bytes.data + at, '\n', bytes.size - at);
		struct psym_span line = { bytes.data + at,
					  newline ? (size_t)(newline - bytes.data) - at :
						    bytes.size - at };
		at += line.size + 1;
		line.size -= line.size && line.data[line.size - 1] == '\r';
		if (!vector_push(&source->lines, line))
			return false;
	}
	return true;
}

// Why the file's lines may not be those that were compiled, or NULL.
static const char *doubt_about(const struct psym_file *file, const struct psym_elf *binary,
			       const uint8_t *checksum)
{
	if (checksum) {
		uint8_t digest[PSYM_MD5_SIZE];
		psym_md5(file->bytes, digest);
		return memcmp(digest, checksum, sizeof(digest)) != 0 ?
			       "differs from the checksum in" :
			       NULL;
	}
	if (!binary || !binary->file.bytes.size)
		return NULL;
	struct timespec ours = file->status.st_mtim, built = binary->file.status.st_mtim;
	bool newer = ours.tv_sec != built.tv_sec ? ours.tv_sec > built.tv_sec :
						   ours.tv_nsec > built.tv_nsec;
	return newer ? "is newer than" : NULL;
}

static const struct psym_file *find_file(const struct psym_source_texts *sources,
					 struct psym_store *store, struct psym_object *object,
					 const char *path)
{
	if (!sources->prefix || *path != '/')
		return psym_store_source(store, &object->search_log, path, sources->source_dir);
	for (unsigned int i = 0; i < sources->prefix_strip && strchr(path + 1, '/'); i++)
		path = strchr(path + 1, '/');
	AUTO_FREE char *moved = psym_format("%s%s", sources->prefix, path);
	if (!moved)
		psym_note_out_of_memory(psym_store_diag(store));
	return moved ? psym_store_source_at(store, &object->search_log, moved, sources->prefix) :
		       NULL;
}

// NULL without memory. A file that is missing has no lines.
static struct source_file *open_source(struct psym_source_texts *sources, struct psym_store *store,
				       struct psym_object *object, const struct psym_elf *binary,
				       const struct psym_position *position)
{
	const struct psym_file *file = find_file(sources, store, object, position->file);
	struct source_file *source = table_pointer(&sources->by_file, (uintptr_t)file);
	if (source)
		return source;
	source = calloc(1, sizeof(*source));
	if (!source || !psym_table_set_pointer(&sources->by_file, (uintptr_t)file, source)) {
		free(source);
		return NULL;
	}
	const char *doubt = file ? doubt_about(file, binary, position->md5) : NULL;
	size_t warnings = sources->warned.items.count;
	if (doubt &&
	    psym_intern(&sources->warned, position->file, strlen(position->file)) >= warnings)
		psym_warn(psym_store_diag(store), "%s %s %s: its lines may not match the code",
			  position->file, doubt, object->name);
	return !file || split_lines(source, file->bytes) ? source : NULL;
}

void psym_source_texts_init(struct psym_source_texts *sources, const char *source_dir)
{
	*sources = (struct psym_source_texts){ .source_dir = source_dir };
}

bool psym_source_texts_line(struct psym_source_texts *sources, struct psym_store *store,
			    struct psym_object *object, const struct psym_elf *binary,
			    const struct psym_position *position, struct psym_span *ret)
{
	// Nothing ties a file on this machine to a BPF program, which carries its own lines.
	if (object->kind == PSYM_OBJECT_BPF) {
		const char *text = position->text ? position->text :
						    psym_program_source_line(object, position->file,
									     position->line);
		*ret = (struct psym_span){ (const uint8_t *)text, text ? strlen(text) : 0 };
		return true;
	}
	struct source_file *source = table_pointer(&sources->by_path, (uintptr_t)position->file);
	if (!source) {
		source = open_source(sources, store, object, binary, position);
		if (!source ||
		    !psym_table_set_pointer(&sources->by_path, (uintptr_t)position->file, source))
			return false;
	}
	size_t index = (size_t)position->line - 1;
	*ret = index < source->lines.count ? source->lines.data[index] : (struct psym_span){ 0 };
	return true;
}

void psym_source_texts_forget(struct psym_source_texts *sources)
{
	table_for_each(slot, &sources->by_file) {
		struct source_file *source = slot->pointer;
		vector_free(&source->lines);
		free(source);
	}
	psym_table_free(&sources->by_file);
	psym_table_free(&sources->by_path);
}

void psym_source_texts_free(struct psym_source_texts *sources)
{
	psym_source_texts_forget(sources);
	psym_intern_free(&sources->warned);
}
