// Groups a profile's sampled addresses by function.
#include "output/annotate/hits.h"

#include "model/name_match.h"

// A name may go on with its parameters or its version.
static bool name_matches(const char *name, const char *wanted)
{
	if (!starts_with(name, wanted))
		return false;
	const char *rest = name + strlen(wanted);
	return !*rest || *rest == '(' || (*rest == '@' && strcmp(rest, "@plt") != 0);
}

static bool is_called(const struct psym_function *function, const char *symbol)
{
	return function && (name_matches(function->name, symbol) ||
			    name_matches(function->linkage_name, symbol));
}

struct wanted {
	const char *symbol; // NULL for all
	struct psym_intern short_name; // holds `symbol`, if no function is called just that
	struct psym_buf scratch;
};

static bool is_wanted(struct wanted *wanted, const struct psym_function *function)
{
	if (!function || !wanted->symbol)
		return function;
	return wanted->short_name.items.count ?
		       psym_find_short_name(function->name, &wanted->short_name,
					    &wanted->scratch) != PSYM_NO_ID :
		       is_called(function, wanted->symbol);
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
	int order = 0;
	for (size_t i = 0; !order && i < a->shares.count; i++)
		order = weight_compare(b->shares.data[i].weight, a->shares.data[i].weight);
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
	struct wanted wanted;
};

static void free_grouping(struct grouping *grouping)
{
	psym_intern_free(&grouping->keys);
	psym_buf_free(&grouping->key);
	psym_intern_free(&grouping->wanted.short_name);
	psym_buf_free(&grouping->wanted.scratch);
}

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
		     size_t member)
{
	const struct psym_profile *profile = grouping->profile;
	const struct psym_profile_function *function =
		site_function(profile, real_site(profile, id));
	if (!weight.samples || !is_wanted(&grouping->wanted, function->code))
		return true;
	struct psym_sampled_function *group = group_of(grouping, function);
	if (!group)
		return false;
	weight_add(&group->weight, weight);
	group->uncertain |= function->name_status == PSYM_NAMED_UNCERTAIN;
	uint64_t offset = profile_site(profile, id)->offset - function->code->start;
	return vector_push(&group->hits, (struct psym_hit){ offset, weight, member });
}

static bool add_selection(struct grouping *grouping, const struct psym_selection *selection,
			  size_t member, struct psym_weight *total)
{
	const struct psym_profile *profile = grouping->profile;
	AUTO_FREE struct psym_weight *weights = calloc(profile->sites.count + 1, sizeof(*weights));
	if (!weights)
		return false;
	psym_selection_sum_sites(profile, selection, weights);
	for (uint32_t id = 0; id < profile->sites.count; id++) {
		weight_add(total, weights[id]);
		if (!add_site(grouping, id, weights[id], member))
			return false;
	}
	return true;
}

static bool settle(struct psym_sampled_function *sampled, const char *event,
		   const struct psym_weight *totals, size_t count)
{
	for (size_t member = 0; member < count; member++)
		if (!vector_push(&sampled->shares,
				 (struct psym_function_share){ .total = totals[member] }))
			return false;
	vector_for_each(hit, &sampled->hits) {
		hit->offset += sampled->function->start;
		weight_add(&sampled->shares.data[hit->member].weight, hit->weight);
	}
	sampled->event = event;
	sampled->percent = weight_percent(sampled->shares.data->weight, totals[0]);
	return psym_sort_by_key(sampled->hits.data, sampled->hits.count, sizeof(struct psym_hit));
}

// Over all events, so that a name means the same in each.
static bool has_samples_by_name(const struct psym_profile *profile, const char *symbol)
{
	vector_for_each(event, &profile->events)
		vector_for_each(row, &event->rows)
			if (is_called(site_function(profile, real_site(profile, row->own))->code,
				      symbol))
				return true;
	return false;
}

bool psym_sampled_functions_find_all(const struct psym_profile *profile,
				     const struct psym_selection *selections, size_t count,
				     const char *symbol, struct psym_sampled_functions *ret)
{
	CLEANUP(free_grouping) struct grouping grouping = { profile, ret, .wanted.symbol = symbol };
	AUTO_FREE struct psym_weight *totals = calloc(count, sizeof(*totals));
	bool ok = totals &&
		  (!symbol || has_samples_by_name(profile, symbol) ||
		   psym_intern(&grouping.wanted.short_name, symbol, strlen(symbol)) != PSYM_NO_ID);
	for (size_t member = 0; ok && member < count; member++)
		ok = add_selection(&grouping, &selections[member], member, &totals[member]);
	const char *event = profile->events.data[selections->event].recorded_name;
	vector_for_each(sampled, &ret->functions)
		ok = ok && settle(sampled, event, totals, count);
	if (ok && ret->functions.count)
		qsort(ret->functions.data, ret->functions.count, sizeof(*ret->functions.data),
		      hottest_first);
	return ok && !grouping.wanted.scratch.failed;
}

struct psym_error *psym_error_no_samples_in(const struct psym_profile *profile, const char *symbol)
{
	CLEANUP(psym_intern_free) struct psym_intern names = { 0 };
	vector_for_each(event, &profile->events) {
		vector_for_each(row, &event->rows) {
			const struct psym_function *function =
				site_function(profile, real_site(profile, row->own))->code;
			if (function && psym_intern(&names, function->name,
						    strlen(function->name)) == PSYM_NO_ID)
				return psym_out_of_memory();
		}
	}
	AUTO_BUF nearest = { 0 };
	if (symbol)
		psym_print_nearest_names(&nearest, symbol, &names);
	const char *text = psym_buf_text(&nearest);
	return nearest.failed ?
		       psym_out_of_memory() :
		       psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no samples in %s%s",
				   profile->inputs.count == 1 ? profile->inputs.data[0].path :
								"the profile",
				   symbol ?: "a function with a name", text);
}

void psym_sampled_functions_free(struct psym_sampled_functions *sampled)
{
	vector_for_each(function, &sampled->functions) {
		vector_free(&function->hits);
		vector_free(&function->shares);
	}
	vector_free(&sampled->functions);
}
