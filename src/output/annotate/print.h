// Writes a listing as text, or as one line of JSON.
#pragma once

#include "output/annotate/listing.h"

struct psym_listing_printer {
	const struct psym_annotate_options *options;
	enum psym_demangling demangling;

	struct psym_buf out;
	struct psym_table names; // from a stored name's address to its demangled form
	struct psym_arena arena;
};

void psym_listing_printer_init(struct psym_listing_printer *printer,
			       const struct psym_annotate_options *options,
			       enum psym_demangling demangling);

// Appends to printer->out, which fails without memory.
void psym_listing_print(struct psym_listing_printer *printer, const struct psym_listing *listing);
void psym_listing_printer_free(struct psym_listing_printer *printer);
