// Takes apart the names that V8, Python, Ruby and .NET give their code.
#include "model/jit_names.h"

#include "base/text.h"

struct jit_name {
	uint32_t function, input;
	const char *head; // up to the path, without the tier; interned
	struct psym_text path; // may be empty
	const char *position; // ":7:14" or "", which ends the name
};

// V8 writes "KIND:" and a mark for the tier before a name. Returns what follows those.
static const char *take_v8_tier(struct psym_buf *head, const char *name)
{
	static const char *const kinds[][2] = {
		{ "JS:", "JS:" },	  { "LazyCompile:", "JS:" },
		{ "Function:", "JS:" },	  { "InterpretedFunction:", "JS:" },
		{ "Script:", "Script:" }, { "Eval:", "Eval:" },
	};
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		if (!starts_with(name, kinds[i][0]))
			continue;
		buf_string(head, kinds[i][1]);
		name += strlen(kinds[i][0]);
		return name + strspn(name, "~^+*'");
	}
	return name;
}

// .NET ends a method's name with its tier, as in "Run(int32)[OptimizedTier1]".
static const char *end_before_dotnet_tier(const char *name)
{
	const char *end = name + strlen(name), *bracket = strrchr(name, '[');
	bool has_tier = bracket && bracket > name && bracket[-1] == ')' && end[-1] == ']' &&
			end - bracket > 2;
	return has_tier ? bracket : end;
}

// An absolute path or a URL follows a space in V8's names, a colon in Python's and "@" in Ruby's.
static const char *find_path(const char *name, const char *end)
{
	for (const char *at = name; at + 1 < end; at++)
		if (strchr(" :@", *at) && (at[1] == '/' || starts_with(at + 1, "file://")))
			return at + 1;
	return end;
}

static bool parse(const char *name, struct psym_intern *strings, struct psym_buf *head,
		  struct jit_name *ret)
{
	head->size = 0;
	name = take_v8_tier(head, name);
	const char *end = end_before_dotnet_tier(name), *path = find_path(name, end);
	buf_bytes(head, name, (size_t)(path - name));
	ret->head = psym_intern_string(strings, psym_buf_text(head));
	ret->path = (struct psym_text){ path, end };
	for (const char *at = end; at > path && strchr("0123456789:", at[-1]); at--)
		if (at[-1] == ':')
			ret->path.end = at - 1;
	ret->position = ret->path.end < end ? ret->path.end : "";
	return ret->head && !head->failed;
}

// The last `parts` parts of the path.
static struct psym_text path_tail(struct psym_text path, unsigned int parts)
{
	const char *start = path.end;
	while (start > path.pos && (start[-1] != '/' || --parts))
		start--;
	return (struct psym_text){ start, path.end };
}

static int compare_texts(struct psym_text a, struct psym_text b)
{
	int order = memcmp(a.pos, b.pos, min_u64(text_length(a), text_length(b)));
	return order ? order : compare_u64(text_length(a), text_length(b));
}

// Those that could be one function have the same head and file name.
static int compare_groups(const struct jit_name *a, const struct jit_name *b)
{
	int order = compare_u64((uintptr_t)a->head, (uintptr_t)b->head);
	return order ? order : compare_texts(path_tail(a->path, 1), path_tail(b->path, 1));
}

// How many bytes two paths end in alike.
static size_t common_tail(struct psym_text a, struct psym_text b)
{
	size_t same = 0, most = min_u64(text_length(a), text_length(b));
	while (same < most && *(a.end - 1 - same) == *(b.end - 1 - same))
		same++;
	return same;
}

// Paths go from their ends, so that those which end most alike are neighbours.
static int compare_names(const void *left, const void *right)
{
	const struct jit_name *a = left, *b = right;
	int order = compare_groups(a, b);
	if (order || a->input != b->input)
		return order ? order : compare_u64(a->input, b->input);
	size_t same = common_tail(a->path, b->path);
	if (same < text_length(a->path) && same < text_length(b->path))
		return *(a->path.end - 1 - same) - *(b->path.end - 1 - same);
	order = compare_u64(text_length(a->path), text_length(b->path));
	return order ? order : strcmp(a->position, b->position);
}

static bool name_group(const struct jit_name *first, const struct jit_name *end,
		       struct psym_intern *strings, const char **names)
{
	unsigned int parts = 1;
	bool positions = ends_with(first->head, ": "); // nothing else tells an anonymous function
	for (const struct jit_name *name = first + 1; name < end; name++) {
		if (name->input != name[-1].input)
			continue;
		if (compare_texts(name->path, name[-1].path) == 0) {
			positions |= strcmp(name->position, name[-1].position) != 0;
			continue;
		}
		while (compare_texts(path_tail(name->path, parts),
				     path_tail(name[-1].path, parts)) == 0)
			parts++;
	}
	AUTO_BUF text = { 0 };
	for (const struct jit_name *name = first; name < end; name++) {
		struct psym_text path = path_tail(name->path, parts);
		text.size = 0;
		buf_string(&text, name->head);
		buf_bytes(&text, path.pos, text_length(path));
		buf_string(&text, positions ? name->position : "");
		names[name->function] = psym_intern_string(strings, psym_buf_text(&text));
		if (!names[name->function] || text.failed)
			return false;
	}
	return true;
}

bool psym_stable_jit_names(const struct psym_profile *profile, struct psym_intern *strings,
			   const char **names)
{
	AUTO_VECTOR(struct jit_name) all = { 0 };
	AUTO_BUF scratch = { 0 };
	for (uint32_t id = 0; id < profile->functions.count; id++) {
		const struct psym_profile_function *function = &profile->functions.data[id];
		const struct psym_profile_object *object = function_object(profile, function);
		// "a|b" is one of several, and stays as it is.
		if (strcmp(object->stable_name, PSYM_JIT_OBJECT) != 0 ||
		    !function_has_name(function) || strchr(function->name, '|'))
			continue;
		struct jit_name name = { id, object->input };
		if (!parse(function->name, strings, &scratch, &name) || !vector_push(&all, name))
			return false;
	}
	if (all.count)
		qsort(all.data, all.count, sizeof(*all.data), compare_names);
	for (size_t first = 0, end = 0; first < all.count; first = end) {
		while (end < all.count && compare_groups(&all.data[first], &all.data[end]) == 0)
			end++;
		if (!name_group(all.data + first, all.data + end, strings, names))
			return false;
	}
	return true;
}
