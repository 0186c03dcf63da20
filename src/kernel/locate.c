// Answers what lay where. The address space is a stack of layers, each of which hides those below:
// what records have changed, the image, modules, and last what is only a rough guide.
#include "kernel/generated.h"
#include "kernel/image.h"
#include "kernel/module.h"
#include "kernel/program.h"
#include "kernel/state.h"

// With page-table isolation, Linux 4.15 to 4.19 on x86-64 maps its entry code once for each CPU.
#define ENTRY_AREA 0xfffffe0000000000
#define ENTRY_AREA_STRIDE 0x2c000
#define ENTRY_AREA_CPUS 8192
#define ENTRY_TRAMPOLINE_OFFSET 0x6000

// The search for what lies at `addr`. A layer that has nothing there narrows `map.end` to where it
// next has something, so that the answer of a lower layer stops there.
struct probe {
	struct psym_kernel *kernel;
	const struct psym_space *snapshot;
	uint64_t addr;
	struct psym_map map;
};

static bool try_map(struct probe *probe, const struct psym_map *map)
{
	if (!map || map->end <= probe->addr)
		return false;
	if (map->start > probe->addr) {
		probe->map.end = min_u64(probe->map.end, map->start);
		return false;
	}
	probe->map.end = min_u64(probe->map.end, map->end);
	probe->map.place = map_place(map, probe->addr);
	return probe->map.place.object;
}

static bool try_as_image(struct probe *probe, uint64_t start, uint64_t end)
{
	return start < end &&
	       try_map(probe, &(struct psym_map){ start, end, { probe->kernel->image, start } });
}

static bool try_image(struct probe *probe)
{
	uint64_t start, end;
	return psym_image_extent(probe->kernel->image, &start, &end) &&
	       try_as_image(probe, start, end);
}

static const struct psym_layout *layout_of(struct psym_kernel *kernel)
{
	if (once_begin(&kernel->layout_once)) {
		if (!psym_layout_build(&kernel->layout, &kernel->sources))
			psym_warn_error(psym_store_diag(kernel->facts.store), psym_out_of_memory());
		once_end(&kernel->layout_once);
	}
	return &kernel->layout;
}

// Where the code that a record claims from `start` to `end` ends at the latest, by kallsyms.
static uint64_t end_of_claim(const struct probe *probe, uint64_t start, uint64_t end)
{
	const struct psym_layout *layout = layout_of(probe->kernel);
	for (const struct psym_map *map = psym_layout_next(layout, start); map && map->start < end;
	     map = psym_layout_next(layout, map->end))
		if (map->start > start && map->place.object->kind == PSYM_OBJECT_BPF &&
		    !psym_generated_interrupts(probe->snapshot, map->start, map->start))
			return map->start;
	return end;
}

static bool try_changes(struct probe *probe)
{
	const struct psym_map *next = psym_space_next(probe->snapshot, probe->addr);
	if (!next || next->start > probe->addr || !next->place.object ||
	    next->place.object->kind != PSYM_OBJECT_BPF || is_bpf_program(next->place.object->name))
		return try_map(probe, next);
	struct psym_map map = *next;
	probe->map.end = min_u64(probe->map.end, map.end);
	map.end = end_of_claim(probe, map.start - map.place.offset, map.end);
	return try_map(probe, &map);
}

static bool try_layout(struct probe *probe)
{
	const struct psym_map *next = psym_layout_next(layout_of(probe->kernel), probe->addr);
	if (!next || next->start > probe->addr)
		return try_map(probe, next);
	struct psym_map map = *next;
	struct psym_object *object = map.place.object;
	probe->map.end = min_u64(probe->map.end, map.end);
	if (object->kind == PSYM_OBJECT_BPF &&
	    psym_generated_interrupts(probe->snapshot, map.start, probe->addr))
		return false;
	if (object->kind == PSYM_OBJECT_MODULE && map.start == object->identity.map_start)
		map.end = min_u64(map.end, psym_module_end(object));
	return try_map(probe, &map);
}

// For recordings that have no records of the aliases.
static bool try_entry_trampoline(struct probe *probe)
{
	struct psym_kernel *kernel = probe->kernel;
	uint64_t cpu = (probe->addr - ENTRY_AREA) / ENTRY_AREA_STRIDE;
	uint64_t start = ENTRY_AREA + cpu * ENTRY_AREA_STRIDE + ENTRY_TRAMPOLINE_OFFSET;
	if (cpu >= ENTRY_AREA_CPUS || probe->addr - start >= 4096)
		return false;
	if (once_begin(&kernel->trampoline_once)) {
		if (!psym_image_address_of(kernel->image, "_entry_trampoline",
					   &kernel->entry_trampoline))
			psym_image_address_of(kernel->image, "entry_SYSCALL_64_trampoline",
					      &kernel->entry_trampoline);
		once_end(&kernel->trampoline_once);
	}
	return kernel->entry_trampoline &&
	       try_map(probe, &(struct psym_map){ start,
						  start + 4096,
						  { kernel->image, kernel->entry_trampoline } });
}

