// One recording, with all that is needed to name its addresses.
#pragma once

#include <pthread.h>

#include "machine/machine.h"
#include "machine/map_history.h"
#include "object/frame.h"
#include "perfdata/read/reader.h"
#include "pipeline/event_switch.h"
#include "pipeline/run_stats.h"

// Which samples count, in the syntax of perf's flags of the same names. Each may be NULL.
struct psym_filter_options {
	const char *comms, *pids, *tids, *cpus, *dsos, *symbols, *time;
	const char *focus, *ignore, *ignore_callees; // see stack_filter.h
	const char *weight; // see field_weight.h
	unsigned int addr_range; // how many bytes each address among `symbols` stands for
	struct psym_event_switch_options event_switch;
};

// Is shown each record of a run that is not a sample, in order and one call at a time. False means
// no memory.
struct psym_record_observer {
	bool (*see)(void *context, const struct psym_record *record); // may be NULL
	void *context;
};

// Strings are borrowed, and must outlive the session.
struct psym_session_options {
	const char *input; // a file, a directory, an archive or "-"; NULL for the running system
	const struct psym_byte_source *source; // if set, `input` is only its name
	struct psym_delivery delivery;
	bool samples_are_fresh; // of processes that run here, whose memory may thus be read
	bool live; // workers hand over their counts after each batch, to be asked meanwhile
	struct psym_store_options store;
	struct psym_frame_options frames;
	struct psym_filter_options filter;
	unsigned int max_stack; // 0 for no limit
	bool outermost_frames; // of a recorded chain, `max_stack` keeps those and not the innermost
	unsigned int jobs; // 0 for one for each CPU
	// Lets workers open files for samples that are not yet due. Output is the same, but the
	// search logs and identities of objects may differ.
	bool preload;
	struct psym_record_observer observer;
	struct psym_diag diag;

	// Called now and then by one thread at a time, and last with `finished`. May be NULL.
	void (*progress)(const struct psym_reader_stats *stats, bool finished);
};

struct psym_session {
	struct psym_session_options options;
	struct psym_store *store;
	struct psym_reader *reader; // NULL for the running system, like `header`
	const struct psym_header *header;
	struct psym_map_history *map_history; // NULL for the running system
	struct psym_machine *machine;
	struct psym_frames *frames;
	struct psym_run_stats stats; // while it runs, see psym_session_stats()
	uint64_t first_sample_time, last_sample_time; // so far, filtered or not
	struct psym_run_counts counts; // that workers have handed over
	pthread_mutex_t stats_lock;
	atomic_bool out_of_memory; // for `options.diag`, if that came without such a flag
};

// Several recordings that are read as one.
struct psym_sessions {
	struct psym_session *const *data;
	size_t count;
};

struct psym_error *psym_session_open(const struct psym_session_options *options,
				     struct psym_session **ret);
void psym_session_close(struct psym_session *session);
DEFINE_GUARD(struct psym_session, psym_session_close)

// In place of closing it, just before the process exits: removes what was unpacked, and no more.
void psym_session_abandon(struct psym_session *session);

// Ends the input where it stands, also a pipe that is silent. A run then finishes with the records
// that were read. Thread-safe.
void psym_session_stop(struct psym_session *session);

// What the workers have handed over so far. Thread-safe.
struct psym_run_stats psym_session_stats(struct psym_session *session);

// Whether memory has run out while something was loaded or named. Ask before handing out a result.
struct psym_error *psym_session_check(const struct psym_session *session);

// In place of a run: brings the machine to its state at `time`. UINT64_MAX is the end.
struct psym_error *psym_session_advance(struct psym_session *session, uint64_t time);
