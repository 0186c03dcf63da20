// Percentages, and the colours that a terminal shows them in.
#pragma once

#include "base/buf.h"

#define COLOR_RED "\033[31m"
#define COLOR_GREEN "\033[32m"
#define COLOR_BLUE "\033[34m"
#define COLOR_END "\033[m"

// perf's thresholds.
#define PERCENT_WARM 0.5
#define PERCENT_HOT 5.0

// Zero if the whole is.
static inline double percent_of(uint64_t part, uint64_t whole)
{
	return whole ? 100.0 * (double)part / (double)whole : 0;
}

// For a percentage that is at least warm.
static inline const char *heat_color(double percent)
{
	return percent >= PERCENT_HOT ? COLOR_RED : COLOR_GREEN;
}

// Writes 1234 as "12.34", right-aligned to at least `width` columns.
static inline void print_hundredths(struct psym_buf *out, uint64_t hundredths, size_t width)
{
	const char fraction[] = { '.', (char)('0' + hundredths / 10 % 10),
				  (char)('0' + hundredths % 10) };
	psym_buf_unsigned(out, hundredths / 100, width - min_u64(width, sizeof(fraction)));
	buf_bytes(out, fraction, sizeof(fraction));
}
