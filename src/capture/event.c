// Takes the text of -e apart, and finds what each name means.
#include "capture/event.h"

#include <fnmatch.h>
#include <linux/hw_breakpoint.h>

#include "capture/generic.h"
#include "capture/terms.h"
#include "capture/vendor.h"

// One event's text and its parts, which last as long as the list.
struct event_text {
	const char *whole, *name;
	const char *terms; // NULL if it has no slashes
	const char *modifiers;
};

static const char *keep(struct psym_event_list *list, const char *start, const char *end)
{
	return psym_arena_copy(&list->arena, start, (size_t)(end - start));
}

// Consumes `text`. NULL without memory.
static const char *keep_new(struct psym_event_list *list, char *text)
{
	AUTO_FREE char *own = text;
	return own ? psym_arena_string(&list->arena, own) : NULL;
}

static struct psym_error *add_event(struct psym_event_list *list, struct psym_capture_event event,
				    const struct event_text *text)
{
	if (!event.name)
		return psym_out_of_memory();
	event.leader = list->events.count;
	struct psym_error *err =
		psym_apply_terms(&event, text->terms ? text->terms : "", &list->arena);
	if (err || (err = psym_apply_modifiers(&event, text->modifiers)))
		return err;
	// On a hybrid CPU, the upper half of a generic event says which PMU counts it.
	struct perf_event_attr *attr = &event.attr.fields;
	if (event.pmu && list->pmus.core_count > 1 &&
	    (attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE))
		attr->config |= (uint64_t)event.pmu->type << 32;
	return vector_push(&list->events, event) ? NULL : psym_out_of_memory();
}

// As PMU/NAME/, which is how perf calls an event that several PMUs have.
static struct psym_error *add_on_pmu(struct psym_event_list *list, const struct psym_pmu *pmu,
				     const struct event_text *text, bool is_one_of_several)
{
	bool has_terms = text->terms && *text->terms;
	struct event_text on_pmu = *text;
	on_pmu.terms = keep_new(list, psym_format("%s%s%s", text->name, has_terms ? "," : "",
						  has_terms ? text->terms : ""));
	if (!on_pmu.terms)
		return psym_out_of_memory();
	struct psym_capture_event event = { .attr.fields.type = pmu->type, .pmu = pmu };
	event.name = is_one_of_several ?
			     keep_new(list, psym_format("%s/%s/%s", pmu->name, on_pmu.terms,
							text->modifiers)) :
			     text->whole;
	return add_event(list, event, &on_pmu);
}

// A generic or raw event, which a hybrid CPU needs once for each kind of core.
static struct psym_error *add_numbered(struct psym_event_list *list, const struct event_text *text,
				       uint32_t type, uint64_t config)
{
	if (type == PERF_TYPE_SOFTWARE || list->pmus.core_count < 2)
		return add_event(list,
				 (struct psym_capture_event){
					 .attr.fields = { .type = type, .config = config },
					 .name = text->whole },
				 text);
	struct psym_error *err = NULL;
	vector_for_each(pmu, &list->pmus.items)
		if (!err && pmu->is_core)
			err = add_on_pmu(list, pmu, text, true);
	return err;
}

static struct psym_error *add_aliases(struct psym_event_list *list, const struct event_text *text)
{
	AUTO_VECTOR(const struct psym_pmu *) having = { 0 };
	vector_for_each(pmu, &list->pmus.items) {
		const char *alias;
		struct psym_error *err = psym_pmu_alias(pmu, text->name, &list->arena, &alias);
		if (err)
			return err;
		if (alias && !vector_push(&having, pmu))
			return psym_out_of_memory();
	}
	struct psym_error *err = NULL;
	for (size_t i = 0; !err && i < having.count; i++)
		err = add_on_pmu(list, having.data[i], text, having.count > 1);
	return err;
}

