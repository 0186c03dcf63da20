#include "pipeline/tally.h"

#include "base/table.h"
#include "pipeline/tally_classes.h"

// What tells rows apart. It has no padding, so that it can be hashed and compared as bytes.
struct key {
	const char *comm;
	const struct psym_event *event;
	int32_t pid, tid, cpu;
	uint8_t cpumode, end;
	uint16_t filtered_out;
	uint32_t own, frame_count;
	uint64_t detail;
	uint32_t frames[]; // classes, until the rows are published
};

// Its key follows it.
struct count {
	struct count *same_hash, *next;
	uint64_t hash;
	uint64_t samples, period;
};

// Looking a stack up misses the cache twice, so samples wait until their misses can overlap.
enum { PENDING_MAX = 32 };

struct pending {
	uint64_t hash, period;
	size_t key_offset; // in `keys`
};

struct psym_tally_worker {
	struct psym_tally_options options;
	struct psym_table by_hash;
	struct count *counts; // newest first, which is also their order in memory
	struct psym_arena memory;
	struct pending pending[PENDING_MAX];
	size_t pending_count;
	struct psym_buf keys, scratch;
	struct psym_class_cache cache;
};

struct counter {
	struct psym_tally_options options;
	struct psym_classes classes;
	struct psym_tally *tally;

	// Of the workers that have finished.
	struct psym_table by_hash;
	struct count *counts;
};

static struct key *key_of(struct count *count)
{
	return (struct key *)(count + 1);
}

// In whole words, so that keys can follow each other.
static size_t key_size(uint32_t frame_count)
{
	return sizeof(struct key) + (frame_count + frame_count % 2) * sizeof(uint32_t);
}

static struct count *find(struct count *count, const struct key *key)
{
	while (count && (key_of(count)->frame_count != key->frame_count ||
			 memcmp(key_of(count), key, key_size(key->frame_count)) != 0))
		count = count->same_hash;
	return count;
}

static void *start_worker(void *context)
{
	struct counter *counter = context;
	struct psym_tally_worker *worker = calloc(1, sizeof(*worker));
	if (worker) {
		worker->options = counter->options;
		worker->cache.classes = &counter->classes;
	}
	return worker;
}

// Writes past the end of the worker's keys. NULL without memory.
static const struct key *make_key(struct psym_tally_worker *worker,
				  const struct psym_resolved *resolved, uint32_t detail,
				  uint64_t *ret_hash)
{
	const struct psym_tally_options *options = &worker->options;
	const struct psym_sample *sample = &resolved->sample;
	const struct psym_stack_entry *entries = resolved->stack.entries;
	uint32_t depth = resolved->stack.count;
	if (!depth) {
		entries = &resolved->own;
		depth = 1;
	}
	struct key *key = (void *)buf_reserve(&worker->keys, key_size(depth));
	if (!key)
		return NULL;
	*key = (struct key){
		.comm = options->by_thread || options->by_comm ? resolved->comm : NULL,
		.event = sample->event,
		.pid = options->by_thread ? sample->pid : -1,
		.tid = options->by_thread ? sample->tid : -1,
		.cpu = options->by_cpu ? sample->cpu : -1,
		.cpumode = (uint8_t)sample->cpumode,
		.end = (uint8_t)resolved->stack.end,
		.filtered_out = resolved->filtered_out,
		.own = class_of(&worker->cache, &resolved->own),
		.frame_count = depth,
		.detail = detail,
	};
	uint64_t hash = 0;
	for (uint32_t i = 0; i < depth; i++) {
		uint32_t class = class_of(&worker->cache, &entries[i]);
		key->frames[i] = class;
		hash = hash_add(hash, class);
	}
	*ret_hash = hash ^ hash_bytes(key, sizeof(*key));
	if (depth % 2)
		key->frames[depth] = 0;
	return worker->cache.failed ? NULL : key;
}

static bool count_key(struct psym_tally_worker *worker, const struct key *key, uint64_t hash,
		      uint64_t period)
{
	struct count *first = table_pointer(&worker->by_hash, hash);
	struct count *count = find(first, key);
	if (!count) {
		size_t size = key_size(key->frame_count);
		count = psym_arena_alloc(&worker->memory, sizeof(*count) + size);
		if (!count || !psym_table_set_pointer(&worker->by_hash, hash, count))
			return false;
		*count = (struct count){ .same_hash = first, .next = worker->counts, .hash = hash };
		memcpy(key_of(count), key, size);
		worker->counts = count;
	}
	count->samples++;
	count->period = add_saturated(count->period, period);
	return true;
}

static const struct key *pending_key(const struct psym_tally_worker *worker, size_t index)
{
	return (const void *)(worker->keys.data + worker->pending[index].key_offset);
}

static bool count_pending(struct psym_tally_worker *worker)
{
	size_t count = worker->pending_count;
	worker->pending_count = worker->keys.size = 0;
	for (size_t i = 0; i < count; i++) {
		const char *known = table_pointer(&worker->by_hash, worker->pending[i].hash);
		size_t size = sizeof(struct count) + key_size(pending_key(worker, i)->frame_count);
		for (size_t offset = 0; known && offset < size + CACHE_LINE_SIZE;
		     offset += CACHE_LINE_SIZE)
			__builtin_prefetch(known + min_u64(offset, size - 1));
	}
	for (size_t i = 0; i < count; i++)
		if (!count_key(worker, pending_key(worker, i), worker->pending[i].hash,
			       worker->pending[i].period))
			return false;
	return true;
}

