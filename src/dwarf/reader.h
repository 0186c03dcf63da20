// What the parts of the DWARF reader share. Private to this folder.
//
// Each row calls only those below it:
//
//	info, statements		the questions that others ask
//	functions, scopes, lines	what is worked out about one unit
//	unit_map, split			the unit for an address, and its entries in another file
//	unit				a unit's header, and references between units
//	die, ranges, line_program	entries and their values, and line programs
//	supplement			dwz's shared file
//	sections, abbrev, form		bytes and their encodings
//
// Everything is loaded behind a psym_once and never changes afterwards, so a lookup in what is
// loaded takes no lock, and two threads can load two units at once.
#pragma once

#include <pthread.h>

#include "base/buf.h"
#include "base/intern.h"
#include "base/table.h"
#include "dwarf/abbrev.h"
#include "dwarf/info.h"
#include "dwarf/range_map.h"
#include "elf/reloc.h"

enum dw_section_id {
	DEBUG_INFO,
	DEBUG_ABBREV,
	DEBUG_STR,
	DEBUG_STR_OFFSETS,
	DEBUG_LINE,
	DEBUG_LINE_STR,
	DEBUG_ADDR,
	DEBUG_RANGES,
	DEBUG_RNGLISTS,
	DEBUG_ARANGES,
	DEBUG_SECTION_COUNT,
};

struct dw_section {
	struct psym_once once;
	struct psym_span bytes;
	bool owned;
	_Atomic uint64_t bytes_read; // see section_spend()
};

struct dw_unit_entry {
	uint64_t offset;
	struct dw_unit *unit;
};

// One set of sections: the object's own, dwz's shared file, a .dwo, or a unit's part of a .dwp.
struct dw_file {
	struct psym_dwarf *dwarf;
	const struct psym_elf *elf; // NULL if the file was not found
	struct dw_unit *skeleton; // if it is a .dwo or a part of a .dwp
	struct dw_section sections[DEBUG_SECTION_COUNT];
	atomic_flag warned;

	struct psym_once directory_once;
	VECTOR(struct dw_unit_entry) directory; // every unit, in order

	// Under dwarf->lock.
	struct psym_table units, abbrev_tables; // by offset
	struct psym_arena arena;
};

struct dw_unit {
	struct dw_file *file;
	uint64_t offset;
	bool in_aranges;

	// Set by psym_dw_unit_open(). Offsets are from the start of .debug_info.
	struct psym_once open_once;
	bool usable;
	struct dw_format format;
	uint16_t language; // 0 if it is not stated
	struct psym_span info; // up to the unit's end
	const struct dw_abbrevs *abbrevs;
	uint64_t root_offset, dwo_id;
	uint64_t base_addr, addr_base, str_offsets_base, rnglists_base, gnu_ranges_base;

	// Each is loaded by the source file of its name, and stays NULL if that fails.
	struct psym_once split_once, functions_once, scopes_once, lines_once;
	struct dw_unit *split;
	struct dw_functions *functions;
	struct dw_scopes *scopes;
	struct dw_lines *lines;
};

// Which unit has the code at an address.
struct dw_unit_map {
	struct psym_once once;
	struct dw_range_map map;
	VECTOR(struct dw_unit *) units;
};

struct psym_dwarf {
	struct psym_dwarf_files finder;
	struct psym_placement placement; // if the file is relocatable
	uint64_t code_start, code_end;
	uint64_t bias; // see psym_dwarf_rebase()

	struct dw_file main, supplement;
	struct psym_once supplement_once;
	struct dw_unit_map by_aranges, by_roots;

	pthread_mutex_t lock; // held only for a moment, and never while loading
	struct psym_intern strings;
	VECTOR(struct dw_file *) split_files;
};

// A linker leaves 0, 1, a small offset or a huge number as the address of code that it discarded.
static inline bool is_live_code(const struct psym_dwarf *dwarf, uint64_t addr)
{
	return addr >= dwarf->code_start && addr < dwarf->code_end;
}

// The address that the DWARF gives to what its callers know as `elf_addr`.
static inline uint64_t placed_addr(const struct psym_dwarf *dwarf, uint64_t elf_addr)
{
	const struct psym_elf *elf = dwarf->main.elf;
	return elf->type == ET_REL ? psym_placement_addr(&dwarf->placement, elf, elf_addr) :
				     elf_addr - dwarf->bias;
}

// sections.c

void psym_dw_section_load(struct dw_file *file, enum dw_section_id id);

// Loads the sections that a lookup with this `detail` reads, but for those that another thread is
// loading. So threads that come to a compressed file together inflate different sections.
void psym_dw_share_loading(struct dw_file *file, unsigned int detail);

// Decompressed and relocated. Empty if it is absent or damaged.
static inline struct psym_span section_bytes(struct dw_file *file, enum dw_section_id id)
{
	if (once_begin(&file->sections[id].once)) {
		psym_dw_section_load(file, id);
		once_end(&file->sections[id].once);
	}
	return file->sections[id].bytes;
}

static inline struct psym_cursor section_cursor(struct dw_file *file, enum dw_section_id id,
						uint64_t offset)
{
	return cursor_at(section_bytes(file, id), offset, file->elf->swap);
}

// Counts a table that a unit reads. False once the section has been read so many times over that
// the units must be naming the same bytes again and again, which would take quadratic time.
static inline bool section_spend(struct dw_file *file, enum dw_section_id id, uint64_t size)
{
	enum { MAX_PASSES = 16, ALWAYS_ALLOWED = 4 << 20 };
	return atomic_fetch_add(&file->sections[id].bytes_read, size) + size <=
	       (uint64_t)file->sections[id].bytes.size * MAX_PASSES + ALWAYS_ALLOWED;
}

// Warns, once for each file, that `what` cannot be read.
void psym_dw_damaged(struct dw_file *file, const char *what, uint64_t offset);

// Gives back `enough`, after noting want of memory if it is false.
static inline bool check_memory(const struct dw_file *file, bool enough)
{
	if (!enough)
		psym_note_out_of_memory(file->dwarf->main.elf->diag);
	return enough;
}

// Says whether `other`, which the main file refers to, is from its build.
void psym_dw_report_match(const struct psym_dwarf *dwarf, const struct psym_elf *other,
			  bool matches);

// A copy of the buffer's text that lasts as long as `dwarf`. NULL without memory.
const char *psym_dw_keep(struct psym_dwarf *dwarf, const struct psym_buf *text);

// supplement.c

// dwz's shared file, or NULL. Only the main file has one.
struct dw_file *psym_dw_supplement_of(struct dw_file *file);
