// The text of source lines.
#pragma once

#include "base/table.h"
#include "object/object.h"

// Set the first two members, and zero the rest.
struct psym_source_texts {
	struct psym_store *store;
	const char *source_dir; // or NULL

	struct psym_table by_path; // the path's address is the key, as each object has its own
	struct psym_table by_file;
	struct psym_intern warned;
};

// Gives the line without its end, or no data if its file is missing or too short. It warns, once,
// of a file that is not what `binary` was built from. `binary` may be NULL. False without memory.
MUST_CHECK bool psym_source_texts_line(struct psym_source_texts *sources,
				       struct psym_object *object, const struct psym_elf *binary,
				       const struct psym_position *position, struct psym_span *ret);
void psym_source_texts_free(struct psym_source_texts *sources);
