#include "fuzz/fuzz.h"
#include "fuzz/script_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_span recording = { data, size };
	if (!script_bytes(recording, DETAIL_FIELDS))
		script_bytes(recording, NULL);
	return 0;
}
