// Applies an event's terms and modifiers.
#include "capture/terms.h"

#include "capture/generic.h"

bool psym_parse_raw_event(const char *text, uint64_t *ret)
{
	return *text == 'r' && text_to_hex(text_of_string(text + 1), ret);
}

bool psym_parse_event_number(struct psym_text text, uint64_t *ret)
{
	bool hex = text_length(text) > 2 && text.pos[0] == '0' && (text.pos[1] | 0x20) == 'x';
	return hex ? text_to_hex(text, ret) : text_to_decimal(text, ret);
}

const char *psym_find_unquoted(const char *text, const char *stops)
{
	for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++)
		quoted ^= *text == '\'';
	return text;
}

struct term {
	const char *name;
	const char *value; // NULL if it has none
};

static bool is_named(const struct term *term, const char *name)
{
	return strcmp(term->name, name) == 0;
}

// A term without a value is a flag that is set.
static struct psym_error *number_of(const struct term *term, uint64_t least, uint64_t most,
				    uint64_t *ret)
{
	*ret = 1;
	if (term->value && !psym_parse_event_number(text_of_string(term->value), ret))
		return psym_errorf(PSYM_ERROR_USAGE, "'%s' is not a number", term->value);
	return *ret < least || *ret > most ? psym_errorf(PSYM_ERROR_USAGE, "it is out of range") :
					     NULL;
}

// The terms that every event takes. *ret_known is cleared for any other.
static struct psym_error *apply_common_term(struct psym_capture_event *event,
					    const struct term *term, bool *ret_known)
{
	struct perf_event_attr *attr = &event->attr.fields;
	uint64_t *config = psym_attr_config(&event->attr, text_of_string(term->name)), number = 0;
	struct psym_error *err = NULL;
	*ret_known = true;
	if (config) {
		err = number_of(term, 0, UINT64_MAX, config);
	} else if (is_named(term, "name") && term->value) {
		event->name = term->value;
	} else if (is_named(term, "period") || is_named(term, "freq")) {
		err = number_of(term, 1, INT64_MAX, &number);
		event->has_rate = true;
		attr->freq = is_named(term, "freq");
		attr->sample_period = number;
	} else if (is_named(term, "call-graph") && term->value) {
		struct psym_stack_options parsed = { 0 };
		err = psym_parse_call_graph(term->value, &parsed);
		event->has_stacks = true;
		event->stacks.mode = parsed.mode;
	} else if (is_named(term, "stack-size")) {
		err = number_of(term, 1, PSYM_LARGEST_STACK_COPY, &number);
		event->stacks.copy_size = (uint32_t)(number + 7) & ~7U;
	} else if (is_named(term, "max-stack")) {
		err = number_of(term, 1, UINT16_MAX, &number);
		event->stacks.max_depth = (uint16_t)number;
	} else if (is_named(term, "inherit") || is_named(term, "no-inherit")) {
		err = number_of(term, 0, 1, &number);
		event->has_inherit = true;
		attr->inherit = is_named(term, "inherit") == (number != 0);
	} else if (is_named(term, "branch_type") && term->value) {
		err = psym_parse_branch_filter(term->value, &number);
		attr->branch_sample_type = number;
	} else {
		*ret_known = false;
	}
	return err;
}

static struct psym_error *apply_terms(struct psym_capture_event *event, const char *terms,
				      struct psym_arena *arena, bool of_alias);

// A word without a value may be one of the PMU's events, a generic one, or a raw number.
static struct psym_error *apply_event_name(struct psym_capture_event *event, const char *name,
					   struct psym_arena *arena, bool *ret_known)
{
	const struct psym_pmu *pmu = event->pmu;
	struct perf_event_attr *attr = &event->attr.fields;
	const char *alias;
	struct psym_generic_event generic;
	uint64_t raw;
	*ret_known = true;
	if (pmu->is_core && psym_generic_event_find(name, &generic) &&
	    generic.type != PERF_TYPE_SOFTWARE) {
		attr->type = generic.type;
		attr->config = generic.config;
		return NULL;
	}
	struct psym_error *err = psym_pmu_alias(pmu, name, arena, &alias);
	if (err || alias)
		return err ? err : apply_terms(event, alias, arena, true);
	*ret_known = psym_parse_raw_event(name, &raw);
	if (*ret_known)
		attr->config = raw;
	return NULL;
}

