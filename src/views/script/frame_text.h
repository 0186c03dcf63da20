// The finished text of each frame that a worker has met, so that printing it again is one copy.
//
// The text holds the frame's address, which differs from process to process. It is stamped in
// afresh when it does.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "unwind/stack.h"

enum { FRAME_TEXT_STEP = 32 }; // texts are copied in steps, and padded to allow it

struct psym_frame_text {
	uint64_t addr;
	uint32_t size;
	uint32_t stamp_count;
	char bytes[]; // then the padding, and the uint32_t offset of each stamp
};

struct psym_frame_texts;

// Writes an entry's text to texts->scratch, with psym_frame_texts_stamp() for each address.
typedef void psym_frame_writer(struct psym_frame_texts *texts,
			       const struct psym_stack_entry *entry);

// Set the first three members, and zero the rest.
struct psym_frame_texts {
	psym_frame_writer *write;
	const void *style; // for `write`
	char padding; // of an address, to 16 digits

	struct psym_buf scratch;
	VECTOR(uint32_t) stamps;
	VECTOR(struct psym_frame_text *) by_entry;
	struct psym_arena arena;
};

void psym_frame_texts_stamp(struct psym_frame_texts *texts);
void psym_frame_texts_free(struct psym_frame_texts *texts);

// Appends the text of each entry.
void psym_frame_texts_print(struct psym_frame_texts *texts, const struct psym_stack_entry *entries,
			    size_t count, struct psym_buf *out);
