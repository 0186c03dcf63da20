// Percentages, and the colours that a terminal shows them in.
#pragma once

#include "base/buf.h"
#include "model/weight.h"

#define COLOR_RED "\033[31m"
#define COLOR_GREEN "\033[32m"
#define COLOR_BLUE "\033[34m"
#define COLOR_END "\033[m"

// perf's thresholds.
#define PERCENT_WARM 0.5
#define PERCENT_HOT 5.0

// NULL for a percentage that gets no colour.
static inline const char *heat_color(double percent)
{
	return percent >= PERCENT_HOT ? COLOR_RED : percent > PERCENT_WARM ? COLOR_GREEN : NULL;
}

// As printf("%*.2f") does, but faster. It must not be negative.
static inline void print_percent(struct psym_buf *out, double percent, size_t width)
{
	// Only printf() knows which way a value that is close to a half must be rounded.
	double scaled = percent * 100;
	uint64_t hundredths = scaled < 1e9 ? (uint64_t)(scaled + 0.5) : 0;
	if (__builtin_fabs(scaled - (double)hundredths) > 0.4999) {
		psym_buf_printf(out, "%*.2f", (int)width, percent);
		return;
	}
	const char fraction[] = { '.', (char)('0' + hundredths / 10 % 10),
				  (char)('0' + hundredths % 10) };
	psym_buf_unsigned(out, hundredths / 100, width - min_u64(width, sizeof(fraction)));
	buf_bytes(out, fraction, sizeof(fraction));
}
