// The memory that records lie in, in blocks that are given up once nobody needs them.
//
// A block is a window on a mapped file, or a buffer. Whatever may still deliver records from it
// holds it. After that it waits until the caller has released every record delivered so far.
#pragma once

#include "base/file.h"

enum { PSYM_BLOCK_SIZE = 1 << 20 };

struct psym_block {
	struct psym_block *next;
	const struct psym_file *file; // NULL for a buffer
	struct psym_span window; // in `file`
	uint32_t holders;
	bool lent; // records have been delivered from it
	uint64_t stamp; // how many records the caller must release first
	uint8_t buffer[]; // PSYM_BLOCK_SIZE bytes
};

// All zeros is an empty pool.
struct psym_blocks {
	struct psym_block *unstamped;
	struct psym_block *waiting, *last_waiting; // by rising stamp
	struct psym_block *spare; // buffers
	size_t window_count, buffer_count; // that are held
};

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
