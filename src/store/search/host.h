// What the machine that reads a recording can tell about the one that made it.
#pragma once

#include "store/store.h"

// The samples' clock is not steered by NTP, which may correct one part in 2000.
enum { PSYM_CLOCK_DRIFT = 2000 };

enum psym_host {
	PSYM_HOST_OTHER,
	PSYM_HOST_UNKNOWN, // the recording does not say
	PSYM_HOST_OWN,
};

enum psym_host psym_host_of(const struct psym_origin *origin);

// Whether a file for EM_* `file_machine` can run on `machine`, which may be EM_NONE.
bool psym_machine_runs(uint16_t machine, uint16_t file_machine);

// Whether the recording can be of the boot that is running.
bool psym_host_is_this_boot(const struct psym_origin *origin);

// The latest that the recording, if it was made here, can have reached `sample_time`. That may be
// 0, for its end. In nanoseconds since the epoch, like the times below; INT64_MAX if unknown.
int64_t psym_host_latest_time(const struct psym_origin *origin, uint64_t sample_time);

int64_t psym_host_boot_time(void);

// The running kernel's build id, or none.
struct psym_build_id psym_host_kernel_id(void);

struct psym_host_process {
	int64_t start_time;
	int32_t inner_pid; // in its own namespace
};

// False if no process has that pid now.
bool psym_host_process(int32_t pid, struct psym_host_process *ret);
