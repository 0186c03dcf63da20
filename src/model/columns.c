#include "model/columns.h"

#include <inttypes.h>

#include "base/clock.h"

void psym_columns_require(const struct psym_column_options *options,
			  struct psym_profile_options *profile)
{
	const struct psym_keys *keys = &options->keys;
	enum psym_grain grain = PSYM_GRAIN_FUNCTION;
	if (options->links == PSYM_LINK_ADDRESS || keys_have(keys, PSYM_KEY_SYMOFF) ||
	    keys_have(keys, PSYM_KEY_ADDR_FROM) || keys_have(keys, PSYM_KEY_ADDR_TO))
		grain = PSYM_GRAIN_ADDRESS;
	else if (options->links == PSYM_LINK_SRCLINE || keys_have(keys, PSYM_KEY_SRCLINE) ||
		 keys_have(keys, PSYM_KEY_SRCLINE_FROM) || keys_have(keys, PSYM_KEY_SRCLINE_TO))
		grain = PSYM_GRAIN_POSITION;
	else if (keys_have(keys, PSYM_KEY_SRCFILE))
		grain = PSYM_GRAIN_LINE;
	if (grain > profile->grain)
		profile->grain = grain;
	if (options->time_quantum)
		profile->time_quantum = options->time_quantum;
	profile->stacks |= options->links != PSYM_LINK_NONE || options->parent;
	profile->threads |= keys_have(keys, PSYM_KEY_PID) || keys_have(keys, PSYM_KEY_TGID);
	profile->comms |= keys_have(keys, PSYM_KEY_COMM);
	profile->cpus |= keys_have(keys, PSYM_KEY_CPU);
}

bool psym_columns_init(struct psym_columns *columns, const struct psym_profile *profile,
		       const struct psym_column_options *options)
{
	*columns = (struct psym_columns){ profile, *options };
	if (options->parent &&
	    regcomp(&columns->parent_pattern, options->parent, REG_EXTENDED | REG_NOSUB)) {
		columns->options.parent = NULL;
		return false;
	}
	return psym_labels_init(&columns->labels, profile, options->full_paths) &&
	       psym_columns_update(columns);
}

void psym_columns_free(struct psym_columns *columns)
{
	psym_labels_free(&columns->labels);
	vector_free(&columns->site_keys);
	vector_free(&columns->key_labels);
	vector_free(&columns->key_links);
	vector_free(&columns->groups);
	psym_intern_free(&columns->key_ids);
	psym_intern_free(&columns->group_ids);
	vector_free(&columns->context_groups);
	psym_intern_free(&columns->refined_ids);
	vector_free(&columns->refined_groups);
	if (take_ptr(columns->options.parent))
		regfree(&columns->parent_pattern);
	vector_free(&columns->parent_labels);
	vector_free(&columns->own_keys);
	vector_free(&columns->function_labels);
}

static char mode_of(const struct psym_profile *profile, uint32_t function)
{
	return profile->functions.data[function].in_kernel ? 'k' : '.';
}

// A frame's real function, at its innermost source position.
static struct psym_code_point own_point(const struct psym_profile *profile, uint32_t site)
{
	uint32_t function = real_site(profile, site)->function;
	return (struct psym_code_point){ function, profile_site(profile, site),
					 mode_of(profile, function) };
}

static uint32_t label_point(struct psym_columns *columns, enum psym_key key,
			    const struct psym_code_point *point)
{
	const struct psym_profile *profile = columns->profile;
	struct psym_labels *labels = &columns->labels;
	uint32_t *known = &columns->function_labels.data[2 * (size_t)point->function];
	switch (key) {
	case PSYM_KEY_DSO:
		return known[0] ? known[0] : (known[0] = psym_label_dso(labels, point));
	case PSYM_KEY_SYMBOL:
		if (!function_has_bounds(&profile->functions.data[point->function]) ||
		    point->mode != mode_of(profile, point->function))
			return psym_label_symbol(labels, point);
		return known[1] ? known[1] : (known[1] = psym_label_symbol(labels, point));
	case PSYM_KEY_SYMOFF:
		return psym_label_symoff(labels, point);
	case PSYM_KEY_SYMBOL_SIZE:
		return psym_label_symbol_size(labels, point);
	case PSYM_KEY_SRCLINE:
		return psym_label_srcline(labels, point);
	default:
		return psym_label_srcfile(labels, point);
	}
}

