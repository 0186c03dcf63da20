/*
 * libperfsym: says what code an address is, in a perf recording, an ELF file, a kernel or a live
 * process. It gives the right name, or none and the reason.
 *
 * Errors     A function that can fail returns NULL, or an error that the caller frees. It writes
 *            its result only on success. An address without a name is a result, not an error.
 * Ownership  What is opened must be closed; closing NULL does nothing. Frames and all strings
 *            belong to their recording or symbolizer, and last until that is closed.
 * Threads    Threads may share a symbolizer, and any frame. A recording and its sample are for one
 *            thread at a time. Separate handles are independent.
 * Strings    They come from untrusted files, and need not be UTF-8 or printable.
 *
 * The library never prints, exits, starts a thread or installs a signal handler. It maps the files
 * that it reads, so one that another process truncates raises SIGBUS.
 *
 * Later releases add functions, members at the end of the options, and values of the enumerations.
 * They change nothing that is here.
 */
#ifndef PERFSYM_H
#define PERFSYM_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The library's release, such as "0.2.0". */
const char *perfsym_version(void);

/* Errors */

struct perfsym_error;

enum perfsym_error_code {
	PERFSYM_ERROR_MEMORY = 1,
	PERFSYM_ERROR_SYSTEM = 2, /* see perfsym_error_errno() */
	PERFSYM_ERROR_FORMAT = 3, /* a file is damaged, or is not what it should be */
	PERFSYM_ERROR_LIMIT = 4,
	PERFSYM_ERROR_NOT_FOUND = 5,
	PERFSYM_ERROR_UNSUPPORTED = 6,
	PERFSYM_ERROR_ARGUMENT = 7
};

enum perfsym_error_code perfsym_error_code(const struct perfsym_error *error);

/* 0 unless a system call failed. */
int perfsym_error_errno(const struct perfsym_error *error);

/* Names the file and the cause. It lasts until the error is freed. */
const char *perfsym_error_message(const struct perfsym_error *error);

/* `error` may be NULL. */
void perfsym_error_free(struct perfsym_error *error);

/* Options */

enum perfsym_flag {
	PERFSYM_NO_INLINES = 1 << 0, /* each frame has one level */
	PERFSYM_NO_LINES = 1 << 1, /* with NO_INLINES, no debug data is read at all */
	PERFSYM_NO_DEMANGLING = 1 << 2,
	PERFSYM_PARAMETERS = 1 << 3, /* C++ names keep their parameters */
	PERFSYM_FILE_OFFSETS = 1 << 4 /* an ELF symbolizer takes file offsets, not addresses */
};

/*
 * Zero is the default for every member but `size`, and NULL options are all defaults:
 *
 *	struct perfsym_options options = { .size = sizeof(options), .symfs = "/srv/root" };
 *
 * The options and their strings are copied. Options from a later header are refused only if they
 * set something that this library lacks.
 */
struct perfsym_options {
	size_t size;
	uint64_t flags; /* a set of perfsym_flag */

	const char *buildid_dir; /* perf's build-id cache, in place of ~/.debug */
	const char *symfs; /* a root under which to look for files */
	const char *const *debug_dirs; /* further trees to search; ends with NULL */
	const char *kallsyms;
	const char *vmlinux;

	/*
	 * Told of damage that was passed over and of files that were not used. It is called within
	 * the call that met them, and must not use the same handle.
	 */
	void (*warn)(void *context, const char *message);
	void *warn_context;
};

/* Frames: what is known of one place in the code. Equal places give equal pointers. */

struct perfsym_frame;

enum perfsym_kind {
	PERFSYM_KIND_NONE = 0, /* nothing is mapped there */
	PERFSYM_KIND_USER = 1,
	PERFSYM_KIND_JIT = 2,
	PERFSYM_KIND_KERNEL = 3,
	PERFSYM_KIND_MODULE = 4,
	PERFSYM_KIND_BPF = 5
};

enum perfsym_status {
	PERFSYM_NAMED = 0,
	PERFSYM_NAMED_UNCERTAIN = 1, /* the best of several candidates */

	/* Why there is no name. */
	PERFSYM_NOT_MAPPED = 2,
	PERFSYM_FILE_MISSING = 3,
	PERFSYM_FILE_DIFFERS = 4, /* the file at that path is not the one that ran */
	PERFSYM_FILE_DAMAGED = 5,
	PERFSYM_ADDRESSES_HIDDEN = 6, /* by kernel.kptr_restrict */
	PERFSYM_STRIPPED = 7,
	PERFSYM_NO_SYMBOL = 8
};

