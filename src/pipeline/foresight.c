#include "pipeline/foresight.h"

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

struct psym_foresight {
	struct psym_session *session;
	VECTOR(struct psym_foreseen) sampled;
	struct psym_table by_object; // its index in `sampled`, plus one
	size_t given;
	struct awaited_maps processes[PROCESSES]; // by pid
};

static bool was_given(const struct psym_foresight *foresight, const struct psym_object *object)
{
	return table_number(&foresight->by_object, (uintptr_t)object) - 1 < foresight->given;
}

static bool see_map(void *context, const struct psym_mmap *mmap, uint64_t time)
{
	struct psym_foresight *foresight = context;
	struct psym_object *object;
	if (!psym_machine_foresee(foresight->session->machine, mmap, time, &object))
		return false;
	if (!object || !mmap->executable || was_given(foresight, object))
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

// NULL without memory.
static struct psym_foreseen *entry_for(struct psym_foresight *foresight, struct psym_object *object)
{
	uint64_t number = table_number(&foresight->by_object, (uintptr_t)object);
	if (number)
		return &foresight->sampled.data[number - 1];
	if (!vector_push(&foresight->sampled, (struct psym_foreseen){ object }) ||
	    !psym_table_set_number(&foresight->by_object, (uintptr_t)object,
				   foresight->sampled.count))
		return NULL;
	return vector_last(&foresight->sampled);
}

static bool see_sample(void *context, const struct psym_glimpse *glimpse)
{
	struct psym_foresight *foresight = context;
	const struct awaited_maps *process =
		&foresight->processes[(uint32_t)glimpse->pid % PROCESSES];
	const struct awaited_map *map = process->pid == glimpse->pid ? find_map(process, glimpse) :
								       NULL;
	if (!map || was_given(foresight, map->place.object))
		return true;
	struct psym_foreseen *foreseen = entry_for(foresight, map->place.object);
	if (foreseen && foreseen->count < ARRAY_SIZE(foreseen->offsets))
		foreseen->offsets[foreseen->count++] =
			map->place.offset + (glimpse->addr - map->start);
	return foreseen;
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
	psym_table_free(&foresight->by_object);
	vector_free(&foresight->sampled);
	free(foresight);
}

bool psym_foresight_next(struct psym_foresight *foresight, struct psym_foreseen *ret)
{
	while (foresight->given < foresight->sampled.count) {
		*ret = foresight->sampled.data[foresight->given++];
		if (!ret->object->doubted)
			return true;
	}
	return false;
}
