// Finds the address, function and file that each listed probe is on.
#include "probe/locate.h"

#include "base/sort.h"

// A probe on a function's first instruction may be moved past its landing pad (x86), or to its
// local entry and the call to ftrace (ppc64).
enum { MAX_ENTRY_SHIFT = 16 };

struct locator {
	struct psym_probe_files *files;
	struct psym_table kernel_addrs; // from the hash of a name in kallsyms
	bool out_of_memory;
};

static void name_from_binary(struct psym_probe_site *site)
{
	struct psym_symbol_match match;
	if (psym_providers_symbol(psym_file_object_providers(site->binary), site->elf_addr,
				  &match)) {
		site->symbol = match.symbol.name;
		site->offset = site->elf_addr - match.symbol.start;
	}
}

static void locate_in_program(struct psym_probe_files *files, struct psym_probe_site *site)
{
	struct psym_object *binary = psym_probe_program(files, site->object);
	if (binary &&
	    psym_elf_offset_to_addr(psym_file_object_elf(binary), site->offset, &site->elf_addr)) {
		site->binary = binary;
		name_from_binary(site);
	}
}

static void locate_without_kallsyms(struct psym_probe_files *files, struct psym_probe_site *site)
{
	struct psym_object *binary = site->object ? psym_probe_module(files, site->object) :
						    psym_probe_vmlinux(files);
	if (binary && psym_name_index_find(psym_file_object_name_index(binary), site->symbol, 0,
					   &site->elf_addr)) {
		site->binary = binary;
		site->elf_addr += site->offset;
		name_from_binary(site);
	}
}

static bool name_from_kallsyms(struct psym_kallsyms *kallsyms, struct psym_kallsyms_part *part,
			       struct psym_probe_site *site)
{
	struct psym_symbol symbol;
	if (!psym_kallsyms_find(kallsyms, part, site->addr, &symbol))
		return false;
	site->object = part->name;
	site->symbol = symbol.name;
	site->offset = site->addr - symbol.start;
	return true;
}

// Under KASLR a running address means nothing in a debug file until the slide is taken off.
static void place_running(struct psym_probe_files *files, struct psym_probe_site *site)
{
	site->binary = psym_probe_unslide(files, site->object, site->addr, &site->elf_addr);
}

static void locate_address(struct psym_probe_files *files, struct psym_probe_site *site)
{
	struct psym_kallsyms *kallsyms = psym_probe_kallsyms(files);
	if (!kallsyms)
		return;
	bool named = name_from_kallsyms(kallsyms, &kallsyms->image, site);
	for (size_t i = 0; !named && i < kallsyms->modules.count; i++)
		named = name_from_kallsyms(kallsyms, &kallsyms->modules.data[i], site);
	if (named)
		place_running(files, site);
}

static bool index_symbol(void *context, const struct psym_symbol *symbol)
{
	struct locator *locator = context;
	uint64_t hash = hash_bytes(symbol->name, strlen(symbol->name));
	if (symbol->start && !table_number(&locator->kernel_addrs, hash))
		locator->out_of_memory |=
			!psym_table_set_number(&locator->kernel_addrs, hash, symbol->start);
	return !locator->out_of_memory;
}

// perf counts from the start of the list. For any other name, an index saves reading it each time.
static bool find_kernel_symbol(struct locator *locator, struct psym_kallsyms *kallsyms,
			       const char *name, uint64_t *ret)
{
	if (strcmp(name, "_text") != 0 && strcmp(name, "_stext") != 0) {
		if (!locator->kernel_addrs.count)
			psym_kallsyms_each(kallsyms, &kallsyms->image, index_symbol, locator);
		*ret = table_number(&locator->kernel_addrs, hash_bytes(name, strlen(name)));
		if (*ret && psym_kallsyms_has(kallsyms, &kallsyms->image, *ret, name))
			return true;
	}
	return psym_kallsyms_address(kallsyms, &kallsyms->image, name, ret);
}

// As the kernel does, a name without a module is looked for in the image and then in each module.
static struct psym_kallsyms_part *find_symbol(struct locator *locator,
					      struct psym_kallsyms *kallsyms,
					      const struct psym_probe_site *site, uint64_t *ret)
{
	if (!site->object && find_kernel_symbol(locator, kallsyms, site->symbol, ret))
		return &kallsyms->image;
	vector_for_each(part, &kallsyms->modules)
		if ((!site->object || strcmp(site->object, part->name) == 0) &&
		    psym_kallsyms_address(kallsyms, part, site->symbol, ret))
			return part;
	return NULL;
}

static void locate_symbol(struct locator *locator, struct psym_probe_site *site)
{
	struct psym_kallsyms *kallsyms = psym_probe_kallsyms(locator->files);
	uint64_t start;
	struct psym_kallsyms_part *part = kallsyms ? find_symbol(locator, kallsyms, site, &start) :
						     NULL;
	if (!part) {
		locate_without_kallsyms(locator->files, site);
		return;
	}
	site->addr = start + site->offset;
	site->object = part->name;
	name_from_kallsyms(kallsyms, part, site);
	place_running(locator->files, site);
}

