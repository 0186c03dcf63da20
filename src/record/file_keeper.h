// Makes the names of a recording last, whatever becomes of the files that ran.
//
//	a file is mapped      it is opened at once, which keeps its contents if it is removed or
//	                      replaced, or its container ends; its record gets an id if it has none
//	a frame is in it      it is copied to the build-id cache, and read from there
//	its processes end     it is let go, if no frame was in it
//
// Thread-safe.
#pragma once

#include "capture/capture.h"
#include "store/store.h"

struct psym_file_keeper_options {
	const char *cache; // the folder
	const struct psym_diag *diag;

	// Is told of each file with a build id that a frame is in.
	struct psym_error *(*used)(void *context, const char *path, const struct psym_build_id *id);
	void *context;
};

struct psym_file_keeper;

// The strings and `diag` must outlive it. NULL without memory.
struct psym_file_keeper *psym_file_keeper_create(const struct psym_file_keeper_options *options);
void psym_file_keeper_destroy(struct psym_file_keeper *keeper);

struct psym_capture_observer psym_file_keeper_observer(struct psym_file_keeper *keeper);

// For psym_store_options.keep_file, with the keeper as the context.
bool psym_file_keeper_keep(void *keeper, const struct psym_identity *identity,
			   const struct psym_elf *found);
