// Fields of machine instructions.
#pragma once

#include "base/util.h"

// The low `width` bits of `value` as a signed number, in two's complement. `width` is 1 to 64.
static inline uint64_t extend_sign(uint64_t value, unsigned int width)
{
	uint64_t sign = 1ULL << (width - 1);
	return ((value & (2 * sign - 1)) ^ sign) - sign;
}
