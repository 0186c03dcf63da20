#include "output/names.h"

#include "base/escape.h"
#include "kernel/image.h"

void psym_print_object(struct psym_buf *out, const struct psym_frame *frame)
{
	psym_escape_text(out, frame->place.object ? frame->place.object->name : PSYM_UNKNOWN);
}

void psym_print_object_file(struct psym_buf *out, const struct psym_store *store,
			    const struct psym_frame *frame)
{
	struct psym_object *object = frame->place.object;
	const char *path = object && object->kind == PSYM_OBJECT_KERNEL ? psym_image_file(object) :
									  NULL;
	if (path)
		psym_escape_text(out, psym_store_shown_path(store, path));
	else
		psym_print_object(out, frame);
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
