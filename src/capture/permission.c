// The kernel gives one error number for many causes, so this looks at its settings to tell which.
#include "capture/permission.h"

#include <errno.h>
#include <linux/capability.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

// The highest kernel.perf_event_paranoid at which an ordinary user may do each thing. Debian and
// Ubuntu add levels above these, at which nothing is allowed.
enum { LEVEL_OWN_TASKS = 2, LEVEL_KERNEL = 1, LEVEL_CPUS = 0, LEVEL_TRACEPOINTS = -1 };

enum { SPARE_DESCRIPTORS = 256 };

static bool raise_descriptor_limit(void)
{
	struct rlimit limit;
	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur == limit.rlim_max)
		return false;
	limit.rlim_cur = limit.rlim_max;
	return setrlimit(RLIMIT_NOFILE, &limit) == 0;
}

int psym_perf_event_open(const union psym_attr *attr, struct psym_event_site site, int group_fd)
{
	// An older kernel takes a longer structure if the rest is zeros.
	union psym_attr sized = *attr;
	sized.fields.size = sizeof(sized);
	unsigned long flags = PERF_FLAG_FD_CLOEXEC | (site.is_cgroup ? PERF_FLAG_PID_CGROUP : 0);
	int fd;
	do
		fd = (int)syscall(SYS_perf_event_open, &sized, site.pid, site.cpu, group_fd, flags);
	while (fd < 0 && errno == EMFILE && raise_descriptor_limit());
	return fd;
}

static int paranoia(void)
{
	return (int)psym_kernel_setting("perf_event_paranoid", LEVEL_OWN_TASKS);
}

static bool is_privileged(void)
{
	struct __user_cap_header_struct header = { _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(CAP_PERFMON)].effective & CAP_TO_MASK(CAP_PERFMON) ||
		sets[CAP_TO_INDEX(CAP_SYS_ADMIN)].effective & CAP_TO_MASK(CAP_SYS_ADMIN));
}

static struct psym_error *too_paranoid(const char *deed, int level)
{
	return psym_errorf(PSYM_ERROR_SYSTEM,
			   "kernel.perf_event_paranoid is %d, which lets only root %s; run `sudo "
			   "sysctl kernel.perf_event_paranoid=%d`",
			   paranoia(), deed, level);
}

static struct psym_error *too_few_descriptors(size_t needed)
{
	struct rlimit limit = { 0 };
	getrlimit(RLIMIT_NOFILE, &limit);
	return psym_errorf(PSYM_ERROR_LIMIT,
			   "the events take %zu file descriptors, and this process may have %ju in "
			   "all; run `sudo prlimit --pid $$ --nofile=%ju`",
			   needed, (uintmax_t)limit.rlim_max,
			   (uintmax_t)max_u64(needed, limit.rlim_max) + SPARE_DESCRIPTORS);
}

struct psym_error *psym_explain_refusal_of_all(int errnum)
{
	bool denied = errnum == EACCES || errnum == EPERM;
	if (errnum == EMFILE)
		return too_few_descriptors(2 * (size_t)sysconf(_SC_NPROCESSORS_ONLN));
	// The level gives EACCES. Containers' filters give EPERM or ENOSYS.
	if (errnum == EACCES && paranoia() > LEVEL_OWN_TASKS)
		return too_paranoid("record", LEVEL_OWN_TASKS);
	if ((denied || errnum == ENOSYS) && prctl(PR_GET_SECCOMP) > 0)
		return psym_errorf(PSYM_ERROR_SYSTEM,
				   "a seccomp filter forbids perf_event_open, as in a container; "
				   "start that with `docker run --cap-add PERFMON`");
	if (denied && paranoia() > LEVEL_OWN_TASKS)
		return too_paranoid("record", LEVEL_OWN_TASKS);
	if (denied)
		return psym_errorf(PSYM_ERROR_SYSTEM,
				   "a security module, such as SELinux, forbids perf_event_open; "
				   "`sudo ausearch -m avc -ts recent` shows its rule");
	if (errnum == ENOSYS)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED,
				   "this kernel cannot record; boot one with CONFIG_PERF_EVENTS=y");
	return psym_error_system(errnum, "perf_event_open");
}

