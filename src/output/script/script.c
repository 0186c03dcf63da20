// Works out what each event prints, and runs the recording with no more than that.
#include "base/escape.h"
#include "output/header/header.h"
#include "output/script/printer.h"

static void free_script(struct psym_script *script)
{
	for (size_t i = 0; script->events && i < script->session->header->events.count; i++)
		psym_buf_free(&script->events[i].label);
	free(script->events);
	vector_free(&script->frame_styles);
	psym_text_table_destroy(script->texts);
	psym_trace_printer_destroy(script->trace);
}

static bool find_frame_style(struct psym_script *script, struct psym_event_style *event)
{
	struct psym_frame_style style = { event->fields & FIELDS_OF_FRAME, event->stacks,
					  script->options->full_source_path };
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

// Keeps the frames from finding out what is not shown. Returns whether any event shows stacks.
static bool configure_frames(const struct psym_script *script)
{
	struct psym_session *session = script->session;
	uint32_t fields = 0;
	bool stacks = false;
	for (size_t i = 0; i < session->header->events.count; i++) {
		fields |= script->events[i].fields;
		stacks |= script->events[i].stacks;
	}
	struct psym_frame_options *frames = &session->options.frames;
	bool json = script->options->json;
	frames->lines = fields & FIELD_SRCLINE;
	const struct psym_filter_options *filter = &session->options.filter;
	frames->inlines &= stacks || json;
	frames->no_names = !json && !stacks && !filter->symbols && !filter->focus &&
			   !filter->ignore &&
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
}

static bool knows_start_time(void *context)
{
	const struct psym_script *script = context;
	return !script->options->relative_time || script->start_time;
}

static uint32_t shown_records(const struct psym_script_options *options)
{
	uint32_t types = 0;
	if (options->show_mmaps)
		types |= 1U << PERF_RECORD_MMAP | 1U << PERF_RECORD_MMAP2;
	if (options->show_tasks)
		types |= 1U << PERF_RECORD_COMM | 1U << PERF_RECORD_FORK | 1U << PERF_RECORD_EXIT;
	if (options->show_switches)
		types |= 1U << PERF_RECORD_SWITCH | 1U << PERF_RECORD_SWITCH_CPU_WIDE;
	if (options->show_lost)
		types |= 1U << PERF_RECORD_LOST;
	return types;
}

struct psym_error *psym_view_script(struct psym_session *session,
				    const struct psym_script_options *options,
				    const struct psym_sink *sink)
{
	struct psym_error *err = psym_fields_check(&options->fields, session->header);
	if (err)
		return err;
	if (options->header || options->header_only) {
		AUTO_BUF out = { 0 };
		psym_print_header(&out, session->header, options->full_header);
		if ((err = psym_sink_flush(sink, &out)) || options->header_only)
			return err;
	}
	CLEANUP(free_script)
	struct psym_script script = { options, session };
	if (!style_events(&script) || !(script.texts = psym_text_table_create()) ||
	    (shows_payloads(&script) &&
	     !(script.trace = psym_trace_printer_create(session->header))))
		return psym_out_of_memory();
	struct psym_view view = {
		.context = &script,
		.wants_stacks = configure_frames(&script),
		.record_types = shown_records(options),
		.start_worker = start_worker,
		.sample = options->json ? psym_script_json_sample : psym_script_text_sample,
		.record = psym_script_text_record,
		.prefetch = prefetch,
		.finish_worker = finish_worker,
		.forget_frames = forget_frames,
		.ready_for_workers = knows_start_time,
		.sink = sink,
	};
	return psym_session_run(session, &view);
}