static uint32_t label_link(struct psym_columns *columns, const struct psym_site_labels *site,
			   const struct psym_code_point *point)
{
	enum psym_link_grain grain = columns->options.links;
	if (grain == PSYM_LINK_NONE)
		return 0;
	if (grain != PSYM_LINK_FUNCTION)
		return psym_label_position(&columns->labels, point, grain == PSYM_LINK_ADDRESS);
	uint32_t symbol = site->labels[PSYM_KEY_SYMBOL - PSYM_KEY_DSO];
	return symbol ? symbol : label_point(columns, PSYM_KEY_SYMBOL, point);
}

// Without memory it gives 0.
static uint32_t key_of_point(struct psym_columns *columns, const struct psym_code_point *point,
			     bool filtered_out)
{
	struct {
		struct psym_site_labels site;
		uint32_t link;
	} said;
	memset(&said, 0, sizeof(said)); // its padding is compared too
	const char *part = columns->options.symbol_part;
	const struct psym_profile_function *function =
		&columns->profile->functions.data[point->function];
	said.site.filtered_out = filtered_out ||
				 (part && !(function->code && strstr(function->name, part)));
	said.site.in_kernel = function->in_kernel;
	said.site.nameless = !function_has_name(&columns->profile->functions.data[point->function]);
	const struct psym_keys *keys = &columns->options.keys;
	for (const enum psym_key *key = keys->items; key < keys->items + keys->count; key++)
		if (key_is_of_frame(*key))
			said.site.labels[*key - PSYM_KEY_DSO] = label_point(columns, *key, point);
	said.link = label_link(columns, &said.site, point);

	bool has_room = vector_reserve(&columns->key_labels, 1) &&
			vector_reserve(&columns->key_links, 1);
	uint32_t id = has_room ? psym_intern(&columns->key_ids, &said, sizeof(said)) : PSYM_NO_ID;
	if (id == columns->key_labels.count) {
		columns->key_labels.data[columns->key_labels.count++] = said.site;
		columns->key_links.data[columns->key_links.count++] = said.link;
	}
	columns->labels.failed |= id == PSYM_NO_ID;
	return id == PSYM_NO_ID ? 0 : id;
}

static uint32_t key_of_site(struct psym_columns *columns, uint32_t id)
{
	const struct psym_profile *profile = columns->profile;
	const struct psym_profile_site *site = profile_site(profile, id);
	const struct psym_profile_function *function = site_function(profile, site);
	if (id == PSYM_TRUNCATED_SITE || (columns->options.hide_inlines && site->depth) ||
	    (columns->options.hide_unnamed && !function_has_name(function)))
		return PSYM_SKIP;
	struct psym_code_point point = { site->function, site, mode_of(profile, site->function) };
	return key_of_point(columns, &point, function->filtered_out);
}

// The letter for a sample that was taken outside the host's kernel and programs, or 0.
static char foreign_mode(enum psym_cpumode cpumode)
{
	switch (cpumode) {
	case PERF_CPUMODE_HYPERVISOR:
		return 'H';
	case PERF_CPUMODE_GUEST_KERNEL:
		return 'g';
	case PERF_CPUMODE_GUEST_USER:
		return 'u';
	default:
		return 0;
	}
}

uint32_t psym_columns_own_key(struct psym_columns *columns, const struct psym_profile_row *row)
{
	const struct psym_profile_context *context = row_context(columns->profile, row);
	char mode = foreign_mode(context->cpumode);
	bool filtered_out = context->filter_result != PSYM_SELECTED;
	uint32_t *known = mode || filtered_out ? NULL : &columns->own_keys.data[row->own];
	if (likely(known && *known))
		return *known - 1;

	struct psym_code_point point = own_point(columns->profile, row->own);
	uint32_t key = columns->site_keys.data[row->own];
	if (mode || point.site->depth || key == PSYM_SKIP ||
	    columns->key_labels.data[key].filtered_out != filtered_out) {
		point.mode = mode ? mode : point.mode;
		key = key_of_point(columns, &point, filtered_out);
	}
	if (known)
		*known = key + 1;
	return key;
}

