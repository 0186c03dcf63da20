// Indexes by name the functions of every map.
#include "output/lookup/by_name.h"

#include "base/hash.h"

struct psym_indexed_function {
	uint64_t hash;
	uint64_t addr, size;
	const char *name;
	const struct psym_object *object;
};

bool psym_named_place_parse(struct psym_text word, struct psym_named_place *ret)
{
	const char *plus = memrchr(word.pos, '+', text_length(word));
	if (!plus || plus == word.pos)
		return false;
	const char *slash = memchr(plus, '/', (size_t)(word.end - plus));
	*ret = (struct psym_named_place){ { word.pos, plus } };
	return text_to_hex((struct psym_text){ plus + 1, slash ? slash : word.end },
			   &ret->offset) &&
	       (!slash || text_to_hex((struct psym_text){ slash + 1, word.end }, &ret->size));
}

struct loader {
	struct psym_function_index *index;
	const struct psym_map *map;
	bool failed;
};

static bool add_symbol(void *context, const struct psym_symbol *symbol)
{
	struct loader *loader = context;
	const struct psym_map *map = loader->map;
	uint64_t within = symbol->start - map->place.offset;
	struct psym_indexed_function function = { hash_bytes(symbol->name, strlen(symbol->name)),
						  map->start + within, symbol->end - symbol->start,
						  symbol->name, map->place.object };
	loader->failed |= within < map->end - map->start &&
			  !vector_push(&loader->index->functions, function);
	return !loader->failed;
}

static void add_map(struct loader *loader, const struct psym_map *map)
{
	struct psym_object *object = map->place.object;
	loader->map = map;
	if (object->ops->each_symbol && object->kind != PSYM_OBJECT_JIT)
		object->ops->each_symbol(object, add_symbol, loader);
}

static bool load(struct psym_function_index *index, struct psym_resolver *resolver)
{
	struct loader loader = { index };
	for (struct psym_map map = { 0 };
	     psym_kernel_next_map(resolver->kernel, &resolver->moment.kernel, map.end, &map);)
		add_map(&loader, &map);
	space_for_each(map, &resolver->moment.user)
		add_map(&loader, map);
	index->loaded = true;
	return !loader.failed && psym_sort_by_key(index->functions.data, index->functions.count,
						  sizeof(*index->functions.data));
}

// A symbol from kallsyms ends at the next one, as in the kernel's own messages. One from a file
// ends before the padding.
static bool has_size(struct psym_resolver *resolver, const struct psym_indexed_function *function,
		     uint64_t size)
{
	if (size <= function->size || !object_is_in_kernel(function->object))
		return size == function->size;
	const struct psym_frame *last = psym_resolve_kernel(resolver, function->addr + size - 1);
	const struct psym_frame *next = psym_resolve_kernel(resolver, function->addr + size);
	return !last->function && last->place.object == function->object && next->function &&
	       next->function->start == next->place.offset && size - function->size < 256;
}

static bool fits(struct psym_resolver *resolver, const struct psym_indexed_function *function,
		 const struct psym_named_place *place)
{
	return text_equals(place->function, function->name) &&
	       (!text_length(place->object) ||
		text_equals(place->object, function->object->short_name)) &&
	       (place->size ?
			has_size(resolver, function, place->size) && place->offset <= place->size :
			place->offset < function->size);
}

bool psym_function_index_find(struct psym_function_index *index, struct psym_resolver *resolver,
			      const struct psym_named_place *place, size_t *ret_count,
			      uint64_t *ret_addr)
{
	if (!index->loaded && !load(index, resolver))
		return false;
	const struct psym_indexed_function *functions = index->functions.data;
	uint64_t hash = hash_bytes(place->function.pos, text_length(place->function));
	*ret_count = 0;
	for (size_t i =
		     count_keys_up_to(functions, index->functions.count, sizeof(*functions), hash);
	     i-- && functions[i].hash == hash;) {
		uint64_t addr = functions[i].addr + place->offset;
		if (fits(resolver, &functions[i], place) && (!*ret_count || addr != *ret_addr)) {
			*ret_addr = addr;
			++*ret_count;
		}
	}
	return true;
}

void psym_function_index_free(struct psym_function_index *index)
{
	vector_free(&index->functions);
}
