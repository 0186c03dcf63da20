// How much of a build an ELF file holds. Files with one build id can differ in that.
#pragma once

#include "elf/elf.h"

// Where distributions install debug files.
#define PSYM_DEBUG_FOLDER "/usr/lib/debug"

enum psym_richness { PSYM_STRIPPED, PSYM_HAS_SYMBOLS, PSYM_HAS_DWARF };

enum psym_richness psym_elf_richness(const struct psym_elf *elf);

// A debug file keeps the headers of its program's code, but not the bytes.
bool psym_elf_lacks_its_code(const struct psym_elf *elf);

// Its build id with the bytes past the 20 that perf keeps. Debug files are filed under all of them.
struct psym_span psym_elf_whole_id(const struct psym_elf *elf);

// Whether two files of one build id have their code at the same addresses, unless the first was
// rebased. An id can be set by
// hand, and then stands for many builds.
bool psym_elf_same_text(const struct psym_elf *a, const struct psym_elf *b);

// A build id comes early in a file, so one that has lost its end may still show it.
bool psym_elf_is_cut_short(const struct psym_elf *elf);
