// Names a probe's events, and works out its arguments at each place.
#include "probe/define.h"

#include <ctype.h>
#include <inttypes.h>

#include "probe/tracefs.h"
#include "probe/variables.h"

// The kernel's limits.
enum { MAX_EVENT_NAME = 63, MAX_ARGUMENT_NAME = 32, MAX_ARGUMENTS = 128, MAX_FETCH = 63 };

enum { SUGGESTED_LINES = 3 };

struct fetches {
	VECTOR(struct psym_fetch) items;
};

// One place, on its way to a definition.
struct builder {
	struct psym_probe_target *target;
	struct psym_probe_strings *strings;
	const struct psym_probe_spec *spec;
	const struct psym_probe_place *place;
	struct fetches fetches;
};

// What the kernel takes for a name: its letters and digits, up to a suffix such as ".isra.0".
static const char *plain_name(struct psym_probe_strings *strings, const char *name, int max_length)
{
	AUTO_BUF plain = { 0 };
	if (isdigit((unsigned char)*name) || !*name)
		buf_char(&plain, '_');
	for (const char *c = name; *c && (c == name || !strchr(".<@", *c)); c++)
		buf_char(&plain, isascii(*c) && isalnum(*c) ? *c : '_');
	strings->failed |= plain.failed;
	return psym_probe_format(strings, "%.*s", max_length, psym_buf_text(&plain));
}

static const char *numbered(struct psym_probe_strings *strings, const char *name,
			    unsigned int number, size_t max_length)
{
	const char *suffix = psym_probe_format(strings, "_%u", number);
	return psym_probe_format(strings, "%.*s%s", (int)(max_length - strlen(suffix)), name,
				 suffix);
}

const char *psym_probe_numbered_name(struct psym_probe_strings *strings, const char *name,
				     unsigned int number)
{
	return numbered(strings, name, number, MAX_EVENT_NAME);
}

static bool is_taken(const struct fetches *fetches, const char *name)
{
	vector_for_each(fetch, &fetches->items)
		if (fetch->name && strcmp(fetch->name, name) == 0)
			return true;
	return false;
}

// The kernel refuses two arguments of one name, as `a->flags b->flags` would have.
static void add_fetch(struct builder *builder, struct psym_fetch fetch)
{
	struct psym_probe_strings *strings = builder->strings;
	if (fetch.name) {
		const char *name = fetch.name = plain_name(strings, fetch.name, MAX_ARGUMENT_NAME);
		// The kernel keeps such names for the fields that every event has.
		if (starts_with(name, "common_") || starts_with(name, "__probe_"))
			name = fetch.name =
				psym_probe_format(strings, "_%.*s", MAX_ARGUMENT_NAME - 1, name);
		for (unsigned int i = 1;
		     is_taken(&builder->fetches, fetch.name) && !strings->failed; i++)
			fetch.name = numbered(strings, name, i, MAX_ARGUMENT_NAME);
	}
	strings->failed |= !vector_push(&builder->fetches.items, fetch);
}

static struct psym_error *fetch_at(struct psym_probe_target *target,
				   const struct psym_probe_place *place,
				   const struct psym_argument_spec *argument,
				   struct psym_fetch *ret)
{
	AUTO_FREE struct psym_variables found = { 0 };
	struct psym_error *err = psym_probe_variables(target, place,
						      PSYM_LOCAL_VARIABLES | PSYM_GLOBAL_VARIABLES,
						      argument->text, &found);
	if (err)
		return err;
	if (!found.items.count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "there is no variable %s", argument->text);
	return psym_fetch_variable(target->strings, found.items.data, argument, target->big_endian,
				   ret);
}

static bool line_has_value(struct builder *builder, uint32_t line,
			   const struct psym_argument_spec *argument)
{
	AUTO_FREE struct psym_probe_places places = { 0 };
	builder->strings->failed |=
		!psym_probe_places_of_line(builder->target, builder->place->copy, line, &places);
	vector_for_each(place, &places.items) {
		struct psym_fetch fetch;
		if (!psym_ignore_error(builder->target->files->options->diag,
				       fetch_at(builder->target, place, argument, &fetch)))
			return false;
	}
	return places.items.count;
}

