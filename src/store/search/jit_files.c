// The searches for what a JIT compiler wrote. Nothing in a perf map shows which process it is of,
// and pids are used again, so its place and dates must.
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "store/cache/cache.h"
#include "store/search/search.h"

struct jit_process {
	enum { PROCESS_GONE, PROCESS_RUNS, PROCESS_REPLACED } state;
	struct psym_host_process now; // whichever has the pid, unless it is gone
};

static struct jit_process find_process(const struct psym_origin *origin, int32_t pid)
{
	struct jit_process process = { PROCESS_GONE };
	if (psym_host_of(origin) == PSYM_HOST_OTHER || !psym_host_process(pid, &process.now))
		return process;
	bool in_time = origin->live || process.now.start_time <= psym_host_latest_time(origin, 0);
	process.state = in_time ? PROCESS_RUNS : PROCESS_REPLACED;
	return process;
}

// In the folders that the user named: at the whole path, or in a --debug-dir or flat --symfs
// itself.
static bool search_named_folders(struct psym_search *search, const char *path)
{
	struct psym_store *store = search->store;
	if ((store->flat_root && psym_search_try(search, "%s/%s", store->root, base_name(path))) ||
	    (store->options.symfs && psym_search_below(search, store->root, path, "")))
		return true;
	vector_for_each(tree, &store->trees)
		if (psym_search_below(search, tree->root, path, "") ||
		    psym_search_try(search, "%s/%s", tree->root, base_name(path)))
			return true;
	return false;
}

// The earliest that the recording, if it was made here, can have reached `sample_time`.
static int64_t earliest_time(const struct psym_origin *origin, uint64_t sample_time)
{
	// The samples' clock is not steered by NTP, which may correct one part in 2000.
	enum { CLOCK_DRIFT = 2000 };
	// perf may run on, and date its file, long after the last sample.
	const int64_t longest_idle = 24 * 3600LL * NS_PER_SECOND;
	int64_t boot = psym_host_boot_time();
	uint64_t last = max_u64(origin->last_sample_time, sample_time);
	if (origin->live || origin->recorded_ns <= 0 || last > INT64_MAX / 2)
		return boot;
	int64_t elapsed = (int64_t)sample_time;
	int64_t by_date = origin->recorded_ns - ((int64_t)last - elapsed);
	if (origin->recorded_ns < boot)
		return origin->last_sample_time ? by_date - longest_idle : 0;
	int64_t by_clock = boot + elapsed - elapsed / CLOCK_DRIFT;
	if (by_clock <= by_date + 60LL * NS_PER_SECOND)
		return by_clock < by_date ? by_clock : by_date;
	// The clock does not count from this boot.
	return origin->last_sample_time ? by_date - longest_idle : boot;
}

// Why the map in this machine's /tmp is not that of the recorded process, or NULL.
static const char *perf_map_conflict(const struct psym_origin *origin,
				     const struct jit_process *process, uint64_t start_time,
				     const char *path)
{
	struct stat status;
	if (stat(path, &status))
		return NULL;
	if (psym_host_of(origin) == PSYM_HOST_OTHER)
		return "the recording is from another host (--debug-dir /tmp uses it anyway)";
	int64_t written = timespec_ns(status.st_mtim), boot = psym_host_boot_time();
	if ((process->state == PROCESS_REPLACED && written >= process->now.start_time) ||
	    (written >= boot && psym_host_latest_time(origin, 0) < boot))
		return "a later process with the same pid wrote it";
	// Files are dated by a coarser clock than processes.
	if (written + NS_PER_SECOND < earliest_time(origin, start_time) ||
	    (process->state == PROCESS_RUNS && written + NS_PER_SECOND < process->now.start_time))
		return "an earlier process with the same pid wrote it";
	return NULL;
}

