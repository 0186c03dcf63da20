// GNU build ids, as far as perf stores them.
#pragma once

#include "base/util.h"

enum { PSYM_BUILD_ID_MAX = 20, PSYM_BUILD_ID_TEXT = 2 * PSYM_BUILD_ID_MAX + 1 };

struct psym_build_id {
	uint8_t size; // 0 if there is none
	uint8_t bytes[PSYM_BUILD_ID_MAX]; // zero after `size`
};

// Keeps the first 20 bytes of a longer id, as perf does. An id of all zeros is none.
struct psym_build_id psym_build_id_from(struct psym_span bytes);

// The id in a sequence of ELF notes, or none.
struct psym_build_id psym_build_id_from_notes(struct psym_span notes, bool swap);

// All the bytes of that id, however many.
struct psym_span psym_whole_build_id(struct psym_span notes, bool swap);

// In lower-case hexadecimal, for the caller to free. NULL without memory.
char *psym_hex_string(struct psym_span bytes);

// False if either is absent. Old recordings pad short ids with zeros, so sizes may differ.
static inline bool build_id_equal(const struct psym_build_id *a, const struct psym_build_id *b)
{
	return a->size && b->size && memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

// Writes lower-case hexadecimal, and returns `text`.
char *psym_build_id_format(const struct psym_build_id *id, char text[PSYM_BUILD_ID_TEXT]);
bool psym_build_id_parse(const char *text, struct psym_build_id *ret);
