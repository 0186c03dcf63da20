// Reads a name as paths, whose segments may end in groups in brackets.
#include "tui/short_name.h"

#include <ctype.h>

enum { ALL = 1000, MAX_NESTING = 32, MAX_KEPT = 3 };

struct form {
	unsigned int argument_depth; // of the angle brackets that keep their contents
	unsigned int inner_segments,
		outer_segments; // kept of each path, within brackets and outside
	bool unmarked; // nothing shows what was dropped
};

static const struct form forms[] = {
	{ ALL, ALL, ALL },  { 2, ALL, ALL }, { 1, ALL, ALL }, { 1, 1, ALL },	 { 0, 1, ALL },
	{ 0, 1, MAX_KEPT }, { 0, 1, 2 },     { 0, 1, 1 },     { 0, 1, 1, true },
};

// The brackets in "operator<<" and in Rust's "->" are none.
static const char *skip_operator(const char *pos, const char *end)
{
	if (end - pos >= 2 && starts_with(pos, "->"))
		return pos + 2;
	if (*pos != 'o' || !starts_with(pos, "operator") || pos + strlen("operator") > end)
		return pos;
	pos += strlen("operator");
	size_t length = starts_with(pos, "()") || starts_with(pos, "[]") ? 2 :
									   strspn(pos, "<>=-*/&,");
	return pos + min_u64(length, (uint64_t)(end - pos));
}

// The bracket that closes the one at `open`, or NULL.
static const char *find_closing(const char *open, const char *end)
{
	unsigned int depth = 0;
	for (const char *pos = open; pos < end;) {
		const char *after = skip_operator(pos, end);
		if (after != pos) {
			pos = after;
			continue;
		}
		depth += strchr("<([{", *pos) != NULL;
		if (strchr(">)]}", *pos) && !--depth)
			return pos;
		pos++;
	}
	return NULL;
}

// A dot parts a Java package from what follows, up to the class, but not "parse.cold" or "app.js".
static size_t separator_length(const char *pos, const char *end)
{
	if (starts_with(pos, "::<") && !starts_with(pos, "::<impl ")) // Rust's generic arguments
		return 0;
	if (starts_with(pos, "::") || *pos == '/')
		return *pos == '/' ? 1 : 2;
	if (*pos != '.')
		return 0;
	for (; pos + 1 < end && (isalnum((unsigned char)*pos) || strchr("._$", *pos)); pos++)
		if (*pos == '.' && isupper((unsigned char)pos[1]))
			return 1;
	return 0;
}

// The path that is being written: where it starts in the output, and where its last segments do.
struct path {
	size_t start, segments[MAX_KEPT];
	unsigned int separators;
};

static void end_path(struct psym_buf *out, struct path *path, unsigned int kept, bool marked)
{
	if (kept <= MAX_KEPT && path->separators >= kept && !out->failed) {
		size_t from = path->segments[(path->separators - kept) % MAX_KEPT];
		size_t mark = marked ? strlen("…") : 0;
		if (from - path->start > mark) {
			memcpy(out->data + path->start, "…", mark);
			memmove(out->data + path->start + mark, out->data + from, out->size - from);
			out->size -= from - path->start - mark;
		}
	}
	path->separators = 0;
}

static void write_text(struct psym_buf *out, const struct form *form, const char *pos,
		       const char *end, unsigned int depth);

// A group that starts a segment is a name itself, as in "<T as Trait>::f" and "pkg.(*T).Run".
static void write_group(struct psym_buf *out, const struct form *form, const char *open,
			const char *close, bool starts_segment, unsigned int depth)
{
	bool dropped = *open == '(' ? !starts_segment || starts_with(open, "(anonymous") :
		       *open == '{' ? false :
				      !starts_segment && depth >= form->argument_depth;
	if (dropped && form->unmarked)
		return;
	buf_char(out, *open);
	if (close > open + 1 && (dropped || depth >= MAX_NESTING))
		buf_string(out, "…");
	else
		write_text(out, form, open + 1, close, depth + 1);
	buf_char(out, *close);
}

static void write_text(struct psym_buf *out, const struct form *form, const char *pos,
		       const char *end, unsigned int depth)
{
	unsigned int kept = depth ? form->inner_segments : form->outer_segments;
	struct path path = { out->size };
	for (const char *segment = pos, *next; pos < end; pos = next) {
		size_t separator = separator_length(pos, end);
		const char *close = strchr("<([{", *pos) ? find_closing(pos, end) : NULL;
		next = skip_operator(pos, end);
		if (next != pos) {
			buf_bytes(out, pos, (size_t)(next - pos));
		} else if (close) {
			write_group(out, form, pos, close, pos == segment || pos[-1] == '.', depth);
			next = close + 1;
		} else if (separator) {
			segment = next = pos + min_u64(separator, (uint64_t)(end - pos));
			buf_bytes(out, pos, (size_t)(next - pos));
			path.segments[path.separators++ % MAX_KEPT] = out->size;
		} else if (form->unmarked && end - pos > 2 && starts_with(pos, "::<")) {
			next = pos + 2; // the arguments will leave no trace
		} else if (strchr(" ,&*", *pos)) {
			end_path(out, &path, kept, !depth && !form->unmarked);
			buf_char(out, *pos);
			path.start = out->size;
			segment = next = pos + 1;
		} else if (strchr("<([{", *pos)) {
			buf_bytes(out, pos, (size_t)(end - pos)); // nothing closes it
			next = end;
		} else {
			buf_char(out, *pos);
			next = pos + 1;
		}
	}
	end_path(out, &path, kept, !depth && !form->unmarked);
}

// What follows the type of the result, in a name with parameters such as "int a.B.get(int)".
static const char *skip_result(const char *name, const char *end)
{
	const char *start = name;
	for (const char *pos = name; pos < end && skip_operator(pos, end) == pos; pos++) {
		if (*pos == '(' && pos > start && pos[-1] != ':')
			return start;
		if (*pos == ' ')
			start = pos + 1;
		else if (strchr("<([{", *pos) && !(pos = find_closing(pos, end)))
			break;
	}
	return name;
}

void tui_shorten_name(struct psym_buf *out, const char *name, int width,
		      int (*measure)(const char *text))
{
	const char *end = name + strlen(name);
	out->size = 0;
	buf_string(out, name);
	for (size_t i = 0; i < ARRAY_SIZE(forms) && measure(psym_buf_text(out)) > width; i++) {
		out->size = 0;
		write_text(out, &forms[i], skip_result(name, end), end, 0);
	}
}