// "uncore_imc" also means uncore_imc_0, uncore_imc_1 and so on.
static bool pmu_matches(const struct psym_pmu *pmu, const char *pattern)
{
	if (fnmatch(pattern, pmu->name, 0) == 0)
		return true;
	uint64_t number;
	return starts_with(pmu->name, pattern) && pmu->name[strlen(pattern)] == '_' &&
	       text_to_decimal(text_of_string(pmu->name + strlen(pattern) + 1), &number);
}

static struct psym_error *add_pmu_events(struct psym_event_list *list,
					 const struct event_text *text)
{
	vector_for_each(pmu, &list->pmus.items) {
		if (!text->terms || !pmu_matches(pmu, text->name))
			continue;
		struct psym_capture_event event = { .attr.fields.type = pmu->type, .pmu = pmu };
		event.name =
			keep_new(list, psym_format("%s%s", pmu->name, strchrnul(text->whole, '/')));
		struct psym_error *err = add_event(list, event, text);
		if (err)
			return err;
	}
	return NULL;
}

static bool note_tracepoint(struct psym_event_list *list, const struct psym_tracepoint *tracepoint)
{
	vector_for_each(known, &list->tracepoints.items)
		if (known->id == tracepoint->id)
			return true;
	return vector_push(&list->tracepoints.items, *tracepoint);
}

static struct psym_error *add_tracepoints(struct psym_event_list *list,
					  const struct event_text *text, const char *colon)
{
	const char *system = keep(list, text->name, colon);
	AUTO_FREE struct psym_tracepoints found = { 0 };
	if (!system)
		return psym_out_of_memory();
	struct psym_error *err = list->tracefs ? NULL : psym_tracefs_locate(NULL, &list->tracefs);
	if (!err)
		err = psym_tracefs_find(list->tracefs, system, colon + 1, &list->arena, &found);
	for (size_t i = 0; !err && i < found.items.count; i++) {
		const struct psym_tracepoint *tracepoint = &found.items.data[i];
		struct psym_capture_event event = {
			.attr.fields = { .type = PERF_TYPE_TRACEPOINT, .config = tracepoint->id },
			.name = keep_new(list, psym_format("%s:%s", tracepoint->system,
							   tracepoint->name)),
		};
		err = note_tracepoint(list, tracepoint) ? add_event(list, event, text) :
							  psym_out_of_memory();
	}
	return err;
}

static struct psym_error *add_vendor_event(struct psym_event_list *list,
					   const struct event_text *text)
{
	struct psym_capture_event event = { .name = text->whole };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_vendor_event_encode(text->name, &event.attr);
	if (!err) {
		event.pmu = psym_pmus_find_type(&list->pmus, event.attr.fields.type);
		return add_event(list, event, text);
	}
	if (err->code == PSYM_ERROR_MEMORY)
		return take_ptr(err);
	bool lacks_library = err->code == PSYM_ERROR_NOT_FOUND;
	return psym_errorf(PSYM_ERROR_USAGE,
			   "unknown event; `perfsym list` shows the known ones%s%s",
			   lacks_library ? ". For vendors' names, " : "",
			   lacks_library ? err->message : "");
}

// SYSTEM:NAME is a tracepoint, unless it is a vendor's event and its unit mask.
static struct psym_error *add_name_with_colon(struct psym_event_list *list,
					      const struct event_text *text, const char *colon)
{
	size_t before = list->events.count;
	CLEANUP(psym_error_free_guard) struct psym_error *err = add_tracepoints(list, text, colon);
	if (err ? err->code != PSYM_ERROR_NOT_FOUND : list->events.count > before)
		return take_ptr(err);
	struct psym_error *vendor_err = add_vendor_event(list, text);
	if (!err || !vendor_err || vendor_err->code == PSYM_ERROR_MEMORY)
		return vendor_err;
	psym_error_free(vendor_err);
	return take_ptr(err);
}

