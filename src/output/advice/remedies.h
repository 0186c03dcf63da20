// What the files of this folder build advice with, and the remedies that several of them give.
#pragma once

#include "output/advice/advice.h"

// A string that lasts as long as the advice; "" without memory.
const char *psym_advice_format(struct psym_advice *advice, const char *format, ...)
	PRINTF_LIKE(2, 3);

// Both strings must last as long as the advice. `command` may be NULL.
void psym_suggest(struct psym_advice *advice, const char *text, const char *command);

// Fits the advice to the recorder. Each public function starts with it.
void psym_advice_begin(struct psym_advice *advice, const struct psym_session *session);

// To record again, with what follows `perf record` or `perfsym record`. There is no remedy if that
// is NULL for the recorder that was used.
void psym_suggest_recording(struct psym_advice *advice, const char *text, const char *for_perf,
			    const char *for_own);

void psym_suggest_archive(struct psym_advice *advice);

// How to come by the file that `object` was mapped from.
void psym_suggest_file(struct psym_advice *advice, const struct psym_object *object);
void psym_suggest_debug_file(struct psym_advice *advice, const struct psym_object *object);
void psym_suggest_kernel_package(struct psym_advice *advice, const struct psym_header *header);

// The flags that make the runtime of a JIT object do each of these.
enum psym_runtime_need {
	PSYM_NEED_PERF_MAP,
	PSYM_NEED_JITDUMP,
	PSYM_NEED_FRAME_POINTERS,
	PSYM_NEED_COUNT,
};

void psym_suggest_runtime_flags(struct psym_advice *advice, const struct psym_object *object,
				enum psym_runtime_need need);
