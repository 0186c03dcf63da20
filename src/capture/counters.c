// Opens the events group by group, with the fallbacks that a kernel's refusal calls for.
#include "capture/counters.h"

#include <errno.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "capture/permission.h"

struct opener {
	struct psym_counters *counters;
	struct psym_event_list *list;
	const struct psym_target *target;
	const struct psym_rings *rings;
	const struct psym_capture_options *options;

	// The latest refusal.
	int errnum;
	struct psym_capture_event *refused;
	struct psym_event_site site;
};

static bool is_side_band(const struct psym_event_list *list, size_t event)
{
	return event + 1 == list->events.count;
}

static size_t group_end(const struct psym_event_list *list, size_t leader)
{
	size_t end = leader + 1;
	while (end < list->events.count && list->events.data[end].leader == leader)
		end++;
	return end;
}

static void close_from(struct psym_counters *counters, size_t count)
{
	while (counters->items.count > count)
		close(counters->items.data[--counters->items.count].fd);
}

static struct psym_error *connect_counter(const struct opener *opener, struct psym_counter *counter,
					  const struct psym_ring *ring)
{
	const struct psym_capture_event *event = &opener->list->events.data[counter->event];
	if (ioctl(counter->fd, PERF_EVENT_IOC_SET_OUTPUT, ring->fd) ||
	    ioctl(counter->fd, PERF_EVENT_IOC_ID, &counter->id))
		return psym_error_system(errno, "%s: cannot send its records to a ring",
					 event->name);
	if (event->filter && ioctl(counter->fd, PERF_EVENT_IOC_SET_FILTER, event->filter))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "%s: the kernel refuses the filter '%s'; `perfsym list -v %s` "
				   "shows the fields",
				   event->name, event->filter, event->name);
	return NULL;
}

// Opens a group at one site. A refusal is noted in `opener`, and is no error yet.
static struct psym_error *open_at(struct opener *opener, size_t leader, struct psym_event_site site,
				  const struct psym_ring *ring)
{
	struct psym_counters *counters = opener->counters;
	size_t first = counters->items.count;
	for (size_t i = leader; i < group_end(opener->list, leader); i++) {
		struct psym_capture_event *event = &opener->list->events.data[i];
		if (!vector_reserve(&counters->items, 1))
			return psym_out_of_memory();
		int group_fd = i == leader ? -1 : counters->items.data[first].fd;
		int fd = psym_perf_event_open(&event->attr, site, group_fd);
		if (fd < 0) {
			opener->errnum = errno;
			opener->refused = event;
			opener->site = site;
			close_from(counters, first);
			return NULL;
		}
		counters->items.data[counters->items.count++] =
			(struct psym_counter){ fd, (uint32_t)i };
		struct psym_error *err =
			connect_counter(opener, vector_last(&counters->items), ring);
		if (err)
			return err;
	}
	return NULL;
}

static bool group_runs_on(const struct psym_event_list *list, size_t leader, int cpu)
{
	for (size_t i = leader; i < group_end(list, leader); i++) {
		const struct psym_pmu *pmu = list->events.data[i].pmu;
		if (pmu && pmu->cpus.ids.count && !psym_id_set_has(&pmu->cpus, cpu))
			return false;
	}
	return true;
}

static struct psym_error *open_on_cpus(struct opener *opener, size_t leader,
				       struct psym_event_site site)
{
	bool side_band = is_side_band(opener->list, leader);
	size_t first = opener->counters->items.count;
	struct psym_error *err = NULL;
	vector_for_each(ring, &opener->rings->items) {
		site.cpu = ring->cpu;
		if (!err && !opener->errnum && ring->side_band == side_band &&
		    group_runs_on(opener->list, leader, ring->cpu))
			err = open_at(opener, leader, site, ring);
	}
	if (!err && side_band && site.pid > 0 && opener->counters->items.count > first &&
	    !vector_push(&opener->counters->watched, opener->counters->items.data[first].fd))
		return psym_out_of_memory();
	return err;
}

// A thread may have ended since it was listed. Among all of a user's processes, some are always
// closed to them, as ssh-agent is.
static bool may_pass_over(const struct opener *opener)
{
	return opener->errnum == ESRCH ||
	       (opener->errnum == EACCES && opener->options->target.user &&
		opener->refused->attr.fields.exclude_kernel);
}

static struct psym_error *open_on_threads(struct opener *opener, size_t leader)
{
	size_t first = opener->counters->items.count;
	int passed_over = 0;
	vector_for_each(tid, &opener->target->threads.ids) {
		struct psym_error *err =
			open_on_cpus(opener, leader, (struct psym_event_site){ *tid });
		if (err || (opener->errnum && !may_pass_over(opener)))
			return err;
		passed_over = opener->errnum ? opener->errnum : passed_over;
		opener->errnum = 0;
	}
	if (opener->counters->items.count == first)
		opener->errnum = passed_over;
	return NULL;
}

