// Libraries that are mapped straight from a zip file, as Android's loader does with an APK. They
// are stored without compression, and start on a page.
#pragma once

#include "elf/elf.h"

// What stands between a zip file's path and a member's name in simpleperf's maps.
#define PSYM_ZIP_SEPARATOR "!/"

// Whether the first `length` bytes of `path` end as the name of a zip file does.
bool psym_is_zip_name(const char *path, size_t length);

// As psym_elf_open(), for the file of a map. If that is a zip file, the result is the library in it
// that holds `file_offset`, and has the offsets of the whole file. But if `mapped_as` is
// "base.apk!/lib/libfoo.so", it is that member, with its own offsets.
struct psym_error *psym_elf_open_mapped(const char *path, const char *mapped_as,
					uint64_t file_offset, const struct psym_diag *diag,
					struct psym_elf **ret);
