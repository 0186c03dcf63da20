// Lets threads take turns at the scan, and bounds how far it runs ahead.
#include "perfdata/read/chunk_queue.h"

enum {
	SPARE_BLOCKS = 2, // so that there is room to work ahead where rounds are short
	SPARE_INFLATED = 16, // one zstd stream is the slowest step, and should not wait for a load
	MOST_AHEAD = 4096, // a chunk need not hold a block
};

void psym_chunk_queue_init(struct psym_chunk_queue *chunks, struct psym_part_scheduler *scheduler)
{
	*chunks = (struct psym_chunk_queue){ .scheduler = scheduler,
					     .lock = PTHREAD_MUTEX_INITIALIZER,
					     .scanned = PTHREAD_COND_INITIALIZER };
}

static struct psym_blocks *blocks_of(const struct psym_chunk_queue *chunks)
{
	return chunks->scheduler->scanner->blocks;
}

// Call it with the lock held, which it lets go of while it scans.
static void scan_chunk(struct psym_chunk_queue *chunks)
{
	struct psym_scanned_chunk *chunk = chunks->spare;
	if (chunk) {
		chunks->spare = take_ptr(chunk->next);
	} else if (!(chunk = calloc(1, sizeof(*chunk)))) {
		chunks->ended = chunks->out_of_memory = true;
		return;
	}
	chunks->scanning = true;
	pthread_mutex_unlock(&chunks->lock);
	psym_part_scheduler_scan(chunks->scheduler, chunk);
	pthread_mutex_lock(&chunks->lock);
	chunks->scanning = false;
	chunks->ended = chunk->last;
	*(chunks->first ? &chunks->last->next : &chunks->first) = chunk;
	chunks->last = chunk;
	chunks->count++;
	chunks->wanted = false;
	pthread_cond_broadcast(&chunks->scanned);
}

static bool header_may_go_on(const struct psym_chunk_queue *chunks)
{
	const struct psym_part_scheduler *scheduler = chunks->scheduler;
	return !chunks->ended && !(chunks->last && chunks->last->ends_round) &&
	       !scheduler->container->parts.data[0]->scan.ended &&
	       !scheduler->scanner->stats->records[PERF_RECORD_SAMPLE] &&
	       blocks_of(chunks)->held < PSYM_BUFFER_LIMIT;
}

struct psym_error *psym_chunk_queue_start(struct psym_chunk_queue *chunks)
{
	pthread_mutex_lock(&chunks->lock);
	while (header_may_go_on(chunks))
		scan_chunk(chunks);
	pthread_mutex_unlock(&chunks->lock);
	chunks->scheduler->scanner->header_closed = true;
	return chunks->out_of_memory ? psym_out_of_memory() :
	       chunks->last	     ? take_ptr(chunks->last->err) :
				       NULL;
}

void psym_chunk_queue_supply(struct psym_chunk_queue *chunks)
{
	pthread_mutex_lock(&chunks->lock);
	if (chunks->wanted && !chunks->ended) {
		chunks->blocks_needed = max_u64(chunks->blocks_needed, blocks_of(chunks)->held);
		if (!chunks->scanning)
			scan_chunk(chunks);
		while (chunks->scanning && chunks->wanted)
			pthread_cond_wait(&chunks->scanned, &chunks->lock);
	}
	pthread_mutex_unlock(&chunks->lock);
}

static size_t allowance(const struct psym_chunk_queue *chunks)
{
	const uint64_t *counts = chunks->scheduler->scanner->stats->records;
	bool compressed = counts[PERF_RECORD_COMPRESSED] || counts[PERF_RECORD_COMPRESSED2];
	return chunks->blocks_needed + (compressed ? SPARE_INFLATED : SPARE_BLOCKS);
}

bool psym_chunk_queue_work_ahead(struct psym_chunk_queue *chunks)
{
	pthread_mutex_lock(&chunks->lock);
	bool may = !chunks->scanning && !chunks->ended && chunks->count < MOST_AHEAD &&
		   blocks_of(chunks)->held < allowance(chunks);
	if (may)
		scan_chunk(chunks);
	pthread_mutex_unlock(&chunks->lock);
	return may;
}

struct psym_error *psym_chunk_queue_take(struct psym_chunk_queue *chunks,
					 struct psym_scanned_chunk **ret)
{
	pthread_mutex_lock(&chunks->lock);
	struct psym_scanned_chunk *chunk = chunks->first;
	if (chunk) {
		chunks->first = take_ptr(chunk->next);
		chunks->count--;
	}
	chunks->wanted = !chunk;
	bool failed = !chunk && chunks->out_of_memory;
	pthread_mutex_unlock(&chunks->lock);
	*ret = chunk;
	return failed ? psym_out_of_memory() : NULL;
}

void psym_chunk_queue_give_back(struct psym_chunk_queue *chunks, struct psym_scanned_chunk *chunk)
{
	psym_scanned_chunk_clear(chunk, blocks_of(chunks));
	pthread_mutex_lock(&chunks->lock);
	chunk->next = chunks->spare;
	chunks->spare = chunk;
	pthread_mutex_unlock(&chunks->lock);
}

static void free_list(struct psym_scanned_chunk *chunk, struct psym_blocks *blocks)
{
	while (chunk) {
		struct psym_scanned_chunk *next = chunk->next;
		psym_scanned_chunk_free(chunk, blocks);
		free(chunk);
		chunk = next;
	}
}

void psym_chunk_queue_free(struct psym_chunk_queue *chunks)
{
	free_list(take_ptr(chunks->first), blocks_of(chunks));
	free_list(take_ptr(chunks->spare), blocks_of(chunks));
}