static struct psym_error *apply_term(struct psym_capture_event *event, const struct term *term,
				     struct psym_arena *arena, bool of_alias)
{
	// An alias has "?" for what the user is to give, which may have come before it.
	if (of_alias && term->value && strcmp(term->value, "?") == 0)
		return NULL;
	bool known;
	struct psym_error *err = apply_common_term(event, term, &known);
	if (err || known)
		return err;
	const struct psym_pmu *pmu = event->pmu;
	const char *format = NULL;
	if (pmu && (err = psym_read_text(arena, &format, "%s/format/%s", pmu->folder, term->name)))
		return err;
	uint64_t number;
	if (format) {
		err = number_of(term, 0, UINT64_MAX, &number);
		return err ? err : psym_pmu_set_field(&event->attr, format, number);
	}
	if (pmu && !term->value && !of_alias &&
	    ((err = apply_event_name(event, term->name, arena, &known)) || known))
		return err;
	return pmu ? psym_errorf(PSYM_ERROR_USAGE, "%s has no such term; %s/format lists them",
				 pmu->name, pmu->folder) :
		     psym_errorf(PSYM_ERROR_USAGE, "there is no such term");
}

// Without blanks or quotes around it. NULL without memory.
static const char *keep_word(struct psym_arena *arena, const char *start, const char *end)
{
	struct psym_text word = { start, end };
	text_skip_blanks(&word);
	while (word.end > word.pos && is_blank(word.end[-1]))
		word.end--;
	if (text_length(word) >= 2 && *word.pos == '\'' && word.end[-1] == '\'')
		word = (struct psym_text){ word.pos + 1, word.end - 1 };
	return psym_arena_copy(arena, word.pos, text_length(word));
}

static struct psym_error *apply_terms(struct psym_capture_event *event, const char *terms,
				      struct psym_arena *arena, bool of_alias)
{
	while (*terms) {
		const char *name_end = psym_find_unquoted(terms, "=,");
		const char *end = psym_find_unquoted(name_end, ",");
		struct term term = { keep_word(arena, terms, name_end) };
		if (!term.name ||
		    (*name_end == '=' && !(term.value = keep_word(arena, name_end + 1, end))))
			return psym_out_of_memory();
		struct psym_error *err = apply_term(event, &term, arena, of_alias);
		if (err)
			return psym_error_prefix(err, "%s", term.name);
		terms = end + (*end == ',');
	}
	return NULL;
}

struct psym_error *psym_apply_terms(struct psym_capture_event *event, const char *terms,
				    struct psym_arena *arena)
{
	return apply_terms(event, terms, arena, false);
}

bool psym_are_modifiers(const char *text)
{
	return *text && !text[strspn(text, "ukhIGHpPSDWe")];
}

static bool has(const char *modifiers, char letter)
{
	return strchr(modifiers, letter);
}

// To name a level leaves out the others. A group's modifiers add to those of its events.
static void apply_levels(struct psym_capture_event *event, const char *modifiers)
{
	struct perf_event_attr *attr = &event->attr.fields;
	if (strpbrk(modifiers, "ukh")) {
		bool first = !event->chose_levels;
		attr->exclude_user = (first || attr->exclude_user) && !has(modifiers, 'u');
		attr->exclude_kernel = (first || attr->exclude_kernel) && !has(modifiers, 'k');
		attr->exclude_hv = (first || attr->exclude_hv) && !has(modifiers, 'h');
		event->chose_levels = true;
	}
	if (strpbrk(modifiers, "GH")) {
		bool first = !attr->exclude_guest && !attr->exclude_host;
		attr->exclude_guest = (first || attr->exclude_guest) && !has(modifiers, 'G');
		attr->exclude_host = (first || attr->exclude_host) && !has(modifiers, 'H');
	}
}

struct psym_error *psym_apply_modifiers(struct psym_capture_event *event, const char *modifiers)
{
	if (*modifiers && !psym_are_modifiers(modifiers))
		return psym_errorf(PSYM_ERROR_USAGE,
				   "'%s' are not modifiers, which are ukhIGHpPSDWe", modifiers);
	struct perf_event_attr *attr = &event->attr.fields;
	apply_levels(event, modifiers);
	for (const char *c = modifiers; *c; c++) {
		if (*c == 'p' && attr->precise_ip == 3)
			return psym_errorf(PSYM_ERROR_USAGE, "the most precise is ppp");
		if (*c == 'p')
			attr->precise_ip++;
	}
	attr->exclude_idle |= has(modifiers, 'I');
	attr->pinned |= has(modifiers, 'D');
	attr->exclusive |= has(modifiers, 'e');
	event->most_precise |= has(modifiers, 'P');
	event->sample_read |= has(modifiers, 'S');
	event->weak_group |= has(modifiers, 'W');
	return NULL;
}
