// Whatever records a baseline is given, what it writes is whole records again.
#include <assert.h>

#include "base/cursor.h"
#include "fuzz/fuzz.h"
#include "perfdata/format/abi.h"
#include "record/baseline.h"

// Returns how many bytes were no whole record.
static size_t apply_all(struct psym_baseline *baseline, struct psym_span records)
{
	while (records.size >= PERF_RECORD_HEADER_SIZE) {
		size_t size = load_u16(records.data + 6, false);
		if (size < PERF_RECORD_HEADER_SIZE || size > records.size)
			break;
		assert(psym_baseline_apply(baseline, span_slice(records, 0, size)));
		records = span_slice(records, size, records.size - size);
	}
	return records.size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_baseline_free) struct psym_baseline first = { 0 }, second = { 0 };
	AUTO_BUF written = { 0 };
	apply_all(&first, (struct psym_span){ data, size });
	psym_baseline_write(&first, &written);
	assert(!written.failed && apply_all(&second, buf_span(&written)) == 0);
	return 0;
}
