// A worker's side of loading: counts samples by row in a table that stays in its CPU's cache, and
// hands the counts over to the profile. It takes the lock only for that, and for a frame or a
// context that it has not met.
#include "model/loader.h"

enum { HAND_OVER_BYTES = 1 << 20, RECENT_ADDRS = 1 << 13, MOST_PARTS_OF_A_WAIT = 1 << 12 };

// Ids by some other dense id, each plus one, with 0 for those not yet known.
typedef VECTOR(uint32_t) id_cache;

struct recent_addr {
	const struct psym_frame *frame;
	uint64_t addr;
	uint32_t site;
	bool in_kernel;
};

struct counter {
	struct psym_loader *loader;
	struct psym_profile_options options;
	bool failed; // for want of memory

	struct psym_buf counts; // one psym_count after another
	struct psym_hash_index index; // their offsets in words

	id_cache sites, own_sites; // by frame; the second is for `own_addrs`
	id_cache plain_sites; // by function, where that is all that a frame's site says
	struct recent_addr addrs[RECENT_ADDRS]; // where frames do not tell sites apart

	struct psym_context_key last_key;
	uint32_t last_context;
	struct psym_intern context_keys;
	VECTOR(uint32_t) contexts; // by the ids of `context_keys`
	struct psym_buf text;
};

static uint32_t ask_for_site(struct counter *counter, const struct psym_stack_entry *entry,
			     enum psym_grain grain)
{
	pthread_mutex_t *lock = &counter->loader->profile->lock;
	pthread_mutex_lock(lock);
	uint32_t site = psym_loader_site(counter->loader, entry, grain);
	pthread_mutex_unlock(lock);
	counter->failed |= site == PSYM_NO_ID;
	return site;
}

static inline uint32_t cached(const id_cache *cache, uint32_t id)
{
	return (id < cache->count ? cache->data[id] : 0) - 1;
}

static uint32_t remember(struct counter *counter, id_cache *cache, uint32_t id, uint32_t site)
{
	while (cache->count <= id && !counter->failed)
		counter->failed = !vector_push(cache, 0);
	if (id < cache->count)
		cache->data[id] = site + 1;
	return site;
}

static uint32_t site_by_addr(struct counter *counter, const struct psym_stack_entry *entry)
{
	uint64_t addr = counter->options.unnamed_addrs ? unnamed_addr(entry) : 0;
	struct recent_addr *recent =
		&counter->addrs[hash_u64(addr + entry->in_kernel) % RECENT_ADDRS];
	if (recent->frame != entry->frame || recent->addr != addr ||
	    recent->in_kernel != entry->in_kernel)
		*recent =
			(struct recent_addr){ entry->frame, addr,
					      ask_for_site(counter, entry, counter->options.grain),
					      entry->in_kernel };
	return recent->site;
}

static NOINLINE uint32_t find_site(struct counter *counter, const struct psym_stack_entry *entry)
{
	const struct psym_frame *frame = entry->frame;
	enum psym_grain grain = counter->options.grain;
	if (!frame->place.object || (!frame->function && counter->options.unnamed_addrs))
		return site_by_addr(counter, entry);
	bool is_plain = grain == PSYM_GRAIN_FUNCTION && frame->level_count == 1 &&
			frame->name_status == PSYM_NAMED && frame->function;
	uint32_t site = is_plain ? cached(&counter->plain_sites, frame->function->id) : PSYM_NO_ID;
	if (site == PSYM_NO_ID) {
		site = ask_for_site(counter, entry, grain);
		if (is_plain)
			remember(counter, &counter->plain_sites, frame->function->id, site);
	}
	return remember(counter, &counter->sites, frame->id, site);
}

static inline uint32_t site_of(struct counter *counter, const struct psym_stack_entry *entry)
{
	uint32_t site = cached(&counter->sites, entry->frame->id);
	return likely(site != PSYM_NO_ID) ? site : find_site(counter, entry);
}

