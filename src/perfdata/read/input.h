// Brings a sequence of bytes into blocks: from a mapped file, a pipe or a zstd stream.
#pragma once

#include "base/buf.h"
#include "perfdata/read/blocks.h"

enum psym_input_kind { PSYM_INPUT_FILE, PSYM_INPUT_PIPE, PSYM_INPUT_ZSTD };

// Set `kind`, `name` and the members for that kind; the rest starts as zeros.
struct psym_input {
	enum psym_input_kind kind;
	const char *name;
	struct psym_block *block;
	const uint8_t *pos, *end; // what is in the block and has not been used
	uint64_t end_offset; // of `end` in the sequence

	const struct psym_file *file;
	uint64_t limit; // the offset in `file` where the records end

	int fd; // borrowed

	struct ZSTD_DCtx_s *zstd;
	struct psym_span compressed; // the owner sets it whenever it has run dry
	uint64_t compressed_total;
	bool broken; // the stream is damaged, and gives nothing more
};

static inline size_t input_left(const struct psym_input *input)
{
	return (size_t)(input->end - input->pos);
}

static inline uint64_t input_offset(const struct psym_input *input)
{
	return input->end_offset - input_left(input);
}

// Adds bytes after the unused ones, which must be under half a block and may move. None are added
// at the end of the sequence, or when `compressed` has run dry.
struct psym_error *psym_input_fill(struct psym_input *input, struct psym_blocks *blocks,
				   bool *ret_added);

// Passes over `size` bytes, and appends them to `copy` unless that is NULL.
struct psym_error *psym_input_take(struct psym_input *input, struct psym_blocks *blocks,
				   uint64_t size, struct psym_buf *copy, bool *ret_whole);

void psym_input_close(struct psym_input *input, struct psym_blocks *blocks);

// Reads `size` bytes, or fewer at the end.
struct psym_error *psym_read_fully(int fd, const char *name, uint8_t *to, size_t size,
				   size_t *ret_size);
