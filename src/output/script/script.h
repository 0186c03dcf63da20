// `script`: every sample, with its named frames.
#pragma once

#include "output/script/event_files.h"
#include "output/script/fields.h"
#include "pipeline/pipeline.h"

struct psym_script_options {
	struct psym_field_choice fields;
	bool json;
	bool hide_stacks, full_source_path, kernel_path;
	bool nanoseconds, relative_time, delta_time;
	bool header, header_only, full_header;
	bool show_mmaps, show_tasks, show_switches, show_lost, show_namespaces, show_cgroups;
	bool show_bpf, show_text_pokes, show_rounds;
	bool dump, unsorted_dump;
	const char *stop_at; // names of functions, as for --symbols; or NULL
	const char *source_dir; // or NULL
	struct psym_file_opener per_event; // if it has a function, samples go to such files
};

// Whether anything but samples is printed.
bool psym_script_shows_records(const struct psym_script_options *options);

// What the session must be opened with.
struct psym_delivery psym_script_delivery(const struct psym_script_options *options);

struct psym_error *psym_view_script(struct psym_session *session,
				    const struct psym_script_options *options,
				    const struct psym_sink *sink);
