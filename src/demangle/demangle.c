// Picks the demangler for a name, and bounds its time and output.
#include "demangle/demangle.h"

#include <errno.h>
#include <libiberty/demangle.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "demangle/cost.h"
#include "demangle/java.h"

enum {
	// libiberty keeps about 100 bytes on the stack for each byte of a C++ name.
	MAX_MANGLED = 8 << 10,
	// A few back-references can stand for an exponential amount of text.
	MAX_DEMANGLED = 256 << 10,
	// Of CPU time, for a name of unknown cost. A compiler's names take a thousandth of it.
	MAX_NANOSECONDS = 200000000,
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

struct child_result {
	bool demangled;
	size_t size;
	char text[MAX_DEMANGLED + 2];
};

// SIGKILL ends the child either way, so that none of the calling program's handlers runs in it.
static bool limit_cpu_time(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct itimerspec limit = { .it_value.tv_nsec = MAX_NANOSECONDS };
	timer_t timer;
	return timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 &&
	       timer_settime(timer, 0, &limit, NULL) == 0;
}

// As run(), in a process that can be stopped. About one real C++ name in ten thousand comes here.
static bool run_in_child(demangler_fn *demangler, const char *name, int options,
			 struct psym_buf *buf)
{
	struct child_result *result = mmap(NULL, sizeof(*result), PROT_READ | PROT_WRITE,
					   MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (result == MAP_FAILED) {
		buf->failed = true;
		return false;
	}
	pid_t child = fork();
	if (child == 0) {
		struct psym_buf text = { .data = result->text, .cap = sizeof(result->text) };
		bool demangled = limit_cpu_time() && run(demangler, name, options, &text);
		result->size = text.size;
		result->demangled = demangled;
		raise(SIGKILL);
	}
	buf->failed |= child < 0 && errno == ENOMEM;
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	bool demangled = result->demangled;
	if (demangled)
		buf_bytes(buf, result->text, result->size);
	munmap(result, sizeof(*result));
	return demangled;
}

// Old Rust names are C++ names whose last component is a hash: "17h", 16 digits, "E".
static bool may_be_rust(const char *name)
{
	return name[1] == 'R' || (name[2] == 'N' && strstr(name, "17h"));
}

static bool demangle_rust(struct psym_buf *out, const char *name)
{
	char trial[MAX_MANGLED + 1];
	if (psym_rust_disable_binders(name, trial)) {
		size_t start = out->size;
		if (!run(rust_demangle_callback, trial, DMGL_NO_OPTS, out))
			return false;
		out->size = start;
	}
	return run(rust_demangle_callback, name, DMGL_NO_OPTS, out);
}

static bool demangle_cxx(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	// The length is bounded, so libiberty's own limit of 1024 bytes can go.
	int options = DMGL_NO_RECURSE_LIMIT |
		      (style == PSYM_DEMANGLE_FULL ? DMGL_PARAMS | DMGL_ANSI : 0);
	enum psym_demangle_cost cost = psym_cxx_demangle_cost(name, options);
	if (cost == PSYM_COST_UNKNOWN)
		return run_in_child(cplus_demangle_v3_callback, name, options, out);
	return cost == PSYM_COST_LOW && run(cplus_demangle_v3_callback, name, options, out);
}

static bool demangle_bare(struct psym_buf *out, const char *name, enum psym_demangling style)
{
	return (may_be_rust(name) && demangle_rust(out, name)) ||
	       (name[1] != 'R' && demangle_cxx(out, name, style));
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
