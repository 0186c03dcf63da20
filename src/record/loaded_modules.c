// Reads /proc/modules, and each module's build id from sysfs.
#include "record/loaded_modules.h"

#include "capture/system.h"
#include "store/search/loaded_module.h"
#include "symbols/module_list.h"

static const struct psym_loaded_module *find(const struct psym_loaded_modules *modules,
					     const struct psym_loaded_module *module)
{
	for (size_t i = 0; modules && i < modules->items.count; i++)
		if (modules->items.data[i].start == module->start &&
		    !strcmp(modules->items.data[i].name, module->name))
			return &modules->items.data[i];
	return NULL;
}

bool psym_loaded_modules_have(const struct psym_loaded_modules *modules,
			      const struct psym_loaded_module *module)
{
	const struct psym_loaded_module *found = find(modules, module);
	return found && !memcmp(found->id.bytes, module->id.bytes, sizeof(module->id.bytes));
}

static struct psym_error *add_line(struct psym_loaded_modules *modules,
				   const struct psym_loaded_modules *known, struct psym_text line)
{
	struct psym_module_line parsed;
	if (!psym_module_line_parse(line, &parsed))
		return NULL;
	char *name = psym_arena_alloc(&modules->arena, text_length(parsed.name) + 1);
	if (!name)
		return psym_out_of_memory();
	*(char *)mempcpy(name, parsed.name.pos, text_length(parsed.name)) = '\0';
	struct psym_loaded_module module = { name, line, parsed.place.start, parsed.place.size,
					     .live = text_equals(parsed.state, "Live") };
	const struct psym_loaded_module *before = find(known, &module);
	if (before) {
		module.id = before->id;
	} else {
		struct psym_error *err = psym_loaded_module_id(name, &module.id);
		// The notes appear in sysfs only after the module is listed, and go before it does.
		if (err || (!module.id.size && !module.live))
			return err;
	}
	return vector_push(&modules->items, module) ? NULL : psym_out_of_memory();
}

struct psym_error *psym_loaded_modules_read(const struct psym_loaded_modules *known,
					    struct psym_loaded_modules *ret)
{
	const char *text;
	struct psym_error *err = psym_read_text(&ret->arena, &text, "/proc/modules");
	if (err || !text)
		return err;
	for (struct psym_text rest = text_of_string(text), line; !err && text_line(&rest, &line);)
		err = add_line(ret, known, line);
	return err;
}

void psym_loaded_modules_free(struct psym_loaded_modules *modules)
{
	vector_free(&modules->items);
	psym_arena_free(&modules->arena);
	*modules = (struct psym_loaded_modules){ 0 };
}
