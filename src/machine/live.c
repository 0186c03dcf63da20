// Reads a running process's maps from /proc.
#include "machine/live.h"

#include <errno.h>

#include "perfdata/format/proc_maps.h"

struct psym_error *psym_machine_add_live_process(struct psym_machine *machine, int32_t pid)
{
	AUTO_FREE char *name = psym_format("/proc/%d/maps", pid);
	AUTO_FILE maps = { 0 };
	struct psym_error *err = name ? psym_file_load(name, &maps) : psym_out_of_memory();
	if (err && err->errnum == ENOENT) {
		psym_error_free(err);
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "no process %d is running", pid);
	}
	// A kernel thread has no maps, and is a process all the same.
	if (!err && !psym_machine_thread(machine, pid, pid))
		err = psym_out_of_memory();
	AUTO_BUF path = { 0 };
	for (struct psym_text rest = text_of(maps.bytes), line; !err && text_line(&rest, &line);) {
		struct psym_mmap mmap;
		if (!psym_parse_proc_map(line, &path, &mmap))
			continue;
		mmap.pid = mmap.tid = pid;
		err = path.failed ? psym_out_of_memory() : psym_machine_add_map(machine, &mmap);
	}
	return err;
}
