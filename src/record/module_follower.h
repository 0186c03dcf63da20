// Turns changes among the loaded modules into records.
//
// The kernel writes none, so the list is read in every round. A change lies somewhere between two
// readings, and for that span the module's names are marked as uncertain:
//
//	reading     |  A  |  A  |     |     |  B  |  B  |
//	names       |  A     A  : A?  |     : B?  |  B
//
// If B took A's addresses within one span, they have no name in it.
#pragma once

#include "capture/capture.h"
#include "record/module_saver.h"

struct psym_module_follower {
	struct psym_loaded_modules modules;
	uint64_t time; // when they were read
	uint64_t uevents; // how many the kernel had sent by then
	struct psym_module_saver saver;
	struct psym_arena arena;
	const char *folder, *dependencies; // of the installed modules; NULL if there are none
};

// As psym_module_saver_init().
void psym_module_follower_init(struct psym_module_follower *follower, const char *cache,
			       const struct psym_diag *diag);
void psym_module_follower_free(struct psym_module_follower *follower);

// Reads the modules for the first time.
struct psym_error *psym_module_follower_start(struct psym_module_follower *follower,
					      struct psym_capture *capture);

// Adds a map for each of them, before all samples.
struct psym_error *psym_module_follower_describe(struct psym_module_follower *follower,
						 struct psym_capture *capture);

// Call it in every round.
struct psym_error *psym_module_follower_update(struct psym_module_follower *follower,
					       struct psym_capture *capture);
