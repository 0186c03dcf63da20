// The text of source lines.
#pragma once

#include "base/table.h"
#include "object/object.h"

struct psym_source_texts {
	const char *source_dir; // or NULL
	const char *prefix; // or NULL; this and the next are objdump's flags of the same names
	unsigned int prefix_strip;

	struct psym_table by_path; // the path's address is the key, as each object has its own
	struct psym_table by_file;
	struct psym_intern warned;
};

void psym_source_texts_init(struct psym_source_texts *sources, const char *source_dir);

// Gives the line without its end, or no data if its file is missing or too short. It warns, once,
// of a file that is not what `binary` was built from. `binary` may be NULL. False without memory.
MUST_CHECK bool psym_source_texts_line(struct psym_source_texts *sources, struct psym_store *store,
				       struct psym_object *object, const struct psym_elf *binary,
				       const struct psym_position *position, struct psym_span *ret);

// For when objects are about to be freed. It still knows what it has warned of.
void psym_source_texts_forget(struct psym_source_texts *sources);
void psym_source_texts_free(struct psym_source_texts *sources);
