// -F: which fields `script` prints for each event.
#pragma once

#include "base/error.h"
#include "perfdata/format/header.h"

enum psym_field {
	FIELD_COMM = 1ULL << 0,
	FIELD_PID = 1ULL << 1,
	FIELD_TID = 1ULL << 2,
	FIELD_CPU = 1ULL << 3,
	FIELD_TIME = 1ULL << 4,
	FIELD_PERIOD = 1ULL << 5,
	FIELD_EVENT = 1ULL << 6,
	FIELD_TRACE = 1ULL << 7,
	FIELD_ADDR = 1ULL << 8,
	FIELD_DATA_SRC = 1ULL << 9,
	FIELD_WEIGHT = 1ULL << 10,
	FIELD_INS_LAT = 1ULL << 11,
	FIELD_RETIRE_LAT = 1ULL << 12,
	FIELD_IP = 1ULL << 13,
	FIELD_SYM = 1ULL << 14,
	FIELD_SYMOFF = 1ULL << 15,
	FIELD_DSO = 1ULL << 16,
	FIELD_DSOFF = 1ULL << 17,
	FIELD_SRCLINE = 1ULL << 18,
	FIELD_IREGS = 1ULL << 19,
	FIELD_UREGS = 1ULL << 20,
	FIELD_BRSTACK = 1ULL << 21,
	FIELD_BRSTACKSYM = 1ULL << 22,
	FIELD_PHYS_ADDR = 1ULL << 23,
	FIELD_DATA_PAGE_SIZE = 1ULL << 24,
	FIELD_CODE_PAGE_SIZE = 1ULL << 25,
	FIELD_MISC = 1ULL << 26,
	FIELD_TOD = 1ULL << 27,
	FIELD_CGROUP = 1ULL << 28,
	FIELD_SRCCODE = 1ULL << 29,
	FIELD_INSN = 1ULL << 30,
	FIELD_INSNLEN = 1ULL << 31,
	FIELD_DISASM = 1ULL << 32,
	FIELD_BRSTACKOFF = 1ULL << 33,
	FIELD_BPF_OUTPUT = 1ULL << 34,

	FIELDS_OF_FRAME = FIELD_IP | FIELD_SYM | FIELD_SYMOFF | FIELD_DSO | FIELD_DSOFF |
			  FIELD_SRCLINE,
	FIELDS_OF_INSTRUCTION = FIELD_INSN | FIELD_INSNLEN | FIELD_DISASM,
};

// perf's event types, and one for all others.
enum { FIELD_CLASSES = 7 };

// What the user asked for. All zeros is the default.
struct psym_field_choice {
	struct psym_field_class {
		bool chosen; // some -F names the class
		bool replaced; // the defaults do not apply
		uint64_t added, removed;
	} classes[FIELD_CLASSES];
};

// Takes in one -F: "[TYPE:]FIELD,..." or "[TYPE:]+FIELD,-FIELD,...".
struct psym_error *psym_fields_parse(struct psym_field_choice *choice, const char *text);

// Whether such a text names one of perf's fields that we lack, other than to remove it.
bool psym_fields_are_lacking(const char *text);

// Fails if a field was asked for that no event has.
struct psym_error *psym_fields_check(const struct psym_field_choice *choice,
				     const struct psym_header *header);

// The set of psym_field to print for an event, whose call chains are shown if `stacks`.
uint64_t psym_fields_of(const struct psym_field_choice *choice, const struct psym_event *event,
			bool stacks);
