// Decides what each event samples and how often, and how large the rings should be.
#include "capture/configure.h"

#include <inttypes.h>

#include "perfdata/format/header.h"

// From each architecture's <asm/perf_regs.h>. An x86-64 kernel refuses the data segment
// registers, also to a 32-bit program.
#if defined(__x86_64__)
const uint64_t psym_host_register_mask = 0xff0fff;
const unsigned int psym_host_stack_pointer = 7, psym_host_program_counter = 8;
#elif defined(__i386__)
const uint64_t psym_host_register_mask = 0xfff;
const unsigned int psym_host_stack_pointer = 7, psym_host_program_counter = 8;
#elif defined(__aarch64__)
const uint64_t psym_host_register_mask = (1ULL << 33) - 1;
const unsigned int psym_host_stack_pointer = 31, psym_host_program_counter = 32;
#define LINK_REGISTER 30
#elif defined(__arm__)
const uint64_t psym_host_register_mask = 0xffff;
const unsigned int psym_host_stack_pointer = 13, psym_host_program_counter = 15;
#elif defined(__powerpc__)
const uint64_t psym_host_register_mask = (1ULL << 43) - 1;
const unsigned int psym_host_stack_pointer = 1, psym_host_program_counter = 32;
#elif defined(__riscv)
const uint64_t psym_host_register_mask = (1ULL << 32) - 1;
const unsigned int psym_host_stack_pointer = 2, psym_host_program_counter = 0;
#elif defined(__s390__)
const uint64_t psym_host_register_mask = (1ULL << 34) - 1;
const unsigned int psym_host_stack_pointer = 15, psym_host_program_counter = 33;
#else
const uint64_t psym_host_register_mask = 0;
const unsigned int psym_host_stack_pointer = 0, psym_host_program_counter = 0;
#endif

// Only these kernels put latencies beside a weight.
#if defined(__x86_64__) || defined(__i386__) || defined(__powerpc__)
#define WEIGHT_FIELD PERF_SAMPLE_WEIGHT_STRUCT
#else
#define WEIGHT_FIELD PERF_SAMPLE_WEIGHT
#endif

enum {
	SMALLEST_RING = 512 << 10,
	LARGEST_RING = 16 << 20,
	ALL_RINGS = 512 << 20,
	RING_MS = 64, // how long a ring should last without being drained
	PLAIN_SAMPLE = 512, // the size of one with a chain, roughly
	UNKNOWN_RATE = 50000, // assumed of an event that has a period
	SMALLEST_COPY = 8192,
	COPIES_IN_RING = 32,
	DEFAULT_MAX_STACK = 127,
};

static struct psym_error *add_switch_event(struct psym_event_list *list,
					   const struct psym_capture_options *options)
{
	// A thread that moves to another CPU would seem to wait.
	if (options->target.cpus)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--off-cpu needs all CPUs, so it does not go with -C");
	if (options->control)
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--off-cpu needs every switch, so it does not go with --control");
	list->switch_event = list->events.count;
	struct psym_error *err = psym_event_list_parse(
		list,
		&(struct psym_event_request){ "cs/period=1,name=" PSYM_SWITCH_EVENT_NAME "/" });
	if (!err) // switches happen in the kernel, so there is no falling back to user mode
		vector_last(&list->events)->chose_levels = true;
	return err;
}

struct psym_error *psym_events_parse(struct psym_event_list *list,
				     const struct psym_capture_options *options)
{
	if (options->frequency && options->period)
		return psym_errorf(PSYM_ERROR_USAGE, "give either -F or -c");
	struct psym_error *err = psym_pmus_load(&list->pmus);
	if (!err && !options->event_count)
		err = psym_event_list_parse(list, &(struct psym_event_request){ "cycles" });
	for (size_t i = 0; !err && i < options->event_count; i++)
		err = psym_event_list_parse(list, &options->events[i]);
	return err || !options->off_cpu ? err : add_switch_event(list, options);
}

static uint64_t highest_frequency(void)
{
	return (uint64_t)psym_kernel_setting("perf_event_max_sample_rate", INT32_MAX);
}

// The kernel lowers its limit on a slow machine, and a rate that nobody chose needs no warning.
static uint64_t usual_frequency(const struct psym_capture_options *options)
{
	return min_u64(options->usual_frequency ?: PSYM_DEFAULT_FREQUENCY, highest_frequency());
}

