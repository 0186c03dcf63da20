// What the unwinder has worked out about a frame, in a form small enough to keep in it.
#pragma once

#include "object/frame.h"

enum psym_rule_kind {
	PSYM_RULE_SIMPLE, // the rule's own numbers lead to the caller
	PSYM_RULE_COMPLEX, // only its whole row does
	PSYM_RULE_ROOT, // there is no caller
	PSYM_RULE_OTHER_STACK, // the caller is on a stack that was not copied
	PSYM_RULE_NO_TABLE,
	PSYM_RULE_NO_OBJECT,
};

struct psym_rule {
	int32_t cfa_offset;

	// Where these are stored, from the canonical frame address.
	int16_t return_offset, fp_offset, sp_offset;

	uint8_t kind;
	bool cfa_from_fp : 1; // else from the stack pointer
	bool return_is_saved : 1, fp_is_saved : 1, sp_is_saved : 1;
	bool has_frame : 1; // the stack pointer is not the caller's
	bool is_signal_frame : 1;
	bool starts_threads : 1; // as a caller it is a root
	bool is_doubtful : 1; // the table may be wrong here, so its result must be checked
};

// How the words of a frame's `rule` are shared out.
enum { RULE_WORD_CALL_SITE = 3, RULE_WORD_TRAITS = 4, INFERRED_WORD_INTERRUPTED = 3 };
_Static_assert(sizeof(struct psym_rule) <= RULE_WORD_CALL_SITE * sizeof(uint32_t),
	       "no room for a rule");

// For a row that has a caller.
struct psym_rule psym_rule_of_row(const struct psym_abi *abi, const struct psym_cfi_row *row);

// Fills the frame's rule, unless another thread has.
void psym_compile_rule(struct psym_frame *frame);

static inline struct psym_rule frame_rule(struct psym_frame *frame)
{
	if (unlikely(!once_is_done(&frame->rule.once)))
		psym_compile_rule(frame);
	struct psym_rule rule;
	memcpy(&rule, frame->rule.words, sizeof(rule));
	return rule;
}

// NULL if the place has no object, or its object no file.
static inline struct psym_cfi *place_cfi(struct psym_place place, uint64_t *ret_elf_addr)
{
	if (!place.object || !place.object->ops->cfi)
		return NULL;
	return place.object->ops->cfi(place.object, place.offset, ret_elf_addr);
}

// Asks the object, since frames may have been made without names. An uncertain symbol is none.
static inline bool place_symbol(struct psym_place place, struct psym_symbol *ret)
{
	return place.object->ops->symbol(place.object, place.offset, ret) == PSYM_NAMED;
}

static inline bool place_is_generated(struct psym_place place)
{
	return place.object && place.object->kind == PSYM_OBJECT_JIT;
}

// A file or generated code, as opposed to nothing, the heap or a stack.
static inline bool place_may_be_code(struct psym_place place)
{
	return place.object && (place.object->ops->cfi || place.object->kind == PSYM_OBJECT_JIT);
}
