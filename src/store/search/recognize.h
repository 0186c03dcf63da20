// Tells by its contents whether a file is of the kind that was sought. A path in a recording can
// name any file, and what a search takes goes into an archive.
#pragma once

#include "store/search/log.h"

// For the roles that are not ELF files. The error says what the file lacks, after `path`.
struct psym_error *psym_recognize(enum psym_role role, struct psym_span bytes, const char *path);
