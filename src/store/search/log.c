#include "store/search/log.h"

#include "store/search/result.h"

const char *psym_role_name(enum psym_role role)
{
	static const char *const names[PSYM_ROLE_COUNT] = {
		[PSYM_ROLE_BINARY] = "binary",
		[PSYM_ROLE_DEBUG] = "debug",
		[PSYM_ROLE_DWO] = "dwo",
		[PSYM_ROLE_DWP] = "dwp",
		[PSYM_ROLE_SUPPLEMENT] = "supplement",
		[PSYM_ROLE_KALLSYMS] = "kallsyms",
		[PSYM_ROLE_MODULE_LIST] = "modules",
		[PSYM_ROLE_KCORE] = "kcore",
		[PSYM_ROLE_PERF_MAP] = "perf-map",
		[PSYM_ROLE_JITDUMP] = "jitdump",
		[PSYM_ROLE_SOURCE] = "source",
	};
	return names[role];
}

const char *psym_verdict_name(enum psym_verdict verdict)
{
	static const char *const names[] = {
		[PSYM_ABSENT] = "absent",
		[PSYM_UNREADABLE] = "unreadable",
		[PSYM_CONTRADICTED] = "contradicted",
		[PSYM_UNVERIFIED] = "unverified",
		[PSYM_VERIFIED] = "verified",
	};
	return names[verdict];
}

// The attempt on `path`, which is made if it is the first. NULL without memory.
static struct psym_attempt *attempt_on(struct psym_search_log *search_log, enum psym_role role,
				       const char *path)
{
	AUTO_FREE char *own_path = strdup(path);
	if (!own_path || !vector_reserve(&search_log->attempts, 1))
		return NULL;
	uint32_t index = psym_role_key(&search_log->attempt_index, role, path, true);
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
	uint32_t index = psym_role_key(&search_log->attempt_index, role, path, false);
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

bool psym_search_log_lacks_dwarf_parts(struct psym_search_log *search_log)
{
	bool lacks = false,
	     packaged = verdict_is_usable(psym_search_log_verdict(search_log, PSYM_ROLE_DWP));
	pthread_mutex_lock(&search_log->lock);
	vector_for_each(answer, &search_log->answers) {
		enum psym_role role = (*answer)->role;
		lacks |= !(*answer)->elf &&
			 (role == PSYM_ROLE_SUPPLEMENT || (role == PSYM_ROLE_DWO && !packaged));
	}
	pthread_mutex_unlock(&search_log->lock);
	return lacks;
}

const struct psym_search_result *psym_search_log_recall(struct psym_search_log *search_log,
							enum psym_role role, const char *question)
{
	pthread_mutex_lock(&search_log->lock);
	uint32_t index = psym_role_key(&search_log->answer_index, role, question, false);
	const struct psym_search_result *answer =
		index == PSYM_NO_ID ? NULL : search_log->answers.data[index];
	pthread_mutex_unlock(&search_log->lock);
	return answer;
}

bool psym_search_log_keep(struct psym_search_log *search_log, struct psym_search_result *answer)
{
	pthread_mutex_lock(&search_log->lock);
	bool kept = vector_reserve(&search_log->answers, 1) &&
		    psym_role_key(&search_log->answer_index, answer->role, answer->question,
				  true) == search_log->answers.count;
	if (kept)
		search_log->answers.data[search_log->answers.count++] = answer;
	pthread_mutex_unlock(&search_log->lock);
	if (!kept)
		psym_search_result_destroy(answer);
	return kept;
}

void psym_search_log_keep_longest(struct psym_search_log *search_log,
				  struct psym_search_result *answer)
{
	pthread_mutex_lock(&search_log->lock);
	uint32_t index =
		psym_role_key(&search_log->answer_index, answer->role, answer->question, false);
	if (index != PSYM_NO_ID &&
	    search_log->answers.data[index]->steps.count < answer->steps.count) {
		struct psym_search_result *shorter = search_log->answers.data[index];
		search_log->answers.data[index] = answer;
		answer = shorter;
	}
	pthread_mutex_unlock(&search_log->lock);
	psym_search_log_keep(search_log, answer);
}

void psym_search_log_free(struct psym_search_log *search_log)
{
	vector_for_each(attempt, &search_log->attempts) {
		free(attempt->path);
		free(attempt->detail);
	}
	vector_for_each(answer, &search_log->answers)
		psym_search_result_destroy(*answer);
	vector_free(&search_log->attempts);
	vector_free(&search_log->answers);
	psym_intern_free(&search_log->attempt_index);
	psym_intern_free(&search_log->answer_index);
	*search_log = (struct psym_search_log){ 0 };
}
