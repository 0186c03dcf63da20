// Looks for the kernel's code that unloads modules in call chains.
#include "kernel/unloading.h"

#include "kernel/image.h"

// The system call has a prefix for each ABI, and the compiler may add a suffix such as ".cold".
static bool unloads_modules(const char *name)
{
	const char *call = strcasestr(name, "sys_delete_module");
	const char *rest = call				    ? call + strlen("sys_delete_module") :
			   starts_with(name, "free_module") ? name + strlen("free_module") :
							      NULL;
	return rest && (!*rest || *rest == '.') && !starts_with(name, "__pfx_") &&
	       !starts_with(name, "_eil_addr_");
}

static bool add_function(void *context, const struct psym_symbol *symbol)
{
	struct psym_unloading *unloading = context;
	if (!unloads_modules(symbol->name))
		return true;
	uint64_t end = max_u64(unloading->start + unloading->size, symbol->end);
	unloading->start = unloading->count ? min_u64(unloading->start, symbol->start) :
					      symbol->start;
	unloading->size = end - unloading->start;
	unloading->functions[unloading->count++] = *symbol;
	return unloading->count < ARRAY_SIZE(unloading->functions);
}

static bool holds(const struct psym_unloading *unloading, uint64_t addr)
{
	if (likely(addr - unloading->start >= unloading->size))
		return false;
	for (size_t i = 0; i < unloading->count; i++)
		if (addr >= unloading->functions[i].start && addr < unloading->functions[i].end)
			return true;
	return false;
}

bool psym_unloading_shown_by(struct psym_unloading *unloading, struct psym_object *image,
			     const struct psym_sample *sample)
{
	if (unlikely(!unloading->ready)) {
		psym_image_each_function_with(image, "e_module", add_function, unloading);
		unloading->ready = true;
	}
	for (size_t i = 0; i < sample->chain.count; i++) {
		uint64_t addr = word_at(&sample->chain, i);
		if (addr == PERF_CONTEXT_USER)
			break;
		if (holds(unloading, addr))
			return true;
	}
	return holds(unloading, sample->ip);
}
