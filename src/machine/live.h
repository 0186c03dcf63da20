// A process that is running now, in place of a recorded one.
#pragma once

#include "machine/machine.h"

// Gives the machine the maps that /proc/PID/maps shows at this moment.
struct psym_error *psym_machine_add_live_process(struct psym_machine *machine, int32_t pid);
