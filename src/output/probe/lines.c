// The lines of a function or a file that can take a probe, between those that cannot.
#include "base/json.h"
#include "base/text.h"
#include "output/probe/probe.h"

// Shown after a function's last statement, to reach its end.
enum { TRAILING_LINES = 2, NUMBER_WIDTH = 7 };

struct request {
	struct psym_probe_target *target;
	struct psym_line_range range;
	VECTOR(struct psym_statement) found;
};

static bool collect(void *context, const struct psym_function_copy *copy)
{
	struct request *request = context;
	struct psym_statement statement = copy->definition;
	if (copy->is_inlined && request->target->files->options->no_inlines)
		return true;
	// A file's lines are counted from its start.
	if (!request->range.function)
		statement.function_line = 0;
	bool good = !psym_probe_is_called_at_entry(request->target, copy) ||
		    vector_push(&request->found, statement);
	for (size_t i = 0; good && i < copy->statement_count; i++) {
		statement.line = copy->statements[i].line;
		good = statement.line == copy->definition.function_line ||
		       vector_push(&request->found, statement);
	}
	return good;
}

static bool same_function(const struct psym_statement *a, const struct psym_statement *b)
{
	return a->function_line == b->function_line && a->path == b->path;
}

static int compare_statements(const void *first, const void *second)
{
	const struct psym_statement *a = first, *b = second;
	int order = strcmp(a->path, b->path);
	order = order ? order : compare_u64(a->function_line, b->function_line);
	order = order ? order : compare_u64(a->line, b->line);
	return order ? order : strcmp(a->function, b->function);
}

// One function's or file's statements, in order.
struct listing {
	const struct request *request;
	const struct psym_statement *statements;
	size_t count;
};

// The lines in the requested range, each once.
static bool is_listed(const struct listing *listing, size_t index)
{
	const struct psym_statement *statement = &listing->statements[index];
	uint64_t relative = statement->line - statement->function_line;
	return relative >= listing->request->range.first &&
	       relative <= listing->request->range.last &&
	       (!index || statement[-1].line != statement->line);
}

static void print_json(struct psym_buf *out, const struct listing *listing)
{
	const struct psym_statement *head = listing->statements;
	json_line(out);
	json_open(out, NULL, '{');
	json_string(out, "function", listing->request->range.function ? head->function : NULL);
	json_string(out, "file", head->given_path);
	json_unsigned(out, "line", head->function_line);
	json_open(out, "relative_lines", '[');
	for (size_t i = 0; i < listing->count; i++)
		if (is_listed(listing, i))
			json_unsigned(out, NULL, head[i].line - head->function_line);
	json_close(out, ']');
	json_close(out, '}');
}

static void print_without_source(struct psym_buf *out, const struct listing *listing)
{
	for (size_t i = 0; i < listing->count; i++) {
		const struct psym_statement *statement = &listing->statements[i];
		if (!is_listed(listing, i))
			continue;
		psym_buf_unsigned(out, statement->line - statement->function_line, NUMBER_WIDTH);
		buf_string(out, "  ");
		psym_escape_text(out, statement->given_path);
		psym_buf_printf(out, ":%u\n", statement->line);
	}
}

// Tabs stay, and other control characters are escaped.
static void print_source_line(struct psym_buf *out, struct psym_text line)
{
	line.end -= text_length(line) && line.end[-1] == '\r';
	for (const char *tab; (tab = memchr(line.pos, '\t', text_length(line)));
	     line.pos = tab + 1) {
		psym_escape_bytes(out, line.pos, (size_t)(tab - line.pos));
		buf_char(out, '\t');
	}
	psym_escape_bytes(out, line.pos, text_length(line));
	buf_char(out, '\n');
}

static void print_with_source(struct psym_buf *out, const struct listing *listing,
			      struct psym_text source)
{
	const struct psym_statement *next = listing->statements, *end = next + listing->count;
	uint64_t base = next->function_line,
		 first = add_saturated(base, listing->request->range.first);
	uint64_t last = min_u64(add_saturated(base, listing->request->range.last),
				base ? (uint64_t)end[-1].line + TRAILING_LINES : UINT64_MAX);
	for (uint64_t number = 1; number <= last && text_length(source); number++) {
		const char *newline = memchr(source.pos, '\n', text_length(source));
		struct psym_text line = { source.pos, newline ? newline : source.end };
		source.pos = newline ? newline + 1 : source.end;
		if (number < first)
			continue;
		while (next < end && next->line < number)
			next++;
		if (next < end && next->line == number)
			psym_buf_unsigned(out, number - base, NUMBER_WIDTH);
		else
			psym_buf_fill(out, ' ', NUMBER_WIDTH);
		buf_string(out, "  ");
		print_source_line(out, line);
	}
}

static void print_text(struct psym_buf *out, const struct listing *listing)
{
	const struct psym_statement *head = listing->statements;
	const struct psym_line_range *range = &listing->request->range;
	struct psym_probe_target *target = listing->request->target;
	const struct psym_probe_options *options = target->files->options;
	const struct psym_file *source = psym_store_source(
		target->files->store, &target->object->search_log, head->path, options->source_dir);
	buf_char(out, '<');
	if (range->function) {
		psym_escape_text(out, head->function);
		buf_char(out, '@');
	}
	psym_escape_text(out, head->given_path);
	buf_char(out, ':');
	psym_buf_unsigned(out, range->first, 0);
	buf_string(out, ">\n");
	if (source) {
		print_with_source(out, listing, text_of(source->bytes));
		return;
	}
	print_without_source(out, listing);
	psym_warn(options->diag, "%s was not found: name its tree with --source", head->given_path);
}

static void print_listings(struct psym_buf *out, const struct request *request, bool json)
{
	const struct psym_statement *all = request->found.data;
	buf_string(out, json ? "[" : "");
	for (size_t start = 0, end = 0; start < request->found.count; start = end) {
		while (end < request->found.count && same_function(&all[start], &all[end]))
			end++;
		struct listing listing = { request, &all[start], end - start };
		buf_string(out, start && !json ? "\n" : "");
		(json ? print_json : print_text)(out, &listing);
	}
	buf_string(out, json ? "\n]\n" : "");
}

static void free_request(struct request *request)
{
	vector_free(&request->found);
}

struct psym_error *psym_probe_lines(struct psym_probe_target *target, const char *text, bool json,
				    struct psym_buf *out)
{
	CLEANUP(free_request) struct request request = { target };
	const struct psym_line_range *range = &request.range;
	struct psym_error *err = psym_line_range_parse(target->strings, text, &request.range);
	if (err)
		return err;
	const char *title = psym_probe_target_title(target);
	if (!target->object)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "the file of %s was not found: name it with %s", title,
				   target->name ? "-m" : "-k");
	if (!psym_probe_target_dwarf(target))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no debug data", title);
	if (!psym_probe_search_copies(target,
				      &(struct psym_copy_search){ range->function, range->file,
								  collect, &request }))
		return psym_out_of_memory();
	if (!request.found.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no code of a function%s%s%s%s",
				   title, range->function ? " " : "",
				   range->function ? range->function : "",
				   range->file ? " in " : "", range->file ? range->file : "");
	qsort(request.found.data, request.found.count, sizeof(*request.found.data),
	      compare_statements);
	print_listings(out, &request, json);
	return NULL;
}
