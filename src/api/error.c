// The public face of an error.
#include "api/handle.h"

static const struct psym_error *own(const struct perfsym_error *error)
{
	return (const struct psym_error *)error;
}

enum perfsym_error_code perfsym_error_code(const struct perfsym_error *error)
{
	static const enum perfsym_error_code codes[] = {
		[PSYM_ERROR_MEMORY] = PERFSYM_ERROR_MEMORY,
		[PSYM_ERROR_SYSTEM] = PERFSYM_ERROR_SYSTEM,
		[PSYM_ERROR_FORMAT] = PERFSYM_ERROR_FORMAT,
		[PSYM_ERROR_LIMIT] = PERFSYM_ERROR_LIMIT,
		[PSYM_ERROR_NOT_FOUND] = PERFSYM_ERROR_NOT_FOUND,
		[PSYM_ERROR_UNSUPPORTED] = PERFSYM_ERROR_UNSUPPORTED,
		[PSYM_ERROR_USAGE] = PERFSYM_ERROR_ARGUMENT,
	};
	return codes[own(error)->code];
}

int perfsym_error_errno(const struct perfsym_error *error)
{
	return own(error)->errnum;
}

const char *perfsym_error_message(const struct perfsym_error *error)
{
	return own(error)->message;
}

void perfsym_error_free(struct perfsym_error *error)
{
	psym_error_free((struct psym_error *)error);
}
