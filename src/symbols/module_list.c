// Parses the lines of /proc/modules.
#include "symbols/module_list.h"

#include "base/file.h"
#include "base/text.h"

// "NAME SIZE USES USERS STATE ADDRESS [TAINTS]"
bool psym_module_line_parse(struct psym_text line, struct psym_module_line *ret)
{
	ret->name = text_field(&line);
	if (!text_to_decimal(text_field(&line), &ret->place.size))
		return false;
	text_field(&line);
	text_field(&line);
	ret->state = text_field(&line);
	return text_to_hex(text_field(&line), &ret->place.start) && ret->place.start;
}

struct psym_error *psym_module_list_parse(struct psym_span text, struct psym_module_list *list)
{
	for (struct psym_text rest = text_of(text), line; text_line(&rest, &line);) {
		struct psym_module_line module;
		if (!psym_module_line_parse(line, &module))
			continue;
		if (!vector_reserve(&list->modules, 1))
			return psym_out_of_memory();
		uint32_t id = psym_intern(&list->names, module.name.pos, text_length(module.name));
		if (id == PSYM_NO_ID)
			return psym_out_of_memory();
		if (id == list->modules.count)
			list->modules.data[list->modules.count++] = module.place;
	}
	return NULL;
}

struct psym_error *psym_module_list_load(const char *path, struct psym_module_list *list)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load_text(path, &file);
	return err ? err : psym_module_list_parse(file.bytes, list);
}

void psym_module_list_free(struct psym_module_list *list)
{
	psym_intern_free(&list->names);
	vector_free(&list->modules);
}

const struct psym_listed_module *psym_module_list_find(const struct psym_module_list *list,
						       const char *name)
{
	uint32_t id = psym_intern_find(&list->names, name, strlen(name));
	return id == PSYM_NO_ID ? NULL : &list->modules.data[id];
}
