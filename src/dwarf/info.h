// Source lines and inlined calls, from DWARF 2 to 5.
//
// Sections and units are read when an address first needs them. Threads may share a psym_dwarf,
// and every string lasts until it is destroyed.
#pragma once

#include "elf/elf.h"
#include "symbols/symtab.h"

// One level of the calls that were inlined at an address.
struct psym_position {
	// The linkage name if there is one, else the name with its scopes. NULL if unknown.
	const char *function;
	const char *file; // the whole path, or NULL
	uint32_t line, column, discriminator; // 0 if unknown
	const uint8_t *md5; // the file's 16-byte checksum, or NULL
	const char *text; // of the line, where the debug data holds it; else NULL
};

// How further files are found. Each function may be NULL, may return NULL, and is called from any
// thread. The result belongs to the callee, and outlives the psym_dwarf.
struct psym_dwarf_files {
	const struct psym_elf *(*dwo)(void *context, const char *comp_dir, const char *name);
	const struct psym_elf *(*package)(void *context); // the .dwp
	const struct psym_elf *(*supplement)(void *context, const char *path,
					     const struct psym_build_id *id); // dwz's shared file
	// Told of each such file whose id or checksum has turned out to be right.
	void (*verified)(void *context, const struct psym_elf *elf);
	void *context;
};

struct psym_dwarf;

// `elf` must outlive the result; `files` is copied and may be NULL. Damage is reported to
// elf->diag. A relocatable file has no addresses, so its section N is taken to lie at
// relocatable_addr(N, 0).
struct psym_error *psym_dwarf_create(const struct psym_elf *elf,
				     const struct psym_dwarf_files *files, struct psym_dwarf **ret);
void psym_dwarf_destroy(struct psym_dwarf *dwarf);
DEFINE_GUARD(struct psym_dwarf, psym_dwarf_destroy)

// Says that the addresses to be asked about are higher by `bias` than the file's; see
// psym_elf_debug_bias(). Call it before threads share `dwarf`.
void psym_dwarf_rebase(struct psym_dwarf *dwarf, uint64_t bias);

enum psym_detail {
	PSYM_DETAIL_INLINES = 1 << 0, // the functions; without it there is one level, the innermost
	PSYM_DETAIL_LINES = 1 << 1,
};

enum { PSYM_MAX_INLINE_DEPTH = 256 };

// Fills in the levels at `elf_addr`: innermost first, and last the real function. Returns their
// number, which is 0 if nothing is known. `detail` is a set of psym_detail, and what it leaves out
// is never read.
size_t psym_dwarf_lookup(struct psym_dwarf *dwarf, uint64_t elf_addr, unsigned int detail,
			 struct psym_position positions[PSYM_MAX_INLINE_DEPTH]);

// The real function at `elf_addr`, with the bounds of that unbroken piece of its code.
bool psym_dwarf_function_at(struct psym_dwarf *dwarf, uint64_t elf_addr, struct psym_symbol *ret);

// Whether the code at `elf_addr` is in a language, such as C++, whose symbols differ from its
// names.
bool psym_dwarf_mangles(struct psym_dwarf *dwarf, uint64_t elf_addr);
