// Walks a part's records once: stored ones, and those that its compressed records hold.
#include "perfdata/read/scan.h"

#include <inttypes.h>

#include "perfdata/read/resync.h"
#include "perfdata/read/stored.h"

enum {
	TRACING_DATA_LIMIT = 256 << 20,
	HINT_BYTES = 4096, // from one sample of the preview to the next
};

// What ends a step.
enum stop { STOP_NONE, STOP_NEEDS_BYTES, STOP_ROUND, STOP_COMPRESSED };

static bool swapped(const struct psym_scanner *scanner)
{
	return scanner->builder->header.swap;
}

static struct psym_span unused_bytes(const struct psym_input *input)
{
	return (struct psym_span){ input->pos, input_left(input) };
}

// One warning is enough: damage seldom comes alone.
static void warn_at(struct psym_scanner *scanner, const struct psym_part_scan *scan,
		    const char *what)
{
	if (!scanner->warned_of_damage && !scanner->stopped)
		psym_warn(scanner->diag,
			  "%s: %s at offset %" PRIu64 "; the intact records are used",
			  scan->stored.input.name, what, input_offset(&scan->stored.input));
	scanner->warned_of_damage = true;
}

static void start_search(struct psym_scanner *scanner, struct psym_part_scan *scan,
			 struct psym_scan_state *state)
{
	warn_at(scanner, scan,
		state == &scan->stored ? "damaged record" : "damaged compressed record");
	state->input.pos++;
	state->searching = true;
}

static void continue_search(const struct psym_scanner *scanner, struct psym_scan_state *state)
{
	struct psym_span bytes = unused_bytes(&state->input);
	size_t skipped;
	state->searching =
		!psym_find_records(bytes, bytes.size, swapped(scanner), state->drained, &skipped);
	state->input.pos += skipped;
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

static NOINLINE bool preview(struct psym_scanner *scanner, struct psym_scanned_chunk *chunk,
			     const uint8_t *data, uint32_t size)
{
	scanner->since_hint %= HINT_BYTES;
	return psym_preview_add(&chunk->preview, scanner->builder, data, size);
}

// The records from `pos` up to where the input stands, whose sizes have been checked.
static NOINLINE bool announce(struct psym_scanner *scanner, const struct psym_part_scan *scan,
			      const struct psym_input *input, const uint8_t *pos,
			      struct psym_scanned_chunk *chunk)
{
	for (size_t left, size; (left = (size_t)(input->pos - pos)) >= PERF_RECORD_HEADER_SIZE;
	     pos += size) {
		size = load_u16(pos + 6, swapped(scanner));
		if (size < PERF_RECORD_HEADER_SIZE || size > left) // the file was rewritten
			break;
		uint64_t offset = input == &scan->stored.input ? input_offset(input) - left :
								 scan->compressed_offset;
		if (!psym_stored_add(scanner, chunk, (struct psym_span){ pos, size },
				     scan->stored.input.name, offset))
			return false;
	}
	return true;
}

// Finds one run of the kernel's records, if one starts here. False without memory.
static bool scan_run(struct psym_scanner *scanner, struct psym_part_scan *scan,
		     struct psym_scan_state *state, struct psym_scanned_chunk *chunk)
{
	struct psym_input *input = &state->input;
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
		header_builder_describe(scanner->builder, pos, size, &record);
		prefetch_records(pos, size);
		uint64_t time = header_builder_sort_time(scanner->builder, &record);
		if (time < last_time)
			break;
		if (!last)
			run.time = time;
		if (unlikely(type != PERF_RECORD_SAMPLE || !record.event))
			count_unusual(scanner, pos, size);
		if (unlikely(type != PERF_RECORD_SAMPLE ||
			     (scanner->since_hint += size) >= HINT_BYTES) &&
		    !preview(scanner, chunk, pos, size))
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
		start_search(scanner, scan, state);
	}
	if (run.pos == run.end)
		return true;
	chunk->latest = max_u64(chunk->latest, last_time);
	if (unlikely(scanner->announces))
		return announce(scanner, scan, input, run.pos, chunk);
	if (!vector_push(&chunk->runs, run))
		return false;
	run.block->holders++;
	return true;
}

static bool is_compressed(uint32_t type)
{
	return type == PERF_RECORD_COMPRESSED || type == PERF_RECORD_COMPRESSED2;
}

// `body` may have been cut short.
static void start_inflating(struct psym_part_scan *scan, uint32_t type, struct psym_cursor body)
{
	uint64_t size = type == PERF_RECORD_COMPRESSED2 ? cursor_u64(&body) : UINT64_MAX;
	struct psym_input *input = &scan->inflated.input;
	if (input->kind != PSYM_INPUT_ZSTD)
		*input = input_of_zstd(scan->stored.input.name);
	input->compressed = cursor_span(&body, min_u64(size, cursor_left(&body)));
	scan->inflating = true;
}

static bool header_is_open(const struct psym_scanner *scanner)
{
	return !scanner->header_closed && !scanner->stats->records[PERF_RECORD_SAMPLE];
}

