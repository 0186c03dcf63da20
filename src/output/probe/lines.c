// The lines of a function that can take a probe, between those that cannot.
#include "base/json.h"
#include "base/text.h"
#include "dwarf/statements.h"
#include "output/probe/probe.h"

// Shown after the last statement, to reach the function's end.
enum { TRAILING_LINES = 2, NUMBER_WIDTH = 7 };

struct request {
	char *function; // owns `file` too
	const char *file;
	uint64_t first, last; // from the function's line

	VECTOR(struct psym_statement) found;
};

static void free_request(struct request *request)
{
	free(request->function);
	vector_free(&request->found);
}

// "FIRST", "FIRST-LAST" or "FIRST+COUNT".
static bool parse_lines(struct request *request, const char *text)
{
	const char *mark = text + strcspn(text, "+-");
	if (!text_to_decimal((struct psym_text){ text, mark }, &request->first))
		return false;
	if (*mark && !text_to_decimal(text_of_string(mark + 1), &request->last))
		return false;
	if (*mark == '+' && request->last)
		request->last = add_saturated(request->first, request->last - 1);
	return request->first <= request->last;
}

static struct psym_error *parse_request(struct request *request, const char *range)
{
	char *text = request->function = strdup(range);
	if (!text)
		return psym_out_of_memory();
	request->last = UINT64_MAX;
	char *colon = strrchr(text, ':'), *at = strchr(text, '@');
	bool valid = true;
	if (colon && (colon == text || colon[-1] != ':')) {
		*colon = '\0';
		valid = parse_lines(request, colon + 1);
	}
	if (at) {
		*at = '\0';
		request->file = at + 1;
	}
	if (valid && *text)
		return NULL;
	return psym_errorf(PSYM_ERROR_USAGE, "'%s' is not FUNCTION[@FILE][:FIRST[-LAST|+COUNT]]",
			   range);
}

static bool is_path_end(const char *path, const char *end)
{
	size_t rest = strlen(path) - strlen(end);
	return ends_with(path, end) && (!rest || *end == '/' || path[rest - 1] == '/');
}

static bool same_function(const struct psym_statement *a, const struct psym_statement *b)
{
	return a->function_line == b->function_line && a->path == b->path;
}

static bool collect(void *context, const struct psym_statement *statement)
{
	struct request *request = context;
	if (request->file && !is_path_end(statement->path, request->file))
		return true;
	if (request->found.count && same_function(vector_last(&request->found), statement) &&
	    vector_last(&request->found)->line == statement->line)
		return true;
	return vector_push(&request->found, *statement);
}

// The symbols of a function and of its clones lead to its units, which saves reading all the
// others.
static bool find_statements(struct request *request, struct psym_object *binary)
{
	struct psym_statement_search search = { request->function, collect, request };
	struct psym_symbol_section table = psym_file_object_symbol_table(binary);
	size_t length = strlen(search.name);
	for (size_t i = 1; i < table.count; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		const char *name = raw_symbol_name(&table, &symbol);
		if (symbol.type == STT_FUNC && starts_with(name, search.name) &&
		    (!name[length] || name[length] == '.') &&
		    !psym_dwarf_search_unit(psym_elf_files_dwarf(psym_file_object_files(binary)),
					    psym_raw_symbol_addr(&table, &symbol), &search))
			return false;
	}
	return request->found.count ||
	       psym_dwarf_search(psym_elf_files_dwarf(psym_file_object_files(binary)), &search);
}

static int compare_statements(const void *first, const void *second)
{
	const struct psym_statement *a = first, *b = second;
	int order = strcmp(a->path, b->path);
	order = order ? order : compare_u64(a->function_line, b->function_line);
	order = order ? order : compare_u64(a->line, b->line);
	return order ? order : strcmp(a->function, b->function);
}

// One function's statements, in order.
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
	return relative >= listing->request->first && relative <= listing->request->last &&
	       (!index || statement[-1].line != statement->line);
}

