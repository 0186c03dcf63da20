// Where a recording goes: a file, a series of files, or a pipe. Thread-safe.
//
// A file is made under a temporary name, so that a recorder that fails to start has changed
// nothing. It takes its place once recording has begun, and from then on reads whatever becomes of
// us.
#pragma once

#include "perfdata/write/writer.h"

struct psym_output_options {
	const char *path; // or NULL for `fd`, which gets perf's pipe format and stays open
	int fd;
	int zstd_level; // 0 for no compression
	bool keeps_copies; // of stacks; else they are written as call chains
	bool keeps_registers; // that came with those copies
	bool stamps_name; // the file is given the time as a suffix at its end
	uint64_t max_size; // of all files together; see psym_output_is_full(). 0 is no limit

	// With `switches`, a full file is given the time as a suffix and another begins: when it
	// has `switch_size` bytes or is `switch_ns` old, unless those are 0, or when that is asked
	// for.
	bool switches;
	uint64_t switch_size, switch_ns;
	unsigned int max_files; // the oldest of them are removed; 0 keeps all

	// Is told of each file that is complete, and of the end of a pipe. May be NULL.
	void (*finished)(void *context, const char *name, uint64_t size, uint64_t samples);
	void *context;
};

struct psym_output;

// The arguments must outlive it.
struct psym_error *psym_output_open(const struct psym_output_options *options,
				    const struct psym_header *header, struct psym_output **ret);
void psym_output_close(struct psym_output *output);

// Says that recording has begun. An earlier file gets the suffix ".old".
struct psym_error *psym_output_begin(struct psym_output *output);

// Whole records, in the order of time.
struct psym_error *psym_output_write(struct psym_output *output, struct psym_span records);

bool psym_output_is_full(struct psym_output *output);

// For the header of this file and of those that follow. A pipe has no place for it.
struct psym_error *psym_output_add_build_id(struct psym_output *output, const char *path,
					    const struct psym_build_id *id,
					    enum psym_cpumode cpumode);

// A signal handler may call it.
void psym_output_ask_for_switch(struct psym_output *output);

// Switches files if that is due, also when no records come. It does not wait for a write.
struct psym_error *psym_output_poll(struct psym_output *output);

// For the features that are known only at the end: the last file's writer, once no more is written.
struct psym_writer *psym_output_writer(struct psym_output *output);

struct psym_error *psym_output_finish(struct psym_output *output);
