// Keeps the code, lines and BTF of the BPF programs that ran, as perf's two features hold them.
#pragma once

#include "base/buf.h"
#include "base/table.h"
#include "perfdata/write/writer.h"

// All zeros is an empty one.
struct psym_bpf_log {
	struct psym_buf programs, btfs; // entries, without their count
	struct psym_table program_ids, btf_ids;
	struct psym_table sizes; // from a function's address to the size of its code
	bool full;
};

// Passes over a program that is gone or may not be read. `diag` hears when the log is full.
struct psym_error *psym_bpf_log_add(struct psym_bpf_log *log, uint32_t id,
				    const struct psym_diag *diag);
struct psym_error *psym_bpf_log_write(const struct psym_bpf_log *log, struct psym_writer *writer);
void psym_bpf_log_free(struct psym_bpf_log *log);
