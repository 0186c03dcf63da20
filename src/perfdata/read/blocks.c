// Moves blocks from state to state, and gives a file's pages back to the kernel.
#include "perfdata/read/blocks.h"

enum {
	// Beyond this many, it is better to map a window's pages twice than to keep them.
	RESIDENT_WINDOWS = 40,
	// A fault maps the pages around it too, so using a window brings back the edge of the next.
	FAULT_AROUND = 64 << 10,
};

void psym_blocks_init(struct psym_blocks *blocks)
{
	*blocks = (struct psym_blocks){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

struct psym_block *psym_blocks_window(struct psym_blocks *blocks, const struct psym_file *file,
				      struct psym_span window)
{
	struct psym_block *block = malloc(sizeof(*block));
	if (!block)
		return NULL;
	*block = (struct psym_block){ .file = file, .window = window, .holders = 1 };
	blocks->held++;
	blocks->held_windows++;
	return block;
}

struct psym_block *psym_blocks_buffer(struct psym_blocks *blocks)
{
	pthread_mutex_lock(&blocks->lock);
	struct psym_block *block = blocks->spare;
	if (block)
		blocks->spare = block->next;
	pthread_mutex_unlock(&blocks->lock);
	if (!block && !(block = malloc(sizeof(*block) + PSYM_BLOCK_SIZE)))
		return NULL;
	*block = (struct psym_block){ .holders = 1 };
	blocks->held++;
	return block;
}

static void unmap_pages(const struct psym_block *block)
{
	struct psym_span all = block->file->bytes;
	size_t start = (size_t)(block->window.data - all.data);
	size_t end = min_u64(start + block->window.size + FAULT_AROUND, all.size);
	// A fault may also map all of a huge page of the page cache, and so the window before.
	start -= min_u64(start, HUGE_PAGE_SIZE);
	psym_file_release(block->file, span_slice(all, start, end - start));
}

static void push(struct psym_blocks *blocks, struct psym_block **list, struct psym_block *block)
{
	pthread_mutex_lock(&blocks->lock);
	block->next = *list;
	*list = block;
	pthread_mutex_unlock(&blocks->lock);
}

static void give_up(struct psym_blocks *blocks, struct psym_block *block)
{
	if (block->file) {
		unmap_pages(block);
		free(block);
	} else {
		push(blocks, &blocks->spare, block);
	}
}

void psym_blocks_drop(struct psym_blocks *blocks, struct psym_block *block)
{
	if (!block || --block->holders)
		return;
	blocks->held--;
	if (block->file)
		blocks->held_windows--;
	if (block->lent)
		push(blocks, &blocks->unstamped, block);
	else
		give_up(blocks, block);
}

void psym_blocks_rest(const struct psym_blocks *blocks, const struct psym_block *block)
{
	if (block->file && blocks->held_windows > RESIDENT_WINDOWS)
		unmap_pages(block);
}

void psym_blocks_stamp(struct psym_blocks *blocks, uint64_t delivered)
{
	pthread_mutex_lock(&blocks->lock);
	while (blocks->unstamped) {
		struct psym_block *block = blocks->unstamped;
		blocks->unstamped = block->next;
		block->next = NULL;
		block->stamp = delivered;
		*(blocks->waiting ? &blocks->last_waiting->next : &blocks->waiting) = block;
		blocks->last_waiting = block;
	}
	pthread_mutex_unlock(&blocks->lock);
}

void psym_blocks_release(struct psym_blocks *blocks, uint64_t released)
{
	for (;;) {
		pthread_mutex_lock(&blocks->lock);
		struct psym_block *block = blocks->waiting;
		bool due = block && block->stamp <= released;
		if (due)
			blocks->waiting = block->next;
		pthread_mutex_unlock(&blocks->lock);
		if (!due)
			return;
		give_up(blocks, block);
	}
}

static void free_list(struct psym_block *block)
{
	while (block) {
		struct psym_block *next = block->next;
		free(block);
		block = next;
	}
}

void psym_blocks_free(struct psym_blocks *blocks)
{
	free_list(blocks->unstamped);
	free_list(blocks->waiting);
	free_list(blocks->spare);
}
