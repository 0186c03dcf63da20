// Skims a file for the maps of the kernel and its modules, if samples come before them.
#include "machine/late_kernel.h"

#include "kernel/facts.h"

struct search {
	struct psym_machine *machine;
	const struct psym_header *header;
	bool saw_sample, found;
	struct psym_error *err;
};

static bool is_image(const struct psym_header *header, const struct psym_record *record)
{
	struct psym_mmap mmap;
	return psym_decode_mmap(header, record, &mmap) && starts_with(mmap.path, PSYM_KERNEL_NAME);
}

// The description is the image's map and those of the modules, with no sample between them.
static bool take_description(void *context, const struct psym_record *record)
{
	struct search *search = context;
	if (record->type == PERF_RECORD_SAMPLE) {
		search->saw_sample = true;
		return !search->found;
	}
	if ((record->type != PERF_RECORD_MMAP && record->type != PERF_RECORD_MMAP2) ||
	    record_cpumode(record) != PERF_CPUMODE_KERNEL)
		return true;
	if (!search->found && !is_image(search->header, record))
		return true;
	if (!search->saw_sample)
		return false;
	search->found = true;
	search->err = psym_machine_apply(search->machine, record);
	return !search->err;
}

// The modules are those of the end, so an unloading casts doubt on the samples before it.
static bool watch_sample(void *kernel, const struct psym_record *record)
{
	return record->type != PERF_RECORD_SAMPLE || !psym_kernel_watch_sample(kernel, record);
}

static bool samples_the_kernel(const struct psym_header *header)
{
	vector_for_each(event, &header->events)
		if (!(*event)->exclude_kernel)
			return true;
	return false;
}

struct psym_error *psym_machine_fetch_late_kernel(struct psym_machine *machine,
						  struct psym_reader *reader)
{
	struct search search = { machine, psym_reader_header(reader) };
	if (!samples_the_kernel(search.header))
		return NULL;
	struct psym_error *err = psym_reader_skim(reader, take_description, &search);
	if (err) {
		psym_error_free(search.err);
		return err;
	}
	if (search.err || !search.found)
		return search.err;
	psym_kernel_start_sampling(psym_machine_kernel(machine));
	return psym_reader_skim(reader, watch_sample, psym_machine_kernel(machine));
}
