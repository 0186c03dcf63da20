// Copies the perf maps and jitdumps of the recorded processes to the build-id cache as they grow.
// A reader finds a copy by the recording's id, the pid and the time of the process's fork or exec,
// so it needs neither /tmp, nor the container, nor the pid that the process had in there.
//
// One thread at a time may use it.
#pragma once

#include "capture/capture.h"

struct psym_jit_keeper;

// The arguments must outlive it. NULL without memory.
struct psym_jit_keeper *psym_jit_keeper_create(const char *cache, const char *recording_id,
					       const struct psym_diag *diag);
void psym_jit_keeper_destroy(struct psym_jit_keeper *keeper);

struct psym_capture_observer psym_jit_keeper_observer(struct psym_jit_keeper *keeper);

// Copies all that is left. Call it after the capture and the command have ended: Java writes its
// map when it exits.
void psym_jit_keeper_finish(struct psym_jit_keeper *keeper);
