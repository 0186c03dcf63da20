// Shortens names as people do, and ranks names by their edit distance from another.
#include "model/name_match.h"

#include <ctype.h>

#include "base/text.h"
#include "model/stable_name.h"

// Of a name, no more than LONGEST_COMPARED bytes count towards its distance.
enum { MOST_NEAREST = 5, LONGEST_COMPARED = 100 };

// Without the "(...)", "<...>" or "[...]" that it ends in, if any.
static struct psym_text drop_brackets(struct psym_text name)
{
	static const char qualifier[] = " const";
	if (text_length(name) > strlen(qualifier) &&
	    text_equals((struct psym_text){ name.end - strlen(qualifier), name.end }, qualifier))
		name.end -= strlen(qualifier);
	int depth = 0;
	for (const char *c = name.end; c-- > name.pos + 1;) {
		depth += !!strchr(")>]", *c) - !!strchr("(<[", *c);
		if (depth <= 0)
			return (struct psym_text){ name.pos,
						   depth || c + 1 == name.end ? name.end : c };
	}
	return name;
}

static bool starts_part(struct psym_text name, const char *at)
{
	return at == name.pos || strchr(":./ ", at[-1]);
}

uint32_t psym_find_short_name(const char *name, const struct psym_intern *typed,
			      struct psym_buf *scratch)
{
	enum { MOST_BRACKETS = 4, LONGEST_TYPED = 1000 };
	scratch->size = 0;
	psym_stable_name(scratch, name);
	struct psym_text text = text_of_string(psym_buf_text(scratch));
	for (int dropped = 0; dropped <= MOST_BRACKETS; dropped++, text = drop_brackets(text)) {
		for (size_t size = min_u64(text_length(text), LONGEST_TYPED); size; size--) {
			uint32_t id = starts_part(text, text.end - size) ?
					      psym_intern_find(typed, text.end - size, size) :
					      PSYM_NO_ID;
			if (id != PSYM_NO_ID)
				return id;
		}
	}
	return PSYM_NO_ID;
}

// Levenshtein's, in either case.
static size_t edit_distance(struct psym_text a, struct psym_text b)
{
	size_t rows = min_u64(text_length(a), LONGEST_COMPARED);
	size_t columns = min_u64(text_length(b), LONGEST_COMPARED), costs[LONGEST_COMPARED + 1];
	for (size_t j = 0; j <= columns; j++)
		costs[j] = j;
	for (size_t i = 0; i < rows; i++) {
		size_t diagonal = costs[0]++;
		for (size_t j = 0; j < columns; j++) {
			size_t replaced = diagonal + (tolower((unsigned char)a.pos[i]) !=
						      tolower((unsigned char)b.pos[j]));
			diagonal = costs[j + 1];
			costs[j + 1] = min_u64(replaced, min_u64(costs[j], costs[j + 1]) + 1);
		}
	}
	return costs[columns];
}

// A name that holds the typed one, as "libc.so.6" does "libc", is as near as a slip of one key.
static size_t distance_of(const char *typed, const char *name)
{
	struct psym_text whole = text_of_string(name), last = drop_brackets(drop_brackets(whole));
	const char *start = last.end;
	while (!starts_part(last, start))
		start--;
	last.pos = start;
	size_t distance = edit_distance(text_of_string(typed), whole);
	if (text_length(last) > 2 && text_length(last) < text_length(whole))
		distance = min_u64(distance, edit_distance(text_of_string(typed), last));
	return strcasestr(name, typed) ? min_u64(distance, 1) : distance;
}

struct candidate {
	size_t distance;
	const char *name;
};

static bool is_nearer(struct candidate a, struct candidate b)
{
	int order = compare_u64(a.distance, b.distance) ?:
							  compare_u64(strlen(a.name), strlen(b.name));
	return (order ?: strcmp(a.name, b.name)) < 0;
}

void psym_print_nearest_names(struct psym_buf *out, const char *typed,
			      const struct psym_intern *names)
{
	struct candidate nearest[MOST_NEAREST + 1];
	size_t count = 0;
	vector_for_each(item, &names->items) {
		const char *name = (const char *)item->data;
		struct candidate candidate = { distance_of(typed, name), name };
		size_t place = count;
		for (; place && is_nearer(candidate, nearest[place - 1]); place--)
			nearest[place] = nearest[place - 1];
		nearest[place] = candidate;
		count += count < MOST_NEAREST;
	}
	while (count && nearest[count - 1].distance > nearest[0].distance + 1)
		count--;
	for (size_t i = 0; i < count; i++) {
		if (!i)
			buf_string(out, count == 1 ? "; the nearest is " : "; the nearest are ");
		else
			buf_string(out, i + 1 == count ? " and " : ", ");
		buf_string(out, nearest[i].name);
	}
}
