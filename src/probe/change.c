// Writes definitions to tracefs, and takes them back.
#include "probe/change.h"

#include <errno.h>
#include <unistd.h>

#include "capture/tracefs.h"
#include "probe/filter.h"
#include "probe/tracefs.h"

static bool same_text(const char *a, const char *b)
{
	return a && b ? strcmp(a, b) == 0 : a == b;
}

// A function that the image lacks may be in a loaded module. NULL unless just one has it.
static const char *module_of(struct psym_probe_target *kernel, const char *description)
{
	struct psym_kallsyms *kallsyms = psym_probe_kallsyms(kernel->files);
	struct psym_probe_spec spec;
	const char *found = NULL;
	uint64_t addr;
	if (!kallsyms ||
	    !psym_ignore_error(kernel->files->options->diag,
			       psym_probe_spec_parse(kernel->strings, description, &spec)) ||
	    !spec.place.function ||
	    psym_kallsyms_address(kallsyms, &kallsyms->image, spec.place.function, &addr))
		return NULL;
	vector_for_each(part, &kallsyms->modules) {
		if (part->generated ||
		    !psym_kallsyms_address(kallsyms, part, spec.place.function, &addr))
			continue;
		if (found)
			return NULL;
		found = part->name;
	}
	return found;
}

static struct psym_error *define_in(struct psym_probe_set *set, struct psym_probe_target *target,
				    const char *description)
{
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_probe_define(target, description, &set->definitions);
	const char *module = err && err->code == PSYM_ERROR_NOT_FOUND &&
					     target->kind == PSYM_TARGET_KERNEL ?
				     module_of(target, description) :
				     NULL;
	if (!module)
		return take_ptr(err);
	CLEANUP(psym_probe_target_free) struct psym_probe_target in_module = { 0 };
	struct psym_error *second =
		psym_probe_target_init(&in_module, target->files, &set->strings, NULL, module);
	return second ? second : psym_probe_define(&in_module, description, &set->definitions);
}

// For requests that have one target.
static struct psym_error *define_all(struct psym_probe_set *set,
				     const struct psym_probe_request *all, size_t first, size_t end,
				     bool live)
{
	const struct psym_probe_request *requests = &all[first];
	struct psym_probe_options options = *set->options;
	options.modules = &requests->module;
	options.module_count = requests->module != NULL;
	CLEANUP(psym_probe_files_free) struct psym_probe_files files = { 0 };
	CLEANUP(psym_probe_target_free) struct psym_probe_target target = { 0 };
	struct psym_error *err = psym_probe_files_init(
		&files, &options, live || psym_probe_means_running_kernel(&options));
	if (!err)
		err = psym_probe_target_init(&target, &files, &set->strings, requests->program,
					     requests->module);
	for (size_t i = first; i < end && !err; i++) {
		size_t before = set->definitions.items.count;
		err = define_in(set, &target, all[i].description);
		while (before < set->definitions.items.count)
			set->definitions.items.data[before++].request = i;
	}
	return err;
}

struct psym_error *psym_probe_set_init(struct psym_probe_set *set,
				       const struct psym_probe_options *options,
				       const struct psym_probe_request *requests, size_t count,
				       bool live)
{
	*set = (struct psym_probe_set){ .options = options };
	for (size_t first = 0, end = 0; first < count; first = end) {
		while (end < count && same_text(requests[end].program, requests[first].program) &&
		       same_text(requests[end].module, requests[first].module))
			end++;
		struct psym_error *err = define_all(set, requests, first, end, live);
		if (err)
			return err;
	}
	return psym_diag_check(options->diag);
}

static bool is_taken(const struct psym_probe_set *set, size_t index,
		     const struct psym_probes *existing, const char *event)
{
	const struct psym_probe_definition *all = set->definitions.items.data;
	vector_for_each(probe, &existing->defined)
		if (strcmp(probe->group, all[index].group) == 0 && strcmp(probe->event, event) == 0)
			return true;
	for (size_t i = 0; i < index; i++)
		if (strcmp(all[i].group, all[index].group) == 0 && strcmp(all[i].event, event) == 0)
			return true;
	return false;
}

// The kernel would quietly add a probe to an event that has its name.
static struct psym_error *choose_names(struct psym_probe_set *set,
				       const struct psym_probes *existing)
{
	struct psym_probe_definition *all = set->definitions.items.data;
	for (size_t i = 0; i < set->definitions.items.count; i++) {
		if (!starts_event(set, i)) {
			all[i].event = all[i - 1].event;
			continue;
		}
		const char *wanted = all[i].event;
		for (unsigned int number = 1;
		     is_taken(set, i, existing, all[i].event) && !set->strings.failed; number++) {
			if (!set->options->force)
				return psym_errorf(
					PSYM_ERROR_FORMAT,
					"%s:%s exists: remove it with --del, name the new one with NAME=, or have it numbered with -f",
					all[i].group, wanted);
			all[i].event = psym_probe_numbered_name(&set->strings, wanted, number);
		}
	}
	return set->strings.failed ? psym_out_of_memory() : NULL;
}

