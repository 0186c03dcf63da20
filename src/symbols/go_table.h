// Go's own table of functions, .gopclntab, for Go 1.18 and later. The runtime needs it, so no
// stripping removes it. It gives names, lines, inlined calls and the sizes of frames.
//
// Nothing is copied or indexed: each question decodes the few bytes that it needs. All zeros is an
// empty table. Threads may share one, and its strings last as long as the file.
#pragma once

#include "elf/elf.h"

enum { PSYM_GO_MAX_TEXT_SECTIONS = 32 };

// Functions are listed by their offset in the text. A linker may have split that into sections.
struct psym_go_text {
	uint64_t start_offset, end_offset, elf_addr;
};

struct psym_go_table {
	size_t function_count;

	// Private.
	bool swap;
	bool since_1_20;
	uint8_t instruction_size, word_size;
	struct psym_span names, unit_files, files, pc_values, functions, function_data;
	struct psym_go_text texts[PSYM_GO_MAX_TEXT_SECTIONS];
	size_t text_count;
};

// False, and an empty table, if `elf` has none. It needs neither symbols nor section headers.
bool psym_go_table_load(const struct psym_elf *elf, struct psym_go_table *ret);

enum psym_go_flags {
	PSYM_GO_TOP_FRAME = 1 << 0, // nothing calls it: goexit, mstart
	PSYM_GO_WRITES_SP = 1 << 1, // it may be on another stack than its caller: systemstack
	PSYM_GO_ASSEMBLY = 1 << 2,
};

struct psym_go_function {
	uint64_t start, end; // ELF addresses
	const char *name;
	uint8_t flags;
	struct psym_span record; // private
};

// `index` is below table->function_count. False if its entry is damaged.
bool psym_go_function_by_index(const struct psym_go_table *table, size_t index,
			       struct psym_go_function *ret);
bool psym_go_function_at(const struct psym_go_table *table, uint64_t elf_addr,
			 struct psym_go_function *ret);

// How far the function has moved the stack pointer down since its entry, when it is at `elf_addr`.
bool psym_go_frame_size(const struct psym_go_table *table, const struct psym_go_function *function,
			uint64_t elf_addr, uint32_t *ret);

struct psym_go_position {
	const char *function, *file; // `file` may be NULL
	uint32_t line;
};

// The calls that were inlined at `elf_addr`, innermost first, and last the function itself. Returns
// their number, which is 0 if they are damaged or more than `max`.
size_t psym_go_positions(const struct psym_go_table *table, const struct psym_go_function *function,
			 uint64_t elf_addr, struct psym_go_position *positions, size_t max);
