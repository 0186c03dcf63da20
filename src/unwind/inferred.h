// Rules for a frame that no table of a file describes: from its code, or from its JIT's own table.
#pragma once

#include "arch/arch.h"
#include "machine/resolver.h"
#include "unwind/step.h"

// False if neither tells. Want of memory fails `frames`.
bool psym_infer_activation(struct psym_frames *frames, const struct psym_arch *arch,
			   const struct psym_activation *at, struct psym_cfi_row *ret);

// The same as a rule, which the frame keeps. Its kind is PSYM_RULE_NO_TABLE if there is none.
struct psym_rule psym_inferred_rule(struct psym_frames *frames, const struct psym_arch *arch,
				    const struct psym_activation *at);

// The same for generated code, from the memory of a process that is still running. No frame can
// keep the result, as other code may come to lie there.
bool psym_infer_in_process(struct psym_resolver *resolver, const struct psym_arch *arch,
			   int32_t pid, const struct psym_activation *at, struct psym_cfi_row *ret);
