// The profile: the samples of one or more recordings, counted once and asked any number of times.
//
// Each event has rows, and a row stands for the samples that agree in all its columns:
//
//	row: time, weight,
//	     context ---> input, thread, CPU, why the stack ends, ...
//	     stack -----> site, site, site ...      outermost first, with inlined calls
//	     own -------> site                      where the samples were taken
//
//	site: file, line, offset, function ---> name, object ---> path, build id, input
//
// The options say which columns are wanted and how finely sites are told apart, and a command pays
// for nothing else. Rows with the same stack share it. selection.h, paths.h, hist.h and graph.h
// hold the queries.
//
// The profile owns its names, which are not yet escaped; equal strings are equal pointers. Ids are
// dense and never change, but like the order of the rows they depend on which worker came first:
// no output may be ordered by them. Each input has its own objects, functions and sites, and it is
// a query's keys that bring like ones together.
#pragma once

#include <pthread.h>

#include "base/intern.h"
#include "model/weight.h"
#include "pipeline/pipeline.h"

// When two frames have the same sites.
enum psym_grain {
	PSYM_GRAIN_FUNCTION, // the same functions at all levels
	PSYM_GRAIN_LINE, // and the same files and lines
	PSYM_GRAIN_POSITION, // as PSYM_GRAIN_LINE, but by address where a line is missing
	PSYM_GRAIN_ADDRESS,
};

struct psym_profile_options {
	const char *event; // the name of the only event to keep, or NULL; borrowed
	bool stacks; // else a stack is only the sample's own address
	enum psym_grain grain;
	bool own_addrs; // a row's `own` is at PSYM_GRAIN_ADDRESS, whatever `grain` is
	bool unnamed_addrs; // each address without a name is a site of its own
	bool comms, threads, cpus; // columns of the context; `threads` includes `comms`
	uint64_t time_quantum; // in nanoseconds; 0 leaves out the time
	uint32_t quantum_limit; // if not 0, the quantum grows until the first input has no more
	bool filtered; // also the samples that the session's thread and code filters reject
	bool thread_times; // derive the events offcpu-time and wall-time where a recording allows
			   // it
	bool whole_waits; // a wait is one row, at its start, and not one in each quantum that it
			  // spans
	bool branches; // each branch counts as one, in place of its sample
	bool named_branches; // only those with a name at both ends
};

// Gives a column of text, such as a tracepoint's payload. Called in the workers.
struct psym_profile_text {
	void (*write)(void *context, const struct psym_resolved *resolved, struct psym_buf *out);
	void *context;
};

struct psym_profile_input {
	const char *path;
	struct psym_session *session; // borrowed: valid only until its owner closes it
	uint64_t first_time, last_time; // of its rows
	int64_t start_ns; // since the epoch; 0 if unknown
	uint64_t duration_ns;
	uint64_t lost_samples;
};

#define PSYM_JIT_OBJECT "[JIT]"

struct psym_profile_object {
	const char *path, *short_name; // as `script` and `report` print them
	const char
		*stable_name; // `short_name`, but PSYM_JIT_OBJECT where that holds a process's id
	const char *build_id; // in hexadecimal, or ""
	const char *build; // equal for objects that are known to be the same file
	uint32_t input;
	struct psym_object *code; // valid as long as its input's session
};

// What a picture tells apart by colour.
enum psym_function_kind {
	PSYM_FUNCTION_USER,
	PSYM_FUNCTION_JIT,
	PSYM_FUNCTION_KERNEL,
	PSYM_FUNCTION_MODULE,
	PSYM_FUNCTION_BPF,
	PSYM_FUNCTION_INLINED,
	PSYM_FUNCTION_UNMAPPED,
	PSYM_FUNCTION_TRUNCATED, // stands for the callers that a cut stack has lost
	PSYM_FUNCTION_BLOCKED, // these two end the stack of a thread that is off the CPU
	PSYM_FUNCTION_PREEMPTED,
	PSYM_FUNCTION_KIND_COUNT,
};

// A function, or what stands for one: "[libc.so.6]" is all of that object's code that has no name
// for one reason, but for functions whose bounds are known, such as "libc.so.6+0x27280".
struct psym_profile_function {
	const char *name;
	const char *linkage_name; // "" if it has no name, is inlined, or is called by `name`
	uint64_t start, size; // in its object; 0 if it has no bounds or is inlined
	uint32_t object;
	enum psym_function_kind kind;
	enum psym_name_status name_status;
	bool in_kernel;
	bool filtered_out; // by the session's --dsos or --symbols
	const struct psym_function *code; // NULL without bounds; else as an object's
};

// One level of a frame: the real function, or a call that was inlined into `caller`. A frame is
// known by its innermost site.
struct psym_profile_site {
	const char *file; // or NULL
	uint64_t offset; // in the object, where the grain or `unnamed_addrs` keeps it; else 0
	uint64_t addr; // with `unnamed_addrs`: the offset in a user's file, else the address itself
	uint32_t line;
	uint32_t function;
	uint32_t caller; // PSYM_NO_ID for the real function's site
	uint32_t depth; // how many callers lead to the real function
};

