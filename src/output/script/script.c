// Works out what each event prints, and runs the recording with no more than that.
#include "base/escape.h"
#include "output/header/header.h"
#include "output/records/records.h"
#include "output/script/printer.h"
#include "pipeline/filter.h"

static void free_script(struct psym_script *script)
{
	for (size_t i = 0; script->events && i < script->session->header->events.count; i++)
		psym_buf_free(&script->events[i].label);
	free(script->events);
	vector_free(&script->frame_styles);
	psym_text_table_destroy(script->texts);
	psym_trace_printer_destroy(script->trace);
	psym_intern_free(&script->stop_at);
	psym_code_text_free(&script->code);
	psym_event_files_free(&script->files);
	psym_error_free(script->err);
}

static bool find_frame_style(struct psym_script *script, struct psym_event_style *event)
{
	const struct psym_script_options *options = script->options;
	struct psym_frame_style style = {
		.fields = event->fields & FIELDS_OF_FRAME,
		.in_stack = event->stacks,
		.full_source_path = options->full_source_path,
		.store = options->kernel_path ? script->session->store : NULL,
		.stop_at = options->stop_at ? &script->stop_at : NULL,
	};
	event->frame_style = 0;
	vector_for_each(known, &script->frame_styles) {
		if (known->fields == style.fields && known->in_stack == style.in_stack)
			return true;
		event->frame_style++;
	}
	return vector_push(&script->frame_styles, style);
}

static bool style_events(struct psym_script *script)
{
	const struct psym_script_options *options = script->options;
	const struct psym_header *header = script->session->header;
	script->events = calloc(header->events.count + 1, sizeof(*script->events));
	if (!script->events)
		return false;
	size_t width = 0;
	vector_for_each(event, &header->events)
		width = max_u64(width, strlen((*event)->name));
	vector_for_each(event, &header->events) {
		struct psym_event_style *style = &script->events[(*event)->index];
		bool chained = (*event)->sample_type & PERF_SAMPLE_CALLCHAIN &&
			       !options->hide_stacks;
		style->fields = psym_fields_of(&options->fields, *event, chained);
		style->stacks = chained && (style->fields & FIELD_IP || options->json);
		style->plain_start = style->fields & (FIELD_MISC | FIELD_TOD);
		psym_escape_text(&style->label, (*event)->name);
		psym_buf_align_right(&style->label, 0, width);
		buf_string(&style->label, ": ");
		if (style->label.failed || !find_frame_style(script, style))
			return false;
	}
	return true;
}

static bool shows_payloads(const struct psym_script *script)
{
	vector_for_each(event, &script->session->header->events)
		if ((*event)->type == PERF_TYPE_TRACEPOINT &&
		    (script->options->json || script->events[(*event)->index].fields & FIELD_TRACE))
			return true;
	return false;
}

static uint64_t all_fields(const struct psym_script *script)
{
	uint64_t fields = 0;
	for (size_t i = 0; i < script->session->header->events.count; i++)
		fields |= script->events[i].fields;
	return fields;
}

// Keeps the frames from finding out what is not shown. Returns whether any event shows stacks.
static bool configure_frames(const struct psym_script *script)
{
	struct psym_session *session = script->session;
	uint64_t fields = all_fields(script);
	bool stacks = false;
	for (size_t i = 0; i < session->header->events.count; i++)
		stacks |= script->events[i].stacks;
	struct psym_frame_options *frames = &session->options.frames;
	bool json = script->options->json;
	frames->lines = fields & FIELD_SRCLINE;
	const struct psym_filter_options *filter = &session->options.filter;
	frames->inlines &= stacks || json;
	frames->no_names = !json && !stacks && !filter->symbols && !filter->focus &&
			   !filter->ignore && !script->options->show_text_pokes &&
			   !script->options->dump &&
			   !(fields & (FIELD_SYM | FIELD_SRCLINE | FIELD_BRSTACKSYM | FIELD_TRACE));
	psym_frames_configure(session->frames, frames);
	return stacks;
}

static void *start_worker(void *context)
{
	struct psym_script *script = context;
	AUTO_FREE struct psym_script_printer *printer = calloc(1, sizeof(*printer));
	if (!printer ||
	    !(printer->texts = calloc(script->frame_styles.count + 1, sizeof(*printer->texts))))
		return NULL;
	printer->script = script;
	bool json = script->options->json;
	for (size_t i = 0; i < script->frame_styles.count; i++)
		psym_frame_texts_init(&printer->texts[i], script->texts,
				      json ? psym_script_json_frame : psym_script_text_frame,
				      &script->frame_styles.data[i], json ? '0' : ' ');
	return take_ptr(printer);
}

static bool finish_worker(void *context, void *worker)
{
	const struct psym_script *script = context;
	struct psym_script_printer *printer = worker;
	for (size_t i = 0; i < script->frame_styles.count; i++)
		psym_frame_texts_free(&printer->texts[i]);
	psym_buf_free(&printer->scratch);
	psym_buf_free(&printer->before_time);
	psym_buf_free(&printer->after_time);
	free(printer->texts);
	free(printer);
	return true;
}

static void prefetch(void *worker, const struct psym_frame *const *frames, size_t count)
{
	const struct psym_script_printer *printer = worker;
	psym_text_table_prefetch(printer->script->texts, frames, count);
}

