// Turns the samples that perf's format stores in a roundabout way into plain ones.
//
// A sample whose user frames were deferred waits for the record that brings them. A sample that
// reads counters becomes one for each event whose count rose. An off-CPU sample gets its thread.
#pragma once

#include "perfdata/read/blocks.h"
#include "perfdata/read/header_builder.h"

struct psym_assembler {
	const struct psym_header_builder *builder;
	struct psym_blocks *blocks;
	bool leaves_deferred; // see psym_delivery.unjoined
	VECTOR(struct psym_record) ready; // the results, for the owner to take

	struct psym_table counts; // the last value of each counter, plus one
	struct psym_table waiting; // by tid
	uint64_t arrivals;
	struct psym_block *block; // holds the merged samples
	size_t block_used;
};

void psym_assembler_init(struct psym_assembler *assembler,
			 const struct psym_header_builder *builder, struct psym_blocks *blocks);

// Whether the recording has any such samples.
bool psym_assembler_needed(const struct psym_header *header);

// Each returns false without memory.
MUST_CHECK bool psym_assembler_add(struct psym_assembler *assembler,
				   const struct psym_record *record);

// Gives up on the frames that have not come.
MUST_CHECK bool psym_assembler_flush(struct psym_assembler *assembler);

void psym_assembler_free(struct psym_assembler *assembler);
