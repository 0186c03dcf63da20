#include "symbols/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#include "symbols/demangle_cost.h"
#include "symbols/demangle_java.h"

enum {
	// libiberty keeps about 100 bytes on the stack for each byte of a C++ name.
	MAX_MANGLED = 8 << 10,
	// A few back-references can stand for an exponential amount of text.
	MAX_DEMANGLED = 256 << 10,
};

struct output {
	struct psym_buf *buf;
	size_t limit;
	jmp_buf overflow;
};

typedef int demangler_fn(const char *name, int options, demangle_callbackref emit, void *context);

// libiberty cannot be told to stop. Its callback interface keeps its state on the stack.
static void emit(const char *text, size_t size, void *context)
{
	struct output *out = context;
	if (out->buf->failed || out->buf->size + size > out->limit)
		longjmp(out->overflow, 1);
	buf_bytes(out->buf, text, size);
}

static bool run(demangler_fn *demangler, const char *name, int options, struct psym_buf *buf)
{
	struct output out = { buf, buf->size + MAX_DEMANGLED };
	if (!setjmp(out.overflow)) {
		if (demangler(name, options, emit, &out))
			return true;
	}
	buf->size = out.limit - MAX_DEMANGLED;
	return false;
}

// Old Rust names are C++ names whose last component is a hash: "17h", 16 digits, "E".
static bool may_be_rust(const char *name)
{
	return name[1] == 'R' || (name[2] == 'N' && strstr(name, "17h"));
}

static bool demangle_bare(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	if (may_be_rust(name) && psym_rust_name_is_tame(name) &&
	    run(rust_demangle_callback, name, DMGL_NO_OPTS, out))
		return true;
	// The length is bounded above, so libiberty's own limit of 1024 bytes can go.
	int options = DMGL_NO_RECURSE_LIMIT |
		      (style == PSYM_DEMANGLE_FULL ? DMGL_PARAMS | DMGL_ANSI : 0);
	return name[1] != 'R' && psym_cxx_name_is_tame(name, options) &&
	       run(cplus_demangle_v3_callback, name, options, out);
}

static bool demangle(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	if (name[0] == 'L')
		return psym_demangle_java(out, name);
	size_t length = strcspn(name, "@");
	if (length > MAX_MANGLED)
		return false;
	if (!name[length])
		return demangle_bare(out, name, style);

	// "@plt" and "@@VERSION" are no part of the mangled name.
	char bare[MAX_MANGLED + 1];
	memcpy(bare, name, length);
	bare[length] = '\0';
	if (!demangle_bare(out, bare, style))
		return false;
	buf_string(out, name + length);
	return true;
}

void psym_demangle(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	if (style == PSYM_DEMANGLE_NONE || !psym_is_mangled(name) || !demangle(out, name, style))
		buf_string(out, name);
}
