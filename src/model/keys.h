// What a histogram can tell rows apart by: the keys of perf's --sort.
#pragma once

#include "model/profile.h"

enum { PSYM_MAX_FIELD_KEYS = 16 };

enum psym_key {
	// Of the sample.
	PSYM_KEY_PID,
	PSYM_KEY_TGID,
	PSYM_KEY_COMM,
	PSYM_KEY_CPU,
	PSYM_KEY_PARENT, // a function on its stack that matches a pattern
	PSYM_KEY_TIME, // its quantum
	// The parts of the context's text, in its order.
	PSYM_KEY_FIRST_TEXT,
	PSYM_KEY_CGROUP = PSYM_KEY_FIRST_TEXT,
	PSYM_KEY_COMM_NODIGIT,
	PSYM_KEY_SOCKET,
	PSYM_KEY_LOCAL_WEIGHT,
	PSYM_KEY_LOCAL_INS_LAT,
	PSYM_KEY_CODE_PAGE_SIZE,
	PSYM_KEY_TRACE,
	PSYM_KEY_FIELD, // of a tracepoint
	PSYM_KEY_LAST_FIELD = PSYM_KEY_FIELD + PSYM_MAX_FIELD_KEYS - 1,
	// Of each frame on its stack.
	PSYM_KEY_DSO,
	PSYM_KEY_SYMBOL,
	PSYM_KEY_SYMOFF,
	PSYM_KEY_SYMBOL_SIZE,
	PSYM_KEY_SRCLINE,
	PSYM_KEY_SRCFILE,
	// Of a branch.
	PSYM_KEY_DSO_FROM,
	PSYM_KEY_DSO_TO,
	PSYM_KEY_SYMBOL_FROM,
	PSYM_KEY_SYMBOL_TO,
	PSYM_KEY_ADDR_FROM,
	PSYM_KEY_ADDR_TO,
	PSYM_KEY_SRCLINE_FROM,
	PSYM_KEY_SRCLINE_TO,
	PSYM_KEY_MISPREDICT,
	PSYM_KEY_CYCLES,
	PSYM_KEY_COUNT,
};

enum { PSYM_FRAME_KEY_COUNT = PSYM_KEY_SRCFILE - PSYM_KEY_DSO + 1 };

// Each key at most once.
struct psym_keys {
	enum psym_key items[PSYM_KEY_COUNT];
	unsigned int count;
};

// When two calls of a call graph are the same.
enum psym_link_grain { PSYM_LINK_FUNCTION, PSYM_LINK_ADDRESS, PSYM_LINK_SRCLINE, PSYM_LINK_NONE };

static inline bool key_is_of_frame(enum psym_key key)
{
	return key >= PSYM_KEY_DSO && key <= PSYM_KEY_SRCFILE;
}

static inline bool key_is_of_text(enum psym_key key)
{
	return key >= PSYM_KEY_FIRST_TEXT && key <= PSYM_KEY_LAST_FIELD;
}

static inline bool key_is_field(enum psym_key key)
{
	return key >= PSYM_KEY_FIELD && key <= PSYM_KEY_LAST_FIELD;
}

static inline bool key_is_of_branch(enum psym_key key)
{
	return key >= PSYM_KEY_DSO_FROM;
}

static inline bool keys_have(const struct psym_keys *keys, enum psym_key key)
{
	for (unsigned int i = 0; i < keys->count; i++)
		if (keys->items[i] == key)
			return true;
	return false;
}
