// Tells which object a warning is about by the files that it names.
#include "output/annotate/warnings.h"

#include "output/annotate/hits.h"

static void hold(void *context, const char *message)
{
	struct psym_held_warnings *held = context;
	pthread_mutex_lock(&held->lock);
	if (psym_intern(&held->messages, message, strlen(message)) == PSYM_NO_ID)
		psym_note_out_of_memory(&held->diag);
	pthread_mutex_unlock(&held->lock);
}

void psym_hold_warnings(struct psym_held_warnings *held, struct psym_sessions sessions,
			const char *symbol)
{
	if (!symbol)
		return;
	*held = (struct psym_held_warnings){ sessions, symbol, sessions.data[0]->options.diag,
					     PTHREAD_MUTEX_INITIALIZER };
	for (size_t i = 0; i < sessions.count; i++) {
		sessions.data[i]->options.diag.warn = hold;
		sessions.data[i]->options.diag.context = held;
	}
}

static bool names_file(const char *message, const char *path)
{
	for (const char *at = message; *path && (at = strstr(at, path)); at++)
		if ((at == message || at[-1] == ' ') && strchr(" :,;", at[strlen(path)]))
			return true;
	return false;
}

static bool is_about(const char *message, const struct psym_object *object)
{
	vector_for_each(attempt, &object->search_log.attempts)
		if (names_file(message, attempt->path))
			return true;
	return names_file(message, object->name) ||
	       (object_is_in_kernel(object) && strstr(message, "the kernel"));
}

// Modules and BPF programs get their names from the kernel's files.
static bool is_wanted(const struct psym_object *object, const struct psym_sampled_functions *wanted)
{
	vector_for_each(sampled, &wanted->functions) {
		const struct psym_object *own = sampled->function->object;
		if (own == object ||
		    (object->kind == PSYM_OBJECT_KERNEL && object_is_in_kernel(own)))
			return true;
	}
	return false;
}

static bool is_only_about_others(const char *message, const struct psym_profile *profile,
				 const struct psym_sampled_functions *wanted)
{
	bool about_others = false;
	vector_for_each(object, &profile->objects) {
		if (!object->code || !is_about(message, object->code))
			continue;
		if (is_wanted(object->code, wanted))
			return false;
		about_others = true;
	}
	return about_others;
}

void psym_release_warnings(struct psym_held_warnings *held, const struct psym_profile *profile)
{
	if (!held->symbol)
		return;
	for (size_t i = 0; i < held->sessions.count; i++) {
		held->sessions.data[i]->options.diag.warn = held->diag.warn;
		held->sessions.data[i]->options.diag.context = held->diag.context;
	}
	AUTO_VECTOR(struct psym_selection) events = { 0 };
	CLEANUP(psym_sampled_functions_free) struct psym_sampled_functions wanted = { 0 };
	bool ok = true;
	for (uint32_t id = 0; profile && held->messages.items.count && id < profile->events.count;
	     id++)
		ok &= vector_push(&events, psym_selection_of(id));
	if (!ok ||
	    (events.count && !psym_sampled_functions_find_all(profile, events.data, events.count,
							      held->symbol, &wanted)))
		psym_note_out_of_memory(&held->diag);
	vector_for_each(item, &held->messages.items) {
		const char *message = (const char *)item->data;
		if (!profile || !wanted.functions.count ||
		    !is_only_about_others(message, profile, &wanted))
			psym_warn(&held->diag, "%s", message);
	}
	psym_intern_free(&held->messages);
	pthread_mutex_destroy(&held->lock);
	*held = (struct psym_held_warnings){ 0 };
}
