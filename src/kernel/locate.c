// Answers what lay where. The address space is a stack of layers, each of which hides those below:
// what records have changed, the image, modules, and last what is only a rough guide.
#include "kernel/epoch.h"
#include "kernel/generated.h"
#include "kernel/image.h"
#include "kernel/module.h"
#include "kernel/program.h"

// With page-table isolation, Linux 4.15 to 4.19 on x86-64 maps its entry code once for each CPU.
#define ENTRY_AREA 0xfffffe0000000000
#define ENTRY_AREA_STRIDE 0x2c000
#define ENTRY_AREA_CPUS 8192
#define ENTRY_TRAMPOLINE_OFFSET 0x6000

// The search for what lies at `addr`. A layer that has nothing there narrows `map.end` to where it
// next has something, so that the answer of a lower layer stops there.
struct lookup {
	struct psym_kernel_epoch *epoch;
	const struct psym_space *snapshot;
	uint64_t addr;
	struct psym_map map;
};

static bool try_map(struct lookup *lookup, const struct psym_map *map)
{
	if (!map || map->end <= lookup->addr)
		return false;
	if (map->start > lookup->addr) {
		lookup->map.end = min_u64(lookup->map.end, map->start);
		return false;
	}
	lookup->map.end = min_u64(lookup->map.end, map->end);
	lookup->map.place = map_place(map, lookup->addr);
	return lookup->map.place.object;
}

static bool try_as_image(struct lookup *lookup, uint64_t start, uint64_t end)
{
	return start < end &&
	       try_map(lookup, &(struct psym_map){ start, end, { lookup->epoch->image, start } });
}

static bool try_image(struct lookup *lookup)
{
	uint64_t start, end;
	return psym_image_extent(lookup->epoch->image, &start, &end) &&
	       try_as_image(lookup, start, end);
}

static const struct psym_layout *layout_of(struct psym_kernel_epoch *epoch)
{
	if (once_begin(&epoch->layout_once)) {
		if (!psym_layout_build(&epoch->layout, &epoch->sources))
			psym_warn_error(psym_store_diag(epoch->facts.store), psym_out_of_memory());
		once_end(&epoch->layout_once);
	}
	return &epoch->layout;
}

// Where the code that a record claims from `start` to `end` ends at the latest, by kallsyms.
static uint64_t end_of_claim(const struct lookup *lookup, uint64_t start, uint64_t end)
{
	const struct psym_layout *layout = layout_of(lookup->epoch);
	for (const struct psym_map *map = psym_layout_next(layout, start); map && map->start < end;
	     map = psym_layout_next(layout, map->end))
		if (map->start > start && map->start == map->place.object->identity.map_start &&
		    !psym_generated_interrupts(lookup->snapshot, map->start, map->start))
			return map->start;
	return end;
}

static bool try_changes(struct lookup *lookup)
{
	const struct psym_map *next = psym_space_next(lookup->snapshot, lookup->addr);
	if (!next || next->start > lookup->addr || !next->place.object ||
	    next->place.object->kind == PSYM_OBJECT_KERNEL ||
	    is_bpf_program(next->place.object->name))
		return try_map(lookup, next);
	struct psym_map map = *next;
	lookup->map.end = min_u64(lookup->map.end, map.end);
	map.end = end_of_claim(lookup, psym_generated_origin(&map), map.end);
	if (map.place.object->kind == PSYM_OBJECT_MODULE)
		map.end = min_u64(map.end, psym_module_end(map.place.object));
	return try_map(lookup, &map);
}

static bool try_layout(struct lookup *lookup)
{
	const struct psym_map *next = psym_layout_next(layout_of(lookup->epoch), lookup->addr);
	if (!next || next->start > lookup->addr)
		return try_map(lookup, next);
	struct psym_map map = *next;
	struct psym_object *object = map.place.object;
	lookup->map.end = min_u64(lookup->map.end, map.end);
	uint64_t start = object->identity.map_start;
	if (psym_generated_interrupts(lookup->snapshot, start,
				      object->kind == PSYM_OBJECT_BPF ? lookup->addr : start))
		return false;
	if (object->kind == PSYM_OBJECT_MODULE && map.start == start)
		map.end = min_u64(map.end, psym_module_end(object));
	return try_map(lookup, &map);
}

