// The classic picture: roots at the bottom, siblings by name, and no script.
#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "model/merge.h"
#include "output/flamegraph/flamegraph.h"
#include "output/names.h"

// In pixels. The font is monospaced, so that a name's width is known without measuring it.
enum { WIDTH = 1200, MARGIN = 10, HEADING = 44, FOOTING = 34, ROW = 17, TEXT_INSET = 3 };
static const double glyph_width = 6.7, least_width = 0.2;

// A picture with more boxes than the limit is cut down towards the goal.
enum { BOX_LIMIT = 20000, BOX_GOAL = 8000, CROWDED_TITLE_LIMIT = 300 };

// The light theme of web/page.css.
static const char *const colors[PSYM_FUNCTION_KIND_COUNT] = {
	[PSYM_FUNCTION_USER] = "#fbb76a",     [PSYM_FUNCTION_JIT] = "#8bd091",
	[PSYM_FUNCTION_KERNEL] = "#8ebff1",   [PSYM_FUNCTION_MODULE] = "#c3a9ef",
	[PSYM_FUNCTION_BPF] = "#61d1c8",      [PSYM_FUNCTION_INLINED] = "#f8e596",
	[PSYM_FUNCTION_UNMAPPED] = "#cdc7c1", [PSYM_FUNCTION_TRUNCATED] = "#f49aa0",
	[PSYM_FUNCTION_BLOCKED] = "#b9d3ee",  [PSYM_FUNCTION_PREEMPTED] = "#e9c7e0",
};
static const char root_color[] = "#dce0e5";

struct box {
	const struct psym_merged_function *function; // NULL for all stacks, or for a thread's name
	const char *name;
	uint32_t row;
	uint32_t left_out; // how many frames it stands for, if it has no name
	double start, weight;
	uint64_t samples;
};

struct picture {
	const struct psym_flamegraph *graph;
	const struct psym_profile_event *event;
	struct psym_merged_threads threads;
	double total, scale;
	VECTOR(struct box) boxes;
	uint32_t rows;
	size_t title_limit;
	struct psym_buf out, shown;
};

static void free_picture(struct picture *picture)
{
	psym_merged_threads_free(&picture->threads);
	vector_free(&picture->boxes);
	psym_buf_free(&picture->out);
	psym_buf_free(&picture->shown);
}

// An open box holds the sums from before its first stack; `so_far` has those after its last.
static bool close_box(struct picture *picture, struct box box, const struct box *so_far)
{
	box.weight = so_far->weight - box.start;
	box.samples = so_far->samples - box.samples;
	if (box.weight * picture->scale < least_width)
		return true;
	picture->rows = (uint32_t)max_u64(picture->rows, box.row + 1);
	return vector_push(&picture->boxes, box);
}

// Row 0 is for all stacks, and row 1 for the names of threads.
static struct box open_box(const struct picture *picture, const struct psym_paths *paths,
			   const struct psym_path *path, uint32_t row, const struct box *so_far)
{
	struct box box = { .row = row, .start = so_far->weight, .samples = so_far->samples };
	if (row > 1)
		box.function =
			&picture->graph->functions->items.data[path_key(paths, path, row - 2)];
	box.name = row > 1 ? box.function->name :
		   row	   ? comm_as_root(picture->threads.comms.data[path->group]) :
			     "all";
	return box;
}

static bool lay_out(struct picture *picture, const struct psym_paths *paths)
{
	vector_for_each(path, &paths->items)
		picture->total += (double)drawn_weight(picture->event, path->weight);
	picture->scale = picture->total > 0 ? (WIDTH - 2 * MARGIN) / picture->total : 0;

	AUTO_FREE struct box *open = calloc((size_t)paths->longest + 2, sizeof(*open));
	if (!open)
		return false;
	struct box so_far = { 0 };
	uint32_t rows = 0;
	vector_for_each(path, &paths->items) {
		paths_prefetch(paths, path);
		uint32_t kept = !rows ? 0 : path->group != path[-1].group ? 1 : path->shared + 2;
		while (rows > kept)
			if (!close_box(picture, open[--rows], &so_far))
				return false;
		for (; rows < path->length + 2; rows++)
			open[rows] = open_box(picture, paths, path, rows, &so_far);
		so_far.weight += (double)drawn_weight(picture->event, path->weight);
		so_far.samples += path->weight.samples;
	}
	while (rows)
		if (!close_box(picture, open[--rows], &so_far))
			return false;
	return true;
}

