// `top --stdio`: the heaviest rows of a live profile, as text.
#pragma once

#include "output/top/live.h"

// Appends a table of at most `rows` rows for each event, by Self.
void psym_top_print_tables(struct psym_live *live, size_t rows, struct psym_buf *out);
