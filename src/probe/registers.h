// What the kernel's probe events call each architecture's registers.
#pragma once

#include "base/util.h"

enum { PSYM_PROBE_REGISTERS = 32, PSYM_MAX_REGISTER_PARAMETERS = 8 };

struct psym_probe_registers {
	uint16_t machine; // EM_*
	uint8_t word_size;
	const char *names[PSYM_PROBE_REGISTERS]; // by DWARF number; NULL if a probe cannot read it

	// The registers in which the kernel's own functions take their first parameters.
	uint8_t parameters[PSYM_MAX_REGISTER_PARAMETERS];
	uint8_t parameter_count;
};

// NULL for an architecture that is not known.
const struct psym_probe_registers *psym_probe_registers_of(uint16_t machine);

// NULL if a probe cannot read it.
static inline const char *probe_register_name(const struct psym_probe_registers *registers,
					      uint64_t number)
{
	return registers && number < PSYM_PROBE_REGISTERS ? registers->names[number] : NULL;
}
