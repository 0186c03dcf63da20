// BPF programs as perf stores them: the kernel's bpf_prog_info, followed by its arrays.
//
// A program has an entry for each source line: the address of its compiled code, and a
// bpf_line_info, which gives the file's name and the line's text as offsets in the strings of a
// BTF.
#pragma once

#include "base/cursor.h"

// The bits that say which arrays are stored.
enum psym_bpf_array {
	PSYM_BPF_CODE = 0,
	PSYM_BPF_ADDRESSES = 3,
	PSYM_BPF_SIZES = 4,
	PSYM_BPF_FUNCTION_INFO = 5,
	PSYM_BPF_LINE_INFO = 6,
	PSYM_BPF_LINE_ADDRESSES = 7,
	PSYM_BPF_TAGS = 8,
};

struct psym_bpf_lines {
	uint32_t btf_id;
	uint32_t count, entry_size;
	const uint8_t *entries, *addresses;
	bool swap;
};

// An entry of PERF_FEATURE_BPF_PROG_INFO. The arrays have an item for each function, or are empty.
struct psym_bpf_program {
	uint32_t id, function_count;
	struct psym_span name; // padded with NULs
	struct psym_span tag, code;
	struct psym_span addresses, sizes, tags; // of 8, 4 and 8 bytes each
	struct psym_bpf_lines lines;
};

struct psym_bpf_program psym_feature_bpf_program(struct psym_cursor *cur);

// One function of a BPF program, as the kernel compiled it.
struct psym_bpf_image {
	uint64_t addr;
	struct psym_span code;
	uint8_t tag[8];
	uint8_t program_tag[8]; // of all its functions, which the kernel puts in the first one's
				// name
	uint32_t program_id;
	struct psym_bpf_lines lines; // its own, by rising address
};

// Calls `visit` for each function. False if that did so, which ends the walk.
bool psym_bpf_each_image(const struct psym_bpf_program *program,
			 bool (*visit)(void *context, const struct psym_bpf_image *image),
			 void *context);

// The BTF with that id in PERF_FEATURE_BPF_BTF, or an empty span.
struct psym_span psym_feature_btf(struct psym_cursor cur, uint32_t id);

struct psym_bpf_line {
	const char *file, *text; // `text` may be NULL
	uint32_t line, column;
};

// False if the compiler gave that entry no line.
bool psym_bpf_line(const struct psym_bpf_lines *lines, struct psym_span btf, size_t index,
		   struct psym_bpf_line *ret);

// The same for the entry that covers `addr`, if there is one.
bool psym_bpf_line_at(const struct psym_bpf_lines *lines, struct psym_span btf, uint64_t addr,
		      struct psym_bpf_line *ret);
