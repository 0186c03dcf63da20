// Notices that a module is being unloaded. The kernel writes no record of that, and another module
// may then run at the same addresses, so the only sign is a sample in the code that does it.
#pragma once

#include "object/object.h"
#include "perfdata/format/sample.h"

// All zeros is one that has not looked at the image yet.
struct psym_unloading {
	bool ready;
	uint64_t start, size; // of the range that holds all the functions
	size_t count;
	struct psym_symbol functions[8];
};

// Whether the kernel's part of the sample's stack is unloading a module. The first call loads the
// symbols of `image`.
bool psym_unloading_shown_by(struct psym_unloading *unloading, struct psym_object *image,
			     const struct psym_sample *sample);
