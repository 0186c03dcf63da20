// Errors and warnings as values.
//
// A function that can fail returns NULL or an error, which the caller then owns. It writes its
// results only on success. A message names the file and the cause, and may hold untrusted bytes.
#pragma once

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

// "TEXT: strerror(errnum)".
struct psym_error *psym_error_system(int errnum, const char *format, ...) PRINTF_LIKE(2, 3)
	__attribute__((returns_nonnull));

// Consumes `err`, and returns it with "TEXT: " before its message. NULL stays NULL.
struct psym_error *psym_error_prefix(struct psym_error *err, const char *format, ...)
	PRINTF_LIKE(2, 3);

void psym_error_free(struct psym_error *err);
DEFINE_GUARD(struct psym_error, psym_error_free)

// Where warnings go. `warn` may be NULL, and is called from any thread.
struct psym_diag {
	void (*warn)(void *context, const char *message);
	void *context;
};

// `diag` may be NULL.
void psym_warn(const struct psym_diag *diag, const char *format, ...) PRINTF_LIKE(2, 3);

// Consumes `err`, which may be NULL, and warns with its message.
void psym_warn_error(const struct psym_diag *diag, struct psym_error *err);

// A new string for the caller to free, or NULL without memory.
char *psym_format(const char *format, ...) PRINTF_LIKE(1, 2);
