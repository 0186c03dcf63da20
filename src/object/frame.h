// Frames: each distinct place that a recording touches, named once and shared by all threads.
//
// Everything here lasts until the table is destroyed. Ids are dense and start at 0, but depend on
// which thread came first: output must never be ordered by them, or by pointers.
#pragma once

#include "cfi/rule.h"
#include "demangle/demangle.h"
#include "object/object.h"

// What stands for a name that is not known.
#define PSYM_UNKNOWN "[unknown]"

// A real function, by its object and start; or an inlined one, by its object and name.
struct psym_function {
	uint32_t id;
	bool inlined;
	bool unnamed; // it is called by its object and address: "libfoo.so+0x1130"
	const char *name; // demangled as asked, and not yet escaped
	const char *linkage_name;
	struct psym_object *object;
	uint64_t start, end; // offsets in the object; 0 if inlined
};

struct psym_level {
	const struct psym_function *function; // NULL if it has no name
	const char *file; // the whole path, or NULL
	uint32_t line;
};

// What the unwinder has worked out about a frame. Each part is filled in when it is first needed.
struct psym_frame_unwind {
	_Atomic uint8_t traits; // PSYM_TRAIT_*, or 0
	_Atomic uint8_t call_site; // enum psym_call_site, or 0
	bool inferred_for_interrupted; // else `inferred_rule` is for a return address
	struct psym_once rule_once;
	struct psym_rule rule;
	struct psym_once inferred_once;
	struct psym_rule inferred_rule; // from the code, where no table gives one
};

// What every sample reads comes first, within one cache line.
struct psym_frame {
	struct psym_place place; // what was looked up: for a caller, its return address minus one
	const struct psym_function *function; // the real one, or NULL
	uint32_t id;
	enum psym_name_status name_status;
	struct psym_frame_unwind unwind;

	// Innermost first. The last is the real function, so there is at least one.
	uint32_t level_count;
	const struct psym_level *levels;

	const struct psym_function *unnamed_function; // without `function`, if its bounds are known
};

// The real function, with or without a name. NULL if not even its bounds are known.
static inline const struct psym_function *frame_extent(const struct psym_frame *frame)
{
	return frame->function ? frame->function : frame->unnamed_function;
}

// How much to find out about each frame.
struct psym_frame_options {
	enum psym_demangling demangling;
	bool demangles_kernel; // in that style, or by name if that is none
	bool no_names;
	bool inlines;
	bool lines; // without `inlines`, the one level has the innermost position
};

static inline enum psym_demangling demangling_of(const struct psym_frame_options *options,
						 const struct psym_object *object)
{
	if (!object_is_in_kernel(object))
		return options->demangling;
	if (!options->demangles_kernel)
		return PSYM_DEMANGLE_NONE;
	return options->demangling == PSYM_DEMANGLE_NONE ? PSYM_DEMANGLE_NAME : options->demangling;
}

struct psym_frames;

enum { PSYM_MAX_FRAMES = 1 << 26 };

struct psym_error *psym_frames_create(const struct psym_frame_options *options,
				      struct psym_frames **ret);
void psym_frames_destroy(struct psym_frames *frames);
DEFINE_GUARD(struct psym_frames, psym_frames_destroy)

// Changes the options of a table that has given out no frame yet.
void psym_frames_configure(struct psym_frames *frames, const struct psym_frame_options *options);

// The frame at `place`. All places without an object share frame 0. `uncertain` says that the
// place itself is a guess. Without memory it gives frame 0, and the table has failed. Thread-safe.
struct psym_frame *psym_frames_get(struct psym_frames *frames, struct psym_place place,
				   bool uncertain);
bool psym_frames_failed(const struct psym_frames *frames);

// For those who find out more about a frame, and lack the memory.
void psym_frames_fail(struct psym_frames *frames);

// One more than the largest id so far.
uint32_t psym_frames_count(const struct psym_frames *frames);
uint32_t psym_frames_function_count(const struct psym_frames *frames);

// `id` must come from one of its frames. Thread-safe.
const struct psym_frame *psym_frames_by_id(const struct psym_frames *frames, uint32_t id);