static int compare_lines(const void *left, const void *right, void *context)
{
	uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right,
		 own = *(const uint32_t *)context;
	int order = compare_u64(a > own ? a - own : own - a, b > own ? b - own : own - b);
	return order ? order : compare_u64(a, b);
}

// The lines of the place's function that are nearest to it and have the value, as "f:3, f:5".
static const char *nearest_lines_with(struct builder *builder,
				      const struct psym_argument_spec *argument)
{
	const struct psym_function_copy *copy = builder->place->copy;
	uint32_t base = copy->definition.function_line,
		 own = builder->place->line ? builder->place->line : base;
	AUTO_VECTOR(uint32_t) lines = { 0 };
	bool good = vector_push(&lines, base);
	for (size_t i = 0; good && i < copy->statement_count; i++)
		good = vector_push(&lines, copy->statements[i].line);
	builder->strings->failed |= !good;
	if (good)
		qsort_r(lines.data, lines.count, sizeof(*lines.data), compare_lines, &own);
	const char *text = "";
	for (size_t i = 0, found = 0; i < lines.count && found < SUGGESTED_LINES; i++)
		if ((!i || lines.data[i] != lines.data[i - 1]) &&
		    line_has_value(builder, lines.data[i], argument))
			text = psym_probe_format(builder->strings, "%s%s%s:%u", text,
						 found++ ? ", " : "", builder->place->name,
						 lines.data[i] - base);
	return text;
}

static struct psym_error *add_variable(struct builder *builder,
				       const struct psym_argument_spec *argument)
{
	const struct psym_probe_place *place = builder->place;
	struct psym_fetch fetch;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = fetch_at(builder->target, place, argument, &fetch);
	if (!err)
		add_fetch(builder, fetch);
	if (!err || err->code != PSYM_ERROR_NOT_FOUND)
		return take_ptr(err);
	const char *where = builder->spec->place_text;
	if (place->copy && place->copy->is_inlined && place->symbol.name)
		where = psym_probe_format(builder->strings, "%s, inlined at %s+%" PRIu64, where,
					  place->symbol.name,
					  place->elf_addr - place->symbol.start);
	const char *lines = place->copy ? nearest_lines_with(builder, argument) : "";
	if (*lines)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s is not available at %s; the nearest lines that have it: %s",
				   argument->text, where, lines);
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s at %s%s", err->message, where,
			   place->copy ? ", or at any line of that function" : "");
}

// As in perf, those that cannot be read are left out.
static struct psym_error *add_all_variables(struct builder *builder,
					    const struct psym_argument_spec *argument)
{
	struct psym_probe_target *target = builder->target;
	AUTO_FREE struct psym_variables found = { 0 };
	struct psym_error *err =
		psym_probe_variables(target, builder->place, PSYM_LOCAL_VARIABLES, NULL, &found);
	vector_for_each(variable, &found.items) {
		struct psym_fetch fetch;
		if ((variable->is_parameter || argument->kind == PSYM_ARGUMENT_VARS) &&
		    psym_ignore_error(target->files->options->diag,
				      psym_fetch_variable(builder->strings, variable, argument,
							  target->big_endian, &fetch)))
			add_fetch(builder, fetch);
	}
	return err;
}

