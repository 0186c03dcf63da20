// Names of generated code that stay the same in another checkout and at another tier.
//
// A runtime's name for a function tells how far it was compiled, and where its source lies:
//
//	JS:*busy /home/a/old/src/a.js:7:14     JS:~busy /ci/new/src/a.js:9:14     both: JS:busy a.js
//
// The tier always goes. Of the path and the position, as little is kept as still tells apart the
// functions of each recording.
#pragma once

#include "model/profile.h"

// Sets `names[id]` for each of the profile's functions that was generated, to a string of
// `strings`. False without memory.
MUST_CHECK bool psym_stable_jit_names(const struct psym_profile *profile,
				      struct psym_intern *strings, const char **names);
