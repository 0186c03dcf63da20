// A function's instructions and source lines as the browser keeps them. It is a copy, so it
// outlasts the profile and the session that it came from.
#pragma once

#include "base/arena.h"
#include "output/annotate/listing.h"

struct tui_source_line {
	const char *file; // equal files are equal pointers
	uint32_t number;
	const char *text; // with tabs expanded; "" if it is not at hand
	struct psym_weight weight;
};

struct tui_instruction {
	uint64_t offset, addr;
	size_t size;
	const char *text;
	const char *callee; // the symbol that it refers to outside the function, or NULL
	struct psym_place
		callee_place; // valid only as long as the session; perhaps without an object
	bool is_aside; // `callee` is no operand, but what one comes to
	uint32_t jump; // the instruction that it goes to within the function, or PSYM_NO_ID
	uint32_t source; // its line, or PSYM_NO_ID
	int lane; // of its jump's arrow, counted from the text; -1 if there was no room
	struct psym_weight weight;
};

enum { TUI_MAX_LANES = 6 };

// All zeros is an empty one.
struct tui_assembly {
	const char *name, *object;
	uint64_t start;
	const char *origin; // a remark on where kernel code is from, or NULL
	VECTOR(struct tui_instruction) instructions;
	VECTOR(struct tui_source_line) lines; // by file and number, with those in small gaps
	int lane_count;
	struct psym_weight weight;
	double percent; // of the selection
	bool uncertain;
	struct psym_intern strings;
};

// It must be freed also after an error.
struct psym_error *tui_assembly_init(struct tui_assembly *assembly, struct psym_lister *lister,
				     const struct psym_sampled_function *sampled);
void tui_assembly_free(struct tui_assembly *assembly);

// The function among `all` that is the one with this name, object and start, or NULL.
const struct psym_sampled_function *tui_find_sampled(const struct psym_sampled_functions *all,
						     const char *name, const char *object,
						     uint64_t start);

// Replaces the weights. `sampled` may be NULL.
void tui_assembly_weigh(struct tui_assembly *assembly, const struct psym_sampled_function *sampled);
