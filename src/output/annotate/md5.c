// MD5, as in RFC 1321.
#include "output/annotate/md5.h"

#include <endian.h>
#include <math.h>

#include "base/cursor.h"

enum { BLOCK = 64, STEPS = 64, LENGTH_FIELD = 8 };

static void add_block(uint32_t state[4], const uint32_t sines[STEPS], const uint8_t *block)
{
	static const uint8_t rotations[4][4] = {
		{ 7, 12, 17, 22 }, { 5, 9, 14, 20 }, { 4, 11, 16, 23 }, { 6, 10, 15, 21 }
	};
	static const uint8_t first_word[4] = { 0, 1, 5, 0 }, word_stride[4] = { 1, 5, 3, 7 };
	uint32_t a = state[0], b = state[1], c = state[2], d = state[3];
	for (size_t step = 0; step < STEPS; step++) {
		size_t round = step / 16,
		       word = (first_word[round] + word_stride[round] * step) % 16;
		uint32_t mixes[4] = { (b & c) | (~b & d), (b & d) | (c & ~d), b ^ c ^ d,
				      c ^ (b | ~d) };
		uint32_t sum = a + mixes[round] + sines[step] +
			       load_u32(block + 4 * word, HOST_IS_BIG_ENDIAN);
		unsigned int rotation = rotations[round][step % 4];
		a = d;
		d = c;
		c = b;
		b += sum << rotation | sum >> (32 - rotation);
	}
	state[0] += a;
	state[1] += b;
	state[2] += c;
	state[3] += d;
}

void psym_md5(struct psym_span bytes, uint8_t digest[PSYM_MD5_SIZE])
{
	uint32_t state[4] = { 0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476 }, sines[STEPS];
	for (int i = 0; i < STEPS; i++)
		sines[i] = (uint32_t)ldexp(fabs(sin(i + 1)), 32);
	size_t left = bytes.size % BLOCK, whole = bytes.size - left;
	for (size_t at = 0; at < whole; at += BLOCK)
		add_block(state, sines, bytes.data + at);

	uint8_t tail[2 * BLOCK] = { 0 };
	size_t tail_size = left < BLOCK - LENGTH_FIELD ? BLOCK : 2 * BLOCK;
	uint64_t bit_count = htole64((uint64_t)bytes.size * 8);
	if (left)
		memcpy(tail, bytes.data + whole, left);
	tail[left] = 0x80;
	memcpy(tail + tail_size - LENGTH_FIELD, &bit_count, LENGTH_FIELD);
	for (size_t at = 0; at < tail_size; at += BLOCK)
		add_block(state, sines, tail + at);
	for (size_t i = 0; i < PSYM_MD5_SIZE; i++)
		digest[i] = (uint8_t)(state[i / 4] >> (i % 4 * 8));
}
