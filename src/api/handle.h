// What the public types stand for, and the options that every handle copies.
#pragma once

#include <perfsym.h>

#include "base/arena.h"
#include "pipeline/session.h"

// The opaque types are never defined: each is one of ours under another name.
static inline struct perfsym_error *export_error(struct psym_error *err)
{
	return (struct perfsym_error *)err;
}

static inline const struct perfsym_frame *export_frame(const struct psym_frame *frame)
{
	return (const struct perfsym_frame *)frame;
}

// All zeros before psym_settings_init(). Its arena must be freed also after a failure.
struct psym_settings {
	struct psym_session_options session;
	uint64_t flags;
	struct psym_arena arena; // holds the strings
};

// `options` and `input` may be NULL.
struct psym_error *psym_settings_init(struct psym_settings *settings,
				      const struct perfsym_options *options, const char *input);
