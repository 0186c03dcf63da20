// Compares each reading of the modules with the one before.
#include "record/module_follower.h"

#include <sys/utsname.h>

#include "capture/system.h"
#include "record/kernel_records.h"

void psym_module_follower_init(struct psym_module_follower *follower, const char *cache,
			       const struct psym_diag *diag)
{
	*follower = (struct psym_module_follower){ 0 };
	psym_module_saver_init(&follower->saver, cache, diag);
}

void psym_module_follower_free(struct psym_module_follower *follower)
{
	psym_module_saver_finish(&follower->saver);
	psym_loaded_modules_free(&follower->modules);
	psym_arena_free(&follower->arena);
}

// A file's name may have dashes where the module's has underscores.
static bool is_file_of(struct psym_text path, const char *name)
{
	const char *slash = memrchr(path.pos, '/', text_length(path));
	for (path.pos = slash ? slash + 1 : path.pos; *name && text_length(path);
	     name++, path.pos++)
		if (*name != (*path.pos == '-' ? '_' : *path.pos))
			return false;
	return !*name && text_length(path) >= 3 && !memcmp(path.pos, ".ko", 3);
}

// As in perf: the installed file of that name, or else "[name]". The caller frees it.
static char *path_of(const struct psym_module_follower *follower, const char *name)
{
	struct psym_text rest =
		text_of_string(follower->dependencies ? follower->dependencies : "");
	for (struct psym_text line; text_line(&rest, &line);) {
		line.end = memchr(line.pos, ':', text_length(line));
		if (line.end && is_file_of(line, name))
			return psym_format("%s%.*s", *line.pos == '/' ? "" : follower->folder,
					   (int)text_length(line), line.pos);
	}
	return psym_format("[%s]", name);
}

static struct psym_error *add_map(const struct psym_module_follower *follower,
				  struct psym_capture *capture,
				  const struct psym_loaded_module *module, uint64_t time)
{
	AUTO_FREE char *path = path_of(follower, module->name);
	struct psym_kernel_map map = { path, module->start, module->size, .id = module->id };
	return path ? psym_inject_kernel_map(capture, &map, time) : psym_out_of_memory();
}

// perf, too, removes whatever map lies at the address of a KSYMBOL that is unregistered.
static struct psym_error *remove_map(struct psym_capture *capture,
				     const struct psym_loaded_module *module, uint64_t time)
{
	AUTO_FREE char *name = psym_format("[%s]", module->name);
	struct psym_ksymbol ksymbol = { module->start, (uint32_t)module->size,
					PERF_RECORD_KSYMBOL_TYPE_OOL, true, name };
	return name ? psym_inject_ksymbol(capture, &ksymbol, time) : psym_out_of_memory();
}

static struct psym_error *count_uevents(uint64_t *ret)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	const char *text;
	struct psym_error *err = psym_read_text(&arena, &text, "/sys/kernel/uevent_seqnum");
	if (err || !text || !text_to_decimal(text_of_string(text), ret))
		*ret = 0;
	return err;
}

struct psym_error *psym_module_follower_start(struct psym_module_follower *follower,
					      struct psym_capture *capture)
{
	follower->time = psym_capture_now(capture);
	struct utsname host = { 0 };
	uname(&host);
	AUTO_FREE char *folder = psym_format("/lib/modules/%s/", host.release);
	if (!folder || !(follower->folder = psym_arena_string(&follower->arena, folder)))
		return psym_out_of_memory();
	struct psym_error *err;
	if ((err = psym_read_text(&follower->arena, &follower->dependencies, "%smodules.dep",
				  folder)) ||
	    (err = count_uevents(&follower->uevents)))
		return err;
	return psym_loaded_modules_read(NULL, &follower->modules);
}

struct psym_error *psym_module_follower_describe(struct psym_module_follower *follower,
						 struct psym_capture *capture)
{
	struct psym_error *err = psym_inject_module_note(capture, PSYM_MODULES_FOLLOWED, 0, 0);
	vector_for_each(module, &follower->modules.items)
		err = err ? err : add_map(follower, capture, module, 0);
	return err;
}

// Whether `module` overlaps one of `others` that is not also among `own`.
static bool changed_places(const struct psym_loaded_module *module,
			   const struct psym_loaded_modules *own,
			   const struct psym_loaded_modules *others)
{
	vector_for_each(other, &others->items)
		if (other->start < module->start + module->size &&
		    module->start < other->start + other->size &&
		    !psym_loaded_modules_have(own, other))
			return true;
	return false;
}

struct change {
	struct psym_module_follower *follower;
	struct psym_capture *capture;
	const struct psym_loaded_modules *before, *after;
	uint64_t from, until;
};

static struct psym_error *record_unloading(const struct change *change,
					   const struct psym_loaded_module *module)
{
	if (changed_places(module, change->before, change->after))
		return remove_map(change->capture, module, change->from);
	struct psym_error *err = psym_inject_module_note(change->capture, PSYM_MODULE_CHANGING,
							 module->start, change->from);
	return err ? err : remove_map(change->capture, module, change->until);
}

static struct psym_error *record_loading(const struct change *change,
					 const struct psym_loaded_module *module)
{
	if (changed_places(module, change->after, change->before))
		return add_map(change->follower, change->capture, module, change->until);
	struct psym_error *err;
	if ((err = add_map(change->follower, change->capture, module, change->from)) ||
	    (err = psym_inject_module_note(change->capture, PSYM_MODULE_CHANGING, module->start,
					   change->from + 1)))
		return err;
	return psym_inject_module_note(change->capture, PSYM_MODULE_SETTLED, module->start,
				       change->until);
}

static size_t count_live(const struct psym_loaded_modules *modules)
{
	size_t count = 0;
	vector_for_each(module, &modules->items)
		count += module->live;
	return count;
}

static struct psym_error *record_change(const struct change *change)
{
	struct psym_error *err = NULL;
	bool has_new_symbols = count_live(change->after) > count_live(change->before);
	vector_for_each(module, &change->before->items)
		if (!err && !psym_loaded_modules_have(change->after, module))
			err = record_unloading(change, module);
	vector_for_each(module, &change->after->items) {
		if (err || psym_loaded_modules_have(change->before, module))
			continue;
		has_new_symbols = true;
		err = record_loading(change, module);
	}
	return !err && has_new_symbols ? psym_module_saver_wake(&change->follower->saver) : err;
}

struct psym_error *psym_module_follower_update(struct psym_module_follower *follower,
					       struct psym_capture *capture)
{
	uint64_t start = psym_capture_now(capture), uevents;
	CLEANUP(psym_loaded_modules_free) struct psym_loaded_modules modules = { 0 };
	struct psym_error *err = count_uevents(&uevents);
	// Another build can take a module's name and address, but not without a uevent.
	bool same_builds = uevents && uevents == follower->uevents;
	if (err ||
	    (err = psym_loaded_modules_read(same_builds ? &follower->modules : NULL, &modules)))
		return err;
	struct change change = { follower, capture,	   &follower->modules,
				 &modules, follower->time, psym_capture_now(capture) };
	err = record_change(&change);
	psym_loaded_modules_free(&follower->modules);
	follower->modules = modules;
	modules = (struct psym_loaded_modules){ 0 };
	follower->time = start;
	follower->uevents = uevents;
	return err;
}
