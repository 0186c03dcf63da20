// Reads addr2line's questions, and prints the answers in the layout of binutils.
#include "output/lookup/addr2line.h"

#include "base/escape.h"
#include "base/table.h"
#include "base/text.h"
#include "demangle/demangle.h"
#include "output/lookup/questions.h"

enum { CHUNK_SIZE = 64 << 10 };

struct printer {
	struct psym_object *object;
	const struct psym_elf *elf;
	struct psym_dwarf *dwarf; // or NULL
	const struct psym_addr2line_options *options;
	const struct psym_section *section; // NULL without -j
	const struct psym_sink *sink;
	struct psym_buf out, scratch;

	// Each name is demangled and escaped once: from its address to a psym_span in the arena.
	struct psym_table function_texts, file_texts;
	struct psym_arena arena;

	bool local_files_loaded;
	struct psym_table local_files; // from a local function's address to its STT_FILE's name
};

static void free_printer(struct printer *printer)
{
	psym_buf_free(&printer->out);
	psym_buf_free(&printer->scratch);
	psym_table_free(&printer->function_texts);
	psym_table_free(&printer->file_texts);
	psym_table_free(&printer->local_files);
	psym_arena_free(&printer->arena);
}

static void print_name(struct printer *printer, struct psym_table *texts, const char *name,
		       bool demangle)
{
	struct psym_buf *out = &printer->out;
	struct psym_span *text = table_pointer(texts, (uintptr_t)name);
	if (text) {
		buf_bytes(out, text->data, text->size);
		return;
	}
	size_t start = out->size;
	printer->scratch.size = 0;
	psym_demangle(&printer->scratch, name, demangle ? PSYM_DEMANGLE_FULL : PSYM_DEMANGLE_NONE);
	psym_escape_bytes(out, printer->scratch.data, printer->scratch.size);
	text = arena_new(&printer->arena, struct psym_span);
	if (text && !out->failed) {
		text->size = out->size - start;
		text->data = psym_arena_copy(&printer->arena, out->data + start, text->size);
	}
	out->failed |= printer->scratch.failed || !text || !text->data ||
		       !psym_table_set_pointer(texts, (uintptr_t)name, text);
}

static void print_position(struct printer *printer, const struct psym_position *position)
{
	const struct psym_addr2line_options *options = printer->options;
	struct psym_buf *out = &printer->out;
	if (options->functions) {
		print_name(printer, &printer->function_texts,
			   position->function ? position->function : "??", options->demangle);
		buf_string(out, options->pretty ? " at " : "\n");
	}
	const char *file = position->file ? position->file : "??";
	print_name(printer, &printer->file_texts, options->basenames ? base_name(file) : file,
		   false);
	if (!position->line) {
		buf_string(out, ":?\n");
		return;
	}
	buf_char(out, ':');
	psym_buf_unsigned(out, position->line, 0);
	if (position->discriminator) {
		buf_string(out, " (discriminator ");
		psym_buf_unsigned(out, position->discriminator, 0);
		buf_char(out, ')');
	}
	buf_char(out, '\n');
}

// The local symbols of each object file follow an STT_FILE that names its source.
static void load_local_files(struct printer *printer)
{
	struct psym_symbol_section table = psym_file_object_symbol_table(printer->object);
	const char *file = "";
	for (size_t i = 0; i < table.count; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		if (symbol.type == STT_FILE)
			file = raw_symbol_name(&table, &symbol);
		if (symbol.type != STT_FUNC || symbol.binding != STB_LOCAL ||
		    symbol.visibility != STV_DEFAULT || !*file)
			continue;
		uint64_t addr = psym_raw_symbol_addr(&table, &symbol);
		printer->out.failed |= !psym_table_set_pointer(&printer->local_files, addr, file);
	}
	printer->local_files_loaded = true;
}

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R');
}

// Fills in what DWARF leaves open about the real function. False if there is no symbol.
static bool complete_from_symbols(struct printer *printer, uint64_t elf_addr,
				  struct psym_position *position)
{
	// gcc gives no linkage name to a function that only its own file can call.
	bool may_lack_mangling = position->function && !is_mangled(position->function) &&
				 printer->dwarf && psym_dwarf_mangles(printer->dwarf, elf_addr);
	struct psym_symbol_match match;
	if ((position->function && !may_lack_mangling) ||
	    !psym_providers_symbol(psym_file_object_providers(printer->object), elf_addr, &match))
		return false;
	struct psym_symbol symbol = match.symbol;
	if (!position->function || (is_mangled(symbol.name) && !match.folded))
		position->function = symbol.name;
	if (!position->file && !printer->local_files_loaded)
		load_local_files(printer);
	if (!position->file)
		position->file = table_pointer(&printer->local_files, symbol.start);
	return true;
}

static size_t find_positions(struct printer *printer, uint64_t elf_addr,
			     struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	const struct psym_addr2line_options *options = printer->options;
	unsigned int detail = PSYM_DETAIL_LINES;
	if (options->functions || options->inlines)
		detail |= PSYM_DETAIL_INLINES;
	size_t count =
		printer->object->ops->positions(printer->object, elf_addr, detail, positions);
	if (!count) {
		positions[0] = (struct psym_position){ 0 };
		return complete_from_symbols(printer, elf_addr, positions);
	}
	if (options->functions)
		complete_from_symbols(printer, elf_addr, &positions[count - 1]);
	return options->inlines ? count : 1;
}

