// Runs `script` and the other views of records on a recording in memory, with every part of their
// output and no file to name it by.
#pragma once

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "output/evlist/evlist.h"
#include "output/report/tasks.h"
#include "output/script/script.h"

// Runs `script`, or without one, `evlist` and `report --mmaps`. Says whether there was no error.
static inline bool view_bytes(struct psym_span recording, const struct psym_script_options *script)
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
		.delivery = script ? psym_script_delivery(script) : (struct psym_delivery){ 0 },
		.store = { .buildid_dir = "/dev/null", .sealed = true },
		.jobs = 1,
	};
	const struct psym_sink sink = { output, "/dev/null" };
	const struct psym_evlist_options events = { .attributes = true, .trace_fields = true };
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_session_open(&options, &session);
	if (!err && script)
		err = psym_view_script(session, script, &sink);
	else if (!err && !(err = psym_view_evlist(session->header, &events, &sink)))
		err = psym_view_tasks(session, true, &sink);
	return !err;
}

// `fields` is as for -F, or NULL.
static inline bool script_bytes(struct psym_span recording, const char *fields)
{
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
	return view_bytes(recording, &script);
}

// A dump has the reader take another way, and prints what nothing else reads.
static inline bool dump_bytes(struct psym_span recording)
{
	return view_bytes(recording, &(struct psym_script_options){ .dump = true }) &&
	       view_bytes(recording, NULL);
}

// The fields that the details of script's output are printed for, if the recording has them.
#define DETAIL_FIELDS "+addr,+data_src,+weight,+iregs,+uregs,+brstacksym,+dsoff,+misc"
