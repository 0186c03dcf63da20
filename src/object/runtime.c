// The names of runtimes' programs and libraries.
#include "object/runtime.h"

#include <ctype.h>

#include "base/util.h"

enum psym_runtime psym_runtime_of(const char *path)
{
	static const struct {
		const char *stem;
		enum psym_runtime runtime;
	} files[] = {
		{ "jvm", PSYM_RUNTIME_JAVA },	    { "node", PSYM_RUNTIME_NODE },
		{ "nodejs", PSYM_RUNTIME_NODE },    { "python", PSYM_RUNTIME_PYTHON },
		{ "coreclr", PSYM_RUNTIME_DOTNET }, { "beam", PSYM_RUNTIME_ERLANG },
		{ "ruby", PSYM_RUNTIME_RUBY },
	};
	const char *name = base_name(path);
	if (starts_with(name, "lib"))
		name += strlen("lib");
	// A version or a suffix may follow, as in python3.12 and libjvm.so, but no other word.
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		if (!starts_with(name, files[i].stem))
			continue;
		unsigned char next = (unsigned char)name[strlen(files[i].stem)];
		if (!isalpha(next) && next != '_')
			return files[i].runtime;
	}
	return PSYM_RUNTIME_UNKNOWN;
}
