// The names that CPU vendors give their events, such as mem_load_retired.l3_miss, through libpfm4.
// That is loaded on demand. It keeps global state, so only one thread may be in here.
#pragma once

#include "base/error.h"
#include "perfdata/write/encode.h"

// Sets the type and the configuration in `attr`. An unknown name is PSYM_ERROR_USAGE, and a missing
// library PSYM_ERROR_NOT_FOUND.
struct psym_error *psym_vendor_event_encode(const char *name, union psym_attr *attr);

// Returns false without memory. The strings last for the call.
typedef bool psym_vendor_visit(void *context, const char *name, const char *description);

// Each event of this machine, once for each of its unit masks.
struct psym_error *psym_vendor_events_each(psym_vendor_visit *visit, void *context);
