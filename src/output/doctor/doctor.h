// `doctor`: how far to trust a profile, and how to mend what it lacks.
#pragma once

#include "output/doctor/checkup.h"

// `every_path` lists all the paths that were tried, however many, as JSON always does.
void psym_doctor_print_text(const struct psym_checkup *checkup, bool every_path,
			    struct psym_buf *out);
void psym_doctor_print_json(const struct psym_checkup *checkup, struct psym_buf *out);