static void print_json(struct psym_buf *out, const struct listing *listing)
{
	const struct psym_statement *head = listing->statements;
	json_line(out);
	json_open(out, NULL, '{');
	json_string(out, "function", head->function);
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
	uint64_t base = next->function_line, first = add_saturated(base, listing->request->first);
	uint64_t last = min_u64(add_saturated(base, listing->request->last),
				(uint64_t)end[-1].line + TRAILING_LINES);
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

static void print_text(struct psym_buf *out, const struct listing *listing,
		       struct psym_probe_files *files, struct psym_object *binary)
{
	const struct psym_statement *head = listing->statements;
	const struct psym_file *source = psym_store_source(files->store, &binary->search_log,
							   head->path, files->options->source_dir);
	buf_char(out, '<');
	psym_escape_text(out, head->function);
	buf_char(out, '@');
	psym_escape_text(out, head->given_path);
	buf_char(out, ':');
	psym_buf_unsigned(out, listing->request->first, 0);
	buf_string(out, ">\n");
	if (source) {
		print_with_source(out, listing, text_of(source->bytes));
		return;
	}
	print_without_source(out, listing);
	psym_warn(files->options->diag, "%s was not found: name its tree with --source",
		  head->given_path);
}

static void print_functions(struct psym_buf *out, const struct request *request,
			    struct psym_probe_files *files, struct psym_object *binary)
{
	bool json = files->options->json;
	const struct psym_statement *all = request->found.data;
	for (size_t start = 0, end = 0; start < request->found.count; start = end) {
		while (end < request->found.count && same_function(&all[start], &all[end]))
			end++;
		struct listing listing = { request, &all[start], end - start };
		buf_string(out, json ? start ? "" : "[" : start ? "\n" : "");
		if (json)
			print_json(out, &listing);
		else
			print_text(out, &listing, files, binary);
	}
	buf_string(out, json ? "\n]\n" : "");
}

// The module or program that the user named, or NULL for the kernel's image.
static const char *named_binary(const struct psym_probe_options *options)
{
	return options->module_count ? options->modules[0] : options->program;
}

static struct psym_object *find_binary(struct psym_probe_files *files)
{
	const char *name = named_binary(files->options);
	if (!name)
		return psym_probe_vmlinux(files);
	return files->options->program ? psym_probe_program(files, name) :
					 psym_probe_module(files, name);
}

static struct psym_error *not_found(const struct psym_probe_options *options)
{
	const char *name = named_binary(options);
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s was not found%s",
			   name ? name : "the running kernel's vmlinux",
			   name ? "" : ": name it with -k");
}

struct psym_error *psym_probe_lines(const struct psym_probe_options *options, const char *range,
				    struct psym_buf *out)
{
	CLEANUP(free_request) struct request request = { 0 };
	CLEANUP(psym_probe_files_free) struct psym_probe_files files = { 0 };
	// A file that the user names need not be the running kernel's.
	bool live = !options->store->vmlinux && !options->program &&
		    !(options->module_count && is_module_file(options->modules[0]));
	struct psym_error *err = parse_request(&request, range);
	if (err || (err = psym_probe_files_init(&files, options, live)))
		return err;
	if (options->module_count + (options->program != NULL) > 1)
		return psym_errorf(PSYM_ERROR_USAGE, "--line takes one module or one program");
	struct psym_object *binary = find_binary(&files);
	if (!binary)
		return not_found(options);
	if (!psym_elf_files_dwarf(psym_file_object_files(binary)))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no debug data",
				   psym_file_object_elf(binary)->path);
	if (!find_statements(&request, binary))
		return psym_out_of_memory();
	if (!request.found.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no code of a function %s%s%s",
				   psym_file_object_elf(binary)->path, request.function,
				   request.file ? " in " : "", request.file ? request.file : "");
	qsort(request.found.data, request.found.count, sizeof(*request.found.data),
	      compare_statements);
	print_functions(out, &request, &files, binary);
	return NULL;
}
