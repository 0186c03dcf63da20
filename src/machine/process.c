// Applies maps and execs to a process's address space.
#include "machine/process.h"

struct psym_process *psym_process_create(int32_t pid, const struct psym_process *parent)
{
	struct psym_process *process = calloc(1, sizeof(*process));
	if (!process)
		return NULL;
	process->pid = process->origin.pid = pid;
	process->references = 1;
	if (parent) {
		process->space = psym_space_snapshot(&parent->space);
		process->program = parent->program;
		process->has_jitdump = parent->has_jitdump;
		process->runtime = parent->runtime;
		process->jit = process->origin.parent = parent->jit;
		process->program_text = psym_space_snapshot(&parent->program_text);
	}
	return process;
}

void psym_process_put(struct psym_space_pool *pool, struct psym_process *process)
{
	if (!process || --process->references)
		return;
	psym_space_release(pool, &process->space);
	psym_space_release(pool, &process->program_text);
	psym_space_release(pool, &process->since_exec);
	free(process);
}

void psym_process_ran(struct psym_space_pool *pool, struct psym_process *process)
{
	if (process->phase == PROCESS_RUNNING)
		return;
	psym_space_release(pool, &process->space);
	process->space = process->since_exec;
	process->since_exec = (struct psym_space){ 0 };
	process->phase = PROCESS_RUNNING;
}

void psym_process_exec(struct psym_space_pool *pool, struct psym_process *process, uint64_t time)
{
	psym_process_ran(pool, process);
	psym_space_release(pool, &process->program_text);
	process->program = process->jit = NULL;
	process->has_jitdump = false;
	process->runtime = PSYM_RUNTIME_UNKNOWN;
	process->origin = (struct psym_jit_process){ .pid = process->pid, .start_time = time };
	process->phase = PROCESS_IN_EXEC;
}

static bool insert(struct psym_space_pool *pool, struct psym_process *process,
		   const struct psym_map *map)
{
	return map->place.object && psym_space_insert(pool, &process->space, map) &&
	       (process->phase == PROCESS_RUNNING ||
		psym_space_insert(pool, &process->since_exec, map));
}

