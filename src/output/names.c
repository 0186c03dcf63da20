#include "output/names.h"

#include "base/escape.h"

void psym_print_object(struct psym_buf *out, const struct psym_frame *frame)
{
	psym_escape_text(out, frame->place.object ? frame->place.object->name : PSYM_UNKNOWN);
}

void psym_print_function(struct psym_buf *out, const struct psym_function *function)
{
	psym_escape_text(out, function ? function->name : PSYM_UNKNOWN);
}

void psym_print_function_offset(struct psym_buf *out, const struct psym_frame *frame,
				unsigned int addr_bias)
{
	if (!frame->function)
		return;
	buf_string(out, "+0x");
	psym_buf_hex(out, frame->place.offset - frame->function->start + addr_bias, 0);
}