static uint32_t own_site_of(struct counter *counter, const struct psym_stack_entry *own)
{
	const struct psym_frame *frame = own->frame;
	if (!counter->options.own_addrs || !frame->place.object ||
	    (!frame->function && counter->options.unnamed_addrs))
		return site_of(counter, own);
	uint32_t site = cached(&counter->own_sites, frame->id);
	return site != PSYM_NO_ID ? site :
				    remember(counter, &counter->own_sites, frame->id,
					     ask_for_site(counter, own, PSYM_GRAIN_ADDRESS));
}

static uint32_t text_of_sample(struct counter *counter, const struct psym_resolved *resolved)
{
	struct psym_loader *loader = counter->loader;
	counter->text.size = 0;
	loader->text.write(loader->text.context, resolved, &counter->text);
	pthread_mutex_lock(&loader->profile->lock);
	uint32_t id =
		psym_intern(&loader->profile->strings, counter->text.data, counter->text.size);
	pthread_mutex_unlock(&loader->profile->lock);
	counter->failed |= id == PSYM_NO_ID || counter->text.failed;
	return id;
}

static struct psym_context_key context_key(struct counter *counter,
					   const struct psym_resolved *resolved)
{
	const struct psym_profile_options *options = &counter->options;
	const struct psym_sample *sample = &resolved->sample;
	return (struct psym_context_key){
		.event = counter->loader->events[sample->event->index],
		.comm = options->threads || options->comms ? resolved->comm : NULL,
		.pid = options->threads ? sample->pid : -1,
		.tid = options->threads ? sample->tid : -1,
		.cpu = options->cpus ? sample->cpu : -1,
		.text = counter->loader->text.write ? text_of_sample(counter, resolved) : 0,
		.cpumode = (uint8_t)sample->cpumode,
		.end = (uint8_t)resolved->stack.end,
		.filter_result = (uint8_t)resolved->filter_result,
		.has_stack = event_has_stacks(sample->event),
	};
}

static uint32_t context_of(struct counter *counter, const struct psym_context_key *key)
{
	if (likely(memcmp(key, &counter->last_key, sizeof(*key)) == 0) || counter->failed)
		return counter->last_context;
	uint32_t id = psym_intern(&counter->context_keys, key, sizeof(*key));
	if (id == counter->contexts.count) {
		pthread_mutex_lock(&counter->loader->profile->lock);
		uint32_t context = psym_loader_context(counter->loader, key);
		pthread_mutex_unlock(&counter->loader->profile->lock);
		if (context == PSYM_NO_ID || !vector_push(&counter->contexts, context))
			id = PSYM_NO_ID;
	}
	counter->failed |= id == PSYM_NO_ID;
	counter->last_key = *key;
	return counter->last_context = id == PSYM_NO_ID ? 0 : counter->contexts.data[id];
}

static bool hand_over(void *state)
{
	struct counter *counter = state;
	if (!counter->counts.size || counter->failed)
		return !counter->failed;
	pthread_mutex_lock(&counter->loader->profile->lock);
	counter->failed = !psym_loader_add_counts(counter->loader, buf_span(&counter->counts));
	pthread_mutex_unlock(&counter->loader->profile->lock);
	counter->counts.size = 0;
	psym_hash_index_clear(&counter->index);
	return !counter->failed;
}

static bool same_row(const struct psym_count *a, const struct psym_count *b)
{
	return a->time == b->time && a->context == b->context && a->own == b->own &&
	       a->depth == b->depth &&
	       memcmp(a->frames, b->frames, a->depth * sizeof(*a->frames)) == 0;
}

// `count` lies past the end of the counts, and stays there if it is the first of its row.
static bool add_count(struct counter *counter, const struct psym_count *count)
{
	if (counter->failed || !hash_index_reserve(&counter->index))
		return false;
	uint64_t hash = hash_add(count->time + count->stack_hash,
				 (uint64_t)count->context << 32 | count->own);
	struct psym_hash_probe probe = hash_index_probe(&counter->index, hash_u64(hash));
	for (uint32_t word; hash_probe_next(&probe, &word);) {
		struct psym_count *known = (void *)(counter->counts.data + word * sizeof(uint64_t));
		if (likely(same_row(known, count))) {
			weight_add(&known->weight, count->weight);
			return true;
		}
	}
	hash_probe_add(&probe, (uint32_t)(counter->counts.size / sizeof(uint64_t)));
	counter->counts.size += count_size(count->depth);
	return counter->counts.size < HAND_OVER_BYTES || hand_over(counter);
}

