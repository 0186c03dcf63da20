// The finished text of each frame, so that printing it again is one copy.
//
// Texts never change, so workers share them. One holds the address at which its frame was first
// met; where a process has the frame elsewhere, that address is stamped over the copy:
//
//	kept      "\t    55d0c0de1139 leaf+0x9 (/bin/app)\n"
//	printed   "\t    5612aa411139 leaf+0x9 (/bin/app)\n"
//	             ^ stamp: always 16 columns
#pragma once

#include "base/buf.h"
#include "base/intern.h"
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

// How a frame looks. Events that agree on it share their texts.
struct psym_frame_style {
	uint64_t fields; // among FIELDS_OF_FRAME
	bool in_stack;
	bool full_source_path;
	const struct psym_store *store; // see psym_place_style
	const struct psym_intern *stop_at; // the names that end a stack, or NULL
};

// The texts of all workers, by frame id. Thread-safe.
struct psym_text_table;

// NULL without memory.
struct psym_text_table *psym_text_table_create(void);
void psym_text_table_destroy(struct psym_text_table *table);

// Starts to fetch the texts of frames that are about to be printed. Some may be NULL.
void psym_text_table_prefetch(const struct psym_text_table *table,
			      const struct psym_frame *const *frames, size_t count);

// For when frame ids start again. No worker may be printing.
void psym_text_table_clear(struct psym_text_table *table);

struct psym_frame_texts;

// Writes an entry's text to texts->scratch, with psym_frame_texts_stamp() for each address.
typedef void psym_frame_writer(struct psym_frame_texts *texts,
			       const struct psym_stack_entry *entry);

// One worker's way to the texts of one style.
struct psym_frame_texts {
	struct psym_text_table *table;
	psym_frame_writer *write;
	const struct psym_frame_style *style;
	char padding;

	struct psym_buf scratch;
	VECTOR(uint32_t) stamps;
};

// `style` is for `write`, and tells its texts from others. `padding` is ' ' or '0', to make an
// address 16 digits wide.
void psym_frame_texts_init(struct psym_frame_texts *texts, struct psym_text_table *table,
			   psym_frame_writer *write, const struct psym_frame_style *style,
			   char padding);
void psym_frame_texts_free(struct psym_frame_texts *texts);

void psym_frame_texts_stamp(struct psym_frame_texts *texts);

// Appends the text of each entry.
void psym_frame_texts_print(struct psym_frame_texts *texts, const struct psym_stack_entry *entries,
			    size_t count, struct psym_buf *out);
