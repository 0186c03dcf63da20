// The maps of a running process, as the kernel's records would describe them.
#pragma once

#include "base/buf.h"
#include "base/text.h"
#include "perfdata/format/record.h"

// Takes a line of /proc/PID/maps. The task is not set, and the path may lie in `path`.
bool psym_parse_proc_map(struct psym_text line, struct psym_buf *path, struct psym_mmap *ret);
