// The code at a sample's own address: its instruction, and its line of source. Not thread-safe.
#pragma once

#include "disasm/disasm.h"
#include "output/annotate/source.h"
#include "pipeline/pipeline.h"

struct psym_code_text {
	struct psym_session *session;
	struct psym_disassembler *disassembler; // NULL unless instructions are shown
	struct psym_table regions; // by ELF file, for ARM
	struct psym_buf instruction;

	struct psym_source_texts sources;
	struct psym_intern paths;
	struct psym_table last_lines; // by tid: the id of a path, and a line
};

// `source_dir` may be NULL. It must be freed also after a failure.
struct psym_error *psym_code_text_init(struct psym_code_text *self, struct psym_session *session,
				       bool shows_instructions, const char *source_dir);
void psym_code_text_free(struct psym_code_text *self);

// For when objects are about to be freed.
void psym_code_text_forget(struct psym_code_text *self);

// Those of insnlen, insn and disasm that are among `fields`.
struct psym_error *psym_code_text_instruction(struct psym_code_text *self, struct psym_buf *out,
					      const struct psym_resolved *resolved,
					      uint64_t fields);

// srccode: a whole line, unless the thread's last was the same. False without memory.
MUST_CHECK bool psym_code_text_source(struct psym_code_text *self, struct psym_buf *out,
				      const struct psym_resolved *resolved);
