// Loads the recordings, and prints a listing of each chosen function.
#include "output/annotate/annotate.h"

#include "output/annotate/print.h"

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
	if (err)
		return pass_over(err, sampled->function, &annotation->without_code,
				 &sampled->session->options.diag);
	annotation->listed_any = true;
	struct psym_listing_printer *printer = &annotation->printer;
	psym_listing_print(printer, &annotation->listing);
	return printer->out.size >= FLUSH_SIZE ? psym_sink_flush(annotation->sink, &printer->out) :
						 NULL;
}

static struct psym_error *print_event(struct annotation *annotation,
				      const struct psym_profile *profile, uint32_t event)
{
	const struct psym_selection selection = psym_selection_of(event);
	CLEANUP(psym_sampled_functions_free) struct psym_sampled_functions sampled = { 0 };
	if (!psym_sampled_functions_find(profile, &selection, annotation->options->symbol,
					 &sampled))
		return psym_out_of_memory();
	annotation->found_any |= sampled.functions.count > 0;
	struct psym_error *err = NULL;
	vector_for_each(function, &sampled.functions)
		if (!err && function->percent >= annotation->options->percent_limit)
			err = print_function(annotation, function);
	return err;
}

static struct psym_error *print_events(struct annotation *annotation,
				       const struct psym_profile *profile)
{
	for (uint32_t event = 0; event < profile->events.count; event++) {
		struct psym_error *err = print_event(annotation, profile, event);
		if (err)
			return err;
	}
	const char *symbol = annotation->options->symbol;
	if (!annotation->found_any)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no samples in %s",
				   profile->inputs.count == 1 ? profile->inputs.data[0].path :
								"the profile",
				   symbol ? symbol : "a function with a name");
	if (annotation->without_code.count && !annotation->listed_any)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "nothing could be annotated");
	return psym_sink_flush(annotation->sink, &annotation->printer.out);
}

static struct psym_error *load_profile(struct psym_sessions sessions, struct psym_profile **ret)
{
	static const struct psym_profile_options columns = { .grain = PSYM_GRAIN_ADDRESS };
	struct psym_error *err = psym_profile_create(&columns, ret);
	for (size_t i = 0; i < sessions.count && !err; i++)
		err = psym_profile_add(*ret, sessions.data[i], NULL);
	return err;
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
	struct psym_error *err = load_profile(sessions, &profile);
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
	psym_listing_printer_init(&annotation.printer, options,
				  sessions.data[0]->options.frames.demangling);
	return print_events(&annotation, profile);
}
