// What one line of a kernel's log says, whatever was put before it by dmesg, syslog or mail.
//
//	[  579.97] RIP: 0010:wp512_update+0x108/0x1b0 [wp512 1f2e...]     a place
//	[  579.96] CPU: 0 PID: 156 Comm: dd Not tainted 6.12.117 #1 ...   a release
//	[  579.97] Code: 48 89 fa <5b> c3                                 the code around a fault
//
// Texts point into the line.
#pragma once

#include "base/build_id.h"
#include "base/text.h"

struct psym_log_place {
	struct psym_text whole; // from the function's name to the end of the module's brackets
	struct psym_text function, module; // `module` is empty for the image
	uint64_t offset, size; // `size` is 0 if the log has none
	struct psym_build_id module_id;
	bool interrupted; // the instruction itself, and not a return address
};

// Finds the first place in `line` that starts at or after `from`.
bool psym_log_next_place(struct psym_text line, const char *from, struct psym_log_place *ret);

struct psym_log_kernel {
	struct psym_text release;
	struct psym_build_id id; // with CONFIG_STACKTRACE_BUILD_ID
};

// From the banner of a boot, or the head of a stack dump.
bool psym_log_kernel(struct psym_text line, struct psym_log_kernel *ret);

// The EM_* that the line's name for the program counter shows, or EM_NONE.
uint16_t psym_log_machine(struct psym_text line);

// The kernel prints code in units of 1, 2 or 4 bytes, each as a number.
struct psym_log_code {
	uint32_t units[128];
	size_t count;
	size_t fault; // the unit in brackets
	unsigned int unit_size;
	bool in_parentheses; // as ARM and RISC-V mark it; else in angle brackets
	const char *start; // of the word "Code:"
};

bool psym_log_code(struct psym_text line, struct psym_log_code *ret);
