// Plans a report, loads its profile, and prints a histogram for each event or group of events.
#include "output/report/report.h"

#include "output/report/print.h"
#include "output/report/sample_text.h"
#include "output/report/thread_counts.h"

static struct psym_error *load_session(struct psym_profile *profile, const struct report_plan *plan,
				       struct psym_session *session)
{
	struct psym_frame_options frames = session->options.frames;
	frames.lines = profile->options.grain != PSYM_GRAIN_FUNCTION;
	const struct psym_filter_options *filter = &session->options.filter;
	frames.inlines &= profile->options.stacks || filter->focus || filter->ignore;
	psym_frames_configure(session->frames, &frames);
	session->options.outermost_frames = plan->hist.callers_first && session->options.max_stack;
	if (!psym_sample_text_is_needed(plan))
		return psym_profile_add(profile, session, NULL);

	CLEANUP(psym_sample_text_free) struct psym_sample_text text;
	if (!psym_sample_text_init(&text, plan, session))
		return psym_out_of_memory();
	return psym_profile_add(profile, session,
				&(struct psym_profile_text){ psym_sample_text_write, &text });
}

struct psym_error *psym_report_load(struct psym_profile *profile, const struct report_plan *plan,
				    struct psym_sessions sessions)
{
	struct psym_error *err = NULL;
	for (size_t i = 0; i < sessions.count && !err; i++)
		err = load_session(profile, plan, sessions.data[i]);
	return err;
}

// Events with the same number share a table. --group makes one group of a recording without any.
static uint32_t table_number_of(const struct printer *printer, uint32_t event, bool has_groups)
{
	const struct psym_report_options *options = &printer->plan->options;
	if (!options->group || (options->group_is_default && !has_groups))
		return event;
	return has_groups ? printer->profile->events.data[event].leader : 0;
}

static void print_table(struct printer *printer, const struct psym_selection *members, size_t count,
			uint32_t number, bool first)
{
	struct psym_hist_options options = printer->plan->hist;
	for (size_t i = 0; i < count; i++)
		if (members[i].event - number == printer->plan->options.group_order)
			options.ordering_member = i;
	AUTO_HIST hist;
	if (!psym_hist_init(&hist, &printer->columns, &options, members, count))
		printer->out.failed = true;
	else if (printer->plan->options.json)
		psym_report_json_table(printer, &hist, first);
	else
		psym_report_print_table(printer, &hist);
}

static bool print_tables(struct printer *printer)
{
	const struct psym_profile *profile = printer->profile;
	AUTO_VECTOR(struct psym_selection) members = { 0 };
	bool has_groups = false, has_samples = false;
	for (uint32_t event = 0; event < profile->events.count; event++) {
		struct psym_selection all = psym_selection_of(event);
		has_groups |= profile->events.data[event].leader != event;
		bool is_empty = !psym_hist_total(&printer->columns, &all).samples;
		has_samples |= !is_empty;
		if ((!is_empty || printer->plan->options.show_empty) && !vector_push(&members, all))
			return false;
	}
	// The events of a group follow each other.
	for (size_t first = 0, end = 0; first < members.count && !printer->err; first = end) {
		uint32_t number = table_number_of(printer, members.data[first].event, has_groups);
		while (end < members.count &&
		       table_number_of(printer, members.data[end].event, has_groups) == number)
			end++;
		print_table(printer, members.data + first, end - first, number, !first);
	}
	if (!has_samples)
		psym_warn(&printer->session->options.diag, "%s: no samples to report",
			  profile->inputs.data->path);
	return true;
}

struct psym_error *psym_view_report(struct psym_sessions sessions,
				    const struct psym_report_options *options,
				    const struct psym_sink *sink)
{
	struct report_plan plan;
	AUTO_PROFILE *profile = NULL;
	CLEANUP(psym_report_printer_free) struct printer printer = { 0 };
	CLEANUP(psym_thread_counts_free)
	struct psym_thread_counts counts = { sessions.data[0]->header };
	if (options->thread_counts && (sessions.count > 1 || options->json || options->separator))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "-T takes one recording, and neither --json nor -t");
	if (options->thread_counts)
		sessions.data[0]->options.observer =
			(struct psym_record_observer){ psym_thread_counts_add, &counts };
	struct psym_error *err;
	if ((err = psym_report_plan(options, sessions, &plan)) ||
	    (err = psym_profile_create(&plan.profile, &profile)) ||
	    (err = psym_report_load(profile, &plan, sessions)) ||
	    (err = psym_report_printer_init(&printer, &plan, profile, sink)))
		return err;
	(options->json ? psym_report_json_begin : psym_report_print_preamble)(&printer);
	printer.out.failed |= !print_tables(&printer);
	if (options->json)
		psym_report_json_end(&printer);
	if (options->thread_counts && !printer.err)
		printer.err = psym_thread_counts_print(&counts, &printer.out);
	psym_report_flush(&printer, true);
	return printer.err;
}