static struct psym_error *try_group(struct opener *opener, size_t leader)
{
	const struct psym_pmu *pmu = opener->list->events.data[leader].pmu;
	opener->errnum = 0;
	if (!opener->target->per_cpu && !(pmu && pmu->per_cpu_only))
		return open_on_threads(opener, leader);
	int cgroup = is_side_band(opener->list, leader) ?
			     -1 :
			     psym_target_cgroup(opener->target, leader);
	return open_on_cpus(opener, leader,
			    (struct psym_event_site){ cgroup, .is_cgroup = cgroup >= 0 });
}

// Consumes `name`.
static void rename_event(const struct opener *opener, char *name)
{
	AUTO_FREE char *own = name;
	const char *kept = own ? psym_arena_string(&opener->list->arena, own) : NULL;
	if (kept)
		opener->refused->name = kept;
	else
		psym_note_out_of_memory(opener->options->diag);
}

// Each of the following changes the refused event, if that may help, and says whether it did.

static bool leave_out_kernel(const struct opener *opener)
{
	struct psym_capture_event *event = opener->refused;
	struct perf_event_attr *attr = &event->attr.fields;
	// A tracepoint in the kernel would never fire then.
	if (opener->errnum != EACCES || attr->exclude_kernel || event->chose_levels ||
	    attr->type == PERF_TYPE_TRACEPOINT)
		return false;
	attr->exclude_kernel = attr->exclude_hv = attr->exclude_callchain_kernel = true;
	bool has_modifiers = strpbrk(event->name, ":/");
	rename_event(opener, psym_format("%s%su", event->name, has_modifiers ? "" : ":"));
	return true;
}

static bool is_unsupported(int errnum)
{
	return errnum == ENOENT || errnum == ENODEV || errnum == ENXIO || errnum == EOPNOTSUPP ||
	       errnum == EINVAL;
}

static bool lower_precision(const struct opener *opener)
{
	struct perf_event_attr *attr = &opener->refused->attr.fields;
	if (!is_unsupported(opener->errnum) || !opener->refused->most_precise || !attr->precise_ip)
		return false;
	attr->precise_ip--;
	return true;
}

static bool break_weak_group(const struct opener *opener)
{
	struct psym_event_list *list = opener->list;
	struct psym_capture_event *event = opener->refused,
				  *first = &list->events.data[event->leader];
	if (opener->errnum != EINVAL || !event->weak_group || event == first || first->sample_read)
		return false;
	first->group_name = NULL;
	for (size_t i = group_end(list, event->leader), leader = event->leader; i-- > leader;) {
		struct psym_capture_event *member = &list->events.data[i];
		member->leader = i;
		member->attr.fields.disabled = true;
		member->attr.fields.enable_on_exec = first->attr.fields.enable_on_exec;
	}
	return true;
}

// From the newest feature to the oldest. The members of a group must agree in these.
static bool suit_older_kernel(const struct opener *opener)
{
	struct psym_event_list *list = opener->list;
	size_t leader = opener->refused->leader;
	struct perf_event_attr old = opener->refused->attr.fields;
	if (opener->errnum != EINVAL)
		return false;
	for (size_t i = leader; i < group_end(list, leader); i++) {
		struct perf_event_attr *attr = &list->events.data[i].attr.fields;
		if (old.inherit && old.sample_type & PERF_SAMPLE_READ) // before Linux 6.12
			attr->inherit = false;
		else if (old.read_format & PERF_FORMAT_LOST) // 6.0
			attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST;
		else if (old.build_id) // 5.12
			attr->build_id = false;
		else if (old.sample_type & PERF_SAMPLE_WEIGHT_STRUCT) // 5.12
			attr->sample_type ^= PERF_SAMPLE_WEIGHT_STRUCT | PERF_SAMPLE_WEIGHT;
		else if (old.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX) // 5.7
			attr->branch_sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_HW_INDEX;
		else if (old.ksymbol) // 5.1
			attr->ksymbol = attr->bpf_event = false;
		else
			return false;
	}
	return true;
}

static bool use_clock_for_cycles(const struct opener *opener)
{
	struct psym_capture_event *event = opener->refused;
	struct perf_event_attr *attr = &event->attr.fields;
	if (!is_unsupported(opener->errnum) || attr->type != PERF_TYPE_HARDWARE ||
	    attr->config != PERF_COUNT_HW_CPU_CYCLES || attr->branch_sample_type ||
	    (opener->errnum != ENOENT && (attr->precise_ip || !attr->disabled)))
		return false;
	if (opener->options->event_count)
		psym_warn(opener->options->diag,
			  "this machine cannot sample %s, so cpu-clock takes its place",
			  event->name);
	attr->type = PERF_TYPE_SOFTWARE;
	attr->config = PERF_COUNT_SW_CPU_CLOCK;
	attr->precise_ip = 0;
	event->pmu = NULL;
	rename_event(opener, psym_format("cpu-clock%s", attr->exclude_kernel ? ":u" :
							attr->exclude_user   ? ":k" :
									       ""));
	return true;
}

