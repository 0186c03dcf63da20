// A space is a treap ordered by start. Nodes are counted references: a node with one reference is
// changed in place, and a shared one is copied first.
#include "object/space.h"

#include "base/hash.h"

struct psym_space_node {
	struct psym_space_node *left, *right;
	struct psym_map map;
	uint32_t references;
	uint32_t priority;
};

static void recycle(struct psym_space_pool *pool, struct psym_space_node *node)
{
	node->left = pool->unused;
	pool->unused = node;
	pool->unused_count++;
}

// Setting nodes aside first lets a change run to its end without failing.
static bool reserve(struct psym_space_pool *pool, size_t count)
{
	while (pool->unused_count < count) {
		struct psym_space_node *node = arena_new(&pool->arena, struct psym_space_node);
		if (!node)
			return false;
		recycle(pool, node);
	}
	return true;
}

static struct psym_space_node *take_node(struct psym_space_pool *pool)
{
	struct psym_space_node *node = pool->unused;
	pool->unused = node->left;
	pool->unused_count--;
	return node;
}

static struct psym_space_node *share(struct psym_space_node *node)
{
	if (node)
		node->references++;
	return node;
}

static void drop(struct psym_space_pool *pool, struct psym_space_node *node)
{
	while (node && --node->references == 0) {
		struct psym_space_node *right = node->right;
		drop(pool, node->left);
		recycle(pool, node);
		node = right;
	}
}

static struct psym_space_node *make_private(struct psym_space_pool *pool,
					    struct psym_space_node *node)
{
	if (node->references == 1)
		return node;
	struct psym_space_node *copy = take_node(pool);
	*copy = (struct psym_space_node){ share(node->left), share(node->right), node->map, 1,
					  node->priority };
	node->references--;
	return copy;
}

static size_t path_length(const struct psym_space_node *node, uint64_t addr)
{
	size_t length = 0;
	for (; node; length++)
		node = node->map.start < addr ? node->right : node->left;
	return length;
}

// Parts a tree into the maps that start below `addr` and the rest. The two edges along the cut are
// left unshared.
static void split(struct psym_space_pool *pool, struct psym_space_node *node, uint64_t addr,
		  struct psym_space_node **below, struct psym_space_node **rest)
{
	while (node) {
		node = make_private(pool, node);
		if (node->map.start < addr) {
			*below = node;
			below = &node->right;
			node = node->right;
		} else {
			*rest = node;
			rest = &node->left;
			node = node->left;
		}
	}
	*below = *rest = NULL;
}

// The facing edges must be unshared.
static struct psym_space_node *join(struct psym_space_node *low, struct psym_space_node *high)
{
	struct psym_space_node *root, **link = &root;
	while (low && high) {
		if (low->priority > high->priority) {
			*link = low;
			link = &low->right;
			low = low->right;
		} else {
			*link = high;
			link = &high->left;
			high = high->left;
		}
	}
	*link = low ? low : high;
	return root;
}

static struct psym_space_node *new_leaf(struct psym_space_pool *pool, const struct psym_map *map)
{
	struct psym_space_node *node = take_node(pool);
	// The node's own address is part of the priority, so no input can choose the tree's shape.
	uint64_t priority = hash_u64(hash_add((uintptr_t)node, map->start));
	*node = (struct psym_space_node){ NULL, NULL, *map, 1, (uint32_t)priority };
	return node;
}

bool psym_space_insert(struct psym_space_pool *pool, struct psym_space *space,
		       const struct psym_map *map)
{
	uint64_t start = map->start, end = map->end;
	if (start >= end)
		return true;
	struct psym_map pieces[3];
	size_t count = 0;
	const struct psym_map *first = space_find(space, start), *last = space_find(space, end);
	uint64_t cut = first ? first->start : start;
	if (cut < start)
		pieces[count++] = map_part(first, cut, start);
	pieces[count++] = *map;
	if (last && last->start < end)
		pieces[count++] = map_part(last, end, last->end);
	if (pool->generation == PSYM_LAST_GENERATION ||
	    !reserve(pool, path_length(space->root, cut) + path_length(space->root, end) + count))
		return false;

	struct psym_space_node *low, *covered, *high;
	split(pool, space->root, cut, &low, &high);
	split(pool, high, end, &covered, &high);
	drop(pool, covered);
	for (size_t i = 0; i < count; i++)
		low = join(low, new_leaf(pool, &pieces[i]));
	*space = (struct psym_space){ join(low, high), ++pool->generation };
	return true;
}

void psym_space_renew(struct psym_space_pool *pool, struct psym_space *space)
{
	if (pool->generation < PSYM_LAST_GENERATION)
		space->generation = ++pool->generation;
}

struct psym_space psym_space_snapshot(const struct psym_space *space)
{
	return (struct psym_space){ share(space->root), space->generation };
}

void psym_space_release(struct psym_space_pool *pool, struct psym_space *space)
{
	drop(pool, space->root);
	*space = (struct psym_space){ 0 };
}

void psym_space_pool_free(struct psym_space_pool *pool)
{
	psym_arena_free(&pool->arena);
	*pool = (struct psym_space_pool){ 0 };
}

const struct psym_map *psym_space_next(const struct psym_space *space, uint64_t addr)
{
	const struct psym_map *next = NULL;
	for (const struct psym_space_node *node = space->root; node;) {
		if (node->map.end <= addr) {
			node = node->right;
			continue;
		}
		next = &node->map;
		if (next->start <= addr)
			break;
		node = node->left;
	}
	return next;
}
