// The chunks that have been scanned and not yet taken. Thread-safe.
//
// Any thread may scan, one at a time, while another takes. What is scanned never depends on when.
#pragma once

#include <pthread.h>

#include "perfdata/read/part_scheduler.h"

struct psym_chunk_queue {
	struct psym_part_scheduler *scheduler;
	pthread_mutex_t lock;
	pthread_cond_t scanned;
	struct psym_scanned_chunk *first, *last, *spare;
	size_t count;
	size_t blocks_needed; // the most that were held when the records had to wait for a scan
	bool wanted; // it was found empty, and nothing has been added since
	bool scanning, ended, out_of_memory;
};

void psym_chunk_queue_init(struct psym_chunk_queue *chunks, struct psym_part_scheduler *scheduler);

// Scans up to the first sample or round, by when perf has described the recording. No other thread
// may use the chunk queue yet.
struct psym_error *psym_chunk_queue_start(struct psym_chunk_queue *chunks);

// If a take has failed since the last scan, scans a chunk or waits for the one in hand.
void psym_chunk_queue_supply(struct psym_chunk_queue *chunks);

// Scans a chunk if no other thread is scanning, and if that holds only a few blocks more than
// ordering has needed already. False if it did not.
bool psym_chunk_queue_work_ahead(struct psym_chunk_queue *chunks);

// Gives NULL if it is empty.
struct psym_error *psym_chunk_queue_take(struct psym_chunk_queue *chunks,
					 struct psym_scanned_chunk **ret);
void psym_chunk_queue_give_back(struct psym_chunk_queue *chunks, struct psym_scanned_chunk *chunk);

void psym_chunk_queue_free(struct psym_chunk_queue *chunks);
