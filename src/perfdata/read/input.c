// Fills blocks from a mapped file, a byte source or a zstd stream.
#include "perfdata/read/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <zstd.h>
#include <zstd_errors.h>

enum {
	// Identical copies of a 64 KiB stack shrink about 4,000 times; zstd can reach 32,000.
	RATIO_LIMIT = 10000,
	RATIO_ALLOWANCE = 64 << 20,
	// A pipe delivers this much at once.
	LEAST_ROOM = 64 << 10,
	PIPE_CAPACITY = 1 << 20,
};

static struct psym_error *read_pipe(void *context, uint8_t *to, size_t room, size_t *ret_size)
{
	const struct psym_pipe *pipe = context;
	struct pollfd ready[] = { { pipe->fd, POLLIN }, { pipe->stop_fd, POLLIN } };
	for (;;) {
		ssize_t got = poll(ready, ARRAY_SIZE(ready), -1) < 0 ? -1 :
			      ready[1].revents			     ? 0 :
								       read(pipe->fd, to, room);
		if (got >= 0) {
			*ret_size = (size_t)got;
			return NULL;
		}
		if (errno != EINTR && errno != EAGAIN)
			return psym_error_system(errno, "%s", pipe->name);
	}
}

static void stop_pipe(void *context)
{
	eventfd_write(((const struct psym_pipe *)context)->stop_fd, 1);
}

struct psym_error *psym_pipe_init(struct psym_pipe *pipe, int fd, const char *name)
{
	int stop_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
	if (stop_fd < 0)
		return psym_error_system(errno, "%s", name);
	// Only a wish: with more room, the writer and we wake each other less often.
	fcntl(fd, F_SETPIPE_SZ, PIPE_CAPACITY);
	*pipe = (struct psym_pipe){ { read_pipe, stop_pipe, pipe }, name, fd, stop_fd };
	return NULL;
}

void psym_pipe_free(struct psym_pipe *pipe)
{
	if (pipe->source.read)
		close(pipe->stop_fd);
}

struct psym_error *psym_read_fully(const struct psym_byte_source *source, uint8_t *to, size_t size,
				   size_t *ret_size)
{
	size_t total = 0;
	for (size_t got = 1; got && total < size; total += got) {
		struct psym_error *err =
			source->read(source->context, to + total, size - total, &got);
		if (err)
			return err;
	}
	*ret_size = total;
	return NULL;
}

static void move_to(struct psym_input *input, struct psym_blocks *blocks, struct psym_block *block,
		    const uint8_t *start)
{
	size_t left = input_left(input);
	if (input->block && input->block->holders > 1)
		psym_blocks_rest(blocks, input->block);
	psym_blocks_drop(blocks, input->block);
	input->block = block;
	input->pos = start;
	input->end = start + left;
}

static struct psym_error *slide_window(struct psym_input *input, struct psym_blocks *blocks,
				       size_t *ret_added)
{
	if (input->end_offset >= input->limit)
		return NULL;
	uint64_t start = input_offset(input);
	struct psym_span window = span_slice(input->file->bytes, start,
					     min_u64(input->limit - start, PSYM_BLOCK_SIZE));
	struct psym_block *block = psym_blocks_window(blocks, input->file, window);
	if (!block)
		return psym_out_of_memory();
	move_to(input, blocks, block, window.data);
	*ret_added = window.size - input_left(input);
	return NULL;
}

static size_t room_left(const struct psym_input *input)
{
	return input->block ? (size_t)(input->block->buffer + PSYM_BLOCK_SIZE - input->end) : 0;
}

static bool make_room(struct psym_input *input, struct psym_blocks *blocks)
{
	if (room_left(input) >= LEAST_ROOM)
		return true;
	struct psym_block *block = psym_blocks_buffer(blocks);
	if (!block)
		return false;
	if (input_left(input))
		memcpy(block->buffer, input->pos, input_left(input));
	move_to(input, blocks, block, block->buffer);
	return true;
}

static struct psym_error *decompress(struct psym_input *input, size_t *ret_added)
{
	if (!input->zstd && !(input->zstd = ZSTD_createDCtx()))
		return psym_out_of_memory();
	ZSTD_inBuffer in = { input->compressed.data, input->compressed.size, 0 };
	ZSTD_outBuffer out = { (uint8_t *)input->end, room_left(input), 0 };
	while (!input->broken) {
		size_t result = ZSTD_decompressStream(input->zstd, &out, &in);
		if (ZSTD_getErrorCode(result) == ZSTD_error_memory_allocation)
			return psym_out_of_memory();
		input->broken = ZSTD_isError(result);
		// The end of a frame stops it early.
		if (out.pos || in.pos == in.size)
			break;
	}
	input->compressed = span_slice(input->compressed, in.pos, in.size - in.pos);
	input->compressed_total += in.pos;
	if (input->end_offset > RATIO_ALLOWANCE + input->compressed_total * RATIO_LIMIT)
		return psym_errorf(PSYM_ERROR_LIMIT,
				   "%s: its compressed records expand more than %d times",
				   input->name, RATIO_LIMIT);
	*ret_added = out.pos;
	return NULL;
}

struct psym_error *psym_input_fill(struct psym_input *input, struct psym_blocks *blocks,
				   bool *ret_added)
{
	size_t added = 0;
	struct psym_error *err;
	if (input->kind == PSYM_INPUT_FILE)
		err = slide_window(input, blocks, &added);
	else if (!make_room(input, blocks))
		err = psym_out_of_memory();
	else if (input->kind == PSYM_INPUT_SOURCE)
		err = input->source->read(input->source->context, (uint8_t *)input->end,
					  room_left(input), &added);
	else
		err = decompress(input, &added);
	if (added) {
		input->end += added;
		input->end_offset += added;
	}
	*ret_added = added;
	return err;
}

struct psym_error *psym_input_take(struct psym_input *input, struct psym_blocks *blocks,
				   uint64_t size, struct psym_buf *copy, bool *ret_whole)
{
	for (bool more = true; more;) {
		size_t part = min_u64(size, input_left(input));
		if (copy)
			buf_bytes(copy, input->pos, part);
		input->pos += part;
		size -= part;
		if (!size)
			break;
		struct psym_error *err = psym_input_fill(input, blocks, &more);
		if (err)
			return err;
	}
	*ret_whole = !size;
	return NULL;
}

void psym_input_close(struct psym_input *input, struct psym_blocks *blocks)
{
	psym_blocks_drop(blocks, take_ptr(input->block));
	ZSTD_freeDCtx(take_ptr(input->zstd));
	input->pos = input->end = NULL;
}
