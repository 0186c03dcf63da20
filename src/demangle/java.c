// Reads the JVM's type descriptors, such as "[Ljava/lang/String;".
#include "demangle/languages.h"

// Each of these returns what follows the part that it has read, or NULL.

static const char *append_class(struct psym_buf *out, const char *text)
{
	for (; *text && *text != ';'; text++)
		buf_char(out, (char)(*text == '/' ? '.' : *text));
	return *text ? text + 1 : NULL;
}

static const char *append_type(struct psym_buf *out, const char *text)
{
	static const char letters[] = "BCDFIJSVZ";
	static const char *const primitives[] = { "byte", "char",  "double", "float",  "int",
						  "long", "short", "void",   "boolean" };
	size_t dimensions = strspn(text, "[");
	text += dimensions;
	const char *letter = *text ? strchr(letters, *text) : NULL;
	if (letter)
		buf_string(out, primitives[letter - letters]);
	text = letter ? text + 1 : *text == 'L' ? append_class(out, text + 1) : NULL;
	while (dimensions--)
		buf_string(out, "[]");
	return text;
}

static const char *append_method(struct psym_buf *out, const char *text)
{
	size_t length = strcspn(text, "(:; ");
	if (!length || text[length] != '(')
		return NULL;
	if (*text != '<') // perf writes "Class<init>"
		buf_char(out, '.');
	buf_bytes(out, text, length + 1);
	text += length + 1;
	for (const char *first = text; text && *text != ')'; text = append_type(out, text))
		buf_string(out, text == first ? "" : ", ");
	buf_char(out, ')');
	return text ? text + 1 : NULL;
}

bool psym_demangle_java(struct psym_buf *out, const char *name)
{
	size_t start = out->size;
	const char *rest = *name == 'L' ? append_class(out, name + 1) : NULL;
	rest = rest ? append_method(out, rest) : NULL;
	size_t end = out->size;
	rest = rest ? append_type(out, rest) : NULL; // the result, which is not shown
	out->size = rest && !*rest ? end : start;
	return rest && !*rest;
}
