#include "perfdata/read/scan.h"

#include <inttypes.h>

#include "perfdata/read/resync.h"

enum {
	TRACING_DATA_LIMIT = 256 << 20,
	GLIMPSE_BYTES = 4096, // from one sample of the preview to the next
};

// What ends a step.
enum stop { STOP_NONE, STOP_HUNGRY, STOP_ROUND, STOP_COMPRESSED };

static bool swapped(const struct psym_scanner *scanner)
{
	return scanner->preamble->header.swap;
}

static struct psym_span unused_bytes(const struct psym_input *input)
{
	return (struct psym_span){ input->pos, input_left(input) };
}

// One warning is enough: damage seldom comes alone.
static void warn_at(struct psym_scanner *scanner, const struct psym_source *source,
		    const char *what)
{
	if (!scanner->warned_of_damage)
		psym_warn(scanner->diag,
			  "%s: %s at offset %" PRIu64 "; the intact records are used",
			  source->stored.input.name, what, input_offset(&source->stored.input));
	scanner->warned_of_damage = true;
}

static void start_search(struct psym_scanner *scanner, struct psym_source *source,
			 struct psym_scan_state *track)
{
	warn_at(scanner, source,
		track == &source->stored ? "damaged record" : "damaged compressed record");
	track->input.pos++;
	track->searching = true;
}

static void continue_search(const struct psym_scanner *scanner, struct psym_scan_state *track)
{
	struct psym_span bytes = unused_bytes(&track->input);
	size_t skipped;
	track->searching =
		!psym_find_records(bytes, bytes.size, swapped(scanner), track->drained, &skipped);
	track->input.pos += skipped;
}

// Whether other records start inside the `size` bytes that the one at `data` claims.
static bool swallows_records(const struct psym_scanner *scanner, const struct psym_input *input,
			     const uint8_t *data, size_t size)
{
	struct psym_span after = { data + 1, (size_t)(input->end - data) - 1 };
	size_t offset;
	return psym_find_records(after, size - 1, swapped(scanner), true, &offset);
}

static NOINLINE void count_unusual(struct psym_scanner *scanner, const uint8_t *data, uint32_t size)
{
	struct psym_cursor cur = cursor_of((struct psym_span){ data, size }, swapped(scanner));
	uint32_t type = cursor_u32(&cur);
	uint16_t misc = cursor_u16(&cur);
	cursor_skip(&cur, 2);
	if (type == PERF_RECORD_SAMPLE) {
		scanner->stats->unusable_samples++;
	} else if (type == PERF_RECORD_LOST) {
		cursor_skip(&cur, 8);
		scanner->stats->lost_records += cursor_u64(&cur);
	} else if (type == PERF_RECORD_LOST_SAMPLES && !(misc & PERF_MISC_LOST_SAMPLES_FILTERED)) {
		scanner->stats->lost_samples += cursor_u64(&cur);
	}
}

static NOINLINE bool preview(struct psym_scanner *scanner, struct psym_scanned_chunk *stretch,
			     const uint8_t *data, uint32_t size)
{
	scanner->since_glimpse %= GLIMPSE_BYTES;
	return psym_preview_add(&stretch->preview, scanner->preamble, data, size);
}

// Finds one run of the kernel's records, if one starts here. False without memory.
static bool scan_run(struct psym_scanner *scanner, struct psym_source *source,
		     struct psym_scan_state *track, struct psym_scanned_chunk *stretch)
{
	struct psym_input *input = &track->input;
	const uint8_t *pos = input->pos, *end = input->end, *last = NULL;
	struct psym_run run = { .pos = pos, .block = input->block };
	uint64_t last_time = 0;
	bool swap = swapped(scanner);
	while (end - pos >= PERF_RECORD_HEADER_SIZE) {
		uint32_t type = load_u32(pos, swap);
		uint16_t size = load_u16(pos + 6, swap);
		if (type - 1 >= PERF_RECORD_LAST_OF_KERNEL || size < PERF_RECORD_HEADER_SIZE ||
		    size > end - pos)
			break;
		struct psym_record record;
		header_builder_describe(scanner->preamble, pos, size, &record);
		prefetch_records(pos, size);
		uint64_t time = header_builder_sort_time(scanner->preamble, &record);
		if (time < last_time)
			break;
		if (!last)
			run.time = time;
		if (unlikely(type != PERF_RECORD_SAMPLE || !record.event))
			count_unusual(scanner, pos, size);
		if (unlikely(type != PERF_RECORD_SAMPLE ||
			     (scanner->since_glimpse += size) >= GLIMPSE_BYTES) &&
		    !preview(scanner, stretch, pos, size))
			return false;
		scanner->stats->records[type]++;
		last_time = time;
		last = pos;
		pos += size;
	}
	input->pos = run.end = pos;
	// Where a record leads to nonsense, it may be its own size that is damaged.
	if (last && end - pos >= PERF_RECORD_HEADER_SIZE && !is_record_header(pos, swap) &&
	    swallows_records(scanner, input, last, (size_t)(pos - last))) {
		scanner->stats->records[load_u32(last, swap) % PSYM_RECORD_TYPES]--;
		input->pos = run.end = last;
		start_search(scanner, source, track);
	}
	if (run.pos == run.end)
		return true;
	if (!vector_push(&stretch->runs, run))
		return false;
	run.block->holders++;
	stretch->latest = max_u64(stretch->latest, last_time);
	return true;
}

