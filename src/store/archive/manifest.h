// An archive's table of contents: every search that its recording led to, and the member that
// holds each file that was used. docs/archives.md describes the text.
#pragma once

#include "base/buf.h"
#include "store/search/log.h"

#define PSYM_MANIFEST_MEMBER "perfsym-manifest"
#define PSYM_RECORDING_MEMBER "perf.data"

enum { PSYM_MANIFEST_VERSION = 1 };

// All zeros is an empty one.
struct psym_manifest {
	struct psym_search_log searches; // only its results are used
	struct psym_intern paths; // where the files were when they were packed
	VECTOR(const char *) members; // by the id of the path
	struct psym_arena strings;
};

// A path keeps its first member. False without memory.
MUST_CHECK bool psym_manifest_add_file(struct psym_manifest *manifest, const char *path,
				       const char *member);

// NULL if the file was not packed.
const char *psym_manifest_member(const struct psym_manifest *manifest, const char *path);

// On failure `manifest` holds what came before the damage.
struct psym_error *psym_manifest_parse(struct psym_manifest *manifest, struct psym_span bytes);
void psym_manifest_print(const struct psym_manifest *manifest, struct psym_buf *out);
void psym_manifest_free(struct psym_manifest *manifest);
