// -F: which fields `script` prints for each event.
#pragma once

#include "base/error.h"
#include "perfdata/format/header.h"

enum psym_field {
	FIELD_COMM = 1 << 0,
	FIELD_PID = 1 << 1,
	FIELD_TID = 1 << 2,
	FIELD_CPU = 1 << 3,
	FIELD_TIME = 1 << 4,
	FIELD_PERIOD = 1 << 5,
	FIELD_EVENT = 1 << 6,
	FIELD_TRACE = 1 << 7,
	FIELD_ADDR = 1 << 8,
	FIELD_DATA_SRC = 1 << 9,
	FIELD_WEIGHT = 1 << 10,
	FIELD_INS_LAT = 1 << 11,
	FIELD_RETIRE_LAT = 1 << 12,
	FIELD_IP = 1 << 13,
	FIELD_SYM = 1 << 14,
	FIELD_SYMOFF = 1 << 15,
	FIELD_DSO = 1 << 16,
	FIELD_DSOFF = 1 << 17,
	FIELD_SRCLINE = 1 << 18,
	FIELD_IREGS = 1 << 19,
	FIELD_UREGS = 1 << 20,
	FIELD_BRSTACK = 1 << 21,
	FIELD_BRSTACKSYM = 1 << 22,
	FIELD_PHYS_ADDR = 1 << 23,
	FIELD_DATA_PAGE_SIZE = 1 << 24,
	FIELD_CODE_PAGE_SIZE = 1 << 25,

	FIELDS_OF_FRAME = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF |
			  FIELD_SRCLINE,
};

// perf's event types, and one for all others.
enum { FIELD_CLASSES = 7 };

// What the user asked for. All zeros is the default.
struct psym_field_choice {
	struct psym_field_class {
		bool chosen; // some -F names the class
		bool replaced; // the defaults do not apply
		uint32_t added, removed;
	} classes[FIELD_CLASSES];
};

// Takes in one -F: "[TYPE:]FIELD,..." or "[TYPE:]+FIELD,-FIELD,...".
struct psym_error *psym_fields_parse(struct psym_field_choice *choice, const char *text);

// Fails if a field was asked for that no event has.
struct psym_error *psym_fields_check(const struct psym_field_choice *choice,
				     const struct psym_header *header);

// The set of psym_field to print for an event, whose call chains are shown if `stacks`.
uint32_t psym_fields_of(const struct psym_field_choice *choice, const struct psym_event *event,
			bool stacks);
