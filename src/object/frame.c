#include "object/frame.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>

#include "base/arena.h"
#include "base/id_table.h"
#include "base/table.h"

enum {
	SHARDS = 32,
	CHUNK_BITS = 11,
	CHUNK_SIZE = 1 << CHUNK_BITS,
	CHUNKS = PSYM_MAX_FRAMES / CHUNK_SIZE
};
enum { RECENT_FUNCTIONS = 1 << 13 };

struct frame_node {
	_Alignas(CACHE_LINE_SIZE) struct psym_frame frame;
	struct psym_level only_level;
	struct psym_once named;
	bool uncertain;
};

struct function_node {
	struct psym_function function;
	struct function_node *next; // with the same hash
};

// Workers come here only when their own caches miss, and find a known frame without the lock.
struct shard {
	struct psym_id_table frames;
	pthread_mutex_t lock;
	struct psym_table functions;
	struct psym_arena arena;
	struct psym_buf scratch;
};

struct psym_frames {
	struct psym_frame_options options;
	struct psym_frame *unmapped;
	atomic_bool failed;
	_Alignas(CACHE_LINE_SIZE) _Atomic uint32_t frame_count;
	_Atomic uint32_t function_count;
	struct shard shards[SHARDS];

	// By hash. Most new frames are in a known function, which is found here without a lock.
	_Atomic(const struct psym_function *) recent_functions[RECENT_FUNCTIONS];

	// By id, in chunks that never move. Frames that are met together thus lie together.
	_Atomic(struct frame_node *) chunks[CHUNKS];
};

static struct shard *shard_of(struct psym_frames *frames, uint64_t hash)
{
	return &frames->shards[(hash >> 32) % SHARDS];
}

static struct frame_node *node_by_id(const struct psym_frames *frames, uint32_t id)
{
	return &frames->chunks[id >> CHUNK_BITS][id % CHUNK_SIZE];
}

static struct shard *lock_shard(struct psym_frames *frames, uint64_t hash)
{
	struct shard *shard = shard_of(frames, hash);
	pthread_mutex_lock(&shard->lock);
	return shard;
}

static void *allocate_lines(size_t size)
{
	void *bytes = aligned_alloc(CACHE_LINE_SIZE, size);
	return bytes ? memset(bytes, 0, size) : NULL;
}

static struct frame_node *new_node(struct psym_frames *frames, struct psym_place place)
{
	uint32_t id = frames->frame_count++;
	if (id >> CHUNK_BITS >= CHUNKS)
		return NULL;
	struct frame_node *chunk = frames->chunks[id >> CHUNK_BITS];
	if (!chunk) {
		struct frame_node *fresh = allocate_lines(CHUNK_SIZE * sizeof(*fresh));
		if (!fresh)
			return NULL;
		if (atomic_compare_exchange_strong(&frames->chunks[id >> CHUNK_BITS], &chunk,
						   fresh))
			chunk = fresh;
		else
			free(fresh);
	}
	struct frame_node *node = &chunk[id % CHUNK_SIZE];
	node->frame.id = id;
	node->frame.place = place;
	node->frame.name_status = place.object ? PSYM_UNNAMED_NO_SYMBOL : PSYM_UNNAMED_UNMAPPED;
	node->frame.levels = &node->only_level;
	node->frame.level_count = 1;
	return node;
}

struct psym_error *psym_frames_create(const struct psym_frame_options *options,
				      struct psym_frames **ret)
{
	CLEANUP(psym_frames_destroy_guard)
	struct psym_frames *frames = allocate_lines(sizeof(*frames));
	if (!frames)
		return psym_out_of_memory();
	frames->options = *options;
	for (size_t i = 0; i < SHARDS; i++)
		pthread_mutex_init(&frames->shards[i].lock, NULL);
	struct frame_node *unmapped = new_node(frames, (struct psym_place){ 0 });
	if (!unmapped)
		return psym_out_of_memory();
	frames->unmapped = &unmapped->frame;
	*ret = take_ptr(frames);
	return NULL;
}

void psym_frames_destroy(struct psym_frames *frames)
{
	if (!frames)
		return;
	for (struct shard *shard = frames->shards; shard < frames->shards + SHARDS; shard++) {
		pthread_mutex_destroy(&shard->lock);
		psym_id_table_free(&shard->frames);
		psym_table_free(&shard->functions);
		psym_arena_free(&shard->arena);
		psym_buf_free(&shard->scratch);
	}
	for (size_t i = 0; i < min_u64(frames->frame_count / CHUNK_SIZE + 1, CHUNKS); i++)
		free(frames->chunks[i]);
	free(frames);
}

