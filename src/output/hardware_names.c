// Names registers, kinds of branch and sizes of pages.
#include "output/hardware_names.h"

#include <elf.h>

enum { BRANCH_EXTENDED = 15 };

const char *psym_register_name(const struct psym_arch *arch, size_t number)
{
	return (number < arch->register_count ? arch->register_names[number] : NULL) ?: "unknown";
}

const char *psym_branch_type_name(const struct psym_branch *branch, const struct psym_arch *arch)
{
	static const char *const types[] = {
		"",	  "COND",      "UNCOND",   "IND",  "CALL", "IND_CALL", "RET",	"SYSCALL",
		"SYSRET", "COND_CALL", "COND_RET", "ERET", "IRQ",  "SERROR",   "NO_TX",
	};
	static const char *const extended[][2] = {
		{ "FAULT_ALGN", "FAULT_ALGN" },	  { "FAULT_DATA", "FAULT_DATA" },
		{ "FAULT_INST", "FAULT_INST" },	  { "ARCH_1", "ARM64_FIQ" },
		{ "ARCH_2", "ARM64_DEBUG_HALT" }, { "ARCH_3", "ARM64_DEBUG_EXIT" },
		{ "ARCH_4", "ARM64_DEBUG_INST" }, { "ARCH_5", "ARM64_DEBUG_DATA" },
	};
	if (branch->type != BRANCH_EXTENDED)
		return types[branch->type];
	return branch->new_type < ARRAY_SIZE(extended) ?
		       extended[branch->new_type][arch->machine == EM_AARCH64] :
		       "";
}

const char *psym_branch_speculation_name(const struct psym_branch *branch)
{
	static const char *const names[] = { NULL, "SPEC_WRONG_PATH", "NON_SPEC_CORRECT_PATH",
					     "SPEC_CORRECT_PATH" };
	return names[branch->speculation];
}

void psym_print_page_size(struct psym_buf *out, uint64_t size)
{
	const char *unit = "BKMG";
	if (!size) {
		buf_string(out, "N/A");
		return;
	}
	for (; size >= 1024 && unit[1]; unit++)
		size /= 1024;
	psym_buf_unsigned(out, size, 0);
	buf_char(out, *unit);
}
