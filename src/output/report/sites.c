#include "output/report/sites.h"

bool psym_report_sites_init(struct sites *sites, const struct report_plan *plan,
			    const struct psym_session *session, const struct report_counts *counts)
{
	*sites = (struct sites){
		.plan = plan,
		.session = session,
		.counts = counts,
		.by_frame =
			calloc(psym_frames_count(session->frames) + 1, sizeof(*sites->by_frame)),
		.by_spot = calloc(counts->tally->spots.count + 1, sizeof(*sites->by_spot)),
	};
	return sites->by_frame && sites->by_spot &&
	       psym_report_labels_init(&sites->labels, plan->options.full_source_path) &&
	       vector_push(&sites->items, (struct site){ 0 }) &&
	       vector_push(&sites->contexts, (struct context){ 0 });
}

void psym_report_sites_free(struct sites *sites)
{
	psym_report_labels_free(&sites->labels);
	vector_free(&sites->items);
	vector_free(&sites->contexts);
	free(sites->by_frame);
	free(sites->by_spot);
	psym_table_free(&sites->own_sites);
	psym_intern_free(&sites->context_keys);
}

// The real function of a frame or spot, at the innermost source position.
static struct code_point point_of(const struct sites *sites, uint32_t id)
{
	struct psym_spot spot = { 0 };
	if (id & PSYM_SPOT_BIT)
		spot = sites->counts->tally->spots.data[id & ~PSYM_SPOT_BIT];
	else
		spot.frame = psym_frames_by_id(sites->session->frames, id);
	const struct psym_frame *frame = spot.frame;
	const struct psym_object *object = frame->place.object;
	bool in_kernel = object ? object->kind >= PSYM_OBJECT_KERNEL : spot.in_kernel;
	return (struct code_point){
		.frame = frame,
		.level = { frame->function, frame->levels[0].file, frame->levels[0].line },
		.addr = spot.addr,
		.mode = in_kernel ? 'k' : '.',
	};
}

static uint32_t label_point(struct labels *labels, enum report_key key,
			    const struct code_point *point)
{
	switch (key) {
	case KEY_DSO:
		return psym_report_label_dso(labels, point);
	case KEY_SYMBOL:
		return psym_report_label_symbol(labels, point);
	case KEY_SRCLINE:
		return psym_report_label_srcline(labels, point);
	default:
		return psym_report_label_srcfile(labels, point);
	}
}

static uint32_t label_link(struct sites *sites, const struct site *site,
			   const struct code_point *point)
{
	const struct graph_plan *graph = &sites->plan->graph;
	if (graph->mode == GRAPH_NONE)
		return 0;
	if (graph->grain != GRAPH_BY_FUNCTION)
		return psym_report_label_position(&sites->labels, point,
						  graph->grain == GRAPH_BY_ADDRESS);
	uint32_t symbol = site->labels[KEY_SYMBOL - KEY_DSO];
	return symbol ? symbol : psym_report_label_symbol(&sites->labels, point);
}

// An inlined function is judged by its own name.
static bool is_selected(const struct sites *sites, const struct code_point *point)
{
	const struct psym_frame frame = { point->frame->place, .function = point->level.function };
	return psym_filter_takes_code(&sites->counts->filter,
				      &(struct psym_stack_entry){ .frame = &frame });
}

static uint32_t add_site(struct sites *sites, const struct code_point *point, bool filtered_out)
{
	const struct report_plan *plan = sites->plan;
	struct site site = {
		.filtered_out = filtered_out,
		.nameless = !point->level.function,
	};
	for (unsigned int i = 0; i < plan->key_count; i++)
		if (key_is_of_frame(plan->keys[i]))
			site.labels[plan->keys[i] - KEY_DSO] =
				label_point(&sites->labels, plan->keys[i], point);
	site.link = label_link(sites, &site, point);
	if (vector_push(&sites->items, site))
		return (uint32_t)sites->items.count - 1;
	sites->labels.failed = true;
	return 0;
}