// A copy of kcore holds the area of the modules, where generated code lies too. The running
// kernel's holds all of memory, which says nothing about code.
static bool try_kcore(struct probe *probe)
{
	const struct psym_kallsyms_match *boot = psym_sources_boot(&probe->kernel->sources);
	if (!boot || boot->source == PSYM_SOURCE_RUNNING)
		return false;
	const struct psym_kcore *kcore = psym_sources_kcore(&probe->kernel->sources, &boot);
	const struct psym_kcore_segment *segment = kcore && boot->source != PSYM_SOURCE_RUNNING ?
							   psym_kcore_next(kcore, probe->addr) :
							   NULL;
	return segment && try_as_image(probe, segment->start, segment->end);
}

// An image without symbols lies where its record says, up to the first module. If that is hidden
// too, every address is taken to be its own, so that its frames can tell why they have no name.
static bool try_unnamed_image(struct probe *probe)
{
	struct psym_kernel *kernel = probe->kernel;
	const struct psym_kernel_facts *facts = &kernel->facts;
	uint64_t start, end;
	if (psym_image_extent(kernel->image, &start, &end))
		return false;
	if (!facts->start)
		return (facts->has_map || kernel->sources.hidden_path) &&
		       try_as_image(probe, 0, UINT64_MAX);
	const struct psym_map *module = psym_layout_next(layout_of(kernel), facts->start);
	return try_as_image(probe, facts->start,
			    module && module->start > facts->start ?
				    min_u64(module->start, facts->end) :
				    facts->end);
}

// The stretch from `addr` on that is all alike. It has no object if nothing lies there.
static struct psym_map stretch_at(struct psym_kernel *kernel, const struct psym_space *snapshot,
				  uint64_t addr)
{
	struct probe probe = { kernel, snapshot, addr, { addr, UINT64_MAX } };
	if (!try_changes(&probe) && !try_image(&probe) && !try_layout(&probe) &&
	    !try_entry_trampoline(&probe) && !try_kcore(&probe) && !try_unnamed_image(&probe))
		probe.map.place = (struct psym_place){ 0 };
	return probe.map;
}

struct psym_place psym_kernel_locate(struct psym_kernel *kernel, const struct psym_space *snapshot,
				     uint64_t addr)
{
	return stretch_at(kernel, snapshot, addr).place;
}

bool psym_kernel_doubts(struct psym_kernel *kernel, const struct psym_space *snapshot,
			struct psym_object *object, uint64_t addr)
{
	if (object->kind != PSYM_OBJECT_MODULE ||
	    snapshot->generation < kernel->modules_doubted_from)
		return false;
	// Whoever wrote a record of it during the recording was following the modules.
	const struct psym_map *recorded = space_find(snapshot, addr);
	return !recorded || recorded->place.object != object;
}

bool psym_kernel_next_map(struct psym_kernel *kernel, const struct psym_space *snapshot,
			  uint64_t addr, struct psym_map *ret)
{
	struct psym_map map = stretch_at(kernel, snapshot, addr);
	while (!map.place.object && map.end != UINT64_MAX)
		map = stretch_at(kernel, snapshot, map.end);
	while (map.end != UINT64_MAX) {
		struct psym_map next = stretch_at(kernel, snapshot, map.end);
		if (next.place.object != map.place.object ||
		    next.place.offset != map_place(&map, map.end).offset)
			break;
		map.end = next.end;
	}
	*ret = map;
	return map.place.object && map.start < map.end;
}

static uint64_t lowest_start(struct psym_kernel *kernel, const struct psym_space *snapshot,
			     const struct psym_arch *arch)
{
	uint64_t lowest, end;
	if (!psym_image_extent(kernel->image, &lowest, &end))
		lowest = kernel->facts.start;
	if (!lowest)
		lowest = arch->word_size == 4 ? 0xc0000000 : (uint64_t)1 << 63;
	const struct psym_map *maps[] = { psym_layout_next(layout_of(kernel), 0),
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
	return addr >= lowest_start(kernel, snapshot, arch);
}

const char *psym_kernel_map_source(struct psym_kernel *kernel, const struct psym_map *map)
{
	struct psym_object *object = map->place.object;
	if (object->kind == PSYM_OBJECT_MODULE)
		return psym_module_symbol_source(object);
	if (object->kind == PSYM_OBJECT_BPF) {
		const struct psym_map *listed = psym_layout_next(layout_of(kernel), map->start);
		return listed && listed->place.object == object ?
			       psym_sources_module_boot(&kernel->sources)->path :
			       kernel->facts.header->path;
	}
	uint64_t start, end;
	if (!psym_image_extent(object, &start, &end))
		return NULL;
	if (map->place.offset < end && map->place.offset + (map->end - map->start) > start)
		return psym_image_symbol_source(object);
	const struct psym_kallsyms_match *boot;
	const struct psym_kcore *kcore = psym_sources_kcore(&kernel->sources, &boot);
	return kcore ? kcore->path : NULL;
}
