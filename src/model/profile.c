// Makes and frees a profile. load.c fills it.
#include "model/profile.h"

// What stands for no object, and for the callers that a cut stack has lost.
static bool add_placeholders(struct psym_profile *profile)
{
	const char *empty = psym_intern_string(&profile->strings, "");
	struct psym_profile_function truncated = {
		.name = psym_intern_string(&profile->strings, "[truncated]"),
		.linkage_name = empty,
		.kind = PSYM_FUNCTION_TRUNCATED,
	};
	return empty && truncated.name &&
	       vector_push(&profile->objects,
			   (struct psym_profile_object){ empty, empty, empty, empty }) &&
	       vector_push(&profile->functions, truncated) &&
	       vector_push(&profile->sites, (struct psym_profile_site){ .caller = PSYM_NO_ID });
}

struct psym_error *psym_profile_create(const struct psym_profile_options *options,
				       struct psym_profile **ret)
{
	AUTO_PROFILE *profile = calloc(1, sizeof(*profile));
	if (!profile)
		return psym_out_of_memory();
	profile->options = *options;
	// Workers hold it for a moment at each new frame, which is not worth sleeping for.
	profile->lock = (pthread_mutex_t)PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP;
	if (!add_placeholders(profile))
		return psym_out_of_memory();
	*ret = take_ptr(profile);
	return NULL;
}

void psym_profile_destroy(struct psym_profile *profile)
{
	vector_for_each(event, &profile->events)
		vector_free(&event->rows);
	vector_free(&profile->inputs);
	vector_free(&profile->events);
	vector_free(&profile->objects);
	vector_free(&profile->functions);
	vector_free(&profile->sites);
	vector_free(&profile->contexts);
	pthread_mutex_destroy(&profile->lock);
	psym_intern_free(&profile->strings);
	psym_arena_free(&profile->stacks);
	free(profile);
}

const char *psym_function_kind_name(enum psym_function_kind kind)
{
	static const char *const names[PSYM_FUNCTION_KIND_COUNT] = {
		[PSYM_FUNCTION_USER] = "user",	       [PSYM_FUNCTION_JIT] = "jit",
		[PSYM_FUNCTION_KERNEL] = "kernel",     [PSYM_FUNCTION_MODULE] = "module",
		[PSYM_FUNCTION_BPF] = "bpf",	       [PSYM_FUNCTION_INLINED] = "inlined",
		[PSYM_FUNCTION_UNMAPPED] = "unmapped", [PSYM_FUNCTION_TRUNCATED] = "truncated",
		[PSYM_FUNCTION_BLOCKED] = "blocked",   [PSYM_FUNCTION_PREEMPTED] = "preempted",
	};
	return names[kind];
}
