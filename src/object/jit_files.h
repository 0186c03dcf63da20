// One process's jitdump and perf map, found and read when first needed.
//
// While the process runs and the samples are live, the files still grow, and may not even exist
// yet. They are then read on whenever a question is about a later time than the last look.
#pragma once

#include <pthread.h>

#include "base/read_position.h"
#include "perfdata/format/header.h"
#include "store/store.h"
#include "symbols/jitdump.h"
#include "symbols/perf_map.h"

struct psym_jit_process {
	int32_t pid;
	uint64_t
		start_time; // of its fork or exec, by the samples' clock; 0 if that is not recorded
	struct psym_object *parent; // the JIT object whose code it inherited then, or NULL
};

// Where the reading of one file stands. Private.
struct psym_jit_source {
	struct psym_once once;
	struct psym_jit_search search;
	const char *shown_path; // NULL until the file is found
	int fd; // if it may grow; else -1
	struct psym_read_position position;
	uint64_t known_until; // all that was written by this time has been read
};

struct psym_jit_files {
	// Read these between psym_jit_files_lock() and psym_jit_files_unlock().
	struct psym_jitdump dump;
	struct psym_perf_map map;
	bool timed; // the times in `dump` are those of the samples
	bool growing;

	// Private.
	struct psym_store *store;
	struct psym_search_log *search_log;
	const struct psym_header *header;
	const struct psym_jit_process *process;
	struct psym_once start_once;
	struct psym_jit_source dump_source, map_source;
	pthread_mutex_t lock; // taken only if they are growing
	struct psym_arena dump_parts;
};

// All arguments must outlive `files`. `header` and `dump_path` may be NULL. Opens nothing yet.
void psym_jit_files_init(struct psym_jit_files *files, struct psym_store *store,
			 struct psym_search_log *search_log, const struct psym_header *header,
			 const struct psym_jit_process *process, const char *dump_path);
void psym_jit_files_free(struct psym_jit_files *files);

// Names and loads stay valid after the unlock; the tables' own arrays do not.
void psym_jit_files_lock(struct psym_jit_files *files);
void psym_jit_files_unlock(struct psym_jit_files *files);

// Each reads what its file said by `time`, and returns up to which time that holds. Time 0 asks
// only that the file has been looked for. Call them with the lock held.
uint64_t psym_jit_files_read_dump(struct psym_jit_files *files, uint64_t time);
uint64_t psym_jit_files_read_map(struct psym_jit_files *files, uint64_t time);

// Whether either file exists. Call it with the lock held.
bool psym_jit_files_exist(struct psym_jit_files *files);