// Without -j, an address in a relocatable file is meant for the first section of code that has it.
static bool find_elf_addr(const struct printer *printer, uint64_t addr, uint64_t *ret)
{
	const struct psym_elf *elf = printer->elf;
	const struct psym_section *section = printer->section;
	if (elf->type != ET_REL) {
		*ret = section ? section->elf_addr + addr : addr;
		return !section || addr < section->size;
	}
	for (size_t i = 0; !section && i < elf->section_count; i++)
		if ((elf->sections[i].flags & SHF_EXECINSTR) && addr < elf->sections[i].size)
			section = &elf->sections[i];
	*ret = section ? relocatable_addr((size_t)(section - elf->sections), addr) : 0;
	return section && addr < section->size;
}

struct query {
	uint64_t shown, elf_addr;
	bool in_file;
};

// "SYMBOL", "SYMBOL+OFFSET" or "SYMBOL+OFFSET/SIZE".
static struct query parse_symbolic(struct printer *printer, struct psym_text word)
{
	printer->scratch.size = 0;
	buf_bytes(&printer->scratch, word.pos, text_length(word));
	const char *name = psym_buf_text(&printer->scratch);
	printer->out.failed |= printer->scratch.failed;
	char *plus = strchr(name, '+'), *rest;
	uint64_t offset = 0, size = 0, addr;
	if (plus) {
		*plus = '\0';
		offset = strtoull(plus + 1, &rest, 0);
		// A return address may lie just past its function.
		if (*rest == '/' && (!(size = strtoull(rest + 1, NULL, 0)) || offset > size))
			return (struct query){ 0 };
	}
	size_t count = psym_name_index_find(psym_file_object_name_index(printer->object), name,
					    size, &addr);
	if (size && count > 1)
		psym_warn(printer->elf->diag,
			  "%s: several functions are called %s and have that size; give an address",
			  printer->elf->path, name);
	if (!count || (size && count > 1))
		return (struct query){ 0 };
	addr += offset;
	return (struct query){ printer->elf->type == ET_REL ? (uint32_t)addr : addr, addr, true };
}

// Anything else is answered as address 0: perf marks the end of a question with a comma.
static struct query parse_query(struct printer *printer, struct psym_text line)
{
	struct psym_text word = text_field(&line);
	struct query query = { 0 };
	if (!text_to_hex(word, &query.shown))
		return text_length(word) && *word.pos != ',' ? parse_symbolic(printer, word) :
							       query;
	if (printer->elf->word_size == 4)
		query.shown = (uint32_t)query.shown;
	query.in_file = find_elf_addr(printer, query.shown, &query.elf_addr);
	return query;
}

static void print_address(struct printer *printer, uint64_t addr)
{
	struct psym_buf *out = &printer->out;
	size_t digits = (size_t)(67 - __builtin_clzll(addr | 1)) / 4;
	size_t width = (size_t)2 * printer->elf->word_size;
	buf_string(out, "0x");
	psym_buf_fill(out, '0', width - min_u64(digits, width));
	psym_buf_hex(out, addr, 0);
	buf_string(out, printer->options->pretty ? ": " : "\n");
}

static struct psym_error *answer(void *context, struct psym_text line)
{
	struct printer *printer = context;
	const struct psym_addr2line_options *options = printer->options;
	struct psym_buf *out = &printer->out;
	struct query query = parse_query(printer, line);
	if (options->addresses)
		print_address(printer, query.shown);
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	size_t count = query.in_file ? find_positions(printer, query.elf_addr, positions) : 0;
	if (!count && options->functions)
		buf_string(out, options->pretty ? "?? " : "??\n");
	if (!count)
		buf_string(out, "??:0\n");
	for (size_t i = 0; i < count; i++) {
		if (i && options->pretty)
			buf_string(out, " (inlined by) ");
		print_position(printer, &positions[i]);
	}
	return out->size >= CHUNK_SIZE || out->failed ? psym_sink_flush(printer->sink, out) : NULL;
}

// Unlike psym_elf_section(), it also finds the code that a debug file lacks.
static const struct psym_section *section_named(const struct psym_elf *elf, const char *name)
{
	for (size_t i = 0; i < elf->section_count; i++)
		if (strcmp(elf->sections[i].name, name) == 0)
			return &elf->sections[i];
	return NULL;
}

struct psym_error *psym_view_addr2line(struct psym_object *object,
				       const struct psym_addr2line_options *options,
				       char *const *words, size_t word_count, int input_fd,
				       const struct psym_sink *out)
{
	CLEANUP(free_printer)
	struct printer printer = { .object = object,
				   .elf = psym_file_object_elf(object),
				   .dwarf = psym_elf_files_dwarf(psym_file_object_files(object)),
				   .options = options,
				   .sink = out };
	if (options->section && !(printer.section = section_named(printer.elf, options->section)))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no section %s", printer.elf->path,
				   options->section);
	struct psym_questions questions = { answer, &printer, &printer.out, out };
	return psym_answer_all(&questions, words, word_count, input_fd);
}
