// Decompresses whole buffers, within the limits of docs/limits.md.
#pragma once

#include "base/error.h"

enum psym_codec {
	PSYM_CODEC_NONE,
	PSYM_CODEC_ZLIB,
	PSYM_CODEC_GZIP,
	PSYM_CODEC_ZSTD,
	PSYM_CODEC_XZ
};

// The format of a compressed file, by its magic number.
enum psym_codec psym_codec_of(struct psym_span bytes);

// `size` is the stated size of the result, or 0 if none is stated. The caller frees ret->data.
struct psym_error *psym_inflate(enum psym_codec codec, struct psym_span input, uint64_t size,
				struct psym_span *ret);