bool psym_tally_add(struct psym_tally_worker *worker, const struct psym_resolved *resolved,
		    uint32_t detail)
{
	uint64_t hash;
	const struct key *key = make_key(worker, resolved, detail, &hash);
	if (!key)
		return false;
	if (worker->by_hash.cap)
		__builtin_prefetch(
			&worker->by_hash.slots[hash_u64(hash) & (worker->by_hash.cap - 1)]);
	worker->pending[worker->pending_count++] =
		(struct pending){ hash, resolved->sample.period, worker->keys.size };
	worker->keys.size += key_size(key->frame_count);
	return worker->pending_count < PENDING_MAX || count_pending(worker);
}

static bool count_sample(void *state, const struct psym_resolved *resolved, struct psym_buf *out)
{
	(void)out;
	struct psym_tally_worker *worker = state;
	if (!worker->options.split)
		return psym_tally_add(worker, resolved, 0);
	worker->scratch.size = 0;
	return worker->options.split(worker->options.context, worker, resolved, &worker->scratch);
}

// Moves the worker's counts to the counter. No stack is copied or hashed again.
static bool merge(struct counter *counter, struct psym_tally_worker *worker)
{
	if (!counter->counts) {
		counter->counts = worker->counts;
		counter->by_hash = worker->by_hash;
		worker->by_hash = (struct psym_table){ 0 };
		return true;
	}
	for (struct count *count = worker->counts, *next; count; count = next) {
		next = count->next;
		count->same_hash = table_pointer(&counter->by_hash, count->hash);
		struct count *known = find(count->same_hash, key_of(count));
		if (known) {
			known->samples += count->samples;
			known->period = add_saturated(known->period, count->period);
			continue;
		}
		if (!psym_table_set_pointer(&counter->by_hash, count->hash, count))
			return false;
		count->next = counter->counts;
		counter->counts = count;
	}
	return true;
}

static bool finish_worker(void *context, void *state)
{
	struct counter *counter = context;
	AUTO_FREE struct psym_tally_worker *worker = state;
	bool kept = count_pending(worker) && vector_push(&counter->tally->memory, worker->memory);
	bool merged = kept && merge(counter, worker);
	if (!kept)
		psym_arena_free(&worker->memory);
	psym_table_free(&worker->by_hash);
	psym_buf_free(&worker->keys);
	psym_buf_free(&worker->scratch);
	psym_class_cache_free(&worker->cache);
	return merged;
}

// The id that a view sees for each class, or NULL without memory.
static uint32_t *publish_classes(struct psym_tally *tally, const struct psym_classes *classes)
{
	AUTO_FREE uint32_t *ids = calloc(classes->items.count + 1, sizeof(*ids));
	for (size_t i = 0; ids && i < classes->items.count; i++) {
		const struct psym_class *class = &classes->items.data[i];
		ids[i] = class->is_spot ? PSYM_SPOT_BIT | (uint32_t)tally->spots.count :
					  class->lowest.frame->id;
		if (class->is_spot && !vector_push(&tally->spots, class->lowest))
			return NULL;
	}
	return take_ptr(ids);
}

static struct psym_tally_row publish_row(struct count *count, const uint32_t *ids)
{
	struct key *key = key_of(count);
	for (uint32_t i = 0; i < key->frame_count; i++)
		key->frames[i] = ids[key->frames[i]];
	return (struct psym_tally_row){
		.event = key->event,
		.comm = key->comm,
		.pid = key->pid,
		.tid = key->tid,
		.cpu = key->cpu,
		.end = key->end,
		.frames = key->frames,
		.frame_count = key->frame_count,
		.own = ids[key->own],
		.samples = count->samples,
		.period = count->period,
		.cpumode = key->cpumode,
		.detail = (uint32_t)key->detail,
		.filtered_out = key->filtered_out,
	};
}

static bool publish(const struct counter *counter)
{
	struct psym_tally *tally = counter->tally;
	AUTO_FREE uint32_t *ids = publish_classes(tally, &counter->classes);
	if (!ids)
		return false;
	for (struct count *count = counter->counts; count; count = count->next)
		if (!vector_push(&tally->rows, publish_row(count, ids)))
			return false;
	return true;
}

struct psym_error *psym_tally_create(struct psym_session *session,
				     const struct psym_tally_options *options,
				     struct psym_tally **ret)
{
	CLEANUP(psym_tally_destroy_guard) struct psym_tally *tally = calloc(1, sizeof(*tally));
	if (!tally)
		return psym_out_of_memory();
	struct counter counter = {
		.options = *options,
		.classes = { options->grain, options->spots, .lock = PTHREAD_MUTEX_INITIALIZER },
		.tally = tally,
	};
	const struct psym_view view = {
		.context = &counter,
		.wants_stacks = options->stacks,
		.wants_filtered = options->filtered,
		.start_worker = start_worker,
		.sample = count_sample,
		.finish_worker = finish_worker,
	};
	struct psym_error *err = psym_session_run(session, &view);
	psym_table_free(&counter.by_hash);
	if (!err && !publish(&counter))
		err = psym_out_of_memory();
	psym_classes_free(&counter.classes);
	if (!err)
		*ret = take_ptr(tally);
	return err;
}

void psym_tally_destroy(struct psym_tally *tally)
{
	vector_for_each(arena, &tally->memory)
		psym_arena_free(arena);
	vector_free(&tally->memory);
	vector_free(&tally->rows);
	vector_free(&tally->spots);
	free(tally);
}
