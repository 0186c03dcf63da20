// kernel_object RECORDING ADDRESS: prints the first bytes of the code at a kernel address in
// hexadecimal, or "none", and then the symbols of its object.
#include <inttypes.h>
#include <stdio.h>

#include "pipeline/session.h"

static bool print_symbol(__attribute__((unused)) void *context, const struct psym_symbol *symbol)
{
	printf("%" PRIx64 "-%" PRIx64 " %s\n", symbol->start, symbol->end, symbol->name);
	return true;
}

static void print_object(struct psym_place place)
{
	struct psym_code code = { 0 };
	if (!place.object->ops->code(place.object, place.offset, 4, &code))
		printf("none");
	for (size_t i = 0; i < code.bytes.size; i++)
		printf("%02x", code.bytes.data[i]);
	printf("\n");
	place.object->ops->each_symbol(place.object, print_symbol, NULL);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	CLEANUP(psym_session_close_guard) struct psym_session *session = NULL;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err =
		psym_session_open(&(struct psym_session_options){ .input = argv[1] }, &session);
	if (err || (err = psym_session_advance(session, UINT64_MAX))) {
		fprintf(stderr, "%s\n", err->message);
		return 1;
	}
	struct psym_kernel *kernel = psym_machine_kernel(session->machine);
	struct psym_place place =
		psym_kernel_locate(kernel, psym_kernel_space(kernel), strtoull(argv[2], NULL, 16));
	if (place.object)
		print_object(place);
	return !place.object;
}
