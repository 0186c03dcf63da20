// The input is a kallsyms, a module list and a kcore all at once. As kallsyms it also describes a
// kernel, whose address space must come out in order.
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include "fuzz/fuzz.h"
#include "kernel/kernel.h"
#include "symbols/kallsyms.h"
#include "symbols/kcore.h"
#include "symbols/module_list.h"

static void check(bool holds)
{
	if (!holds)
		abort();
}

struct walk {
	struct psym_kallsyms *kallsyms;
	struct psym_kallsyms_part *part;
	uint64_t end;
};

static bool check_symbol(void *context, const struct psym_symbol *symbol)
{
	struct walk *walk = context;
	check(symbol->start >= walk->end);
	walk->end = max_u64(symbol->start, symbol->end);
	struct psym_symbol found;
	check(symbol->start >= symbol->end ||
	      (psym_kallsyms_find(walk->kallsyms, walk->part, symbol->end - 1, &found) &&
	       found.start == symbol->start && found.name == symbol->name));
	return true;
}

// Returns whether it has symbols.
static bool try_kallsyms(struct psym_span text)
{
	CLEANUP(psym_kallsyms_close_guard) struct psym_kallsyms *kallsyms = NULL;
	check(!psym_kallsyms_open_memory(text, text.size & 1, &kallsyms));
	psym_kallsyms_each(kallsyms, &kallsyms->image, check_symbol,
			   &(struct walk){ kallsyms, &kallsyms->image });
	vector_for_each(part, &kallsyms->modules)
		psym_kallsyms_each(kallsyms, part, check_symbol, &(struct walk){ kallsyms, part });
	return kallsyms->image.first || kallsyms->modules.count;
}

static void try_kcore(const char *path)
{
	CLEANUP(psym_kcore_close_guard) struct psym_kcore *kcore = NULL;
	psym_error_free(psym_kcore_open(path, &kcore));
	for (size_t i = 0; kcore && i < kcore->segments.count; i++) {
		uint8_t last;
		check(!psym_kcore_read(kcore, kcore->segments.data[i].end - 1, &last, 1));
	}
}

static void try_kernel(const char *path)
{
	struct psym_store_options options = { .kallsyms = path,
					      .buildid_dir = path,
					      .symfs = path };
	struct psym_diag diag = { 0 };
	struct psym_space_pool pool = { 0 };
	struct psym_store *store;
	struct psym_kernel *kernel;
	check(!psym_store_create(&options, &diag, &store));
	check(!psym_kernel_create_running(store, &pool, &kernel));
	const struct psym_space *space = psym_kernel_space(kernel);
	struct psym_map map;
	for (uint64_t addr = 0; psym_kernel_next_map(kernel, space, addr, &map); addr = map.end) {
		struct psym_place place = psym_kernel_locate(kernel, space, map.end - 1);
		check(map.start >= addr && place.object == map.place.object);
		struct psym_symbol symbol;
		if (status_has_name(place.object->ops->symbol(place.object, place.offset, &symbol)))
			check(symbol.start <= place.offset && place.offset < symbol.end);
	}
	psym_kernel_destroy(kernel);
	psym_space_pool_free(&pool);
	psym_store_destroy(store);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct psym_span input = { data, size };
	bool has_symbols = try_kallsyms(input);

	struct psym_module_list list = { 0 };
	check(!psym_module_list_parse(input, &list));
	psym_module_list_free(&list);

	AUTO_CLOSE int fd = memfd_create("input", 0);
	check(write(fd, data, size) == (ssize_t)size);
	char path[32];
	snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
	try_kcore(path);
	if (has_symbols)
		try_kernel(path);
	return 0;
}
