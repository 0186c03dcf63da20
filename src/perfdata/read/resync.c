// Searches byte by byte for several plausible records in a row.
#include "perfdata/read/resync.h"

enum { RECORDS_IN_A_ROW = 4 };

enum verdict { NO_RECORDS, RECORDS, UNDECIDED };

static bool is_known_header(const uint8_t *data, bool swap)
{
	uint32_t type = load_u32(data, swap);
	uint16_t size = load_u16(data + 6, swap);
	if (!psym_record_name(type))
		return false;
	return size >= PERF_RECORD_HEADER_SIZE &&
	       (type > PERF_RECORD_LAST_OF_KERNEL || size % 8 == 0);
}

static enum verdict judge(struct psym_span bytes, size_t at, bool swap, bool complete)
{
	for (int found = 0; found < RECORDS_IN_A_ROW; found++) {
		if (at + PERF_RECORD_HEADER_SIZE > bytes.size)
			return !complete		 ? UNDECIDED :
			       found && at == bytes.size ? RECORDS :
							   NO_RECORDS;
		if (!is_known_header(bytes.data + at, swap))
			return NO_RECORDS;
		at += load_u16(bytes.data + at + 6, swap);
	}
	return RECORDS;
}

bool psym_find_records(struct psym_span bytes, size_t reach, bool swap, bool complete,
		       size_t *ret_offset)
{
	for (size_t at = 0; at < reach; at++) {
		enum verdict verdict = judge(bytes, at, swap, complete);
		if (verdict != NO_RECORDS) {
			*ret_offset = at;
			return verdict == RECORDS;
		}
	}
	*ret_offset = reach;
	return false;
}
