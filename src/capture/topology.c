// Writes the feature's five parts: the lists of the CPUs in each socket and in each core, each
// CPU's core and socket, the lists for the dies, and each CPU's die.
#include "capture/topology.h"

#include "base/intern.h"
#include "capture/system.h"
#include "perfdata/write/encode.h"

#define TOPOLOGY_FILE "%s/devices/system/cpu/cpu%u/topology/%s"

// Each distinct text that the CPUs have in that file.
static struct psym_error *encode_lists(unsigned int cpu_count, const char *file,
				       struct psym_buf *out)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	CLEANUP(psym_intern_free) struct psym_intern lists = { 0 };
	for (unsigned int cpu = 0; cpu < cpu_count; cpu++) {
		const char *list;
		struct psym_error *err =
			psym_read_text(&arena, &list, TOPOLOGY_FILE, psym_sysfs(), cpu, file);
		if (err)
			return err;
		if (list && psym_intern(&lists, list, strlen(list) + 1) == PSYM_NO_ID)
			return psym_out_of_memory();
	}
	encode_u32(out, (uint32_t)lists.items.count);
	vector_for_each(list, &lists.items)
		psym_encode_feature_string(out, (const char *)list->data);
	return NULL;
}

// It is -1 for a CPU that is offline.
static struct psym_error *encode_id(unsigned int cpu, const char *file, struct psym_buf *out)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	const char *text = NULL;
	struct psym_error *err =
		psym_read_text(&arena, &text, TOPOLOGY_FILE, psym_sysfs(), cpu, file);
	uint64_t id;
	encode_u32(out,
		   text && text_to_decimal(text_of_string(text), &id) ? (uint32_t)id : UINT32_MAX);
	return err;
}

struct psym_error *psym_describe_topology(unsigned int cpu_count, struct psym_buf *out)
{
	struct psym_error *err = encode_lists(cpu_count, "core_siblings_list", out);
	if (!err)
		err = encode_lists(cpu_count, "thread_siblings_list", out);
	for (unsigned int cpu = 0; !err && cpu < cpu_count; cpu++)
		err = encode_id(cpu, "core_id", out) ?: encode_id(cpu, "physical_package_id", out);
	if (!err)
		err = encode_lists(cpu_count, "die_cpus_list", out);
	for (unsigned int cpu = 0; !err && cpu < cpu_count; cpu++)
		err = encode_id(cpu, "die_id", out);
	return err;
}
