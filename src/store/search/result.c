// Builds the result of one search.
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

struct psym_search_result *psym_search_result_create(enum psym_role role, const char *query)
{
	CLEANUP(psym_search_result_destroy_guard)
	struct psym_search_result *result = calloc(1, sizeof(*result));
	if (!result)
		return NULL;
	result->role = role;
	result->query = psym_arena_string(&result->strings, query);
	return result->query ? take_ptr(result) : NULL;
}

void psym_search_result_destroy(struct psym_search_result *result)
{
	psym_elf_close(result->elf);
	if (result->file)
		psym_file_close(result->file);
	free(result->file);
	vector_free(&result->steps);
	psym_arena_free(&result->strings);
	free(result);
}

bool psym_search_result_add(struct psym_search_result *result, const struct psym_step *step)
{
	struct psym_step own = *step;
	const char **strings[] = { &own.path, &own.detail, &own.kallsyms, &own.module_list };
	for (size_t i = 0; i < ARRAY_SIZE(strings); i++)
		if (*strings[i] &&
		    !(*strings[i] = psym_arena_string(&result->strings, *strings[i])))
			return false;
	return vector_push(&result->steps, own);
}

bool psym_search_result_take_file(struct psym_search_result *result, struct psym_file *file)
{
	result->file = malloc(sizeof(*file));
	if (!result->file)
		return false;
	*result->file = *file;
	*file = (struct psym_file){ 0 };
	return true;
}
