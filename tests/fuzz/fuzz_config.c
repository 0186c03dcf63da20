// perf's configuration files.
#include "base/config.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_config_free) struct psym_config config = { 0 };
	psym_error_free(
		psym_config_parse(&config, (struct psym_span){ data, size }, "input", NULL));
	vector_for_each(setting, &config.settings)
		if (strlen(setting->value) > size || !starts_with(setting->origin, "input:"))
			abort();
	return 0;
}
