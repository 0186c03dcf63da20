// An open unit's source files, and the line of each of its addresses.
#pragma once

#include "dwarf/line_program.h"

// The header of the line program that the unit's entries refer to, or NULL.
struct dw_line_program *psym_dw_line_program(struct dw_unit *unit);

// The row that covers `addr`, or NULL.
const struct dw_row *psym_dw_row_at(struct dw_unit *unit, uint64_t addr);

// Adds all the code that has rows.
void psym_dw_line_ranges(struct dw_unit *unit, struct dw_range_list *list, uint32_t value);

// Sets position->file and position->md5 from a file's number.
void psym_dw_set_file(struct dw_unit *unit, uint64_t number, struct psym_position *position);

// Where a function is defined. Equal paths are equal pointers.
struct dw_definition {
	const char *path;
	uint32_t line;
	struct dw_unit *unit; // whose line program gives the file the number `file`
	uint64_t file;
};

// For the entry at `offset`. False if that is not stated.
bool psym_dw_definition_line(struct dw_unit *unit, uint64_t offset, struct dw_definition *ret);

void psym_dw_lines_free(struct dw_lines *lines);
