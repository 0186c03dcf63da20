// Keeps the results and verdicts of an object's searches, under a lock.
#include "store/search/log.h"

#include <limits.h>
#include <stdio.h>

// The id of `text` under `role` in a set that is shared by all roles, or PSYM_NO_ID.
static uint32_t role_key(struct psym_intern *set, enum psym_role role, const char *text, bool add)
{
	// A lookup must not fail for want of memory. Only a path too long to open is cut here.
	char key[2 * PATH_MAX];
	snprintf(key, sizeof(key), "%d %s", role, text);
	return add ? psym_intern(set, key, strlen(key)) : psym_intern_find(set, key, strlen(key));
}

// The attempt on `path`, which is made if it is the first. NULL without memory.
static struct psym_attempt *attempt_on(struct psym_search_log *search_log, enum psym_role role,
				       const char *path)
{
	AUTO_FREE char *own_path = strdup(path);
	if (!own_path || !vector_reserve(&search_log->attempts, 1))
		return NULL;
	uint32_t index = role_key(&search_log->attempt_index, role, path, true);
	if (index == PSYM_NO_ID)
		return NULL;
	if (index == search_log->attempts.count)
		search_log->attempts.data[search_log->attempts.count++] =
			(struct psym_attempt){ .role = role, .path = take_ptr(own_path) };
	return &search_log->attempts.data[index];
}

bool psym_search_log_add(struct psym_search_log *search_log, enum psym_role role, const char *path,
			 enum psym_verdict verdict, const char *detail)
{
	pthread_mutex_lock(&search_log->lock);
	struct psym_attempt *attempt = attempt_on(search_log, role, path);
	if (attempt) {
		char *own_detail = detail ? strdup(detail) : NULL;
		free(attempt->detail);
		attempt->detail = own_detail;
		attempt->verdict = verdict;
	}
	bool added = attempt && (!detail || attempt->detail);
	pthread_mutex_unlock(&search_log->lock);
	return added;
}

struct psym_attempt psym_search_log_find(struct psym_search_log *search_log, enum psym_role role,
					 const char *path)
{
	struct psym_attempt attempt = { .role = role };
	pthread_mutex_lock(&search_log->lock);
	uint32_t index = role_key(&search_log->attempt_index, role, path, false);
	if (index != PSYM_NO_ID)
		attempt = search_log->attempts.data[index];
	pthread_mutex_unlock(&search_log->lock);
	return attempt;
}

enum psym_verdict psym_search_log_verdict(struct psym_search_log *search_log, enum psym_role role)
{
	enum psym_verdict best = PSYM_ABSENT;
	pthread_mutex_lock(&search_log->lock);
	vector_for_each(attempt, &search_log->attempts)
		if (attempt->role == role && attempt->verdict > best)
			best = attempt->verdict;
	pthread_mutex_unlock(&search_log->lock);
	return best;
}

const char *psym_search_log_used_path(struct psym_search_log *search_log, enum psym_role role)
{
	const char *path = NULL;
	pthread_mutex_lock(&search_log->lock);
	vector_for_each(attempt, &search_log->attempts)
		if (!path && attempt->role == role && verdict_is_usable(attempt->verdict))
			path = attempt->path;
	pthread_mutex_unlock(&search_log->lock);
	return path;
}

const struct psym_elf *psym_search_log_object_file(struct psym_search_log *search_log)
{
	const struct psym_elf *elf = NULL;
	pthread_mutex_lock(&search_log->lock);
	vector_for_each(result, &search_log->results)
		if ((*result)->role <= PSYM_ROLE_DEBUG && (*result)->elf)
			elf = (*result)->elf;
	pthread_mutex_unlock(&search_log->lock);
	return elf;
}

bool psym_search_log_lacks_dwarf_parts(struct psym_search_log *search_log)
{
	bool lacks = false,
	     packaged = verdict_is_usable(psym_search_log_verdict(search_log, PSYM_ROLE_DWP));
	pthread_mutex_lock(&search_log->lock);
	vector_for_each(result, &search_log->results) {
		enum psym_role role = (*result)->role;
		lacks |= !(*result)->elf &&
			 (role == PSYM_ROLE_SUPPLEMENT || (role == PSYM_ROLE_DWO && !packaged));
	}
	pthread_mutex_unlock(&search_log->lock);
	return lacks;
}

const struct psym_search_result *psym_search_log_recall(struct psym_search_log *search_log,
							enum psym_role role, const char *query)
{
	pthread_mutex_lock(&search_log->lock);
	uint32_t index = role_key(&search_log->result_index, role, query, false);
	const struct psym_search_result *result =
		index == PSYM_NO_ID ? NULL : search_log->results.data[index];
	pthread_mutex_unlock(&search_log->lock);
	return result;
}

bool psym_search_log_keep(struct psym_search_log *search_log, struct psym_search_result *result)
{
	pthread_mutex_lock(&search_log->lock);
	bool kept = vector_reserve(&search_log->results, 1) &&
		    role_key(&search_log->result_index, result->role, result->query, true) ==
			    search_log->results.count;
	if (kept)
		search_log->results.data[search_log->results.count++] = result;
	pthread_mutex_unlock(&search_log->lock);
	if (!kept)
		psym_search_result_destroy(result);
	return kept;
}

void psym_search_log_keep_longest(struct psym_search_log *search_log,
				  struct psym_search_result *result)
{
	pthread_mutex_lock(&search_log->lock);
	uint32_t index = role_key(&search_log->result_index, result->role, result->query, false);
	if (index != PSYM_NO_ID &&
	    search_log->results.data[index]->steps.count < result->steps.count) {
		struct psym_search_result *shorter = search_log->results.data[index];
		search_log->results.data[index] = result;
		result = shorter;
	}
	pthread_mutex_unlock(&search_log->lock);
	psym_search_log_keep(search_log, result);
}

void psym_search_log_free(struct psym_search_log *search_log)
{
	vector_for_each(attempt, &search_log->attempts) {
		free(attempt->path);
		free(attempt->detail);
	}
	vector_for_each(result, &search_log->results)
		psym_search_result_destroy(*result);
	vector_free(&search_log->attempts);
	vector_free(&search_log->results);
	psym_intern_free(&search_log->attempt_index);
	psym_intern_free(&search_log->result_index);
	*search_log = (struct psym_search_log){ 0 };
}
