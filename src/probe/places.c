// Finds the places of a probe: in debug data, else among symbols, or among a program's markers.
#include "probe/places.h"

#include <fnmatch.h>
#include <inttypes.h>

#include "base/text.h"
#include "probe/flow.h"

// A ppc64 function sets up its TOC pointer in two instructions, which local calls leap over.
enum { PPC64_LOCAL_ENTRY = 8, PPC64_ADDIS_R2 = 0x3c40, PPC64_ADDIS_R2_MASK = 0xffe0 };

struct finder {
	struct psym_probe_target *target;
	const struct psym_place_spec *spec;
	struct psym_probe_places *places;
	struct psym_buf scratch;

	// Why nothing may be found.
	const struct psym_function_copy *last_copy;
	const char *missing_source;
	bool saw_indirect;
	size_t inlined_left_out;
};

static bool has_wildcards(const char *name)
{
	return strpbrk(name, "*?[");
}

static bool matches(const char *pattern, const char *name)
{
	return strcmp(pattern, name) == 0 ||
	       (has_wildcards(pattern) && fnmatch(pattern, name, 0) == 0);
}

static uint64_t skip_global_entry(const struct psym_probe_target *target, uint64_t elf_addr)
{
	struct psym_code code;
	if (!target->elf || target->elf->machine != EM_PPC64 ||
	    !target->object->ops->code(target->object, elf_addr, 4, &code) || code.bytes.size < 4)
		return elf_addr;
	bool sets_toc = (load_u32(code.bytes.data, target->elf->swap) >> 16 &
			 PPC64_ADDIS_R2_MASK) == PPC64_ADDIS_R2;
	return elf_addr + (sets_toc ? PPC64_LOCAL_ENTRY : 0);
}

static bool add_place(struct psym_probe_target *target, struct psym_probe_place place,
		      struct psym_probe_places *places)
{
	if (!place.symbol.name)
		psym_probe_target_symbol(target, place.elf_addr, &place.symbol);
	place.is_entry = place.symbol.name && place.elf_addr == place.symbol.start;
	if (place.is_entry)
		place.elf_addr = skip_global_entry(target, place.elf_addr);
	vector_for_each(other, &places->items)
		if (other->elf_addr == place.elf_addr && place.elf_addr)
			return true;
	return vector_push(&places->items, place);
}

// False ends the search.
static bool note_added(struct finder *finder, bool added)
{
	finder->target->strings->failed |= !added;
	return added && finder->places->items.count <= finder->target->files->options->max_probes;
}

bool psym_probe_is_called_at_entry(const struct psym_probe_target *target,
				   const struct psym_function_copy *copy)
{
	struct psym_symbol symbol;
	if (copy->is_inlined)
		return !copy->is_split_off;
	return !psym_probe_target_symbol(target, copy->entry, &symbol) ||
	       !strstr(symbol.name, ".part.");
}

bool psym_probe_places_of_line(struct psym_probe_target *target,
			       const struct psym_function_copy *copy, uint32_t line,
			       struct psym_probe_places *ret)
{
	AUTO_FREE struct psym_line_starts starts = { 0 };
	bool good = line == copy->definition.function_line ?
			    !psym_probe_is_called_at_entry(target, copy) ||
				    vector_push(&starts.items, copy->entry) :
			    psym_probe_line_starts(target, copy, line, &starts);
	vector_for_each(start, &starts.items)
		good = good && add_place(target,
					 (struct psym_probe_place){
						 copy->name, *start, .copy = copy, .line = line,
						 .may_hit_others = starts.may_hit_others },
					 ret);
	return good;
}

static const struct psym_function_copy *keep_copy(struct psym_probe_strings *strings,
						  const struct psym_function_copy *copy)
{
	struct psym_function_copy *kept = psym_arena_copy(&strings->arena, copy, sizeof(*copy));
	if (!kept)
		return NULL;
	if (copy->range_count)
		kept->ranges = psym_arena_copy(&strings->arena, copy->ranges,
					       copy->range_count * sizeof(*copy->ranges));
	if (copy->statement_count)
		kept->statements =
			psym_arena_copy(&strings->arena, copy->statements,
					copy->statement_count * sizeof(*copy->statements));
	return (kept->ranges || !copy->range_count) &&
			       (kept->statements || !copy->statement_count) ?
		       kept :
		       NULL;
}

