// Why a profile lacks something, and what mends it. Standard error and `doctor` both take their
// words from here, so that they never disagree.
//
// Advice fits the case: it looks at how the recording was made, at the files that were tried and at
// the runtime of a process. Ask for it once the session has run.
#pragma once

#include "base/buf.h"
#include "pipeline/session.h"

enum { PSYM_MAX_REMEDIES = 8 };

// All zeros is none. Strings may hold untrusted bytes; in a command they are quoted for the shell.
struct psym_advice {
	const char *problem; // a few words, such as "lost samples"
	const char *why; // whole sentences
	struct psym_remedy {
		const char *text; // a sentence without its full stop
		const char *command; // or NULL. A word in capitals is for the user to fill in.
	} remedies[PSYM_MAX_REMEDIES];
	size_t remedy_count;
	bool own_recorder; // `perfsym record` made the recording, so remedies are its flags
	struct psym_arena strings;
	bool failed; // for want of memory
};

void psym_advice_free(struct psym_advice *advice);
#define AUTO_ADVICE CLEANUP(psym_advice_free) struct psym_advice

// The reason and the first remedy as one line, not yet escaped.
void psym_advice_print_line(const struct psym_advice *advice, struct psym_buf *out);

// What a frame can lack, worst first. The first ones are the reasons for having no name.
enum psym_object_problem {
	PSYM_PROBLEM_UNMAPPED,
	PSYM_PROBLEM_FILE_MISSING,
	PSYM_PROBLEM_FILE_DIFFERS,
	PSYM_PROBLEM_FILE_DAMAGED,
	PSYM_PROBLEM_HIDDEN,
	PSYM_PROBLEM_STRIPPED,
	PSYM_PROBLEM_NO_SYMBOL,
	PSYM_PROBLEM_NO_UNWIND_DATA, // a stack ends in it
	PSYM_PROBLEM_UNCERTAIN,
	PSYM_PROBLEM_UNVERIFIED, // its name is from a file that nothing proves right
	PSYM_PROBLEM_NO_LINES,
	PSYM_PROBLEM_NO_INLINES, // some of its object's debug data is in files that were not found
	PSYM_OBJECT_PROBLEM_COUNT,
};

static inline bool problem_is_of_name(enum psym_object_problem problem)
{
	return problem <= PSYM_PROBLEM_NO_SYMBOL;
}

_Static_assert(PSYM_UNNAMED_NO_SYMBOL - PSYM_UNNAMED_UNMAPPED == PSYM_PROBLEM_NO_SYMBOL,
	       "the first problems are the reasons for having no name");

// `name_status` must be one that gives no name.
static inline enum psym_object_problem problem_of_status(enum psym_name_status name_status)
{
	return (enum psym_object_problem)(name_status - PSYM_UNNAMED_UNMAPPED);
}

void psym_advise_object(struct psym_advice *advice, const struct psym_session *session,
			struct psym_object *object, enum psym_object_problem problem);

// Where an address lies that no map holds.
enum psym_unmapped {
	PSYM_UNMAPPED_USER,
	PSYM_UNMAPPED_KERNEL,
	PSYM_UNMAPPED_GUEST, // or in the hypervisor
	PSYM_UNMAPPED_COUNT,
};

static inline enum psym_unmapped psym_unmapped_where(enum psym_cpumode cpumode, bool in_kernel)
{
	if (cpumode >= PERF_CPUMODE_HYPERVISOR)
		return PSYM_UNMAPPED_GUEST;
	return in_kernel ? PSYM_UNMAPPED_KERNEL : PSYM_UNMAPPED_USER;
}

// `only_callers` says that no sample was taken at such an address.
void psym_advise_unmapped(struct psym_advice *advice, const struct psym_session *session,
			  enum psym_unmapped where, bool only_callers);

// Why stacks end as `end` says, which is not PSYM_STACK_WHOLE. `object` is that of their last
// frame; NULL stands for the one that most of them ended in.
void psym_advise_stack_end(struct psym_advice *advice, const struct psym_session *session,
			   enum psym_stack_end end, struct psym_object *object);

// What can be wrong with a recording as a whole.
enum psym_recording_problem {
	PSYM_RECORDING_NO_SAMPLES,
	PSYM_RECORDING_INTERRUPTED,
	PSYM_RECORDING_LOST_SAMPLES,
	PSYM_RECORDING_MAPS_TIMED_OUT,
	PSYM_RECORDING_PROBLEM_COUNT,
};

// False if the recording does not have the problem.
bool psym_advise_recording(struct psym_advice *advice, const struct psym_session *session,
			   enum psym_recording_problem problem);

uint64_t psym_lost_samples(const struct psym_session *session);

// A share of 0 to 1 as a percentage with one decimal. It never rounds a part to none or to all.
void psym_print_share(struct psym_buf *out, double share, int width);