static enum psym_probe_kind kind_of(const struct psym_probe_definition *definition)
{
	return definition->is_user ? PSYM_UPROBE : PSYM_KPROBE;
}

struct psym_error *psym_probe_set_add(struct psym_probe_set *set)
{
	const struct psym_probe_options *options = set->options;
	CLEANUP(psym_probes_free) struct psym_probes existing = { 0 };
	struct psym_error *err = psym_tracefs_locate(options->tracefs, &set->tracefs);
	if (err || (err = psym_tracefs_load(set->tracefs, options->diag, &existing)) ||
	    (err = choose_names(set, &existing)) || options->dry_run)
		return err;
	vector_for_each(definition, &set->definitions.items) {
		const char *line = psym_probe_definition_line(&set->strings, definition);
		err = set->strings.failed ?
			      psym_out_of_memory() :
			      psym_tracefs_write(set->tracefs, kind_of(definition), line);
		if (err) {
			psym_warn_error(options->diag, psym_probe_set_remove(set));
			return err;
		}
		set->written++;
	}
	return NULL;
}

static struct psym_error *remove_event(const char *tracefs, enum psym_probe_kind kind,
				       const char *group, const char *event)
{
	AUTO_FREE char *line = psym_format("-:%s/%s", group, event);
	return line ? psym_tracefs_write(tracefs, kind, line) : psym_out_of_memory();
}

// The events of a process that was killed are closed a moment after its other files.
static struct psym_error *remove_when_free(const char *tracefs,
					   const struct psym_probe_definition *definition)
{
	enum { ATTEMPTS = 50, PAUSE_MICROSECONDS = 100000 };
	for (int attempt = 1;; attempt++) {
		struct psym_error *err = remove_event(tracefs, kind_of(definition),
						      definition->group, definition->event);
		if (!err || err->errnum != EBUSY || attempt == ATTEMPTS)
			return err;
		psym_error_free(err);
		usleep(PAUSE_MICROSECONDS);
	}
}

// Keeps the first error, and warns of the others.
static struct psym_error *first_error(const struct psym_diag *diag, struct psym_error *first,
				      struct psym_error *next)
{
	if (first)
		psym_warn_error(diag, next);
	return first ? first : next;
}

struct psym_error *psym_probe_set_remove(struct psym_probe_set *set)
{
	struct psym_error *err = NULL;
	while (set->written) {
		const struct psym_probe_definition *definition =
			&set->definitions.items.data[--set->written];
		if (starts_event(set, set->written))
			err = first_error(set->options->diag, err,
					  remove_when_free(set->tracefs, definition));
	}
	return err;
}

void psym_probe_set_free(struct psym_probe_set *set)
{
	free(set->tracefs);
	vector_free(&set->definitions.items);
	psym_arena_free(&set->strings.arena);
}

struct psym_probe_request psym_probe_request_of(struct psym_probe_strings *strings,
						const char *text)
{
	struct psym_probe_request request = { text };
	size_t length = strcspn(text, " \t");
	const char *path = psym_probe_format(strings, "%.*s", (int)length, text);
	bool is_module = strstr(base_name(path), ".ko");
	struct stat status;
	if (!text[length] || !(is_module || strchr(path, '/')) || stat(path, &status))
		return request;
	request.description = text + length + 1;
	*(is_module ? &request.module : &request.program) = path;
	return request;
}

static bool was_listed_before(const struct psym_probes *probes, const struct psym_probe *probe)
{
	for (const struct psym_probe *other = probes->defined.data; other < probe; other++)
		if (strcmp(other->group, probe->group) == 0 &&
		    strcmp(other->event, probe->event) == 0)
			return true;
	return false;
}

struct psym_error *psym_probes_delete(const struct psym_probe_options *options, const char *filter,
				      void (*removed)(void *context, const char *name),
				      void *context)
{
	CLEANUP(psym_probes_free) struct psym_probes probes = { 0 };
	AUTO_FREE char *tracefs = NULL;
	// The empty filter would pass all.
	struct psym_error *err = *filter ? psym_name_filter_check(filter) :
					   psym_errorf(PSYM_ERROR_USAGE, "--del needs a pattern");
	if (err || (err = psym_tracefs_locate(options->tracefs, &tracefs)) ||
	    (err = psym_tracefs_load(tracefs, options->diag, &probes)))
		return err;
	size_t matched = 0;
	vector_for_each(probe, &probes.defined) {
		AUTO_FREE char *name = psym_format("%s:%s", probe->group, probe->event);
		if (!name)
			return first_error(options->diag, err, psym_out_of_memory());
		if (!psym_name_filter_passes(filter, probe->event, name) ||
		    was_listed_before(&probes, probe))
			continue;
		matched++;
		struct psym_error *refusal =
			options->dry_run ?
				NULL :
				remove_event(tracefs, probe->kind, probe->group, probe->event);
		if (!refusal)
			removed(context, name);
		err = first_error(options->diag, err, refusal);
	}
	return matched ? err : psym_errorf(PSYM_ERROR_NOT_FOUND, "no probe matches '%s'", filter);
}
