// --header, for `script` and `report`: what a recording says about itself, as perf prints it.
// Thread-safe.
#pragma once

#include "base/buf.h"
#include "perfdata/format/header.h"

// `verbose` is -I.
void psym_print_header(struct psym_buf *out, const struct psym_header *header, bool verbose);

// The members of a perf_event_attr that are set, each as ", name = value".
void psym_print_attr(struct psym_buf *out, const struct psym_header *header, struct psym_span attr);