static void forget_frames(void *context)
{
	struct psym_script *script = context;
	psym_text_table_clear(script->texts);
	psym_code_text_forget(&script->code);
}

static bool ready_for_workers(void *context)
{
	const struct psym_script *script = context;
	return !script->has_one_worker && (!script->options->relative_time || script->start_time);
}

// For -D and --per-event-dump.
static bool route_sample(void *worker, const struct psym_resolved *resolved, struct psym_buf *out)
{
	struct psym_script *script = ((struct psym_script_printer *)worker)->script;
	const struct psym_event *event = resolved->sample.event;
	if (script->options->dump)
		psym_dump_owner(out, script->session->store, resolved);
	if (resolved->filter_result != PSYM_SELECTED || !script->events[event->index].fields)
		return true;
	if (!script->options->per_event.open)
		return psym_script_text_sample(worker, resolved, out);
	struct psym_event_file *file = event_file_of(&script->files, event);
	return psym_script_text_sample(worker, resolved, &file->text) &&
	       !(script->err = psym_event_file_add(file));
}

struct psym_delivery psym_script_delivery(const struct psym_script_options *options)
{
	return (struct psym_delivery){
		.announced = options->dump || options->show_rounds || options->show_bpf,
		.unsorted = options->unsorted_dump || options->show_rounds,
	};
}

static uint32_t shown_records(const struct psym_script_options *options)
{
	const bool shown[] = {
		[PSYM_RECORD_STORED] = psym_script_delivery(options).announced,
		[PERF_RECORD_MMAP] = options->show_mmaps,
		[PERF_RECORD_MMAP2] = options->show_mmaps,
		[PERF_RECORD_COMM] = options->show_tasks,
		[PERF_RECORD_FORK] = options->show_tasks,
		[PERF_RECORD_EXIT] = options->show_tasks,
		[PERF_RECORD_SWITCH] = options->show_switches,
		[PERF_RECORD_SWITCH_CPU_WIDE] = options->show_switches,
		[PERF_RECORD_LOST] = options->show_lost,
		[PERF_RECORD_NAMESPACES] = options->show_namespaces,
		[PERF_RECORD_CGROUP] = options->show_cgroups,
		[PERF_RECORD_KSYMBOL] = options->show_bpf || options->show_text_pokes,
		[PERF_RECORD_BPF_EVENT] = options->show_bpf,
		[PERF_RECORD_TEXT_POKE] = options->show_text_pokes,
	};
	uint32_t types = 0;
	for (unsigned int type = 0; type < ARRAY_SIZE(shown); type++)
		types |= (uint32_t)shown[type] << type;
	return types;
}

bool psym_script_shows_records(const struct psym_script_options *options)
{
	return shown_records(options);
}

static struct psym_error *prepare(struct psym_script *script)
{
	const struct psym_script_options *options = script->options;
	struct psym_session *session = script->session;
	if (!style_events(script) || !(script->texts = psym_text_table_create()) ||
	    (shows_payloads(script) &&
	     !(script->trace = psym_trace_printer_create(session->header))))
		return psym_out_of_memory();
	uint64_t fields = all_fields(script);
	script->has_one_worker = options->delta_time || options->per_event.open ||
				 fields & (FIELD_SRCCODE | FIELDS_OF_INSTRUCTION);
	struct psym_error *err;
	if ((err = psym_filter_parse_names("--stop-bt", options->stop_at, &script->stop_at)) ||
	    (err = psym_code_text_init(&script->code, session, fields & FIELDS_OF_INSTRUCTION,
				       options->source_dir)) ||
	    !options->per_event.open)
		return err;
	return psym_event_files_open(&script->files, session->header, session->options.input,
				     options->per_event);
}

struct psym_error *psym_view_script(struct psym_session *session,
				    const struct psym_script_options *options,
				    const struct psym_sink *sink)
{
	struct psym_error *err = psym_fields_check(&options->fields, session->header);
	if (err)
		return err;
	AUTO_BUF out = { 0 };
	if (options->header || options->header_only) {
		psym_print_header(&out, session->header, options->full_header);
		if ((err = psym_sink_flush(sink, &out)) || options->header_only)
			return err;
	}
	CLEANUP(free_script)
	struct psym_script script = { options, session };
	if ((err = prepare(&script)))
		return err;
	bool routes = options->dump || options->per_event.open;
	struct psym_view view = {
		.context = &script,
		.wants_stacks = configure_frames(&script),
		.wants_filtered = options->dump,
		.record_types = shown_records(options),
		.start_worker = start_worker,
		.sample = options->json ? psym_script_json_sample :
			  routes	? route_sample :
					  psym_script_text_sample,
		.record = psym_script_text_record,
		.prefetch = prefetch,
		.finish_worker = finish_worker,
		.forget_frames = forget_frames,
		.ready_for_workers = ready_for_workers,
		.sink = sink,
	};
	err = psym_session_run(session, &view);
	if (script.err) {
		psym_error_free(err);
		return take_ptr(script.err);
	}
	return err ?: psym_event_files_commit(&script.files, &out) ?: psym_sink_flush(sink, &out);
}
