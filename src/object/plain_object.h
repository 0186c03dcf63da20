// Memory that has a name and no symbols, such as "[stack]".
#pragma once

#include "object/object.h"

// Copies `name`. NULL without memory.
struct psym_object *psym_plain_object_create(const char *name);
