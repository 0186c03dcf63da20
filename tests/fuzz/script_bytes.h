// Runs `script` on a recording in memory, with every part of its output and no file to name it by.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "output/script/script.h"

// Says whether it was read without an error. `fields` is as for -F, or NULL.
static inline bool script_bytes(struct psym_span recording, const char *fields)
{
	AUTO_CLOSE int input = memfd_create("recording", 0);
	AUTO_CLOSE int output = open("/dev/null", O_WRONLY);
	if (input < 0 || output < 0 ||
	    psym_sink_write(&(struct psym_sink){ input, "recording" }, recording))
		abort();
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", input);
	struct psym_session_options options = {
		.input = path,
		.store = { .buildid_dir = "/dev/null", .sealed = true },
		.jobs = 1,
	};
	struct psym_script_options script = {
		.header = true,
		.full_header = true,
		.show_mmaps = true,
		.show_tasks = true,
		.show_switches = true,
		.show_lost = true,
	};
	if (fields && psym_fields_parse(&script.fields, fields))
		abort();
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_session_open(&options, &session);
	if (!err)
		err = psym_view_script(session, &script,
				       &(struct psym_sink){ output, "/dev/null" });
	return !err;
}

// The fields that the details of script's output are printed for, if the recording has them.
#define DETAIL_FIELDS "+addr,+data_src,+weight,+iregs,+uregs,+brstacksym,+dsoff"
