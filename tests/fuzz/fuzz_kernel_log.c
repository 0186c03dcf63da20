// The input is a line of a kernel's log. Whatever is found in it must lie within it.
#include "fuzz/fuzz.h"
#include "output/decode/log_line.h"

static void check_within(struct psym_text part, struct psym_text whole)
{
	if (part.pos < whole.pos || part.pos > part.end || part.end > whole.end)
		abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_text line = text_of((struct psym_span){ data, size });
	struct psym_log_place place;
	for (const char *from = line.pos; psym_log_next_place(line, from, &place);
	     from = place.whole.end) {
		check_within(place.whole, (struct psym_text){ from, line.end });
		check_within(place.function, place.whole);
		check_within(place.module, place.whole);
	}
	struct psym_log_kernel kernel;
	if (psym_log_kernel(line, &kernel))
		check_within(kernel.release, line);
	struct psym_log_code code;
	if (psym_log_code(line, &code) && (code.fault >= code.count || code.unit_size > 4))
		abort();
	psym_log_machine(line);
	return 0;
}
