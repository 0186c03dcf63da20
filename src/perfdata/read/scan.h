// The first pass over the records: checks their sizes, counts them, acts on perf's own, and finds
// the sorted runs among the kernel's. It goes in steps, and each gives a chunk.
//
//	stored     MMAP  COMPRESSED         COMPRESSED     ROUND  SAMPLE ...
//	inflated         SAMPLE SAMPLE SAM  PLE SAMPLE
//
// A part has two inputs. Its compressed records continue one zstd stream, in which a record may
// straddle two of them. The scan turns to that stream at each, and back when it has run dry.
#pragma once

#include "perfdata/read/input.h"
#include "perfdata/read/queue.h"

// An input, and how its scan stands.
struct psym_scan_state {
	struct psym_input input;
	bool searching; // for the records after some damage
	bool drained; // no bytes will be added
};

// The scan of one file or pipe of records.
struct psym_part_scan {
	struct psym_scan_state stored, inflated;
	const char *unfinished; // why it is known to end early, or NULL
	bool inflating; // the last of the stored records was compressed, and is not used up
	bool needs_bytes; // before the next step
	bool ended;
	uint64_t compressed_offset; // of the last compressed record
};

static inline struct psym_part_scan part_scan_of(struct psym_input stored)
{
	return (struct psym_part_scan){ .stored.input = stored };
}

void psym_part_scan_close(struct psym_part_scan *scan, struct psym_blocks *blocks);

// What the scans of a recording's parts share.
struct psym_scanner {
	struct psym_header_builder *builder;
	struct psym_blocks *blocks;
	struct psym_reader_stats *stats;
	const struct psym_diag *diag; // may be NULL
	atomic_bool stopped; // every part ends where it is, without a warning
	bool header_closed; // records no longer add to the header
	bool warned_of_damage, warned_of_aux;
	uint32_t since_hint; // in bytes of samples

	bool announces; // each record; see stored.h
	struct psym_block *copies; // held while it is filled
	size_t copies_used;
};

void psym_scanner_init(struct psym_scanner *scanner, struct psym_header_builder *builder,
		       struct psym_blocks *blocks, struct psym_reader_stats *stats,
		       const struct psym_diag *diag);

// What one step has found. It is all that passes from the thread that scans to the one that takes
// records. All zeros is an empty one.
struct psym_scanned_chunk {
	struct psym_scanned_chunk *next;
	VECTOR(struct psym_run) runs; // each holds its block
	uint64_t latest; // the greatest time in them
	uint64_t stored_size; // how much of the recording it took
	struct psym_preview preview;

	bool ends_round;
	uint64_t floor; // no later chunk has a record before this time; 0 if that is unknown
	bool last;
	struct psym_error *err; // which makes it the last
};

// Lets go of the runs that it still has, and keeps its memory for another use.
void psym_scanned_chunk_clear(struct psym_scanned_chunk *chunk, struct psym_blocks *blocks);
void psym_scanned_chunk_free(struct psym_scanned_chunk *chunk, struct psym_blocks *blocks);

// Scans at most a block into an empty chunk, and stops after the end of a round. On a file the
// steps are always the same.
struct psym_error *psym_scan_step(struct psym_scanner *scanner, struct psym_part_scan *scan,
				  struct psym_scanned_chunk *chunk);

// Scans a file's records apart from the reader, silently, and shows each chunk until `visit`
// returns false. The header must be complete, and is left as it is.
struct psym_error *psym_scan_aside(struct psym_header_builder *builder, struct psym_input records,
				   bool (*visit)(void *context,
						 const struct psym_scanned_chunk *chunk),
				   void *context);
