// One name, in every language and style.
#include <assert.h>

#include "demangle/child.h"
#include "demangle/demangle.h"
#include "fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = strndup((const char *)data, size);
	AUTO_BUF text = { 0 };
	psym_demangle(&text, name, PSYM_DEMANGLE_NONE);
	assert(strcmp(psym_buf_text(&text), name) == 0);
	for (int style = PSYM_DEMANGLE_NAME; style <= PSYM_DEMANGLE_FULL; style++) {
		text.size = 0;
		psym_demangle(&text, name, (enum psym_demangling)style);
		assert(!text.failed && text.size <= PSYM_MAX_DEMANGLED + 16 * size);
	}
	text.size = 0;
	assert(psym_demangle_ada(&text, name) || !text.size);
	return 0;
}