// For recordings that have no records of the aliases.
static bool try_entry_trampoline(struct lookup *lookup)
{
	struct psym_kernel_epoch *epoch = lookup->epoch;
	uint64_t cpu = (lookup->addr - ENTRY_AREA) / ENTRY_AREA_STRIDE;
	uint64_t start = ENTRY_AREA + cpu * ENTRY_AREA_STRIDE + ENTRY_TRAMPOLINE_OFFSET;
	if (cpu >= ENTRY_AREA_CPUS || lookup->addr - start >= 4096)
		return false;
	if (once_begin(&epoch->trampoline_once)) {
		if (!psym_image_address_of(epoch->image, "_entry_trampoline",
					   &epoch->entry_trampoline))
			psym_image_address_of(epoch->image, "entry_SYSCALL_64_trampoline",
					      &epoch->entry_trampoline);
		once_end(&epoch->trampoline_once);
	}
	return epoch->entry_trampoline &&
	       try_map(lookup, &(struct psym_map){ start,
						   start + 4096,
						   { epoch->image, epoch->entry_trampoline } });
}

// A copy of kcore holds the area of the modules, where generated code lies too. The running
// kernel's holds all of memory, which says nothing about code.
static bool try_kcore(struct lookup *lookup)
{
	const struct psym_kallsyms_match *match = psym_sources_kallsyms(&lookup->epoch->sources);
	if (!match || match->source == PSYM_SOURCE_RUNNING)
		return false;
	const struct psym_kcore *kcore = psym_sources_kcore(&lookup->epoch->sources, &match);
	const struct psym_kcore_segment *segment = kcore && match->source != PSYM_SOURCE_RUNNING ?
							   psym_kcore_next(kcore, lookup->addr) :
							   NULL;
	return segment && try_as_image(lookup, segment->start, segment->end);
}

// An image without symbols lies where its record says, up to the first module. If that is hidden
// too, every address is taken to be its own, so that its frames can tell why they have no name.
static bool try_unnamed_image(struct lookup *lookup)
{
	struct psym_kernel_epoch *epoch = lookup->epoch;
	const struct psym_kernel_facts *facts = &epoch->facts;
	uint64_t start, end;
	if (psym_image_extent(epoch->image, &start, &end))
		return false;
	if (!facts->start)
		return (facts->has_map || epoch->sources.hidden_path) &&
		       try_as_image(lookup, 0, UINT64_MAX);
	const struct psym_map *module = psym_layout_next(layout_of(epoch), facts->start);
	return try_as_image(lookup, facts->start,
			    module && module->start > facts->start ?
				    min_u64(module->start, facts->end) :
				    facts->end);
}

// The range from `addr` on that is all alike. It has no object if nothing lies there.
static struct psym_map range_at(struct psym_kernel_epoch *epoch, const struct psym_space *snapshot,
				uint64_t addr)
{
	struct lookup lookup = { epoch, snapshot, addr, { addr, UINT64_MAX } };
	if (!try_changes(&lookup) && !try_image(&lookup) && !try_layout(&lookup) &&
	    !try_entry_trampoline(&lookup) && !try_kcore(&lookup) && !try_unnamed_image(&lookup))
		lookup.map.place = (struct psym_place){ 0 };
	return lookup.map;
}

struct psym_place psym_kernel_locate(struct psym_kernel *kernel, const struct psym_space *snapshot,
				     uint64_t addr)
{
	return range_at(epoch_of(kernel, snapshot), snapshot, addr).place;
}

