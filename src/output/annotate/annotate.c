#include "output/annotate/annotate.h"

#include "output/annotate/print.h"
#include "pipeline/tally.h"

enum { FLUSH_SIZE = 256 << 10 };

struct selection {
	VECTOR(struct psym_hit) hits;
	VECTOR(struct psym_sampled_function) functions;
};

static void selection_free(struct selection *selection)
{
	vector_free(&selection->hits);
	vector_free(&selection->functions);
}

// A name may go on with its parameters or its version.
static bool name_matches(const char *name, const char *wanted)
{
	if (!starts_with(name, wanted))
		return false;
	const char *rest = name + strlen(wanted);
	return !*rest || *rest == '(' || (*rest == '@' && strcmp(rest, "@plt") != 0);
}

static bool is_wanted(const struct psym_function *function, const char *symbol)
{
	return function && (!symbol || name_matches(function->name, symbol) ||
			    name_matches(function->linkage_name, symbol));
}

// This order is never shown, so it may use ids.
static int by_function_and_offset(const void *left, const void *right)
{
	const struct psym_hit *a = left, *b = right;
	int order = compare_u64(a->event->index, b->event->index);
	if (!order)
		order = compare_u64(a->function->id, b->function->id);
	return order ? order : compare_u64(a->offset, b->offset);
}

static int compare_functions(const struct psym_function *a, const struct psym_function *b)
{
	int order = strcmp(a->name, b->name);
	if (!order)
		order = strcmp(a->object->name, b->object->name);
	if (!order)
		order = memcmp(a->object->identity.build_id.bytes,
			       b->object->identity.build_id.bytes, PSYM_BUILD_ID_MAX);
	if (!order)
		order = compare_u64(a->object->identity.map_start, b->object->identity.map_start);
	if (!order)
		order = compare_u64(a->start, b->start);
	return order ? order : compare_u64(a->end, b->end);
}

static int hottest_first(const void *left, const void *right)
{
	const struct psym_sampled_function *a = left, *b = right;
	int order = compare_u64(a->event->index, b->event->index);
	if (!order)
		order = weight_compare(b->weight, a->weight);
	if (!order)
		order = compare_functions(a->function, b->function);
	// One program that was loaded twice differs only in where its samples fell.
	for (size_t i = 0; !order && i < a->hit_count && i < b->hit_count; i++) {
		order = compare_u64(a->hits[i].offset, b->hits[i].offset);
		if (!order)
			order = weight_compare(a->hits[i].weight, b->hits[i].weight);
	}
	return order;
}

// `totals` has a zero for each event.
static bool collect_hits(struct selection *selection, const struct psym_session *session,
			 const struct psym_tally *tally, const char *symbol,
			 struct psym_weight *totals)
{
	for (size_t i = 0; i < tally->rows.count; i++) {
		const struct psym_tally_row *row = &tally->rows.data[i];
		const struct psym_frame *frame = psym_frames_by_id(session->frames, row->own);
		struct psym_hit hit = { frame->place.offset,
					frame->function,
					row->event,
					{ row->samples, row->period },
					frame->name_status == PSYM_NAMED_UNCERTAIN };
		weight_add(&totals[row->event->index], hit.weight);
		if (is_wanted(frame->function, symbol) && !vector_push(&selection->hits, hit))
			return false;
	}
	if (selection->hits.count)
		qsort(selection->hits.data, selection->hits.count, sizeof(struct psym_hit),
		      by_function_and_offset);
	return true;
}

static bool group_hits(struct selection *selection, const struct psym_weight *totals,
		       double percent_limit)
{
	const struct psym_hit *hits = selection->hits.data;
	for (size_t next = 0; next < selection->hits.count;) {
		struct psym_sampled_function sampled = { hits[next].function, hits[next].event,
							 &hits[next] };
		for (; next < selection->hits.count && hits[next].function == sampled.function &&
		       hits[next].event == sampled.event;
		     next++, sampled.hit_count++) {
			weight_add(&sampled.weight, hits[next].weight);
			sampled.uncertain |= hits[next].uncertain;
		}
		sampled.percent = weight_percent(sampled.weight, totals[sampled.event->index]);
		if (sampled.percent >= percent_limit &&
		    !vector_push(&selection->functions, sampled))
			return false;
	}
	if (selection->functions.count)
		qsort(selection->functions.data, selection->functions.count,
		      sizeof(struct psym_sampled_function), hottest_first);
	return true;
}

static struct psym_error *select_functions(struct selection *selection,
					   struct psym_session *session,
					   const struct psym_annotate_options *options)
{
	CLEANUP(psym_tally_destroy_guard) struct psym_tally *tally = NULL;
	struct psym_error *err = psym_tally_create(
		session, &(struct psym_tally_options){ .grain = PSYM_GRAIN_ADDRESS }, &tally);
	if (err)
		return err;
	AUTO_FREE struct psym_weight *totals =
		calloc(session->header->events.count + 1, sizeof(*totals));
	if (!totals || !collect_hits(selection, session, tally, options->symbol, totals) ||
	    !group_hits(selection, totals, options->percent_limit))
		return psym_out_of_memory();
	if (selection->hits.count)
		return NULL;
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s has no samples in %s", session->header->path,
			   options->symbol ? options->symbol : "a function with a name");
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

static struct psym_error *print_functions(const struct selection *selection,
					  struct psym_lister *lister, const struct psym_sink *sink)
{
	const struct psym_session *session = lister->session;
	CLEANUP(psym_listing_printer_free)
	struct psym_listing_printer printer = { lister->options,
						session->options.frames.demangling };
	CLEANUP(psym_listing_free) struct psym_listing listing = { 0 };
	CLEANUP(psym_table_free) struct psym_table mentioned = { 0 };
	bool listed_any = false;
	for (size_t i = 0; i < selection->functions.count; i++) {
		const struct psym_sampled_function *sampled = &selection->functions.data[i];
		struct psym_error *err = psym_lister_list(lister, sampled, &listing);
		if (err) {
			err = pass_over(err, sampled->function, &mentioned, &session->options.diag);
		} else {
			listed_any = true;
			psym_listing_print(&printer, &listing);
			err = printer.out.size >= FLUSH_SIZE ? psym_sink_flush(sink, &printer.out) :
							       NULL;
		}
		if (err)
			return err;
	}
	if (mentioned.count && !listed_any)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "nothing could be annotated");
	return psym_sink_flush(sink, &printer.out);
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

struct psym_error *psym_view_annotate(struct psym_session *session,
				      const struct psym_annotate_options *options,
				      const struct psym_sink *sink)
{
	// libLLVM takes about as long to load as a recording takes to read.
	struct loading loading = { options->intel_syntax };
	pthread_t loader;
	int errnum = pthread_create(&loader, NULL, load_disassembler, &loading);
	if (errnum)
		return psym_error_system(errnum, "cannot start a thread");
	CLEANUP(selection_free) struct selection selection = { 0 };
	struct psym_error *err = select_functions(&selection, session, options);
	pthread_join(loader, NULL);
	CLEANUP(psym_disassembler_destroy_guard)
	struct psym_disassembler *disassembler = loading.disassembler;
	if (err) {
		psym_error_free(loading.err);
		return err;
	}
	CLEANUP(psym_lister_free) struct psym_lister lister = { session, options, disassembler };
	return loading.err ? loading.err : print_functions(&selection, &lister, sink);
}
