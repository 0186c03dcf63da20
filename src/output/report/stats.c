// Counts records, and prints the counts in perf's layout.
#include "output/report/stats.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/each_record.h"
#include "output/percent.h"
#include "output/records/records.h"
#include "perfdata/format/features.h"

struct event_counts {
	_Atomic uint64_t samples, lost, filtered;
};

static void count_record(void *context, const struct psym_header *header,
			 const struct psym_record *record)
{
	struct event_counts *events = context;
	if (record->type == PERF_RECORD_SAMPLE) {
		events[record->event->index].samples++;
	} else if (record->type == PERF_RECORD_LOST_SAMPLES && record->event) {
		struct event_counts *counts = &events[record->event->index];
		struct psym_cursor cur = record_body(header, record);
		if (record->misc & PERF_MISC_LOST_SAMPLES_FILTERED)
			counts->filtered += cursor_u64(&cur);
		else
			counts->lost += cursor_u64(&cur);
	}
}

// With a `total`, the count's share of it follows.
static void print_count(struct psym_buf *out, const char *name, uint64_t count, uint64_t total)
{
	psym_buf_printf(out, "%20s events: %10" PRIu64, name, count);
	if (total)
		psym_buf_printf(out, "  (%4.1f%%)", percent_of(count, total));
	buf_char(out, '\n');
}

static void print_types(struct psym_buf *out, const struct psym_header *header,
			const struct psym_reader_stats *stats, bool show_empty)
{
	uint64_t total = stats->unknown_records;
	for (uint32_t type = 0; type < PSYM_RECORD_TYPES; type++)
		total += stats->records[type];
	buf_string(out, "\nAggregated stats:");
	if (has_feature(header, PERF_FEATURE_AUXTRACE))
		buf_string(
			out,
			" (excludes AUX area (e.g. instruction trace) decoded / synthesized events)");
	buf_char(out, '\n');
	if (total || show_empty)
		print_count(out, "TOTAL", total, 0);
	for (uint32_t type = 0; type < PSYM_RECORD_TYPES; type++)
		if (psym_record_name(type) && (stats->records[type] || show_empty))
			print_count(out, psym_record_name(type), stats->records[type], total);
	if (stats->unknown_records)
		print_count(out, "UNKNOWN", stats->unknown_records, total);
}

static void print_event(struct psym_buf *out, const struct psym_event *event,
			const struct event_counts *counts, bool show_empty)
{
	if (!counts->samples && !counts->lost && !counts->filtered && !show_empty)
		return;
	psym_escape_text(out, event->name);
	buf_string(out, " stats:\n");
	if (counts->samples)
		print_count(out, "SAMPLE", counts->samples, 0);
	if (counts->lost)
		print_count(out, "LOST_SAMPLES", counts->lost, 0);
	if (counts->filtered)
		print_count(out, "LOST_SAMPLES (BPF)", counts->filtered, 0);
}

static struct psym_error *print_stats(const struct psym_session *session,
				      const struct event_counts *events, bool show_empty,
				      const struct psym_sink *sink)
{
	const struct psym_header *header = session->header;
	AUTO_BUF out = { 0 };
	print_types(&out, header, psym_reader_stats(session->reader), show_empty);
	for (size_t i = 0; i < header->events.count; i++)
		print_event(&out, header->events.data[i], &events[i], show_empty);
	return psym_sink_flush(sink, &out);
}

struct psym_error *psym_view_stats(struct psym_session *session, bool show_empty,
				   const struct psym_sink *sink)
{
	AUTO_FREE struct event_counts *events =
		calloc(session->header->events.count, sizeof(*events));
	if (!events)
		return psym_out_of_memory();
	return psym_each_record(session->reader, count_record, events) ?:
		       print_stats(session, events, show_empty, sink);
}

// All workers share it.
struct dump {
	const struct psym_session *session;
	struct event_counts *events;
};

static void *start_worker(void *dump)
{
	return dump;
}

static bool finish_worker(void *dump, void *worker)
{
	(void)dump, (void)worker;
	return true;
}

static void keep_nothing(void *dump)
{
	(void)dump;
}

static bool dump_sample(void *worker, const struct psym_resolved *resolved, struct psym_buf *out)
{
	const struct dump *dump = worker;
	count_record(dump->events, dump->session->header, resolved->record);
	psym_dump_owner(out, dump->session->store, resolved);
	return true;
}

static bool dump_record(void *worker, const struct psym_placed_record *placed, struct psym_buf *out)
{
	const struct dump *dump = worker;
	if (placed->record->type == PSYM_RECORD_STORED)
		psym_dump_record(out, dump->session->header, placed);
	else
		count_record(dump->events, dump->session->header, placed->record);
	return true;
}

struct psym_error *psym_view_dump(struct psym_session *session, bool show_empty,
				  const struct psym_sink *sink)
{
	AUTO_FREE struct event_counts *events =
		calloc(session->header->events.count, sizeof(*events));
	if (!events)
		return psym_out_of_memory();
	session->options.frames.inlines = false;
	psym_frames_configure(session->frames, &session->options.frames);
	const struct psym_view view = {
		.context = &(struct dump){ session, events },
		.wants_filtered = true,
		.record_types = 1U << PSYM_RECORD_STORED | 1U << PERF_RECORD_LOST_SAMPLES,
		.start_worker = start_worker,
		.sample = dump_sample,
		.record = dump_record,
		.finish_worker = finish_worker,
		.forget_frames = keep_nothing,
		.sink = sink,
	};
	return psym_session_run(session, &view) ?: print_stats(session, events, show_empty, sink);
}
