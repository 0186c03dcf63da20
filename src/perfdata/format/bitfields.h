// C bit fields in a 64-bit word. A big-endian compiler fills it from the most significant bit.
#pragma once

#include "base/util.h"

// The field of `width` bits (under 64) that is declared after `position` bits of others.
static inline uint64_t bitfield(uint64_t word, bool big_endian, unsigned int position,
				unsigned int width)
{
	return word >> (big_endian ? 64 - position - width : position) & ((1ULL << width) - 1);
}
