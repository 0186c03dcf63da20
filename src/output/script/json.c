// A sample as one line of JSON. docs/script.md lists the members.
#include "base/json.h"
#include "output/script/printer.h"

static void put_level(struct psym_buf *out, const struct psym_stack_entry *entry,
		      const struct psym_function *function, const struct psym_level *level)
{
	const struct psym_frame *frame = entry->frame;
	const struct psym_object *object = frame->place.object;
	json_string(out, "function", function ? function->name : NULL);
	if (function && function->inlined)
		json_bool(out, "inlined", true);
	else if (function)
		json_unsigned(out, "offset",
			      frame->place.offset - function->start + entry->addr_bias);
	else
		json_string(out, "reason", psym_name_status_text(frame->name_status));
	if (frame->name_status == PSYM_NAMED_UNCERTAIN)
		json_bool(out, "uncertain", true);
	json_string(out, "object", object ? object->name : NULL);
	json_string(out, "kind", object ? psym_object_kind_name(object->kind) : NULL);
	if (level->file) {
		json_string(out, "file", level->file);
		json_unsigned(out, "line", level->line);
	}
}

// Each level ends in a comma, and the sample takes the last one back.
void psym_script_json_frame(struct psym_frame_texts *texts, const struct psym_stack_entry *entry)
{
	const struct psym_frame *frame = entry->frame;
	for (uint32_t i = 0; i < frame->level_count; i++) {
		json_begin(&texts->scratch, '{');
		json_member(&texts->scratch, "addr");
		buf_string(&texts->scratch, "\"0x");
		psym_frame_texts_stamp(texts);
		buf_char(&texts->scratch, '"');
		put_level(&texts->scratch, entry, frame->levels[i].function, &frame->levels[i]);
		buf_string(&texts->scratch, "},");
	}
}

static void put_thread(struct psym_buf *out, const struct psym_line_key *key)
{
	json_begin(out, '{');
	json_string(out, "event", key->event->name);
	json_string(out, "comm", key->comm);
	json_signed(out, "pid", key->pid);
	json_signed(out, "tid", key->tid);
	if (key->event->sample_type & PERF_SAMPLE_CPU)
		json_signed(out, "cpu", key->cpu);
}

static void put_branches(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_sample *sample)
{
	json_open(out, "branches", '[');
	for (size_t i = 0; i < sample_branch_count(sample); i++) {
		struct psym_branch branch = psym_sample_branch(header, sample, i);
		json_open(out, NULL, '{');
		json_address(out, "from", branch.from);
		json_address(out, "to", branch.to);
		json_unsigned(out, "cycles", branch.cycles);
		if (branch.mispredicted)
			json_bool(out, "mispredicted", true);
		json_close(out, '}');
	}
	json_close(out, ']');
}

static void put_extras(struct psym_script_printer *printer, const struct psym_resolved *resolved,
		       struct psym_buf *out)
{
	const struct psym_sample *sample = &resolved->sample;
	uint64_t recorded = sample->event->sample_type;
	if (recorded & PERF_SAMPLE_ADDR)
		json_address(out, "data_addr", sample->addr);
	if (recorded & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
		json_unsigned(out, "weight", sample->weight);
	if (recorded & PERF_SAMPLE_BRANCH_STACK)
		put_branches(out, printer->script->session->header, sample);
	if (sample->event->type == PERF_TYPE_TRACEPOINT && sample->raw.size) {
		printer->scratch.size = 0;
		psym_print_trace(&printer->scratch, printer->script->trace, resolved);
		json_string(out, "trace", psym_buf_text(&printer->scratch));
		psym_trace_fields_json(out, printer->script->trace, sample);
	}
}

bool psym_script_json_sample(void *worker, const struct psym_resolved *resolved,
			     struct psym_buf *out)
{
	struct psym_script_printer *printer = worker;
	const struct psym_sample *sample = &resolved->sample;
	const struct psym_event_style *style = &printer->script->events[sample->event->index];
	struct psym_line_key key = { sample->event, resolved->comm, sample->pid, sample->tid,
				     sample->cpu };
	if (!same_line_key(&key, &printer->key)) {
		printer->key = key;
		printer->before_time.size = 0;
		put_thread(&printer->before_time, &key);
	}
	buf_bytes(out, printer->before_time.data, printer->before_time.size);
	if (sample->event->sample_type & PERF_SAMPLE_TIME)
		json_unsigned(out, "time_ns", script_time(printer->script, sample->time));
	json_unsigned(out, "period", sample->period);
	put_extras(printer, resolved, out);
	if (resolved->stack.end != PSYM_STACK_WHOLE)
		json_string(out, "cut", psym_stack_end_text(resolved->stack.end));
	json_open(out, "frames", '[');
	psym_frame_texts_print(&printer->texts[style->frame_style], resolved->stack.entries,
			       resolved->stack.count, out);
	if (out->failed)
		return false;
	out->size--;
	json_close(out, ']');
	json_end(out, '}');
	return !printer->before_time.failed && !printer->scratch.failed;
}
