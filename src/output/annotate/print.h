// Writes a listing as text, or as one line of JSON.
#pragma once

#include "output/annotate/listing.h"

struct psym_listing_printer {
	const struct psym_annotate_options *options;
	const struct psym_profile *profile;
	const uint32_t *events; // that the next listings have a column for
	size_t event_count;

	struct psym_buf out;
	struct psym_table names; // from a stored name's address to its demangled form
	struct psym_arena arena;
};

void psym_listing_printer_init(struct psym_listing_printer *printer,
			       const struct psym_annotate_options *options,
			       const struct psym_profile *profile);

// Appends to printer->out, which fails without memory.
void psym_listing_print(struct psym_listing_printer *printer, const struct psym_listing *listing);
void psym_listing_printer_free(struct psym_listing_printer *printer);

// What the layouts share.

void psym_listing_print_compact(struct psym_listing_printer *printer,
				const struct psym_listing *listing);

// Such as "local period".
const char *psym_percent_type_name(const struct psym_annotate_options *options);

// Of one event's column.
size_t psym_listing_share_width(const struct psym_annotate_options *options);
const char *psym_listing_share_heading(const struct psym_annotate_options *options);
void psym_listing_print_share(struct psym_listing_printer *printer,
			      const struct psym_listing *listing,
			      const struct psym_listed_instruction *instruction, size_t member,
			      size_t width);

// Whether a source line goes before `instruction`. It keeps `*shown`, which starts as NULL.
bool psym_listing_starts_line(const struct psym_listing_printer *printer,
			      const struct psym_listed_instruction *instruction,
			      const struct psym_listed_instruction **shown);
void psym_listing_print_source(struct psym_listing_printer *printer,
			       const struct psym_listed_instruction *instruction);

// Nothing, unless the options ask for them.
void psym_listing_print_bytes(struct psym_listing_printer *printer,
			      const struct psym_listed_instruction *instruction);

// What follows an instruction's text: "1030 <f+0x10>", or of a named target only "f+0x10".
typedef void psym_name_writer(struct psym_buf *out, const char *name);
void psym_listing_print_target(struct psym_listing_printer *printer, struct psym_buf *out,
			       const struct psym_listing *listing,
			       const struct psym_listed_instruction *instruction,
			       psym_name_writer *write_name);
void psym_listing_print_target_name(struct psym_listing_printer *printer, struct psym_buf *out,
				    const struct psym_listing *listing,
				    const struct psym_listed_instruction *instruction,
				    psym_name_writer *write_name);
