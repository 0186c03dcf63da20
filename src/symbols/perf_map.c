#include "symbols/perf_map.h"

#include "base/text.h"

struct psym_error *psym_perf_map_read(struct psym_jit_table *table, struct psym_span bytes,
				      const char *path, const struct psym_diag *diag)
{
	size_t bad_lines = 0, first_bad = 0;
	struct psym_text text = text_of(bytes);
	for (struct psym_text line; text_line(&text, &line);) {
		size_t offset = (size_t)(line.pos - (const char *)bytes.data);
		uint64_t start, size;
		if (!text_to_hex(text_field(&line), &start) ||
		    !text_to_hex(text_field(&line), &size) || size > UINT64_MAX - start) {
			if (!bad_lines++)
				first_bad = offset;
			continue;
		}
		if (!size || !text_length(line))
			continue;
		const char *name = psym_arena_copy(&table->names, line.pos, text_length(line));
		if (!name || !vector_push(&table->entries,
					  (struct psym_jit_entry){ start, start + size, name }))
			return psym_out_of_memory();
	}
	if (bad_lines)
		psym_warn(
			diag,
			"%s: ignored %zu line%s not of the form START SIZE NAME, first at offset %zu",
			path, bad_lines, bad_lines == 1 ? "" : "s", first_bad);
	return psym_jit_table_index(table) ? NULL : psym_out_of_memory();
}
