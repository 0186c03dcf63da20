// The stretches that have been scanned and not yet taken. Thread-safe.
//
// Any thread may scan, one at a time, while another takes. What is scanned never depends on when.
#pragma once

#include <pthread.h>

#include "perfdata/survey.h"

// Set `survey` and initialize `lock` and `scanned`; the rest starts as zeros.
struct psym_backlog {
	struct psym_survey *survey;
	pthread_mutex_t lock;
	pthread_cond_t scanned;
	struct psym_stretch *first, *last, *spare;
	size_t count;
	size_t blocks_needed; // the most that were held when the records had to wait for a scan
	bool wanted; // it was found empty, and nothing has been added since
	bool scanning, ended, out_of_memory;
};

// Scans up to the first sample or round, by when perf has described the recording. No other thread
// may use the backlog yet.
struct psym_error *psym_backlog_start(struct psym_backlog *backlog);

// If a take has failed since the last scan, scans a stretch or waits for the one in hand.
void psym_backlog_supply(struct psym_backlog *backlog);

// Scans a stretch if no other thread is scanning, and if that holds only a few blocks more than
// ordering has needed already. False if it did not.
bool psym_backlog_work_ahead(struct psym_backlog *backlog);

// Gives NULL if it is empty.
struct psym_error *psym_backlog_take(struct psym_backlog *backlog, struct psym_stretch **ret);
void psym_backlog_give_back(struct psym_backlog *backlog, struct psym_stretch *stretch);

void psym_backlog_free(struct psym_backlog *backlog);
