// Gathers the facts from a header and map records, or from the running system.
#include "kernel/facts.h"

#include "store/search/host.h"
#include "store/search/loaded_module.h"

static unsigned int parse_version(const char *release)
{
	if (!release)
		return 0;
	char *rest;
	unsigned long major = strtoul(release, &rest, 10);
	unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : 0;
	return linux_version(major & 0xffff, minor & 0xffff);
}

// The table names the kernel by its vmlinux if the recorder found one.
static struct psym_build_id listed_kernel_id(const struct psym_header *header)
{
	vector_for_each(entry, &header->build_ids)
		if (entry->cpumode == PERF_CPUMODE_KERNEL &&
		    (starts_with(entry->path, PSYM_KERNEL_NAME) ||
		     starts_with(base_name(entry->path), "vmlinux")))
			return entry->id;
	return (struct psym_build_id){ 0 };
}

// A vmlinux of the running build describes the running kernel. Any other stands alone, at the
// addresses that it was linked for.
static void init_unrecorded(struct psym_kernel_facts *facts,
			    const struct psym_store_options *options)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *vmlinux = NULL;
	// The search for it reports a failure.
	if (options->vmlinux)
		psym_ignore_error(psym_store_diag(facts->store),
				  psym_elf_open(options->vmlinux, NULL, &vmlinux));
	struct psym_build_id running = psym_host_kernel_id();
	if (!options->kallsyms && (!vmlinux || build_id_equal(&vmlinux->build_id, &running))) {
		facts->kind = PSYM_KERNEL_RUNNING;
		facts->arch = psym_arch_host();
		facts->build_id = running;
		return;
	}
	facts->kind = PSYM_KERNEL_DESCRIBED;
	if (vmlinux) {
		facts->arch = psym_arch_by_elf(vmlinux->machine, vmlinux->word_size);
		facts->build_id = vmlinux->build_id;
	}
}

bool psym_kernel_facts_list_modules(struct psym_kernel_facts *facts)
{
	if (!facts->header)
		return true;
	vector_for_each(entry, &facts->header->build_ids) {
		if (entry->cpumode != PERF_CPUMODE_KERNEL)
			continue;
		AUTO_FREE char *name = psym_module_name(entry->path);
		uint32_t id = name ? psym_intern(&facts->strings, name, strlen(name)) : PSYM_NO_ID;
		if (id == PSYM_NO_ID || !psym_table_set_pointer(&facts->listed_modules, id, entry))
			return false;
	}
	return true;
}

void psym_kernel_facts_init(struct psym_kernel_facts *facts, struct psym_store *store,
			    const struct psym_header *header)
{
	*facts = (struct psym_kernel_facts){
		.store = store,
		.header = header,
		.named_vmlinux = psym_store_options(store)->vmlinux,
	};
	if (!header) {
		init_unrecorded(facts, psym_store_options(store));
		return;
	}
	facts->arch = header->arch;
	facts->version = parse_version(header->os_release);
	facts->build_id = listed_kernel_id(header);
	facts->may_be_this_boot = psym_host_is_this_boot(psym_store_origin(store));
}

void psym_kernel_facts_free(struct psym_kernel_facts *facts)
{
	vector_free(&facts->modules);
	psym_intern_free(&facts->strings);
	psym_table_free(&facts->listed_modules);
}

bool psym_kernel_facts_set_image(struct psym_kernel_facts *facts, const struct psym_mmap *mmap)
{
	facts->has_map = true;
	facts->start = mmap->start;
	facts->end = add_saturated(mmap->start, mmap->size);
	if (mmap->build_id.size)
		facts->build_id = mmap->build_id;

	const char *symbol = mmap->path + strlen(PSYM_KERNEL_NAME);
	facts->reference = NULL;
	facts->reference_addr = mmap->offset;
	if (!mmap->offset || !*symbol)
		return true;
	// Old versions of perf start the map at zero, or at the distance that KASLR moved it.
	if (mmap->offset > facts->start && mmap->offset < facts->end)
		facts->start = max_u64(facts->start, mmap->offset & ~(uint64_t)4095);
	facts->reference = psym_intern_string(&facts->strings, symbol);
	return facts->reference;
}

char *psym_module_name(const char *path)
{
	const char *start = *path == '[' ? path + 1 : base_name(path);
	const char *end = *path == '[' ? strchr(start, ']') : strstr(start, ".ko");
	char *name = strndup(start, end ? (size_t)(end - start) : strlen(start));
	for (char *dash = name; dash && (dash = strchr(dash, '-'));)
		*dash = '_';
	return name;
}

void psym_kernel_facts_identify(const struct psym_kernel_facts *facts, const char *module_name,
				struct psym_identity *identity)
{
	if (facts->kind == PSYM_KERNEL_RUNNING)
		psym_ignore_error(psym_store_diag(facts->store),
				  psym_loaded_module_id(module_name, &identity->build_id));
	uint32_t id = psym_intern_find(&facts->strings, module_name, strlen(module_name));
	const struct psym_listed_id *entry = table_pointer(&facts->listed_modules, id);
	if (entry) {
		identity->path = entry->path;
		identity->build_id = entry->id;
	}
}
