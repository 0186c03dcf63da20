#include "output/report/count.h"

#include <pthread.h>

#include "output/trace/trace.h"

struct splitter {
	const struct psym_header *header;
	bool hide_unresolved;
	struct psym_trace_printer *printer;
	pthread_mutex_t lock; // of `payloads`
	struct psym_intern *payloads;
};

static struct psym_stack_entry branch_end(const struct psym_resolved *resolved, uint64_t addr)
{
	return (struct psym_stack_entry){
		.addr = addr,
		.frame = psym_resolve_any(resolved->resolver, resolved->sample.cpumode, addr),
	};
}

// Each branch weighs one, whatever the period of its sample.
static bool split_branches(void *context, struct psym_tally_worker *worker,
			   const struct psym_resolved *resolved, struct psym_buf *scratch)
{
	(void)scratch;
	const struct splitter *splitter = context;
	struct psym_stack_entry ends[2];
	struct psym_resolved part = *resolved;
	part.sample.period = 1;
	part.stack = (struct psym_stack){ .entries = ends, .count = ARRAY_SIZE(ends) };

	uint32_t first = BRANCH_STARTS_SAMPLE;
	for (size_t i = 0; i < sample_branch_count(&resolved->sample); i++) {
		struct psym_branch branch =
			psym_sample_branch(splitter->header, &resolved->sample, i);
		ends[0] = branch_end(resolved, branch.from);
		ends[1] = branch_end(resolved, branch.to);
		if (splitter->hide_unresolved &&
		    !(ends[0].frame->function && ends[1].frame->function))
			continue;
		uint32_t detail = first | branch.cycles |
				  (branch.predicted ? BRANCH_PREDICTED : 0) |
				  (branch.mispredicted ? BRANCH_MISPREDICTED : 0);
		if (!psym_tally_add(worker, &part, detail))
			return false;
		first = 0;
	}
	return true;
}

static bool split_by_payload(void *context, struct psym_tally_worker *worker,
			     const struct psym_resolved *resolved, struct psym_buf *scratch)
{
	struct splitter *splitter = context;
	if (resolved->sample.event->type == PERF_TYPE_TRACEPOINT)
		psym_print_trace(scratch, splitter->printer, resolved);
	else
		buf_string(scratch, "N/A");
	const char *text = psym_buf_text(scratch);
	pthread_mutex_lock(&splitter->lock);
	uint32_t id = psym_intern(splitter->payloads, text, strlen(text));
	pthread_mutex_unlock(&splitter->lock);
	return id != PSYM_NO_ID && !scratch->failed && psym_tally_add(worker, resolved, id);
}

static enum psym_grain grain_of(const struct report_plan *plan)
{
	enum graph_grain calls = plan->graph.mode == GRAPH_NONE ? GRAPH_BY_FUNCTION :
								  plan->graph.grain;
	if (calls == GRAPH_BY_ADDRESS)
		return PSYM_GRAIN_ADDRESS;
	if (calls == GRAPH_BY_SRCLINE || plan_has_key(plan, KEY_SRCLINE))
		return PSYM_GRAIN_POSITION;
	return plan_has_key(plan, KEY_SRCFILE) ? PSYM_GRAIN_LINE : PSYM_GRAIN_FUNCTION;
}

struct psym_error *psym_report_count(struct psym_session *session, const struct report_plan *plan,
				     struct report_counts *counts)
{
	enum psym_grain grain = grain_of(plan);
	struct psym_frame_options frames = session->options.frames;
	frames.lines = grain != PSYM_GRAIN_FUNCTION;
	frames.inlines &= plan_needs_stacks(plan);
	psym_frames_configure(session->frames, &frames);

	const struct psym_filter_options *filter = &session->options.filter;
	struct psym_error *err = psym_filter_init(&counts->filter, filter, session->header);
	if (err)
		return err;
	struct splitter splitter = {
		.header = session->header,
		.hide_unresolved = plan->options.hide_unresolved,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.payloads = &counts->payloads,
	};
	struct psym_tally_options options = {
		.grain = grain,
		.stacks = plan_needs_stacks(plan),
		.by_thread = plan_has_key(plan, KEY_PID) || plan_has_key(plan, KEY_TGID) ||
			     filter->pids || filter->tids,
		.by_comm = plan_has_key(plan, KEY_COMM) || filter->comms,
		.by_cpu = plan_has_key(plan, KEY_CPU),
		.filtered = !plan->relative,
		.spots = true,
		.split = plan->branches ? split_branches : NULL,
		.context = &splitter,
	};
	if (plan_has_key(plan, KEY_TRACE)) {
		options.split = split_by_payload;
		splitter.printer = psym_trace_printer_create(session->header);
		if (!splitter.printer)
			return psym_out_of_memory();
	}
	err = psym_tally_create(session, &options, &counts->tally);
	psym_trace_printer_destroy(splitter.printer);
	return err;
}

void psym_report_counts_free(struct report_counts *counts)
{
	psym_tally_destroy_guard(&counts->tally);
	psym_filter_free(&counts->filter);
	psym_intern_free(&counts->payloads);
}