static bool is_anonymous(const struct psym_mmap *mmap)
{
	static const char *const prefixes[] = { "//anon", "/dev/zero", "/anon_hugepage", "/SYSV",
						"[stack", "[heap]",    "[anon" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (mmap->path[0] && mmap->path[1] == prefixes[i][1] &&
		    starts_with(mmap->path, prefixes[i]))
			return true;
	return mmap->huge_pages;
}

bool psym_is_jitdump(const char *path)
{
	const char *name = base_name(path);
	return starts_with(name, "jit-") && strstr(name, ".dump");
}

bool psym_may_be_generated(const struct psym_mmap *mmap)
{
	return is_anonymous(mmap) || mmap->shared || starts_with(mmap->path, "/memfd:");
}

bool psym_maps_a_file(const struct psym_mmap *mmap)
{
	return mmap->path[0] != '[' && !is_anonymous(mmap) && !psym_is_jitdump(mmap->path);
}

static void start_jit(struct psym_inventory *inventory, struct psym_process *process,
		      const char *dump_path)
{
	process->jit = psym_inventory_new_jit(inventory, &process->origin, dump_path);
	if (process->jit)
		process->jit->runtime = process->runtime;
}

// perf lists a running process's maps by address, so a runtime's file may follow its code.
static void note_runtime(struct psym_process *process, const char *path)
{
	if (process->runtime != PSYM_RUNTIME_UNKNOWN)
		return;
	process->runtime = psym_runtime_of(path);
	if (process->jit)
		process->jit->runtime = process->runtime;
}

// Generated code is named by its address.
static struct psym_map jit_map(struct psym_inventory *inventory, struct psym_process *process,
			       const struct psym_map *range)
{
	if (!process->jit)
		start_jit(inventory, process, NULL);
	return (struct psym_map){ range->start, range->end, { process->jit, range->start } };
}

// Where code was moved before the recording began, its file's map is never seen. But the file may
// still be mapped next to it, and no loader puts other memory in the midst of a file.
static void continue_neighbour(struct psym_map *code, const struct psym_map *neighbour)
{
	code->fallback = map_place(neighbour, code->start);
	code->fallback_uncertain = true;
	code->neighbour_start = neighbour->start;
}

// The map that ends where `map` starts, if both are older than the recording.
static const struct psym_map *older_map_before(const struct psym_inventory *inventory,
					       const struct psym_process *process,
					       const struct psym_map *map)
{
	const struct psym_map *before =
		inventory->now ? NULL : space_find(&process->space, map->start - 1);
	return before && before->end == map->start ? before : NULL;
}

// A program may copy its own text to anonymous memory in place, to get huge pages. Generated code
// where a library once lay looks the same, so only the main executable keeps its names.
static bool map_anonymous_code(struct psym_space_pool *pool, struct psym_inventory *inventory,
			       struct psym_process *process, const struct psym_map *range)
{
	struct psym_map map = jit_map(inventory, process, range);
	const struct psym_map *before = older_map_before(inventory, process, range);
	if (before && before->place.object->kind == PSYM_OBJECT_USER &&
	    before->place.object->ops->code)
		continue_neighbour(&map, before);
	if (!insert(pool, process, &map))
		return false;
	for (const struct psym_map *text = psym_space_next(&process->program_text, map.start);
	     text && text->start < map.end;
	     text = psym_space_next(&process->program_text, text->end)) {
		struct psym_map moved = map_part(&map, text->start, text->end);
		moved.fallback = map_place(text, moved.start);
		moved.fallback_uncertain = true;
		moved.neighbour_start = 0;
		if (!insert(pool, process, &moved))
			return false;
	}
	return true;
}

// A runtime may keep its code in a file of any name. Its own program and libraries are left to
// their symbols and tables, though its dump may list them.
static bool may_hold_generated_code(const struct psym_process *process,
				    const struct psym_object *file)
{
	const struct psym_identity *identity = &file->identity;
	if (!file->ops->cfi || !identity->executable || identity->build_id.size)
		return false;
	// A memfd holds either generated code or a copy of an ELF file.
	return starts_with(identity->path, "/memfd:") ||
	       (process->has_jitdump && file != process->program && identity->path[0] == '/' &&
		!strstr(base_name(identity->path), ".so"));
}

// The file names only what the JIT does not.
static bool insert_under_jit(struct psym_space_pool *pool, struct psym_inventory *inventory,
			     struct psym_process *process, const struct psym_map *file)
{
	struct psym_map map = jit_map(inventory, process, file);
	map.fallback = file->place;
	return insert(pool, process, &map);
}

// Objects never change once workers can see them, so a jitdump or a forked child gets a new one,
// which takes over the maps of the old. `path` is the dump's, or NULL.
static bool replace_jit(struct psym_space_pool *pool, struct psym_inventory *inventory,
			struct psym_process *process, const char *path)
{
	struct psym_object *old = process->jit;
	start_jit(inventory, process, path);
	bool good = process->jit;
	process->has_jitdump |= path != NULL;
	struct psym_space before = psym_space_snapshot(&process->space);
	space_for_each(map, &before) {
		if (!good)
			break;
		struct psym_map taken = *map;
		taken.place.object = process->jit;
		if (map->place.object == old)
			good = insert(pool, process, &taken);
		else if (path && may_hold_generated_code(process, map->place.object))
			good = insert_under_jit(pool, inventory, process, map);
	}
	psym_space_release(pool, &before);
	return good;
}

bool psym_process_forked(struct psym_space_pool *pool, struct psym_inventory *inventory,
			 struct psym_process *process, uint64_t time)
{
	process->origin.start_time = time;
	return !process->jit || replace_jit(pool, inventory, process, NULL);
}

static bool map_vdso(struct psym_space_pool *pool, struct psym_inventory *inventory,
		     struct psym_process *process, struct psym_mmap mmap, struct psym_map map)
{
	// A 32-bit task's vdso is another file, which the record calls by the same name.
	const struct psym_arch *arch = inventory->header ? inventory->header->arch :
							   psym_arch_host();
	if (arch && arch->machine == EM_X86_64 && map.end <= 1ULL << 32)
		mmap.path = "[vdso32]";
	mmap.offset = 0;
	map.place = (struct psym_place){ psym_inventory_file(inventory, &mmap), 0 };
	// It is the last thing that exec maps.
	if (process->phase == PROCESS_IN_EXEC)
		process->phase = PROCESS_LOADED;
	return insert(pool, process, &map);
}

static bool map_file(struct psym_space_pool *pool, struct psym_inventory *inventory,
		     struct psym_process *process, const struct psym_mmap *mmap,
		     struct psym_map map)
{
	map.place = (struct psym_place){ psym_inventory_file(inventory, mmap), mmap->offset };
	if (!map.place.object)
		return false;
	// Nothing of a file lies before its first page.
	const struct psym_map *before = older_map_before(inventory, process, &map);
	if (mmap->offset && before && before->place.object == process->jit &&
	    !before->fallback.object) {
		struct psym_map moved = *before;
		continue_neighbour(&moved, &map);
		if (!insert(pool, process, &moved))
			return false;
	}
	if (!mmap->executable)
		return insert(pool, process, &map);
	note_runtime(process, mmap->path);
	if (!process->program && !mmap->shared)
		process->program = map.place.object;
	if (process->program == map.place.object &&
	    !psym_space_insert(pool, &process->program_text, &map))
		return false;
	if (may_hold_generated_code(process, map.place.object))
		return insert_under_jit(pool, inventory, process, &map);
	return insert(pool, process, &map);
}

bool psym_process_map(struct psym_space_pool *pool, struct psym_inventory *inventory,
		      struct psym_process *process, const struct psym_mmap *mmap)
{
	if (process->phase == PROCESS_LOADED && mmap->path[0] == '/')
		psym_process_ran(pool, process);
	struct psym_map map = { mmap->start, add_saturated(mmap->start, mmap->size) };
	if (strcmp(mmap->path, "[vdso]") == 0)
		return map_vdso(pool, inventory, process, *mmap, map);
	if (psym_maps_a_file(mmap))
		return map_file(pool, inventory, process, mmap, map);
	if (is_anonymous(mmap)) {
		if (mmap->executable)
			return map_anonymous_code(pool, inventory, process, &map);
	} else if (psym_is_jitdump(mmap->path) &&
		   !replace_jit(pool, inventory, process, mmap->path)) {
		return false;
	}
	map.place = (struct psym_place){ psym_inventory_plain(inventory, mmap->path), map.start };
	return insert(pool, process, &map);
}

static bool mark_space(const struct psym_space *space, struct psym_table *used)
{
	space_for_each(map, space)
		if (!psym_inventory_mark(used, map->place.object) ||
		    !psym_inventory_mark(used, map->fallback.object))
			return false;
	return true;
}

bool psym_process_mark(const struct psym_process *process, struct psym_table *used)
{
	return mark_space(&process->space, used) && mark_space(&process->since_exec, used) &&
	       mark_space(&process->program_text, used) &&
	       psym_inventory_mark(used, process->program) &&
	       psym_inventory_mark(used, process->jit) &&
	       psym_inventory_mark(used, process->origin.parent);
}
