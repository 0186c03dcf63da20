#include "output/report/stats.h"

#include <inttypes.h>

#include "base/escape.h"
#include "output/each_record.h"
#include "output/percent.h"
#include "perfdata/format/features.h"

struct event_counts {
	uint64_t samples, lost, filtered;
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
	if (!count)
		return;
	psym_buf_printf(out, "%20s events: %10" PRIu64, name, count);
	if (total)
		psym_buf_printf(out, "  (%4.1f%%)", percent_of(count, total));
	buf_char(out, '\n');
}

static void print_types(struct psym_buf *out, const struct psym_header *header,
			const struct psym_reader_stats *stats)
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
	print_count(out, "TOTAL", total, 0);
	for (uint32_t type = 0; type < PSYM_RECORD_TYPES; type++)
		print_count(out, psym_record_name(type), stats->records[type], total);
	print_count(out, "UNKNOWN", stats->unknown_records, total);
}

static void print_event(struct psym_buf *out, const struct psym_event *event,
			const struct event_counts *counts)
{
	if (!counts->samples && !counts->lost && !counts->filtered)
		return;
	psym_escape_text(out, event->name);
	buf_string(out, " stats:\n");
	print_count(out, "SAMPLE", counts->samples, 0);
	print_count(out, "LOST_SAMPLES", counts->lost, 0);
	print_count(out, "LOST_SAMPLES (BPF)", counts->filtered, 0);
}

struct psym_error *psym_view_stats(struct psym_session *session, const struct psym_sink *sink)
{
	const struct psym_header *header = session->header;
	AUTO_FREE struct event_counts *events = calloc(header->events.count, sizeof(*events));
	if (!events)
		return psym_out_of_memory();
	struct psym_error *err = psym_each_record(session->reader, count_record, events);
	if (err)
		return err;
	AUTO_BUF out = { 0 };
	print_types(&out, header, psym_reader_stats(session->reader));
	for (size_t i = 0; i < header->events.count; i++)
		print_event(&out, header->events.data[i], &events[i]);
	return psym_sink_flush(sink, &out);
}