static void append_without_blanks(struct psym_buf *out, struct psym_text text)
{
	for (const char *c = text.pos; c < text.end; c++)
		if (!is_blank(*c))
			buf_char(out, *c);
	buf_char(out, '\0');
}

// As in perf, the pattern is for a whole line, and blanks count in neither.
static bool add_matching_lines(struct finder *finder, const struct psym_function_copy *copy)
{
	struct psym_probe_target *target = finder->target;
	const struct psym_file *source =
		psym_store_source(target->files->store, &target->object->search_log,
				  copy->definition.path, target->files->options->source_dir);
	if (!source)
		finder->missing_source = copy->definition.given_path;
	struct psym_text rest = text_of(source ? source->bytes : (struct psym_span){ 0 });
	struct psym_buf *texts = &finder->scratch;
	texts->size = 0;
	append_without_blanks(texts, text_of_string(finder->spec->pattern));
	size_t pattern_size = texts->size;
	for (uint32_t number = 1; text_length(rest); number++) {
		const char *newline = memchr(rest.pos, '\n', text_length(rest));
		texts->size = pattern_size;
		append_without_blanks(texts,
				      (struct psym_text){ rest.pos, newline ? newline : rest.end });
		rest.pos = newline ? newline + 1 : rest.end;
		if (texts->failed ||
		    (fnmatch(texts->data, texts->data + pattern_size, 0) == 0 &&
		     !psym_probe_places_of_line(target, copy, number, finder->places)))
			return false;
	}
	return true;
}

static bool add_copy(struct finder *finder, const struct psym_function_copy *copy)
{
	const struct psym_place_spec *spec = finder->spec;
	uint64_t line = spec->number + (spec->function ? copy->definition.function_line : 0);
	if (spec->kind == PSYM_PLACE_PATTERN)
		return add_matching_lines(finder, copy);
	if (spec->kind == PSYM_PLACE_LINE && line != copy->definition.function_line)
		return line > UINT32_MAX ||
		       psym_probe_places_of_line(finder->target, copy, (uint32_t)line,
						 finder->places);
	if (!psym_probe_is_called_at_entry(finder->target, copy))
		return true;
	if (copy->is_inlined &&
	    (spec->kind == PSYM_PLACE_RETURN || spec->kind == PSYM_PLACE_OFFSET)) {
		finder->inlined_left_out++;
		return true;
	}
	uint64_t offset = spec->kind == PSYM_PLACE_OFFSET ? spec->number : 0;
	struct psym_probe_place place = { copy->name, copy->entry + offset, .copy = copy };
	psym_probe_target_symbol(finder->target, copy->entry, &place.symbol);
	return add_place(finder->target, place, finder->places);
}

static bool visit_copy(void *context, const struct psym_function_copy *found)
{
	struct finder *finder = context;
	if (found->is_inlined && finder->target->files->options->no_inlines)
		return true;
	finder->last_copy = keep_copy(finder->target->strings, found);
	return note_added(finder, finder->last_copy && add_copy(finder, finder->last_copy));
}

struct kallsyms_visitor {
	psym_function_visit *visit;
	void *context;
};

static bool visit_kallsyms(void *context, const struct psym_symbol *symbol)
{
	const struct kallsyms_visitor *visitor = context;
	return visitor->visit(visitor->context, symbol, false);
}

// Assembly may leave a function without a type.
static bool is_function(const struct psym_symbol_section *table,
			const struct psym_raw_symbol *symbol)
{
	const struct psym_section *section = raw_symbol_section(table, symbol);
	return section && (section->flags & SHF_EXECINSTR) &&
	       (symbol->type == STT_FUNC || symbol->type == STT_GNU_IFUNC ||
		(symbol->type == STT_NOTYPE && symbol->size));
}

