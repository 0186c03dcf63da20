// Picks the demangler for a name, and bounds its time and output.
#include "demangle/demangle.h"

#include <demangle.h>
#include <setjmp.h>

#include "demangle/child.h"
#include "demangle/cost.h"
#include "demangle/languages.h"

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
	struct output out = { buf, buf->size + PSYM_MAX_DEMANGLED };
	if (!setjmp(out.overflow)) {
		if (demangler(name, options, emit, &out))
			return true;
	}
	buf->size = out.limit - PSYM_MAX_DEMANGLED;
	return false;
}

// Old Rust names are C++ names whose last component is a hash: "17h", 16 digits, "E".
static bool may_be_old_rust(const char *name)
{
	return name[2] == 'N' && strstr(name, "17h");
}

static bool demangle_rust(struct psym_buf *out, const char *name)
{
	char trial[PSYM_MAX_MANGLED + 1];
	if (psym_rust_disable_binders(name, trial)) {
		size_t start = out->size;
		if (!run(rust_demangle_callback, trial, DMGL_NO_OPTS, out))
			return false;
		out->size = start;
	}
	return run(rust_demangle_callback, name, DMGL_NO_OPTS, out);
}

static bool run_cxx(struct psym_buf *out, const char *name, int options)
{
	return run(cplus_demangle_v3_callback, name, options, out);
}

static bool demangle_cxx(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	// The length is bounded, so libiberty's own limit of 1024 bytes can go.
	int options = DMGL_NO_RECURSE_LIMIT |
		      (style == PSYM_DEMANGLE_FULL ? DMGL_PARAMS | DMGL_ANSI : 0);
	enum psym_demangle_cost cost = psym_cxx_demangle_cost(name, options);
	if (cost == PSYM_COST_EXCESSIVE)
		return false;
	if (cost == PSYM_COST_LOW ? run_cxx(out, name, options) :
				    psym_demangle_in_child(run_cxx, out, name, options))
		return true;
	return name[1] == 'Z' && psym_demangle_by_llvm(out, name, style);
}

static bool demangle_bare(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	switch (name[1]) {
	case 'D':
		return psym_demangle_d(out, name, style);
	case 'a':
		return psym_demangle_ada(out, name);
	case 'R':
		return demangle_rust(out, name);
	default:
		return (may_be_old_rust(name) && demangle_rust(out, name)) ||
		       demangle_cxx(out, name, style);
	}
}

static bool demangle(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	if (name[0] == 'L')
		return psym_demangle_java(out, name);
	if (name[0] == 'c')
		return psym_demangle_ocaml(out, name);
	size_t length = strcspn(name, "@");
	if (length > PSYM_MAX_MANGLED)
		return false;
	if (!name[length])
		return demangle_bare(out, name, style);

	// "@plt" and "@@VERSION" are no part of the mangled name.
	char bare[PSYM_MAX_MANGLED + 1];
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

void psym_demangle_alternatives(struct psym_buf *out, const char *names, enum psym_demangling style)
{
	for (const char *bar; (bar = strchr(names, '|')); names = bar + 1) {
		AUTO_FREE char *name = strndup(names, (size_t)(bar - names));
		out->failed |= !name;
		psym_demangle(out, name ? name : "", style);
		buf_char(out, '|');
	}
	psym_demangle(out, names, style);
}
