// The heading of a page or a picture.
#include "output/flamegraph/flamegraph.h"

// The last part of a path, also of a folder's that ends in a slash.
static void add_name(struct psym_buf *out, const char *path)
{
	size_t end = strlen(path);
	while (end > 1 && path[end - 1] == '/')
		end--;
	const char *slash = memrchr(path, '/', end), *name = slash ? slash + 1 : path;
	buf_bytes(out, name, (size_t)(path + end - name));
}

void psym_flamegraph_title(const struct psym_flamegraph *graph, struct psym_buf *out)
{
	const struct psym_profile *profile = graph->profile;
	if (graph->title) {
		buf_string(out, graph->title);
		return;
	}
	add_name(out, profile->inputs.data[0].path);
	if (graph->counterparts) {
		buf_string(out, " → ");
		add_name(out, profile->inputs.data[1].path);
	} else if (profile->inputs.count > 1) {
		psym_buf_printf(out, " and %zu more", profile->inputs.count - 1);
	}
}
