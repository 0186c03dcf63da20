// Copies what a profile keeps of a session's frames: their sites, functions and objects.
#include <fnmatch.h>
#include <inttypes.h>

#include "model/loader.h"

// NULL without memory.
static const char *keep(struct psym_loader *loader, const char *text)
{
	return psym_intern_string(&loader->profile->strings, text);
}

// Many frames have the very same string, whose address is quicker to look up than its text.
static const char *keep_file(struct psym_loader *loader, const char *path)
{
	const char *kept = table_pointer(&loader->files, (uintptr_t)path);
	if (kept)
		return kept;
	kept = keep(loader, path);
	return kept && psym_table_set_pointer(&loader->files, (uintptr_t)path, kept) ? kept : NULL;
}

// `perf inject --jit` makes a file of each function, which it names after the process.
static bool is_generated(const struct psym_object *object)
{
	return object->kind == PSYM_OBJECT_JIT ||
	       fnmatch("jitted-[0-9]*-[0-9]*.so", object->short_name, 0) == 0;
}

static uint32_t object_id(struct psym_loader *loader, struct psym_object *code)
{
	struct psym_profile *profile = loader->profile;
	uint32_t id = code ? (uint32_t)table_number(&loader->objects, (uintptr_t)code) : 0;
	if (id || !code)
		return id;
	char build_id[PSYM_BUILD_ID_TEXT];
	psym_build_id_format(&code->identity.build_id, build_id);
	struct psym_profile_object object = {
		.path = keep(loader, code->name),
		.short_name = keep(loader, code->short_name),
		.stable_name =
			keep(loader, is_generated(code) ? PSYM_JIT_OBJECT : code->short_name),
		.build_id = keep(loader, build_id),
		.input = loader->input,
		.code = code,
	};
	AUTO_FREE char *build = *build_id ?
					strdup(build_id) :
					psym_format("%" PRIu32 " %s", loader->input, code->name);
	object.build = build ? keep(loader, build) : NULL;
	id = (uint32_t)profile->objects.count;
	bool added = object.path && object.short_name && object.stable_name && object.build_id &&
		     object.build && vector_push(&profile->objects, object) &&
		     psym_table_set_number(&loader->objects, (uintptr_t)code, id);
	return added ? id : PSYM_NO_ID;
}

static enum psym_function_kind kind_of(const struct psym_object *object)
{
	static const enum psym_function_kind kinds[] = {
		[PSYM_OBJECT_USER] = PSYM_FUNCTION_USER,     [PSYM_OBJECT_JIT] = PSYM_FUNCTION_JIT,
		[PSYM_OBJECT_KERNEL] = PSYM_FUNCTION_KERNEL, [PSYM_OBJECT_BPF] = PSYM_FUNCTION_BPF,
		[PSYM_OBJECT_MODULE] = PSYM_FUNCTION_MODULE,
	};
	return object ? kinds[object->kind] : PSYM_FUNCTION_UNMAPPED;
}

static const char *keep_object_as_name(struct psym_loader *loader, uint32_t object)
{
	const char *name = loader->profile->objects.data[object].stable_name;
	if (!*name || *name == '[')
		return keep(loader, *name ? name : PSYM_UNKNOWN);
	AUTO_FREE char *bracketed = psym_format("[%s]", name);
	return bracketed ? keep(loader, bracketed) : NULL;
}

// False without memory.
static bool name_function(struct psym_loader *loader, struct psym_profile_function *function)
{
	const struct psym_function *code = function->code;
	if (!code) {
		function->name = keep_object_as_name(loader, function->object);
		function->linkage_name = keep(loader, "");
		return function->name && function->linkage_name;
	}
	function->name = keep(loader, *code->name ? code->name : PSYM_UNKNOWN);
	// Which of its linkage names an inlined function has kept depends on the workers.
	bool differs = !code->inlined && strcmp(code->linkage_name, code->name) != 0;
	function->linkage_name = keep(loader, differs ? code->linkage_name : "");
	return function->name && function->linkage_name;
}

// A function is told by the session's id for it, or else by its object; and by how sure its name
// is, or why it has none.
static uint64_t function_key(const struct psym_profile_function *function)
{
	uint64_t id = function->code ? function->code->id : function->object;
	return id << 32 | (uint64_t)function->name_status << 2 |
	       (uint64_t)function->in_kernel << 1 | !function->code;
}

