// Examines a session, and prints the result.
#include "output/doctor/doctor.h"

#include "output/doctor/checkup.h"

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
