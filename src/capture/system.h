// Reads the small files of /proc and /sys.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/text.h"
#include "base/vector.h"

// CPUs, pids or tids: ascending, each once. All zeros is an empty set.
struct psym_id_set {
	VECTOR(int) ids;
};

// Of the entries in a folder, sorted. The names lie in an arena.
struct psym_names {
	VECTOR(const char *) items;
};

// Where sysfs is: /sys, or $SYSFS_PATH as for perf.
const char *psym_sysfs(void);

// Where a function takes `format`, that and the arguments after it make a path.

// The text of a file, without its final newline, in `arena`. It is NULL if the file cannot be
// read, and errno says why. Only want of memory is an error.
struct psym_error *psym_read_text(struct psym_arena *arena, const char **ret, const char *format,
				  ...) PRINTF_LIKE(3, 4);

// The number in /proc/sys/kernel/NAME, or `otherwise`.
int64_t psym_kernel_setting(const char *name, int64_t otherwise);

// What follows "KEY:" at the start of a line, as in /proc/PID/status. It is empty if none has it.
struct psym_text psym_text_value(const char *text, const char *key);

// Fills `names` anew, but for hidden ones. A folder that cannot be read is empty.
struct psym_error *psym_list_folder(struct psym_arena *arena, struct psym_names *names,
				    const char *format, ...) PRINTF_LIKE(3, 4);

// Adds those of a list such as "0-3,8". The error is PSYM_ERROR_USAGE.
struct psym_error *psym_id_set_parse(struct psym_id_set *set, const char *list);
MUST_CHECK bool psym_id_set_add(struct psym_id_set *set, int id);
bool psym_id_set_has(const struct psym_id_set *set, int id);

// Adds the entries of a folder, such as /proc, whose names are numbers.
struct psym_error *psym_id_set_add_folder(struct psym_id_set *set, const char *format, ...)
	PRINTF_LIKE(2, 3);

static inline void id_set_free(struct psym_id_set *set)
{
	vector_free(&set->ids);
}
