// The memory that records lie in, in blocks that are given up once nobody needs them.
//
// A block is a window on a mapped file, or a buffer. Whatever may still deliver records from it
// holds it. After that it waits until the caller has released every record delivered so far:
//
//	held --drop--> unstamped --stamp(N)--> waiting --release(N)--> unmapped, or spare
//
// For example, a block's last record is the 950th, in a batch that ends with the 1000th. The block
// is stamped 1000 after that batch, and goes when the caller has released 1000 records. So no
// record has to be counted by itself. A block that never lent a record goes when it is dropped.
//
// Thread-safe.
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "base/file.h"

enum {
	PSYM_BLOCK_SIZE = 1 << 20,
	PSYM_BUFFER_LIMIT = 2048, // how many buffers may wait for a round to end
};

struct psym_block {
	struct psym_block *next;
	const struct psym_file *file; // NULL for a buffer
	struct psym_span window; // in `file`
	_Atomic uint32_t holders;
	uint32_t queued_runs; // for the queue to count
	bool lent; // records have been delivered from it
	uint64_t stamp; // how many records the caller must release first
	uint8_t buffer[]; // PSYM_BLOCK_SIZE bytes
};

struct psym_blocks {
	pthread_mutex_t lock;
	struct psym_block *unstamped;
	struct psym_block *waiting, *last_waiting; // by rising stamp
	struct psym_block *spare; // buffers
	_Atomic size_t held, held_windows;
};

void psym_blocks_init(struct psym_blocks *blocks);

// Each returns a block with one holder, or NULL without memory.
struct psym_block *psym_blocks_window(struct psym_blocks *blocks, const struct psym_file *file,
				      struct psym_span window);
struct psym_block *psym_blocks_buffer(struct psym_blocks *blocks);

// `block` may be NULL.
void psym_blocks_drop(struct psym_blocks *blocks, struct psym_block *block);

// Says that a block has been read once, and will not be again until its records are due.
void psym_blocks_rest(const struct psym_blocks *blocks, const struct psym_block *block);

// Says that the records of the blocks dropped so far are among the first `delivered`.
void psym_blocks_stamp(struct psym_blocks *blocks, uint64_t delivered);
void psym_blocks_release(struct psym_blocks *blocks, uint64_t released);

// No block may be held any more.
void psym_blocks_free(struct psym_blocks *blocks);