static struct psym_error *add_named(struct psym_event_list *list, const struct event_text *text)
{
	struct psym_generic_event generic;
	uint64_t raw;
	if (psym_generic_event_find(text->name, &generic))
		return add_numbered(list, text, generic.type, generic.config);
	const char *colon = strchr(text->name, ':');
	if (colon && colon[1] != ':') {
		AUTO_FREE char *before = strndup(text->name, (size_t)(colon - text->name));
		if (before && psym_generic_event_find(before, &generic))
			return psym_apply_modifiers(&(struct psym_capture_event){ 0 },
						    colon[1] ? colon + 1 : colon);
		return before ? add_name_with_colon(list, text, colon) : psym_out_of_memory();
	}
	size_t count = list->events.count;
	struct psym_error *err = add_pmu_events(list, text);
	if (err || list->events.count > count || (err = add_aliases(list, text)) ||
	    list->events.count > count)
		return err;
	if (psym_parse_raw_event(text->name, &raw))
		return add_numbered(list, text, PERF_TYPE_RAW, raw);
	return add_vendor_event(list, text);
}

// What follows "mem:".
static struct psym_error *add_breakpoint(struct psym_event_list *list, const char *whole,
					 const char *rest)
{
	uint64_t addr, length = 0;
	const char *end = rest + strcspn(rest, "/:");
	bool good = psym_parse_event_number((struct psym_text){ rest, end }, &addr);
	if (*end == '/') {
		rest = end + 1;
		end = strchrnul(rest, ':');
		good &= psym_parse_event_number((struct psym_text){ rest, end }, &length);
	}
	if (!good)
		return psym_errorf(PSYM_ERROR_USAGE, "it is not mem:ADDRESS[/LENGTH][:rwx]");
	uint32_t access = 0;
	for (end += *end == ':'; *end && strchr("rwx", *end); end++)
		access |= *end == 'r' ? HW_BREAKPOINT_R :
			  *end == 'w' ? HW_BREAKPOINT_W :
					HW_BREAKPOINT_X;
	struct psym_capture_event event = { .name = whole };
	event.attr.fields.type = PERF_TYPE_BREAKPOINT;
	event.attr.fields.bp_type = access ? access : HW_BREAKPOINT_RW;
	event.attr.fields.bp_addr = addr;
#ifdef __aarch64__
	uint64_t instruction = HW_BREAKPOINT_LEN_4;
#else
	uint64_t instruction = sizeof(long);
#endif
	event.attr.fields.bp_len = length		     ? length :
				   access == HW_BREAKPOINT_X ? instruction :
							       HW_BREAKPOINT_LEN_4;
	return add_event(list, event, &(struct event_text){ .modifiers = end + (*end == ':') });
}

static struct psym_error *split_event(struct psym_event_list *list, struct event_text *text)
{
	const char *whole = text->whole, *name_end = strchrnul(whole, '/');
	const char *colon = strrchr(whole, ':');
	text->name = whole;
	text->modifiers = "";
	if (*name_end) {
		const char *close = psym_find_unquoted(name_end + 1, "/");
		if (!*close)
			return psym_errorf(PSYM_ERROR_USAGE, "its terms lack their closing /");
		text->modifiers = close + 1 + (close[1] == ':');
		if (!(text->terms = keep(list, name_end + 1, close)))
			return psym_out_of_memory();
	} else if (colon && psym_are_modifiers(colon + 1)) {
		name_end = colon;
		text->modifiers = colon + 1;
	}
	text->name = keep(list, whole, name_end);
	return text->name ? NULL : psym_out_of_memory();
}

// The comma or brace after the event at `text`. Commas between slashes part its terms.
static const char *event_end(const char *text)
{
	if (starts_with(text, "mem:"))
		return text + strcspn(text, ",}");
	const char *end = text + strcspn(text, ",}/");
	if (*end != '/')
		return end;
	end = psym_find_unquoted(end + 1, "/");
	return end + strcspn(end, ",}");
}

// Each of the following moves *pos past what it has parsed.

static struct psym_error *parse_event(struct psym_event_list *list, const char **pos)
{
	const char *start = *pos + strspn(*pos, " "), *end = *pos = event_end(start);
	while (end > start && end[-1] == ' ')
		end--;
	if (start == end)
		return psym_errorf(PSYM_ERROR_USAGE, "-e: an event's name is missing");
	struct event_text text = { keep(list, start, end) };
	if (!text.whole)
		return psym_out_of_memory();
	struct psym_error *err;
	if (starts_with(text.whole, "mem:"))
		err = add_breakpoint(list, text.whole, text.whole + strlen("mem:"));
	else if (!(err = split_event(list, &text)))
		err = add_named(list, &text);
	return psym_error_prefix(err, "%s", text.whole);
}

