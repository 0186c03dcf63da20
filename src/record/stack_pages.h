// Gets the kernel's copies of a stack past pages that were never touched.
//
// The kernel copies a stack in an interrupt, where it can take no page fault. So it stops at the
// unused middle of a large frame, and the callers above are lost:
//
//	sp -> | leaf | mid | big:  used | never touched ... | used | main | _start |
//	      <------- copied --------->
//
// Reading such pages once from outside maps the shared zero page there. That costs the program no
// memory, and later copies go on.
#pragma once

#include "base/util.h"

// For psym_capture_observer.stack_stopped: a copy of a stack of `pid` ended at `addr`. It does
// nothing if the stack ends there, or the process is not ours to read.
void psym_touch_stack_pages(void *context, int32_t pid, uint64_t addr);