// A tower is a run of boxes of one extent, each the only callee of the one below. Boxes were closed
// from the top down, so this gives the end of the tower whose top is `top`.
static const struct box *tower_end(const struct picture *picture, const struct box *top)
{
	const struct box *next = top + 1;
	while (next < picture->boxes.data + picture->boxes.count && next->row + 1 == next[-1].row &&
	       next->samples == top->samples)
		next++;
	return next;
}

// How many boxes a tower keeps at either end: the wider it is, the more.
static size_t kept_of(const struct picture *picture, const struct box *top, double per_pixel)
{
	return (size_t)(top->weight * picture->scale * per_pixel) + 1;
}

static size_t count_shortened(const struct picture *picture, double per_pixel)
{
	size_t count = 0;
	const struct box *top = picture->boxes.data, *all_end = top + picture->boxes.count;
	for (const struct box *end; top < all_end; top = end) {
		end = tower_end(picture, top);
		count += min_u64((size_t)(end - top), 2 * kept_of(picture, top, per_pixel) + 1);
	}
	return count;
}

// Closes the gaps that shortened towers have left. A caller comes after its callees.
static bool renumber_rows(struct picture *picture)
{
	AUTO_VECTOR(uint32_t) callers = { 0 }; // their old rows
	picture->rows = 0;
	for (struct box *box = picture->boxes.data + picture->boxes.count;
	     box-- > picture->boxes.data;) {
		while (callers.count && *vector_last(&callers) >= box->row)
			callers.count--;
		if (!vector_push(&callers, box->row))
			return false;
		box->row = (uint32_t)callers.count - 1;
		picture->rows = (uint32_t)max_u64(picture->rows, callers.count);
	}
	return true;
}

// Very deep stacks would make a file of any size, so the middle of each tall tower becomes one box.
static bool shorten_towers(struct picture *picture)
{
	if (picture->boxes.count <= BOX_LIMIT)
		return true;
	picture->title_limit = CROWDED_TITLE_LIMIT;
	double per_pixel = 16;
	while (per_pixel > 0.25 && count_shortened(picture, per_pixel) > BOX_GOAL)
		per_pixel /= 2;
	struct box *to = picture->boxes.data;
	const struct box *top = to, *all_end = top + picture->boxes.count;
	for (const struct box *end; top < all_end; top = end) {
		end = tower_end(picture, top);
		size_t height = (size_t)(end - top), kept = kept_of(picture, top, per_pixel);
		for (size_t i = 0; i < height; i++) {
			*to++ = top[i];
			if (i == kept && height > 2 * kept + 1) {
				to[-1].function = NULL;
				to[-1].left_out = (uint32_t)(height - 2 * kept);
				i = height - kept - 1;
			}
		}
	}
	picture->boxes.count = (size_t)(to - picture->boxes.data);
	return renumber_rows(picture);
}

static bool starts_character(char byte)
{
	return (byte & 0xc0) != 0x80;
}

// Writes at most `limit` characters, the last of them an ellipsis if some are left out.
static void write_text(struct picture *picture, const char *text, size_t limit)
{
	picture->shown.size = 0;
	psym_escape_text(&picture->shown, text);
	picture->out.failed |= picture->shown.failed;
	const char *shown = psym_buf_text(&picture->shown);
	size_t length = 0, written = 0;
	for (const char *at = shown; *at; at++)
		length += starts_character(*at);
	for (const char *at = shown; *at; at++) {
		if (starts_character(*at) && ++written == limit && length > limit) {
			buf_string(&picture->out, "…");
			return;
		}
		if (strchr("<>&", *at))
			psym_buf_printf(&picture->out, "&#%d;", *at);
		else
			buf_char(&picture->out, *at);
	}
}

