// A library in a zip file, by its offset and by its name.
#include <assert.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "elf/tables.h"
#include "elf/zip.h"
#include "fuzz/fuzz.h"

static void open_library(const char *path, const char *mapped_as, uint64_t offset, size_t size)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	psym_error_free(psym_elf_open_mapped(path, mapped_as, offset, NULL, &elf));
	if (!elf)
		return;
	assert(!elf->is_in_zip || elf->bytes.size == size);
	struct psym_symbol_section table = psym_symbol_section_by_type(elf, SHT_DYNSYM);
	for (size_t i = 0; i < table.count; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		assert(strlen(raw_symbol_name(&table, &symbol)) <= table.strings.size);
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int fd = memfd_create("input", MFD_CLOEXEC);
	ssize_t written = write(fd, data, size);
	assert(written == (ssize_t)size);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	open_library(path, "base.apk", 4096, size);
	open_library(path, "base.apk", size, size);
	open_library(path, "base.apk!/lib.so", 0, size);
	return 0;
}
