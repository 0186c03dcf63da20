// One function, disassembled, with its samples and source positions.
#pragma once

#include "disasm/branch_kind.h"
#include "disasm/regions.h"
#include "model/weight.h"
#include "output/annotate/annotate.h"
#include "output/annotate/hits.h"
#include "output/annotate/source.h"
#include "output/annotate/targets.h"
#include "output/percent.h"

enum { PSYM_LONGEST_INSTRUCTION = 16 };

struct psym_listed_instruction {
	uint64_t offset; // from the function's start
	uint64_t addr;
	size_t size;
	size_t text; // where its terminated text starts in psym_listing.text
	uint8_t bytes[PSYM_LONGEST_INSTRUCTION];
	enum psym_branch_kind branch; // only for the compact layout
	enum psym_reference reference;
	struct psym_operand_target target;
	struct psym_weight weight; // of all events
	size_t first_hit, hit_count; // among the function's
	const char *file; // or NULL
	uint32_t line;
	struct psym_span source; // the line's text; no data if it is not at hand
};

// All zeros is an empty one.
struct psym_listing {
	const struct psym_sampled_function *sampled;
	uint64_t addr; // of the function
	const char *code_path; // in the kernel: the file that the bytes are from, or NULL
	bool as_it_ran; // that file is a kcore
	VECTOR(struct psym_listed_instruction) instructions;
	struct psym_buf text;
};

// What the listings of one run share.
struct psym_lister {
	const struct psym_annotate_options *options;
	struct psym_disassembler *disassembler;

	struct psym_source_texts sources;
	struct psym_table files; // what has been read from each psym_elf
};

// Both must outlive it.
void psym_lister_init(struct psym_lister *lister, const struct psym_annotate_options *options,
		      struct psym_disassembler *disassembler);

// Replaces the contents of `listing`. PSYM_ERROR_NOT_FOUND says that the code is not at hand.
struct psym_error *psym_lister_list(struct psym_lister *lister,
				    const struct psym_sampled_function *sampled,
				    struct psym_listing *listing);
void psym_lister_free(struct psym_lister *lister);
void psym_listing_free(struct psym_listing *listing);
