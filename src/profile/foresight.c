#include "profile/foresight.h"

#include "base/table.h"

// Forgetting a map costs only time, so the memory is fixed.
enum { PROCESSES = 64, MAPS_PER_PROCESS = 32 };

struct awaited_map {
	uint64_t start, size, time;
	struct psym_place place;
};

// The latest maps of a process whose objects have had no sample.
struct awaited_maps {
	int32_t pid;
	uint32_t count; // ever added; the oldest is overwritten
	struct awaited_map maps[MAPS_PER_PROCESS];
};

struct psym_foresight {
	struct psym_session *session;
	struct psym_table sampled; // a set of objects
	VECTOR(struct psym_place) places; // one in each of those
	size_t given;
	struct awaited_maps processes[PROCESSES]; // by pid
};

static bool was_sampled(const struct psym_foresight *foresight, const struct psym_object *object)
{
	return table_pointer(&foresight->sampled, (uintptr_t)object);
}

static bool see_map(void *context, const struct psym_mmap *mmap, uint64_t time)
{
	struct psym_foresight *foresight = context;
	struct psym_object *object;
	if (!psym_machine_foresee(foresight->session->machine, mmap, time, &object))
		return false;
	if (!object || !mmap->executable || was_sampled(foresight, object))
		return true;
	struct awaited_maps *process = &foresight->processes[(uint32_t)mmap->pid % PROCESSES];
	if (process->pid != mmap->pid)
		process->count = 0;
	process->pid = mmap->pid;
	process->maps[process->count++ % MAPS_PER_PROCESS] =
		(struct awaited_map){ mmap->start, mmap->size, time, { object, mmap->offset } };
	return true;
}

static const struct awaited_map *find_map(const struct awaited_maps *process,
					  const struct psym_glimpse *glimpse)
{
	const struct awaited_map *latest = NULL;
	for (size_t i = 0; i < min_u64(process->count, MAPS_PER_PROCESS); i++) {
		const struct awaited_map *map = &process->maps[i];
		if (glimpse->addr - map->start < map->size && map->time <= glimpse->time &&
		    (!latest || latest->time <= map->time))
			latest = map;
	}
	return latest;
}

static bool see_sample(void *context, const struct psym_glimpse *glimpse)
{
	struct psym_foresight *foresight = context;
	const struct awaited_maps *process =
		&foresight->processes[(uint32_t)glimpse->pid % PROCESSES];
	const struct awaited_map *map = process->pid == glimpse->pid ? find_map(process, glimpse) :
								       NULL;
	if (!map || was_sampled(foresight, map->place.object))
		return true;
	struct psym_place place = map->place;
	place.offset += glimpse->addr - map->start;
	return psym_table_set_pointer(&foresight->sampled, (uintptr_t)place.object, place.object) &&
	       vector_push(&foresight->places, place);
}

struct psym_foresight *psym_foresight_create(struct psym_session *session)
{
	struct psym_foresight *foresight = calloc(1, sizeof(*foresight));
	if (!foresight)
		return NULL;
	foresight->session = session;
	psym_reader_set_onlooker(session->reader,
				 &(struct psym_onlooker){ foresight, see_map, see_sample });
	return foresight;
}

void psym_foresight_destroy(struct psym_foresight *foresight)
{
	if (!foresight)
		return;
	psym_reader_set_onlooker(foresight->session->reader, &(struct psym_onlooker){ 0 });
	psym_table_free(&foresight->sampled);
	vector_free(&foresight->places);
	free(foresight);
}

struct psym_place psym_foresight_next(struct psym_foresight *foresight)
{
	if (foresight->given == foresight->places.count)
		return (struct psym_place){ 0 };
	return foresight->places.data[foresight->given++];
}