static const struct psym_pmu *core_of(const struct psym_capture_event *event)
{
	return event->pmu && event->pmu->is_core ? event->pmu : NULL;
}

// A group cannot span the PMUs of a hybrid CPU, so it becomes one for each, and one for the rest.
static void form_groups(struct psym_event_list *list, size_t first, const char *name)
{
	struct psym_capture_event *events = list->events.data;
	bool spans = false;
	for (size_t i = first; i < list->events.count; i++)
		for (size_t j = first; j < i; j++)
			spans |= core_of(&events[i]) && core_of(&events[j]) &&
				 core_of(&events[i]) != core_of(&events[j]);
	for (size_t leader = first, end; leader < list->events.count; leader = end) {
		events[leader].leader = leader;
		events[leader].group_name = name;
		end = leader + 1;
		for (size_t i = end; i < list->events.count; i++) {
			struct psym_capture_event member = events[i];
			if (spans && core_of(&member) != core_of(&events[leader]))
				continue;
			member.leader = leader;
			memmove(&events[end + 1], &events[end], (i - end) * sizeof(member));
			events[end++] = member;
		}
	}
}

static struct psym_error *parse_group(struct psym_event_list *list, const char **pos,
				      const char *brace)
{
	const char *whole = *pos, *name = brace > *pos ? keep(list, *pos, brace) : "{anon_group}";
	size_t first = list->events.count;
	struct psym_error *err = NULL;
	for (*pos = brace; !err && (*pos == brace || **pos == ',');) {
		++*pos;
		err = parse_event(list, pos);
	}
	if (err || **pos != '}')
		return err ? err :
			     psym_errorf(PSYM_ERROR_USAGE, "%s: the group lacks its }", whole);
	const char *start = *pos + 1 + ((*pos)[1] == ':');
	*pos = strchrnul(start, ',');
	const char *modifiers = keep(list, start, *pos);
	if (!name || !modifiers)
		return psym_out_of_memory();
	for (size_t i = first; !err && i < list->events.count; i++)
		err = psym_apply_modifiers(&list->events.data[i], modifiers);
	form_groups(list, first, name);
	return psym_error_prefix(err, "%s", whole);
}

static struct psym_error *apply_filter(struct psym_event_list *list, size_t first,
				       const struct psym_event_request *request)
{
	bool applies = !request->filter;
	for (size_t i = first; i < list->events.count; i++) {
		struct psym_capture_event *event = &list->events.data[i];
		if (event->attr.fields.type == PERF_TYPE_TRACEPOINT) {
			event->filter = request->filter;
			applies = true;
		}
	}
	return applies ? NULL :
			 psym_errorf(PSYM_ERROR_USAGE,
				     "--filter must follow a tracepoint or a probe, not %s",
				     request->text);
}

struct psym_error *psym_event_list_parse(struct psym_event_list *list,
					 const struct psym_event_request *request)
{
	size_t first = list->events.count;
	for (const char *pos = request->text;; pos++) {
		pos += strspn(pos, " ");
		const char *stop = pos + strcspn(pos, "{,/:");
		struct psym_error *err = *stop == '{' ? parse_group(list, &pos, stop) :
							parse_event(list, &pos);
		if (err)
			return err;
		if (!*pos)
			return apply_filter(list, first, request);
		if (*pos != ',')
			return psym_errorf(PSYM_ERROR_USAGE, "%s: a } closes no group",
					   request->text);
	}
}

void psym_event_list_free(struct psym_event_list *list)
{
	free(take_ptr(list->tracefs));
	vector_free(&list->events);
	vector_free(&list->tracepoints.items);
	psym_pmus_free(&list->pmus);
	psym_arena_free(&list->arena);
}
