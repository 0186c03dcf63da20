// Scans the main part first, and then the threads' files in order of time.
#include "perfdata/read/part_scheduler.h"

struct psym_part_floors {
	VECTOR(uint64_t) floors; // by step: no record from there on is earlier
	size_t step;
	bool out_of_memory;
};

void psym_part_scheduler_init(struct psym_part_scheduler *scheduler,
			      struct psym_container *container, struct psym_scanner *scanner)
{
	*scheduler = (struct psym_part_scheduler){ .container = container, .scanner = scanner };
}

static struct psym_part_scan *scan_at(const struct psym_part_scheduler *scheduler, size_t index)
{
	return &scheduler->container->parts.data[index]->scan;
}

static bool note_earliest(void *context, const struct psym_scanned_chunk *chunk)
{
	struct psym_part_floors *part = context;
	uint64_t earliest = UINT64_MAX;
	vector_for_each(run, &chunk->runs)
		earliest = min_u64(earliest, run->time);
	part->out_of_memory = !vector_push(&part->floors, earliest);
	return !part->out_of_memory;
}

static struct psym_error *find_floors(struct psym_header_builder *builder,
				      struct psym_input records, struct psym_part_floors *part)
{
	struct psym_error *err = psym_scan_aside(builder, records, note_earliest, part);
	if (err || part->out_of_memory)
		return err ? err : psym_out_of_memory();
	uint64_t *floors = part->floors.data;
	for (size_t i = part->floors.count; i > 1; i--)
		floors[i - 2] = min_u64(floors[i - 2], floors[i - 1]);
	return NULL;
}

static struct psym_error *find_all_floors(struct psym_part_scheduler *scheduler)
{
	size_t count = scheduler->container->parts.count;
	scheduler->parts = calloc(count, sizeof(*scheduler->parts));
	if (!scheduler->parts)
		return psym_out_of_memory();
	struct psym_error *err = NULL;
	for (size_t i = 1; !err && i < count; i++)
		err = find_floors(scheduler->scanner->builder,
				  scheduler->container->parts.data[i]->records,
				  &scheduler->parts[i]);
	return err;
}

static uint64_t floor_of(const struct psym_part_floors *part)
{
	return part->step < part->floors.count ? part->floors.data[part->step] : UINT64_MAX;
}

// The thread's file that is furthest behind, or 0 if all have ended.
static size_t find_earliest(const struct psym_part_scheduler *scheduler)
{
	size_t earliest = 0;
	for (size_t i = 1; i < scheduler->container->parts.count; i++)
		if (!scan_at(scheduler, i)->ended &&
		    (!earliest ||
		     floor_of(&scheduler->parts[i]) < floor_of(&scheduler->parts[earliest])))
			earliest = i;
	return earliest;
}

static struct psym_error *scan_threads(struct psym_part_scheduler *scheduler,
				       struct psym_scanned_chunk *chunk)
{
	struct psym_error *err = scheduler->parts ? NULL : find_all_floors(scheduler);
	if (err)
		return err;
	size_t earliest = find_earliest(scheduler);
	if (earliest) {
		scheduler->parts[earliest].step++;
		err = psym_scan_step(scheduler->scanner, scan_at(scheduler, earliest), chunk);
		earliest = find_earliest(scheduler);
	}
	chunk->last = !earliest;
	chunk->floor = earliest ? floor_of(&scheduler->parts[earliest]) : UINT64_MAX;
	return err;
}

void psym_part_scheduler_scan(struct psym_part_scheduler *scheduler,
			      struct psym_scanned_chunk *chunk)
{
	struct psym_part_scan *first = scan_at(scheduler, 0);
	chunk->err = first->ended ? scan_threads(scheduler, chunk) :
				    psym_scan_step(scheduler->scanner, first, chunk);
	// A round in one file says nothing of the others.
	if (scheduler->container->parts.count > 1)
		chunk->ends_round = false;
	if (chunk->err)
		chunk->last = true;
}

void psym_part_scheduler_free(struct psym_part_scheduler *scheduler)
{
	for (size_t i = 0; scheduler->parts && i < scheduler->container->parts.count; i++)
		vector_free(&scheduler->parts[i].floors);
	free(take_ptr(scheduler->parts));
}
