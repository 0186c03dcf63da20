// The paths of a recording's cgroups, by their ids. Thread-safe.
#pragma once

#include <pthread.h>

#include "base/arena.h"
#include "base/table.h"

struct psym_cgroups {
	pthread_mutex_t lock;
	struct psym_table by_id;
	struct psym_arena arena;
};

void psym_cgroups_init(struct psym_cgroups *cgroups);
void psym_cgroups_free(struct psym_cgroups *cgroups);

// An id keeps its first path. False without memory.
MUST_CHECK bool psym_cgroups_add(struct psym_cgroups *cgroups, uint64_t id, const char *path,
				 uint64_t time);

// NULL unless a record had told of it by `time`, so that the answer does not depend on how far the
// records have been read. It lasts until the cgroups are freed.
const char *psym_cgroups_path(struct psym_cgroups *cgroups, uint64_t id, uint64_t time);