static void choose_rate(struct psym_capture_event *event,
			const struct psym_capture_options *options)
{
	struct perf_event_attr *attr = &event->attr.fields;
	if (event->has_rate)
		return;
	bool every_hit = attr->type == PERF_TYPE_TRACEPOINT || attr->type == PERF_TYPE_BREAKPOINT;
	attr->freq = options->frequency || (!options->period && !every_hit);
	attr->sample_period = options->frequency ? options->frequency :
			      options->period	 ? options->period :
			      every_hit		 ? 1 :
						   usual_frequency(options);
}

static struct psym_stack_options stacks_of(const struct psym_capture_event *event,
					   const struct psym_capture_options *options)
{
	struct psym_stack_options stacks = options->stacks;
	if (event->has_stacks)
		stacks.mode = event->stacks.mode;
	if (event->stacks.copy_size)
		stacks.copy_size = event->stacks.copy_size;
	if (event->stacks.max_depth)
		stacks.max_depth = event->stacks.max_depth;
	if (stacks.mode == PSYM_CALL_GRAPH_DWARF &&
	    (!psym_host_register_mask || options->contents.only_kernel_chain))
		stacks.mode = PSYM_CALL_GRAPH_FP;
	return stacks;
}

size_t psym_events_ring_size(const struct psym_event_list *list,
			     const struct psym_capture_options *options, size_t cpu_count)
{
	uint64_t per_second = 0, highest = highest_frequency();
	vector_for_each(listed, &list->events) {
		struct psym_capture_event event = *listed;
		choose_rate(&event, options);
		struct psym_stack_options stacks = stacks_of(&event, options);
		uint64_t copy = stacks.mode != PSYM_CALL_GRAPH_DWARF ? 0 :
				stacks.copy_size		     ? stacks.copy_size :
								       PSYM_LARGEST_STACK_COPY;
		uint64_t rate = event.attr.fields.freq ?
					min_u64(event.attr.fields.sample_freq, highest) :
					UNKNOWN_RATE;
		per_second += rate * max_u64(copy, PLAIN_SAMPLE);
	}
	size_t size = SMALLEST_RING;
	while (size < per_second / 1000 * RING_MS && size < LARGEST_RING &&
	       2 * size * cpu_count <= ALL_RINGS)
		size *= 2;
	return size;
}

static struct psym_error *limit_frequency(struct perf_event_attr *attr,
					  const struct psym_capture_options *options, bool *warned)
{
	if (!attr->freq)
		return NULL;
	uint64_t highest = highest_frequency(), wanted = attr->sample_freq;
	if (wanted <= highest)
		return NULL;
	attr->sample_freq = highest;
	if (wanted == UINT64_MAX || *warned)
		return NULL;
	*warned = true;
	struct psym_error *err = psym_errorf(
		PSYM_ERROR_LIMIT,
		"%s %" PRIu64 " Hz, the most that the kernel allows; `sudo sysctl "
		"kernel.perf_event_max_sample_rate=%" PRIu64 "` raises that",
		options->strict_frequency ? "the rate is above" : "sampling at", highest, wanted);
	if (options->strict_frequency)
		return err;
	psym_warn_error(options->diag, err);
	return NULL;
}

static struct psym_error *configure_copy(struct perf_event_attr *attr, uint32_t size,
					 size_t ring_size)
{
	if (size > ring_size / 2)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "copies of %" PRIu32
				   " bytes of stack do not fit in a ring of %zu "
				   "KiB; give a larger -m, or raise `ulimit -l`",
				   size, ring_size >> 10);
	uint64_t roomy = max_u64(ring_size / COPIES_IN_RING, min_u64(SMALLEST_COPY, ring_size / 4));
	attr->sample_type |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
	attr->sample_regs_user = psym_host_register_mask;
	attr->sample_stack_user = size ? size : (uint32_t)min_u64(roomy, PSYM_LARGEST_STACK_COPY);
	return NULL;
}

