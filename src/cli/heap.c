#include "cli/heap.h"

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"

enum { MIB = 1 << 20, HEAP = 128 * MIB, LARGEST_IN_HEAP = 16 * MIB };

void cli_prepare_heap(void)
{
	// Workers seldom allocate, so they can share one heap.
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_MMAP_THRESHOLD, LARGEST_IN_HEAP);
	mallopt(M_TRIM_THRESHOLD, 2 * HEAP);

	// The next time that the heap grows, it grows by the padding. That is only address space.
	char *start = sbrk(0);
	mallopt(M_TOP_PAD, HEAP);
	void *volatile block = malloc(MIB);
	mallopt(M_TOP_PAD, MIB);
	free(block);

	char *end = sbrk(0);
	start += -(uintptr_t)start % HUGE_PAGE_SIZE;
	if (start < end)
		madvise(start, (size_t)(end - start), MADV_HUGEPAGE);
}
