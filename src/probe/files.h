// The files that say what code a probe is on. Each is opened when it is first needed.
#pragma once

#include <sys/utsname.h>

#include "kernel/module_file.h"
#include "kernel/sources.h"
#include "object/file_object.h"
#include "probe/tracefs.h"

enum { PSYM_DEFAULT_MAX_PROBES = 128 };

// Strings may be NULL.
struct psym_probe_options {
	// Copies to list. With any of the first three, nothing is taken from the running system.
	const char *kprobe_events, *uprobe_events, *dynamic_events, *kprobes_list;
	const char *tracefs; // in place of the one that is mounted

	const char *const *modules; // for a list, files; otherwise one file or name
	size_t module_count;
	const char *source_dir;

	unsigned int max_probes; // places for one description
	bool no_inlines, force, dry_run;

	const struct psym_store_options *store;
	const struct psym_diag *diag;
};

// A module or a program that has been looked for.
struct psym_probed_object {
	struct psym_object *binary; // NULL if there is no usable file
	struct psym_module_file module;
};

struct psym_probe_files {
	const struct psym_probe_options *options;
	struct psym_store *store;
	bool live;
	struct psym_kprobe_blacklist blacklist;

	// Private.
	struct utsname host;
	struct psym_search_log search_log;
	struct psym_kernel_facts facts;
	struct psym_kernel_sources sources;
	bool vmlinux_opened;
	struct psym_object *vmlinux;
	struct psym_intern names;
	VECTOR(struct psym_probed_object) objects; // by the id of their name
};

// `files` starts as zeros, must not move, and is freed even after an error. Unless `live`, nothing
// of the running kernel's is used.
struct psym_error *psym_probe_files_init(struct psym_probe_files *files,
					 const struct psym_probe_options *options, bool live);
void psym_probe_files_free(struct psym_probe_files *files);

// Each gives NULL if there is no usable file.
struct psym_kallsyms *psym_probe_kallsyms(struct psym_probe_files *files);
struct psym_object *psym_probe_vmlinux(struct psym_probe_files *files);
struct psym_object *psym_probe_module(struct psym_probe_files *files, const char *name);
struct psym_object *psym_probe_program(struct psym_probe_files *files, const char *path);

// A program, which `files` owns.
struct psym_error *psym_probe_open_program(struct psym_probe_files *files, const char *path,
					   struct psym_object **ret);

// The file and the place in it for a running address in `module`, or in the image if that is NULL.
struct psym_object *psym_probe_unslide(struct psym_probe_files *files, const char *module,
				       uint64_t addr, uint64_t *ret_elf_addr);

// Whether an argument of -m is a file, and not a module's name.
static inline bool is_module_file(const char *argument)
{
	return strpbrk(argument, "/.");
}

// A file that the user names need not be the running kernel's.
static inline bool psym_probe_means_running_kernel(const struct psym_probe_options *options)
{
	return !options->store->vmlinux && !options->store->kallsyms &&
	       !(options->module_count && is_module_file(options->modules[0]));
}
