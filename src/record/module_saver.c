// Cuts each module's lines out of a kallsyms.
#include "record/module_saver.h"

#include "base/buf.h"
#include "base/file.h"
#include "store/cache/cache.h"

void psym_module_saver_init(struct psym_module_saver *saver, const char *cache,
			    const struct psym_diag *diag)
{
	*saver = (struct psym_module_saver){ cache, diag, PTHREAD_MUTEX_INITIALIZER };
}

// While a module starts, kallsyms also lists init code that is about to be freed.
static bool needs_saving(const struct psym_module_saver *saver,
			 const struct psym_loaded_module *module)
{
	return saver->cache && module->live && module->id.size &&
	       !psym_cache_has_kallsyms(saver->cache, PSYM_CACHE_MODULE, &module->id);
}

static bool any_needs_saving(const struct psym_module_saver *saver,
			     const struct psym_loaded_modules *modules)
{
	vector_for_each(module, &modules->items)
		if (needs_saving(saver, module))
			return true;
	return false;
}

// A module's lines follow one another, and each ends with `suffix`.
static struct psym_span lines_with(struct psym_span kallsyms, const char *suffix)
{
	const uint8_t *end = kallsyms.data + kallsyms.size;
	size_t length = strlen(suffix);
	const uint8_t *found =
		kallsyms.size ? memmem(kallsyms.data, kallsyms.size, suffix, length) : NULL;
	if (!found)
		return (struct psym_span){ 0 };
	const uint8_t *newline = memrchr(kallsyms.data, '\n', (size_t)(found - kallsyms.data));
	const uint8_t *first = newline ? newline + 1 : kallsyms.data, *after = found + length;
	while ((newline = memchr(after, '\n', (size_t)(end - after))) &&
	       !memcmp(newline + 1 - length, suffix, length))
		after = newline + 1;
	return (struct psym_span){ first, (size_t)(after - first) };
}

static struct psym_error *save(const struct psym_module_saver *saver,
			       const struct psym_loaded_module *module, struct psym_span kallsyms)
{
	AUTO_FREE char *suffix = psym_format("\t[%s]\n", module->name);
	if (!suffix)
		return psym_out_of_memory();
	struct psym_span line = { (const uint8_t *)module->line.pos, text_length(module->line) };
	return psym_cache_add_module_symbols(saver->cache, &module->id,
					     lines_with(kallsyms, suffix), line);
}

struct psym_error *psym_module_saver_save(const struct psym_module_saver *saver,
					  const struct psym_loaded_modules *modules,
					  struct psym_span kallsyms)
{
	if (!any_needs_saving(saver, modules))
		return NULL;
	// The modules' lines follow the image's, which need not be searched for each.
	const uint8_t *tab = memchr(kallsyms.data, '\t', kallsyms.size);
	const uint8_t *first = tab ? memrchr(kallsyms.data, '\n', (size_t)(tab - kallsyms.data)) :
				     NULL;
	if (first)
		kallsyms = (struct psym_span){ first,
					       kallsyms.size - (size_t)(first - kallsyms.data) };
	// The lines are a build's own only if it was loaded both before and after they were read.
	CLEANUP(psym_loaded_modules_free) struct psym_loaded_modules after = { 0 };
	struct psym_error *err = psym_loaded_modules_read(NULL, &after);
	vector_for_each(module, &modules->items)
		if (!err && needs_saving(saver, module) && psym_loaded_modules_have(&after, module))
			err = save(saver, module, kallsyms);
	return err;
}

static struct psym_error *save_loaded(const struct psym_module_saver *saver)
{
	CLEANUP(psym_loaded_modules_free) struct psym_loaded_modules modules = { 0 };
	AUTO_FILE kallsyms = { 0 };
	struct psym_error *err = psym_loaded_modules_read(NULL, &modules);
	if (err || !any_needs_saving(saver, &modules) ||
	    (err = psym_file_load("/proc/kallsyms", &kallsyms)))
		return err;
	return psym_module_saver_save(saver, &modules, kallsyms.bytes);
}

static bool take_request(struct psym_module_saver *saver)
{
	pthread_mutex_lock(&saver->lock);
	bool wanted = saver->running = saver->wanted;
	saver->wanted = false;
	pthread_mutex_unlock(&saver->lock);
	return wanted;
}

static void *run(void *context)
{
	struct psym_module_saver *saver = context;
	while (take_request(saver))
		psym_warn_error(saver->diag, psym_error_prefix(save_loaded(saver),
							       "a module's symbols are not kept"));
	return NULL;
}

struct psym_error *psym_module_saver_wake(struct psym_module_saver *saver)
{
	if (!saver->cache)
		return NULL;
	pthread_mutex_lock(&saver->lock);
	bool running = saver->running;
	saver->wanted = saver->running = true;
	pthread_mutex_unlock(&saver->lock);
	if (running)
		return NULL;
	psym_module_saver_finish(saver);
	int errnum = pthread_create(&saver->thread, NULL, run, saver);
	saver->started = !errnum;
	return errnum ? psym_error_system(errnum, "cannot start a thread") : NULL;
}

void psym_module_saver_finish(struct psym_module_saver *saver)
{
	if (saver->started)
		pthread_join(saver->thread, NULL);
	saver->started = false;
}
