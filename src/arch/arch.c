// Finds the table of an architecture by its name in uname or its number in ELF.
#include <elf.h>
#include <fnmatch.h>
#include <sys/utsname.h>

#include "arch/tables.h"

static const struct psym_arch generic_32 = {
	.name = "unknown",
	.machine = EM_NONE,
	.word_size = 4,
	.mapping_symbols = "",
};

static const struct psym_arch generic_64 = {
	.name = "unknown",
	.machine = EM_NONE,
	.word_size = 8,
	.mapping_symbols = "",
};

// The first match counts.
static const struct {
	const char *pattern;
	const struct psym_arch *arch;
} known[] = {
	{ "x86_64", &psym_arch_x86_64 },  { "i[3-6]86", &psym_arch_i386 },
	{ "aarch64*", &psym_arch_arm64 }, { "arm64", &psym_arch_arm64 },
	{ "arm*", &psym_arch_arm },	  { "ppc64*", &psym_arch_ppc64 },
	{ "s390x", &psym_arch_s390x },	  { "riscv64", &psym_arch_riscv64 },
};

const struct psym_arch *psym_arch_by_uname(const char *machine)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (fnmatch(known[i].pattern, machine, 0) == 0)
			return known[i].arch;
	}
	return strstr(machine, "64") ? &generic_64 : &generic_32;
}

const struct psym_arch *psym_arch_by_elf(uint16_t machine, unsigned int word_size)
{
	for (size_t i = 0; i < ARRAY_SIZE(known); i++) {
		if (known[i].arch->machine == machine && known[i].arch->word_size == word_size)
			return known[i].arch;
	}
	return word_size == 4 ? &generic_32 : &generic_64;
}

const struct psym_arch *psym_arch_host(void)
{
	struct utsname host;
	return uname(&host) == 0 ? psym_arch_by_uname(host.machine) : &generic_64;
}
