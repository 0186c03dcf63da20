// Lists the variables and the functions that a probe can name, as perf does.
#include <inttypes.h>

#include "base/escape.h"
#include "output/probe/probe.h"
#include "probe/filter.h"
#include "probe/variables.h"

struct lines {
	VECTOR(const char *) items;
};

static int compare_lines(const void *left, const void *right)
{
	return strcmp(*(const char *const *)left, *(const char *const *)right);
}

// Sorted, and each once.
static void print_lines(struct psym_buf *out, struct lines *lines, const char *indent)
{
	const char **all = lines->items.data;
	if (!all)
		return;
	qsort(all, lines->items.count, sizeof(*all), compare_lines);
	for (size_t i = 0; i < lines->items.count; i++)
		if (!i || strcmp(all[i], all[i - 1]) != 0)
			psym_buf_printf(out, "%s%s\n", indent, all[i]);
}

static void add_line(struct psym_probe_strings *strings, struct lines *lines, struct psym_buf *line)
{
	strings->failed |=
		line->failed ||
		!vector_push(&lines->items, psym_probe_format(strings, "%s", psym_buf_text(line)));
	line->size = 0;
}

static void describe_variable(struct psym_buf *line, struct psym_probe_target *target,
			      const struct psym_probe_place *place,
			      const struct psym_variable *variable, bool with_ranges)
{
	if (with_ranges)
		buf_string(line, variable->is_global				       ? "[EXT]\t" :
				 psym_variable_is_available(target->strings, variable) ? "[VAL]\t" :
											 "[INV]\t");
	psym_escape_text(line, variable->type.ops->name(variable->type, target->strings));
	buf_char(line, '\t');
	psym_escape_text(line, variable->name);
	const char *ranges = with_ranges && place->symbol.name ?
				     psym_probe_variable_ranges(target, place, variable) :
				     NULL;
	if (ranges) {
		buf_string(line, "\t@<");
		psym_escape_text(line, place->symbol.name);
		psym_buf_printf(line, "+%s>", ranges);
	}
}

static struct psym_error *print_place(struct psym_buf *out, struct psym_probe_target *target,
				      struct psym_probe_place *place,
				      const struct psym_variable_listing *listing)
{
	const char *filter = listing->filter ? listing->filter : "!__k???tab_* & !__crc_*";
	unsigned int sets = PSYM_LOCAL_VARIABLES |
			    (listing->with_globals ? PSYM_GLOBAL_VARIABLES : 0);
	AUTO_FREE struct psym_variables variables = { 0 };
	struct psym_error *err = psym_name_filter_check(filter);
	if (err || (err = psym_probe_variables(target, place, sets, NULL, &variables)))
		return err;
	AUTO_FREE struct lines lines = { 0 };
	AUTO_BUF line = { 0 };
	vector_for_each(variable, &variables.items) {
		bool is_shown = (listing->with_ranges && !variable->is_global) ||
				psym_variable_is_available(target->strings, variable);
		if (!is_shown || !psym_name_filter_passes(filter, variable->name, NULL))
			continue;
		describe_variable(&line, target, place, variable, listing->with_ranges);
		add_line(target->strings, &lines, &line);
	}
	buf_string(out, "\t@<");
	psym_escape_text(out, place->symbol.name ? place->symbol.name : place->name);
	psym_buf_printf(out, "+%" PRIu64 ">\n",
			place->symbol.name ? place->elf_addr - place->symbol.start : 0);
	print_lines(out, &lines, "\t\t");
	if (!lines.items.count)
		buf_string(out, "\t\t(No matched variables)\n");
	return NULL;
}

struct psym_error *psym_probe_list_variables(struct psym_probe_target *target,
					     const char *description,
					     const struct psym_variable_listing *listing,
					     struct psym_buf *out)
{
	struct psym_probe_spec spec;
	AUTO_FREE struct psym_probe_places places = { 0 };
	struct psym_error *err = psym_probe_spec_parse(target->strings, description, &spec);
	if (!err && (spec.argument_count || spec.place.kind == PSYM_PLACE_RETURN))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "--vars takes a place without arguments or %%return");
	if (err || (err = psym_probe_find_places(target, &spec, &places)))
		return err;
	buf_string(out, "Available variables at ");
	psym_escape_text(out, spec.place_text);
	buf_char(out, '\n');
	vector_for_each(place, &places.items)
		if ((spec.place.kind != PSYM_PLACE_OFFSET &&
		     (err = psym_probe_skip_prologue(target, place))) ||
		    (err = print_place(out, target, place, listing)))
			return err;
	return NULL;
}

struct function_lister {
	struct psym_probe_strings *strings;
	const char *filter;
	enum psym_demangling style;
	struct psym_buf name, line;
	struct lines lines;
};

static bool add_function(void *context, const struct psym_symbol *symbol, bool is_indirect)
{
	struct function_lister *lister = context;
	lister->name.size = 0;
	psym_demangle(&lister->name, symbol->name, lister->style);
	const char *name = psym_buf_text(&lister->name);
	if (!is_indirect && psym_name_filter_passes(lister->filter, name, NULL)) {
		psym_escape_text(&lister->line, name);
		add_line(lister->strings, &lister->lines, &lister->line);
	}
	lister->strings->failed |= lister->name.failed;
	return !lister->strings->failed;
}

struct psym_error *psym_probe_list_functions(struct psym_probe_target *target, const char *filter,
					     bool demangle, struct psym_buf *out)
{
	struct function_lister lister = {
		.strings = target->strings,
		.filter = filter ? filter : "!_*",
		.style = demangle ? PSYM_DEMANGLE_NAME : PSYM_DEMANGLE_NONE,
	};
	struct psym_error *err = psym_name_filter_check(lister.filter);
	if (err)
		return err;
	if (!target->object && !psym_probe_target_kallsyms(target))
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "neither a file nor kallsyms lists the functions of %s",
				   psym_probe_target_title(target));
	psym_probe_each_function(target, NULL, add_function, &lister);
	print_lines(out, &lister.lines, "");
	vector_free(&lister.lines.items);
	psym_buf_free(&lister.name);
	psym_buf_free(&lister.line);
	return NULL;
}
