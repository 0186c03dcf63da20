// The input is a stored BPF program, followed by the feature that holds its BTF.
#include "fuzz/fuzz.h"
#include "perfdata/format/bpf.h"

static bool read_lines(void *context, const struct psym_bpf_image *image)
{
	const struct psym_cursor *rest = context;
	struct psym_span btf = psym_feature_btf(*rest, image->lines.btf_id);
	for (uint64_t offset = 0; offset < min_u64(image->code.size, 64); offset++) {
		struct psym_bpf_line line;
		if (psym_bpf_line_at(&image->lines, btf, image->addr + offset, &line) &&
		    (strlen(line.file) >= btf.size || (line.text && strlen(line.text) >= btf.size)))
			abort();
	}
	return true;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_cursor cur = cursor_of((struct psym_span){ data, size }, size & 1);
	struct psym_bpf_program program = psym_feature_bpf_program(&cur);
	psym_bpf_each_image(&program, read_lines, &cur);
	return 0;
}
