// The stretches that have been scanned and not yet taken. Thread-safe.
//
// Any thread may scan, one at a time, while another takes. What is scanned never depends on when.
#pragma once

#include <pthread.h>

#include "perfdata/read/part_scheduler.h"

// Set `survey` and initialize `lock` and `scanned`; the rest starts as zeros.
struct psym_chunk_queue {
	struct psym_part_scheduler *survey;
	pthread_mutex_t lock;
	pthread_cond_t scanned;
	struct psym_scanned_chunk *first, *last, *spare;
	size_t count;
	size_t blocks_needed; // the most that were held when the records had to wait for a scan
	bool wanted; // it was found empty, and nothing has been added since
	bool scanning, ended, out_of_memory;
};

// Scans up to the first sample or round, by when perf has described the recording. No other thread
// may use the backlog yet.
struct psym_error *psym_chunk_queue_start(struct psym_chunk_queue *backlog);

// If a take has failed since the last scan, scans a stretch or waits for the one in hand.
void psym_chunk_queue_supply(struct psym_chunk_queue *backlog);

// Scans a stretch if no other thread is scanning, and if that holds only a few blocks more than
// ordering has needed already. False if it did not.
bool psym_chunk_queue_work_ahead(struct psym_chunk_queue *backlog);

// Gives NULL if it is empty.
struct psym_error *psym_chunk_queue_take(struct psym_chunk_queue *backlog,
					 struct psym_scanned_chunk **ret);
void psym_chunk_queue_give_back(struct psym_chunk_queue *backlog,
				struct psym_scanned_chunk *stretch);

void psym_chunk_queue_free(struct psym_chunk_queue *backlog);
