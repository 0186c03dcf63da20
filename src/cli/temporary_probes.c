// Leaves the removal of probes to a child process, which waits for a pipe from this one to close.
// So they also go after a second Ctrl-C, a crash or SIGKILL.
#include "cli/temporary_probes.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

// Every signal stays blocked in it.
static _Noreturn void remove_at_end(struct psym_probe_set *set, int fd)
{
	setsid();
	char byte;
	while (read(fd, &byte, 1) < 0 && errno == EINTR)
		continue;
	psym_warn_error(set->options->diag, psym_probe_set_remove(set));
	_exit(0);
}

static struct psym_error *start_remover(struct cli_temporary_probes *probes)
{
	int ends[2];
	if (pipe2(ends, O_CLOEXEC))
		return psym_error_system(errno, "--probe");
	pid_t pid = fork();
	int errnum = errno;
	close(ends[pid == 0]);
	if (pid == 0)
		remove_at_end(&probes->set, ends[0]);
	if (pid < 0) {
		close(ends[1]);
		return psym_error_system(errnum, "--probe");
	}
	probes->remover = pid;
	probes->remover_fd = ends[1];
	return NULL;
}

static struct psym_error *add_guarded(struct cli_temporary_probes *probes)
{
	sigset_t all, before;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, &before);
	struct psym_error *err = psym_probe_set_add(&probes->set);
	if (!err && (err = start_remover(probes)))
		psym_warn_error(probes->options.diag, psym_probe_set_remove(&probes->set));
	sigprocmask(SIG_SETMASK, &before, NULL);
	return err;
}

// A --filter is for the event before it on the command line.
static bool insert_event(struct cli_strings *events, const char *name, int position)
{
	if (!vector_push(&events->items, name) || !vector_push(&events->positions, position))
		return false;
	size_t at = events->items.count - 1;
	for (; at && events->positions.data[at - 1] > position; at--) {
		events->items.data[at] = events->items.data[at - 1];
		events->positions.data[at] = events->positions.data[at - 1];
	}
	events->items.data[at] = name;
	events->positions.data[at] = position;
	return true;
}

struct psym_error *cli_add_temporary_probes(struct cli_temporary_probes *probes,
					    struct cli_context *cli,
					    const struct cli_strings *descriptions,
					    struct cli_strings *events)
{
	AUTO_VECTOR(struct psym_probe_request) requests = { 0 };
	vector_for_each(description, &descriptions->items)
		if (!vector_push(&requests, psym_probe_request_of(&probes->strings, *description)))
			return psym_out_of_memory();
	if (!requests.count)
		return NULL;
	probes->options = (struct psym_probe_options){
		.max_probes = PSYM_DEFAULT_MAX_PROBES,
		.force = true,
		.store = &cli->options.store,
		.diag = &cli->options.diag,
	};
	struct psym_probe_set *set = &probes->set;
	struct psym_error *err =
		psym_probe_set_init(set, &probes->options, requests.data, requests.count, true);
	if (err || (err = add_guarded(probes)))
		return err;
	for (size_t i = 0; i < set->definitions.items.count; i++) {
		const struct psym_probe_definition *definition = &set->definitions.items.data[i];
		const char *name = psym_probe_format(&probes->strings, "%s:%s", definition->group,
						     definition->event);
		if (probes->strings.failed ||
		    (starts_event(set, i) &&
		     !insert_event(events, name,
				   descriptions->positions.data[definition->request])))
			return psym_out_of_memory();
	}
	return NULL;
}

void cli_remove_temporary_probes(struct cli_temporary_probes *probes)
{
	if (probes->remover) {
		close(probes->remover_fd);
		while (waitpid(probes->remover, NULL, 0) < 0 && errno == EINTR)
			continue;
	}
	psym_probe_set_free(&probes->set);
	psym_arena_free(&probes->strings.arena);
}
