// Fills in flame.html. Its data is the JSON that readProfile() in flame_model.js reads.
#include "base/escape.h"
#include "base/table.h"
#include "output/flamegraph/flamegraph.h"
#include "output/merged/events.h"
#include "output/merged/paths.h"

extern const char psym_asset_flame_html[], psym_asset_flame_css[], psym_asset_flame_format_js[],
	psym_asset_flame_model_js[], psym_asset_flame_graph_js[], psym_asset_flame_table_js[],
	psym_asset_flame_tooltip_js[], psym_asset_flame_app_js[];

struct page {
	const struct psym_flamegraph *graph;
	const struct psym_merged *merged;
	struct psym_buf out, shown, json;
	VECTOR(const char *) strings; // objects and files, which many labels and sites share
	struct psym_table string_ids; // by address; each plus one
};

static void free_page(struct page *page)
{
	psym_buf_free(&page->out);
	psym_buf_free(&page->shown);
	psym_buf_free(&page->json);
	vector_free(&page->strings);
	psym_table_free(&page->string_ids);
}

// The text as a terminal would show it. With no "<" left, nothing can end the script element.
static void write_string(struct page *page, const char *text)
{
	page->shown.size = page->json.size = 0;
	psym_escape_text(&page->shown, text);
	psym_escape_json(&page->json, psym_buf_text(&page->shown));
	const char *rest = psym_buf_text(&page->json);
	for (const char *angle; (angle = strchr(rest, '<')); rest = angle + 1) {
		buf_bytes(&page->out, rest, (size_t)(angle - rest));
		buf_string(&page->out, "\\u003c");
	}
	buf_string(&page->out, rest);
	page->out.failed |= page->shown.failed || page->json.failed;
}

static void write_number(struct page *page, const char *before, uint64_t number)
{
	buf_string(&page->out, before);
	psym_buf_unsigned(&page->out, number, 0);
}

static uint64_t string_id(struct page *page, const char *text)
{
	uint64_t known = table_number(&page->string_ids, (uintptr_t)text);
	if (known)
		return known - 1;
	page->out.failed |=
		!vector_push(&page->strings, text) ||
		!psym_table_set_number(&page->string_ids, (uintptr_t)text, page->strings.count);
	return page->strings.count - 1;
}

static void write_kind(struct page *page, size_t kind)
{
	write_string(page, psym_label_kind_name((enum psym_label_kind)kind));
}

// [name, object, kind], and then the reason if it has no name, or "uncertain".
static void write_label(struct page *page, size_t id)
{
	const struct psym_label *label = merged_label(page->merged, id);
	buf_char(&page->out, '[');
	write_string(page, label->name);
	write_number(page, ",", string_id(page, label->object));
	write_number(page, ",", label->kind);
	if (label->name_status != PSYM_NAMED) {
		buf_char(&page->out, ',');
		write_string(page, psym_name_status_text(label->name_status));
	}
	buf_char(&page->out, ']');
}

// [label, file, line], or [label].
static void write_site(struct page *page, size_t id)
{
	const struct psym_site *site = merged_site(page->merged, id);
	const uint32_t *counterparts = page->graph->counterparts;
	write_number(page, "[", counterparts ? counterparts[site->label] : site->label);
	if (*site->file) {
		write_number(page, ",", string_id(page, site->file));
		write_number(page, ",", site->line);
	}
	buf_char(&page->out, ']');
}

static void write_thread(struct page *page, size_t id)
{
	const struct psym_merged_thread *thread = merged_thread(page->merged, id);
	buf_char(&page->out, '[');
	write_string(page, thread->comm);
	psym_buf_printf(&page->out, ",%d,%d]", thread->pid, thread->tid);
}

static void write_shared_string(struct page *page, size_t id)
{
	write_string(page, page->strings.data[id]);
}

static void write_array(struct page *page, const char *key, size_t count,
			void (*write_item)(struct page *page, size_t index))
{
	psym_buf_printf(&page->out, ",\n\"%s\":[", key);
	for (size_t i = 0; i < count; i++) {
		if (i)
			buf_char(&page->out, ',');
		write_item(page, i);
	}
	buf_char(&page->out, ']');
}

