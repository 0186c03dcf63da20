// Describes the running kernel for a capture, and follows what is loaded into it.
//
//	at the start       maps of the image and modules; a KSYMBOL for all generated code
//	each round         a record for each module that has come or gone
//	on each BPF load   the program's code, lines and BTF, for the file's features
//
// The symbols of the image and of each build of a module go to the build-id cache.
#pragma once

#include "capture/capture.h"
#include "perfdata/write/writer.h"

struct psym_kernel_observer;

// `cache` is the folder of the build-id cache, or NULL to leave that alone. Both it and `diag` must
// outlive the result.
struct psym_error *psym_kernel_observer_create(const char *cache, const struct psym_diag *diag,
					       struct psym_kernel_observer **ret);

// The capture must have been closed.
void psym_kernel_observer_destroy(struct psym_kernel_observer *observer);
DEFINE_GUARD(struct psym_kernel_observer, psym_kernel_observer_destroy)

// They do nothing for a capture that does not sample the kernel.
struct psym_capture_observer psym_kernel_observer_hooks(struct psym_kernel_observer *observer);

// Call it once the capture's source has ended.
struct psym_error *psym_kernel_observer_write_features(struct psym_kernel_observer *observer,
						       struct psym_writer *writer);
