// Which CPUs share a core, a die and a socket, from sysfs.
#pragma once

#include "base/buf.h"
#include "base/error.h"

// The contents of PERF_FEATURE_CPU_TOPOLOGY, for CPUs 0 to `cpu_count` - 1.
struct psym_error *psym_describe_topology(unsigned int cpu_count, struct psym_buf *out);
