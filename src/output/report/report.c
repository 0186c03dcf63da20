// The stages: plan, count by distinct stack, label each frame once (sites), order the stacks into
// a call tree (paths), and then for each table sum the rows, and print them with their graphs.
#include "output/report/report.h"

#include "output/report/print.h"

struct report {
	struct report_plan plan;
	struct report_counts counts;
	struct sites sites;
	struct paths *paths; // by event
	size_t event_count;
	struct printer printer;
};

static void report_free(struct report *report)
{
	psym_buf_free(&report->printer.out);
	psym_buf_free(&report->printer.margin);
	for (size_t i = 0; report->paths && i < report->event_count; i++)
		psym_report_paths_free(&report->paths[i]);
	free(report->paths);
	psym_report_sites_free(&report->sites);
	psym_report_counts_free(&report->counts);
}

// Events with the same number share a table. --group makes one group of a recording without any.
static uint32_t table_number_of(const struct report *report, const struct psym_event *event,
				bool has_groups)
{
	if (!report->plan.options.group)
		return event->index;
	return has_groups ? event->leader : 0;
}

static void print_table(struct report *report, const struct member *members, size_t count,
			bool first)
{
	CLEANUP(psym_report_table_free) struct table table = { 0 };
	if (!psym_report_table_build(&table, &report->sites, members, count))
		report->printer.out.failed = true;
	else if (report->plan.options.json)
		psym_report_json_table(&report->printer, &table, first);
	else
		psym_report_print_table(&report->printer, &table);
}

static bool print_tables(struct report *report, const struct psym_header *header)
{
	AUTO_VECTOR(struct member) members = { 0 };
	bool has_groups = false;
	vector_for_each(event, &header->events) {
		const struct paths *paths = &report->paths[(*event)->index];
		has_groups |= (*event)->leader != (*event)->index;
		if (paths->total.samples &&
		    !vector_push(&members, (struct member){ *event, paths }))
			return false;
	}
	// The events of a group follow each other.
	for (size_t first = 0, end = 0; first < members.count && !report->printer.err;
	     first = end) {
		uint32_t number = table_number_of(report, members.data[first].event, has_groups);
		while (end < members.count &&
		       table_number_of(report, members.data[end].event, has_groups) == number)
			end++;
		print_table(report, members.data + first, end - first, !first);
	}
	if (!members.count)
		psym_warn(&report->sites.session->options.diag, "%s: no samples to report",
			  header->path);
	return true;
}

struct psym_error *psym_view_report(struct psym_session *session,
				    const struct psym_report_options *options,
				    const struct psym_sink *sink)
{
	CLEANUP(report_free) struct report report = { .printer = { &report.sites, sink } };
	struct psym_error *err = psym_report_plan(options, session->header, &report.plan);
	if (!err)
		err = psym_report_count(session, &report.plan, &report.counts);
	if (err)
		return err;
	report.event_count = session->header->events.count;
	report.paths = calloc(report.event_count + 1, sizeof(*report.paths));
	if (!report.paths ||
	    !psym_report_sites_init(&report.sites, &report.plan, session, &report.counts) ||
	    !psym_report_paths_build(&report.sites, report.paths, report.event_count))
		return psym_out_of_memory();

	(options->json ? psym_report_json_begin : psym_report_print_preamble)(&report.printer);
	report.printer.out.failed |= !print_tables(&report, session->header);
	if (options->json)
		psym_report_json_end(&report.printer);
	psym_report_flush(&report.printer, true);
	return report.printer.err;
}
