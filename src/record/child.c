// Starts and ends the recorded command, and makes its environment for --jit.
#include "record/child.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buf.h"

enum { CANNOT_RUN = 126, NOT_FOUND = 127 };

static bool redirect(enum psym_child_streams streams)
{
	if (streams == PSYM_CHILD_SHARES_STREAMS)
		return true;
	if (streams == PSYM_CHILD_PRINTS_TO_STDERR)
		return dup2(STDERR_FILENO, STDOUT_FILENO) >= 0;
	int null = open("/dev/null", O_RDWR | O_CLOEXEC);
	return null >= 0 && dup2(null, STDIN_FILENO) >= 0 && dup2(null, STDOUT_FILENO) >= 0 &&
	       dup2(null, STDERR_FILENO) >= 0;
}

// The parent may have threads, so nothing here allocates.
static _Noreturn void run_when_released(const struct psym_child_options *options, int channel)
{
	char byte;
	if (TEMP_FAILURE_RETRY(read(channel, &byte, 1)) != 1)
		_exit(EXIT_FAILURE);
	if (redirect(options->streams))
		execvpe(options->arguments[0], options->arguments,
			options->environment ? options->environment : environ);
	int errnum = errno;
	send(channel, &errnum, sizeof(errnum), MSG_NOSIGNAL);
	_exit(errnum == ENOENT ? NOT_FOUND : CANNOT_RUN);
}

struct psym_error *psym_child_fork(const struct psym_child_options *options, struct psym_child *ret)
{
	const char *name = options->arguments[0];
	int ends[2];
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return psym_error_system(errno, "cannot start %s", name);
	pid_t pid = fork();
	int errnum = errno;
	close(ends[pid == 0 ? 0 : 1]);
	if (pid == 0)
		run_when_released(options, ends[1]);
	if (pid < 0) {
		close(ends[0]);
		return psym_error_system(errnum, "cannot start %s", name);
	}
	*ret = (struct psym_child){ .pid = pid, .channel = ends[0], .name = name, .held = true };
	return NULL;
}

struct psym_error *psym_child_release(struct psym_child *child)
{
	int errnum = 0;
	// A successful exec closes the other end.
	if (send(child->channel, "", 1, MSG_NOSIGNAL) < 0 ||
	    TEMP_FAILURE_RETRY(read(child->channel, &errnum, sizeof(errnum))) < 0)
		errnum = errno;
	close(child->channel);
	child->held = false;
	if (!errnum)
		return NULL;
	psym_child_await(child);
	return psym_error_system(errnum, "cannot run %s", child->name);
}

void psym_child_await(const struct psym_child *child)
{
	siginfo_t info;
	TEMP_FAILURE_RETRY(waitid(P_PID, (id_t)child->pid, &info, WEXITED | WNOWAIT));
}

void psym_child_end(struct psym_child *child)
{
	if (!child->pid || child->reaped)
		return;
	if (child->held)
		close(child->channel);
	else
		kill(child->pid, SIGTERM);
	TEMP_FAILURE_RETRY(waitpid(child->pid, &child->ending, 0));
	child->reaped = true;
}

static const struct jit_variable {
	const char *name, *value;
	bool is_list; // of flags; the user's own come last, and so win
} jit_variables[] = {
	// Python 3.12 knows only the first. From 3.13 the second overrides it, and needs no frame
	// pointers.
	{ "PYTHONPERFSUPPORT", "1" },
	{ "PYTHON_PERF_JIT_SUPPORT", "1" },
	{ "NODE_OPTIONS", "--perf-basic-prof --interpreted-frames-native-stack", true },
	{ "JAVA_TOOL_OPTIONS",
	  "-XX:+IgnoreUnrecognizedVMOptions -XX:+PreserveFramePointer "
	  "-XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit",
	  true },
	{ "DOTNET_PerfMapEnabled", "1" },
	// With it, code runs from a second mapping, which the map does not list.
	{ "DOTNET_EnableWriteXorExecute", "0" },
};

static bool is_jit_variable(const char *entry)
{
	for (size_t i = 0; i < ARRAY_SIZE(jit_variables); i++)
		if (starts_with(entry, jit_variables[i].name) &&
		    entry[strlen(jit_variables[i].name)] == '=')
			return true;
	return false;
}

static void print_variable(struct psym_buf *out, const struct jit_variable *variable)
{
	const char *own = getenv(variable->name);
	psym_buf_printf(out, "%s=%s", variable->name,
			own && !variable->is_list ? own : variable->value);
	if (own && variable->is_list)
		psym_buf_printf(out, " %s", own);
	buf_char(out, '\0');
}

// One allocation holds the pointers, and after them the new entries.
char **psym_jit_environment(void)
{
	AUTO_BUF text = { 0 };
	size_t count = ARRAY_SIZE(jit_variables) + 1;
	for (size_t i = 0; i < ARRAY_SIZE(jit_variables); i++)
		print_variable(&text, &jit_variables[i]);
	for (char **entry = environ; *entry; entry++)
		count++;
	char **entries = text.failed ? NULL : calloc(1, count * sizeof(*entries) + text.size);
	if (!entries)
		return NULL;
	char **next = entries, *added = memcpy(entries + count, text.data, text.size);
	for (char **entry = environ; *entry; entry++)
		if (!is_jit_variable(*entry))
			*next++ = *entry;
	for (size_t at = 0; at < text.size; at += strlen(added + at) + 1)
		*next++ = added + at;
	return entries;
}
