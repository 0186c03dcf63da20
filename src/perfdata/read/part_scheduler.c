#include "perfdata/read/part_scheduler.h"

struct psym_part_survey {
	VECTOR(uint64_t) floors; // by step: no record from there on is earlier
	size_t step;
};

static struct psym_source *source_at(const struct psym_part_scheduler *survey, size_t index)
{
	return &survey->container->parts.data[index]->source;
}

static uint64_t earliest_of(const struct psym_scanned_chunk *stretch)
{
	uint64_t earliest = UINT64_MAX;
	vector_for_each(run, &stretch->runs)
		earliest = min_u64(earliest, run->time);
	return earliest;
}

// Scans a copy of a source that has not been started, and keeps only the times.
static struct psym_error *survey_source(const struct psym_scanner *real, struct psym_source source,
					struct psym_part_survey *part)
{
	struct psym_reader_stats stats = { 0 };
	struct psym_scanner scanner = { real->preamble, real->blocks, &stats,
					.header_closed = true };
	struct psym_scanned_chunk stretch = { 0 };
	struct psym_error *err = NULL;
	while (!err && !source.ended) {
		err = psym_scan_step(&scanner, &source, &stretch);
		if (!err && !vector_push(&part->floors, earliest_of(&stretch)))
			err = psym_out_of_memory();
		psym_scanned_chunk_clear(&stretch, scanner.blocks);
	}
	psym_scanned_chunk_free(&stretch, scanner.blocks);
	psym_source_close(&source, scanner.blocks);
	uint64_t *floors = part->floors.data;
	for (size_t i = part->floors.count; i > 1; i--)
		floors[i - 2] = min_u64(floors[i - 2], floors[i - 1]);
	return err;
}

static struct psym_error *survey_all(struct psym_part_scheduler *survey)
{
	size_t count = survey->container->parts.count;
	survey->parts = calloc(count, sizeof(*survey->parts));
	if (!survey->parts)
		return psym_out_of_memory();
	struct psym_error *err = NULL;
	for (size_t i = 1; !err && i < count; i++)
		err = survey_source(survey->scanner, *source_at(survey, i), &survey->parts[i]);
	return err;
}

static uint64_t floor_of(const struct psym_part_survey *part)
{
	return part->step < part->floors.count ? part->floors.data[part->step] : UINT64_MAX;
}

// The thread's file that is furthest behind, or 0 if all have ended.
static size_t find_laggard(const struct psym_part_scheduler *survey)
{
	size_t laggard = 0;
	for (size_t i = 1; i < survey->container->parts.count; i++)
		if (!source_at(survey, i)->ended &&
		    (!laggard || floor_of(&survey->parts[i]) < floor_of(&survey->parts[laggard])))
			laggard = i;
	return laggard;
}

static struct psym_error *scan_threads(struct psym_part_scheduler *survey,
				       struct psym_scanned_chunk *stretch)
{
	struct psym_error *err = survey->parts ? NULL : survey_all(survey);
	if (err)
		return err;
	size_t laggard = find_laggard(survey);
	if (laggard) {
		survey->parts[laggard].step++;
		err = psym_scan_step(survey->scanner, source_at(survey, laggard), stretch);
		laggard = find_laggard(survey);
	}
	stretch->last = !laggard;
	stretch->floor = laggard ? floor_of(&survey->parts[laggard]) : UINT64_MAX;
	return err;
}

void psym_part_scheduler_scan(struct psym_part_scheduler *survey,
			      struct psym_scanned_chunk *stretch)
{
	struct psym_source *first = source_at(survey, 0);
	stretch->err = first->ended ? scan_threads(survey, stretch) :
				      psym_scan_step(survey->scanner, first, stretch);
	// A round in one file says nothing of the others.
	if (survey->container->parts.count > 1)
		stretch->ends_round = false;
	if (stretch->err)
		stretch->last = true;
}

void psym_part_scheduler_free(struct psym_part_scheduler *survey)
{
	for (size_t i = 0; survey->parts && i < survey->container->parts.count; i++)
		vector_free(&survey->parts[i].floors);
	free(take_ptr(survey->parts));
}
