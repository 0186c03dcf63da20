// Tells records from damage, and finds where they start again after it.
#pragma once

#include "perfdata/format/record.h"

// Whether the header at `data` could be that of a record, of a known type or a future one.
static inline bool is_record_header(const uint8_t *data, bool swap)
{
	uint32_t type = load_u32(data, swap);
	return type && type <= UINT16_MAX && load_u16(data + 6, swap) >= PERF_RECORD_HEADER_SIZE;
}

// Looks for several records of known types in a row that start within the first `reach` of `bytes`.
// `complete` says that no bytes will follow. Without a find, the offset says how many bytes are
// ruled out.
bool psym_find_records(struct psym_span bytes, size_t reach, bool swap, bool complete,
		       size_t *ret_offset);
