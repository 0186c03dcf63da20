// Writes each event's stacks, and when they were sampled, for readEvent() in web/profile.js.
//
// A series is one stack in one thread, or on one side of a diff. It has a cell for each step of
// time with samples. The series come in the call tree's preorder, as numbers:
//
//	series  shared, added, that many sites, thread or side, count of cells, the cells
//	cell    4 * (steps since the last cell) + 2 * (weight follows) + (samples follow),
//	        [samples], [weight]
//
// `shared` is how many sites the stack has in common with the one before. Unless they follow, a
// cell has one sample, and each sample weighs as much as in the last cell that gave its weight.
// A cell without samples, such as a wait that none was taken of, weighs like one.
// A number is a run of Base64 digits with five bits each, lowest first, and a sixth that says that
// more follow. So most cells take two or three bytes.
#include "base/hash.h"
#include "base/sort.h"
#include "model/events.h"
#include "output/flamegraph/page.h"

enum { FLUSH_SIZE = 1 << 18, STEP_LIMIT = 1 << 17, CELL_LIMIT = 4000000 };

struct timescale {
	uint64_t step_ns, count;
};

struct cell {
	uint64_t step; // counted from the start
	struct psym_weight weight;
};

struct event_writer {
	struct psym_page *page;
	const struct psym_profile_event *event;
	struct psym_paths paths;
	uint64_t step_ns; // 0 if the samples have no time
	uint64_t least_weight, draws; // for thin_cells()
	VECTOR(struct cell) cells; // of one series
	uint64_t period, node_count, cell_count;
};

static void free_writer(struct event_writer *writer)
{
	psym_paths_free(&writer->paths);
	vector_free(&writer->cells);
}

static void write_number(struct psym_buf *out, uint64_t value)
{
	static const char digits[] =
		"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
	char *to = buf_reserve(out, 64 / 5 + 1);
	if (!to)
		return;
	for (; value >= 32; value >>= 5)
		*to++ = digits[32 | (value & 31)];
	*to++ = digits[value];
	buf_commit(out, to);
}

static bool is_shown(const struct psym_page *page, uint32_t id)
{
	const struct psym_profile_event *event = &page->profile->events.data[id];
	return page->graph->counterparts ?
		       event_is_compared(event) :
		       event->total.samples || id == psym_profile_main_event(page->profile);
}

// What an event's samples are of: "running" code, "waiting" threads, or "both".
static const char *measures(const struct psym_profile_event *event)
{
	return !event->is_time			       ? "running" :
	       starts_with(event->name, "offcpu-time") ? "waiting" :
	       starts_with(event->name, "wall-time")   ? "both" :
							 "running";
}

// When the event's last sample or wait ends, or 0 if its samples have no true time: perf stamps the
// sums of its off-CPU program with a time that comes after all others.
static uint64_t end_of(const struct psym_profile *profile, const struct psym_profile_event *event)
{
	uint64_t end = 0;
	bool has_time = false, has_lengths = strcmp(measures(event), "running") != 0;
	vector_for_each(row, &event->rows) {
		if (row->time > INT64_MAX)
			return 0;
		uint64_t length = has_lengths ? row->weight.period : 0;
		end = max_u64(end, add_saturated(row_elapsed(profile, row), max_u64(length, 1)));
		has_time |= row->time != 0;
	}
	return has_time ? min_u64(end, INT64_MAX) : 0;
}

// False without memory.
static bool gather_cells(struct event_writer *writer, const struct psym_path *path)
{
	writer->cells.count = 0;
	uint32_t id = path->row;
	do {
		const struct psym_profile_row *row = &writer->event->rows.data[id];
		uint64_t elapsed = row_elapsed(writer->page->profile, row);
		struct cell cell = { writer->step_ns ? elapsed / writer->step_ns : 0, row->weight };
		if (!vector_push(&writer->cells, cell))
			return false;
		id = writer->paths.next_rows[id];
	} while (id != path->row);

	struct cell *cells = writer->cells.data, *last = cells;
	if (writer->cells.count > 1 &&
	    !psym_sort_by_key(cells, writer->cells.count, sizeof(*cells)))
		return false;
	for (const struct cell *cell = cells + 1; cell < cells + writer->cells.count; cell++)
		if (cell->step == last->step)
			weight_add(&last->weight, cell->weight);
		else
			*++last = *cell;
	writer->cells.count = (size_t)(last + 1 - cells);
	return true;
}

// An event with too many samples for a page that opens quickly is thinned to about half the limit.
static uint64_t least_weight_of(const struct psym_profile_event *event)
{
	uint64_t whole = drawn_weight(event, event->total);
	return event->total.samples > CELL_LIMIT ? whole / (CELL_LIMIT / 2) : 0;
}

// Joins each run of light cells into one, at the time of a member that is drawn by weight. That
// keeps the series' sum, and is right on average in any range; longer steps would hide a burst.
static void thin_cells(struct event_writer *writer)
{
	struct cell *last = writer->cells.data;
	for (const struct cell *cell = last + 1; cell <= vector_last(&writer->cells); cell++) {
		uint64_t before = drawn_weight(writer->event, last->weight);
		uint64_t more = drawn_weight(writer->event, cell->weight);
		if (before >= writer->least_weight || more >= writer->least_weight) {
			*++last = *cell;
			continue;
		}
		if (more && hash_u64(++writer->draws) % (before + more) < more)
			last->step = cell->step;
		weight_add(&last->weight, cell->weight);
	}
	writer->cells.count = (size_t)(last + 1 - writer->cells.data);
}

