// perf's names for what the processor reports.
#pragma once

#include "base/buf.h"
#include "perfdata/format/sample.h"

// By perf's number. "unknown" if it has no name.
const char *psym_register_name(const struct psym_arch *arch, size_t number);

// "" if it was not recorded.
const char *psym_branch_type_name(const struct psym_branch *branch, const struct psym_arch *arch);

// NULL if it was not recorded.
const char *psym_branch_speculation_name(const struct psym_branch *branch);

// "4K", or "N/A" for 0.
void psym_print_page_size(struct psym_buf *out, uint64_t size);
