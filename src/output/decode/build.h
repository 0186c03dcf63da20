// The files of the kernel that wrote a log: vmlinux and modules, each found when a line needs it.
// A log has no addresses, so only its release, build ids and the sizes of functions can check them.
#pragma once

#include "object/file_object.h"
#include "output/decode/log_line.h"

struct psym_kernel_build;

// Without `kernel`, it is the vmlinux that the options name, or else the running kernel. `options`
// and `diag` must outlive it.
struct psym_error *psym_kernel_build_create(const struct psym_store_options *options,
					    const struct psym_diag *diag,
					    const struct psym_log_kernel *kernel,
					    struct psym_kernel_build **ret);
void psym_kernel_build_destroy(struct psym_kernel_build *build);

// `kernel` may be NULL, as above.
bool psym_kernel_build_is(const struct psym_kernel_build *build,
			  const struct psym_log_kernel *kernel);

enum psym_place_status {
	PSYM_PLACE_FOUND,
	PSYM_PLACE_UNCERTAIN, // it fits, but an earlier place did not fit the same file
	PSYM_PLACE_NO_FILE, // which has been warned of
	PSYM_PLACE_OTHER_BUILD,
	PSYM_PLACE_NO_FUNCTION,
	PSYM_PLACE_AMBIGUOUS, // several functions have that name and size, and other lines there
};

// With either of the first two results, gives the file and the address in it that lies `offset`
// into the function.
enum psym_place_status psym_kernel_build_find(struct psym_kernel_build *build,
					      const struct psym_log_place *place, uint64_t offset,
					      struct psym_object **ret_object, uint64_t *ret_addr);

// NULL if there is none.
const struct psym_elf *psym_kernel_build_vmlinux(struct psym_kernel_build *build);

// `path` from the root of the kernel's source tree, if it lies in that.
const char *psym_kernel_build_shorten(struct psym_kernel_build *build, const char *path);
