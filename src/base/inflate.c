// One call of libdeflate, libzstd or liblzma for each buffer.
#include "base/inflate.h"

#include <libdeflate.h>
#include <lzma.h>
#include <zstd.h>
#include <zstd_errors.h>

// Code and debug data shrink 3 to 20 times. Small inputs may exceed the ratio.
enum { MAX_RATIO = 256, ALWAYS_ALLOWED = 64 << 20, XZ_MEMORY = 256 << 20 };

enum outcome { INFLATED, NEEDS_ROOM, DAMAGED, NO_MEMORY };

enum psym_codec psym_codec_of(struct psym_span bytes)
{
	if (bytes.size < 6)
		return PSYM_CODEC_NONE;
	if (memcmp(bytes.data, "\x1f\x8b", 2) == 0)
		return PSYM_CODEC_GZIP;
	if (memcmp(bytes.data, "\x28\xb5\x2f\xfd", 4) == 0)
		return PSYM_CODEC_ZSTD;
	return memcmp(bytes.data, "\3757zXZ", 6) == 0 ? PSYM_CODEC_XZ : PSYM_CODEC_NONE;
}

static enum outcome inflate_deflate(bool gzip, struct psym_span input, uint8_t *to, size_t *size)
{
	struct libdeflate_decompressor *state = libdeflate_alloc_decompressor();
	if (!state)
		return NO_MEMORY;
	enum libdeflate_result result =
		(gzip ? libdeflate_gzip_decompress :
			libdeflate_zlib_decompress)(state, input.data, input.size, to, *size, size);
	libdeflate_free_decompressor(state);
	if (result == LIBDEFLATE_SUCCESS)
		return INFLATED;
	return result == LIBDEFLATE_INSUFFICIENT_SPACE ? NEEDS_ROOM : DAMAGED;
}

static enum outcome inflate_zstd(struct psym_span input, uint8_t *to, size_t *size)
{
	*size = ZSTD_decompress(to, *size, input.data, input.size);
	if (!ZSTD_isError(*size))
		return INFLATED;
	if (ZSTD_getErrorCode(*size) == ZSTD_error_memory_allocation)
		return NO_MEMORY;
	return ZSTD_getErrorCode(*size) == ZSTD_error_dstSize_tooSmall ? NEEDS_ROOM : DAMAGED;
}

static enum outcome inflate_xz(struct psym_span input, uint8_t *to, size_t *size)
{
	uint64_t memory = XZ_MEMORY;
	size_t read = 0, room = *size;
	*size = 0;
	lzma_ret result = lzma_stream_buffer_decode(&memory, 0, NULL, input.data, &read, input.size,
						    to, size, room);
	if (result == LZMA_OK)
		return INFLATED;
	if (result == LZMA_MEM_ERROR)
		return NO_MEMORY;
	return result == LZMA_BUF_ERROR ? NEEDS_ROOM : DAMAGED;
}

static enum outcome inflate_into(enum psym_codec codec, struct psym_span input, uint8_t *to,
				 size_t *size)
{
	if (codec == PSYM_CODEC_ZSTD)
		return inflate_zstd(input, to, size);
	if (codec == PSYM_CODEC_XZ)
		return inflate_xz(input, to, size);
	return inflate_deflate(codec == PSYM_CODEC_GZIP, input, to, size);
}

struct psym_error *psym_inflate(enum psym_codec codec, struct psym_span input, uint64_t size,
				struct psym_span *ret)
{
	uint64_t limit =
		min_u64(max_u64((uint64_t)input.size * MAX_RATIO, ALWAYS_ALLOWED), PTRDIFF_MAX);
	// Room that is not written costs nothing, so guess high: a second try is rare.
	uint64_t room = size ? size : min_u64((uint64_t)input.size * 16 + 4096, limit);
	while (room <= limit) {
		size_t got = (size_t)room;
		AUTO_FREE uint8_t *bytes = malloc(got);
		if (!bytes)
			return psym_out_of_memory();
		enum outcome outcome = inflate_into(codec, input, bytes, &got);
		if (outcome == NO_MEMORY)
			return psym_out_of_memory();
		if (outcome == DAMAGED || (size && (outcome != INFLATED || got != size)))
			return psym_errorf(PSYM_ERROR_FORMAT, "damaged compressed data");
		if (outcome == INFLATED) {
			*ret = (struct psym_span){ take_ptr(bytes), got };
			return NULL;
		}
		room = room == limit ? limit + 1 : min_u64(room * 16, limit);
	}
	return psym_errorf(PSYM_ERROR_LIMIT, "compressed data grows over %d times", MAX_RATIO);
}
