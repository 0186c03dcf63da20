// Spells out a set of flags.
#pragma once

#include "base/buf.h"

// `names` has the name of each bit in turn, each ended by a comma. A bit without a name is left
// out. Says whether anything was printed.
static inline bool print_bit_names(struct psym_buf *out, uint64_t bits, const char *names,
				   const char *separator)
{
	bool printed = false;
	for (const char *comma; bits && (comma = strchr(names, ','));
	     names = comma + 1, bits >>= 1) {
		if (!(bits & 1) || comma == names)
			continue;
		buf_string(out, printed ? separator : "");
		buf_bytes(out, names, (size_t)(comma - names));
		printed = true;
	}
	return printed;
}
