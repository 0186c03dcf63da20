// Debugging information entries: walking their tree, and the meaning of their values.
// Every unit here must be open.
#pragma once

#include "dwarf/reader.h"

struct dw_die {
	struct dw_unit *unit;
	uint64_t offset;
	const struct dw_abbrev *abbrev;
	struct dw_value values[SLOT_UNUSED + 1]; // only those that the abbreviation has
};

static inline bool die_has(const struct dw_die *die, enum dw_slot slot)
{
	return abbrev_has(die->abbrev, slot);
}

// 0 if it is absent.
static inline uint64_t die_number(const struct dw_die *die, enum dw_slot slot)
{
	return die_has(die, slot) ? die->values[slot].number : 0;
}

// False, with a warning, if it is damaged.
bool psym_dw_die_read(struct dw_unit *unit, uint64_t offset, struct dw_die *ret);

// NULL if it is absent, damaged or no string.
const char *psym_dw_string(struct dw_unit *unit, struct dw_value value);

static inline const char *die_string(const struct dw_die *die, enum dw_slot slot)
{
	return die_has(die, slot) ? psym_dw_string(die->unit, die->values[slot]) : NULL;
}

// False if it is absent, damaged or no address.
bool psym_dw_die_address(const struct dw_die *die, enum dw_slot slot, uint64_t *ret);

// An entry of .debug_addr. If there is none, an address that is no code.
uint64_t psym_dw_indexed_address(struct dw_unit *unit, uint64_t index);

// Adds the entry's code, apart from any that the linker discarded. In ranges.c.
void psym_dw_die_ranges(const struct dw_die *die, struct dw_range_list *list, uint32_t value);

// Visits an entry and its descendants in order. After each walk_next(), call psym_dw_walk_read(),
// walk_enter() or walk_pass().
struct dw_walk {
	struct dw_unit *unit;
	struct psym_cursor cur;
	const struct dw_abbrev *abbrev; // of the current entry
	uint64_t offset; // of the current entry
	size_t depth; // of the current entry, the first being at 0
	size_t open; // entries whose children have not ended
};

static inline struct dw_walk walk_from(struct dw_unit *unit, uint64_t offset)
{
	return (struct dw_walk){ unit, cursor_at(unit->info, offset, unit->file->elf->swap) };
}

// False at the end, or with a warning at damage.
static inline bool walk_next(struct dw_walk *walk)
{
	while ((walk->open || !walk->abbrev) && cursor_left(&walk->cur)) {
		walk->offset = (uint64_t)(walk->cur.pos - walk->unit->info.data);
		uint64_t code = cursor_uleb(&walk->cur);
		if (!code && walk->open) {
			walk->open--;
			continue;
		}
		walk->depth = walk->open;
		walk->abbrev = abbrev_find(walk->unit->abbrevs, code);
		if (likely(walk->abbrev))
			return true;
		cursor_fail(&walk->cur);
	}
	if (walk->cur.failed)
		psym_dw_damaged(walk->unit->file, "entry", walk->offset);
	return false;
}

// Decodes the entry; its children come next. False if it is damaged.
bool psym_dw_walk_read(struct dw_walk *walk, struct dw_die *ret);

void psym_dw_walk_skip_values(struct dw_walk *walk);

// Passes over the entry's values; its children come next.
static inline void walk_enter(struct dw_walk *walk)
{
	if (walk->abbrev->size_varies)
		psym_dw_walk_skip_values(walk);
	else
		cursor_skip(&walk->cur, walk->abbrev->fixed_size);
	walk->open += walk->abbrev->has_children;
}

// After the entry's values: leaps over its children if it says where they end. If not, they come
// next.
static inline void walk_leap(struct dw_walk *walk)
{
	uint8_t size = walk->abbrev->sibling_size;
	if (!size || !walk->abbrev->has_children || walk->cur.failed)
		return;
	struct psym_cursor link = { walk->cur.pos - size, walk->cur.pos, walk->cur.swap, false };
	uint64_t target = walk->unit->offset + cursor_uint(&link, size);
	uint64_t here = (uint64_t)(walk->cur.pos - walk->unit->info.data);
	if (target > here && target <= walk->unit->info.size) {
		walk->cur.pos += target - here;
		walk->open--;
	}
}

static inline void walk_pass(struct dw_walk *walk)
{
	walk_enter(walk);
	walk_leap(walk);
}
