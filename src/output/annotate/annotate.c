// Loads the recordings, and prints a listing of each chosen function.
#include "output/annotate/annotate.h"

#include "output/annotate/print.h"
#include "output/annotate/warnings.h"

enum { FLUSH_SIZE = 256 << 10 };

struct annotation {
	const struct psym_annotate_options *options;
	const struct psym_sink *sink;
	struct psym_lister lister;
	struct psym_listing listing;
	struct psym_listing_printer printer;
	struct psym_table without_code; // the objects that have been warned of
	bool found_any, listed_any;
};

static void free_annotation(struct annotation *annotation)
{
	psym_lister_free(&annotation->lister);
	psym_listing_free(&annotation->listing);
	psym_listing_printer_free(&annotation->printer);
	psym_table_free(&annotation->without_code);
}

// An object without code is mentioned once, and costs only its own functions.
static struct psym_error *pass_over(struct psym_error *err, const struct psym_function *function,
				    struct psym_table *mentioned, const struct psym_diag *diag)
{
	if (err->code == PSYM_ERROR_MEMORY)
		return err;
	const struct psym_object *object = function->object;
	if (table_number(mentioned, (uintptr_t)object)) {
		psym_error_free(err);
		return NULL;
	}
	psym_warn_error(diag, psym_error_prefix(err, "cannot annotate %s in %s", function->name,
						object->name));
	return psym_table_set_number(mentioned, (uintptr_t)object, 1) ? NULL : psym_out_of_memory();
}

static struct psym_error *print_function(struct annotation *annotation,
					 const struct psym_sampled_function *sampled)
{
	struct psym_error *err =
		psym_lister_list(&annotation->lister, sampled, &annotation->listing);
	if (err && err->code == PSYM_ERROR_NOT_FOUND && annotation->options->skip_missing) {
		psym_error_free(err);
		return NULL;
	}
	if (err)
		return pass_over(err, sampled->function, &annotation->without_code,
				 &sampled->session->options.diag);
	annotation->listed_any = true;
	struct psym_listing_printer *printer = &annotation->printer;
	psym_listing_print(printer, &annotation->listing);
	return printer->out.size >= FLUSH_SIZE ? psym_sink_flush(annotation->sink, &printer->out) :
						 NULL;
}

static struct psym_error *print_group(struct annotation *annotation,
				      const struct psym_profile *profile, const uint32_t *events,
				      size_t count)
{
	AUTO_VECTOR(struct psym_selection) selections = { 0 };
	for (size_t i = 0; i < count; i++)
		if (!vector_push(&selections, psym_selection_of(events[i])))
			return psym_out_of_memory();
	CLEANUP(psym_sampled_functions_free) struct psym_sampled_functions sampled = { 0 };
	if (!psym_sampled_functions_find_all(profile, selections.data, count,
					     annotation->options->symbol, &sampled))
		return psym_out_of_memory();
	annotation->found_any |= sampled.functions.count > 0;
	annotation->printer.events = events;
	annotation->printer.event_count = count;
	struct psym_error *err = NULL;
	vector_for_each(function, &sampled.functions)
		if (!err && function->percent >= annotation->options->percent_limit)
			err = print_function(annotation, function);
	return err;
}

static struct psym_error *print_events(struct annotation *annotation,
				       const struct psym_profile *profile)
{
	const struct psym_annotate_options *options = annotation->options;
	const struct psym_profile_event *all = profile->events.data;
	AUTO_VECTOR(uint32_t) events = { 0 };
	for (uint32_t id = 0; id < profile->events.count; id++)
		if ((all[id].total.samples || !options->skip_empty) && !vector_push(&events, id))
			return psym_out_of_memory();
	bool has_groups = false;
	for (uint32_t id = 0; id < profile->events.count; id++)
		has_groups |= all[id].leader != id;
	// The events of a group follow each other.
	for (size_t first = 0, end = 1; first < events.count; first = end++) {
		while (options->group && end < events.count &&
		       (!has_groups ||
			all[events.data[end]].leader == all[events.data[first]].leader))
			end++;
		struct psym_error *err =
			print_group(annotation, profile, events.data + first, end - first);
		if (err)
			return err;
	}
	if (!annotation->found_any)
		return psym_error_no_samples_in(profile, options->symbol);
	if (annotation->without_code.count && !annotation->listed_any)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "nothing could be annotated");
	return psym_sink_flush(annotation->sink, &annotation->printer.out);
}

static struct psym_error *load_profile(struct psym_sessions sessions, const char *symbol,
				       struct psym_profile **ret)
{
	static const struct psym_profile_options columns = { .grain = PSYM_GRAIN_ADDRESS };
	struct psym_error *err = psym_profile_create(&columns, ret);
	struct psym_held_warnings held = { 0 };
	psym_hold_warnings(&held, sessions, symbol);
	for (size_t i = 0; i < sessions.count && !err; i++)
		err = psym_profile_add(*ret, sessions.data[i], NULL);
	psym_release_warnings(&held, err ? NULL : *ret);
	return err ?: psym_session_check(sessions.data[0]);
}

struct loading {
	bool intel_syntax;
	struct psym_disassembler *disassembler;
	struct psym_error *err;
};

static void *load_disassembler(void *context)
{
	struct loading *loading = context;
	loading->err = psym_disassembler_create(loading->intel_syntax, &loading->disassembler);
	return NULL;
}

struct psym_error *psym_view_annotate(struct psym_sessions sessions,
				      const struct psym_annotate_options *options,
				      const struct psym_sink *sink)
{
	// libLLVM takes about as long to load as a recording takes to read.
	struct loading loading = { options->intel_syntax };
	pthread_t loader;
	int errnum = pthread_create(&loader, NULL, load_disassembler, &loading);
	if (errnum)
		return psym_error_system(errnum, "cannot start a thread");
	AUTO_PROFILE *profile = NULL;
	struct psym_error *err = load_profile(sessions, options->symbol, &profile);
	pthread_join(loader, NULL);
	CLEANUP(psym_disassembler_destroy_guard)
	struct psym_disassembler *disassembler = loading.disassembler;
	if (err) {
		psym_error_free(loading.err);
		return err;
	}
	if (loading.err)
		return loading.err;
	CLEANUP(free_annotation) struct annotation annotation = { options, sink };
	psym_lister_init(&annotation.lister, options, disassembler);
	psym_listing_printer_init(&annotation.printer, options, profile);
	return print_events(&annotation, profile);
}