bool psym_kernel_doubts(struct psym_kernel *kernel, const struct psym_space *snapshot,
			const struct psym_object *object)
{
	if (object->kind != PSYM_OBJECT_MODULE)
		return false;
	const struct psym_map *first = space_find(snapshot, object->identity.map_start);
	// Whoever wrote a record of it during the recording was following the modules.
	if (first && (first->changing || first->place.object == object))
		return first->changing;
	return snapshot->generation >= epoch_of(kernel, snapshot)->modules_doubted_from;
}

struct psym_place psym_kernel_locate_target(struct psym_kernel *kernel,
					    const struct psym_object *caller, uint64_t addr)
{
	struct psym_place lasting = range_at(kernel->latest, &(struct psym_space){ 0 }, addr).place;
	struct psym_place loaded;
	if (!psym_load_history_find(&kernel->history, caller, addr, &loaded))
		return lasting;
	// A module that was there from the start may have made way for it.
	return lasting.object && lasting.object->kind == PSYM_OBJECT_MODULE ?
		       (struct psym_place){ 0 } :
		       loaded;
}

bool psym_kernel_next_map(struct psym_kernel *kernel, const struct psym_space *snapshot,
			  uint64_t addr, struct psym_map *ret)
{
	struct psym_kernel_epoch *epoch = epoch_of(kernel, snapshot);
	struct psym_map map = range_at(epoch, snapshot, addr);
	while (!map.place.object && map.end != UINT64_MAX)
		map = range_at(epoch, snapshot, map.end);
	while (map.end != UINT64_MAX) {
		struct psym_map next = range_at(epoch, snapshot, map.end);
		if (next.place.object != map.place.object ||
		    next.place.offset != map_place(&map, map.end).offset)
			break;
		map.end = next.end;
	}
	*ret = map;
	return map.place.object && map.start < map.end;
}

static uint64_t lowest_start(struct psym_kernel_epoch *epoch, const struct psym_space *snapshot,
			     const struct psym_arch *arch)
{
	uint64_t lowest, end;
	if (!psym_image_extent(epoch->image, &lowest, &end))
		lowest = epoch->facts.start;
	if (!lowest)
		lowest = arch->word_size == 4 ? 0xc0000000 : (uint64_t)1 << 63;
	const struct psym_map *maps[] = { psym_layout_next(layout_of(epoch), 0),
					  psym_space_next(snapshot, 0) };
	for (size_t i = 0; i < ARRAY_SIZE(maps); i++)
		if (maps[i])
			lowest = min_u64(lowest, maps[i]->start);
	return lowest;
}

bool psym_kernel_owns(struct psym_kernel *kernel, const struct psym_space *snapshot,
		      const struct psym_arch *arch, uint64_t addr)
{
	if (arch->kernel_split == PSYM_SPLIT_TOP_BIT)
		return addr >> 63;
	if (arch->kernel_split == PSYM_SPLIT_OVERLAP)
		return psym_kernel_locate(kernel, snapshot, addr).object;
	return addr >= lowest_start(epoch_of(kernel, snapshot), snapshot, arch);
}

const char *psym_kernel_map_source(struct psym_kernel *kernel, const struct psym_map *map)
{
	struct psym_kernel_epoch *epoch = kernel->latest;
	struct psym_object *object = map->place.object;
	if (object->kind == PSYM_OBJECT_MODULE)
		return psym_module_symbol_source(object);
	if (object->kind == PSYM_OBJECT_BPF) {
		const struct psym_map *listed = psym_layout_next(layout_of(epoch), map->start);
		return listed && listed->place.object == object ?
			       psym_sources_module_kallsyms(&epoch->sources)->path :
			       epoch->facts.header->path;
	}
	uint64_t start, end;
	if (!psym_image_extent(object, &start, &end))
		return NULL;
	if (map->place.offset < end && map->place.offset + (map->end - map->start) > start)
		return psym_image_symbol_source(object);
	const struct psym_kallsyms_match *match;
	const struct psym_kcore *kcore = psym_sources_kcore(&epoch->sources, &match);
	return kcore ? kcore->path : NULL;
}