// A stack that fills the user's limit has most likely lost its outermost callers too.
static bool is_cut(const struct counter *counter, const struct psym_stack *stack)
{
	return counter->options.stacks &&
	       (stack->end != PSYM_STACK_WHOLE ||
		(stack->count && stack->count == counter->loader->session->options.max_stack));
}

// Writes the sites backwards from `end`, and returns their hash. Nearly every frame of a recording
// passes through this loop, so its inner part calls nothing and keeps all in registers.
static uint32_t write_sites(struct counter *counter, const struct psym_stack_entry *entry,
			    uint32_t entry_count, uint32_t *end)
{
	uint64_t hash = 0;
	for (const struct psym_stack_entry *last = entry + entry_count; entry < last;) {
		const id_cache sites = counter->sites;
		for (uint32_t id;
		     entry < last && (id = entry->frame->id) < sites.count && sites.data[id];
		     entry++)
			hash = hash_add(hash, *--end = sites.data[id] - 1);
		if (entry < last)
			hash = hash_add(hash, *--end = find_site(counter, entry++));
	}
	return (uint32_t)(hash >> 32);
}

// A span's stack ends in its state, which then also stands for its own address.
static bool count_row(struct counter *counter, const struct psym_resolved *resolved,
		      const struct psym_context_key *key, uint64_t time, uint64_t period)
{
	const struct psym_stack *stack = &resolved->stack;
	const struct psym_thread_span *span = resolved->span;
	const struct psym_stack_entry *entries = stack->count ? stack->entries : &resolved->own;
	uint32_t entry_count = stack->count || span ? stack->count : 1;
	uint32_t depth = entry_count + is_cut(counter, stack);
	struct psym_count *count = (void *)buf_reserve(&counter->counts, count_size(depth + 1));
	if (!count)
		return false;
	count->frames[0] = PSYM_TRUNCATED_SITE;
	count->stack_hash = write_sites(counter, entries, entry_count, count->frames + depth);
	if (unlikely(span)) {
		count->own = count->frames[depth++] = counter->loader->state_sites[span->state];
		count->stack_hash += span->state;
	} else {
		count->own = own_site_of(counter, &resolved->own);
	}
	uint64_t quantum = counter->options.time_quantum;
	count->time = quantum ? time - time % quantum : 0;
	count->context = context_of(counter, key);
	count->depth = depth;
	count->weight = (struct psym_weight){ 1, period };
	return add_count(counter, count);
}

// Counts the time from `start` up to `end` in each quantum that it spans. A damaged time can make
// that very many, so a long one goes in wider steps.
static bool count_time(struct counter *counter, const struct psym_resolved *resolved,
		       const struct psym_context_key *key, uint64_t start, uint64_t end)
{
	uint64_t step = counter->options.whole_waits ? 0 : counter->options.time_quantum;
	if (step && start < end)
		step *= (end - start) / step / MOST_PARTS_OF_A_WAIT + 1;
	for (uint64_t next; start < end; start = next) {
		next = step ? min_u64(end, add_saturated(start - start % step, step)) : end;
		if (!count_row(counter, resolved, key, start, next - start))
			return false;
	}
	return true;
}

// Counts the parts of a span that --time selects.
static bool count_span(struct counter *counter, const struct psym_resolved *resolved,
		       const struct psym_context_key *key)
{
	const struct psym_time_ranges *times = &counter->loader->filter.times;
	const struct psym_thread_span *span = resolved->span;
	vector_for_each(item, &times->items) {
		struct psym_range range = time_range_from(item, resolved->first_sample_time);
		if (!count_time(counter, resolved, key, max_u64(span->start, range.first),
				min_u64(span->end, range.last)))
			return false;
	}
	return times->items.count || count_time(counter, resolved, key, span->start, span->end);
}