void psym_probe_each_function(struct psym_probe_target *target, const char *wanted,
			      psym_function_visit *visit, void *context)
{
	if (!target->object) {
		struct psym_kallsyms_part *part = psym_probe_target_kallsyms(target);
		struct kallsyms_visitor visitor = { visit, context };
		// Every line of kallsyms has a blank.
		const char *fragment = wanted && psym_is_probe_name(wanted) ? wanted : " ";
		if (part && target->name)
			psym_kallsyms_each(psym_probe_kallsyms(target->files), part, visit_kallsyms,
					   &visitor);
		else if (part)
			psym_kallsyms_each_function_with(psym_probe_kallsyms(target->files),
							 fragment, visit_kallsyms, &visitor);
		return;
	}
	struct psym_symbol_section table = psym_file_object_symbol_table(target->object);
	for (size_t i = 1; i < table.count; i++) {
		struct psym_raw_symbol raw = raw_symbol_at(&table, i);
		uint64_t start = psym_raw_symbol_addr(&table, &raw);
		struct psym_symbol symbol = { start, add_saturated(start, raw.size),
					      raw_symbol_name(&table, &raw) };
		if (is_function(&table, &raw) &&
		    !visit(context, &symbol, raw.type == STT_GNU_IFUNC))
			return;
	}
}

// Whether `wanted` means the symbol: as it is stored, without its version, or demangled with some
// or all of its scopes.
static bool means_symbol(struct psym_buf *scratch, const char *wanted, const char *symbol)
{
	bool is_pattern = has_wildcards(wanted);
	// The compiler's own parts and paddings have to be asked for.
	if (is_pattern && ((strstr(symbol, ".cold") && !strstr(wanted, "cold")) ||
			   (starts_with(symbol, "__pfx_") && !starts_with(wanted, "__pfx"))))
		return false;
	if (matches(wanted, symbol) ||
	    (starts_with(symbol, wanted) && symbol[strlen(wanted)] == '@'))
		return true;
	const char *last_part = strrchr(wanted, ':') ? strrchr(wanted, ':') + 1 : wanted;
	if (!psym_is_mangled(symbol) ||
	    (psym_is_probe_name(last_part) && !strstr(symbol, last_part)))
		return false;
	scratch->size = 0;
	psym_demangle(scratch, symbol, PSYM_DEMANGLE_NAME);
	for (const char *name = psym_buf_text(scratch); name; name = name ? name + 2 : NULL) {
		if (matches(wanted, name))
			return true;
		name = strstr(name, "::");
	}
	return false;
}

struct alias_search {
	struct psym_probe_target *target;
	const struct psym_copy_search *search;
	struct psym_buf scratch;
	bool at_alias, found, stopped;
};

static bool visit_counted(void *context, const struct psym_function_copy *copy)
{
	struct alias_search *aliases = context;
	if (aliases->at_alias && copy->is_inlined)
		return true;
	aliases->found |= !copy->is_inlined || !aliases->target->files->options->no_inlines;
	return aliases->search->visit(aliases->search->context, copy);
}

static bool visit_alias(void *context, const struct psym_symbol *symbol, bool is_indirect)
{
	struct alias_search *aliases = context;
	if (is_indirect || !means_symbol(&aliases->scratch, aliases->search->name, symbol->name))
		return true;
	struct psym_copy_search search = { .file = aliases->search->file,
					   .visit = visit_counted,
					   .context = aliases };
	aliases->at_alias = true;
	aliases->stopped = !psym_dwarf_search_at(psym_probe_target_dwarf(aliases->target),
						 symbol->start, &search);
	return !aliases->stopped;
}

