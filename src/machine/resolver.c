// What happens when an address is not in the resolver's cache.
#include "machine/resolver.h"

#include "object/file_object.h"
#include "object/jit_object.h"

void psym_resolver_init(struct psym_resolver *resolver, struct psym_frames *frames,
			struct psym_kernel *kernel)
{
	memset(resolver, 0, sizeof(*resolver));
	resolver->frames = frames;
	resolver->kernel = kernel;
}

// Each slot of the cache has a partner, which takes the entry that it loses. So two addresses with
// one slot do not send each other back to the frame table.
static struct psym_resolver_entry *partner_of(struct psym_resolver *resolver, uint64_t addr)
{
	return &resolver->cache[resolver_index(addr, RESOLVER_CACHE_BITS) ^ 1];
}

static struct psym_frame *remember(struct psym_resolver *resolver, uint32_t tag, uint64_t addr,
				   struct psym_frame *frame)
{
	struct psym_resolver_entry *slot =
		&resolver->cache[resolver_index(addr, RESOLVER_CACHE_BITS)];
	if (slot->tag == tag)
		*partner_of(resolver, addr) = *slot;
	*slot = (struct psym_resolver_entry){ addr, frame, tag };
	return frame;
}

static bool find_fallback(const struct psym_map *map, uint64_t addr, struct psym_place *ret)
{
	struct psym_place place = map_part(map, addr, map->end).fallback;
	uint64_t distance = addr - map->neighbour_start;
	if (!place.object || (map->neighbour_start &&
			      !psym_file_object_code_beside(place.object, place.offset - distance,
							    distance, &place.offset)))
		return false;
	*ret = place;
	return true;
}

static struct psym_frame *resolve_generated(struct psym_resolver *resolver, uint32_t tag,
					    const struct psym_map *map, uint64_t addr)
{
	uint64_t time = resolver->moment.time;
	struct psym_resolver_timed *timed =
		&resolver->timed[resolver_index(addr, RESOLVER_TIMED_BITS)];
	if (timed->entry.addr == addr && timed->entry.tag == tag && timed->from <= time &&
	    time <= timed->until)
		return timed->entry.frame;

	struct psym_jit_match match = psym_jit_object_find(map->place.object, addr, time);
	struct psym_place place = { match.object, match.offset };
	bool falls_back = !match.found && find_fallback(map, addr, &place);
	struct psym_frame *frame =
		psym_frames_get(resolver->frames, place, falls_back && map->fallback_uncertain);
	if (match.from == 0 && match.until == UINT64_MAX)
		return remember(resolver, tag, addr, frame);
	*timed = (struct psym_resolver_timed){ { addr, frame, tag }, match.from, match.until };
	return frame;
}

struct psym_frame *psym_resolver_miss(struct psym_resolver *resolver, bool kernel, uint64_t addr)
{
	const struct psym_space *space = kernel ? &resolver->moment.kernel : &resolver->moment.user;
	uint32_t tag = resolver_tag(space, kernel);
	const struct psym_resolver_entry *partner = partner_of(resolver, addr);
	if (partner->addr == addr && partner->tag == tag)
		return partner->frame;

	struct psym_place place = { 0 };
	bool uncertain = false;
	if (kernel) {
		place = psym_kernel_locate(resolver->kernel, space, addr);
		uncertain = place.object &&
			    psym_kernel_doubts(resolver->kernel, space, place.object);
	} else {
		const struct psym_map *map = space_find(space, addr);
		if (map && map->place.object->kind == PSYM_OBJECT_JIT)
			return resolve_generated(resolver, tag, map, addr);
		if (map)
			place = map_place(map, addr);
	}
	return remember(resolver, tag, addr, psym_frames_get(resolver->frames, place, uncertain));
}

struct psym_frame *psym_resolve_any(struct psym_resolver *resolver, enum psym_cpumode cpumode,
				    uint64_t addr)
{
	if (cpumode == PERF_CPUMODE_GUEST_KERNEL || cpumode == PERF_CPUMODE_GUEST_USER)
		return psym_frames_get(resolver->frames, (struct psym_place){ 0 }, false);
	bool kernel =
		psym_kernel_owns(resolver->kernel, &resolver->moment.kernel, resolver->arch, addr);
	// Where both spaces have something at the address, the sample's own wins.
	if (kernel && resolver->arch->kernel_split == PSYM_SPLIT_OVERLAP &&
	    cpumode != PERF_CPUMODE_KERNEL)
		kernel = !space_find(&resolver->moment.user, addr);
	return resolver_lookup(resolver, kernel, addr);
}
