// -D: a record's place and bytes, in the layout of perf's dump.
#include <inttypes.h>

#include "base/escape.h"
#include "output/names.h"
#include "output/records/records.h"

enum { BYTES_PER_LINE = 16 };

void psym_print_hex_line(struct psym_buf *out, struct psym_span bytes, size_t width)
{
	size_t size = 4 * width + 2;
	char *line = buf_reserve(out, size);
	if (!line)
		return;
	memset(line, ' ', size);
	for (size_t i = 0; i < min_u64(bytes.size, width); i++) {
		uint8_t byte = bytes.data[i];
		line[3 * i + 1] = "0123456789abcdef"[byte >> 4];
		line[3 * i + 2] = "0123456789abcdef"[byte & 15];
		line[3 * width + 2 + i] = (char)(byte >= ' ' && byte <= '~' ? byte : '.');
	}
	buf_commit(out, line + size);
}

static void print_bytes(struct psym_buf *out, const struct psym_record *record)
{
	psym_buf_printf(out, ".\n. ... raw event: size %u bytes\n", record->size);
	for (uint32_t at = 0; at < record->size; at += BYTES_PER_LINE) {
		char start[] = ".  0000: ";
		for (unsigned int digit = 0; digit < 4; digit++)
			start[6 - digit] = "0123456789abcdef"[at >> 4 * digit & 15];
		buf_string(out, start);
		psym_print_hex_line(out, (struct psym_span){ record->data + at, record->size - at },
				    BYTES_PER_LINE);
		buf_char(out, '\n');
	}
	buf_char(out, '\n');
}

static int32_t cpu_of(const struct psym_header *header, const struct psym_stored_record *stored)
{
	const struct psym_record *record = &stored->record;
	if (stored->is_own)
		return 0;
	if (record->type != PERF_RECORD_SAMPLE)
		return psym_record_cpu(header, record);
	uint8_t place = record->event ? record->event->layout.cpu : 0;
	return place ? (int32_t)load_u32(record->data + place, header->swap) : -1;
}

// Each is there if any event records it.
static void print_cpu_and_time(struct psym_buf *out, const struct psym_header *header,
			       const struct psym_stored_record *stored)
{
	const struct psym_record *record = &stored->record;
	// The attribute that starts a pipe comes before any event is known.
	if (record->type != PERF_RECORD_SAMPLE &&
	    (!header->events.data[0]->sample_id_all ||
	     (record->type == PERF_RECORD_ATTR && stored->offset == PERF_PIPE_HEADER_SIZE))) {
		buf_string(out, "-1 -1 ");
		return;
	}
	if (header->any_sample_type & PERF_SAMPLE_CPU)
		psym_buf_printf(out, "%" PRIu32 " ", (uint32_t)cpu_of(header, stored));
	if (header->any_sample_type & PERF_SAMPLE_TIME)
		psym_buf_printf(out, "%" PRIu64 " ", record->time);
}

static void print_read(struct psym_buf *out, const struct psym_record *record,
		       struct psym_cursor *cur)
{
	static const struct {
		uint64_t format;
		const char *label;
	} parts[] = { { PERF_FORMAT_TOTAL_TIME_ENABLED, "time enabled" },
		      { PERF_FORMAT_TOTAL_TIME_RUNNING, "time running" },
		      { PERF_FORMAT_ID, "id" },
		      { PERF_FORMAT_LOST, "lost" } };
	psym_buf_printf(out, ": %d", (int32_t)cursor_u32(cur));
	psym_buf_printf(out, " %d ", (int32_t)cursor_u32(cur));
	psym_escape_text(out, record->event->name);
	psym_buf_printf(out, " %" PRIu64 "\n", cursor_u64(cur));
	for (size_t i = 0; i < ARRAY_SIZE(parts); i++)
		if (record->event->read_format & parts[i].format)
			psym_buf_printf(out, "... %-12s : %" PRIu64 "\n", parts[i].label,
					cursor_u64(cur));
}

static void print_lost_samples(struct psym_buf *out, const struct psym_record *record,
			       struct psym_cursor *cur)
{
	const struct psym_record_layout *layout = &record->event->layout;
	bool has_id = layout->trailer_id && layout->trailer_id <= record->size;
	uint64_t id =
		has_id ? load_u64(record->data + record->size - layout->trailer_id, cur->swap) :
			 UINT64_MAX;
	psym_buf_printf(out, ": id:%" PRIu64 ": lost samples :%" PRIu64 "%s\n", id, cursor_u64(cur),
			record->misc & PERF_MISC_LOST_SAMPLES_FILTERED ? " (BPF)" : "");
}

static void print_meaning(struct psym_buf *out, const struct psym_header *header,
			  const struct psym_placed_record *placed)
{
	const struct psym_record *record = placed->record;
	struct psym_cursor cur = record_body(header, record);
	// Without an event it is a sample that cannot be used, or one of perf's own records.
	switch (record->event ? record->type : 0) {
	case PERF_RECORD_SAMPLE:
		psym_dump_sample(out, header, placed->resolver->arch, record);
		break;
	case PERF_RECORD_CALLCHAIN_DEFERRED:
		psym_dump_deferred(out, header, record);
		break;
	case PERF_RECORD_READ:
		print_read(out, record, &cur);
		break;
	case PERF_RECORD_LOST:
		psym_buf_printf(out, ": id:%" PRIu64, cursor_u64(&cur));
		psym_buf_printf(out, ": lost:%" PRIu64 "\n", cursor_u64(&cur));
		break;
	case PERF_RECORD_LOST_SAMPLES:
		print_lost_samples(out, record, &cur);
		break;
	default:
		if (!psym_print_record_details(out, header, placed))
			buf_string(out, ": unhandled!\n");
	}
}

void psym_dump_record(struct psym_buf *out, const struct psym_header *header,
		      const struct psym_placed_record *placed)
{
	const struct psym_stored_record *stored = stored_record_of(placed->record);
	struct psym_placed_record announced = *placed;
	const struct psym_record *record = announced.record = &stored->record;
	// perf counts a pipe's offsets from its first record.
	uint64_t offset = stored->offset - (header->streamed ? PERF_PIPE_HEADER_SIZE : 0);
	psym_buf_printf(out, "\n%#" PRIx64 "@", offset);
	psym_escape_text(out, header->streamed ? "pipe" : stored->file);
	psym_buf_printf(out, " [%#x]: event: %u\n", record->size, record->type);
	print_bytes(out, record);
	print_cpu_and_time(out, header, stored);
	psym_buf_printf(out, "%#" PRIx64 " [%#x]: ", offset, record->size);
	print_record_name(out, record);
	print_meaning(out, header, &announced);
}

void psym_dump_owner(struct psym_buf *out, const struct psym_store *store,
		     const struct psym_resolved *resolved)
{
	buf_string(out, " ... thread: ");
	psym_escape_text(out, resolved->comm);
	psym_buf_printf(out, ":%d\n ...... dso: ", resolved->sample.tid);
	if (resolved->own.frame->place.object)
		psym_print_object_file(out, store, resolved->own.frame);
	else if (resolved->sample.cpumode == PERF_CPUMODE_HYPERVISOR)
		buf_string(out, "[hypervisor]");
	else
		buf_string(out, "<not found>");
	buf_char(out, '\n');
}