bool psym_probe_search_copies(struct psym_probe_target *target,
			      const struct psym_copy_search *search)
{
	struct alias_search aliases = { .target = target, .search = search };
	struct psym_copy_search counted = { search->name, search->file, visit_counted, &aliases };
	if (!psym_dwarf_search(psym_probe_target_dwarf(target), &counted))
		return false;
	if (!aliases.found && search->name)
		psym_probe_each_function(target, search->name, visit_alias, &aliases);
	psym_buf_free(&aliases.scratch);
	return !aliases.stopped;
}

static bool visit_symbol(void *context, const struct psym_symbol *symbol, bool is_indirect)
{
	struct finder *finder = context;
	const struct psym_place_spec *spec = finder->spec;
	if (!means_symbol(&finder->scratch, spec->function, symbol->name))
		return true;
	finder->saw_indirect |= is_indirect;
	uint64_t offset = spec->kind == PSYM_PLACE_OFFSET ? spec->number : 0;
	struct psym_probe_place place = { symbol->name, symbol->start + offset, *symbol };
	return is_indirect || note_added(finder, add_place(finder->target, place, finder->places));
}

static void find_in_symbols(struct finder *finder)
{
	struct psym_probe_target *target = finder->target;
	const char *name = finder->spec->function;
	psym_probe_each_function(target, name, visit_symbol, finder);
	// The kernel can look up what we cannot: in a module that is yet to be loaded, or where
	// kallsyms is hidden.
	if (!target->object && !psym_probe_target_kallsyms(target) && !has_wildcards(name))
		visit_symbol(finder, &(struct psym_symbol){ .name = name }, false);
}

static bool add_marker(struct finder *finder, const struct psym_marker *marker)
{
	const struct psym_place_spec *spec = finder->spec;
	if ((spec->provider && !matches(spec->provider, marker->provider)) ||
	    !matches(spec->function, marker->name))
		return true;
	struct psym_probe_place place = { marker->name, marker->elf_addr };
	place.marker = psym_arena_copy(&finder->target->strings->arena, marker, sizeof(*marker));
	return note_added(finder, place.marker && vector_push(&finder->places->items, place));
}

static void find_markers(struct finder *finder)
{
	AUTO_FREE struct psym_markers markers = { 0 };
	finder->target->strings->failed |= !psym_markers_load(finder->target->elf, &markers);
	for (size_t i = 0; i < markers.items.count && add_marker(finder, &markers.items.data[i]);)
		i++;
}

static bool needs_lines(const struct psym_place_spec *spec)
{
	return spec->file || spec->kind == PSYM_PLACE_LINE || spec->kind == PSYM_PLACE_PATTERN;
}

// ": the nearest are ...", or nothing.
static const char *nearest_lines(const struct finder *finder)
{
	const struct psym_function_copy *copy = finder->last_copy;
	uint64_t base = copy->definition.function_line, wanted = base + finder->spec->number;
	uint64_t before = base, after = UINT64_MAX;
	for (size_t i = 0; i < copy->statement_count; i++) {
		uint64_t line = copy->statements[i].line;
		before = line < wanted && line > before ? line : before;
		after = line > wanted && line < after ? line : after;
	}
	const char *name = finder->spec->function;
	if (after == UINT64_MAX)
		return psym_probe_format(finder->target->strings,
					 "its last line with code is %s:%" PRIu64, name,
					 before - base);
	return psym_probe_format(finder->target->strings,
				 "the nearest with code are %s:%" PRIu64 " and %s:%" PRIu64, name,
				 before - base, name, after - base);
}

static struct psym_error *explain_absence(const struct finder *finder, const char *text)
{
	const struct psym_place_spec *spec = finder->spec;
	const char *title = psym_probe_target_title(finder->target);
	if (spec->kind == PSYM_PLACE_MARKER)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no SDT marker %s", title, text);
	if (needs_lines(spec) && !psym_probe_target_dwarf(finder->target))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no debug data, which %s needs",
				   title, text);
	if (finder->missing_source)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s was not found: name its tree with --source",
				   finder->missing_source);
	if (finder->inlined_left_out)
		return psym_errorf(
			PSYM_ERROR_NOT_FOUND,
			"%s: the function is always inlined, so it has no return or offsets of its own",
			text);
	if (finder->saw_indirect)
		return psym_errorf(
			PSYM_ERROR_NOT_FOUND,
			"%s only chooses a version of itself when the program starts: probe one that --funcs '*%s*' lists",
			spec->function, spec->function);
	if (finder->last_copy && spec->function && spec->kind == PSYM_PLACE_LINE)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no code; %s", text,
				   nearest_lines(finder));
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no code of %s", title, text);
}

