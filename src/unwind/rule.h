// A frame's rule, and what else the unwinder asks of a frame's place.
#pragma once

#include "object/frame.h"

// Fills the frame's rule, unless another thread has.
void psym_compile_rule(struct psym_frame *frame);

static inline struct psym_rule frame_rule(struct psym_frame *frame)
{
	if (unlikely(!once_is_done(&frame->unwind.rule_once)))
		psym_compile_rule(frame);
	return frame->unwind.rule;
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

static inline bool places_share_symbol(struct psym_place a, struct psym_place b)
{
	struct psym_symbol symbol;
	return a.object == b.object && place_symbol(a, &symbol) &&
	       b.offset - symbol.start < symbol.end - symbol.start;
}

// "" if it has none.
const char *psym_place_name(struct psym_place place);

static inline bool place_is_generated(struct psym_place place)
{
	return place.object && place.object->kind == PSYM_OBJECT_JIT;
}

// A file or generated code, as opposed to nothing, the heap or a stack.
static inline bool place_may_be_code(struct psym_place place)
{
	return place.object && (place.object->ops->cfi || place.object->kind == PSYM_OBJECT_JIT);
}
