// The order of a table's rows: by weight, then callers above their callees, then by name.
#pragma once

#include "output/report/table.h"

// Sets `tier->order`, and links the tier above to it. False without memory.
MUST_CHECK bool psym_report_order_tier(struct table *table, struct tier *tier);