// Object 0 is nothing, and has empty names. Site 0, of function 0, starts each stack that is cut.
enum { PSYM_NO_OBJECT = 0, PSYM_TRUNCATED_SITE = 0 };

struct psym_profile_branch {
	uint32_t from, to; // sites
	uint16_t cycles;
	bool predicted, mispredicted;
	bool starts_sample; // it is the first of its sample's branches
};

// The columns that few rows differ in. One that was not asked for is -1, "" or zeros.
struct psym_profile_context {
	uint32_t input, event;
	int32_t pid, tid, cpu;
	const char *comm; // when the samples were taken
	const char *thread_name, *process_name; // the last that they had
	struct psym_span text; // with a NUL after it
	enum psym_cpumode cpumode;
	enum psym_stack_end end;
	enum psym_filter_result filter_result;
	bool has_stack; // the event records stacks
	struct psym_profile_branch branch;
};

struct psym_profile_stack {
	uint32_t length; // at least 1
	uint32_t sites[];
};

struct psym_profile_row {
	const struct psym_profile_stack *stack;
	uint32_t context;
	uint32_t own; // an innermost site; not always the stack's last
	uint64_t time; // the start of its quantum, by the recording's clock
	struct psym_weight weight;
};

// Like events of several recordings are one event. Two events of one recording never are.
struct psym_profile_event {
	const char *name; // unique
	const char *recorded_name; // which two events may share
	const char *signature; // equal for like events
	const char *group_name; // of a leader, or NULL
	uint32_t leader; // the id of its group's leader; its own if it has none
	bool is_time; // its periods are nanoseconds
	bool wanted; // see psym_profile_options.event
	uint32_t input_count, last_input; // of the recordings that have it
	struct psym_weight total; // of all its rows
	size_t stack_count; // the distinct stacks of its rows
	VECTOR(struct psym_profile_row) rows;
};

struct psym_profile {
	struct psym_profile_options options;
	VECTOR(struct psym_profile_input) inputs;
	VECTOR(struct psym_profile_event) events;
	VECTOR(struct psym_profile_object) objects;
	VECTOR(struct psym_profile_function) functions;
	VECTOR(struct psym_profile_site) sites;
	VECTOR(struct psym_profile_context) contexts;

	// While psym_profile_add() runs, another thread may ask the profile if it holds this.
	pthread_mutex_t lock;

	struct psym_intern strings;
	struct psym_arena stacks;
};

struct psym_error *psym_profile_create(const struct psym_profile_options *options,
				       struct psym_profile **ret);
void psym_profile_destroy(struct psym_profile *profile);
DEFINE_GUARD(struct psym_profile, psym_profile_destroy)
#define AUTO_PROFILE CLEANUP(psym_profile_destroy_guard) struct psym_profile

// Runs the session, and adds its samples as a new input. `text` may be NULL.
struct psym_error *psym_profile_add(struct psym_profile *profile, struct psym_session *session,
				    const struct psym_profile_text *text);

// "user", "inlined" and so on.
const char *psym_function_kind_name(enum psym_function_kind kind);

static inline const struct psym_profile_site *profile_site(const struct psym_profile *profile,
							   uint32_t id)
{
	return &profile->sites.data[id];
}

static inline const struct psym_profile_function *site_function(
	const struct psym_profile *profile, const struct psym_profile_site *site)
{
	return &profile->functions.data[site->function];
}

static inline bool function_has_name(const struct psym_profile_function *function)
{
	return status_has_name(function->name_status);
}

// Whether it is one function, with or without a name.
static inline bool function_has_bounds(const struct psym_profile_function *function)
{
	return function_has_name(function) || function->code;
}

static inline const struct psym_profile_object *function_object(
	const struct psym_profile *profile, const struct psym_profile_function *function)
{
	return &profile->objects.data[function->object];
}

// The site of the real function that holds a site's code. As in perf, Self goes to that function.
static inline const struct psym_profile_site *real_site(const struct psym_profile *profile,
							uint32_t id)
{
	const struct psym_profile_site *site = profile_site(profile, id);
	while (site->depth)
		site = profile_site(profile, site->caller);
	return site;
}

static inline const struct psym_profile_context *row_context(const struct psym_profile *profile,
							     const struct psym_profile_row *row)
{
	return &profile->contexts.data[row->context];
}

// Nanoseconds from the start of the row's recording, so that recordings lie over each other.
static inline uint64_t row_elapsed(const struct psym_profile *profile,
				   const struct psym_profile_row *row)
{
	return row->time - profile->inputs.data[row_context(profile, row)->input].first_time;
}

static inline bool event_has_stacks(const struct psym_event *event)
{
	return event->sample_type & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_STACK_USER);
}