static bool is_compressed(uint32_t type)
{
	return type == PERF_RECORD_COMPRESSED || type == PERF_RECORD_COMPRESSED2;
}

// `body` may have been cut short.
static void start_inflating(struct psym_source *source, uint32_t type, struct psym_cursor body)
{
	uint64_t size = type == PERF_RECORD_COMPRESSED2 ? cursor_u64(&body) : UINT64_MAX;
	struct psym_input *input = &source->inflated.input;
	input->kind = PSYM_INPUT_ZSTD;
	input->name = source->stored.input.name;
	input->compressed = cursor_span(&body, min_u64(size, cursor_left(&body)));
	source->inflating = true;
}

static bool header_is_open(const struct psym_scanner *scanner)
{
	return !scanner->header_closed && !scanner->stats->records[PERF_RECORD_SAMPLE];
}

// Passes over what follows a record beyond its stated size, and keeps it if it is the tracing data.
static struct psym_error *take_payload(struct psym_scanner *scanner, struct psym_source *source,
				       uint32_t type, uint64_t size)
{
	bool keep = type == PERF_RECORD_TRACING_DATA && header_is_open(scanner);
	if (keep && size > TRACING_DATA_LIMIT)
		return psym_errorf(PSYM_ERROR_LIMIT, "%s: more than %d MiB of tracepoint formats",
				   source->stored.input.name, TRACING_DATA_LIMIT >> 20);
	AUTO_BUF copy = { 0 };
	bool whole;
	struct psym_error *err = psym_input_take(&source->stored.input, scanner->blocks, size,
						 keep ? &copy : NULL, &whole);
	if (err)
		return err;
	if (!whole && !source->unfinished)
		source->unfinished = "cut short";
	if (!copy.data)
		return NULL;
	const uint8_t *kept = psym_arena_copy(&scanner->preamble->arena, copy.data, copy.size);
	if (!kept || copy.failed)
		return psym_out_of_memory();
	psym_header_builder_set_feature(scanner->preamble, PERF_FEATURE_TRACING_DATA,
					(struct psym_span){ kept, copy.size });
	return NULL;
}

// Acts on a record that perf wrote, or one of an unknown type.
static struct psym_error *scan_other(struct psym_scanner *scanner, struct psym_source *source,
				     struct psym_span record, enum stop *ret_stop)
{
	uint32_t type = load_u32(record.data, swapped(scanner));
	struct psym_cursor body = cursor_at(record, PERF_RECORD_HEADER_SIZE, swapped(scanner));
	if (!psym_record_name(type)) {
		scanner->stats->unknown_records++;
		return NULL;
	}
	scanner->stats->records[type]++;
	if (type == PERF_RECORD_FINISHED_ROUND) {
		*ret_stop = STOP_ROUND;
		return NULL;
	}
	if (source->inflating) // perf compresses only what the kernel wrote
		return NULL;
	if (is_compressed(type)) {
		start_inflating(source, type, body);
		*ret_stop = STOP_COMPRESSED;
		return NULL;
	}
	if (type == PERF_RECORD_TRACING_DATA)
		return take_payload(scanner, source, type, cursor_u32(&body));
	if (type == PERF_RECORD_AUXTRACE) {
		if (!scanner->warned_of_aux)
			psym_warn(scanner->diag,
				  "%s: its AUX trace is skipped; only samples are read",
				  source->stored.input.name);
		scanner->warned_of_aux = true;
		return take_payload(scanner, source, type, cursor_u64(&body));
	}
	return header_is_open(scanner) ?
		       psym_header_builder_add_record(scanner->preamble, type, record) :
		       NULL;
}

