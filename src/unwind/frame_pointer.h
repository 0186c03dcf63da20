// Whether a frame pointer is that of the function that the walk stands in.
//
// Code that sets up no frame pointer, or is in its prologue or epilogue, leaves a caller's in the
// register. Its record is sound, but following it skips that caller:
//
//	record of `mid`    | return into top |
//	           fp ---> | top's fp        |
//	                   | ...             |
//	                   | return into mid |  <- the evidence
//	frame of `bare`    | saved registers |
//	           sp ---> | ...             |
//
// The return address into the skipped caller must then lie between the stack pointer and the
// record, or in a register. Dead ones lie there too, and where the two cannot be told apart the
// answer is no.
#pragma once

#include "machine/resolver.h"
#include "unwind/step.h"

// `callee` stands at `at`, and its record leads to `caller`.
bool psym_owns_frame_pointer(struct psym_resolver *resolver, const struct psym_arch *arch,
			     struct psym_stopped_task *callee, const struct psym_activation *at,
			     const struct psym_activation *caller);
