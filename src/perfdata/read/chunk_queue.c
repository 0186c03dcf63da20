#include "perfdata/read/chunk_queue.h"

enum {
	SPARE_BLOCKS = 2, // so that there is room to work ahead where rounds are short
	SPARE_INFLATED = 16, // one zstd stream is the slowest step, and should not wait for a load
	MOST_AHEAD = 4096, // a stretch need not hold a block
};

static struct psym_blocks *blocks_of(const struct psym_chunk_queue *backlog)
{
	return backlog->survey->scanner->blocks;
}

// Call it with the lock held, which it lets go of while it scans.
static void scan(struct psym_chunk_queue *backlog)
{
	struct psym_scanned_chunk *stretch = backlog->spare;
	if (stretch) {
		backlog->spare = take_ptr(stretch->next);
	} else if (!(stretch = calloc(1, sizeof(*stretch)))) {
		backlog->ended = backlog->out_of_memory = true;
		return;
	}
	backlog->scanning = true;
	pthread_mutex_unlock(&backlog->lock);
	psym_part_scheduler_scan(backlog->survey, stretch);
	pthread_mutex_lock(&backlog->lock);
	backlog->scanning = false;
	backlog->ended = stretch->last;
	*(backlog->first ? &backlog->last->next : &backlog->first) = stretch;
	backlog->last = stretch;
	backlog->count++;
	backlog->wanted = false;
	pthread_cond_broadcast(&backlog->scanned);
}

static bool header_may_go_on(const struct psym_chunk_queue *backlog)
{
	const struct psym_part_scheduler *survey = backlog->survey;
	return !backlog->ended && !(backlog->last && backlog->last->ends_round) &&
	       !survey->container->parts.data[0]->source.ended &&
	       !survey->scanner->stats->records[PERF_RECORD_SAMPLE] &&
	       blocks_of(backlog)->held < PSYM_BUFFER_LIMIT;
}

struct psym_error *psym_chunk_queue_start(struct psym_chunk_queue *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	while (header_may_go_on(backlog))
		scan(backlog);
	pthread_mutex_unlock(&backlog->lock);
	backlog->survey->scanner->header_closed = true;
	return backlog->out_of_memory ? psym_out_of_memory() :
	       backlog->last	      ? take_ptr(backlog->last->err) :
					NULL;
}

void psym_chunk_queue_supply(struct psym_chunk_queue *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	if (backlog->wanted && !backlog->ended) {
		backlog->blocks_needed = max_u64(backlog->blocks_needed, blocks_of(backlog)->held);
		if (!backlog->scanning)
			scan(backlog);
		while (backlog->scanning && backlog->wanted)
			pthread_cond_wait(&backlog->scanned, &backlog->lock);
	}
	pthread_mutex_unlock(&backlog->lock);
}

static size_t allowance(const struct psym_chunk_queue *backlog)
{
	const uint64_t *counts = backlog->survey->scanner->stats->records;
	bool compressed = counts[PERF_RECORD_COMPRESSED] || counts[PERF_RECORD_COMPRESSED2];
	return backlog->blocks_needed + (compressed ? SPARE_INFLATED : SPARE_BLOCKS);
}

bool psym_chunk_queue_work_ahead(struct psym_chunk_queue *backlog)
{
	pthread_mutex_lock(&backlog->lock);
	bool may = !backlog->scanning && !backlog->ended && backlog->count < MOST_AHEAD &&
		   blocks_of(backlog)->held < allowance(backlog);
	if (may)
		scan(backlog);
	pthread_mutex_unlock(&backlog->lock);
	return may;
}

struct psym_error *psym_chunk_queue_take(struct psym_chunk_queue *backlog,
					 struct psym_scanned_chunk **ret)
{
	pthread_mutex_lock(&backlog->lock);
	struct psym_scanned_chunk *stretch = backlog->first;
	if (stretch) {
		backlog->first = take_ptr(stretch->next);
		backlog->count--;
	}
	backlog->wanted = !stretch;
	bool failed = !stretch && backlog->out_of_memory;
	pthread_mutex_unlock(&backlog->lock);
	*ret = stretch;
	return failed ? psym_out_of_memory() : NULL;
}

void psym_chunk_queue_give_back(struct psym_chunk_queue *backlog,
				struct psym_scanned_chunk *stretch)
{
	psym_scanned_chunk_clear(stretch, blocks_of(backlog));
	pthread_mutex_lock(&backlog->lock);
	stretch->next = backlog->spare;
	backlog->spare = stretch;
	pthread_mutex_unlock(&backlog->lock);
}

static void free_list(struct psym_scanned_chunk *stretch, struct psym_blocks *blocks)
{
	while (stretch) {
		struct psym_scanned_chunk *next = stretch->next;
		psym_scanned_chunk_free(stretch, blocks);
		free(stretch);
		stretch = next;
	}
}

void psym_chunk_queue_free(struct psym_chunk_queue *backlog)
{
	free_list(take_ptr(backlog->first), blocks_of(backlog));
	free_list(take_ptr(backlog->spare), blocks_of(backlog));
}
