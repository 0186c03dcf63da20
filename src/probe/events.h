// The kernel's own lists of probes: tracefs's kprobe_events, uprobe_events and dynamic_events,
// which hold the definitions, and debugfs's kprobes/list, which says where they were put.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/vector.h"

struct psym_probe_argument {
	const char *name, *fetch; // as in "len=%dx:x32"
};

enum psym_probe_kind { PSYM_KPROBE, PSYM_UPROBE, PSYM_FPROBE, PSYM_TRACEPOINT_PROBE };

struct psym_probe {
	const char *group, *event;
	enum psym_probe_kind kind;
	bool is_return;
	const char *object; // a module or a program's path; NULL if none is stated
	const char *symbol; // or tracepoint; NULL if it is at an address, or in a program

	// From the symbol; in the program's file; or else an address, which the kernel may have
	// replaced by a hash, or by a text that is read as 0.
	uint64_t offset;

	const struct psym_probe_argument *arguments;
	size_t argument_count;
};

struct psym_placed_kprobe {
	uint64_t addr; // 0 if it is hidden
	const char *symbol, *module; // each may be NULL
	uint64_t offset;
	bool is_return;
	bool by_ftrace; // it is on the call to ftrace that starts a function
};

// All zeros is empty. It owns all its strings.
struct psym_probes {
	VECTOR(struct psym_probe) defined;
	VECTOR(struct psym_placed_kprobe) placed;
	struct psym_arena arena;
	bool has_kprobes, has_uprobes; // from their own files, which dynamic_events repeats
};

enum psym_probe_file {
	PSYM_KPROBE_EVENTS,
	PSYM_UPROBE_EVENTS,
	PSYM_DYNAMIC_EVENTS,
	PSYM_KPROBES_LIST
};

// Adds a file's lines. Those that make no sense are passed over, with one warning that names
// `path`.
struct psym_error *psym_probes_parse(struct psym_probes *probes, enum psym_probe_file kind,
				     struct psym_span contents, const char *path,
				     const struct psym_diag *diag);

// The same for the file at `path`.
struct psym_error *psym_probes_load(struct psym_probes *probes, enum psym_probe_file kind,
				    const char *path, const struct psym_diag *diag);

void psym_probes_free(struct psym_probes *probes);
