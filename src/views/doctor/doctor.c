#include "views/doctor/doctor.h"

#include "views/doctor/checkup.h"

// The kernel's limit, as a record's size has 16 bits.
enum { LARGEST_COPY = 65528 };

uint64_t psym_better_copy_size(const struct psym_run_stats *stats)
{
	if (stats->copy_size >= LARGEST_COPY)
		return 0;
	// All that is known is where the next frame lay, so leave room for more.
	uint64_t size = 2 * max_u64(stats->copy_size, 1024);
	while (size < min_u64(stats->copy_needed, LARGEST_COPY))
		size *= 2;
	return min_u64(size, LARGEST_COPY);
}

struct psym_error *psym_view_doctor(struct psym_session *session,
				    const struct psym_doctor_options *options,
				    const struct psym_sink *sink)
{
	CLEANUP(psym_checkup_free) struct checkup checkup = { 0 };
	struct psym_error *err = psym_checkup_run(session, &checkup);
	if (err)
		return err;
	AUTO_BUF out = { 0 };
	if (options->json)
		psym_checkup_print_json(&checkup, &out);
	else
		psym_checkup_print_text(&checkup, options->every_path, &out);
	return psym_sink_flush(sink, &out);
}
