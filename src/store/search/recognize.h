// Tells whether a file is of the kind that was sought. A path in a recording or in debug data can
// name any file, and what a search takes goes into an archive.
#pragma once

#include "store/search/log.h"

// For the roles that are not ELF files. The error says what the file lacks, after `path`.
struct psym_error *psym_recognize(enum psym_role role, struct psym_span bytes, const char *path);

// Any text could be source code, so the name must tell a program from a key or a password file.
// `real_path` has no links in it.
bool psym_is_named_like_source(const char *real_path);
