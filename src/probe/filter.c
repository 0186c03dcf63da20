// Evaluates a filter of names as it reads it.
#include "probe/filter.h"

#include <fnmatch.h>

enum { MAX_PATTERN = 1024, MAX_DEPTH = 64 };

struct evaluator {
	const char *pos;
	const char *name, *alias;
	unsigned int depth;
	bool failed;
};

static bool take(struct evaluator *evaluator, char mark)
{
	evaluator->pos += strspn(evaluator->pos, " \t");
	bool has = *evaluator->pos == mark;
	evaluator->pos += has;
	return has;
}

static bool evaluate_pattern(struct evaluator *evaluator)
{
	char pattern[MAX_PATTERN];
	size_t length = 0;
	for (const char *c = evaluator->pos; *c && !strchr(" \t&|()", *c);
	     c = evaluator->pos + length)
		length += *c == '\\' && c[1] ? 2 : 1;
	evaluator->failed |= !length || length >= sizeof(pattern);
	if (evaluator->failed)
		return false;
	*(char *)mempcpy(pattern, evaluator->pos, length) = '\0';
	evaluator->pos += length;
	return fnmatch(pattern, evaluator->name, 0) == 0 ||
	       (evaluator->alias && fnmatch(pattern, evaluator->alias, 0) == 0);
}

static bool evaluate_choices(struct evaluator *evaluator);

static bool evaluate_term(struct evaluator *evaluator)
{
	bool negated = false;
	while (take(evaluator, '!'))
		negated = !negated;
	if (!take(evaluator, '('))
		return evaluate_pattern(evaluator) != negated;
	evaluator->failed |= ++evaluator->depth > MAX_DEPTH;
	bool passes = !evaluator->failed && evaluate_choices(evaluator);
	evaluator->failed |= !take(evaluator, ')');
	evaluator->depth--;
	return passes != negated;
}

static bool evaluate_choices(struct evaluator *evaluator)
{
	bool any = false;
	do {
		bool all = true;
		do
			all &= evaluate_term(evaluator);
		while (take(evaluator, '&'));
		any |= all;
	} while (take(evaluator, '|'));
	return any;
}

struct psym_error *psym_name_filter_check(const char *filter)
{
	struct evaluator evaluator = { .pos = filter, .name = "" };
	if (*filter)
		evaluate_choices(&evaluator);
	if (!evaluator.failed && !*evaluator.pos)
		return NULL;
	return psym_errorf(PSYM_ERROR_USAGE, "'%s' is not a filter: patterns, joined by !, & and |",
			   filter);
}

bool psym_name_filter_passes(const char *filter, const char *name, const char *alias)
{
	struct evaluator evaluator = { .pos = filter, .name = name, .alias = alias };
	return !*filter || evaluate_choices(&evaluator);
}