struct site_range psym_report_sites_add_frame(struct sites *sites, uint32_t id)
{
	struct code_point point = point_of(sites, id);
	struct site_range range = { (uint32_t)sites->items.count, point.frame->level_count };
	for (uint32_t i = 0; i < range.count; i++) {
		point.level = point.frame->levels[i];
		if (!add_site(sites, &point, !is_selected(sites, &point)))
			return (struct site_range){ 0, 1 };
	}
	return range;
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

uint32_t psym_report_sites_own(struct sites *sites, const struct psym_tally_row *row)
{
	char mode = foreign_mode(row->cpumode);
	struct site_range levels = sites_of_frame(sites, row->own);
	if (levels.count == 1 && !mode &&
	    sites->items.data[levels.first].filtered_out == row->filtered_out)
		return levels.first;

	uint64_t key = (uint64_t)row->filtered_out << 40 | (uint64_t)mode << 32 | row->own;
	uint32_t site = (uint32_t)table_number(&sites->own_sites, key);
	if (!site) {
		struct code_point point = point_of(sites, row->own);
		point.mode = mode ? mode : point.mode;
		site = add_site(sites, &point, row->filtered_out);
		sites->labels.failed |= !site ||
					!psym_table_set_number(&sites->own_sites, key, site);
	}
	return site;
}

// As in perf, a thread goes by the last name that it had.
static uint32_t label_thread(struct sites *sites, int32_t tid)
{
	const struct psym_thread *thread = psym_machine_find_thread(sites->session->machine, tid);
	return psym_report_label_format(&sites->labels, "%7d:%s", tid, thread ? thread->comm : "");
}

static uint32_t label_branch_end(struct sites *sites, enum report_key key, uint32_t id)
{
	struct code_point point = point_of(sites, id);
	return label_point(&sites->labels, key, &point);
}

static uint32_t label_sample(struct sites *sites, enum report_key key,
			     const struct psym_tally_row *row)
{
	struct labels *labels = &sites->labels;
	switch (key) {
	case KEY_PID:
		return label_thread(sites, row->tid);
	case KEY_TGID:
		return label_thread(sites, row->pid);
	case KEY_COMM:
		return psym_report_label_text(labels, row->comm);
	case KEY_CPU:
		return psym_report_label_format(labels, "%.3d", row->cpu);
	case KEY_TRACE:
		return psym_report_label_text(
			labels, (const char *)sites->counts->payloads.items.data[row->detail].data);
	case KEY_DSO_FROM:
	case KEY_DSO_TO:
		return label_branch_end(sites, KEY_DSO, row->frames[key == KEY_DSO_TO]);
	case KEY_SYMBOL_FROM:
	case KEY_SYMBOL_TO:
		return label_branch_end(sites, KEY_SYMBOL, row->frames[key == KEY_SYMBOL_TO]);
	case KEY_MISPREDICT:
		return psym_report_label_text(labels, row->detail & BRANCH_PREDICTED	? "N" :
						      row->detail & BRANCH_MISPREDICTED ? "Y" :
											  "N/A");
	case KEY_CYCLES:
		return row->detail & BRANCH_CYCLES ?
			       psym_report_label_format(labels, "%u", row->detail & BRANCH_CYCLES) :
			       psym_report_label_text(labels, "-");
	default:
		return 0;
	}
}

uint32_t psym_report_sites_context(struct sites *sites, const struct psym_tally_row *row)
{
	const struct report_plan *plan = sites->plan;
	const struct {
		const char *comm;
		int32_t pid, tid, cpu;
		uint32_t detail, from, to;
	} key = {
		row->comm,
		row->pid,
		row->tid,
		row->cpu,
		row->detail,
		plan->branches ? row->frames[0] : 0,
		plan->branches ? row->frames[1] : 0,
	};
	uint32_t id = PSYM_NO_ID;
	if (vector_reserve(&sites->contexts, 1))
		id = psym_intern(&sites->context_keys, &key, sizeof(key));
	if (id == PSYM_NO_ID) {
		sites->labels.failed = true;
		return 0;
	}
	if (id + 1 == sites->contexts.count) {
		struct context context = { 0 };
		for (unsigned int i = 0; i < plan->key_count; i++)
			context.labels[plan->keys[i]] = label_sample(sites, plan->keys[i], row);
		sites->contexts.data[sites->contexts.count++] = context;
	}
	return id + 1;
}
