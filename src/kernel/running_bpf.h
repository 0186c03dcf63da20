// The BPF programs of the running kernel, in the form that a recording stores them in. The kernel
// shows them only to CAP_SYS_ADMIN.
#pragma once

#include "base/buf.h"

// The next id in use after `*id`, which starts at 0. False at the end.
bool psym_running_bpf_next(uint32_t *id);

// Append an entry of PERF_FEATURE_BPF_PROG_INFO, or a BTF's bytes. They append nothing and return
// false if there is none with that id, or if `out` has failed.
bool psym_running_bpf_program(uint32_t id, struct psym_buf *out);
bool psym_running_btf(uint32_t id, struct psym_buf *out);
