// Matches the samples that the scan has seen with the maps that it has seen.
#include "pipeline/preload.h"

#include "base/table.h"

// Forgetting a map costs only time, so the memory is fixed.
enum { PROCESSES = 64, MAPS_PER_PROCESS = 32 };

struct awaited_map {
	uint64_t start, size, time;
	struct psym_place place;
};

// The latest maps of a process whose objects have not been given.
struct awaited_maps {
	int32_t pid;
	uint32_t count; // ever added; the oldest is overwritten
	struct awaited_map maps[MAPS_PER_PROCESS];
};

struct psym_preload {
	struct psym_session *session;
	VECTOR(struct psym_preload_job) sampled;
	struct psym_table by_object; // its index in `sampled`, plus one
	size_t given;
	struct awaited_maps processes[PROCESSES]; // by pid
};

static bool was_given(const struct psym_preload *preload, const struct psym_object *object)
{
	return table_number(&preload->by_object, (uintptr_t)object) - 1 < preload->given;
}

static bool see_map(void *context, const struct psym_mmap *mmap, uint64_t time)
{
	struct psym_preload *preload = context;
	struct psym_object *object;
	if (!psym_machine_predict_object(preload->session->machine, mmap, time, &object))
		return false;
	if (!object || !mmap->executable || was_given(preload, object))
		return true;
	struct awaited_maps *process = &preload->processes[(uint32_t)mmap->pid % PROCESSES];
	if (process->pid != mmap->pid)
		process->count = 0;
	process->pid = mmap->pid;
	process->maps[process->count++ % MAPS_PER_PROCESS] =
		(struct awaited_map){ mmap->start, mmap->size, time, { object, mmap->offset } };
	return true;
}

static const struct awaited_map *find_map(const struct awaited_maps *process,
					  const struct psym_sample_hint *hint)
{
	const struct awaited_map *latest = NULL;
	for (size_t i = 0; i < min_u64(process->count, MAPS_PER_PROCESS); i++) {
		const struct awaited_map *map = &process->maps[i];
		if (hint->addr - map->start < map->size && map->time <= hint->time &&
		    (!latest || latest->time <= map->time))
			latest = map;
	}
	return latest;
}

// NULL without memory.
static struct psym_preload_job *entry_for(struct psym_preload *preload, struct psym_object *object)
{
	uint64_t number = table_number(&preload->by_object, (uintptr_t)object);
	if (number)
		return &preload->sampled.data[number - 1];
	if (!vector_push(&preload->sampled, (struct psym_preload_job){ object }) ||
	    !psym_table_set_number(&preload->by_object, (uintptr_t)object, preload->sampled.count))
		return NULL;
	return vector_last(&preload->sampled);
}

static bool see_sample(void *context, const struct psym_sample_hint *hint)
{
	struct psym_preload *preload = context;
	const struct awaited_maps *process = &preload->processes[(uint32_t)hint->pid % PROCESSES];
	const struct awaited_map *map = process->pid == hint->pid ? find_map(process, hint) : NULL;
	if (!map || was_given(preload, map->place.object))
		return true;
	struct psym_preload_job *job = entry_for(preload, map->place.object);
	if (job && job->count < ARRAY_SIZE(job->offsets))
		job->offsets[job->count++] = map->place.offset + (hint->addr - map->start);
	return job;
}

struct psym_preload *psym_preload_create(struct psym_session *session)
{
	struct psym_preload *preload = calloc(1, sizeof(*preload));
	if (!preload)
		return NULL;
	preload->session = session;
	psym_reader_set_preload_hooks(session->reader,
				      &(struct psym_preload_hooks){ preload, see_map, see_sample });
	return preload;
}

void psym_preload_destroy(struct psym_preload *preload)
{
	if (!preload)
		return;
	psym_reader_set_preload_hooks(preload->session->reader, &(struct psym_preload_hooks){ 0 });
	psym_table_free(&preload->by_object);
	vector_free(&preload->sampled);
	free(preload);
}

bool psym_preload_next(struct psym_preload *preload, struct psym_preload_job *ret)
{
	while (preload->given < preload->sampled.count) {
		*ret = preload->sampled.data[preload->given++];
		if (!ret->object->doubted)
			return true;
	}
	return false;
}
