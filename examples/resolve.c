// resolve FILE ADDRESS: prints the function at an address, and those inlined into it.
#include <perfsym.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
	struct perfsym_symbolizer *elf = NULL;
	const struct perfsym_frame *at = NULL;
	struct perfsym_error *err = perfsym_symbolizer_open_elf(argv[1], NULL, &elf);
	if (err || (err = perfsym_symbolize(elf, argc > 2 ? strtoull(argv[2], NULL, 16) : 0, &at)))
		fprintf(stderr, "%s\n", perfsym_error_message(err));
	for (size_t i = 0; at && i < perfsym_frame_levels(at); i++) {
		const char *name = perfsym_frame_function(at, i), *file = perfsym_frame_file(at, i);
		printf("%s at %s:%u\n", name ?: "?", file ?: "?", perfsym_frame_line(at, i));
	}
	perfsym_symbolizer_close(elf);
	perfsym_error_free(err);
	return !at;
}
