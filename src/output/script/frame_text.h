// The finished text of each frame, so that printing it again is one copy.
//
// Texts hang on their frames and never change, so workers share them. One holds the address at
// which its frame was first met; where a process has it elsewhere, that is stamped over the copy.
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "unwind/stack.h"

enum { COPY_STEP = 64 };

// Faster than memcpy() for short texts, but it reads and writes up to a step beyond their end.
static inline char *copy_in_steps(char *to, const char *from, size_t size)
{
	size_t done = 0;
	do
		memcpy(to + done, from + done, COPY_STEP);
	while ((done += COPY_STEP) < size);
	return to + size;
}

struct psym_frame_texts;

// Writes an entry's text to texts->scratch, with psym_frame_texts_stamp() for each address.
typedef void psym_frame_writer(struct psym_frame_texts *texts,
			       const struct psym_stack_entry *entry);

// Set the first three members, and zero the rest.
struct psym_frame_texts {
	psym_frame_writer *write;
	const void *style; // for `write`
	char padding; // ' ' or '0', to make an address 16 digits wide

	struct psym_buf scratch;
	VECTOR(uint32_t) stamps;
	struct psym_arena arena; // other workers read it, so it must last until all have stopped
};

void psym_frame_texts_stamp(struct psym_frame_texts *texts);
void psym_frame_texts_free(struct psym_frame_texts *texts);

// Appends the text of each entry.
void psym_frame_texts_print(struct psym_frame_texts *texts, const struct psym_stack_entry *entries,
			    size_t count, struct psym_buf *out);
