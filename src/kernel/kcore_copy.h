// Saves a kernel's code, so that it can be annotated later or elsewhere.
#pragma once

#include "base/error.h"

// Writes kcore, kallsyms and modules into the existing folder `target_dir`, in a form that perf
// reads. The last two are taken from beside `kcore_path`. The copy of kcore holds only the code of
// the image, of modules and of BPF programs. After a failure, the caller removes the folder.
struct psym_error *psym_kcore_copy(const char *kcore_path, const char *target_dir);
