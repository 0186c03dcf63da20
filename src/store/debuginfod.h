// Files from the servers in DEBUGINFOD_URLS, through libdebuginfod and its cache. All zeros is a
// client that has not been used. Thread-safe.
#pragma once

#include "base/build_id.h"
#include "base/error.h"
#include "base/once.h"

struct psym_debuginfod {
	struct psym_once once;
	struct psym_debuginfod_client *client; // NULL without servers, or without the library
};

enum psym_download { PSYM_DOWNLOAD_BINARY, PSYM_DOWNLOAD_DEBUG, PSYM_DOWNLOAD_SOURCE };

// Gives the path of a local copy, for the caller to free; or NULL if no server is set or `id` is
// empty. `source` is the path that PSYM_DOWNLOAD_SOURCE asks for.
struct psym_error *psym_debuginfod_find(struct psym_debuginfod *debuginfod,
					const struct psym_diag *diag, enum psym_download what,
					const struct psym_build_id *id, const char *source,
					char **ret_path);

void psym_debuginfod_free(struct psym_debuginfod *debuginfod);