static struct psym_error *explain_denial(int errnum, const struct perf_event_attr *attr,
					 struct psym_event_site site)
{
	bool every_task = site.pid == -1 || site.is_cgroup;
	int level = is_privileged() ? LEVEL_TRACEPOINTS : paranoia();
	if (level > LEVEL_TRACEPOINTS && attr->type == PERF_TYPE_TRACEPOINT)
		return too_paranoid("record tracepoints", LEVEL_TRACEPOINTS);
	if (level > LEVEL_CPUS && every_task)
		return too_paranoid("record whole CPUs", LEVEL_CPUS);
	if (level > LEVEL_KERNEL && !attr->exclude_kernel)
		return too_paranoid("sample the kernel", LEVEL_KERNEL);
	if (level > LEVEL_KERNEL && attr->sample_type & PERF_SAMPLE_PHYS_ADDR)
		return too_paranoid("sample physical addresses", LEVEL_KERNEL);
	if (!every_task && !is_privileged())
		return psym_errorf(PSYM_ERROR_SYSTEM,
				   "you may not watch thread %d, which is another user's or has "
				   "changed its privileges; run perfsym with sudo",
				   site.pid);
	return psym_error_system(errnum, "the kernel's lockdown, a security module or a user "
					 "namespace forbids it; record from outside any container");
}

static struct psym_error *explain_unsupported(int errnum, const struct psym_capture_event *event,
					      struct psym_event_site site)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	const char *cause = NULL;
	// The kernel gives a new hierarchy the perf_event controller only along with some other.
	if (site.is_cgroup && errnum == ENOENT && !event_is_hardware(event))
		cause = "that cgroup lacks the perf_event controller; run `echo +pids | sudo tee "
			"/sys/fs/cgroup/cgroup.subtree_control`";
	else if (attr->branch_sample_type && (errnum != ENOENT || !event_is_hardware(event)))
		cause = "it keeps no records of branches on this machine; leave out -b, -j and "
			"--call-graph lbr";
	else if (attr->precise_ip && errnum != ENOENT)
		cause = "it cannot be sampled that precisely; use the modifier P, or fewer p";
	else if (event_is_hardware(event) && errnum == ENOENT)
		cause = "this machine has no such counter, as is usual in virtual ones; use `-e "
			"cpu-clock`";
	else if (!attr->disabled && errnum == EINVAL)
		cause = "it does not fit in its group; take it out, or give the group the modifier W";
	else if (errnum == EOPNOTSUPP || (errnum == EINVAL && event->pmu && !event->pmu->is_core))
		cause = "it can be counted but not sampled; use `-e cpu-clock`";
	else if (errnum == ENOENT || errnum == ENODEV || errnum == ENXIO || errnum == EINVAL ||
		 errnum == E2BIG)
		cause = "this kernel or CPU does not have it; `perfsym list` shows what they do";
	return cause ? psym_errorf(PSYM_ERROR_UNSUPPORTED, "%s", cause) :
		       psym_error_system(errnum, "perf_event_open");
}

struct psym_error *psym_explain_refusal(int errnum, const struct psym_capture_event *event,
					struct psym_event_site site, size_t needed)
{
	const struct perf_event_attr *attr = &event->attr.fields;
	struct psym_error *err;
	switch (errnum) {
	case EMFILE:
		return too_few_descriptors(needed);
	case EACCES:
	case EPERM:
		err = explain_denial(errnum, attr, site);
		break;
	case EOVERFLOW:
		err = psym_errorf(PSYM_ERROR_LIMIT,
				  "the kernel allows no chains that deep; run `sudo sysctl "
				  "kernel.perf_event_max_stack=%d`",
				  attr->sample_max_stack);
		break;
	case EBUSY:
		err = psym_errorf(PSYM_ERROR_SYSTEM,
				  "another profiler has the counters to itself; end that one");
		break;
	case ENOSPC:
		err = psym_errorf(PSYM_ERROR_LIMIT, "the CPU has no room for it; ask for fewer");
		break;
	default:
		err = explain_unsupported(errnum, event, site);
	}
	return psym_error_prefix(err, "%s", event->name);
}

struct psym_error *psym_explain_locked_memory(int errnum, size_t needed)
{
	if (errnum != EPERM)
		return psym_error_system(errnum, "cannot map %zu KiB of rings", needed >> 10);
	return psym_errorf(PSYM_ERROR_LIMIT,
			   "the rings need %zu KiB of locked memory, which is more than you have "
			   "left; run `sudo prlimit --pid $$ --memlock=%zu`",
			   needed >> 10, needed);
}