// `code` is that of one of the frame's levels.
static uint32_t function_id(struct psym_loader *loader, const struct psym_stack_entry *entry,
			    const struct psym_function *code)
{
	const struct psym_frame *frame = entry->frame;
	struct psym_object *object = frame->place.object;
	struct psym_profile_function function = {
		.start = code ? code->start : 0,
		.size = code ? code->end - code->start : 0,
		.object = object_id(loader, object),
		.kind = code && code->inlined ? PSYM_FUNCTION_INLINED : kind_of(object),
		.name_status = code && code->inlined && !status_has_name(frame->name_status) ?
				       PSYM_NAMED :
				       frame->name_status,
		.in_kernel = object ? object_is_in_kernel(object) : entry->in_kernel,
		.code = code,
	};
	if (function.object == PSYM_NO_ID)
		return PSYM_NO_ID;
	uint64_t key = function_key(&function);
	uint32_t id = (uint32_t)table_number(&loader->functions, key);
	if (id)
		return id;
	function.filtered_out = !psym_filter_takes_function(&loader->filter, object, code);
	id = (uint32_t)loader->profile->functions.count;
	bool added = name_function(loader, &function) &&
		     vector_push(&loader->profile->functions, function) &&
		     psym_table_set_number(&loader->functions, key, id);
	return added ? id : PSYM_NO_ID;
}

static uint32_t site_id(struct psym_loader *loader, const struct psym_profile_site *site)
{
	struct psym_profile *profile = loader->profile;
	if (!hash_index_reserve(&loader->sites))
		return PSYM_NO_ID;
	struct psym_hash_probe probe =
		hash_index_probe(&loader->sites, hash_bytes(site, sizeof(*site)));
	for (uint32_t id; hash_probe_next(&probe, &id);)
		if (memcmp(profile_site(profile, id), site, sizeof(*site)) == 0)
			return id;
	if (!vector_push(&profile->sites, *site))
		return PSYM_NO_ID;
	hash_probe_add(&probe, (uint32_t)profile->sites.count - 1);
	return (uint32_t)profile->sites.count - 1;
}

static bool lacks_a_line(const struct psym_frame *frame)
{
	for (uint32_t i = 0; i < frame->level_count; i++)
		if (!frame->levels[i].file)
			return true;
	return false;
}

uint32_t psym_loader_site(struct psym_loader *loader, const struct psym_stack_entry *entry,
			  enum psym_grain grain)
{
	const struct psym_frame *frame = entry->frame;
	bool by_addr = loader->profile->options.unnamed_addrs &&
		       !(grain == PSYM_GRAIN_FUNCTION ? frame_extent(frame) : frame->function);
	bool by_offset = by_addr || grain == PSYM_GRAIN_ADDRESS ||
			 (grain == PSYM_GRAIN_POSITION && lacks_a_line(frame));
	struct psym_profile_site site;
	memset(&site, 0, sizeof(site)); // it is compared as bytes
	site.offset = by_offset ? frame->place.offset : 0;
	site.addr = by_addr ? unnamed_addr(entry) : 0;
	site.caller = PSYM_NO_ID;
	loader->has_inlines |= frame->level_count > 1;
	for (; site.depth < frame->level_count; site.depth++) {
		const struct psym_level *level =
			&frame->levels[frame->level_count - 1 - site.depth];
		bool has_line = grain != PSYM_GRAIN_FUNCTION && level->file;
		site.file = has_line ? keep_file(loader, level->file) : NULL;
		site.line = has_line ? level->line : 0;
		site.function = function_id(loader, entry,
					    site.depth ? level->function : frame_extent(frame));
		if (site.function == PSYM_NO_ID || (has_line && !site.file))
			return PSYM_NO_ID;
		site.caller = site_id(loader, &site);
		if (site.caller == PSYM_NO_ID)
			break;
	}
	return site.caller;
}

bool psym_loader_add_state_sites(struct psym_loader *loader)
{
	static const struct psym_profile_function states[PSYM_THREAD_STATE_COUNT] = {
		[PSYM_RUNNING] = { "[running]", .kind = PSYM_FUNCTION_UNMAPPED },
		[PSYM_BLOCKED] = { "[blocked]", .kind = PSYM_FUNCTION_BLOCKED },
		[PSYM_PREEMPTED] = { "[preempted]", .kind = PSYM_FUNCTION_PREEMPTED },
	};
	struct psym_profile *profile = loader->profile;
	for (size_t state = 0; state < PSYM_THREAD_STATE_COUNT; state++) {
		struct psym_profile_function function = states[state];
		function.name = keep(loader, function.name);
		function.linkage_name = keep(loader, "");
		struct psym_profile_site site = { .function = (uint32_t)profile->functions.count,
						  .caller = PSYM_NO_ID };
		loader->state_sites[state] = (uint32_t)profile->sites.count;
		if (!function.name || !function.linkage_name ||
		    !vector_push(&profile->functions, function) ||
		    !vector_push(&profile->sites, site))
			return false;
	}
	return true;
}
