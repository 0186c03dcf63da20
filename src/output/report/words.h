// The lists of words that --sort and -g take.
#pragma once

#include <strings.h>

#include "base/error.h"
#include "base/text.h"

// Takes the next word of a list that commas or spaces part. False at the end.
static inline bool next_word(const char **list, struct psym_text *word)
{
	word->pos = *list + strspn(*list, ", ");
	word->end = *list = word->pos + strcspn(word->pos, ", ");
	return word->pos < word->end;
}

// perf takes any beginning of a name, such as "sym".
static inline bool abbreviates(struct psym_text word, const char *name)
{
	return strncasecmp(word.pos, name, text_length(word)) == 0;
}

static inline struct psym_error *bad_word(const char *problem, struct psym_text word,
					  const char *advice)
{
	return psym_errorf(PSYM_ERROR_USAGE, "%s '%.*s'%s", problem, (int)text_length(word),
			   word.pos, advice);
}
