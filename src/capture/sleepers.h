// For off-CPU time: describes the threads that already sleep when sampling starts.
//
// Each gets the sample and the switch record that the kernel would have written had it just gone to
// sleep. /proc tells its stack pointer and where it is, and gives its stack. The other registers
// are unknown, so such a stack is more often cut.
#pragma once

#include "capture/drain.h"

// Call it just after the samples' events have been enabled.
struct psym_error *psym_describe_sleepers(struct psym_capture *capture);
