#include "fuzz/fuzz.h"
#include "fuzz/script_bytes.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	dump_bytes((struct psym_span){ data, size });
	return 0;
}
