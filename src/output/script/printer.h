// What the parts of `script` share.
#pragma once

#include "output/script/code_text.h"
#include "output/script/details.h"
#include "output/script/frame_text.h"
#include "output/script/script.h"
#include "output/trace/trace.h"

struct psym_event_style {
	uint64_t fields;
	bool stacks;
	bool plain_start; // its lines start with what changes too often to be kept
	size_t frame_style; // its index
	struct psym_buf label; // its name, ready to print
};

// Constant while several workers run.
struct psym_script {
	const struct psym_script_options *options;
	struct psym_session *session;
	struct psym_trace_printer *trace; // NULL if no tracepoint shows its payload
	struct psym_event_style *events; // by index
	VECTOR(struct psym_frame_style) frame_styles;
	struct psym_text_table *texts;
	// For --reltime: that of the first line, set before a second worker starts.
	uint64_t start_time;
	struct psym_intern stop_at;

	// Where a line depends on those before it, one worker prints them all, and may change
	// these.
	bool has_one_worker;
	uint64_t previous_time;
	struct psym_code_text code;
	struct psym_event_files files;
	struct psym_error *err; // why that worker has failed, if not for want of memory
};

// One worker.
struct psym_script_printer {
	struct psym_script *script;
	struct psym_frame_texts *texts; // by frame style
	struct psym_buf scratch;

	// The text before and after the time's fraction, which seldom differs from the last
	// sample's.
	struct psym_line_key {
		const struct psym_event *event;
		const char *comm;
		int32_t pid, tid, cpu;
	} key;
	uint64_t second; // its start, in nanoseconds
	uint64_t period;
	struct psym_buf before_time, after_time;
};

static inline bool same_line_key(const struct psym_line_key *a, const struct psym_line_key *b)
{
	return a->event == b->event && a->comm == b->comm && a->pid == b->pid && a->tid == b->tid &&
	       a->cpu == b->cpu;
}

static inline uint64_t script_time(struct psym_script *script, uint64_t time)
{
	if (likely(!script->options->relative_time && !script->options->delta_time))
		return time;
	if (script->options->delta_time) {
		uint64_t previous = script->previous_time;
		script->previous_time = time;
		return previous && time > previous ? time - previous : 0;
	}
	if (!script->start_time)
		script->start_time = time;
	return time > script->start_time ? time - script->start_time : 0;
}

static inline const char *shown_source_path(const struct psym_frame_style *style, const char *path)
{
	return style->full_source_path ? path : base_name(path);
}

// In line_start.c. The second prints all up to the period, for a sample or any other record.
void psym_script_print_thread(struct psym_buf *out, const struct psym_event_style *style,
			      const struct psym_line_key *key);
void psym_script_print_line_start(struct psym_buf *out, struct psym_script *script,
				  const struct psym_event_style *style,
				  const struct psym_line_key *key,
				  const struct psym_record *record);

// perf's text, in text.c. These are the functions of psym_view and psym_frame_texts.
bool psym_script_text_sample(void *worker, const struct psym_resolved *resolved,
			     struct psym_buf *out);
bool psym_script_text_record(void *worker, const struct psym_placed_record *placed,
			     struct psym_buf *out);
void psym_script_text_frame(struct psym_frame_texts *texts, const struct psym_stack_entry *entry);

// --json, in json.c.
bool psym_script_json_sample(void *worker, const struct psym_resolved *resolved,
			     struct psym_buf *out);
void psym_script_json_frame(struct psym_frame_texts *texts, const struct psym_stack_entry *entry);
