// Lists the PMUs in sysfs, and encodes their terms.
#include "capture/pmu.h"

#include <inttypes.h>
#include <strings.h>

static struct psym_error *add_pmu(struct psym_pmus *pmus, const char *name)
{
	AUTO_FREE char *folder = psym_format("%s/bus/event_source/devices/%s", psym_sysfs(), name);
	struct psym_pmu pmu = { name, folder ? psym_arena_string(&pmus->arena, folder) : NULL };
	const char *type, *cpus, *cpumask;
	struct psym_error *err = pmu.folder ? NULL : psym_out_of_memory();
	if (err || (err = psym_read_text(&pmus->arena, &type, "%s/type", folder)) ||
	    (err = psym_read_text(&pmus->arena, &cpus, "%s/cpus", folder)) ||
	    (err = psym_read_text(&pmus->arena, &cpumask, "%s/cpumask", folder)))
		return err;
	uint64_t number;
	// A core PMU whose list is empty has no CPU online.
	if (!type || !text_to_decimal(text_of_string(type), &number) || (cpus && !*cpus))
		return NULL;
	pmu.type = (uint32_t)number;
	pmu.is_core = cpus || strcmp(name, "cpu") == 0 || strcmp(name, "cpum_cf") == 0;
	pmu.per_cpu_only = cpumask && !pmu.is_core;
	pmus->core_count += pmu.is_core;
	if (!vector_push(&pmus->items, pmu))
		return psym_out_of_memory();
	const char *list = cpus ? cpus : cpumask;
	return list && *list ?
		       psym_error_prefix(psym_id_set_parse(&vector_last(&pmus->items)->cpus, list),
					 "%s", folder) :
		       NULL;
}

struct psym_error *psym_pmus_load(struct psym_pmus *pmus)
{
	AUTO_FREE struct psym_names names = { 0 };
	struct psym_error *err =
		psym_list_folder(&pmus->arena, &names, "%s/bus/event_source/devices", psym_sysfs());
	for (size_t i = 0; !err && i < names.items.count; i++)
		err = add_pmu(pmus, names.items.data[i]);
	return err;
}

void psym_pmus_free(struct psym_pmus *pmus)
{
	vector_for_each(pmu, &pmus->items)
		id_set_free(&pmu->cpus);
	vector_free(&pmus->items);
	psym_arena_free(&pmus->arena);
}

const struct psym_pmu *psym_pmus_find(const struct psym_pmus *pmus, const char *name)
{
	vector_for_each(pmu, &pmus->items)
		if (strcmp(pmu->name, name) == 0)
			return pmu;
	return NULL;
}

const struct psym_pmu *psym_pmus_find_type(const struct psym_pmus *pmus, uint32_t type)
{
	vector_for_each(pmu, &pmus->items)
		if (pmu->type == type)
			return pmu;
	return NULL;
}

// As in perf, the case makes no difference.
struct psym_error *psym_pmu_alias(const struct psym_pmu *pmu, const char *name,
				  struct psym_arena *arena, const char **ret)
{
	*ret = NULL;
	AUTO_FREE struct psym_names names = { 0 };
	struct psym_error *err = psym_list_folder(arena, &names, "%s/events", pmu->folder);
	for (size_t i = 0; !err && i < names.items.count; i++)
		if (strcasecmp(names.items.data[i], name) == 0 && is_alias_name(name))
			return psym_read_text(arena, ret, "%s/events/%s", pmu->folder,
					      names.items.data[i]);
	return err;
}

uint64_t *psym_attr_config(union psym_attr *attr, struct psym_text name)
{
	static const struct {
		const char *name;
		size_t word;
	} words[] = {
		{ "config", offsetof(struct perf_event_attr, config) / 8 },
		{ "config1", offsetof(struct perf_event_attr, config1) / 8 },
		{ "config2", offsetof(struct perf_event_attr, config2) / 8 },
		{ "config3", PSYM_ATTR_CONFIG3_WORD },
		{ "config4", PSYM_ATTR_CONFIG4_WORD },
	};
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (text_equals(name, words[i].name))
			return &attr->words[words[i].word];
	return NULL;
}

struct psym_error *psym_pmu_set_field(union psym_attr *attr, const char *format, uint64_t value)
{
	const char *colon = strchrnul(format, ':');
	uint64_t *word = psym_attr_config(attr, (struct psym_text){ format, colon });
	CLEANUP(id_set_free) struct psym_id_set bits = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_id_set_parse(&bits, *colon ? colon + 1 : colon);
	if (err && err->code == PSYM_ERROR_MEMORY)
		return take_ptr(err);
	if (err || !word || *vector_last(&bits.ids) >= 64)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED, "its format, '%s', is not understood",
				   format);
	if (bits.ids.count < 64 && value >> bits.ids.count)
		return psym_errorf(PSYM_ERROR_USAGE, "it can be at most %#" PRIx64,
				   (UINT64_C(1) << bits.ids.count) - 1);
	vector_for_each(bit, &bits.ids) {
		*word = (*word & ~(UINT64_C(1) << *bit)) | (value & 1) << *bit;
		value >>= 1;
	}
	return NULL;
}
