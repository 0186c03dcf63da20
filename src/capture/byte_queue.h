// Carries records from the thread that drains the rings to the one that reads them. The first never
// waits for the second. Thread-safe.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/buf.h"
#include "base/error.h"

struct psym_byte_queue {
	pthread_mutex_t lock;
	pthread_cond_t changed;
	struct psym_queued_bytes *first, *last;
	struct psym_queued_bytes *spare; // pieces that were read, with buffers to fill again
	size_t spare_count;
	_Atomic size_t size; // of what waits
	bool ended;
	struct psym_error *err;
};

void psym_byte_queue_init(struct psym_byte_queue *queue);
void psym_byte_queue_free(struct psym_byte_queue *queue);

// Takes over the contents of `bytes`, and leaves an empty buffer there.
struct psym_error *psym_byte_queue_push(struct psym_byte_queue *queue, struct psym_buf *bytes);

// Consumes `err`, which may be NULL. The reader gets it after all bytes.
void psym_byte_queue_end(struct psym_byte_queue *queue, struct psym_error *err);

// Waits for some bytes; none means the end. One thread at a time may call it.
struct psym_error *psym_byte_queue_read(struct psym_byte_queue *queue, uint8_t *to, size_t room,
					size_t *ret_size);