// The last record of a track lacks some of its bytes: either it was cut, or its size is damaged.
static enum stop scan_partial(struct psym_scanner *scanner, struct psym_source *source,
			      struct psym_scan_state *track)
{
	struct psym_span rest = unused_bytes(&track->input);
	struct psym_cursor cur = cursor_of(rest, swapped(scanner));
	uint32_t type = cursor_u32(&cur);
	// zstd stores what it cannot shrink as it is, records and all.
	if (!is_compressed(type) &&
	    swallows_records(scanner, &track->input, rest.data, rest.size)) {
		start_search(scanner, source, track);
		return STOP_NONE;
	}
	// perf does not flush what zstd holds back when its last record is full.
	const char *cause = source->inflating ? "cut short, as perf record -z can leave it," :
						"cut short";
	warn_at(scanner, source, source->unfinished ? source->unfinished : cause);
	track->input.pos = track->input.end;
	if (source->inflating || !is_compressed(type))
		return STOP_HUNGRY;
	cursor_skip(&cur, 4);
	start_inflating(source, type, cur);
	return STOP_COMPRESSED;
}

// Uses up some of the track's bytes, or says why not.
static struct psym_error *scan_next(struct psym_scanner *scanner, struct psym_source *source,
				    struct psym_scan_state *track,
				    struct psym_scanned_chunk *stretch, enum stop *ret_stop)
{
	struct psym_input *input = &track->input;
	if (track->searching && input_left(input))
		continue_search(scanner, track);
	if (track->searching || !input_left(input)) {
		*ret_stop = STOP_HUNGRY;
		return NULL;
	}
	bool swap = swapped(scanner), has_header = input_left(input) >= PERF_RECORD_HEADER_SIZE;
	if (has_header && !is_record_header(input->pos, swap)) {
		start_search(scanner, source, track);
		return NULL;
	}
	struct psym_span record = { input->pos,
				    has_header ? load_u16(input->pos + 6, swap) : SIZE_MAX };
	if (record.size > input_left(input)) {
		*ret_stop = track->drained ? scan_partial(scanner, source, track) : STOP_HUNGRY;
		return NULL;
	}
	if (load_u32(record.data, swap) <= PERF_RECORD_LAST_OF_KERNEL)
		return scan_run(scanner, source, track, stretch) ? NULL : psym_out_of_memory();
	input->pos += record.size;
	return scan_other(scanner, source, record, ret_stop);
}

// Gets more bytes for a track that has used up what it can, or turns to the other track.
static struct psym_error *feed(struct psym_scanner *scanner, struct psym_source *source,
			       struct psym_scan_state *track)
{
	if (!track->drained) {
		bool added;
		struct psym_error *err = psym_input_fill(&track->input, scanner->blocks, &added);
		if (err || added)
			return err;
		if (track->input.broken)
			warn_at(scanner, source, "damaged compressed record");
		if (source->inflating)
			source->inflating = false;
		else
			track->drained = true;
	} else if (!source->inflated.drained) {
		// Now that no more can come, the rest of what was inflated is judged.
		source->inflated.drained = source->inflating = true;
	} else {
		if (source->unfinished)
			warn_at(scanner, source, source->unfinished);
		source->ended = true;
		psym_source_close(source, scanner->blocks);
	}
	return NULL;
}

struct psym_error *psym_scan_step(struct psym_scanner *scanner, struct psym_source *source,
				  struct psym_scanned_chunk *stretch)
{
	struct psym_error *err = NULL;
	uint64_t start = input_offset(&source->stored.input);
	if (source->hungry)
		err = feed(scanner, source,
			   source->inflating ? &source->inflated : &source->stored);
	struct psym_scan_state *track = source->inflating ? &source->inflated : &source->stored;
	enum stop stop = STOP_NONE;
	while (!err && !source->ended && stop == STOP_NONE)
		err = scan_next(scanner, source, track, stretch, &stop);
	source->hungry = stop == STOP_HUNGRY;
	stretch->stored_size = input_offset(&source->stored.input) - start;
	stretch->ends_round = stop == STOP_ROUND;
	return err;
}

void psym_source_close(struct psym_source *source, struct psym_blocks *blocks)
{
	psym_input_close(&source->stored.input, blocks);
	psym_input_close(&source->inflated.input, blocks);
}