// Unlike perf, a copy of the stack comes with the kernel's chain of user frames too: it reaches
// where the copy does not.
static struct psym_error *configure_stacks(struct psym_capture_event *event,
					   const struct psym_attr_context *context)
{
	struct perf_event_attr *attr = &event->attr.fields;
	struct psym_stack_options stacks = stacks_of(event, context->options);
	if (stacks.mode == PSYM_CALL_GRAPH_NONE)
		return NULL;
	attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
	// Newer kernels refuse an ordinary user any chain that could have the kernel's frames.
	const struct psym_record_contents *contents = &context->options->contents;
	attr->exclude_callchain_kernel = attr->exclude_kernel || contents->only_user_chain;
	attr->exclude_callchain_user = contents->only_kernel_chain;
	// A reader can tell a chain that was cut only if it knows the limit.
	int64_t limit = psym_kernel_setting("perf_event_max_stack", DEFAULT_MAX_STACK);
	attr->sample_max_stack = stacks.max_depth || limit == DEFAULT_MAX_STACK ?
					 stacks.max_depth :
					 (uint16_t)min_u64((uint64_t)limit, UINT16_MAX);
	if (stacks.mode == PSYM_CALL_GRAPH_DWARF) {
		attr->exclude_callchain_user = context->options->keeps_copies;
		return configure_copy(attr, stacks.copy_size, context->ring_size);
	}
	if (stacks.mode == PSYM_CALL_GRAPH_LBR) {
		if (attr->branch_sample_type)
			return psym_errorf(PSYM_ERROR_USAGE,
					   "--call-graph lbr needs the branch records for itself");
		attr->branch_sample_type = PERF_SAMPLE_BRANCH_USER | PERF_SAMPLE_BRANCH_CALL_STACK |
					   PERF_SAMPLE_BRANCH_NO_CYCLES |
					   PERF_SAMPLE_BRANCH_NO_FLAGS |
					   PERF_SAMPLE_BRANCH_HW_INDEX;
	}
#ifdef LINK_REGISTER
	// A leaf function's caller is only there.
	attr->sample_type |= PERF_SAMPLE_REGS_USER;
	attr->sample_regs_user = 1ULL << LINK_REGISTER;
#endif
	return NULL;
}

// It takes only a stack. A software event has no records of branches to take that from.
static struct psym_error *configure_switches(struct psym_capture_event *event,
					     const struct psym_attr_context *context)
{
	if (context->options->stacks.mode == PSYM_CALL_GRAPH_LBR) {
		event->has_stacks = true;
		event->stacks.mode = PSYM_CALL_GRAPH_DWARF;
	}
	return configure_stacks(event, context);
}

static void configure_levels(struct psym_capture_event *event,
			     const struct psym_capture_options *options)
{
	struct perf_event_attr *attr = &event->attr.fields;
	if (options->all_user || options->all_kernel) {
		attr->exclude_kernel = options->all_user;
		attr->exclude_user = !options->all_user;
		event->chose_levels = true;
	}
	if (event->most_precise)
		attr->precise_ip = 3;
}

static void configure_contents(struct perf_event_attr *attr,
			       const struct psym_record_contents *contents)
{
	attr->sample_type |= (contents->raw ? PERF_SAMPLE_RAW : 0) |
			     (contents->weight ? WEIGHT_FIELD : 0) |
			     (contents->data_source ? PERF_SAMPLE_DATA_SRC : 0) |
			     (contents->transaction ? PERF_SAMPLE_TRANSACTION : 0) |
			     (contents->physical_addresses ? PERF_SAMPLE_PHYS_ADDR : 0) |
			     (contents->data_page_size ? PERF_SAMPLE_DATA_PAGE_SIZE : 0) |
			     (contents->code_page_size ? PERF_SAMPLE_CODE_PAGE_SIZE : 0) |
			     (contents->cgroups ? PERF_SAMPLE_CGROUP : 0) |
			     (contents->user_registers ? PERF_SAMPLE_REGS_USER : 0) |
			     (contents->interrupt_registers ? PERF_SAMPLE_REGS_INTR : 0);
	attr->sample_regs_user |= contents->user_registers;
	attr->sample_regs_intr = contents->interrupt_registers;
	attr->inherit_stat = contents->thread_counts;
	if (contents->running_time || contents->thread_counts)
		attr->read_format |= PERF_FORMAT_TOTAL_TIME_ENABLED |
				     PERF_FORMAT_TOTAL_TIME_RUNNING;
	if (contents->no_samples)
		attr->sample_period = attr->freq = 0;
}

// The fields that all events share, so that every record ends in the same way.
static uint64_t common_fields(const struct psym_event_list *list,
			      const struct psym_attr_context *context)
{
	bool cpu = context->per_cpu || context->options->target.cpus ||
		   context->options->sample_cpu || context->options->contents.raw ||
		   list->tracepoints.items.count;
	return PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |
	       (cpu ? PERF_SAMPLE_CPU : 0);
}

// As in perf, -t follows no new thread.
static bool inherits(const struct psym_attr_context *context)
{
	return !context->options->target.no_inherit && !context->options->target.tids;
}

