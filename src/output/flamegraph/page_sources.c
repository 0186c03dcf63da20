// Writes the source text that the page shows: the sampled lines and a few around each, and nothing
// else of their files. Each file is [its place among the strings, [[line, text], ...]].
#include "output/annotate/source.h"
#include "output/flamegraph/page.h"

enum { CONTEXT_LINES = 6, LINE_LIMIT = 400, TAB_WIDTH = 8 };

struct sampled_line {
	const char *file;
	uint32_t line;
	const struct psym_profile_function *function; // the real one that holds its code
};

// Where a file is looked for, and what it is held against.
struct origin {
	struct psym_source_texts *texts;
	struct psym_store *store;
	struct psym_object *object;
	const struct psym_elf *binary;
	struct psym_position position;
};

static int compare_lines(const void *left, const void *right)
{
	const struct sampled_line *a = left, *b = right;
	int order = a->file == b->file ? 0 : strcmp(a->file, b->file);
	return order ?: compare_u64(a->line, b->line);
}

// Of the functions that have lines of one file, the first of the first input.
static struct origin origin_of(const struct psym_profile *profile, struct psym_source_texts *texts,
			       const struct sampled_line *lines, const struct sampled_line *end)
{
	const struct psym_profile_function *function = lines->function;
	for (const struct sampled_line *line = lines; line < end; line++)
		if (function_object(profile, line->function)->input <
		    function_object(profile, function)->input)
			function = line->function;
	const struct psym_profile_object *object = function_object(profile, function);
	struct origin origin = { texts, profile->inputs.data[object->input].session->store,
				 object->code, .position.file = lines->file };
	const struct psym_object_ops *ops = object->code->ops;
	struct psym_code code;
	if (ops->code && ops->code(object->code, function->start, 1, &code))
		origin.binary = code.elf;
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	if (ops->positions &&
	    ops->positions(object->code, function->start, PSYM_DETAIL_LINES, positions) &&
	    positions[0].file && strcmp(positions[0].file, lines->file) == 0)
		origin.position.md5 = positions[0].md5;
	return origin;
}

static void write_line(struct psym_page *page, uint32_t number, struct psym_span text)
{
	AUTO_BUF spaced = { 0 };
	size_t i = 0;
	// It ends with a whole character.
	for (; i < text.size && (spaced.size < LINE_LIMIT || (text.data[i] & 0xc0) == 0x80); i++)
		if (text.data[i] == '\t')
			psym_buf_fill(&spaced, ' ', TAB_WIDTH - spaced.size % TAB_WIDTH);
		else
			buf_char(&spaced, (char)text.data[i]);
	buf_string(&spaced, i < text.size ? "…" : "");
	json_open(&page->out, NULL, '[');
	json_unsigned(&page->out, NULL, number);
	psym_page_string(page, NULL, psym_buf_text(&spaced));
	json_close(&page->out, ']');
	page->out.failed |= spaced.failed;
}

static void write_file(struct psym_page *page, struct origin origin,
		       const struct sampled_line *lines, const struct sampled_line *end)
{
	json_line(&page->out);
	json_open(&page->out, NULL, '[');
	json_unsigned(&page->out, NULL, psym_page_string_id(page, lines->file));
	json_open(&page->out, NULL, '[');
	uint64_t next = 1;
	for (const struct sampled_line *sampled = lines; sampled < end; sampled++) {
		next = max_u64(next + CONTEXT_LINES, sampled->line) - CONTEXT_LINES;
		for (; next <= (uint64_t)sampled->line + CONTEXT_LINES; next++) {
			struct psym_span text = { 0 };
			origin.position.line = (uint32_t)next;
			page->out.failed |= !psym_source_texts_line(origin.texts, origin.store,
								    origin.object, origin.binary,
								    &origin.position, &text);
			if (text.data)
				write_line(page, origin.position.line, text);
		}
	}
	json_close(&page->out, ']');
	json_close(&page->out, ']');
}

static void write_files(struct psym_page *page, struct psym_source_texts *texts)
{
	const struct psym_profile *profile = page->profile;
	AUTO_VECTOR(struct sampled_line) lines = { 0 };
	for (uint32_t id = 0; id < profile->sites.count; id++) {
		const struct psym_profile_site *site = profile_site(profile, id);
		struct sampled_line line = { site->file, site->line,
					     site_function(profile, real_site(profile, id)) };
		page->out.failed |= site->file && site->line && !vector_push(&lines, line);
	}
	if (!lines.count)
		return;
	qsort(lines.data, lines.count, sizeof(*lines.data), compare_lines);
	const struct sampled_line *all_end = lines.data + lines.count;
	for (const struct sampled_line *first = lines.data, *end = first; first < all_end;
	     first = end) {
		while (end < all_end && end->file == first->file)
			end++;
		write_file(page, origin_of(profile, texts, first, end), first, end);
	}
}

void psym_page_write_sources(struct psym_page *page)
{
	struct psym_source_texts texts;
	psym_source_texts_init(&texts, page->graph->source_dir);
	json_open(&page->out, "sources", '[');
	write_files(page, &texts);
	json_close(&page->out, ']');
	psym_source_texts_free(&texts);
}
