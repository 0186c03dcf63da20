// Makes and frees errors, and passes warnings on.
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

static const struct psym_error out_of_memory = { PSYM_ERROR_MEMORY, ENOMEM, "out of memory" };

struct psym_error *psym_out_of_memory(void)
{
	return (struct psym_error *)&out_of_memory;
}

// Formats the arguments that follow `format` in the calling function.
#define FORMAT_ARGUMENTS(format)                              \
	({                                                    \
		va_list arguments;                            \
		char *text_;                                  \
		va_start(arguments, format);                  \
		if (vasprintf(&text_, format, arguments) < 0) \
			text_ = NULL;                         \
		va_end(arguments);                            \
		text_;                                        \
	})

char *psym_format(const char *format, ...)
{
	return FORMAT_ARGUMENTS(format);
}

static struct psym_error *create(enum psym_error_code code, int errnum, const char *subject,
				 const char *cause)
{
	if (!subject)
		return psym_out_of_memory();
	size_t size = strlen(subject) + (cause ? strlen(cause) + 2 : 0) + 1;
	struct psym_error *err = malloc(sizeof(*err) + size);
	if (!err)
		return psym_out_of_memory();
	char *message = (char *)(err + 1);
	snprintf(message, size, "%s%s%s", subject, cause ? ": " : "", cause ? cause : "");
	*err = (struct psym_error){ code, errnum, message };
	return err;
}

struct psym_error *psym_errorf(enum psym_error_code code, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	return create(code, 0, text, NULL);
}

struct psym_error *psym_error_system(int errnum, const char *format, ...)
{
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	if (errnum == ENOMEM)
		return create(PSYM_ERROR_MEMORY, errnum, text, out_of_memory.message);
	char scratch[128];
	return create(PSYM_ERROR_SYSTEM, errnum, text,
		      strerror_r(errnum, scratch, sizeof(scratch)));
}

struct psym_error *psym_error_prefix(struct psym_error *err, const char *format, ...)
{
	if (!err)
		return NULL;
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	struct psym_error *wrapped = create(err->code, err->errnum, text, err->message);
	psym_error_free(err);
	return wrapped;
}

void psym_error_free(struct psym_error *err)
{
	if (err != &out_of_memory)
		free(err);
}

void psym_note_out_of_memory(const struct psym_diag *diag)
{
	if (diag && diag->out_of_memory)
		atomic_store(diag->out_of_memory, true);
}

struct psym_error *psym_diag_check(const struct psym_diag *diag)
{
	bool noted = diag && diag->out_of_memory && atomic_load(diag->out_of_memory);
	return noted ? psym_out_of_memory() : NULL;
}

void psym_warn(const struct psym_diag *diag, const char *format, ...)
{
	// Once memory has run out, a warning may blame a file for what that caused.
	if (!diag || !diag->warn || psym_diag_check(diag))
		return;
	AUTO_FREE char *text = FORMAT_ARGUMENTS(format);
	if (text)
		diag->warn(diag->context, text);
	else
		psym_note_out_of_memory(diag);
}

void psym_warn_error(const struct psym_diag *diag, struct psym_error *err)
{
	if (err && err->code != PSYM_ERROR_MEMORY)
		psym_warn(diag, "%s", err->message);
	psym_ignore_error(diag, err);
}

bool psym_ignore_error(const struct psym_diag *diag, struct psym_error *err)
{
	if (!err)
		return true;
	if (err->code == PSYM_ERROR_MEMORY)
		psym_note_out_of_memory(diag);
	psym_error_free(err);
	return false;
}