static struct psym_error *configure_event(const struct psym_event_list *list, size_t index,
					  const struct psym_attr_context *context)
{
	const struct psym_capture_options *options = context->options;
	struct psym_capture_event *event = &list->events.data[index];
	struct perf_event_attr *attr = &event->attr.fields;
	const struct psym_capture_event *leader = &list->events.data[event->leader];
	bool in_group = leader->group_name, tracepoint = attr->type == PERF_TYPE_TRACEPOINT;
	attr->sample_type = common_fields(list, context);
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	attr->sample_id_all = attr->use_clockid = true;
	attr->clockid = capture_clock(options);
	attr->disabled = event == leader;
	attr->enable_on_exec = attr->disabled && context->awaits_exec && !options->delay_ms &&
			       !(event->pmu && event->pmu->per_cpu_only);
	// Switches are as many as samples, so they go into the samples' ring.
	attr->context_switch = (options->switch_events || options->off_cpu) &&
			       index == list->switch_event;
	if (!event->has_inherit)
		attr->inherit = inherits(context);
	if (event != leader)
		attr->pinned = attr->exclusive = false;
	if (options->off_cpu && index == list->switch_event)
		return configure_switches(event, context);
	configure_levels(event, options);
	if (attr->freq || tracepoint)
		attr->sample_type |= PERF_SAMPLE_PERIOD;
	if (tracepoint)
		attr->sample_type |= PERF_SAMPLE_RAW;
	if (options->data_addresses)
		attr->sample_type |= PERF_SAMPLE_ADDR | PERF_SAMPLE_DATA_SRC;
	if (!attr->branch_sample_type)
		attr->branch_sample_type = options->branch_filter;
	if (event->sample_read) {
		attr->sample_type |= PERF_SAMPLE_READ;
		attr->read_format |= in_group ? PERF_FORMAT_GROUP : 0;
	}
	struct psym_error *err = configure_stacks(event, context);
	configure_contents(attr, &options->contents);
	if (attr->branch_sample_type)
		attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
	// Only the leader takes samples then, and they hold the counts of all.
	if (event != leader && leader->sample_read) {
		attr->sample_type = leader->attr.fields.sample_type;
		attr->read_format = leader->attr.fields.read_format;
		attr->freq = false;
		attr->sample_period = 0;
	}
	return err;
}

struct perf_event_attr psym_dummy_attr(const struct psym_capture_options *options)
{
	return (struct perf_event_attr){ .type = PERF_TYPE_SOFTWARE,
					 .config = PERF_COUNT_SW_DUMMY,
					 .disabled = true,
					 .exclude_kernel = true,
					 .exclude_hv = true,
					 .use_clockid = true,
					 .clockid = capture_clock(options) };
}

static struct psym_capture_event side_band_event(const struct psym_event_list *list,
						 const struct psym_attr_context *context)
{
	struct psym_capture_event event = { .attr.fields = psym_dummy_attr(context->options),
					    .name = "dummy:u",
					    .leader = list->events.count,
					    .chose_levels = true };
	struct perf_event_attr *attr = &event.attr.fields;
	attr->sample_period = 1;
	attr->sample_type = common_fields(list, context);
	attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
	attr->enable_on_exec = context->awaits_exec;
	attr->mmap = attr->mmap2 = attr->build_id = attr->comm = attr->comm_exec = attr->task =
		attr->ksymbol = attr->sample_id_all = true;
	const struct psym_capture_options *options = context->options;
	attr->bpf_event = !options->contents.no_bpf_events;
	attr->cgroup = options->contents.cgroups;
	attr->mmap_data = options->data_addresses || options->keeps_copies ||
			  options->contents.data_maps;
	attr->inherit = inherits(context);
	vector_for_each(other, &list->events)
		attr->inherit |= other->attr.fields.inherit;
	return event;
}

struct psym_error *psym_events_configure(struct psym_event_list *list,
					 const struct psym_attr_context *context)
{
	bool warned = false;
	for (size_t i = 0; i < list->events.count; i++) {
		struct psym_capture_event *event = &list->events.data[i];
		choose_rate(event, context->options);
		struct psym_error *err =
			limit_frequency(&event->attr.fields, context->options, &warned);
		if (err || (err = configure_event(list, i, context)))
			return err;
	}
	struct psym_capture_event side_band = side_band_event(list, context);
	return vector_push(&list->events, side_band) ? NULL : psym_out_of_memory();
}
