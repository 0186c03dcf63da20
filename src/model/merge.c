// Numbers the like functions and threads of a profile's inputs.
#include "model/merge.h"

#include "model/jit_names.h"
#include "model/stable_name.h"

static int compare_names(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a, b);
}

static int compare_functions(uint32_t left, uint32_t right, void *context)
{
	const struct psym_merged_function *all = context, *a = &all[left], *b = &all[right];
	return compare_names(a->name, b->name)		   ?:
		       compare_names(a->object, b->object) ?:
		       compare_u64(a->kind, b->kind)	   ?:
		       compare_u64(a->name_status, b->name_status);
}

// The names of the objects of which the profile has several builds. False without memory.
static bool find_rebuilt(const struct psym_profile *profile, struct psym_table *rebuilt)
{
	CLEANUP(psym_table_free) struct psym_table builds = { 0 };
	vector_for_each(object, &profile->objects) {
		uintptr_t name = (uintptr_t)object->stable_name;
		const char *first = table_pointer(&builds, name);
		if (object->build && first != object->build &&
		    !psym_table_set_pointer(first ? rebuilt : &builds, name, object->build))
			return false;
	}
	return true;
}

// An address means nothing in another build, so such functions count as their object.
static const char *object_as_name(struct psym_intern *names, const char *object)
{
	AUTO_FREE char *name = psym_format(*object == '[' ? "%s" : "[%s]", object);
	return name ? psym_intern_string(names, name) : NULL;
}

static bool describe_functions(struct psym_merged_function *all, struct psym_intern *names,
			       const struct psym_profile *profile,
			       struct psym_merge_options options)
{
	AUTO_BUF stable = { 0 };
	AUTO_FREE const char **jit_names = calloc(profile->functions.count, sizeof(*jit_names));
	CLEANUP(psym_table_free) struct psym_table rebuilt = { 0 };
	if (!jit_names || !find_rebuilt(profile, &rebuilt) ||
	    (options.stable_names && !psym_stable_jit_names(profile, names, jit_names)))
		return false;
	vector_for_each(function, &profile->functions) {
		const char *name = function->name;
		const char *object = function_object(profile, function)->stable_name;
		if (jit_names[function - profile->functions.data]) {
			name = jit_names[function - profile->functions.data];
		} else if (function->code && !function_has_name(function) &&
			   table_pointer(&rebuilt, (uintptr_t)object)) {
			name = object_as_name(names, object);
		} else if (options.stable_names) {
			stable.size = 0;
			if (function_has_name(function))
				psym_stable_name(&stable, name);
			name = psym_intern_string(names,
						  stable.size ? psym_buf_text(&stable) : name);
		}
		if (!name || stable.failed)
			return false;
		bool is_sure = function_has_name(function) && !options.mark_uncertain;
		*all++ = (struct psym_merged_function){ name, object, function->kind,
							is_sure ? PSYM_NAMED :
								  function->name_status };
	}
	return true;
}

bool psym_merged_functions_init(struct psym_merged_functions *merged,
				const struct psym_profile *profile,
				struct psym_merge_options options)
{
	size_t count = profile->functions.count;
	*merged = (struct psym_merged_functions){
		.by_function = calloc(count, sizeof(*merged->by_function)),
		.by_site = calloc(profile->sites.count, sizeof(*merged->by_site)),
	};
	AUTO_FREE struct psym_merged_function *all = calloc(count, sizeof(*all));
	if (!merged->by_function || !merged->by_site || !all ||
	    !describe_functions(all, &merged->names, profile, options))
		return false;
	uint32_t distinct =
		psym_rank_ids((uint32_t)count, compare_functions, all, merged->by_function, NULL);
	if (distinct == PSYM_NO_ID || !vector_reserve(&merged->items, distinct))
		return false;
	merged->items.count = distinct;
	for (size_t id = 0; id < count; id++)
		merged->items.data[merged->by_function[id]] = all[id];
	for (size_t id = 0; id < profile->sites.count; id++)
		merged->by_site[id] = merged->by_function[profile->sites.data[id].function];
	return true;
}

void psym_merged_functions_free(struct psym_merged_functions *merged)
{
	vector_free(&merged->items);
	free(merged->by_function);
	free(merged->by_site);
	psym_intern_free(&merged->names);
}

static int compare_threads(uint32_t left, uint32_t right, void *context)
{
	const struct psym_profile_context *all = context, *a = &all[left], *b = &all[right];
	return compare_names(a->comm, b->comm)			       ?:
		       compare_u64((uint32_t)a->pid, (uint32_t)b->pid) ?:
		       compare_u64((uint32_t)a->tid, (uint32_t)b->tid);
}

bool psym_merged_threads_init(struct psym_merged_threads *merged,
			      const struct psym_profile *profile)
{
	size_t count = profile->contexts.count;
	*merged = (struct psym_merged_threads){ .by_context = calloc(count + 1, sizeof(uint32_t)) };
	AUTO_FREE uint32_t *examples = calloc(count + 1, sizeof(*examples));
	if (!merged->by_context || !examples)
		return false;
	uint32_t distinct = psym_rank_ids((uint32_t)count, compare_threads, profile->contexts.data,
					  merged->by_context, examples);
	if (distinct == PSYM_NO_ID)
		return false;
	for (uint32_t i = 0; i < distinct; i++) {
		const struct psym_profile_context *context = &profile->contexts.data[examples[i]];
		bool is_new = !i || context->comm != *vector_last(&merged->comms);
		if (is_new && !vector_push(&merged->comms, context->comm))
			return false;
		struct psym_merged_thread thread = { context->comm,
						     (uint32_t)merged->comms.count - 1,
						     context->pid, context->tid };
		if (!vector_push(&merged->items, thread))
			return false;
	}
	return true;
}

void psym_merged_threads_free(struct psym_merged_threads *merged)
{
	vector_free(&merged->items);
	vector_free(&merged->comms);
	free(merged->by_context);
}

bool psym_merged_threads_tag(void *merged, const struct psym_profile_row *row,
			     struct psym_path *path)
{
	const struct psym_merged_threads *threads = merged;
	path->leaf = threads->by_context[row->context];
	path->group = threads->items.data[path->leaf].comm_number;
	return true;
}
