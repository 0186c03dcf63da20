// Keeps what PERF_RECORD_CGROUP says.
#include "machine/cgroups.h"

struct cgroup {
	uint64_t since;
	char path[];
};

void psym_cgroups_init(struct psym_cgroups *cgroups)
{
	*cgroups = (struct psym_cgroups){ .lock = PTHREAD_MUTEX_INITIALIZER };
}

void psym_cgroups_free(struct psym_cgroups *cgroups)
{
	psym_table_free(&cgroups->by_id);
	psym_arena_free(&cgroups->arena);
}

static bool add_new(struct psym_cgroups *cgroups, uint64_t id, const char *path, uint64_t time)
{
	size_t size = strlen(path) + 1;
	struct cgroup *cgroup = psym_arena_alloc(&cgroups->arena, sizeof(*cgroup) + size);
	if (!cgroup)
		return false;
	cgroup->since = time;
	memcpy(cgroup->path, path, size);
	return psym_table_set_pointer(&cgroups->by_id, id, cgroup);
}

bool psym_cgroups_add(struct psym_cgroups *cgroups, uint64_t id, const char *path, uint64_t time)
{
	pthread_mutex_lock(&cgroups->lock);
	bool kept = table_pointer(&cgroups->by_id, id) || add_new(cgroups, id, path, time);
	pthread_mutex_unlock(&cgroups->lock);
	return kept;
}

const char *psym_cgroups_path(struct psym_cgroups *cgroups, uint64_t id, uint64_t time)
{
	pthread_mutex_lock(&cgroups->lock);
	const struct cgroup *cgroup = table_pointer(&cgroups->by_id, id);
	pthread_mutex_unlock(&cgroups->lock);
	return cgroup && cgroup->since <= time ? cgroup->path : NULL;
}
