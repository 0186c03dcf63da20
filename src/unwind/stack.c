// The words for how a stack ends.
#include "unwind/stack.h"

static const struct {
	const char *text;
	enum psym_stack_end class;
} ends[PSYM_STACK_END_COUNT] = {
	[PSYM_STACK_WHOLE] = { "whole", PSYM_STACK_WHOLE },
	[PSYM_STACK_COPY_EXHAUSTED] = { "stack copy exhausted", PSYM_STACK_COPY_EXHAUSTED },
	[PSYM_STACK_OBJECT_MISSING] = { "object missing", PSYM_STACK_OBJECT_MISSING },
	[PSYM_STACK_NO_UNWIND_DATA] = { "no unwind data", PSYM_STACK_NO_UNWIND_DATA },
	[PSYM_STACK_NOT_COPIED] = { "stack not copied", PSYM_STACK_COPY_EXHAUSTED },
	[PSYM_STACK_UNTOUCHED_PAGE] = { "untouched page", PSYM_STACK_COPY_EXHAUSTED },
	[PSYM_STACK_SIGNAL_STACK] = { "signal stack", PSYM_STACK_COPY_EXHAUSTED },
	[PSYM_STACK_GOROUTINE] = { "goroutine stack", PSYM_STACK_COPY_EXHAUSTED },
	[PSYM_STACK_CHAIN_LIMIT] = { "chain limit", PSYM_STACK_COPY_EXHAUSTED },
	[PSYM_STACK_UNMAPPED] = { "unmapped code", PSYM_STACK_OBJECT_MISSING },
	[PSYM_STACK_GENERATED_CODE] = { "generated code", PSYM_STACK_NO_UNWIND_DATA },
	[PSYM_STACK_UNSUPPORTED] = { "cannot be unwound", PSYM_STACK_NO_UNWIND_DATA },
};

const char *psym_stack_end_text(enum psym_stack_end end)
{
	return ends[end].text;
}

enum psym_stack_end psym_stack_end_class(enum psym_stack_end end)
{
	return ends[end].class;
}
