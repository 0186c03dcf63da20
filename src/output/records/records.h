// Records in perf's words: the lines of --show-*-events, and the dump of -D. All are thread-safe.
#pragma once

#include "perfdata/read/stored.h"
#include "pipeline/pipeline.h"

// "PERF_RECORD_COMM: app:10/10" and so on, up to and with a newline.
void psym_print_record(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_placed_record *placed);

// What follows the name there. False, with nothing printed, for a type that has no such text.
bool psym_print_record_details(struct psym_buf *out, const struct psym_header *header,
			       const struct psym_placed_record *placed);

// The same for the records that perf itself writes.
bool psym_print_own_record_details(struct psym_buf *out, const struct psym_header *header,
				   const struct psym_record *record);

// -D: where the record that `placed` announces lies, its bytes, and what they mean.
void psym_dump_record(struct psym_buf *out, const struct psym_header *header,
		      const struct psym_placed_record *placed);

// Its part for a sample or deferred frames, from after the record's name.
void psym_dump_sample(struct psym_buf *out, const struct psym_header *header,
		      const struct psym_arch *arch, const struct psym_record *record);
void psym_dump_deferred(struct psym_buf *out, const struct psym_header *header,
			const struct psym_record *record);

// The two lines that follow a sample's dump: its thread and its object.
void psym_dump_owner(struct psym_buf *out, const struct psym_store *store,
		     const struct psym_resolved *resolved);

// One line of a hexadecimal dump, " 41 00        A.  ", padded to `width` bytes.
void psym_print_hex_line(struct psym_buf *out, struct psym_span bytes, size_t width);

// "PERF_RECORD_NAME".
static inline void print_record_name(struct psym_buf *out, const struct psym_record *record)
{
	buf_string(out, "PERF_RECORD_");
	buf_string(out, psym_record_name(record->type) ?: "UNKNOWN");
}