static bool search_perf_map(struct psym_search *search, int32_t pid, uint64_t start_time)
{
	const struct psym_origin *origin = &search->store->origin;
	char path[32], inner_path[32];
	snprintf(path, sizeof(path), "/tmp/perf-%d.map", pid);
	bool found = search_named_folders(search, path);
	if (found || store_is_sealed(search->store))
		return found;
	struct jit_process process = find_process(origin, pid);
	bool contained = process.state == PROCESS_RUNS && process.now.inner_pid != pid;
	if (contained) {
		snprintf(inner_path, sizeof(inner_path), "/tmp/perf-%d.map", process.now.inner_pid);
		if (psym_search_try(search, "/proc/%d/root%s", pid, inner_path) ||
		    search_named_folders(search, inner_path))
			return true;
	}
	const char *conflict = perf_map_conflict(origin, &process, start_time, path);
	if (conflict)
		psym_search_note(search, path, PSYM_CONTRADICTED, conflict);
	else if (psym_search_try(search, "%s", path))
		return true;
	// A service may have a /tmp of its own, and no pid namespace.
	struct stat ours, theirs;
	char own_path[64];
	snprintf(own_path, sizeof(own_path), "/proc/%d/root%s", pid, path);
	return process.state == PROCESS_RUNS && !contained && stat(own_path, &theirs) == 0 &&
	       (stat(path, &ours) || ours.st_ino != theirs.st_ino ||
		ours.st_dev != theirs.st_dev) &&
	       psym_search_try(search, "%s", own_path);
}

// A dump dates its entries, so that of a later process names nothing.
static bool search_jitdump(struct psym_search *search, int32_t pid, const char *recorded)
{
	const char *path = psym_search_undeleted(search, recorded);
	if (search_named_folders(search, path))
		return true;
	// Every container has a jit-1.dump, so a process's own root comes before ours.
	if (find_process(&search->store->origin, pid).state == PROCESS_RUNS &&
	    psym_search_try(search, "/proc/%d/root%s", pid, path))
		return true;
	return psym_search_try(search, "%s", path) || psym_search_trees(search, base_name(path));
}

static bool search_recorders_copy(struct psym_search *search, const struct psym_jit_search *wanted)
{
	if (!wanted->recording_id)
		return false;
	AUTO_FREE char *name = psym_cache_jit_name(wanted->recording_id, wanted->pid,
						   wanted->start_time, wanted->path);
	if (!name)
		return psym_search_out_of_memory(search);
	vector_for_each(cache, &search->store->caches)
		if (psym_search_try(search, "%s/%s", *cache, name))
			return true;
	return false;
}

// What lies where the process itself would write the file. All zeros if nothing does.
static struct stat look_at_usual_place(const struct psym_jit_search *wanted)
{
	char path[PATH_MAX];
	int root = snprintf(path, sizeof(path), "/proc/%d/root", wanted->pid);
	if (wanted->path)
		snprintf(path + root, sizeof(path) - (size_t)root, "%s", wanted->path);
	else
		snprintf(path + root, sizeof(path) - (size_t)root, "/tmp/perf-%d.map",
			 wanted->inner_pid);
	struct stat status;
	return stat(path, &status) && stat(path + root, &status) ? (struct stat){ 0 } : status;
}

static bool is_worth_a_try(const struct psym_store *store, struct psym_jit_search *wanted)
{
	// A file that is refused may well go on changing.
	enum { MAX_TRIES = 4 };
	if (wanted->tries == MAX_TRIES)
		return false;
	if (!wanted->tries) {
		struct jit_process process = find_process(&store->origin, wanted->pid);
		if (store_is_sealed(store) || process.state != PROCESS_RUNS)
			return true;
		wanted->inner_pid = process.now.inner_pid;
	}
	struct stat before = wanted->seen, now = wanted->seen = look_at_usual_place(wanted);
	return !wanted->tries || !same_file(&now, &before) || now.st_size != before.st_size ||
	       timespec_ns(now.st_mtim) != timespec_ns(before.st_mtim);
}

const struct psym_file *psym_store_jit_file(struct psym_store *store,
					    struct psym_search_log *search_log,
					    struct psym_jit_search *wanted)
{
	if (!is_worth_a_try(store, wanted))
		return NULL;
	struct psym_search search = search_for(store, search_log, wanted->role);
	const char *question =
		wanted->path ? psym_search_format(&search, "%d %s", wanted->pid, wanted->path) :
			       psym_search_format(&search, "%d", wanted->pid);
	// One pid may have had a copy for each program that it ran.
	if (wanted->recording_id)
		question = psym_search_format(&search, "%s, from %" PRIu64, question,
					      wanted->start_time);
	if (wanted->tries++)
		question = psym_search_format(&search, "%s, try %u", question, wanted->tries);
	if (psym_search_begin(&search, question) && !search_recorders_copy(&search, wanted)) {
		if (wanted->path)
			search_jitdump(&search, wanted->pid, wanted->path);
		else
			search_perf_map(&search, wanted->pid, wanted->start_time);
	}
	return psym_search_end(&search)->file;
}

bool psym_store_process_runs(const struct psym_store *store, int32_t pid)
{
	return !store_is_sealed(store) && find_process(&store->origin, pid).state == PROCESS_RUNS;
}
