#include "object/debug_data.h"

#include "store/contents.h"

static const struct psym_elf *find_dwo(void *context, const char *comp_dir, const char *name)
{
	const struct psym_debug_data *data = context;
	return psym_store_dwo(data->store, &data->object->trail, &data->object->identity, data->elf,
			      comp_dir, name);
}

static const struct psym_elf *find_package(void *context)
{
	const struct psym_debug_data *data = context;
	return psym_store_dwp(data->store, &data->object->trail, &data->object->identity,
			      data->elf);
}

static const struct psym_elf *find_supplement(void *context, const char *path,
					      const struct psym_build_id *id)
{
	const struct psym_debug_data *data = context;
	return psym_store_supplement(data->store, &data->object->trail, data->elf, path, id);
}

bool psym_has_debug_data(const struct psym_elf *elf)
{
	return elf && psym_elf_richness(elf) == PSYM_HAS_DWARF;
}

struct psym_dwarf *psym_debug_data_get(struct psym_debug_data *data, struct psym_store *store,
				       struct psym_object *object, const struct psym_elf *elf)
{
	if (once_begin(&data->once)) {
		data->store = store;
		data->object = object;
		data->elf = elf;
		struct psym_dwarf_files files = { find_dwo, find_package, find_supplement, data };
		if (psym_has_debug_data(elf))
			psym_warn_error(psym_store_diag(store),
					psym_dwarf_create(elf, &files, &data->dwarf));
		once_end(&data->once);
	}
	return data->dwarf;
}

void psym_debug_data_free(struct psym_debug_data *data)
{
	if (data->dwarf)
		psym_dwarf_destroy(take_ptr(data->dwarf));
}