// For each stack: how many sites it shares with the one before, how many numbers it adds, those
// sites and its thread, then samples and weight. A diff has no thread, and two such pairs.
static void write_stacks(struct page *page, uint32_t event)
{
	bool is_diff = page->graph->counterparts;
	struct psym_path_options options = { .event = event,
					     .by_thread = !is_diff,
					     .two_sides = is_diff };
	AUTO_PATHS paths = { 0 };
	page->out.failed |= !psym_merged_paths_build(&paths, page->merged, &options);
	vector_for_each(path, &paths.items) {
		// A thread's id may equal the site that another path has in its place.
		uint32_t shared = path->shared;
		if (shared && !is_diff)
			shared = (uint32_t)min_u64(shared, path[-1].length - 1);
		write_number(page, path == paths.items.data ? "" : ",", shared);
		write_number(page, ",", path->length - shared);
		for (uint32_t i = shared; i < path->length; i++)
			write_number(page, ",", path->keys[i]);
		for (size_t side = 0; side <= is_diff; side++) {
			write_number(page, ",", path->sides[side].samples);
			write_number(page, ",",
				     drawn_weight(&page->merged->events.data[event],
						  path->sides[side]));
		}
	}
}

static bool is_shown(const struct page *page, uint32_t id)
{
	const struct psym_merged_event *event = &page->merged->events.data[id];
	return page->graph->counterparts ?
		       merged_compares(page->merged, id) :
		       event->total.samples || id == psym_merged_main_event(page->merged);
}

static void write_events(struct page *page)
{
	const char *separator = "";
	buf_string(&page->out, ",\n\"events\":[");
	for (uint32_t id = 0; id < page->merged->events.count; id++) {
		const struct psym_merged_event *event = &page->merged->events.data[id];
		if (!is_shown(page, id))
			continue;
		psym_buf_printf(&page->out, "%s{\"name\":", separator);
		write_string(page, event->name);
		psym_buf_printf(&page->out, ",\"isTime\":%s,\"stacks\":[",
				event->is_time && event->total.period ? "true" : "false");
		write_stacks(page, id);
		buf_string(&page->out, "]}");
		separator = ",\n";
	}
	buf_char(&page->out, ']');
}

static void write_data(struct page *page)
{
	const struct psym_merged *merged = page->merged;
	AUTO_BUF title = { 0 };
	psym_flamegraph_title(page->graph, &title);
	psym_buf_printf(&page->out,
			"{\"isDiff\":%s,\"title\":", page->graph->counterparts ? "true" : "false");
	write_string(page, psym_buf_text(&title));
	write_array(page, "kinds", PSYM_LABEL_KIND_COUNT, write_kind);
	write_array(page, "labels", merged_label_count(merged), write_label);
	write_array(page, "sites", merged_site_count(merged), write_site);
	write_array(page, "threads", merged_thread_count(merged), write_thread);
	write_array(page, "strings", page->strings.count, write_shared_string);
	write_events(page);
	buf_char(&page->out, '}');
}

// Copies the template up to `marker`, and returns what follows that.
static const char *copy_until(struct page *page, const char *template, const char *marker)
{
	const char *found = strstr(template, marker);
	buf_bytes(&page->out, template, (size_t)(found - template));
	return found + strlen(marker);
}

struct psym_error *psym_flamegraph_page(const struct psym_flamegraph *graph,
					const struct psym_sink *sink)
{
	static const char *const scripts[] = {
		psym_asset_flame_format_js, psym_asset_flame_model_js,	 psym_asset_flame_graph_js,
		psym_asset_flame_table_js,  psym_asset_flame_tooltip_js, psym_asset_flame_app_js
	};
	CLEANUP(free_page) struct page page = { .graph = graph, .merged = graph->merged };
	const char *rest = copy_until(&page, psym_asset_flame_html, "{{style}}");
	buf_string(&page.out, psym_asset_flame_css);
	rest = copy_until(&page, rest, "{{data}}");
	write_data(&page);
	rest = copy_until(&page, rest, "{{script}}");
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		buf_string(&page.out, scripts[i]);
	buf_string(&page.out, rest);
	return psym_sink_flush(sink, &page.out);
}
