// The language runtimes that generate code, known by the files that a process maps.
#pragma once

enum psym_runtime {
	PSYM_RUNTIME_UNKNOWN,
	PSYM_RUNTIME_JAVA,
	PSYM_RUNTIME_NODE,
	PSYM_RUNTIME_PYTHON,
	PSYM_RUNTIME_DOTNET,
	PSYM_RUNTIME_ERLANG,
	PSYM_RUNTIME_RUBY,
	PSYM_RUNTIME_COUNT,
};

// The runtime whose program or library is at `path`.
enum psym_runtime psym_runtime_of(const char *path);
