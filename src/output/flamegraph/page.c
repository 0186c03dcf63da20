// Fills in flame.html. Its data is the JSON that readProfile() in flame_model.js reads.
#include "base/json.h"
#include "base/table.h"
#include "model/events.h"
#include "model/merge.h"
#include "output/flamegraph/flamegraph.h"

extern const char psym_asset_flame_html[], psym_asset_flame_css[], psym_asset_flame_format_js[],
	psym_asset_flame_model_js[], psym_asset_flame_graph_js[], psym_asset_flame_table_js[],
	psym_asset_flame_tooltip_js[], psym_asset_flame_app_js[];

enum { FLUSH_SIZE = 1 << 18 };

struct page {
	const struct psym_flamegraph *graph;
	const struct psym_profile *profile;
	const struct psym_sink *sink;
	struct psym_error *err; // once it is set, what is written is dropped
	struct psym_buf out, shown, json;

	// The page's labels are the functions, and its sites those of the profile with like ones
	// merged. Each list goes on with the names of threads, which are the roots of stacks.
	struct psym_merged_threads threads;
	uint32_t *site_keys, *site_examples;
	uint32_t site_count;

	VECTOR(const char *) strings; // objects and files, which many labels and sites share
	struct psym_table string_ids; // by address; each plus one
};

static void free_page(struct page *page)
{
	psym_buf_free(&page->out);
	psym_buf_free(&page->shown);
	psym_buf_free(&page->json);
	psym_merged_threads_free(&page->threads);
	free(page->site_keys);
	free(page->site_examples);
	vector_free(&page->strings);
	psym_table_free(&page->string_ids);
}

static uint32_t label_of(const struct page *page, uint32_t site)
{
	uint32_t function = page->graph->functions->by_site[site];
	return page->graph->counterparts ? page->graph->counterparts[function] : function;
}

static int compare_sites(uint32_t left, uint32_t right, void *context)
{
	const struct page *page = context;
	const struct psym_profile_site *a = profile_site(page->profile, left),
				       *b = profile_site(page->profile, right);
	return compare_u64(label_of(page, left), label_of(page, right)) ?:
		       compare_u64(a->line, b->line)			?:
		       compare_u64(!a->depth, !b->depth)		?:
		       strcmp(a->file ?: "", b->file ?: "");
}

static bool init_page(struct page *page, const struct psym_flamegraph *graph,
		      const struct psym_sink *sink)
{
	uint32_t count = (uint32_t)graph->profile->sites.count;
	*page = (struct page){
		.graph = graph,
		.profile = graph->profile,
		.sink = sink,
		.site_keys = calloc(count, sizeof(*page->site_keys)),
		.site_examples = calloc(count, sizeof(*page->site_examples)),
	};
	if (!page->site_keys || !page->site_examples)
		return false;
	page->site_count =
		psym_rank_ids(count, compare_sites, page, page->site_keys, page->site_examples);
	return page->site_count != PSYM_NO_ID &&
	       psym_merged_threads_init(&page->threads, graph->profile);
}

static void flush(struct page *page)
{
	if (!page->err)
		page->err = psym_sink_flush(page->sink, &page->out);
	page->out.size = 0;
}