static struct psym_error *keep_tracing_data(struct psym_scanner *scanner, struct psym_span data)
{
	const uint8_t *kept = psym_arena_copy(&scanner->builder->arena, data.data, data.size);
	if (!kept)
		return psym_out_of_memory();
	psym_header_builder_set_feature(scanner->builder, PERF_FEATURE_TRACING_DATA,
					(struct psym_span){ kept, data.size });
	return NULL;
}

// Passes over what follows a record beyond its stated size, and keeps it if it is the tracing data.
static struct psym_error *take_payload(struct psym_scanner *scanner, struct psym_part_scan *scan,
				       uint32_t type, uint64_t size)
{
	bool keep = type == PERF_RECORD_TRACING_DATA && header_is_open(scanner);
	if (keep && size > TRACING_DATA_LIMIT)
		return psym_errorf(PSYM_ERROR_LIMIT, "%s: more than %d MiB of tracepoint formats",
				   scan->stored.input.name, TRACING_DATA_LIMIT >> 20);
	AUTO_BUF copy = { 0 };
	bool whole;
	struct psym_error *err = psym_input_take(&scan->stored.input, scanner->blocks, size,
						 keep ? &copy : NULL, &whole);
	if (err)
		return err;
	if (!whole && !scan->unfinished)
		scan->unfinished = "cut short";
	if (copy.failed)
		return psym_out_of_memory();
	return copy.data ? keep_tracing_data(scanner, buf_span(&copy)) : NULL;
}

// perf puts the data behind the record, and older simpleperf inside it.
static struct psym_error *take_tracing_data(struct psym_scanner *scanner,
					    struct psym_part_scan *scan, struct psym_cursor *body)
{
	enum { PERFS_PADDING = 4 };
	uint32_t size = cursor_u32(body);
	if (cursor_left(body) <= PERFS_PADDING || cursor_left(body) < size)
		return take_payload(scanner, scan, PERF_RECORD_TRACING_DATA, size);
	return header_is_open(scanner) ? keep_tracing_data(scanner, cursor_span(body, size)) : NULL;
}

// Acts on a record that perf wrote, or one of an unknown type.
static struct psym_error *scan_other(struct psym_scanner *scanner, struct psym_part_scan *scan,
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
	if (scan->inflating) // perf compresses only what the kernel wrote
		return NULL;
	if (is_compressed(type)) {
		start_inflating(scan, type, body);
		*ret_stop = STOP_COMPRESSED;
		return NULL;
	}
	if (type == PERF_RECORD_TRACING_DATA)
		return take_tracing_data(scanner, scan, &body);
	if (type == PERF_RECORD_AUXTRACE) {
		if (!scanner->warned_of_aux)
			psym_warn(scanner->diag,
				  "%s: its AUX trace is skipped; only samples are read",
				  scan->stored.input.name);
		scanner->warned_of_aux = true;
		return take_payload(scanner, scan, type, cursor_u64(&body));
	}
	return header_is_open(scanner) ?
		       psym_header_builder_add_record(scanner->builder, type, record) :
		       NULL;
}

// The last record of an input lacks some of its bytes: either it was cut, or its size is damaged.
static enum stop scan_partial(struct psym_scanner *scanner, struct psym_part_scan *scan,
			      struct psym_scan_state *state)
{
	struct psym_span rest = unused_bytes(&state->input);
	struct psym_cursor cur = cursor_of(rest, swapped(scanner));
	uint32_t type = cursor_u32(&cur);
	// zstd stores what it cannot shrink as it is, records and all.
	if (!is_compressed(type) &&
	    swallows_records(scanner, &state->input, rest.data, rest.size)) {
		start_search(scanner, scan, state);
		return STOP_NONE;
	}
	// perf does not flush what zstd holds back when its last record is full.
	const char *cause = scan->inflating ? "cut short, as perf record -z can leave it," :
					      "cut short";
	warn_at(scanner, scan, scan->unfinished ? scan->unfinished : cause);
	state->input.pos = state->input.end;
	if (scan->inflating || !is_compressed(type))
		return STOP_NEEDS_BYTES;
	scan->compressed_offset = input_offset(&state->input) - rest.size;
	cursor_skip(&cur, 4);
	start_inflating(scan, type, cur);
	return STOP_COMPRESSED;
}