// A uprobe in the middle of an instruction would corrupt the program.
static struct psym_error *check_offset(struct psym_probe_target *target,
				       const struct psym_probe_place *place, const char *text)
{
	const struct psym_symbol *symbol = &place->symbol;
	if (symbol->end > symbol->start && place->elf_addr >= symbol->end)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s is outside the function, which has %" PRIu64 " bytes", text,
				   symbol->end - symbol->start);
	if (target->kind == PSYM_TARGET_PROGRAM && symbol->name &&
	    !psym_probe_may_be_instruction(target, symbol->start, place->elf_addr))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s is in the middle of an instruction",
				   text);
	return NULL;
}

// In a program it is a file offset, and in the kernel a running address.
static void find_address(struct finder *finder)
{
	struct psym_probe_target *target = finder->target;
	struct psym_probe_place place = { psym_probe_format(target->strings, "abs_%" PRIx64,
							    finder->spec->number) };
	if (target->kind != PSYM_TARGET_PROGRAM)
		note_added(finder, vector_push(&finder->places->items, place));
	else if (psym_elf_offset_to_addr(target->elf, finder->spec->number, &place.elf_addr))
		note_added(finder, add_place(target, place, finder->places));
}

static void find(struct finder *finder)
{
	const struct psym_place_spec *spec = finder->spec;
	if (spec->kind == PSYM_PLACE_ADDRESS) {
		find_address(finder);
	} else if (spec->kind == PSYM_PLACE_MARKER) {
		find_markers(finder);
	} else {
		if (psym_probe_target_dwarf(finder->target))
			psym_probe_search_copies(finder->target, &(struct psym_copy_search){
									 spec->function, spec->file,
									 visit_copy, finder });
		if (!finder->places->items.count && !needs_lines(spec))
			find_in_symbols(finder);
	}
}

struct psym_error *psym_probe_find_places(struct psym_probe_target *target,
					  const struct psym_probe_spec *spec,
					  struct psym_probe_places *ret)
{
	const struct psym_probe_options *options = target->files->options;
	enum psym_place_kind kind = spec->place.kind;
	if (kind == PSYM_PLACE_MARKER && target->kind != PSYM_TARGET_PROGRAM)
		return psym_errorf(PSYM_ERROR_USAGE,
				   "%s is an SDT marker: name its program with -x",
				   spec->place_text);
	struct finder finder = { .target = target, .spec = &spec->place, .places = ret };
	find(&finder);
	target->strings->failed |= finder.scratch.failed;
	psym_buf_free(&finder.scratch);
	if (target->strings->failed)
		return psym_out_of_memory();
	if (!ret->items.count)
		return explain_absence(&finder, spec->place_text);
	if (ret->items.count > options->max_probes)
		return psym_errorf(
			PSYM_ERROR_LIMIT,
			"%s has more than %u places: narrow it, or use --max-probes or --no-inlines",
			spec->place_text, options->max_probes);
	if (finder.inlined_left_out && kind == PSYM_PLACE_RETURN)
		psym_warn(options->diag, "%s misses %zu inlined %s no return", spec->place_text,
			  finder.inlined_left_out,
			  finder.inlined_left_out == 1 ? "copy, which has" : "copies, which have");
	struct psym_error *err = NULL;
	vector_for_each(place, &ret->items)
		if (!err && (kind == PSYM_PLACE_OFFSET || kind == PSYM_PLACE_ADDRESS))
			err = check_offset(target, place, spec->place_text);
	return err;
}
