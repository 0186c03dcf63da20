// Counts a recording by distinct stack, so that a view expands each stack once.
#pragma once

#include "pipeline/pipeline.h"

// When two frames count as one. A stack holds the frame with the lowest offset that the recording
// has of each class, and a view should use only what all frames of that class share.
enum psym_grain {
	PSYM_GRAIN_ADDRESS,
	PSYM_GRAIN_POSITION, // as PSYM_GRAIN_LINE, but by address where a line is missing
	PSYM_GRAIN_LINE, // the same functions, files and lines at all levels
	PSYM_GRAIN_FUNCTION, // the same functions at all levels
};

struct psym_tally_worker;

// Counts a sample, in a row that `detail` keeps apart from others. False without memory.
bool psym_tally_add(struct psym_tally_worker *worker, const struct psym_resolved *resolved,
		    uint32_t detail);

struct psym_tally_options {
	enum psym_grain grain; // frames without a name always stay apart by place
	bool stacks; // else only each sample's own address
	bool by_thread, by_cpu; // else those fields of a row are -1 and NULL
	bool by_comm; // `comm` without `pid` and `tid`
	bool filtered; // also the samples that psym_view.wants_filtered asks for
	bool spots; // nameless addresses become spots, which stay apart even if nothing is mapped

	// If set, it is called in the workers in place of counting a sample, and passes whatever
	// should be counted to psym_tally_add(). It may use `scratch`. False without memory.
	bool (*split)(void *context, struct psym_tally_worker *worker,
		      const struct psym_resolved *resolved, struct psym_buf *scratch);
	void *context;
};

// An address without a name.
struct psym_spot {
	const struct psym_frame *frame;
	uint64_t addr; // the file offset in a user's file, else the address itself
	bool in_kernel;
};

// With `spots`, an id that has this bit holds an index into psym_tally.spots below it.
#define PSYM_SPOT_BIT 0x80000000U

struct psym_tally_row {
	const struct psym_event *event;
	const char *comm;
	int32_t pid, tid, cpu;
	enum psym_stack_end end;
	const uint32_t *frames; // ids for psym_frames_by_id(), callee first
	uint32_t frame_count; // at least 1
	uint32_t own; // the sample's own address, which is not always frames[0]
	uint64_t samples, period;
	enum psym_cpumode cpumode;
	uint32_t detail;
	bool filtered_out;
};

// The order of the rows and of the spots depends on the threads: a view sorts what it shows.
struct psym_tally {
	VECTOR(struct psym_tally_row) rows;
	VECTOR(struct psym_spot) spots;
	VECTOR(struct psym_arena) memory; // private
};

// Runs the session, which must outlive the tally.
struct psym_error *psym_tally_create(struct psym_session *session,
				     const struct psym_tally_options *options,
				     struct psym_tally **ret);
void psym_tally_destroy(struct psym_tally *tally);
DEFINE_GUARD(struct psym_tally, psym_tally_destroy)

// The spot that `entry` would be, had it no name.
static inline struct psym_spot spot_of(const struct psym_stack_entry *entry)
{
	struct psym_place place = entry->frame->place;
	bool in_file = place.object && place.object->kind == PSYM_OBJECT_USER;
	return (struct psym_spot){ entry->frame,
				   in_file ? place.offset + entry->addr_bias : entry->addr,
				   entry->in_kernel };
}
