// Why something is lacking, and what mends it.
#pragma once

#include "views/doctor/checkup.h"

enum { MAX_REMEDIES = 5 };

// All zeros is none. Strings may hold untrusted bytes; in a command they are quoted for the shell.
struct advice {
	const char *why;
	struct remedy {
		const char *text;
		const char *command; // or NULL. A word in capitals is for the user to fill in.
	} remedies[MAX_REMEDIES];
	size_t remedy_count;
	struct psym_arena strings;
	bool failed; // for want of memory
};

void psym_advise_patient(struct advice *advice, const struct checkup *checkup,
			 const struct patient *patient, enum lack lack);

// What is wrong with the recording as a whole.
enum flaw { FLAW_NO_SAMPLES, FLAW_INTERRUPTED, FLAW_LOSS, FLAW_SHORT_COPIES, FLAW_COUNT };

// False if the recording does not have the flaw.
bool psym_advise_recording(struct advice *advice, const struct checkup *checkup, enum flaw flaw);

// A few words, such as "lost samples".
const char *psym_flaw_text(enum flaw flaw);

void psym_advice_free(struct advice *advice);
#define AUTO_ADVICE CLEANUP(psym_advice_free) struct advice
