// A kernel's symbol list, in the format of /proc/kallsyms.
//
// Opening it checks the order of its lines and notes where every eighth begins. A line is parsed
// only when a lookup passes over it, and a name is copied only when it is an answer. Threads may
// share it, and every name lasts until it is closed.
#pragma once

#include <pthread.h>

#include "base/file.h"
#include "base/intern.h"
#include "base/once.h"
#include "symbols/symtab.h"

// Consecutive lines in ascending order. The first one is a symbol.
struct psym_kallsyms_run {
	uint64_t addr;
	uint32_t offset, size;
};

// The symbols of the kernel's image, or those under one name in brackets.
struct psym_kallsyms_part {
	const char *name; // NULL for the image
	bool generated; // not a module: BPF programs, kprobe pages or ftrace trampolines

	// The addresses of the first and last symbol; in a module, of its code. Zero without any.
	uint64_t first, last;

	// Private.
	struct psym_once sorted;
	VECTOR(struct psym_kallsyms_run) runs;
};

struct psym_kallsyms {
	// Without the symbols that lie far from it, such as per-CPU offsets.
	struct psym_kallsyms_part image;
	VECTOR(struct psym_kallsyms_part) modules;
	bool hidden; // it has symbols, but every address is zero
	const struct psym_diag *diag; // if the owner sets it, told when a lookup lacks memory

	// Private.
	struct psym_file file;
	bool owns_file, thumb_bit;
	struct psym_intern module_names, names;
	pthread_mutex_t names_lock;
};

// With `thumb_bit`, bit 0 of a function's address is not part of it.
struct psym_error *psym_kallsyms_open(const char *path, bool thumb_bit, struct psym_kallsyms **ret);

// The same for bytes in memory, which must outlive the result.
struct psym_error *psym_kallsyms_open_memory(struct psym_span text, bool thumb_bit,
					     struct psym_kallsyms **ret);
void psym_kallsyms_close(struct psym_kallsyms *kallsyms);
DEFINE_GUARD(struct psym_kallsyms, psym_kallsyms_close)

// NULL if it has no symbol of that module.
struct psym_kallsyms_part *psym_kallsyms_module(const struct psym_kallsyms *kallsyms,
						const char *name);

// Where a symbol ends if nothing says so: one page further, rounded up to a page.
static inline uint64_t page_bound(uint64_t start)
{
	return add_saturated(start, 2 * 4096 - 1) & ~(uint64_t)4095;
}

// A symbol ends where the next begins. Where that may be across a gap, it ends at the page bound
// at the latest. Of aliases, the one that is listed last gives the name, as in perf,
// unless it only marks the bounds of a section.
bool psym_kallsyms_find(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			uint64_t addr, struct psym_symbol *ret);

// Calls `visit` for each symbol in ascending order, until that returns false.
void psym_kallsyms_each(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			bool (*visit)(void *context, const struct psym_symbol *symbol),
			void *context);

// The same for the image's functions that have `fragment` in their name, in the order of the
// lines. It is far quicker than a walk over all symbols. An alias is passed under its own name.
void psym_kallsyms_each_function_with(struct psym_kallsyms *kallsyms, const char *fragment,
				      bool (*visit)(void *context,
						    const struct psym_symbol *symbol),
				      void *context);

// Calls `visit` for each range that symbols cover without a break. It has no name.
void psym_kallsyms_each_range(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			      bool (*visit)(void *context, const struct psym_symbol *range),
			      void *context);

// At least so many pages of 4096 bytes hold its symbols.
uint64_t psym_kallsyms_count_pages(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part);

// Whether a symbol starts at `addr`, and has that name unless `name` is NULL. Aliases count.
bool psym_kallsyms_has(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
		       uint64_t addr, const char *name);

// The lowest address that has that name, be it an alias. It may read the whole part.
bool psym_kallsyms_address(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			   const char *name, uint64_t *ret);
