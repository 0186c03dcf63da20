// The running kernel's files for probes, in tracefs and debugfs.
#pragma once

#include "base/file.h"
#include "probe/events.h"

// Loads the definitions in tracefs, and for the kernel's own folder also kprobes/list if that can
// be read.
struct psym_error *psym_tracefs_load(const char *named, const struct psym_diag *diag,
				     struct psym_probes *probes);

// Appends one line to the file for that kind of probe. The error has the kernel's reason.
struct psym_error *psym_tracefs_write(const char *folder, enum psym_probe_kind kind,
				      const char *line);

// The functions in which the kernel allows no kprobe. All zeros is one that is not yet loaded.
struct psym_kprobe_blacklist {
	bool loaded;
	struct psym_file file;
};

// False also if debugfs does not tell.
bool psym_kprobes_forbid(struct psym_kprobe_blacklist *blacklist, const char *function);
