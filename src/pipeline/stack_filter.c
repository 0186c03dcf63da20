// Matches each function's name once, and then only looks up the result.
#include "pipeline/stack_filter.h"

enum { FOCUS, IGNORE, IGNORE_CALLEES, PATTERN_COUNT };
static const char *const flags[PSYM_STACK_PATTERNS] = { "--focus", "--ignore", "--ignore-callees" };

enum { MATCHES_FOCUS = 1 << FOCUS, MATCHES_IGNORE = 1 << IGNORE, KNOWN = 1 << PATTERN_COUNT };

static struct psym_error *compile(struct psym_stack_filter *filter, int which, const char *pattern)
{
	regex_t *compiled = &filter->patterns[which];
	int code = pattern ? regcomp(compiled, pattern, REG_EXTENDED | REG_NOSUB) : 0;
	filter->has_pattern[which] = pattern && !code;
	if (!code)
		return NULL;
	if (code == REG_ESPACE)
		return psym_out_of_memory();
	char cause[128];
	regerror(code, compiled, cause, sizeof(cause));
	return psym_errorf(PSYM_ERROR_USAGE, "%s: '%s' is not a regular expression: %s",
			   flags[which], pattern, cause);
}

struct psym_error *psym_stack_filter_init(struct psym_stack_filter *filter,
					  const struct psym_filter_options *options)
{
	*filter = (struct psym_stack_filter){ .active = options->focus || options->ignore ||
							options->ignore_callees };
	struct psym_error *err;
	if ((err = compile(filter, FOCUS, options->focus)) ||
	    (err = compile(filter, IGNORE, options->ignore)))
		return err;
	return compile(filter, IGNORE_CALLEES, options->ignore_callees);
}

void psym_stack_filter_free(struct psym_stack_filter *filter)
{
	for (int which = 0; which < PATTERN_COUNT; which++)
		if (filter->has_pattern[which])
			regfree(&filter->patterns[which]);
	vector_free(&filter->matches);
}

static unsigned int match(struct psym_stack_filter *filter, const struct psym_function *function)
{
	while (filter->matches.count <= function->id) {
		if (!vector_push(&filter->matches, 0)) {
			filter->failed = true;
			return 0;
		}
	}
	uint8_t *known = &filter->matches.data[function->id];
	for (int which = 0; !(*known & KNOWN) && which < PATTERN_COUNT; which++) {
		int code = filter->has_pattern[which] ?
				   regexec(&filter->patterns[which], function->name, 0, NULL, 0) :
				   REG_NOMATCH;
		filter->failed |= code == REG_ESPACE;
		*known |= (uint8_t)(!code << which);
	}
	return *known |= KNOWN;
}

bool psym_stack_filter_trim(struct psym_stack_filter *filter, struct psym_stack *stack)
{
	for (uint32_t i = filter->has_pattern[IGNORE_CALLEES] ? stack->count : 0; i--;) {
		const struct psym_function *function = stack->entries[i].frame->function;
		if (function && (match(filter, function) & 1 << IGNORE_CALLEES)) {
			stack->count -= i;
			memmove(stack->entries, stack->entries + i,
				stack->count * sizeof(*stack->entries));
			return true;
		}
	}
	return false;
}

bool psym_stack_filter_takes(struct psym_stack_filter *filter, const struct psym_stack *stack)
{
	unsigned int found = 0;
	for (uint32_t i = 0; i < stack->count; i++) {
		const struct psym_frame *frame = stack->entries[i].frame;
		for (uint32_t level = 0; level < frame->level_count; level++)
			if (frame->levels[level].function)
				found |= match(filter, frame->levels[level].function);
	}
	return (!filter->has_pattern[FOCUS] || (found & MATCHES_FOCUS)) &&
	       !(found & MATCHES_IGNORE);
}