static uint32_t label_branch_end(struct psym_columns *columns, enum psym_key key, uint32_t site)
{
	struct psym_code_point point = own_point(columns->profile, site);
	return label_point(columns, key, &point);
}

// The parts of a text each end in a NUL.
static const char *text_part(struct psym_span text, unsigned int index)
{
	const char *part = (const char *)text.data, *end = part + text.size;
	for (; index && part < end; index--)
		part += strlen(part) + 1;
	return part < end ? part : "";
}

static uint32_t label_context(struct psym_columns *columns, enum psym_key key,
			      const struct psym_profile_context *context)
{
	struct psym_labels *labels = &columns->labels;
	const struct psym_profile_branch *branch = &context->branch;
	if (key_is_of_text(key))
		return psym_label_text(labels, text_part(context->text, key - PSYM_KEY_FIRST_TEXT));
	switch (key) {
	case PSYM_KEY_PID:
		return psym_label_format(labels, "%7d:%s", context->tid, context->thread_name);
	case PSYM_KEY_TGID:
		return psym_label_format(labels, "%7d:%s", context->pid, context->process_name);
	case PSYM_KEY_COMM:
		return psym_label_text(labels, context->comm);
	case PSYM_KEY_CPU:
		return psym_label_format(labels, "%.3d", context->cpu);
	case PSYM_KEY_DSO_FROM:
		return label_branch_end(columns, PSYM_KEY_DSO, branch->from);
	case PSYM_KEY_DSO_TO:
		return label_branch_end(columns, PSYM_KEY_DSO, branch->to);
	case PSYM_KEY_SYMBOL_FROM:
		return label_branch_end(columns, PSYM_KEY_SYMBOL, branch->from);
	case PSYM_KEY_SYMBOL_TO:
		return label_branch_end(columns, PSYM_KEY_SYMBOL, branch->to);
	case PSYM_KEY_ADDR_FROM:
		return label_branch_end(columns, PSYM_KEY_SYMOFF, branch->from);
	case PSYM_KEY_ADDR_TO:
		return label_branch_end(columns, PSYM_KEY_SYMOFF, branch->to);
	case PSYM_KEY_SRCLINE_FROM:
		return label_branch_end(columns, PSYM_KEY_SRCLINE, branch->from);
	case PSYM_KEY_SRCLINE_TO:
		return label_branch_end(columns, PSYM_KEY_SRCLINE, branch->to);
	case PSYM_KEY_MISPREDICT:
		return psym_label_text(labels, branch->predicted    ? "N" :
					       branch->mispredicted ? "Y" :
								      "N/A");
	case PSYM_KEY_CYCLES:
		return branch->cycles ? psym_label_format(labels, "%u", branch->cycles) :
					psym_label_text(labels, "-");
	default:
		return 0;
	}
}

// Without memory it gives 0.
static uint32_t intern_group(struct psym_columns *columns, const struct psym_group_labels *group)
{
	uint32_t id = vector_reserve(&columns->groups, 1) ?
			      psym_intern(&columns->group_ids, group, sizeof(*group)) :
			      PSYM_NO_ID;
	if (id == columns->groups.count)
		columns->groups.data[columns->groups.count++] = *group;
	columns->labels.failed |= id == PSYM_NO_ID;
	return id == PSYM_NO_ID ? 0 : id;
}

static uint32_t group_of_context(struct psym_columns *columns, uint32_t context)
{
	struct psym_group_labels group = { 0 };
	const struct psym_keys *keys = &columns->options.keys;
	for (const enum psym_key *key = keys->items; key < keys->items + keys->count; key++)
		group.labels[*key] =
			label_context(columns, *key, &columns->profile->contexts.data[context]);
	return intern_group(columns, &group);
}