static void add_marker_arguments(struct builder *builder)
{
	struct psym_probe_target *target = builder->target;
	const struct psym_marker *marker = builder->place->marker;
	const char *rest = marker->arguments;
	struct psym_marker_argument argument;
	for (unsigned int number = 1;
	     psym_marker_next_argument(&rest, target->elf->machine, builder->strings, &argument);
	     number++) {
		struct psym_value_location location = argument.location;
		if (location.kind != PSYM_NOWHERE && location.base_kind == PSYM_BASE_SYMBOL) {
			location = psym_probe_target_named_data(target, marker->elf_addr,
								location.base);
			location.offset = (int64_t)((uint64_t)location.offset +
						    (uint64_t)argument.location.offset);
		}
		if (location.kind == PSYM_NOWHERE)
			psym_warn(target->files->options->diag,
				  "a probe cannot read argument %u of %s:%s, which is left out",
				  number, marker->provider, marker->name);
		else
			add_fetch(
				builder,
				(struct psym_fetch){
					psym_probe_format(builder->strings, "arg%u", number),
					psym_location_load(builder->strings, location, false).base,
					argument.type });
	}
}

static struct psym_error *add_arguments(struct builder *builder)
{
	if (builder->place->marker && !builder->spec->argument_count)
		add_marker_arguments(builder);
	struct psym_error *err = NULL;
	for (size_t i = 0; i < builder->spec->argument_count && !err; i++) {
		const struct psym_argument_spec *argument = &builder->spec->arguments[i];
		if (argument->kind == PSYM_ARGUMENT_RAW)
			add_fetch(builder, (struct psym_fetch){ argument->name, argument->text,
								argument->type });
		else if (argument->kind == PSYM_ARGUMENT_VARIABLE)
			err = add_variable(builder, argument);
		else
			err = add_all_variables(builder, argument);
	}
	if (!err && builder->fetches.items.count > MAX_ARGUMENTS)
		return psym_errorf(PSYM_ERROR_LIMIT,
				   "%s has over %d arguments, which is more than the kernel takes",
				   builder->spec->place_text, MAX_ARGUMENTS);
	return err;
}

static const char *group_of(const struct builder *builder)
{
	const struct psym_probe_target *target = builder->target;
	if (builder->spec->group)
		return builder->spec->group;
	if (builder->place->marker)
		return plain_name(builder->strings,
				  psym_probe_format(builder->strings, "sdt_%s",
						    builder->place->marker->provider),
				  MAX_EVENT_NAME);
	if (target->kind != PSYM_TARGET_PROGRAM)
		return "probe";
	// As in perf, libc-2.31.so gives probe_libc.
	const char *name = base_name(target->name);
	int length = 0;
	while (isascii(name[length]) && (isalnum(name[length]) || name[length] == '_'))
		length++;
	return plain_name(builder->strings,
			  psym_probe_format(builder->strings, "probe_%.*s", length, name),
			  MAX_EVENT_NAME);
}

static const char *event_of(const struct builder *builder)
{
	const struct psym_place_spec *spec = &builder->spec->place;
	const char *suffix = spec->kind == PSYM_PLACE_RETURN ? "__return" : "";
	const char *name = builder->spec->event;
	if (!name && spec->kind == PSYM_PLACE_LINE && spec->function)
		suffix = psym_probe_format(builder->strings, "_L%" PRIu64, spec->number);
	if (!name)
		name = spec->function && psym_is_probe_name(spec->function) ? spec->function :
									      builder->place->name;
	AUTO_BUF demangled = { 0 };
	psym_demangle(&demangled, name,
		      builder->spec->event ? PSYM_DEMANGLE_NONE : PSYM_DEMANGLE_NAME);
	builder->strings->failed |= demangled.failed;
	name = psym_buf_text(&demangled);
	const char *scope_end = memrchr(name, ':', strcspn(name + (*name == '<'), "<"));
	name = plain_name(builder->strings, scope_end ? scope_end + 1 : name,
			  MAX_EVENT_NAME - (int)strlen(suffix));
	return psym_probe_format(builder->strings, "%s%s", name, suffix);
}

