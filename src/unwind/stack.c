#include "unwind/stack.h"

const char *psym_stack_end_text(enum psym_stack_end end)
{
	static const char *const texts[PSYM_STACK_END_COUNT] = {
		[PSYM_STACK_WHOLE] = "whole",
		[PSYM_STACK_COPY_EXHAUSTED] = "stack copy exhausted",
		[PSYM_STACK_OBJECT_MISSING] = "object missing",
		[PSYM_STACK_NO_UNWIND_DATA] = "no unwind data",
	};
	return texts[end];
}
