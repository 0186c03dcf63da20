// Signal handlers, and the list of temporary files that they remove.
#include "cli/signals.h"

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

#include "store/folder.h"

// Kept until the process ends, since a handler may be reading the list at any time.
static struct scratch {
	struct scratch *next;
	char folder[];
} * _Atomic scratches;

static void (*_Atomic undo_on_signal)(void);

static void undo_changes(void)
{
	void (*undo)(void) = undo_on_signal;
	if (undo)
		undo();
}

static void remove_scratches(void)
{
	for (const struct scratch *scratch = scratches; scratch; scratch = scratch->next)
		// NOLINTNEXTLINE(bugprone-signal-handler): it is written for handlers
		psym_remove_tree(scratch->folder);
}

static void on_termination(int number)
{
	int errnum = errno;
	undo_changes();
	remove_scratches();
	raise(number);
	errno = errnum;
}

static void catch_endings(void)
{
	static const int endings[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGABRT, SIGSEGV };
	struct sigaction action = { .sa_handler = on_termination, .sa_flags = (int)SA_RESETHAND },
			 old;
	for (size_t i = 0; i < ARRAY_SIZE(endings); i++)
		if (sigaction(endings[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
			sigaction(endings[i], &action, NULL);
}

void cli_remove_on_signal(const char *folder)
{
	size_t size = strlen(folder) + 1;
	// A malloc() that failed would end the command before the folder is on the list.
	struct scratch *scratch = mmap(NULL, sizeof(*scratch) + size, PROT_READ | PROT_WRITE,
				       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (scratch == MAP_FAILED) {
		psym_remove_tree(folder);
		cli_fail_at_once("perfsym: out of memory\n");
	}
	memcpy(scratch->folder, folder, size);
	scratch->next = scratches;
	while (!atomic_compare_exchange_weak(&scratches, &scratch->next, scratch))
		continue;
	catch_endings();
}

void cli_call_on_signal(void (*undo)(void))
{
	undo_on_signal = undo;
	catch_endings();
}

void cli_fail_at_once(const char *line)
{
	undo_changes();
	__attribute__((unused)) ssize_t written = write(STDERR_FILENO, line, strlen(line));
	remove_scratches();
	_exit(EXIT_FAILURE);
}

static void on_bus_error(__attribute__((unused)) int number)
{
	cli_fail_at_once("perfsym: a file shrank or became unreadable while it was being read\n");
}

static void fill_with_zeros(int number, siginfo_t *info, __attribute__((unused)) void *context)
{
	int errnum = errno;
	size_t size = getauxval(AT_PAGESZ);
	char *page = (char *)info->si_addr - (uintptr_t)info->si_addr % size;
	if (info->si_code != BUS_ADRERR ||
	    mmap(page, size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
		    MAP_FAILED)
		on_bus_error(number);
	errno = errnum;
}

void cli_outlive_shrinking_files(void)
{
	sigaction(SIGBUS,
		  &(struct sigaction){ .sa_sigaction = fill_with_zeros, .sa_flags = SA_SIGINFO },
		  NULL);
}

// A handler, unlike SIG_IGN, is not handed down to the pager.
static void carry_on(__attribute__((unused)) int number)
{
}

void cli_catch_signals(void)
{
	signal(SIGPIPE, carry_on);
	signal(SIGXFSZ, carry_on);
	signal(SIGBUS, on_bus_error);
}
