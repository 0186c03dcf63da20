// The rarer parts of `perf script`'s text, each with the spacing that perf puts around it.
// All are thread-safe.
#pragma once

#include "pipeline/pipeline.h"

void psym_print_data_src(struct psym_buf *out, uint64_t data_src);
void psym_print_regs(struct psym_buf *out, const struct psym_arch *arch,
		     const struct psym_regs *regs);

// The payload of a bpf-output event.
void psym_print_bpf_output(struct psym_buf *out, struct psym_span payload);

struct psym_place_style {
	bool offset;
	const struct psym_store *store; // if set, the kernel is called by its file there
};

// " (object)", or " (object+0x1f)" for an address `addr_bias` bytes past the frame's place in a
// file.
void psym_print_place(struct psym_buf *out, const struct psym_frame *frame, unsigned int addr_bias,
		      struct psym_place_style style);

struct psym_branch_style {
	enum { BRANCH_ADDRESSES, BRANCH_SYMBOLS, BRANCH_OFFSETS } ends;
	bool dso;
	struct psym_place_style place;
};

void psym_print_branches(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_resolved *resolved, struct psym_branch_style style);
