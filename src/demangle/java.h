// Java methods as perf's JVMTI agent names them: a class's signature, a name and a descriptor.
#pragma once

#include "base/buf.h"

// Appends "a.B.run(int[])" for "La/B;run([I)V". For any other shape it appends nothing, and
// returns false.
bool psym_demangle_java(struct psym_buf *out, const char *name);