static struct psym_error *write_place(struct builder *builder, const char **ret)
{
	struct psym_probe_target *target = builder->target;
	const struct psym_probe_place *place = builder->place;
	uint64_t semaphore;
	if (builder->spec->place.kind == PSYM_PLACE_ADDRESS &&
	    target->kind != PSYM_TARGET_PROGRAM) {
		*ret = psym_probe_format(builder->strings, "0x%" PRIx64,
					 builder->spec->place.number);
		return NULL;
	}
	if (!target->object) {
		*ret = psym_probe_target_kallsyms_text(target, &place->symbol,
						       place->elf_addr - place->symbol.start);
		return NULL;
	}
	struct psym_error *err = psym_probe_target_code_text(target, place->elf_addr, ret);
	if (err || !place->marker || !place->marker->semaphore)
		return err;
	if (!psym_elf_addr_to_offset(target->elf, place->marker->semaphore, &semaphore))
		return psym_errorf(PSYM_ERROR_FORMAT, "the semaphore of %s is not in the file",
				   place->name);
	*ret = psym_probe_format(builder->strings, "%s(0x%" PRIx64 ")", *ret, semaphore);
	return NULL;
}

// A definition is a line whose words are parted by blanks, and in which '#' begins a comment.
static struct psym_error *check_word(const char *word)
{
	for (const char *c = word; *c; c++)
		if (*c == ' ' || *c == '#' || iscntrl((unsigned char)*c))
			return psym_errorf(
				PSYM_ERROR_FORMAT,
				"the kernel takes no blank or '#' in a probe, as in '%s'", word);
	return NULL;
}

// A definition, and what must be alike in all those of one event.
struct draft {
	struct psym_probe_definition definition;
	const char *fields; // NULL once it has its event
	bool leads_event;
};

static struct psym_error *write_arguments(const struct builder *builder, struct draft *draft)
{
	struct psym_probe_strings *strings = builder->strings;
	const char *arguments = "", *names = "";
	draft->fields = "";
	vector_for_each(fetch, &builder->fetches.items) {
		const char *type = fetch->type ? psym_probe_format(strings, ":%s", fetch->type) :
						 "";
		const char *name = fetch->name ? fetch->name : "";
		struct psym_error *err = check_word(fetch->text);
		if (err)
			return err;
		if (strlen(fetch->text) + strlen(type) > MAX_FETCH)
			return psym_errorf(PSYM_ERROR_LIMIT, "%s%s is longer than the kernel takes",
					   fetch->text, type);
		arguments = psym_probe_format(strings, "%s %s%s%s%s", arguments, name,
					      *name ? "=" : "", fetch->text, type);
		names = psym_probe_format(strings, "%s %s", names, *name ? name : fetch->text);
		draft->fields = psym_probe_format(strings, "%s %s%s", draft->fields, name, type);
	}
	const struct psym_probe_target *target = builder->target;
	const char *function = builder->spec->place.function;
	draft->definition.arguments = arguments;
	draft->definition.summary =
		psym_probe_format(strings, "%s%s%s%s%s",
				  function && strpbrk(function, "*?[") ? builder->place->name :
									 builder->spec->place_text,
				  target->name ? " in " : "", target->name ? target->name : "",
				  *names ? " with" : "", names);
	return NULL;
}

static struct psym_error *make_draft(struct psym_probe_target *target,
				     const struct psym_probe_spec *spec,
				     struct psym_probe_place *place, struct draft *ret)
{
	enum psym_place_kind kind = spec->place.kind;
	struct builder builder = { target, target->strings, spec, place };
	struct psym_error *err = NULL;
	if (psym_probe_spec_has_variables(spec) && kind != PSYM_PLACE_OFFSET)
		err = psym_probe_skip_prologue(target, place);
	ret->definition = (struct psym_probe_definition){
		.group = group_of(&builder),
		.event = event_of(&builder),
		.is_user = target->kind == PSYM_TARGET_PROGRAM,
		.is_return = kind == PSYM_PLACE_RETURN,
	};
	if (!err && !(err = write_place(&builder, &ret->definition.place)) &&
	    !(err = check_word(ret->definition.place)) && !(err = add_arguments(&builder)))
		err = write_arguments(&builder, ret);
	vector_free(&builder.fetches.items);
	return err;
}