void psym_frames_configure(struct psym_frames *frames, const struct psym_frame_options *options)
{
	frames->options = *options;
}

static bool same_function(const struct psym_function *a, const struct psym_function *b)
{
	if (a->object != b->object || a->inlined != b->inlined || a->start != b->start ||
	    a->end != b->end)
		return false;
	return a->linkage_name == b->linkage_name || strcmp(a->linkage_name, b->linkage_name) == 0;
}

static bool is_ada(const struct psym_function *function)
{
	const char *name = function->linkage_name;
	struct psym_object *object = function->object;
	return *name >= 'a' && *name <= 'z' && strstr(name, "__") && object->ops->is_ada_name &&
	       object->ops->is_ada_name(object, name);
}

static const char *shown_name(const struct psym_frames *frames, struct shard *shard,
			      const struct psym_function *function)
{
	if (function->unnamed)
		return psym_arena_string(&shard->arena, function->linkage_name);
	enum psym_demangling style = demangling_of(&frames->options, function->object);
	if (style == PSYM_DEMANGLE_NONE)
		return function->linkage_name;
	shard->scratch.size = 0;
	if (!is_ada(function) || !psym_demangle_ada(&shard->scratch, function->linkage_name))
		psym_demangle_alternatives(&shard->scratch, function->linkage_name, style);
	const char *name = psym_buf_text(&shard->scratch);
	if (shard->scratch.failed)
		return NULL;
	if (strcmp(name, function->linkage_name) == 0)
		return function->linkage_name;
	return psym_arena_string(&shard->arena, name);
}

static struct function_node *find_or_add_function(struct psym_frames *frames, struct shard *shard,
						  uint64_t hash, const struct psym_function *key)
{
	struct function_node *first = table_pointer(&shard->functions, hash), *node;
	for (node = first; node; node = node->next)
		if (same_function(&node->function, key))
			return node;
	const char *name = shown_name(frames, shard, key);
	node = name ? arena_new(&shard->arena, struct function_node) : NULL;
	if (!node || !psym_table_set_pointer(&shard->functions, hash, node))
		return NULL;
	*node = (struct function_node){ *key, first };
	node->function.name = name;
	if (key->unnamed)
		node->function.linkage_name = name;
	node->function.id = frames->function_count++;
	return node;
}

static const struct psym_function *intern_function(struct psym_frames *frames,
						   const struct psym_function *key)
{
	uint64_t own = key->inlined ? hash_bytes(key->linkage_name, strlen(key->linkage_name)) :
				      key->start;
	uint64_t hash = hash_u64(hash_add((uintptr_t)key->object, own));
	const struct psym_function *recent = frames->recent_functions[hash % RECENT_FUNCTIONS];
	if (recent && same_function(recent, key))
		return recent;
	struct shard *shard = lock_shard(frames, hash);
	struct function_node *node = find_or_add_function(frames, shard, hash, key);
	pthread_mutex_unlock(&shard->lock);
	if (!node) {
		frames->failed = true;
		return NULL;
	}
	frames->recent_functions[hash % RECENT_FUNCTIONS] = &node->function;
	return &node->function;
}

static const struct psym_function *find_unnamed_function(struct psym_frames *frames,
							 struct psym_place place)
{
	struct psym_object *object = place.object;
	struct psym_symbol bounds;
	uint64_t addr;
	if (!object->ops->function_bounds ||
	    !object->ops->function_bounds(object, place.offset, &bounds, &addr))
		return NULL;
	char name[NAME_MAX + sizeof("+0x") + 16];
	snprintf(name, sizeof(name), "%.*s+0x%" PRIx64, NAME_MAX, object->short_name, addr);
	return intern_function(frames, &(struct psym_function){ .unnamed = true,
								.linkage_name = name,
								.object = object,
								.start = bounds.start,
								.end = bounds.end });
}

