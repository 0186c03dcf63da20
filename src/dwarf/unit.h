// Units: finding the one for an offset or an address, and following references between them.
#pragma once

#include "dwarf/die.h"

// unit.c

// The unit whose header is at `offset`, without reading it. NULL without memory.
struct dw_unit *psym_dw_unit_at(struct dw_file *file, uint64_t offset);

// Reads its header, abbreviations and root entry. False if it is damaged or holds only a type.
bool psym_dw_unit_open(struct dw_unit *unit);

// Fills in file->directory.
void psym_dw_list_units(struct dw_file *file);

// Replaces `die` with its abstract origin or specification, in whichever unit or file that is.
// False if it has none.
bool psym_dw_die_follow(struct dw_die *die);

// Frees what a file holds, apart from what its units have loaded.
void psym_dw_file_free(struct dw_file *file);

// unit_map.c

// The open unit of the main file that has the code at `addr`, or NULL.
struct dw_unit *psym_dw_unit_for(struct psym_dwarf *dwarf, uint64_t addr);

// split.c

// The unit with the entries of an open unit: its split unit if it has one, else itself.
struct dw_unit *psym_dw_full_unit(struct dw_unit *unit);
