// The part of a row that nearly every step needs, in a form small enough to keep in each frame.
#pragma once

#include "cfi/row.h"

enum psym_rule_kind {
	PSYM_RULE_SIMPLE, // the rule's own numbers lead to the caller
	PSYM_RULE_COMPLEX, // only its whole row does
	PSYM_RULE_ROOT, // there is no caller
	PSYM_RULE_OTHER_STACK, // the caller is on a stack that was not copied
	PSYM_RULE_NO_TABLE,
	PSYM_RULE_NO_OBJECT,
};

struct psym_rule {
	int32_t cfa_offset;

	// Where these are stored, from the canonical frame address.
	int16_t return_offset, fp_offset, sp_offset;

	uint8_t kind : 3;
	bool cfa_from_fp : 1; // else from the stack pointer
	bool return_is_saved : 1, fp_is_saved : 1, sp_is_saved : 1;
	bool has_frame : 1; // the stack pointer is not the caller's
	bool keeps_record : 1; // the frame pointer points at its own frame record
	bool is_signal_frame : 1;
	bool starts_threads : 1; // as a caller it is a root
	bool is_doubtful : 1; // the table may be wrong here, so its result must be checked
};

// For a row that has a caller.
struct psym_rule psym_rule_of_row(const struct psym_abi *abi, const struct psym_cfi_row *row);
