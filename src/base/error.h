// Errors and warnings as values.
//
// A function that can fail returns NULL or an error, which the caller then owns. It writes its
// results only on success. A message names the file and the cause, and may hold untrusted bytes.
#pragma once

#include <stdatomic.h>

#include "base/util.h"

enum psym_error_code {
	PSYM_ERROR_MEMORY = 1,
	PSYM_ERROR_SYSTEM, // see errnum
	PSYM_ERROR_FORMAT, // the input is damaged, or is not what it should be
	PSYM_ERROR_LIMIT, // the input exceeds one of docs/limits.md
	PSYM_ERROR_NOT_FOUND,
	PSYM_ERROR_UNSUPPORTED,
	PSYM_ERROR_USAGE,
};

struct psym_error {
	enum psym_error_code code;
	int errnum;
	const char *message;
};

// Needs no memory itself. It may be passed to every function here.
struct psym_error *psym_out_of_memory(void) __attribute__((returns_nonnull));

struct psym_error *psym_errorf(enum psym_error_code code, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));

// "TEXT: strerror(errnum)". ENOMEM gives the code PSYM_ERROR_MEMORY.
struct psym_error *psym_error_system(int errnum, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));

// Consumes `err`, and returns it with "TEXT: " before its message. NULL stays NULL.
struct psym_error *psym_error_prefix(struct psym_error *err, const char *format, ...)
	PRINTF_LIKE(2, 3);

void psym_error_free(struct psym_error *err);
DEFINE_GUARD(struct psym_error, psym_error_free)

// Where warnings go. `warn` may be NULL, and is called from any thread.
//
// Code that loads things on demand has no caller to return an error to, and goes on without a file
// that is missing or damaged. Want of memory must not pass for either, so it sets `*out_of_memory`,
// and whoever would hand out a result checks psym_diag_check() first.
struct psym_diag {
	void (*warn)(void *context, const char *message);
	void *context;
	atomic_bool *out_of_memory; // may be NULL
};

// Ends the operation with "out of memory" before its next result. Thread-safe.
void psym_note_out_of_memory(const struct psym_diag *diag);

// The error, if want of memory was noted.
struct psym_error *psym_diag_check(const struct psym_diag *diag);

// `diag` may be NULL.
void psym_warn(const struct psym_diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

// Consumes `err`, which may be NULL, and warns with its message. Want of memory is noted instead.
void psym_warn_error(const struct psym_diag *diag, struct psym_error *err);

// The same without a warning, for something that may well be absent. True if `err` was NULL.
bool psym_ignore_error(const struct psym_diag *diag, struct psym_error *err);

// A new string for the caller to free, or NULL without memory.
char *psym_format(const char *format, ...) PRINTF_LIKE(1, 2);
