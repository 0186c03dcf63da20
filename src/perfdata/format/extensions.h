// What our recorder adds to a perf.data, in places that other readers pass over. It counts only if
// the header's version names this format. docs/record-format.md is the reference.
//
//	VERSION   "perfsym 0.1.0 (format 1, id 0123456789abcdef)"
//	SAMPLE    bits 7 to 11 of `misc`: 0, or one more than the reason why the stack ends
//	MMAP2     after the path: "perfsym\0" and the content id of a file without a build id
#pragma once

#include "base/buf.h"
#include "perfdata/format/record.h"

enum { PSYM_MISC_END_SHIFT = 7, PSYM_MISC_END_MASK = 31 };
enum { PSYM_CONTENT_ID_SIZE = 16 };

// The header's version, for the caller to free, or NULL without memory. `id` gets the text of
// `unique`, which names the recording's JIT files in the cache.
char *psym_recorder_version(const char *release, uint64_t unique, char id[PSYM_RECORDING_ID_TEXT]);

// Sets header->recording_id if `version`, which may be NULL, is of our format.
void psym_read_recorder_version(struct psym_header *header, const char *version);

static inline bool header_has_extensions(const struct psym_header *header)
{
	return header->recording_id[0];
}

// `end` is an enum psym_stack_end.
static inline uint16_t misc_with_stack_end(uint16_t misc, unsigned int end)
{
	return (uint16_t)((misc & ~(PSYM_MISC_END_MASK << PSYM_MISC_END_SHIFT)) |
			  (end + 1) << PSYM_MISC_END_SHIFT);
}

// Stands in for a build id: the file's size, CRC-32 and Adler-32, each most significant byte first.
struct psym_build_id psym_content_id(struct psym_span contents);

// Both are for the place after a map's path and its padding. Reading gives no id if there is none.
void psym_write_content_id(struct psym_buf *out, const struct psym_build_id *id);
struct psym_build_id psym_read_content_id(struct psym_span rest);
