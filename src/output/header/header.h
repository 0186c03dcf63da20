// --header, for `script` and `report`: what a recording says about itself, as perf prints it.
// Thread-safe.
#pragma once

#include "base/buf.h"
#include "perfdata/format/header.h"
#include "perfdata/format/tracing.h"

// `verbose` is -I.
void psym_print_header(struct psym_buf *out, const struct psym_header *header, bool verbose);

// One feature, which need not be the header's own.
void psym_print_feature(struct psym_buf *out, const struct psym_header *header,
			enum psym_feature number, struct psym_span bytes);

// The members of a perf_event_attr that are set, each as ", name", `equals` and its value.
// `tracing`, which may be empty, names a tracepoint.
void psym_print_attr(struct psym_buf *out, const struct psym_header *header,
		     const struct psym_tracing *tracing, struct psym_span attr, const char *equals);
