// Resolves -p, -t, -u, -a, -C and -G.
#include "capture/target.h"

#include <errno.h>
#include <fcntl.h>
#include <mntent.h>
#include <pwd.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"

static struct psym_error *find_cpus(struct psym_target *target, const char *chosen)
{
	const char *online;
	struct psym_error *err = psym_read_text(&target->arena, &online,
						"%s/devices/system/cpu/online", psym_sysfs());
	if (err)
		return err;
	// A container may have no sysfs.
	for (int cpu = 0; !online && cpu < sysconf(_SC_NPROCESSORS_ONLN); cpu++)
		if (!psym_id_set_add(&target->online, cpu))
			return psym_out_of_memory();
	if (online && (err = psym_id_set_parse(&target->online, online)))
		return err;
	if (chosen && (err = psym_id_set_parse(&target->cpus, chosen)))
		return psym_error_prefix(err, "-C");
	vector_for_each(cpu, &target->cpus.ids)
		if (!psym_id_set_has(&target->online, *cpu))
			return psym_errorf(PSYM_ERROR_USAGE, "-C: CPU %d is not online", *cpu);
	vector_for_each(cpu, &target->online.ids)
		if (!chosen && !psym_id_set_add(&target->cpus, *cpu))
			return psym_out_of_memory();
	return NULL;
}

DEFINE_GUARD(FILE, endmntent)

// The controller is in the unified hierarchy, unless an old one has taken it.
struct psym_error *psym_find_cgroup_root(struct psym_arena *arena, const char **ret)
{
	CLEANUP(endmntent_guard) FILE *mounts = setmntent("/proc/self/mounts", "re");
	if (!mounts)
		return psym_error_system(errno, "/proc/self/mounts");
	struct mntent entry;
	char strings[4096];
	*ret = NULL;
	while (getmntent_r(mounts, &entry, strings, sizeof(strings))) {
		bool old = strcmp(entry.mnt_type, "cgroup") == 0 && hasmntopt(&entry, "perf_event");
		if ((old || (!*ret && strcmp(entry.mnt_type, "cgroup2") == 0)) &&
		    !(*ret = psym_arena_string(arena, entry.mnt_dir)))
			return psym_out_of_memory();
	}
	return *ret ? NULL :
		      psym_errorf(PSYM_ERROR_NOT_FOUND,
				  "no cgroups are mounted; run `sudo mount -t cgroup2 none "
				  "/sys/fs/cgroup`");
}

static struct psym_error *open_cgroups(struct psym_target *target, const char *list)
{
	const char *root = NULL;
	struct psym_error *err =
		psym_error_prefix(psym_find_cgroup_root(&target->arena, &root), "-G");
	for (const char *item = list, *end; !err; item = end + 1) {
		end = strchrnul(item, ',');
		AUTO_FREE char *path = psym_format("%s/%.*s", root, (int)(end - item), item);
		if (!path || !vector_push(&target->cgroups, -1))
			return psym_out_of_memory();
		if (end > item &&
		    (*vector_last(&target->cgroups) = open(path, O_RDONLY | O_CLOEXEC)) < 0)
			return psym_error_system(errno, "-G: %s", path);
		if (!*end)
			break;
	}
	return err;
}

struct psym_error *psym_target_init(struct psym_target *target,
				    const struct psym_target_options *options)
{
	// As in perf, these win over -a.
	bool names_tasks = options->pids || options->tids || options->user;
	if (names_tasks && options->cgroups)
		return psym_errorf(PSYM_ERROR_USAGE, "-G does not go with -p, -t or -u");
	target->awaits_exec = !names_tasks && options->child && !options->system_wide &&
			      !options->cpus && !options->cgroups;
	target->per_cpu = !names_tasks && !target->awaits_exec;
	struct psym_error *err = find_cpus(target, options->cpus);
	return err || !options->cgroups ? err : open_cgroups(target, options->cgroups);
}

