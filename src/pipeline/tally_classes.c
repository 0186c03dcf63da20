#include "pipeline/tally_classes.h"

#include "base/hash.h"

static void add_word(struct psym_buf *key, uint64_t word)
{
	buf_bytes(key, &word, sizeof(word));
}

static void describe_levels(struct psym_buf *key, const struct psym_frame *frame, bool lines)
{
	add_word(key, frame->name_status);
	for (uint32_t i = 0; i < frame->level_count; i++) {
		const struct psym_level *level = &frame->levels[i];
		add_word(key, (uintptr_t)level->function);
		if (!lines)
			continue;
		add_word(key, level->line);
		buf_string(key, level->file ? level->file : "");
		buf_char(key, 0);
	}
}

static bool lacks_a_line(const struct psym_frame *frame)
{
	for (uint32_t i = 0; i < frame->level_count; i++)
		if (!frame->levels[i].file)
			return true;
	return false;
}

// Writes bytes that are equal for the members of one class.
static void describe(struct psym_buf *key, const struct psym_class *member, enum psym_grain grain)
{
	const struct psym_frame *frame = member->lowest.frame;
	bool by_place = grain == PSYM_GRAIN_ADDRESS || !frame->function ||
			(grain == PSYM_GRAIN_POSITION && lacks_a_line(frame));
	key->size = 0;
	add_word(key, by_place);
	if (by_place) {
		add_word(key, frame->id);
		add_word(key, member->lowest.addr);
		add_word(key, member->lowest.in_kernel);
	} else {
		describe_levels(key, frame, grain != PSYM_GRAIN_FUNCTION);
	}
}

static uint32_t join_locked(struct psym_classes *classes, const struct psym_buf *key,
			    const struct psym_class *member)
{
	if (key->failed || !vector_reserve(&classes->items, 1))
		return PSYM_NO_ID;
	uint32_t id = psym_intern(&classes->keys, key->data, key->size);
	if (id == PSYM_NO_ID)
		return id;
	struct psym_class *class = &classes->items.data[id];
	bool is_new = id == classes->items.count;
	if (is_new || member->lowest.frame->place.offset < class->lowest.frame->place.offset)
		*class = *member;
	classes->items.count += is_new;
	return id;
}

static uint32_t join(struct psym_class_cache *cache, const struct psym_class *member)
{
	struct psym_classes *classes = cache->classes;
	describe(&cache->key, member, classes->grain);
	pthread_mutex_lock(&classes->lock);
	uint32_t id = join_locked(classes, &cache->key, member);
	pthread_mutex_unlock(&classes->lock);
	cache->failed |= id == PSYM_NO_ID;
	return id;
}

static uint32_t class_of_spot(struct psym_class_cache *cache, struct psym_spot spot)
{
	struct psym_recent_spot *recent = &cache->recent[hash_u64(spot.addr) % PSYM_RECENT_SPOTS];
	if (recent->spot.frame != spot.frame || recent->spot.addr != spot.addr ||
	    recent->spot.in_kernel != spot.in_kernel) {
		recent->spot = spot;
		recent->class = join(cache, &(struct psym_class){ spot, .is_spot = true });
	}
	return recent->class;
}

uint32_t psym_class_look_up(struct psym_class_cache *cache, const struct psym_stack_entry *entry)
{
	const struct psym_frame *frame = entry->frame;
	if (cache->classes->spots && !frame->function)
		return class_of_spot(cache, spot_of(entry));

	uint32_t class = join(cache, &(struct psym_class){ .lowest.frame = frame });
	while (cache->by_frame.count <= frame->id)
		if (!vector_push(&cache->by_frame, 0))
			return class;
	cache->by_frame.data[frame->id] = class + 1;
	return class;
}

void psym_class_cache_free(struct psym_class_cache *cache)
{
	vector_free(&cache->by_frame);
	psym_buf_free(&cache->key);
}

void psym_classes_free(struct psym_classes *classes)
{
	psym_intern_free(&classes->keys);
	vector_free(&classes->items);
	pthread_mutex_destroy(&classes->lock);
}
