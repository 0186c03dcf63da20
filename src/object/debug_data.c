// Hands the DWARF reader the further files that the store finds for it.
#include "object/debug_data.h"

#include "store/cache/contents.h"

static const struct psym_elf *find_dwo(void *context, const char *comp_dir, const char *name)
{
	const struct psym_debug_data *data = context;
	return psym_store_dwo(data->store, &data->object->search_log, &data->object->identity,
			      data->elf, comp_dir, name);
}

static const struct psym_elf *find_package(void *context)
{
	const struct psym_debug_data *data = context;
	return psym_store_dwp(data->store, &data->object->search_log, &data->object->identity,
			      data->elf);
}

static const struct psym_elf *find_supplement(void *context, const char *path,
					      const struct psym_build_id *id)
{
	const struct psym_debug_data *data = context;
	return psym_store_supplement(data->store, &data->object->search_log, data->elf, path, id);
}

static void note_verified(void *context, const struct psym_elf *elf)
{
	static const enum psym_role roles[] = { PSYM_ROLE_DWO, PSYM_ROLE_DWP,
						PSYM_ROLE_SUPPLEMENT };
	struct psym_search_log *search_log =
		&((const struct psym_debug_data *)context)->object->search_log;
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++)
		if (psym_search_log_find(search_log, roles[i], elf->path).verdict ==
		    PSYM_UNVERIFIED)
			psym_search_log_add(search_log, roles[i], elf->path, PSYM_VERIFIED, NULL);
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
		struct psym_dwarf_files files = { find_dwo, find_package, find_supplement,
						  note_verified, data };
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
