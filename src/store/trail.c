#include "store/trail.h"

#include "store/answer.h"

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
static struct psym_attempt *attempt_on(struct psym_trail *trail, enum psym_role role,
				       const char *path)
{
	AUTO_FREE char *own_path = strdup(path);
	if (!own_path || !vector_reserve(&trail->attempts, 1))
		return NULL;
	uint32_t index = psym_role_key(&trail->attempt_index, role, path, true);
	if (index == PSYM_NO_ID)
		return NULL;
	if (index == trail->attempts.count)
		trail->attempts.data[trail->attempts.count++] =
			(struct psym_attempt){ .role = role, .path = take_ptr(own_path) };
	return &trail->attempts.data[index];
}

bool psym_trail_add(struct psym_trail *trail, enum psym_role role, const char *path,
		    enum psym_verdict verdict, const char *detail)
{
	pthread_mutex_lock(&trail->lock);
	struct psym_attempt *attempt = attempt_on(trail, role, path);
	if (attempt) {
		char *own_detail = detail ? strdup(detail) : NULL;
		free(attempt->detail);
		attempt->detail = own_detail;
		attempt->verdict = verdict;
	}
	bool added = attempt && (!detail || attempt->detail);
	pthread_mutex_unlock(&trail->lock);
	return added;
}

struct psym_attempt psym_trail_find(struct psym_trail *trail, enum psym_role role, const char *path)
{
	struct psym_attempt attempt = { .role = role };
	pthread_mutex_lock(&trail->lock);
	uint32_t index = psym_role_key(&trail->attempt_index, role, path, false);
	if (index != PSYM_NO_ID)
		attempt = trail->attempts.data[index];
	pthread_mutex_unlock(&trail->lock);
	return attempt;
}

enum psym_verdict psym_trail_verdict(struct psym_trail *trail, enum psym_role role)
{
	enum psym_verdict best = PSYM_ABSENT;
	pthread_mutex_lock(&trail->lock);
	vector_for_each(attempt, &trail->attempts)
		if (attempt->role == role && attempt->verdict > best)
			best = attempt->verdict;
	pthread_mutex_unlock(&trail->lock);
	return best;
}

const char *psym_trail_used_path(struct psym_trail *trail, enum psym_role role)
{
	const char *path = NULL;
	pthread_mutex_lock(&trail->lock);
	vector_for_each(attempt, &trail->attempts)
		if (!path && attempt->role == role && verdict_is_usable(attempt->verdict))
			path = attempt->path;
	pthread_mutex_unlock(&trail->lock);
	return path;
}

bool psym_trail_lacks_dwarf_parts(struct psym_trail *trail)
{
	bool lacks = false, packaged = verdict_is_usable(psym_trail_verdict(trail, PSYM_ROLE_DWP));
	pthread_mutex_lock(&trail->lock);
	vector_for_each(answer, &trail->answers) {
		enum psym_role role = (*answer)->role;
		lacks |= !(*answer)->elf &&
			 (role == PSYM_ROLE_SUPPLEMENT || (role == PSYM_ROLE_DWO && !packaged));
	}
	pthread_mutex_unlock(&trail->lock);
	return lacks;
}

const struct psym_answer *psym_trail_recall(struct psym_trail *trail, enum psym_role role,
					    const char *question)
{
	pthread_mutex_lock(&trail->lock);
	uint32_t index = psym_role_key(&trail->answer_index, role, question, false);
	const struct psym_answer *answer = index == PSYM_NO_ID ? NULL : trail->answers.data[index];
	pthread_mutex_unlock(&trail->lock);
	return answer;
}

bool psym_trail_keep(struct psym_trail *trail, struct psym_answer *answer)
{
	pthread_mutex_lock(&trail->lock);
	bool kept = vector_reserve(&trail->answers, 1) &&
		    psym_role_key(&trail->answer_index, answer->role, answer->question, true) ==
			    trail->answers.count;
	if (kept)
		trail->answers.data[trail->answers.count++] = answer;
	pthread_mutex_unlock(&trail->lock);
	if (!kept)
		psym_answer_destroy(answer);
	return kept;
}

void psym_trail_keep_longest(struct psym_trail *trail, struct psym_answer *answer)
{
	pthread_mutex_lock(&trail->lock);
	uint32_t index = psym_role_key(&trail->answer_index, answer->role, answer->question, false);
	if (index != PSYM_NO_ID && trail->answers.data[index]->steps.count < answer->steps.count) {
		struct psym_answer *shorter = trail->answers.data[index];
		trail->answers.data[index] = answer;
		answer = shorter;
	}
	pthread_mutex_unlock(&trail->lock);
	psym_trail_keep(trail, answer);
}

void psym_trail_free(struct psym_trail *trail)
{
	vector_for_each(attempt, &trail->attempts) {
		free(attempt->path);
		free(attempt->detail);
	}
	vector_for_each(answer, &trail->answers)
		psym_answer_destroy(*answer);
	vector_free(&trail->attempts);
	vector_free(&trail->answers);
	psym_intern_free(&trail->attempt_index);
	psym_intern_free(&trail->answer_index);
	*trail = (struct psym_trail){ 0 };
}