static void find_function(struct psym_frames *frames, struct frame_node *node)
{
	struct psym_frame *frame = &node->frame;
	struct psym_object *object = frame->place.object;
	struct psym_symbol symbol;
	enum psym_name_status name_status =
		object_symbol(object, frame->place.offset, frames->options.demangling, &symbol);
	if (status_has_name(name_status)) {
		struct psym_function key = { .linkage_name = symbol.name,
					     .object = object,
					     .start = symbol.start,
					     .end = symbol.end };
		frame->function = intern_function(frames, &key);
		if (!frame->function)
			return;
		if (node->uncertain)
			name_status = PSYM_NAMED_UNCERTAIN;
	} else if (name_status == PSYM_UNNAMED_STRIPPED || name_status == PSYM_UNNAMED_NO_SYMBOL) {
		frame->unnamed_function = find_unnamed_function(frames, frame->place);
	}
	frame->name_status = name_status;
	node->only_level.function = frame->function;
}

static struct psym_level *allocate_levels(struct psym_frames *frames, struct frame_node *node,
					  size_t count)
{
	if (count == 1)
		return &node->only_level;
	struct shard *shard = lock_shard(frames, hash_u64(node->frame.id));
	struct psym_level *levels = psym_arena_array(&shard->arena, count, sizeof(*levels));
	pthread_mutex_unlock(&shard->lock);
	if (!levels)
		frames->failed = true;
	return levels;
}

static void find_levels(struct psym_frames *frames, struct frame_node *node)
{
	struct psym_frame *frame = &node->frame;
	struct psym_object *object = frame->place.object;
	unsigned int detail = (frames->options.inlines ? PSYM_DETAIL_INLINES : 0) |
			      (frames->options.lines ? PSYM_DETAIL_LINES : 0);
	if (!detail || !object->ops->positions)
		return;
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	size_t count = object->ops->positions(object, frame->place.offset, detail, positions);
	struct psym_level *levels = count ? allocate_levels(frames, node, count) : NULL;
	if (!levels)
		return;
	frame->levels = levels;
	frame->level_count = 0;
	for (size_t i = 0; i < count; i++) {
		const struct psym_function *function = frame->function;
		if (i + 1 < count) {
			struct psym_function key = { .inlined = true,
						     .object = object,
						     .linkage_name = positions[i].function };
			function = key.linkage_name ? intern_function(frames, &key) : NULL;
			if (!function)
				continue;
		}
		levels[frame->level_count++] =
			(struct psym_level){ function, positions[i].file, positions[i].line };
	}
}

static inline struct frame_node *find_frame(struct psym_frames *frames, uint64_t hash,
					    struct psym_place place, bool uncertain)
{
	struct psym_id_search search =
		id_table_search(&shard_of(frames, hash)->frames, (uint32_t)hash);
	for (uint32_t id; id_search_next(&search, &id);) {
		struct frame_node *node = node_by_id(frames, id);
		__builtin_prefetch(&node->named);
		if (node->frame.place.object == place.object &&
		    node->frame.place.offset == place.offset && node->uncertain == uncertain)
			return node;
	}
	return NULL;
}

// Another thread may have added it since it was sought.
static struct frame_node *add_frame(struct psym_frames *frames, uint64_t hash,
				    struct psym_place place, bool uncertain)
{
	struct shard *shard = lock_shard(frames, hash);
	struct frame_node *node = find_frame(frames, hash, place, uncertain);
	if (!node && (node = new_node(frames, place))) {
		node->uncertain = uncertain;
		if (!psym_id_table_add(&shard->frames, (uint32_t)hash, node->frame.id))
			node = NULL;
	}
	pthread_mutex_unlock(&shard->lock);
	return node;
}

struct psym_frame *psym_frames_get(struct psym_frames *frames, struct psym_place place,
				   bool uncertain)
{
	if (!place.object)
		return frames->unmapped;
	uint64_t hash = hash_u64(hash_add((uintptr_t)place.object, place.offset));
	struct frame_node *node = find_frame(frames, hash, place, uncertain);
	if (!node && !(node = add_frame(frames, hash, place, uncertain))) {
		frames->failed = true;
		return frames->unmapped;
	}
	if (!frames->options.no_names && once_begin(&node->named)) {
		find_function(frames, node);
		find_levels(frames, node);
		once_end(&node->named);
	}
	return &node->frame;
}

void psym_frames_fail(struct psym_frames *frames)
{
	frames->failed = true;
}

bool psym_frames_failed(const struct psym_frames *frames)
{
	return frames->failed;
}

uint32_t psym_frames_count(const struct psym_frames *frames)
{
	return frames->frame_count;
}

uint32_t psym_frames_function_count(const struct psym_frames *frames)
{
	return frames->function_count;
}

const struct psym_frame *psym_frames_by_id(const struct psym_frames *frames, uint32_t id)
{
	return &node_by_id(frames, id)->frame;
}