static size_t descriptors_needed(const struct opener *opener)
{
	const struct psym_target *target = opener->target;
	size_t per_thread = (opener->list->events.count - 1) * target->cpus.ids.count +
			    target->online.ids.count;
	return per_thread * max_u64(target->threads.ids.count, 1) + opener->rings->items.count;
}

static struct psym_error *open_group(struct opener *opener, size_t leader)
{
	size_t first = opener->counters->items.count, watched = opener->counters->watched.count;
	for (;;) {
		struct psym_error *err = try_group(opener, leader);
		if (err || !opener->errnum)
			return err;
		close_from(opener->counters, first);
		opener->counters->watched.count = watched;
		if (opener->errnum == ESRCH)
			return psym_errorf(PSYM_ERROR_NOT_FOUND,
					   "what was to be recorded has ended");
		if (!leave_out_kernel(opener) && !lower_precision(opener) &&
		    !break_weak_group(opener) && !suit_older_kernel(opener) &&
		    !use_clock_for_cycles(opener))
			return psym_explain_refusal(opener->errnum, opener->refused, opener->site,
						    descriptors_needed(opener));
	}
}

static struct psym_error *index_ids(struct psym_counters *counters, size_t event_count)
{
	counters->first_ids = calloc(event_count + 1, sizeof(*counters->first_ids));
	if (!counters->first_ids)
		return psym_out_of_memory();
	vector_for_each(counter, &counters->items) {
		if (!counters->first_ids[counter->event])
			counters->first_ids[counter->event] = counter->id;
		if (!psym_table_set_number(&counters->event_of_id, counter->id, counter->event + 1))
			return psym_out_of_memory();
	}
	return NULL;
}

struct psym_error *psym_counters_open(struct psym_counters *counters, struct psym_event_list *list,
				      const struct psym_target *target,
				      const struct psym_rings *rings,
				      const struct psym_capture_options *options)
{
	struct opener opener = { counters, list, target, rings, options };
	size_t side_band = list->events.count - 1;
	for (size_t leader = 0; leader < list->events.count; leader = group_end(list, leader)) {
		if (leader == side_band && !counters->items.count)
			return psym_errorf(PSYM_ERROR_USAGE, "no event counts on the CPUs of -C");
		struct psym_error *err = open_group(&opener, leader);
		if (err)
			return err;
	}
	return index_ids(counters, list->events.count);
}

void psym_counters_close(struct psym_counters *counters)
{
	close_from(counters, 0);
	vector_free(&counters->items);
	vector_free(&counters->watched);
	psym_table_free(&counters->event_of_id);
	free(take_ptr(counters->first_ids));
}

void psym_counters_enable(const struct psym_counters *counters, const struct psym_event_list *list,
			  bool side_band)
{
	vector_for_each(counter, &counters->items) {
		const struct perf_event_attr *attr = &list->events.data[counter->event].attr.fields;
		if (attr->disabled && !attr->enable_on_exec &&
		    is_side_band(list, counter->event) == side_band)
			ioctl(counter->fd, PERF_EVENT_IOC_ENABLE, 0);
	}
}

// In the order of opening, so that no sample comes after the side band has stopped.
void psym_counters_disable(const struct psym_counters *counters)
{
	vector_for_each(counter, &counters->items)
		ioctl(counter->fd, PERF_EVENT_IOC_DISABLE, 0);
}

bool psym_counters_toggle(const struct psym_counters *counters, const struct psym_event_list *list,
			  struct psym_text name, bool enable)
{
	bool found = false;
	vector_for_each(counter, &counters->items) {
		if (is_side_band(list, counter->event) ||
		    (text_length(name) &&
		     !text_equals(name, list->events.data[counter->event].name)))
			continue;
		ioctl(counter->fd, enable ? PERF_EVENT_IOC_ENABLE : PERF_EVENT_IOC_DISABLE, 0);
		found = true;
	}
	return found;
}

uint64_t psym_counters_lost(const struct psym_counters *counters,
			    const struct psym_event_list *list, size_t event)
{
	enum { MOST_MEMBERS = 256 };
	const struct psym_capture_event *own = &list->events.data[event];
	uint64_t format = own->attr.fields.read_format, lost = 0;
	// Each event gives its value, id and losses. A group gives its size and then all of those.
	size_t word = format & PERF_FORMAT_GROUP ? 1 + 3 * (event - own->leader) + 2 : 2;
	if (format & PERF_FORMAT_TOTAL_TIME_ENABLED) // the two times come before the first id
		word += 2;
	vector_for_each(counter, &counters->items) {
		uint64_t words[3 + 3 * MOST_MEMBERS];
		if (counter->event == event && format & PERF_FORMAT_LOST &&
		    read(counter->fd, words, sizeof(words)) > (ssize_t)(word * sizeof(*words)))
			lost += words[word];
	}
	return lost;
}

bool psym_counters_all_ended(struct psym_counters *counters)
{
	for (; counters->watched.count; counters->watched.count--) {
		struct pollfd thread = { *vector_last(&counters->watched) };
		if (poll(&thread, 1, 0) < 1 || !(thread.revents & POLLHUP))
			return false;
	}
	return true;
}
