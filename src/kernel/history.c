// Keeps each load with its lifetime, which counts loads and not nanoseconds.
#include "kernel/history.h"

struct psym_load {
	uint64_t start, end;
	struct psym_place place;
	size_t until; // it was gone before the load with this index
};

void psym_load_history_init(struct psym_load_history *history)
{
	*history = (struct psym_load_history){ PTHREAD_MUTEX_INITIALIZER };
}

void psym_load_history_free(struct psym_load_history *history)
{
	vector_free(&history->loads);
	psym_table_free(&history->live);
}

void psym_load_history_end(struct psym_load_history *history, uint64_t start)
{
	pthread_mutex_lock(&history->lock);
	uint64_t number = table_number(&history->live, start);
	if (number) {
		history->loads.data[number - 1].until = history->loads.count;
		psym_table_remove(&history->live, start);
	}
	pthread_mutex_unlock(&history->lock);
}

bool psym_load_history_add(struct psym_load_history *history, uint64_t start, uint64_t end,
			   struct psym_place place)
{
	psym_load_history_end(history, start);
	pthread_mutex_lock(&history->lock);
	bool added =
		vector_push(&history->loads, (struct psym_load){ start, end, place, SIZE_MAX }) &&
		psym_table_set_number(&history->live, start, history->loads.count);
	pthread_mutex_unlock(&history->lock);
	return added;
}

// An object's code is that of its first load.
static void find_lifetime(const struct psym_load_history *history, const struct psym_object *object,
			  size_t *from, size_t *until)
{
	for (size_t i = 0; i < history->loads.count; i++) {
		if (history->loads.data[i].place.object == object) {
			*from = i;
			*until = history->loads.data[i].until;
			return;
		}
	}
}

bool psym_load_history_find(struct psym_load_history *history, const struct psym_object *caller,
			    uint64_t addr, struct psym_place *ret)
{
	pthread_mutex_lock(&history->lock);
	size_t from = 0, until = history->loads.count;
	find_lifetime(history, caller, &from, &until);
	const struct psym_load *best = NULL;
	bool ambiguous = false;
	for (size_t i = 0; i < min_u64(until, history->loads.count); i++) {
		const struct psym_load *load = &history->loads.data[i];
		if (load->until <= from || addr < load->start || addr >= load->end)
			continue;
		// A claim may reach over code that starts later, while both are loaded.
		bool together = best && best->until > i && best->start != load->start;
		ambiguous |= best && !together && best->place.object != load->place.object;
		if (!together || load->start > best->start)
			best = load;
	}
	if (best)
		*ret = (struct psym_place){ ambiguous ? NULL : best->place.object,
					    best->place.offset + (addr - best->start) };
	pthread_mutex_unlock(&history->lock);
	return best;
}