// Uses up some of the input's bytes, or says why not.
static struct psym_error *scan_next(struct psym_scanner *scanner, struct psym_part_scan *scan,
				    struct psym_scan_state *state, struct psym_scanned_chunk *chunk,
				    enum stop *ret_stop)
{
	struct psym_input *input = &state->input;
	if (state->searching && input_left(input))
		continue_search(scanner, state);
	if (state->searching || !input_left(input)) {
		*ret_stop = STOP_NEEDS_BYTES;
		return NULL;
	}
	bool swap = swapped(scanner), has_header = input_left(input) >= PERF_RECORD_HEADER_SIZE;
	if (has_header && !is_record_header(input->pos, swap)) {
		start_search(scanner, scan, state);
		return NULL;
	}
	struct psym_span record = { input->pos,
				    has_header ? load_u16(input->pos + 6, swap) : SIZE_MAX };
	if (record.size > input_left(input)) {
		*ret_stop = state->drained ? scan_partial(scanner, scan, state) : STOP_NEEDS_BYTES;
		return NULL;
	}
	if (load_u32(record.data, swap) <= PERF_RECORD_LAST_OF_KERNEL)
		return scan_run(scanner, scan, state, chunk) ? NULL : psym_out_of_memory();
	input->pos += record.size;
	if (is_compressed(load_u32(record.data, swap)))
		scan->compressed_offset = input_offset(&scan->stored.input) - record.size;
	else if (scanner->announces && !announce(scanner, scan, input, record.data, chunk))
		return psym_out_of_memory();
	return scan_other(scanner, scan, record, ret_stop);
}

// Gets more bytes for an input that has used up what it can, or turns to the other input.
static struct psym_error *refill(struct psym_scanner *scanner, struct psym_part_scan *scan,
				 struct psym_scan_state *state)
{
	if (!state->drained) {
		bool added;
		struct psym_error *err = psym_input_fill(&state->input, scanner->blocks, &added);
		if (err || added)
			return err;
		if (state->input.broken)
			warn_at(scanner, scan, "damaged compressed record");
		if (scan->inflating)
			scan->inflating = false;
		else
			state->drained = true;
	} else if (!scan->inflated.drained) {
		// Now that no more can come, the rest of what was inflated is judged.
		scan->inflated.drained = scan->inflating = true;
	} else {
		if (scan->unfinished)
			warn_at(scanner, scan, scan->unfinished);
		scan->ended = true;
		psym_part_scan_close(scan, scanner->blocks);
	}
	return NULL;
}

struct psym_error *psym_scan_step(struct psym_scanner *scanner, struct psym_part_scan *scan,
				  struct psym_scanned_chunk *chunk)
{
	struct psym_error *err = NULL;
	uint64_t start = input_offset(&scan->stored.input);
	if (scanner->stopped)
		scan->ended = true;
	else if (scan->needs_bytes)
		err = refill(scanner, scan, scan->inflating ? &scan->inflated : &scan->stored);
	struct psym_scan_state *state = scan->inflating ? &scan->inflated : &scan->stored;
	enum stop stop = STOP_NONE;
	while (!err && !scan->ended && stop == STOP_NONE)
		err = scan_next(scanner, scan, state, chunk, &stop);
	scan->needs_bytes = stop == STOP_NEEDS_BYTES;
	chunk->stored_size = input_offset(&scan->stored.input) - start;
	chunk->ends_round = stop == STOP_ROUND;
	return err;
}

void psym_part_scan_close(struct psym_part_scan *scan, struct psym_blocks *blocks)
{
	psym_input_close(&scan->stored.input, blocks);
	psym_input_close(&scan->inflated.input, blocks);
}

void psym_scanner_init(struct psym_scanner *scanner, struct psym_header_builder *builder,
		       struct psym_blocks *blocks, struct psym_reader_stats *stats,
		       const struct psym_diag *diag)
{
	*scanner = (struct psym_scanner){
		.builder = builder, .blocks = blocks, .stats = stats, .diag = diag
	};
}

void psym_scanned_chunk_clear(struct psym_scanned_chunk *chunk, struct psym_blocks *blocks)
{
	vector_for_each(run, &chunk->runs)
		psym_blocks_drop(blocks, run->block);
	psym_error_free(chunk->err);
	*chunk = (struct psym_scanned_chunk){ .runs = chunk->runs, .preview = chunk->preview };
	chunk->runs.count = chunk->preview.maps.size = chunk->preview.hints.count = 0;
}

void psym_scanned_chunk_free(struct psym_scanned_chunk *chunk, struct psym_blocks *blocks)
{
	psym_scanned_chunk_clear(chunk, blocks);
	vector_free(&chunk->runs);
	psym_buf_free(&chunk->preview.maps);
	vector_free(&chunk->preview.hints);
}

struct psym_error *psym_scan_aside(struct psym_header_builder *builder, struct psym_input records,
				   bool (*visit)(void *context,
						 const struct psym_scanned_chunk *chunk),
				   void *context)
{
	struct psym_blocks blocks;
	struct psym_reader_stats stats = { 0 };
	struct psym_scanner scanner;
	psym_blocks_init(&blocks);
	psym_scanner_init(&scanner, builder, &blocks, &stats, NULL);
	scanner.header_closed = true;
	struct psym_part_scan scan = part_scan_of(records);
	struct psym_scanned_chunk chunk = { 0 };
	struct psym_error *err = NULL;
	for (bool wanted = true; wanted && !scan.ended;) {
		err = psym_scan_step(&scanner, &scan, &chunk);
		wanted = !err && visit(context, &chunk);
		psym_scanned_chunk_clear(&chunk, &blocks);
	}
	psym_scanned_chunk_free(&chunk, &blocks);
	psym_part_scan_close(&scan, &blocks);
	psym_blocks_free(&blocks);
	return err;
}
