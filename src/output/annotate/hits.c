// Groups a profile's sampled addresses by function.
#include "output/annotate/hits.h"

// A name may go on with its parameters or its version.
static bool name_matches(const char *name, const char *wanted)
{
	if (!starts_with(name, wanted))
		return false;
	const char *rest = name + strlen(wanted);
	return !*rest || *rest == '(' || (*rest == '@' && strcmp(rest, "@plt") != 0);
}

static bool is_wanted(const struct psym_function *function, const char *symbol)
{
	return function && (!symbol || name_matches(function->name, symbol) ||
			    name_matches(function->linkage_name, symbol));
}

static int compare_functions(const struct psym_function *a, const struct psym_function *b)
{
	int order = strcmp(a->name, b->name);
	if (!order)
		order = strcmp(a->object->name, b->object->name);
	if (!order)
		order = memcmp(a->object->identity.build_id.bytes,
			       b->object->identity.build_id.bytes, PSYM_BUILD_ID_MAX);
	if (!order)
		order = compare_u64(a->object->identity.map_start, b->object->identity.map_start);
	if (!order)
		order = compare_u64(a->start, b->start);
	return order ? order : compare_u64(a->end, b->end);
}

static int hottest_first(const void *left, const void *right)
{
	const struct psym_sampled_function *a = left, *b = right;
	int order = weight_compare(b->weight, a->weight);
	if (!order)
		order = compare_functions(a->function, b->function);
	// One program that was loaded twice differs only in where its samples fell.
	for (size_t i = 0; !order && i < a->hits.count && i < b->hits.count; i++) {
		order = compare_u64(a->hits.data[i].offset, b->hits.data[i].offset);
		if (!order)
			order = weight_compare(a->hits.data[i].weight, b->hits.data[i].weight);
	}
	return order;
}

// Equal for functions that are known to be the same code. KASLR moves the kernel and its modules,
// and the name of a BPF program holds a hash of it.
static void write_key(struct psym_buf *key, const struct psym_function *function)
{
	const struct psym_object *object = function->object;
	const struct psym_identity *identity = &object->identity;
	bool moves = object->kind == PSYM_OBJECT_KERNEL || object->kind == PSYM_OBJECT_MODULE;
	bool identified = identity->build_id.size || starts_with(object->name, "bpf_prog_");
	uint64_t place[] = { function->start - (moves ? identity->map_start : 0),
			     function->end - function->start,
			     identified ? 0 : (uintptr_t)function };
	key->size = 0;
	buf_bytes(key, place, sizeof(place));
	buf_bytes(key, identity->build_id.bytes, sizeof(identity->build_id.bytes));
	buf_bytes(key, object->name, strlen(object->name) + 1);
	buf_string(key, function->linkage_name);
}

struct grouping {
	const struct psym_profile *profile;
	struct psym_sampled_functions *sampled;
	struct psym_intern keys; // their ids are places in `sampled`
	struct psym_buf key;
};

// NULL without memory.
static struct psym_sampled_function *group_of(struct grouping *grouping,
					      const struct psym_profile_function *function)
{
	const struct psym_profile *profile = grouping->profile;
	struct psym_sampled_functions *sampled = grouping->sampled;
	write_key(&grouping->key, function->code);
	if (grouping->key.failed || !vector_reserve(&sampled->functions, 1))
		return NULL;
	uint32_t id = psym_intern(&grouping->keys, grouping->key.data, grouping->key.size);
	if (id == PSYM_NO_ID)
		return NULL;
	struct psym_session *session =
		profile->inputs.data[function_object(profile, function)->input].session;
	struct psym_sampled_function *group = &sampled->functions.data[id];
	if (id == sampled->functions.count) {
		*group = (struct psym_sampled_function){ function->code, session };
		sampled->functions.count++;
	}
	// Each input's sites follow those of the one before, but have no order among themselves.
	if (group->session == session && compare_functions(function->code, group->function) < 0)
		group->function = function->code;
	return group;
}

// Its offset counts from the function's start until the function is settled.
static bool add_site(struct grouping *grouping, uint32_t id, struct psym_weight weight,
		     const char *symbol)
{
	const struct psym_profile *profile = grouping->profile;
	const struct psym_profile_function *function =
		site_function(profile, real_site(profile, id));
	if (!weight.samples || !is_wanted(function->code, symbol))
		return true;
	struct psym_sampled_function *group = group_of(grouping, function);
	if (!group)
		return false;
	weight_add(&group->weight, weight);
	group->uncertain |= function->name_status == PSYM_NAMED_UNCERTAIN;
	return vector_push(&group->hits, (struct psym_hit){ profile_site(profile, id)->offset -
								    function->code->start,
							    weight });
}

static bool settle(struct psym_sampled_function *sampled, const char *event,
		   struct psym_weight total)
{
	sampled->event = event;
	sampled->percent = weight_percent(sampled->weight, total);
	vector_for_each(hit, &sampled->hits)
		hit->offset += sampled->function->start;
	return psym_sort_by_key(sampled->hits.data, sampled->hits.count, sizeof(struct psym_hit));
}

bool psym_sampled_functions_find(const struct psym_profile *profile,
				 const struct psym_selection *selection, const char *symbol,
				 struct psym_sampled_functions *ret)
{
	AUTO_FREE struct psym_weight *weights = calloc(profile->sites.count + 1, sizeof(*weights));
	if (!weights)
		return false;
	psym_selection_sum_sites(profile, selection, weights);
	struct grouping grouping = { profile, ret };
	struct psym_weight total = { 0 };
	bool ok = true;
	for (uint32_t id = 0; ok && id < profile->sites.count; id++) {
		weight_add(&total, weights[id]);
		ok = add_site(&grouping, id, weights[id], symbol);
	}
	psym_intern_free(&grouping.keys);
	psym_buf_free(&grouping.key);
	vector_for_each(sampled, &ret->functions)
		ok = ok &&
		     settle(sampled, profile->events.data[selection->event].recorded_name, total);
	if (ok && ret->functions.count)
		qsort(ret->functions.data, ret->functions.count, sizeof(*ret->functions.data),
		      hottest_first);
	return ok;
}

void psym_sampled_functions_free(struct psym_sampled_functions *sampled)
{
	vector_for_each(function, &sampled->functions)
		vector_free(&function->hits);
	vector_free(&sampled->functions);
}
