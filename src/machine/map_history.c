// Reads a recording a second time, for the inodes that it mapped at each path.
#include "machine/map_history.h"

#include "perfdata/format/record.h"
#include "perfdata/read/reader.h"

// The times between which one inode was mapped at one path.
struct inode_use {
	uint32_t place;
	uint64_t inode, generation;
	uint64_t first_time, last_time;
};

struct psym_map_history {
	const char *path;
	const struct psym_diag *diag;
	struct psym_once once;
	struct psym_intern places; // of a device and a path
	struct psym_intern use_keys; // to an index in `uses`
	VECTOR(struct inode_use) uses;
	VECTOR(uint32_t) latest_use; // by place: the one that began last
};

struct psym_map_history *psym_map_history_create(const char *path, const struct psym_diag *diag)
{
	struct psym_map_history *history = calloc(1, sizeof(*history));
	if (history)
		*history = (struct psym_map_history){ .path = path, .diag = diag };
	return history;
}

void psym_map_history_destroy(struct psym_map_history *history)
{
	if (!history)
		return;
	vector_free(&history->uses);
	vector_free(&history->latest_use);
	psym_intern_free(&history->places);
	psym_intern_free(&history->use_keys);
	free(history);
}

static char *name_place(uint32_t major, uint32_t minor, const char *path)
{
	return psym_format("%x:%x %s", major, minor, path);
}

static bool add_map(struct psym_map_history *history, const struct psym_mmap *mmap, uint64_t time)
{
	AUTO_FREE char *name = name_place(mmap->major, mmap->minor, mmap->path);
	uint32_t place = name ? psym_intern(&history->places, name, strlen(name)) : PSYM_NO_ID;
	uint64_t key[] = { place, mmap->inode, mmap->inode_generation };
	uint32_t index = psym_intern(&history->use_keys, key, sizeof(key));
	if (place == PSYM_NO_ID || index == PSYM_NO_ID)
		return false;
	if (index == history->uses.count) {
		struct inode_use use = { place, mmap->inode, mmap->inode_generation, time };
		if (!vector_push(&history->uses, use) ||
		    (place == history->latest_use.count &&
		     !vector_push(&history->latest_use, index)))
			return false;
		history->latest_use.data[place] = index;
	}
	history->uses.data[index].last_time = time;
	return true;
}

static bool add_record(struct psym_map_history *history, const struct psym_header *header,
		       const struct psym_record *record)
{
	struct psym_mmap mmap;
	if (record->type != PERF_RECORD_MMAP2 || !psym_decode_mmap(header, record, &mmap) ||
	    !mmap.has_inode || !mmap.executable)
		return true;
	return add_map(history, &mmap, record->time);
}

static struct psym_error *read_maps(struct psym_map_history *history)
{
	const char *path = strcmp(history->path, "-") == 0 ? "/dev/stdin" : history->path;
	struct stat status;
	if (stat(path, &status) || !(S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)))
		return NULL;
	// The main reading warns of damage.
	struct psym_diag quiet = { .out_of_memory = history->diag->out_of_memory };
	CLEANUP(psym_reader_close_guard) struct psym_reader *reader = NULL;
	struct psym_error *err =
		psym_reader_open(&(struct psym_input_location){ path, path, -1 }, &quiet, &reader);
	struct psym_record records[256];
	uint64_t delivered = 0;
	for (size_t count = 1; !err && count; delivered += count) {
		psym_reader_release(reader, delivered);
		err = psym_reader_read(reader, records, ARRAY_SIZE(records), &count);
		for (size_t i = 0; !err && i < count; i++)
			if (!add_record(history, psym_reader_header(reader), &records[i]))
				err = psym_out_of_memory();
	}
	return err;
}

// Maps that perf read from /proc have no generation.
static bool is_same_inode(const struct inode_use *a, const struct inode_use *b)
{
	return a->inode == b->inode &&
	       (!a->generation || !b->generation || a->generation == b->generation);
}

// NULL if the file was never mapped as code.
static const struct inode_use *find_use(const struct psym_map_history *history,
					const struct psym_identity *identity)
{
	AUTO_FREE char *name = name_place(identity->major, identity->minor, identity->path);
	if (!name) {
		psym_note_out_of_memory(history->diag);
		return NULL;
	}
	uint64_t key[] = { psym_intern_find(&history->places, name, strlen(name)), identity->inode,
			   identity->inode_generation };
	uint32_t index = psym_intern_find(&history->use_keys, key, sizeof(key));
	return index < history->uses.count ? &history->uses.data[index] : NULL;
}

bool psym_map_history_has_successor(void *context, const struct psym_identity *identity)
{
	struct psym_map_history *history = context;
	if (once_begin(&history->once)) {
		psym_ignore_error(history->diag, read_maps(history));
		once_end(&history->once);
	}
	const struct inode_use *use = find_use(history, identity);
	if (!use || use->place >= history->latest_use.count)
		return false;
	// Inodes that are mapped in turns were both there, as in two containers.
	const struct inode_use *latest = &history->uses.data[history->latest_use.data[use->place]];
	return !is_same_inode(use, latest) && use->last_time < latest->first_time;
}