static bool same_name(const struct psym_probe_definition *a, const struct psym_probe_definition *b)
{
	return strcmp(a->group, b->group) == 0 && strcmp(a->event, b->event) == 0;
}

// The places of one event must have the same arguments. Where $params differs among inlined copies,
// each further set gets an event of its own.
static bool add_events(struct psym_probe_strings *strings, struct draft *drafts, size_t count,
		       struct psym_probe_definitions *ret)
{
	for (size_t first = 0; first < count; first++) {
		const char *fields = drafts[first].fields;
		if (!fields)
			continue;
		unsigned int namesakes = 0;
		for (size_t i = 0; i < first; i++)
			namesakes += drafts[i].leads_event &&
				     same_name(&drafts[i].definition, &drafts[first].definition);
		size_t number = ret->items.count ? vector_last(&ret->items)->event_number + 1 : 0;
		for (size_t i = first; i < count; i++) {
			struct psym_probe_definition definition = drafts[i].definition;
			if (!drafts[i].fields || strcmp(drafts[i].fields, fields) != 0 ||
			    !same_name(&definition, &drafts[first].definition))
				continue;
			drafts[i].fields = NULL;
			definition.event_number = number;
			if (namesakes)
				definition.event = psym_probe_numbered_name(
					strings, definition.event, namesakes);
			if (!vector_push(&ret->items, definition))
				return false;
		}
		drafts[first].leads_event = true;
	}
	return true;
}

// Where the running kernel would refuse a probe: in code that it has freed, or on its blacklist.
static bool is_forbidden(struct psym_probe_target *target, const struct psym_probe_place *place)
{
	if (!target->files->live || target->kind == PSYM_TARGET_PROGRAM || !place->symbol.name)
		return false;
	const struct psym_elf *elf = target->elf;
	for (size_t i = 0; elf && target->kind == PSYM_TARGET_KERNEL && i < elf->section_count;
	     i++) {
		const struct psym_section *section = &elf->sections[i];
		if ((starts_with(section->name, ".init") || starts_with(section->name, ".exit")) &&
		    place->elf_addr - section->elf_addr < section->size)
			return true;
	}
	return psym_kprobes_forbid(&target->files->blacklist, place->symbol.name);
}

struct psym_error *psym_probe_define(struct psym_probe_target *target, const char *description,
				     struct psym_probe_definitions *ret)
{
	struct psym_probe_spec spec;
	AUTO_FREE struct psym_probe_places places = { 0 };
	struct psym_error *err = psym_probe_spec_parse(target->strings, description, &spec);
	if (err || (err = psym_probe_find_places(target, &spec, &places)))
		return err;
	AUTO_FREE struct draft *drafts = calloc(places.items.count, sizeof(*drafts));
	if (!drafts)
		return psym_out_of_memory();
	size_t count = 0;
	vector_for_each(place, &places.items) {
		if (place->may_hit_others)
			psym_warn(
				target->files->options->diag,
				"%s has no instruction of its own, and branches lead to its place: it may also be hit when the line did not run",
				spec.place_text);
		if (is_forbidden(target, place))
			psym_warn(target->files->options->diag, "the kernel allows no probe in %s",
				  place->symbol.name);
		else if ((err = make_draft(target, &spec, place, &drafts[count++])))
			return err;
	}
	if (!count)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no place that can take a probe",
				   spec.place_text);
	return add_events(target->strings, drafts, count, ret) && !target->strings->failed ?
		       NULL :
		       psym_out_of_memory();
}

const char *psym_probe_definition_line(struct psym_probe_strings *strings,
				       const struct psym_probe_definition *definition)
{
	return psym_probe_format(strings, "%c:%s/%s %s%s", definition->is_return ? 'r' : 'p',
				 definition->group, definition->event, definition->place,
				 definition->arguments);
}
