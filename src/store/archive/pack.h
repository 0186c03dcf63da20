// Writes an archive of a recording and the files that its objects' search logs show as used.
#pragma once

#include "base/sink.h"
#include "store/store.h"

struct psym_pack_object {
	struct psym_search_log *search_log; // no other thread may be using it
	const struct psym_identity *identity;
};

struct psym_pack_request {
	const struct psym_pack_object *objects;
	size_t object_count;

	// Writes the useful part of the running kernel's kcore to FOLDER/kcore.
	struct psym_error *(*copy_kcore)(const char *kcore, const char *folder);
};

struct psym_pack_totals {
	size_t files;
	uint64_t bytes; // before compression
};

// Packs what psym_store_open_input() gave, which must be a file or a folder. The end of the sink's
// name chooses the compression.
struct psym_error *psym_pack(struct psym_store *store, const struct psym_pack_request *request,
			     const struct psym_sink *out, struct psym_pack_totals *ret);