// The text as a terminal would show it. With no "<" left, nothing can end the script element.
static void write_string(struct page *page, const char *name, const char *text)
{
	json_member(&page->out, name);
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

static void write_number(struct page *page, uint64_t number)
{
	json_unsigned(&page->out, NULL, number);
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
	write_string(page, NULL,
		     kind < PSYM_FUNCTION_KIND_COUNT ?
			     psym_function_kind_name((enum psym_function_kind)kind) :
			     "thread");
}

// [name, object, kind], and then the reason if it has no name, or "uncertain".
static void write_label(struct page *page, size_t id)
{
	size_t count = page->graph->functions->items.count;
	struct psym_merged_function label = { "", "", PSYM_FUNCTION_KIND_COUNT };
	if (id < count)
		label = page->graph->functions->items.data[id];
	else
		label.name = comm_as_root(page->threads.comms.data[id - count]);
	json_open(&page->out, NULL, '[');
	write_string(page, NULL, label.name);
	write_number(page, string_id(page, label.object));
	write_number(page, label.kind);
	if (label.name_status != PSYM_NAMED)
		write_string(page, NULL, psym_name_status_text(label.name_status));
	json_close(&page->out, ']');
}

// [label, inlined, file, line], as far as they are known.
static void write_site(struct page *page, size_t key)
{
	if (key >= page->site_count) {
		json_open(&page->out, NULL, '[');
		write_number(page, page->graph->functions->items.count + key - page->site_count);
	} else {
		const struct psym_profile_site *site =
			profile_site(page->profile, page->site_examples[key]);
		json_open(&page->out, NULL, '[');
		write_number(page, label_of(page, page->site_examples[key]));
		write_number(page, site->depth > 0);
		if (site->file) {
			write_number(page, string_id(page, site->file));
			write_number(page, site->line);
		}
	}
	json_close(&page->out, ']');
}

static void write_thread(struct page *page, size_t id)
{
	const struct psym_merged_thread *thread = &page->threads.items.data[id];
	json_open(&page->out, NULL, '[');
	write_string(page, NULL, thread->comm);
	json_signed(&page->out, NULL, thread->pid);
	json_signed(&page->out, NULL, thread->tid);
	json_close(&page->out, ']');
}

static void write_shared_string(struct page *page, size_t id)
{
	write_string(page, NULL, page->strings.data[id]);
}

static void write_array(struct page *page, const char *key, size_t count,
			void (*write_item)(struct page *page, size_t index))
{
	json_line(&page->out);
	json_open(&page->out, key, '[');
	for (size_t i = 0; i < count; i++)
		write_item(page, i);
	json_close(&page->out, ']');
}

static bool tag_side(void *context, const struct psym_profile_row *row, struct psym_path *path)
{
	path->leaf = row_context(((struct page *)context)->profile, row)->input;
	return true;
}

// For each stack: how many sites it shares with the one before, how many it adds, those sites, its
// thread or its side of a diff, and its samples and weight.
static void write_stacks(struct page *page, uint32_t event)
{
	bool has_roots = !page->graph->counterparts;
	struct psym_selection selection = psym_selection_of(event);
	struct psym_path_query query = { &selection, page->site_keys, tag_side, page };
	if (has_roots) {
		query.tag = psym_merged_threads_tag;
		query.context = &page->threads;
	}
	AUTO_PATHS paths;
	if (!psym_paths_init(&paths, page->profile, &query)) {
		page->out.failed = true;
		return;
	}
	vector_for_each(path, &paths.items) {
		paths_prefetch(&paths, path);
		bool is_first = path == paths.items.data;
		bool opens_root = has_roots && (is_first || path->group != path[-1].group);
		write_number(page, path->shared + (has_roots && !opens_root));
		write_number(page, path->length - path->shared + opens_root);
		if (opens_root)
			write_number(page, page->site_count + path->group);
		for (uint32_t depth = path->shared; depth < path->length; depth++)
			write_number(page, path_key(&paths, path, depth));
		write_number(page, path->leaf);
		write_number(page, path->weight.samples);
		write_number(page, drawn_weight(&page->profile->events.data[event], path->weight));
		if (page->out.size >= FLUSH_SIZE)
			flush(page);
	}
}

static bool is_shown(const struct page *page, uint32_t id)
{
	const struct psym_profile_event *event = &page->profile->events.data[id];
	return page->graph->counterparts ?
		       event_is_compared(event) :
		       event->total.samples || id == psym_profile_main_event(page->profile);
}

static void write_events(struct page *page)
{
	json_line(&page->out);
	json_open(&page->out, "events", '[');
	for (uint32_t id = 0; id < page->profile->events.count; id++) {
		const struct psym_profile_event *event = &page->profile->events.data[id];
		if (!is_shown(page, id))
			continue;
		json_open(&page->out, NULL, '{');
		write_string(page, "name", event->name);
		json_bool(&page->out, "isTime", event->is_time && event->total.period);
		json_open(&page->out, "stacks", '[');
		write_stacks(page, id);
		json_close(&page->out, ']');
		json_close(&page->out, '}');
	}
	json_close(&page->out, ']');
}

static void write_data(struct page *page)
{
	AUTO_BUF title = { 0 };
	psym_flamegraph_title(page->graph, &title);
	json_begin(&page->out, '{');
	json_bool(&page->out, "isDiff", page->graph->counterparts);
	write_string(page, "title", psym_buf_text(&title));
	size_t roots = page->threads.comms.count;
	write_array(page, "kinds", PSYM_FUNCTION_KIND_COUNT + 1, write_kind);
	write_array(page, "labels", page->graph->functions->items.count + roots, write_label);
	write_array(page, "sites", page->site_count + roots, write_site);
	write_array(page, "threads", page->threads.items.count, write_thread);
	write_array(page, "strings", page->strings.count, write_shared_string);
	write_events(page);
	json_close(&page->out, '}');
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
	CLEANUP(free_page) struct page page;
	if (!init_page(&page, graph, sink))
		return psym_out_of_memory();
	const char *rest = copy_until(&page, psym_asset_flame_html, "{{style}}");
	buf_string(&page.out, psym_asset_flame_css);
	rest = copy_until(&page, rest, "{{data}}");
	write_data(&page);
	rest = copy_until(&page, rest, "{{script}}");
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		buf_string(&page.out, scripts[i]);
	buf_string(&page.out, rest);
	flush(&page);
	return page.err;
}
