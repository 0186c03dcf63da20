// Reads one byte of each page of a stack, with process_vm_readv().
#include "record/stack_pages.h"

#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/options.h"
#include "perfdata/format/proc_maps.h"

enum { SMALLEST_PAGE = 4096, MOST_PAGES = PSYM_LARGEST_STACK_COPY / SMALLEST_PAGE + 2 };

// Where the stack that goes on at `addr` ends; 0 if none does. Reading past it could fetch the
// pages of some file, or wake the program's own handler of faults.
static uint64_t end_of_stack(int32_t pid, uint64_t addr)
{
	char path[32];
	snprintf(path, sizeof(path), "/proc/%d/maps", pid);
	AUTO_FILE maps = { 0 };
	AUTO_BUF name = { 0 };
	psym_error_free(psym_file_load(path, &maps));
	for (struct psym_text rest = text_of(maps.bytes), line; text_line(&rest, &line);) {
		struct psym_mmap map;
		if (psym_parse_proc_map(line, &name, &map) && addr < map.start + map.size)
			return addr > map.start && !map.has_inode ? map.start + map.size : 0;
	}
	return 0;
}

void psym_touch_stack_pages(void *context, int32_t pid, uint64_t addr)
{
	(void)context;
	uint64_t end = min_u64(end_of_stack(pid, addr), addr + PSYM_LARGEST_STACK_COPY);
	struct iovec pages[MOST_PAGES];
	size_t count = 0;
	for (; addr < end; addr += SMALLEST_PAGE - addr % SMALLEST_PAGE)
		// NOLINTNEXTLINE(performance-no-int-to-ptr): it is another process's address
		pages[count++] = (struct iovec){ (void *)(uintptr_t)addr, 1 };
	char bytes[MOST_PAGES];
	if (count)
		process_vm_readv(pid, &(struct iovec){ bytes, count }, 1, pages, count, 0);
}
