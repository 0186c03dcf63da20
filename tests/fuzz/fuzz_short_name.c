// Any name can be shortened to any width, and one that fits is left as it is.
#include <assert.h>

#include "fuzz/fuzz.h"
#include "tui/short_name.h"

static int measure(const char *text)
{
	return (int)strlen(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_FREE char *name = strndup((const char *)data, size);
	AUTO_BUF out = { 0 };
	assert(name);
	tui_shorten_name(&out, name, 0, measure);
	int shortest = measure(psym_buf_text(&out));
	tui_shorten_name(&out, name, shortest, measure);
	assert(measure(psym_buf_text(&out)) <= shortest);
	tui_shorten_name(&out, name, measure(name), measure);
	assert(strcmp(psym_buf_text(&out), name) == 0);
	return 0;
}
