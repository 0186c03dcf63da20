// Runs a fuzz target on every file in a folder, without libFuzzer.
#include <glob.h>
#include <stdio.h>

#include "base/file.h"
#include "fuzz/fuzz.h"

static bool replay(const char *path)
{
	AUTO_FILE file = { 0 };
	CLEANUP(psym_error_free_guard) struct psym_error *err = psym_file_load(path, &file);
	// A copy of the exact size lets AddressSanitizer see a read past the end.
	AUTO_FREE uint8_t *copy = err ? NULL : malloc(file.bytes.size);
	if (!copy)
		return false;
	memcpy(copy, file.bytes.data, file.bytes.size);
	LLVMFuzzerTestOneInput(copy, file.bytes.size);
	return true;
}

int main(int argc, char **argv)
{
	AUTO_FREE char *pattern = argc == 2 ? psym_format("%s/*", argv[1]) : NULL;
	glob_t found;
	if (!pattern || glob(pattern, 0, NULL, &found)) {
		fputs("usage: TARGET FOLDER, with at least one input in the folder\n", stderr);
		return 2;
	}
	bool good = true;
	for (size_t i = 0; good && i < found.gl_pathc; i++) {
		fprintf(stderr, "%s\n", found.gl_pathv[i]);
		good = replay(found.gl_pathv[i]);
	}
	globfree(&found);
	return !good;
}