static uint32_t label_time(struct psym_columns *columns, uint64_t time)
{
	bool exact = columns->options.nanoseconds;
	uint64_t fraction = time % NS_PER_SECOND;
	return psym_label_format(&columns->labels, "%" PRIu64 ".%0*" PRIu64, time / NS_PER_SECOND,
				 exact ? 9 : 6, exact ? fraction : fraction / 1000);
}

// 0 if the stack has none.
static uint32_t parent_of(const struct psym_columns *columns,
			  const struct psym_profile_stack *stack)
{
	for (uint32_t i = 0; i < stack->length; i++) {
		uint32_t site =
			stack->sites[columns->options.outermost_parent ? i : stack->length - 1 - i];
		uint32_t label =
			columns->parent_labels.data[profile_site(columns->profile, site)->function];
		if (label)
			return label;
	}
	return 0;
}

// Adds the labels that a context does not tell. Without memory it gives `coarse`.
static uint32_t refine_group(struct psym_columns *columns, uint32_t coarse, uint64_t time,
			     uint32_t parent)
{
	const uint64_t key[] = { (uint64_t)parent << 32 | coarse, time };
	uint32_t id = vector_reserve(&columns->refined_groups, 1) ?
			      psym_intern(&columns->refined_ids, key, sizeof(key)) :
			      PSYM_NO_ID;
	if (id == columns->refined_groups.count) {
		struct psym_group_labels group = columns->groups.data[coarse];
		group.labels[PSYM_KEY_TIME] = label_time(columns, time);
		group.labels[PSYM_KEY_PARENT] =
			parent ? parent : psym_label_text(&columns->labels, "[other]");
		columns->refined_groups.data[columns->refined_groups.count++] =
			intern_group(columns, &group);
	}
	columns->labels.failed |= id == PSYM_NO_ID;
	return id == PSYM_NO_ID ? coarse : columns->refined_groups.data[id];
}

uint32_t psym_columns_group(struct psym_columns *columns, const struct psym_profile_row *row)
{
	const struct psym_column_options *options = &columns->options;
	uint32_t group = columns->context_groups.data[row->context];
	if (likely(!options->time_quantum && !options->parent))
		return group;
	uint32_t parent = options->parent ? parent_of(columns, row->stack) : 0;
	if (options->needs_parent && !parent)
		return PSYM_SKIP;
	uint64_t time = options->time_quantum ? row->time - row->time % options->time_quantum : 0;
	return refine_group(columns, group, time, parent);
}

static bool match_parents(struct psym_columns *columns)
{
	const struct psym_profile *profile = columns->profile;
	for (size_t id = columns->parent_labels.count; id < profile->functions.count; id++) {
		const struct psym_profile_function *function = &profile->functions.data[id];
		int code = function->code ?
				   regexec(&columns->parent_pattern, function->name, 0, NULL, 0) :
				   REG_NOMATCH;
		uint32_t label = code ? 0 : psym_label_text(&columns->labels, function->name);
		if (code == REG_ESPACE || !vector_push(&columns->parent_labels, label))
			return false;
	}
	return true;
}

bool psym_columns_update(struct psym_columns *columns)
{
	const struct psym_profile *profile = columns->profile;
	while (columns->function_labels.count < 2 * profile->functions.count)
		if (!vector_push(&columns->function_labels, 0))
			return false;
	for (uint32_t id = (uint32_t)columns->site_keys.count; id < profile->sites.count; id++) {
		uint32_t key = key_of_site(columns, id);
		if (!vector_push(&columns->site_keys, key) || !vector_push(&columns->own_keys, 0))
			return false;
	}
	for (uint32_t id = (uint32_t)columns->context_groups.count; id < profile->contexts.count;
	     id++) {
		uint32_t group = group_of_context(columns, id);
		if (!vector_push(&columns->context_groups, group))
			return false;
	}
	return (!columns->options.parent || match_parents(columns)) && !columns->labels.failed;
}
