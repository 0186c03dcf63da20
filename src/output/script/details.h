// The rarer parts of `perf script`'s text, each with the spacing that perf puts around it.
// All are thread-safe.
#pragma once

#include "pipeline/pipeline.h"

// --show-*-events: the line after its thread and time, with the newline.
void psym_print_record(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_record *record);

void psym_print_data_src(struct psym_buf *out, uint64_t data_src);
void psym_print_regs(struct psym_buf *out, const struct psym_arch *arch,
		     const struct psym_regs *regs);

// " (object)", or " (object+0x1f)" for an address `addr_bias` bytes past the frame's place in a
// file.
void psym_print_place(struct psym_buf *out, const struct psym_frame *frame, unsigned int addr_bias,
		      bool with_offset);

struct psym_branch_style {
	bool symbols; // brstacksym
	bool dso, dso_offset;
};

void psym_print_branches(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_resolved *resolved, struct psym_branch_style style);
