// Reads this machine's name, clocks and processes.
#include "store/search/host.h"

#include <stdio.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"

enum psym_host psym_host_of(const struct psym_origin *origin)
{
	if (origin->live)
		return PSYM_HOST_OWN;
	struct utsname own;
	if (!origin->hostname || uname(&own))
		return PSYM_HOST_UNKNOWN;
	return strcmp(origin->hostname, own.nodename) == 0 ? PSYM_HOST_OWN : PSYM_HOST_OTHER;
}

// The 32-bit member stands for a family: a recorder may be of either size, as may its tasks.
static uint16_t family_of(uint16_t machine)
{
	switch (machine) {
	case EM_X86_64:
		return EM_386;
	case EM_AARCH64:
		return EM_ARM;
	case EM_PPC64:
		return EM_PPC;
	case EM_SPARCV9:
	case EM_SPARC32PLUS:
		return EM_SPARC;
	default:
		return machine;
	}
}

bool psym_machine_runs(uint16_t machine, uint16_t file_machine)
{
	return machine == EM_NONE || family_of(machine) == family_of(file_machine);
}

// When `clock` would have read zero.
static int64_t epoch_of(clockid_t clock)
{
	struct timespec elapsed = { 0 }, now = { 0 };
	clock_gettime(clock, &elapsed);
	clock_gettime(CLOCK_REALTIME, &now);
	return timespec_ns(now) - timespec_ns(elapsed);
}

int64_t psym_host_boot_time(void)
{
	return epoch_of(CLOCK_BOOTTIME);
}

bool psym_host_is_this_boot(const struct psym_origin *origin)
{
	// An archive has files of a running kernel only if they passed this test when it was
	// packed.
	if (origin->live || origin->archived)
		return true;
	struct utsname own;
	if (psym_host_of(origin) == PSYM_HOST_OTHER || uname(&own))
		return false;
	return (!origin->os_release || strcmp(origin->os_release, own.release) == 0) &&
	       psym_host_latest_time(origin, 0) >= psym_host_boot_time();
}

int64_t psym_host_latest_time(const struct psym_origin *origin, uint64_t sample_time)
{
	int64_t latest = origin->recorded_ns > 0 ? origin->recorded_ns : INT64_MAX;
	// tar and scp keep only whole seconds.
	if (latest % NS_PER_SECOND == 0 && latest < INT64_MAX - NS_PER_SECOND)
		latest += NS_PER_SECOND;
	if (!sample_time)
		sample_time = origin->last_sample_time;
	if (!sample_time || sample_time > INT64_MAX / 4)
		return latest;
	// A copy of a recording has a new date, but its samples still count from a boot: from this
	// one at the latest.
	int64_t elapsed = (int64_t)sample_time;
	int64_t by_clock =
		epoch_of(CLOCK_MONOTONIC) + elapsed + elapsed / PSYM_CLOCK_DRIFT + NS_PER_SECOND;
	return by_clock < latest ? by_clock : latest;
}

// `file` stays empty if it cannot be read.
static struct psym_span load_quietly(const char *path, struct psym_file *file)
{
	psym_error_free(psym_file_load(path, file));
	return file->bytes;
}

struct psym_build_id psym_host_kernel_id(void)
{
	AUTO_FILE notes = { 0 };
	return psym_build_id_from_notes(load_quietly("/sys/kernel/notes", &notes), false);
}

static struct psym_text read_process_file(int32_t pid, const char *name, struct psym_file *file)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return text_of(load_quietly(path, file));
}

static bool read_start_time(int32_t pid, int64_t *ret)
{
	enum { NAME_FIELD = 2, START_FIELD = 22 };
	AUTO_FILE file = { 0 };
	struct psym_text line = read_process_file(pid, "stat", &file), field = { 0 };
	// The name may hold anything, so count from the bracket that ends it.
	line.pos = memrchr(line.pos, ')', text_length(line));
	if (!line.pos)
		return false;
	for (int i = NAME_FIELD; i <= START_FIELD; i++)
		field = text_field(&line);
	uint64_t ticks;
	if (!text_to_decimal(field, &ticks))
		return false;
	*ret = psym_host_boot_time() + (int64_t)ticks * (NS_PER_SECOND / sysconf(_SC_CLK_TCK));
	return true;
}

static int32_t read_inner_pid(int32_t pid)
{
	AUTO_FILE file = { 0 };
	struct psym_text text = read_process_file(pid, "status", &file), line;
	uint64_t inner = (uint64_t)pid;
	while (text_line(&text, &line))
		if (text_equals(text_field(&line), "NStgid:"))
			while (text_length(line) && text_to_decimal(text_field(&line), &inner))
				continue;
	return (int32_t)inner;
}

bool psym_host_process(int32_t pid, struct psym_host_process *ret)
{
	if (pid <= 0 || !read_start_time(pid, &ret->start_time))
		return false;
	ret->inner_pid = read_inner_pid(pid);
	return true;
}
