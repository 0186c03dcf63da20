// Opens a shared library, and fills a table of its functions.
#include "base/dynlib.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>

static bool import_all(void *library, const struct psym_import *imports, size_t count,
		       void *functions)
{
	for (size_t i = 0; i < count; i++) {
		void *function = dlsym(library, imports[i].name);
		if (!function)
			return false;
		memcpy((char *)functions + imports[i].offset, &function, sizeof(function));
	}
	return true;
}

// The loader keeps an errno of its own for its system calls, and tells of those only in words.
static bool is_want_of_memory(const char *complaint)
{
	return errno == ENOMEM || strstr(complaint, "memory") || strstr(complaint, "failed to map");
}

struct psym_error *psym_dynlib_load(const char *const *names, const char *package,
				    const struct psym_import *imports, size_t count,
				    void *functions)
{
	for (const char *const *name = names; *name; name++) {
		errno = 0;
		void *library = dlopen(*name, RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
		if (!library && is_want_of_memory(dlerror()))
			return psym_out_of_memory();
		if (!library)
			continue;
		bool complete = import_all(library, imports, count, functions);
		dlclose(library);
		if (complete)
			return NULL;
	}
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "cannot load %s: install the package %s", names[0],
			   package);
}

struct psym_error *psym_llvm_load(int oldest, const struct psym_import *imports, size_t count,
				  void *functions, struct psym_llvm *ret)
{
	enum { NEWEST = 40 };
	static const char *const patterns[] = { "libLLVM.so.%d.1", "libLLVM-%d.so.1",
						"libLLVM-%d.so" };
	for (ret->version = NEWEST; ret->version >= oldest; ret->version--) {
		for (size_t i = 0; i < ARRAY_SIZE(patterns); i++) {
			snprintf(ret->library, sizeof(ret->library), patterns[i], ret->version);
			const char *names[] = { ret->library, NULL };
			struct psym_error *err =
				psym_dynlib_load(names, "llvm", imports, count, functions);
			if (!err || err->code == PSYM_ERROR_MEMORY)
				return err;
			psym_error_free(err);
		}
	}
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "cannot load libLLVM %d or later", oldest);
}
