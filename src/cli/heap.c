// Tunes the C library's heap, and stands in front of its allocator.
//
// Our own code returns an error for want of memory. The libraries that we call do not all: the
// dynamic loader reports a missing library, and LLVM aborts. So the command defines malloc() and
// its kin, which those libraries then call too.
#include "cli/heap.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/util.h"
#include "cli/signals.h"

enum { MIB = 1 << 20, HEAP = 128 * MIB, LARGEST_IN_HEAP = 16 * MIB };

static pid_t command; // set once failures are fatal

// A sanitizer has its own allocator in this place.
#if !PERFSYM_SANITIZED

#define EXPORTED __attribute__((visibility("default")))

// The definition that ours hides. dlsym() allocates only when it fails.
#define HIDDEN(function)                                      \
	({                                                    \
		static void *_Atomic hidden;                  \
		if (unlikely(!hidden))                        \
			hidden = dlsym(RTLD_NEXT, #function); \
		(__typeof__(function) *)hidden;               \
	})

static void require(bool allocated)
{
	if (likely(allocated) || !command)
		return;
	// A forked child must leave its parent's temporary files alone.
	if (getpid() != command)
		_exit(EXIT_FAILURE);
	cli_fail_at_once("perfsym: out of memory\n");
}

EXPORTED void *malloc(size_t size)
{
	void *block = HIDDEN(malloc)(size);
	require(block || !size);
	return block;
}

EXPORTED void *calloc(size_t nmemb, size_t size)
{
	void *block = HIDDEN(calloc)(nmemb, size);
	require(block || !nmemb || !size);
	return block;
}

EXPORTED void *realloc(void *ptr, size_t size)
{
	void *block = HIDDEN(realloc)(ptr, size);
	require(block || !size);
	return block;
}

EXPORTED void *aligned_alloc(size_t alignment, size_t size)
{
	void *block = HIDDEN(aligned_alloc)(alignment, size);
	require(block || errno != ENOMEM);
	return block;
}

EXPORTED int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	int errnum = HIDDEN(posix_memalign)(memptr, alignment, size);
	require(errnum != ENOMEM);
	return errnum;
}

#endif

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
	command = getpid();
}