// The process of a thread, and its real user. The pid is 0 if there is no such thread.
static struct psym_error *read_task(int tid, int *ret_pid, uint64_t *ret_uid)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	const char *status;
	struct psym_error *err = psym_read_text(&arena, &status, "/proc/%d/status", tid);
	if (err)
		return err;
	struct psym_text uids = psym_text_value(status, "Uid");
	uint64_t pid;
	bool known = text_to_decimal(psym_text_value(status, "Tgid"), &pid) &&
		     text_to_decimal(text_field(&uids), ret_uid);
	*ret_pid = known ? (int)pid : 0;
	return NULL;
}

static struct psym_error *add_process(struct psym_target *target, int pid)
{
	return psym_id_set_add(&target->processes, pid) &&
			       psym_id_set_add(&target->whole_processes, pid) ?
		       psym_id_set_add_folder(&target->threads, "/proc/%d/task", pid) :
		       psym_out_of_memory();
}

static struct psym_error *add_listed(struct psym_target *target, const char *list, bool whole)
{
	CLEANUP(id_set_free) struct psym_id_set listed = { 0 };
	struct psym_error *err =
		psym_error_prefix(psym_id_set_parse(&listed, list), "%s", whole ? "-p" : "-t");
	for (size_t i = 0; !err && i < listed.ids.count; i++) {
		int tid = listed.ids.data[i], pid = 0;
		uint64_t uid;
		if ((err = read_task(tid, &pid, &uid)))
			break;
		if (!pid)
			return psym_errorf(PSYM_ERROR_NOT_FOUND, "there is no %s %d",
					   whole ? "process" : "thread", tid);
		if (whole)
			err = add_process(target, pid);
		else if (!psym_id_set_add(&target->processes, pid) ||
			 !psym_id_set_add(&target->threads, tid))
			err = psym_out_of_memory();
	}
	return err;
}

static struct psym_error *find_user(const char *user, uint64_t *ret)
{
	struct passwd entry, *found = NULL;
	char strings[4096];
	if (getpwnam_r(user, &entry, strings, sizeof(strings), &found) == 0 && found)
		*ret = found->pw_uid;
	else if (!text_to_decimal(text_of_string(user), ret))
		return psym_errorf(PSYM_ERROR_USAGE, "-u: there is no user '%s'", user);
	return NULL;
}

// All but this one, which would sample its own work on their samples.
static struct psym_error *add_processes_of(struct psym_target *target, const char *user)
{
	uint64_t wanted = 0;
	CLEANUP(id_set_free) struct psym_id_set all = { 0 };
	struct psym_error *err = find_user(user, &wanted);
	if (!err)
		err = psym_id_set_add_folder(&all, "/proc");
	for (size_t i = 0; !err && i < all.ids.count; i++) {
		int pid = 0;
		uint64_t uid = 0;
		err = read_task(all.ids.data[i], &pid, &uid);
		if (!err && pid && uid == wanted && pid != getpid())
			err = add_process(target, pid);
	}
	if (!err && !target->threads.ids.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "-u: %s has no processes", user);
	return err;
}

struct psym_error *psym_target_find_threads(struct psym_target *target,
					    const struct psym_target_options *options)
{
	if (target->awaits_exec)
		return add_process(target, options->child);
	struct psym_error *err = options->pids ? add_listed(target, options->pids, true) : NULL;
	if (!err && options->tids)
		err = add_listed(target, options->tids, false);
	return err || !options->user ? err : add_processes_of(target, options->user);
}

struct psym_error *psym_target_find_new_threads(struct psym_target *target)
{
	struct psym_error *err = NULL;
	for (size_t i = 0; !err && i < target->whole_processes.ids.count; i++)
		err = psym_id_set_add_folder(&target->threads, "/proc/%d/task",
					     target->whole_processes.ids.data[i]);
	return err;
}

int psym_target_cgroup(const struct psym_target *target, size_t event)
{
	size_t index = target->cgroups.count == 1 ? 0 : event;
	return index < target->cgroups.count ? target->cgroups.data[index] : -1;
}

void psym_target_free(struct psym_target *target)
{
	id_set_free(&target->online);
	id_set_free(&target->cpus);
	id_set_free(&target->threads);
	id_set_free(&target->processes);
	id_set_free(&target->whole_processes);
	vector_for_each(fd, &target->cgroups)
		psym_close_guard(fd);
	vector_free(&target->cgroups);
	psym_arena_free(&target->arena);
}