static void write_cells(struct event_writer *writer)
{
	struct psym_buf *out = &writer->page->out;
	uint64_t last = 0;
	write_number(out, writer->cells.count);
	vector_for_each(cell, &writer->cells) {
		uint64_t samples = cell->weight.samples,
			 weight = drawn_weight(writer->event, cell->weight);
		bool is_unusual = weight != max_u64(samples, 1) * writer->period;
		write_number(out,
			     4 * (cell->step - last) + 2 * (uint64_t)is_unusual + (samples != 1));
		if (samples != 1)
			write_number(out, samples);
		if (is_unusual)
			write_number(out, weight);
		if (is_unusual)
			writer->period = weight / max_u64(samples, 1);
		last = cell->step;
	}
	writer->cell_count += writer->cells.count;
}

// Outside a diff, the name of its thread is a stack's first site.
static void write_stack(struct event_writer *writer, const struct psym_path *path)
{
	struct psym_page *page = writer->page;
	bool has_root = !page->graph->counterparts;
	bool opens_root = has_root &&
			  (path == writer->paths.items.data || path->group != path[-1].group);
	uint32_t added = path->length - path->shared + opens_root;
	write_number(&page->out, path->shared + (has_root && !opens_root));
	write_number(&page->out, added);
	if (opens_root)
		write_number(&page->out, page->site_count + path->group);
	for (uint32_t depth = path->shared; depth < path->length; depth++)
		write_number(&page->out, path_key(&writer->paths, path, depth));
	write_number(&page->out, path->leaf);
	writer->node_count += added;
}

static bool write_series(struct event_writer *writer)
{
	enum { AHEAD = 8 };
	struct psym_page *page = writer->page;
	const struct psym_paths *paths = &writer->paths;
	json_open(&page->out, "numbers", '"');
	vector_for_each(path, &paths->items) {
		paths_prefetch(paths, path);
		if (path + AHEAD < paths->items.data + paths->items.count) {
			__builtin_prefetch(&writer->event->rows.data[path[AHEAD].row].weight);
			__builtin_prefetch(&paths->next_rows[path[AHEAD].row]);
		}
		if (!gather_cells(writer, path))
			return false;
		if (writer->least_weight)
			thin_cells(writer);
		write_stack(writer, path);
		write_cells(writer);
		if (page->out.size >= FLUSH_SIZE)
			psym_page_flush(page);
	}
	json_close(&page->out, '"');
	json_unsigned(&page->out, "nodeCount", writer->node_count);
	json_unsigned(&page->out, "seriesCount", paths->items.count);
	json_unsigned(&page->out, "cellCount", writer->cell_count);
	return true;
}

static bool tag_side(void *page, const struct psym_profile_row *row, struct psym_path *path)
{
	path->leaf = row_context(((struct psym_page *)page)->profile, row)->input;
	return true;
}

static bool write_event(struct psym_page *page, uint32_t id, struct timescale time, bool timed)
{
	const struct psym_profile_event *event = &page->profile->events.data[id];
	CLEANUP(free_writer)
	struct event_writer writer = { page, event, .step_ns = timed ? time.step_ns : 0,
				       .least_weight = timed ? least_weight_of(event) : 0 };
	struct psym_selection selection = psym_selection_of(id);
	struct psym_path_query query = { &selection, page->site_keys, psym_merged_threads_tag,
					 &page->threads, .with_rows = true };
	if (page->graph->counterparts) {
		query.tag = tag_side;
		query.context = page;
	}
	if (!psym_paths_init(&writer.paths, page->profile, &query))
		return false;
	json_line(&page->out);
	json_open(&page->out, NULL, '{');
	psym_page_string(page, "name", event->name);
	json_bool(&page->out, "isTime", event->is_time && event->total.period);
	json_string(&page->out, "measures", measures(event));
	json_bool(&page->out, "timed", timed);
	json_bool(&page->out, "thinned", writer.least_weight);
	bool written = write_series(&writer);
	json_close(&page->out, '}');
	return written;
}

void psym_page_write_events(struct psym_page *page)
{
	const struct psym_profile *profile = page->profile;
	AUTO_FREE uint64_t *ends = calloc(profile->events.count + 1, sizeof(*ends));
	page->out.failed |= !ends;
	uint64_t end = 1;
	for (uint32_t id = 0; ends && profile->options.time_quantum && id < profile->events.count;
	     id++)
		end = max_u64(end, ends[id] = end_of(profile, &profile->events.data[id]));
	struct timescale time = { max_u64(profile->options.time_quantum, 1) };
	while (end / time.step_ns >= STEP_LIMIT)
		time.step_ns *= 2;
	time.count = (end - 1) / time.step_ns + 1;

	json_line(&page->out);
	json_open(&page->out, "time", '{');
	json_unsigned(&page->out, "step", time.step_ns);
	json_unsigned(&page->out, "count", time.count);
	json_close(&page->out, '}');
	json_open(&page->out, "events", '[');
	for (uint32_t id = 0; ends && id < profile->events.count; id++)
		if (is_shown(page, id) && !write_event(page, id, time, ends[id]))
			page->out.failed = true;
	json_close(&page->out, ']');
}