// An entry of kprobes/list, under a key that a definition can work out too.
struct keyed_kprobe {
	uint64_t key;
	const struct psym_placed_kprobe *placed;
	size_t claimed; // in the first of those with one key: how many of them are explained
};

struct placed_index {
	VECTOR(struct keyed_kprobe) items;
	bool by_addr; // else by name
};

static uint64_t key_of(const struct placed_index *index, uint64_t addr, const char *symbol,
		       uint64_t offset, bool is_return)
{
	if (!index->by_addr)
		addr = (symbol ? hash_bytes(symbol, strlen(symbol)) : 0) + offset;
	return addr << 1 | is_return;
}

// Marks one more entry with that key as explained. False if none is left.
static bool claim(struct placed_index *index, uint64_t key)
{
	struct keyed_kprobe *items = index->items.data;
	size_t first = key ? count_keys_up_to(items, index->items.count, sizeof(*items), key - 1) :
			     0;
	if (first == index->items.count)
		return false;
	size_t next = first + items[first].claimed;
	if (next >= index->items.count || items[next].key != key)
		return false;
	items[first].claimed++;
	items[next].placed = NULL;
	return true;
}

static void claim_site(struct placed_index *index, const struct psym_probe_site *site)
{
	for (uint64_t shift = 0; shift <= (site->offset ? 0 : MAX_ENTRY_SHIFT); shift += 4)
		if (claim(index, key_of(index, site->addr + shift, site->symbol,
					site->offset + shift, site->probe->is_return)))
			return;
}

// The place of the entries of that kind which no definition explains, if they have only one.
static const struct psym_placed_kprobe *only_unexplained(const struct placed_index *index,
							 bool is_return)
{
	const struct keyed_kprobe *only = NULL;
	vector_for_each(item, &index->items) {
		if (!item->placed || item->placed->is_return != is_return)
			continue;
		if (only && (only->key != item->key || only->placed->addr != item->placed->addr))
			return NULL;
		only = item;
	}
	return only ? only->placed : NULL;
}

static void move_to(struct locator *locator, struct psym_probe_site *site,
		    const struct psym_placed_kprobe *placed)
{
	uint64_t shift = placed->by_ftrace && placed->offset <= MAX_ENTRY_SHIFT ? placed->offset :
										  0;
	site->hidden = !placed->addr && !placed->symbol;
	site->object = placed->module;
	site->symbol = placed->symbol;
	site->addr = placed->addr ? placed->addr - shift : 0;
	site->offset = placed->symbol ? placed->offset - shift : site->addr;
	// The name alone will not do: it may be that of several static functions.
	if (site->addr)
		locate_address(locator->files, site);
}

// Other users of kprobes, such as BPF programs, are in the list too, and can make it ambiguous.
static void recover_hidden(struct locator *locator, const struct psym_probes *probes,
			   struct psym_probe_site *sites)
{
	struct placed_index index = {
		.by_addr = probes->placed.data[0].addr && psym_probe_kallsyms(locator->files),
	};
	vector_for_each(placed, &probes->placed) {
		uint64_t key = key_of(&index, placed->addr, placed->symbol, placed->offset,
				      placed->is_return);
		locator->out_of_memory |=
			!vector_push(&index.items, (struct keyed_kprobe){ key, placed });
	}
	locator->out_of_memory |=
		!psym_sort_by_key(index.items.data, index.items.count, sizeof(struct keyed_kprobe));
	for (size_t i = 0; i < probes->defined.count; i++)
		if (sites[i].probe->kind == PSYM_KPROBE && !sites[i].hidden)
			claim_site(&index, &sites[i]);
	const struct psym_placed_kprobe *left[] = { only_unexplained(&index, false),
						    only_unexplained(&index, true) };
	for (size_t i = 0; i < probes->defined.count; i++)
		if (sites[i].hidden && left[sites[i].probe->is_return])
			move_to(locator, &sites[i], left[sites[i].probe->is_return]);
	vector_free(&index.items);
}

bool psym_probes_locate(struct psym_probe_files *files, const struct psym_probes *probes,
			struct psym_probe_site *sites)
{
	struct locator locator = { files };
	bool any_hidden = false;
	for (size_t i = 0; i < probes->defined.count; i++) {
		const struct psym_probe *probe = &probes->defined.data[i];
		struct psym_probe_site *site = &sites[i];
		*site = (struct psym_probe_site){ probe, probe->object, probe->symbol,
						  probe->offset };
		if (probe->kind == PSYM_TRACEPOINT_PROBE)
			continue;
		if (probe->kind == PSYM_UPROBE) {
			locate_in_program(files, site);
		} else if (probe->symbol) {
			locate_symbol(&locator, site);
		} else if (probe->offset > UINT32_MAX) {
			site->addr = probe->offset;
			locate_address(files, site);
		} else { // the hash that the kernel prints for a pointer has 32 bits
			any_hidden = site->hidden = true;
		}
	}
	if (any_hidden && probes->placed.count)
		recover_hidden(&locator, probes, sites);
	psym_table_free(&locator.kernel_addrs);
	return !locator.out_of_memory;
}
