// Fills in web/page.html. Its data is the JSON that readProfile() in web/profile.js reads.
#include "output/flamegraph/page.h"

extern const char psym_asset_page_html[], psym_asset_page_css[], psym_asset_format_js[],
	psym_asset_profile_js[], psym_asset_slice_js[], psym_asset_noise_js[], psym_asset_tree_js[],
	psym_asset_graph_js[], psym_asset_track_js[], psym_asset_timeline_js[],
	psym_asset_table_js[], psym_asset_lines_js[], psym_asset_tooltip_js[], psym_asset_view_js[],
	psym_asset_app_js[];

static void free_page(struct psym_page *page)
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

static uint32_t label_of(const struct psym_page *page, uint32_t site)
{
	uint32_t function = page->graph->functions->by_site[site];
	return page->graph->counterparts ? page->graph->counterparts[function] : function;
}

static int compare_sites(uint32_t left, uint32_t right, void *context)
{
	const struct psym_page *page = context;
	const struct psym_profile_site *a = profile_site(page->profile, left),
				       *b = profile_site(page->profile, right);
	return compare_u64(label_of(page, left), label_of(page, right)) ?:
		       compare_u64(a->line, b->line)			?:
		       compare_u64(!a->depth, !b->depth)		?:
		       strcmp(a->file ?: "", b->file ?: "");
}

static bool init_page(struct psym_page *page, const struct psym_flamegraph *graph,
		      const struct psym_sink *sink)
{
	uint32_t count = (uint32_t)graph->profile->sites.count;
	*page = (struct psym_page){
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

void psym_page_flush(struct psym_page *page)
{
	if (!page->err)
		page->err = psym_sink_flush(page->sink, &page->out);
	page->out.size = 0;
}

// With no "<" left, nothing can end the script element.
void psym_page_string(struct psym_page *page, const char *name, const char *text)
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

static void write_number(struct psym_page *page, uint64_t number)
{
	json_unsigned(&page->out, NULL, number);
}

uint64_t psym_page_string_id(struct psym_page *page, const char *text)
{
	uint64_t known = table_number(&page->string_ids, (uintptr_t)text);
	if (known)
		return known - 1;
	page->out.failed |=
		!vector_push(&page->strings, text) ||
		!psym_table_set_number(&page->string_ids, (uintptr_t)text, page->strings.count);
	return page->strings.count - 1;
}

static void write_kind(struct psym_page *page, size_t kind)
{
	psym_page_string(page, NULL,
			 kind < PSYM_FUNCTION_KIND_COUNT ?
				 psym_function_kind_name((enum psym_function_kind)kind) :
				 "thread");
}

// [name, object, kind], and then the reason if it has no name, or "uncertain".
static void write_label(struct psym_page *page, size_t id)
{
	size_t count = page->graph->functions->items.count;
	struct psym_merged_function label = { "", "", PSYM_FUNCTION_KIND_COUNT };
	if (id < count)
		label = page->graph->functions->items.data[id];
	else
		label.name = comm_as_root(page->threads.comms.data[id - count]);
	json_open(&page->out, NULL, '[');
	psym_page_string(page, NULL, label.name);
	write_number(page, psym_page_string_id(page, label.object));
	write_number(page, label.kind);
	if (label.name_status != PSYM_NAMED)
		psym_page_string(page, NULL, psym_name_status_text(label.name_status));
	json_close(&page->out, ']');
}

// [label, inlined, file, line], as far as they are known.
static void write_site(struct psym_page *page, size_t key)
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
			write_number(page, psym_page_string_id(page, site->file));
			write_number(page, site->line);
		}
	}
	json_close(&page->out, ']');
}

static void write_thread(struct psym_page *page, size_t id)
{
	const struct psym_merged_thread *thread = &page->threads.items.data[id];
	json_open(&page->out, NULL, '[');
	psym_page_string(page, NULL, thread->comm);
	json_signed(&page->out, NULL, thread->pid);
	json_signed(&page->out, NULL, thread->tid);
	json_close(&page->out, ']');
}

static void write_shared_string(struct psym_page *page, size_t id)
{
	psym_page_string(page, NULL, page->strings.data[id]);
}

static void write_array(struct psym_page *page, const char *key, size_t count,
			void (*write_item)(struct psym_page *page, size_t index))
{
	json_line(&page->out);
	json_open(&page->out, key, '[');
	for (size_t i = 0; i < count; i++)
		write_item(page, i);
	json_close(&page->out, ']');
}

static void write_data(struct psym_page *page)
{
	AUTO_BUF title = { 0 };
	psym_flamegraph_title(page->graph, &title);
	json_begin(&page->out, '{');
	json_bool(&page->out, "isDiff", page->graph->counterparts);
	psym_page_string(page, "title", psym_buf_text(&title));
	size_t roots = page->threads.comms.count;
	write_array(page, "kinds", PSYM_FUNCTION_KIND_COUNT + 1, write_kind);
	write_array(page, "labels", page->graph->functions->items.count + roots, write_label);
	write_array(page, "sites", page->site_count + roots, write_site);
	write_array(page, "threads", page->threads.items.count, write_thread);
	if (page->graph->with_sources)
		psym_page_write_sources(page);
	write_array(page, "strings", page->strings.count, write_shared_string);
	page->out.failed |= title.failed;
	psym_page_write_events(page);
	json_close(&page->out, '}');
}

// Copies the template up to `marker`, and returns what follows that.
static const char *copy_until(struct psym_page *page, const char *template, const char *marker)
{
	const char *found = strstr(template, marker);
	buf_bytes(&page->out, template, (size_t)(found - template));
	return found + strlen(marker);
}

struct psym_error *psym_flamegraph_page(const struct psym_flamegraph *graph,
					const struct psym_sink *sink)
{
	static const char *const scripts[] = { psym_asset_format_js,  psym_asset_profile_js,
					       psym_asset_slice_js,   psym_asset_noise_js,
					       psym_asset_tree_js,    psym_asset_graph_js,
					       psym_asset_track_js,   psym_asset_timeline_js,
					       psym_asset_table_js,   psym_asset_lines_js,
					       psym_asset_tooltip_js, psym_asset_view_js,
					       psym_asset_app_js };
	CLEANUP(free_page) struct psym_page page;
	if (!init_page(&page, graph, sink))
		return psym_out_of_memory();
	const char *rest = copy_until(&page, psym_asset_page_html, "{{style}}");
	buf_string(&page.out, psym_asset_page_css);
	rest = copy_until(&page, rest, "{{data}}");
	write_data(&page);
	rest = copy_until(&page, rest, "{{script}}");
	for (size_t i = 0; i < ARRAY_SIZE(scripts); i++)
		buf_string(&page.out, scripts[i]);
	buf_string(&page.out, rest);
	psym_page_flush(&page);
	return page.err;
}
