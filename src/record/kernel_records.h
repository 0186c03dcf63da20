// The records that describe a kernel.
#pragma once

#include "base/build_id.h"
#include "capture/capture.h"

struct psym_kernel_map {
	const char *path;
	uint64_t start, size, offset;
	struct psym_build_id id;
};

struct psym_error *psym_inject_kernel_map(struct psym_capture *capture,
					  const struct psym_kernel_map *map, uint64_t time);
struct psym_error *psym_inject_ksymbol(struct psym_capture *capture,
				       const struct psym_ksymbol *ksymbol, uint64_t time);
struct psym_error *psym_inject_module_note(struct psym_capture *capture,
					   enum psym_module_note_kind kind, uint64_t start,
					   uint64_t time);
