// From a probe's definition to the code that it is on.
#pragma once

#include "dwarf/statements.h"
#include "probe/events.h"
#include "probe/files.h"

// Its strings last as long as the files and the probes.
struct psym_probe_site {
	const struct psym_probe *probe;
	const char *object; // a module or a program; NULL in the kernel's image
	const char *symbol; // NULL if it is unknown
	uint64_t offset; // from the symbol, or else as it was defined
	uint64_t addr; // in the running kernel; 0 if that is unknown
	bool hidden; // the kernel does not say where it is

	// Where its debug data may be.
	struct psym_object *binary;
	uint64_t elf_addr;
};

// Fills in a site for each of probes->defined. False without memory.
bool psym_probes_locate(struct psym_probe_files *files, const struct psym_probes *probes,
			struct psym_probe_site *sites);
