// Records a command or running tasks into a perf.data that has call chains and no stack's contents.
//
//	capture --> session: workers unwind each copy of a stack --> output
//	   |            |
//	   |            +-- a file that a frame is in goes to the build-id cache
//	   +-- observers, at once: hold each mapped file, copy perf maps and jitdumps as they grow,
//	       and get stack copies past untouched pages
//
// It installs no signal handler. One thread opens, runs and closes it.
#pragma once

#include "capture/capture.h"
#include "record/child.h"
#include "record/output.h"

// Everything is borrowed for the recorder's life.
struct psym_recorder_options {
	struct psym_capture_options capture; // the child, `version` and `diag` are filled in
	struct psym_output_options output; // what it keeps is taken from `capture`
	struct psym_child_options command; // none if it has no arguments
	bool jit; // gives the command psym_jit_environment()

	const char *buildid_dir; // NULL is perf's default
	bool no_cache; // keep no files
	bool keeps_all_files; // that are mapped, and not only those that frames are in
	unsigned int jobs; // 0 for one for each CPU
	struct psym_diag diag;
};

struct psym_recorder_stats {
	struct psym_capture_stats capture;
	uint64_t stacks, cut_stacks; // of those that were unwound
};

struct psym_recorder;

// Forks the command, which does not run yet, and opens the events and the output.
struct psym_error *psym_recorder_open(const struct psym_recorder_options *options,
				      struct psym_recorder **ret);

// Of the capture, whose samples may still hold copies of stacks.
const struct psym_header *psym_recorder_header(const struct psym_recorder *recorder);

// Records until the command or the attached tasks have ended, or it is stopped. It then completes
// the output, and ends a command that still runs with SIGTERM.
struct psym_error *psym_recorder_run(struct psym_recorder *recorder);

// Any thread or signal handler may call these two, between the opening and the closing.
void psym_recorder_stop(struct psym_recorder *recorder);
void psym_recorder_switch_output(struct psym_recorder *recorder);

// Thread-safe. They are complete after the run.
struct psym_recorder_stats psym_recorder_stats(struct psym_recorder *recorder);

// After the run: the command's, as a shell would give it. 0 without a command.
int psym_recorder_status(const struct psym_recorder *recorder);

// After the run: the signal that ended the command, or 0.
int psym_recorder_signal(const struct psym_recorder *recorder);

void psym_recorder_close(struct psym_recorder *recorder);
DEFINE_GUARD(struct psym_recorder, psym_recorder_close)
