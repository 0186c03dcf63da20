// D and Ada, through the parts of libiberty that allocate their result.
#include "demangle/languages.h"

#include <demangle.h>
#include <setjmp.h>

#include "demangle/child.h"

// Each back-reference can double the text.
enum { MAX_CHEAP_REFERENCES = 12 };

// libiberty's own allocators print and exit when memory runs out. These take their place, and leave
// the demangler instead. It has no argument by which to tell them where to go.
static _Thread_local jmp_buf *way_out;

void *xrealloc(void *old, size_t size)
{
	void *bytes = realloc(old, size ? size : 1);
	if (!bytes)
		longjmp(*way_out, 1);
	return bytes;
}

void *xmalloc(size_t size)
{
	return xrealloc(NULL, size);
}

// Returns a new string, or NULL.
static char *call(char *(*demangler)(const char *name, int options), const char *name,
		  struct psym_buf *out)
{
	jmp_buf here;
	way_out = &here;
	char *volatile text = NULL;
	if (setjmp(here))
		out->failed = true;
	else
		text = demangler(name, DMGL_NO_OPTS);
	way_out = NULL;
	return text;
}

// The length of "a.f!(int).f" in "a.f!(int).f(char) const". A variable has no parameters.
static size_t length_without_parameters(const char *text)
{
	const char *c = strrchr(text, ')');
	if (!c || strchr(c, '.'))
		return strlen(text);
	for (int depth = 1; depth && c > text;) {
		c--;
		depth += (*c == ')') - (*c == '(');
	}
	return c > text && c[-1] != '!' ? (size_t)(c - text) : strlen(text);
}

static bool demangle_d(struct psym_buf *out, const char *name, int style)
{
	AUTO_FREE char *text = call(dlang_demangle, name, out);
	if (!text || strlen(text) > PSYM_MAX_DEMANGLED)
		return false;
	buf_bytes(out, text,
		  style == PSYM_DEMANGLE_FULL ? strlen(text) : length_without_parameters(text));
	return true;
}

bool psym_demangle_d(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	size_t references = 0;
	for (const char *c = name; *c; c++)
		references += *c == 'Q';
	return references <= MAX_CHEAP_REFERENCES ?
		       demangle_d(out, name, (int)style) :
		       psym_demangle_in_child(demangle_d, out, name, (int)style);
}

bool psym_demangle_ada(struct psym_buf *out, const char *name)
{
	// libiberty has room for one attribute, such as 'Output for "SO".
	const char *attribute = strchr(name, 'S');
	if (attribute && (strchr(attribute + 1, 'S') || strpbrk(attribute, "D_")))
		return false;
	AUTO_FREE char *text = call(ada_demangle, name, out);
	if (!text || *text == '<') // its way to refuse
		return false;
	buf_string(out, text);
	return true;
}
