// perf's --control: another program, often the recorded one, turns sampling on and off.
//
// It writes lines to one descriptor: "enable" or "disable", each perhaps with an event's name,
// "stop" or "ping". Each is answered on a second descriptor, once it has taken effect.
#pragma once

#include "base/error.h"
#include "base/text.h"

struct psym_control {
	int commands, answers; // each -1 if there is none
};

struct psym_control_command {
	enum {
		PSYM_CONTROL_UNKNOWN,
		PSYM_CONTROL_ENABLE,
		PSYM_CONTROL_DISABLE,
		PSYM_CONTROL_STOP,
		PSYM_CONTROL_PING,
	} action;
	struct psym_text event; // empty for all
};

// `text` is "fd:COMMANDS[,ANSWERS]" or "fifo:COMMANDS[,ANSWERS]". `control` must hold -1 twice, and
// be closed also after a failure.
struct psym_error *psym_control_open(struct psym_control *control, const char *text);
void psym_control_close(struct psym_control *control);

// Takes the next command from what was read. False at the end.
bool psym_control_next(struct psym_text *input, struct psym_control_command *ret);

// It never waits: a peer that does not read its answers must not hold up the rings.
void psym_control_answer(const struct psym_control *control);
