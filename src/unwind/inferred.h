// Rules for a frame that no table describes, from the code of its object.
#pragma once

#include "arch/arch.h"
#include "unwind/step.h"

// False if the object has no code there, or the code does not tell. Want of memory fails `frames`.
bool psym_infer_activation(struct psym_frames *frames, const struct psym_arch *arch,
			   const struct psym_activation *at, struct psym_cfi_row *ret);

// The same as a rule, which the frame keeps. Its kind is PSYM_RULE_NO_TABLE if there is none.
struct psym_rule psym_inferred_rule(struct psym_frames *frames, const struct psym_arch *arch,
				    const struct psym_activation *at);
