// OCaml writes "caml", the path of modules with "__" or "." between them, and "$2b" for a "+".
#include "base/text.h"
#include "demangle/languages.h"

bool psym_demangle_ocaml(struct psym_buf *out, const char *name)
{
	if (!is_ocaml_name(name))
		return false;
	for (const char *c = name + strlen("caml"); *c; c++) {
		if (c[0] == '_' && c[1] == '_') {
			buf_char(out, '.');
			c++;
		} else if (c[0] == '$' && hex_digit(c[1]) > 0 && hex_digit(c[2]) >= 0) {
			buf_char(out, (char)(hex_digit(c[1]) << 4 | hex_digit(c[2])));
			c += 2;
		} else {
			buf_char(out, *c);
		}
	}
	return true;
}
