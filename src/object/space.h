// An address space: maps that do not overlap, in order.
//
// It is persistent. A snapshot costs one counter, and a later change copies only the O(log n) nodes
// on its path. Only one thread at a time may change, snapshot or release spaces that share a pool;
// any thread may read a snapshot meanwhile.
#pragma once

#include "base/arena.h"
#include "object/object.h"

struct psym_map {
	uint64_t start, end;
	struct psym_place place; // of `start`

	// For generated code: what names the addresses that the JIT's files do not. Its object may
	// be NULL.
	struct psym_place fallback;
	bool fallback_uncertain;
	// If not 0, `fallback` only continues the offsets of a map next to this one, which starts
	// here. See psym_file_object_code_beside().
	uint64_t neighbour_start;

	bool tentative, changing; // in the kernel: see kernel/generated.h
};

// Generations leave a bit free, for caches to use.
enum { PSYM_LAST_GENERATION = INT32_MAX - 1 };

// The memory of many spaces. All zeros is an empty pool.
struct psym_space_pool {
	struct psym_arena arena;
	struct psym_space_node *unused;
	size_t unused_count;
	uint32_t generation;
};

// All zeros is an empty space.
struct psym_space {
	struct psym_space_node *root;
	uint32_t generation; // within a pool, spaces of one generation hold the same maps
};

// Trims, splits or drops the maps under the new one. An empty map changes nothing.
// False without memory, and then the space is unchanged.
MUST_CHECK bool psym_space_insert(struct psym_space_pool *pool, struct psym_space *space,
				  const struct psym_map *map);

// Starts a new generation with the same maps, for a change in what they mean.
void psym_space_renew(struct psym_space_pool *pool, struct psym_space *space);

struct psym_space psym_space_snapshot(const struct psym_space *space);
void psym_space_release(struct psym_space_pool *pool, struct psym_space *space);

// Frees all its spaces, released or not.
void psym_space_pool_free(struct psym_space_pool *pool);

// The first map that ends after `addr`, or NULL. It lasts until the space is changed or released.
const struct psym_map *psym_space_next(const struct psym_space *space, uint64_t addr);

// The map that holds `addr`, or NULL.
static inline const struct psym_map *space_find(const struct psym_space *space, uint64_t addr)
{
	const struct psym_map *map = psym_space_next(space, addr);
	return map && map->start <= addr ? map : NULL;
}

#define space_for_each(map, space)                                        \
	for (const struct psym_map *map = psym_space_next(space, 0); map; \
	     map = psym_space_next(space, map->end))

static inline struct psym_place map_place(const struct psym_map *map, uint64_t addr)
{
	return (struct psym_place){ map->place.object, map->place.offset + (addr - map->start) };
}

// The part of `map` that lies in [start, end).
static inline struct psym_map map_part(const struct psym_map *map, uint64_t start, uint64_t end)
{
	struct psym_map part = *map;
	part.start = max_u64(start, map->start);
	part.end = min_u64(end, map->end);
	part.place.offset += part.start - map->start;
	part.fallback.offset += part.start - map->start;
	return part;
}