enum perfsym_kind perfsym_frame_kind(const struct perfsym_frame *frame);
enum perfsym_status perfsym_frame_status(const struct perfsym_frame *frame);

/* A path, or a name such as "[kernel.kallsyms]". NULL if nothing is mapped. */
const char *perfsym_frame_object(const struct perfsym_frame *frame);

/* In lower-case hexadecimal, cut to 20 bytes as perf does, and "" if none is known. */
#define PERFSYM_BUILD_ID_SIZE 41
void perfsym_frame_build_id(const struct perfsym_frame *frame, char text[PERFSYM_BUILD_ID_SIZE]);

/* How far the place lies into the real function. 0 if that has no name. */
uint64_t perfsym_frame_offset(const struct perfsym_frame *frame);

/*
 * At least 1. Level 0 is the innermost inlined function, and the last is the real one. The
 * functions below give NULL or 0 for what is unknown, and for a level that the frame does not have.
 */
size_t perfsym_frame_levels(const struct perfsym_frame *frame);
const char *perfsym_frame_function(const struct perfsym_frame *frame, size_t level);
const char *perfsym_frame_linkage_name(const struct perfsym_frame *frame, size_t level);
const char *perfsym_frame_file(const struct perfsym_frame *frame, size_t level);
uint32_t perfsym_frame_line(const struct perfsym_frame *frame, size_t level);

/* Addresses without a recording */

struct perfsym_symbolizer;

/* A program, library or debug file. Addresses are those in the file, as `nm` shows them. */
struct perfsym_error *perfsym_symbolizer_open_elf(const char *path,
						  const struct perfsym_options *options,
						  struct perfsym_symbolizer **ret);

/*
 * The kernel that options->kallsyms and options->vmlinux describe, or without them the running one,
 * with its modules and BPF programs as they are at the first lookup.
 */
struct perfsym_error *perfsym_symbolizer_open_kernel(const struct perfsym_options *options,
						     struct perfsym_symbolizer **ret);

/* A live process with the maps that it has now, and the running kernel for addresses outside them.
 */
struct perfsym_error *perfsym_symbolizer_open_process(int32_t pid,
						      const struct perfsym_options *options,
						      struct perfsym_symbolizer **ret);

/* For a caller's frame, pass its return address minus one. It fails only for want of memory. */
struct perfsym_error *perfsym_symbolize(struct perfsym_symbolizer *symbolizer, uint64_t address,
					const struct perfsym_frame **ret);

void perfsym_symbolizer_close(struct perfsym_symbolizer *symbolizer);

/* Recordings */

struct perfsym_recording;
struct perfsym_sample;

/* A perf.data file or directory, an archive of `perfsym archive`, or "-" for standard input. */
struct perfsym_error *perfsym_recording_open(const char *path,
					     const struct perfsym_options *options,
					     struct perfsym_recording **ret);

/*
 * Gives the next sample in perf's order, or NULL at the end. The sample lasts until the next call;
 * its strings and frames last until the recording is closed. After an error, only close it.
 */
struct perfsym_error *perfsym_recording_next(struct perfsym_recording *recording,
					     const struct perfsym_sample **ret);

void perfsym_recording_close(struct perfsym_recording *recording);

/* What was not recorded is -1 for pid, tid and cpu, and 0 for the time. */
const char *perfsym_sample_event(const struct perfsym_sample *sample);
const char *perfsym_sample_comm(const struct perfsym_sample *sample);
int32_t perfsym_sample_pid(const struct perfsym_sample *sample);
int32_t perfsym_sample_tid(const struct perfsym_sample *sample);
int32_t perfsym_sample_cpu(const struct perfsym_sample *sample);
uint64_t perfsym_sample_time_ns(const struct perfsym_sample *sample);
uint64_t perfsym_sample_period(const struct perfsym_sample *sample);

/* The stack, callee first. Its depth is at least 1; beyond it, frames are NULL and addresses 0. */
size_t perfsym_sample_depth(const struct perfsym_sample *sample);
const struct perfsym_frame *perfsym_sample_frame(const struct perfsym_sample *sample, size_t index);
uint64_t perfsym_sample_address(const struct perfsym_sample *sample, size_t index);

enum perfsym_stack_end {
	PERFSYM_STACK_WHOLE = 0, /* also a frame-pointer chain, of which nothing more is known */
	PERFSYM_STACK_COPY_EXHAUSTED = 1,
	PERFSYM_STACK_OBJECT_MISSING = 2,
	PERFSYM_STACK_NO_UNWIND_DATA = 3
};

enum perfsym_stack_end perfsym_sample_stack_end(const struct perfsym_sample *sample);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