// Waits are off-CPU time, and wall time is those and all running time.
static bool count_derived(struct counter *counter, const struct psym_resolved *resolved,
			  struct psym_context_key key)
{
	const uint32_t *events = counter->loader->derived_events;
	key.event = events[PSYM_DERIVED_OFF_CPU];
	if (key.event != PSYM_NO_ID && resolved->span && resolved->span->state != PSYM_RUNNING &&
	    !count_span(counter, resolved, &key))
		return false;
	key.event = events[PSYM_DERIVED_WALL];
	if (key.event == PSYM_NO_ID)
		return true;
	return resolved->span ?
		       count_span(counter, resolved, &key) :
		       count_row(counter, resolved, &key, resolved->sample.time, resolved->run_ns);
}

static struct psym_stack_entry branch_end(const struct psym_resolved *resolved, uint64_t addr)
{
	return (struct psym_stack_entry){
		.addr = addr,
		.frame = psym_resolve_any(resolved->resolver, resolved->sample.cpumode, addr),
	};
}

// Each branch weighs one, whatever the period of its sample.
static bool count_branches(struct counter *counter, const struct psym_resolved *resolved,
			   struct psym_context_key key)
{
	const struct psym_header *header = counter->loader->session->header;
	key.branch_starts_sample = true;
	for (size_t i = 0; i < sample_branch_count(&resolved->sample); i++) {
		struct psym_branch branch = psym_sample_branch(header, &resolved->sample, i);
		struct psym_stack_entry from = branch_end(resolved, branch.from),
					to = branch_end(resolved, branch.to);
		if (counter->options.named_branches &&
		    !(from.frame->function && to.frame->function))
			continue;
		key.branch_from = site_of(counter, &from);
		key.branch_to = site_of(counter, &to);
		key.branch_cycles = branch.cycles;
		key.branch_predicted = branch.predicted;
		key.branch_mispredicted = branch.mispredicted;
		if (!count_row(counter, resolved, &key, resolved->sample.time, 1))
			return false;
		key.branch_starts_sample = false;
	}
	return true;
}

static bool count_sample(void *state, const struct psym_resolved *resolved, struct psym_buf *out)
{
	(void)out;
	struct counter *counter = state;
	const struct psym_sample *sample = &resolved->sample;
	struct psym_context_key key = context_key(counter, resolved);
	if (unlikely(resolved->span || resolved->run_ns) && !count_derived(counter, resolved, key))
		return false;
	if (resolved->span || key.event == PSYM_NO_ID)
		return true;
	return counter->options.branches ?
		       count_branches(counter, resolved, key) :
		       count_row(counter, resolved, &key, sample->time, sample->period);
}

static void *start_worker(void *context)
{
	struct psym_loader *loader = context;
	struct counter *counter = calloc(1, sizeof(*counter));
	if (counter) {
		counter->loader = loader;
		counter->options = loader->profile->options;
	}
	return counter;
}

static bool finish_worker(void *context, void *state)
{
	(void)context;
	AUTO_FREE struct counter *counter = state;
	bool handed_over = hand_over(counter);
	psym_buf_free(&counter->counts);
	psym_hash_index_free(&counter->index);
	vector_free(&counter->sites);
	vector_free(&counter->own_sites);
	vector_free(&counter->plain_sites);
	psym_intern_free(&counter->context_keys);
	vector_free(&counter->contexts);
	psym_buf_free(&counter->text);
	return handed_over;
}

struct psym_view psym_counter_view(struct psym_loader *loader)
{
	return (struct psym_view){
		.context = loader,
		.wants_stacks = loader->profile->options.stacks,
		.wants_filtered = loader->profile->options.filtered,
		.wants_thread_times = loader_derives_events(loader),
		.start_worker = start_worker,
		.sample = count_sample,
		.hand_over = hand_over,
		.finish_worker = finish_worker,
	};
}
