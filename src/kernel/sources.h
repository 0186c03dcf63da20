// Chooses the kallsyms, vmlinux and kcore that describe the kernel, each when it is first needed.
// Threads may share it, and everything lasts until it is freed.
#pragma once

#include "kernel/kallsyms_match.h"
#include "object/object.h"
#include "symbols/kcore.h"

struct psym_vmlinux {
	struct psym_elf *elf;
	uint64_t slide; // added to its addresses, it gives the recorded ones
	bool slide_is_guessed;
	bool overrules_kallsyms; // the user named it, or it shows the kallsyms to be wrong
};

struct psym_kernel_sources {
	const struct psym_kernel_facts *facts;
	struct psym_search_log *search_log; // the image's
	char *hidden_path; // after psym_sources_kallsyms(): of a kallsyms that was all zeros, or
			   // NULL

	// Private.
	struct psym_once match_once, module_match_once, vmlinux_once, kcore_once;
	struct psym_kallsyms_match *match, *module_match, *kcore_match;
	pthread_mutex_t running_lock;
	VECTOR(struct psym_kallsyms_match *) running; // oldest first
	struct psym_vmlinux vmlinux;
	struct psym_kcore *kcore;
	pthread_mutex_t code_lock;
	struct psym_arena code;
};

// Both must outlive it.
void psym_sources_init(struct psym_kernel_sources *sources, const struct psym_kernel_facts *facts,
		       struct psym_search_log *search_log);
void psym_sources_free(struct psym_kernel_sources *sources);

// The first kallsyms that can name the image, or NULL.
const struct psym_kallsyms_match *psym_sources_kallsyms(struct psym_kernel_sources *sources);

// The kallsyms that tells most about modules, or NULL.
const struct psym_kallsyms_match *psym_sources_module_kallsyms(struct psym_kernel_sources *sources);

// The running kernel's kallsyms, if that is the recorded build. Else NULL. With `anew` it is read
// again, for a module that may have been loaded since the last time.
const struct psym_kallsyms_match *psym_sources_running_kallsyms(struct psym_kernel_sources *sources,
								bool anew);

// NULL if there is none.
const struct psym_vmlinux *psym_sources_vmlinux(struct psym_kernel_sources *sources);

// A kcore of the recorded boot, and the kallsyms that was saved with it. NULL if there is none.
const struct psym_kcore *psym_sources_kcore(struct psym_kernel_sources *sources,
					    const struct psym_kallsyms_match **ret_match);

// Up to `size` bytes from that kcore.
bool psym_sources_read_code(struct psym_kernel_sources *sources, uint64_t addr, uint64_t size,
			    struct psym_code *ret);

// Replaces the bytes of `code`, which are from a file, with those that ran, if kcore has them.
void psym_sources_patch_code(struct psym_kernel_sources *sources, struct psym_code *code);

// Why no file that was tried for `role` could be used.
enum psym_name_status psym_sources_failure(struct psym_search_log *search_log, enum psym_role role);