static void write_box(struct picture *picture, const struct box *box)
{
	struct psym_buf *out = &picture->out;
	double x = MARGIN + box->start * picture->scale, width = box->weight * picture->scale;
	uint32_t y = HEADING + (picture->rows - 1 - box->row) * ROW;
	const struct psym_merged_function *function = box->function;
	const char *object = function ? function->object : "";
	bool uncertain = function && function->name_status == PSYM_NAMED_UNCERTAIN;
	char left_out[sizeof("[4294967295 frames]")];
	snprintf(left_out, sizeof(left_out), "[%u frames]", box->left_out);
	const char *name = box->left_out ? left_out : box->name;
	buf_string(out, "<g><title>");
	write_text(picture, name, picture->title_limit);
	if (uncertain)
		write_text(picture, PSYM_UNCERTAIN_MARK, SIZE_MAX);
	buf_string(out, " (");
	write_text(picture, object, SIZE_MAX);
	psym_buf_printf(out, "%s%" PRIu64 " sample%s, %.2f%%)</title>", *object ? ", " : "",
			box->samples, box->samples == 1 ? "" : "s",
			100 * box->weight / picture->total);
	psym_buf_printf(out, "<rect x=\"%.1f\" y=\"%u\" width=\"%.1f\" height=\"%d\" fill=\"%s\"/>",
			x, y, width > 3 ? width - 1 : width, ROW - 1,
			function ? colors[function->kind] : root_color);
	double room = (width - 2 * TEXT_INSET) / glyph_width;
	if (room >= 3) {
		psym_buf_printf(out, "<text x=\"%.1f\" y=\"%u\">", x + TEXT_INSET, y + ROW - 5);
		// The whole mark seldom fits.
		write_text(picture, name, (size_t)room - uncertain);
		buf_string(out, uncertain ? "?" : "");
		buf_string(out, "</text>");
	}
	buf_string(out, "</g>\n");
}

static void write_heading(struct picture *picture, const char *title, uint32_t height)
{
	struct psym_buf *out = &picture->out;
	psym_buf_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		"viewBox=\"0 0 %d %u\" font-family=\"monospace\" font-size=\"11\" "
		"fill=\"#1c2128\">\n<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"26\"><tspan font-size=\"15\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	write_text(picture, title, SIZE_MAX);
	buf_string(out, "</tspan><tspan dx=\"14\" fill=\"#626c78\">");
	write_text(picture, picture->event->name, SIZE_MAX);
	psym_buf_printf(out, ", %" PRIu64 " sample%s</tspan></text>\n",
			picture->event->total.samples,
			picture->event->total.samples == 1 ? "" : "s");
}

static void write_legend(struct psym_buf *out, uint32_t y)
{
	size_t x = MARGIN;
	for (enum psym_function_kind kind = 0; kind < PSYM_FUNCTION_KIND_COUNT; kind++) {
		const char *name = psym_function_kind_name(kind);
		psym_buf_printf(out,
				"<rect x=\"%zu\" y=\"%u\" width=\"10\" height=\"10\" fill=\"%s\"/>"
				"<text x=\"%zu\" y=\"%u\">%s</text>\n",
				x, y, colors[kind], x + 15, y + 9, name);
		x += 32 + (size_t)((double)strlen(name) * glyph_width);
	}
}

struct psym_error *psym_flamegraph_svg(const struct psym_flamegraph *graph, uint32_t event,
				       const struct psym_sink *sink)
{
	CLEANUP(free_picture)
	struct picture picture = { graph, &graph->profile->events.data[event],
				   .title_limit = SIZE_MAX };
	struct psym_selection selection = psym_selection_of(event);
	struct psym_path_query query = { &selection, graph->functions->by_site,
					 psym_merged_threads_tag, &picture.threads };
	AUTO_PATHS paths = { 0 };
	if (!psym_merged_threads_init(&picture.threads, graph->profile) ||
	    !psym_paths_init(&paths, graph->profile, &query) || !lay_out(&picture, &paths) ||
	    !shorten_towers(&picture))
		return psym_out_of_memory();
	AUTO_BUF title = { 0 };
	psym_flamegraph_title(graph, &title);
	uint32_t bottom = HEADING + picture.rows * ROW;
	write_heading(&picture, psym_buf_text(&title), bottom + FOOTING);
	vector_for_each(box, &picture.boxes)
		write_box(&picture, box);
	write_legend(&picture.out, bottom + 12);
	buf_string(&picture.out, "</svg>\n");
	return psym_sink_flush(sink, &picture.out);
}
