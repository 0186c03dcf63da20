// The encoding of .debug_line: a header that lists the files, and a program that makes the rows.
#pragma once

#include "dwarf/reader.h"

struct dw_source_file {
	const char *name; // NULL for a number that names no file
	uint64_t directory;
	const uint8_t *md5;
	const char *_Atomic path; // NULL until it is first needed
};

struct dw_line_program {
	struct dw_unit *unit;
	uint64_t offset;
	// By number. In every version, directory 0 is that of the compilation.
	VECTOR(struct dw_source_file) directories, files;

	struct psym_cursor opcodes;
	const uint8_t *operand_counts;
	uint8_t instruction_size, line_range, opcode_base;
	int8_t line_base;
	bool starts_as_statement;
};

struct dw_row {
	uint64_t addr;
	uint32_t file, line, discriminator;
	uint16_t column;
	bool is_statement, ends_sequence;
};

struct dw_rows {
	VECTOR(struct dw_row) items;
};

// Reads the header of an open unit's program into zeros. False if it has none or that is damaged.
bool psym_dw_line_program_read(struct dw_line_program *program, struct dw_unit *unit);
void psym_dw_line_program_free(struct dw_line_program *program);

// Appends the rows of each whole sequence of live code; within one, addresses never fall. Of the
// rows at one address, only the last is kept unless `keep_empty`. A sequence's first is always
// kept.
void psym_dw_line_program_run(const struct dw_line_program *program, bool keep_empty,
			      struct dw_rows *rows);
