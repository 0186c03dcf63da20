// Brings a sequence of bytes into blocks: from a mapped file, a byte source or a zstd stream.
#pragma once

#include "base/buf.h"
#include "perfdata/read/blocks.h"
#include "perfdata/read/reader.h"

enum psym_input_kind { PSYM_INPUT_FILE, PSYM_INPUT_SOURCE, PSYM_INPUT_ZSTD };

// Until it is first filled it holds nothing, and may be copied.
struct psym_input {
	enum psym_input_kind kind;
	const char *name;
	struct psym_block *block;
	const uint8_t *pos, *end; // what is in the block and has not been used
	uint64_t end_offset; // of `end` in the sequence

	const struct psym_file *file;
	uint64_t limit; // the offset in `file` where the records end

	const struct psym_byte_source *source;

	struct ZSTD_DCtx_s *zstd;
	struct psym_span compressed; // the owner sets it whenever it has run dry
	uint64_t compressed_total;
	bool broken; // the stream is damaged, and gives nothing more
};

// The part of `file` from `start` to `end`, as far as it has them.
static inline struct psym_input input_of_file(const char *name, const struct psym_file *file,
					      uint64_t start, uint64_t end)
{
	uint64_t limit = min_u64(end, file->bytes.size);
	return (struct psym_input){ PSYM_INPUT_FILE, name, .end_offset = min_u64(start, limit),
				    .file = file, .limit = limit };
}

// `offset` bytes have been read from it already.
static inline struct psym_input input_of_source(const char *name,
						const struct psym_byte_source *source,
						uint64_t offset)
{
	return (struct psym_input){ PSYM_INPUT_SOURCE, name, .end_offset = offset,
				    .source = source };
}

static inline struct psym_input input_of_zstd(const char *name)
{
	return (struct psym_input){ PSYM_INPUT_ZSTD, name };
}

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
struct psym_error *psym_read_fully(const struct psym_byte_source *source, uint8_t *to, size_t size,
				   size_t *ret_size);

// A pipe, socket or other descriptor as a byte source. All zeros is none.
struct psym_pipe {
	struct psym_byte_source source;
	const char *name;
	int fd; // borrowed, like `name`
	int stop_fd; // an eventfd
};

// The pipe must not move afterwards.
struct psym_error *psym_pipe_init(struct psym_pipe *pipe, int fd, const char *name);
void psym_pipe_free(struct psym_pipe *pipe);
