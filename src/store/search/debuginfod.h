// Files from the servers in DEBUGINFOD_URLS, through libdebuginfod and its cache. All zeros is a
// client that has not been used. Thread-safe.
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "base/once.h"

// Told often of a download of the file for `name`, and last with `finished`. `total` is 0 until it
// is known.
typedef void psym_download_progress(const char *name, uint64_t done, uint64_t total, bool finished);

struct psym_debuginfod {
	psym_download_progress *progress; // may be NULL
	struct psym_once once;
	struct psym_debuginfod_client *client; // NULL without servers, or without the library
};

enum psym_download { PSYM_DOWNLOAD_BINARY, PSYM_DOWNLOAD_DEBUG, PSYM_DOWNLOAD_SOURCE };

struct psym_download_request {
	enum psym_download what;
	struct psym_span id; // the whole build id
	const char *name; // the path of the source file, or else of the object
};

// Gives the path of a local copy, for the caller to free; or NULL if no server is set or the id is
// empty. A server that has timed out is not waited for again.
struct psym_error *psym_debuginfod_find(struct psym_debuginfod *debuginfod,
					const struct psym_diag *diag,
					const struct psym_download_request *request,
					char **ret_path);

void psym_debuginfod_free(struct psym_debuginfod *debuginfod);
