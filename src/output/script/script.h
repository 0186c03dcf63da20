// `script`: every sample, with its named frames.
#pragma once

#include "output/script/fields.h"
#include "pipeline/pipeline.h"

struct psym_script_options {
	struct psym_field_choice fields;
	bool json;
	bool hide_stacks, full_source_path;
	bool nanoseconds, relative_time;
	bool header, header_only, full_header;
	bool show_mmaps, show_tasks, show_switches, show_lost;
};

struct psym_error *psym_view_script(struct psym_session *session,
				    const struct psym_script_options *options,
				    const struct psym_sink *sink);
