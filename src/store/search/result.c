#include "store/search/result.h"

#include <limits.h>
#include <stdio.h>

struct psym_search_result *psym_search_result_create(enum psym_role role, const char *question)
{
	CLEANUP(psym_search_result_destroy_guard)
	struct psym_search_result *answer = calloc(1, sizeof(*answer));
	if (!answer)
		return NULL;
	answer->role = role;
	answer->question = psym_arena_string(&answer->strings, question);
	return answer->question ? take_ptr(answer) : NULL;
}

void psym_search_result_destroy(struct psym_search_result *answer)
{
	psym_elf_close(answer->elf);
	if (answer->file)
		psym_file_close(answer->file);
	free(answer->file);
	vector_free(&answer->steps);
	psym_arena_free(&answer->strings);
	free(answer);
}

bool psym_search_result_add(struct psym_search_result *answer, const struct psym_step *step)
{
	struct psym_step own = *step;
	const char **strings[] = { &own.path, &own.detail, &own.kallsyms, &own.module_list };
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		if (*strings[i] &&
		    !(*strings[i] = psym_arena_string(&answer->strings, *strings[i])))
			return false;
	return vector_push(&answer->steps, own);
}

bool psym_search_result_take_file(struct psym_search_result *answer, struct psym_file *file)
{
	answer->file = malloc(sizeof(*file));
	if (!answer->file)
		return false;
	*answer->file = *file;
	*file = (struct psym_file){ 0 };
	return true;
}

uint32_t psym_role_key(struct psym_intern *set, enum psym_role role, const char *text, bool add)
{
	// A lookup must not fail for want of memory. Only a path too long to open is cut here.
	char key[2 * PATH_MAX];
	snprintf(key, sizeof(key), "%d %s", role, text);
	return add ? psym_intern(set, key, strlen(key)) : psym_intern_find(set, key, strlen(key));
}
