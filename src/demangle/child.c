// Forks a child with a limit on its CPU time, which writes the name to shared memory.
#include "demangle/child.h"

#include <errno.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { MAX_NANOSECONDS = 200000000 };

struct result {
	bool demangled;
	size_t size;
	char text[PSYM_MAX_DEMANGLED + 2]; // so that a buffer on it never has to grow
};

static bool limit_cpu_time(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	struct itimerspec limit = { .it_value.tv_nsec = MAX_NANOSECONDS };
	timer_t timer;
	return timer_create(CLOCK_PROCESS_CPUTIME_ID, &event, &timer) == 0 &&
	       timer_settime(timer, 0, &limit, NULL) == 0;
}

// However it ends, none of the calling program's handlers runs in it, and it leaves no core.
static void be_child(psym_demangler *demangler, const char *name, int options,
		     struct result *result)
{
	sigset_t all;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	prctl(PR_SET_DUMPABLE, 0);
	struct psym_buf text = { .data = result->text, .cap = sizeof(result->text) };
	bool demangled = limit_cpu_time() && demangler(&text, name, options);
	result->size = text.size;
	result->demangled = demangled;
	raise(SIGKILL);
}

bool psym_demangle_in_child(psym_demangler *demangler, struct psym_buf *out, const char *name,
			    int options)
{
	struct result *result = mmap(NULL, sizeof(*result), PROT_READ | PROT_WRITE,
				     MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	if (result == MAP_FAILED) {
		out->failed = true;
		return false;
	}
	pid_t child = fork();
	if (child == 0)
		be_child(demangler, name, options, result);
	out->failed |= child < 0 && errno == ENOMEM;
	while (child > 0 && waitpid(child, NULL, 0) < 0 && errno == EINTR)
		continue;
	bool demangled = result->demangled;
	if (demangled)
		buf_bytes(out, result->text, result->size);
	munmap(result, sizeof(*result));
	return demangled;
}
