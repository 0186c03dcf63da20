// The input is a tracepoint's `format` file. Its own bytes also serve as the payload.
#include "fuzz/fuzz.h"
#include "output/trace/printk.h"

static struct psym_span string_at(void *context, uint64_t addr)
{
	return addr & 1 ? *(struct psym_span *)context : (struct psym_span){ 0 };
}

static const char *function_at(void *context, uint64_t addr, uint64_t *offset)
{
	*offset = (uintptr_t)context & 0xff;
	return addr & 1 ? "function" : NULL;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_span payload = { data, size };
	struct psym_trace_fields fields;
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	const struct psym_expr *format = NULL;
	bool usable =
		psym_trace_fields_parse(text_of(payload), size & 1, size & 2 ? 4 : 8, &fields) &&
		psym_expr_parse(&fields, &arena, &format) && format;
	vector_for_each(field, &fields.items)
		usable &= psym_trace_field_bytes(&fields, field, payload).data != NULL;
	AUTO_BUF text = { 0 };
	if (usable)
		psym_printk(&text, &(struct psym_eval){ &fields, payload }, format,
			    &(struct psym_printk_kernel){ string_at, function_at, &payload });
	vector_free(&fields.items);
	return 0;
}
