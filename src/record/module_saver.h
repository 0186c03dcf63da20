// Saves in the build-id cache the symbols of each build of a module that is loaded. Reading
// /proc/kallsyms takes too long for the thread that drains the rings, so this has its own.
#pragma once

#include <pthread.h>

#include "record/loaded_modules.h"

struct psym_module_saver {
	const char *cache;
	const struct psym_diag *diag;
	pthread_mutex_t lock;
	pthread_t thread;
	bool started, running, wanted;
};

// Both must outlive it. With no `cache`, it does nothing.
void psym_module_saver_init(struct psym_module_saver *saver, const char *cache,
			    const struct psym_diag *diag);

// Saves at once those of `modules` that the cache lacks. `kallsyms` was read after they were.
struct psym_error *psym_module_saver_save(const struct psym_module_saver *saver,
					  const struct psym_loaded_modules *modules,
					  struct psym_span kallsyms);

// Has the thread do the same for the modules that are loaded by then.
struct psym_error *psym_module_saver_wake(struct psym_module_saver *saver);

// Waits until the thread has done so. One thread at a time may call these two.
void psym_module_saver_finish(struct psym_module_saver *saver);
