// For loading files ahead: a look at records that have been scanned but are not yet due: the user
// maps, and where a few of the samples fell. They are in the order of the file, not of time.
//
// It holds copies, since the pages of the records may be unmapped until their turn comes.
#pragma once

#include "base/buf.h"
#include "perfdata/read/header_builder.h"

// Where and when a user's sample fell.
struct psym_sample_hint {
	uint64_t addr, time;
	int32_t pid;
};

// All zeros is an empty one.
struct psym_preview {
	struct psym_buf maps; // whole records
	VECTOR(struct psym_sample_hint) hints;
};

// They are shown every map, and then some of the samples. Each returns false without memory.
struct psym_preload_hooks {
	void *context;
	bool (*map)(void *context, const struct psym_mmap *mmap, uint64_t time);
	bool (*sample)(void *context, const struct psym_sample_hint *hint);
};

// Keeps a user's map or the address of a user's sample, and ignores any other record.
MUST_CHECK bool psym_preview_add(struct psym_preview *preview,
				 const struct psym_header_builder *builder, const uint8_t *data,
				 uint32_t size);

MUST_CHECK bool psym_preview_show(const struct psym_preview *preview,
				  const struct psym_header_builder *builder,
				  const struct psym_preload_hooks *hooks);
