// The classic picture: roots at the bottom, siblings by name, and no script.
#include <inttypes.h>

#include "base/escape.h"
#include "model/merge.h"
#include "output/flamegraph/flamegraph.h"
#include "output/names.h"

// In pixels. The font is monospaced, so that a name's width is known without measuring it.
enum { WIDTH = 1200, MARGIN = 10, HEADING = 44, FOOTING = 34, ROW = 17, TEXT_INSET = 3 };
static const double glyph_width = 6.7, least_width = 0.2;

// The light theme of flame.css.
static const char *const colors[PSYM_FUNCTION_KIND_COUNT] = {
	[PSYM_FUNCTION_USER] = "#fbb76a",     [PSYM_FUNCTION_JIT] = "#8bd091",
	[PSYM_FUNCTION_KERNEL] = "#8ebff1",   [PSYM_FUNCTION_MODULE] = "#c3a9ef",
	[PSYM_FUNCTION_BPF] = "#61d1c8",      [PSYM_FUNCTION_INLINED] = "#f8e596",
	[PSYM_FUNCTION_UNMAPPED] = "#cdc7c1", [PSYM_FUNCTION_TRUNCATED] = "#f49aa0",
};
static const char root_color[] = "#dce0e5";

struct box {
	const struct psym_merged_function *function; // NULL for all stacks, or for a thread's name
	const char *name;
	uint32_t row;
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
	buf_string(out, "<g><title>");
	write_text(picture, box->name, SIZE_MAX);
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
		write_text(picture, box->name, (size_t)room - uncertain);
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
	struct picture picture = { graph, &graph->profile->events.data[event] };
	struct psym_selection selection = psym_selection_of(event);
	struct psym_path_query query = { &selection, graph->functions->by_site,
					 psym_merged_threads_tag, &picture.threads };
	AUTO_PATHS paths = { 0 };
	if (!psym_merged_threads_init(&picture.threads, graph->profile) ||
	    !psym_paths_init(&paths, graph->profile, &query) || !lay_out(&picture, &paths))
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
