// Finds or makes the object for each map, and destroys those that are no longer mapped.
#include "machine/inventory.h"

#include "elf/zip.h"
#include "kernel/facts.h"
#include "object/file_object.h"

// What the header's table says of one path.
struct psym_listed_path {
	struct psym_build_id id; // none if it lists several: nothing says which map is which
	struct psym_last_write last_write;
};

struct psym_object_slot {
	struct psym_object *object;
	// A file is judged by its earliest map. This is made from the first that was predicted, and
	// becomes the object only if that proves to be the one.
	struct psym_object *guess;
	bool recent; // mapped since the last sweep
};

static bool list_id(struct psym_inventory *inventory, const char *path,
		    const struct psym_build_id *id)
{
	uint32_t index = psym_intern(&inventory->listed_paths, path, strlen(path));
	if (index == PSYM_NO_ID)
		return false;
	if (index == inventory->listed.count)
		return vector_push(&inventory->listed, (struct psym_listed_path){ *id });
	if (!build_id_equal(&inventory->listed.data[index].id, id))
		inventory->listed.data[index].id = (struct psym_build_id){ 0 };
	return true;
}

// The table names the kernel by its vmlinux if the recorder found one.
static bool is_vmlinux(const struct psym_listed_id *entry)
{
	return entry->cpumode == PERF_CPUMODE_KERNEL && entry->path[0] != '[' &&
	       !strstr(base_name(entry->path), ".ko") && !starts_with(entry->path, "bpf_");
}

bool psym_inventory_init(struct psym_inventory *inventory, struct psym_store *store,
			 const struct psym_header *header)
{
	*inventory = (struct psym_inventory){ .store = store, .header = header };
	if (!header)
		return true;
	vector_for_each(entry, &header->build_ids) {
		if (entry->cpumode == PERF_CPUMODE_GUEST_KERNEL ||
		    entry->cpumode == PERF_CPUMODE_GUEST_USER || !entry->id.size)
			continue;
		if (!list_id(inventory, is_vmlinux(entry) ? PSYM_KERNEL_NAME : entry->path,
			     &entry->id))
			return false;
	}
	return true;
}

void psym_inventory_free(struct psym_inventory *inventory)
{
	vector_for_each(object, &inventory->objects)
		(*object)->ops->destroy(*object);
	vector_for_each(slot, &inventory->by_key)
		if (slot->guess)
			slot->guess->ops->destroy(slot->guess);
	vector_free(&inventory->objects);
	vector_free(&inventory->by_key);
	vector_free(&inventory->listed);
	psym_intern_free(&inventory->keys);
	psym_intern_free(&inventory->listed_paths);
	psym_buf_free(&inventory->key);
}

static struct psym_listed_path *find_listed(const struct psym_inventory *inventory,
					    const char *path)
{
	uint32_t index = psym_intern_find(&inventory->listed_paths, path, strlen(path));
	return index == PSYM_NO_ID ? NULL : &inventory->listed.data[index];
}

struct psym_build_id psym_inventory_kernel_id(const struct psym_inventory *inventory,
					      const char *path)
{
	const struct psym_listed_path *listed = find_listed(
		inventory, starts_with(path, PSYM_KERNEL_NAME) ? PSYM_KERNEL_NAME : path);
	return listed ? listed->id : (struct psym_build_id){ 0 };
}

static struct psym_object *adopt(struct psym_inventory *inventory, struct psym_object *object)
{
	if (!object || vector_push(&inventory->objects, object))
		return object;
	object->ops->destroy(object);
	return NULL;
}

// Where the object for `path` and `detail` is kept; it is empty at first. NULL without memory.
static struct psym_object_slot *slot_for(struct psym_inventory *inventory, const char *path,
					 const void *detail, size_t detail_size)
{
	inventory->key.size = 0;
	buf_bytes(&inventory->key, path, strlen(path) + 1);
	buf_bytes(&inventory->key, detail, detail_size);
	if (inventory->key.failed || !vector_reserve(&inventory->by_key, 1))
		return NULL;
	uint32_t index = psym_intern(&inventory->keys, inventory->key.data, inventory->key.size);
	if (index == PSYM_NO_ID)
		return NULL;
	if (index == inventory->by_key.count)
		inventory->by_key.data[inventory->by_key.count++] = (struct psym_object_slot){ 0 };
	return &inventory->by_key.data[index];
}

// Maps that perf read from /proc have no generation.
static bool inode_was_reused(const struct psym_identity *a, const struct psym_identity *b)
{
	return a->inode_generation && b->inode_generation &&
	       a->inode_generation != b->inode_generation;
}

// The same code at another offset, in another process: patchelf moves code and keeps the id.
static bool code_has_moved(const struct psym_identity *a, const struct psym_identity *b)
{
	return !a->has_inode && a->build_id.size && a->executable && a->pid != b->pid &&
	       a->map_size == b->map_size && a->map_offset != b->map_offset;
}

// For two identities of one slot.
static bool is_another_file(const struct psym_identity *a, const struct psym_identity *b)
{
	return inode_was_reused(a, b) || code_has_moved(a, b);
}

static struct psym_identity identity_of(struct psym_inventory *inventory,
					const struct psym_mmap *mmap)
{
	struct psym_listed_path *listed = mmap->build_id.size || mmap->content_id.size ?
						  NULL :
						  find_listed(inventory, mmap->path);
	struct psym_identity identity = {
		.path = mmap->path,
		.build_id = listed ? listed->id : mmap->build_id,
		.content_id = mmap->content_id,
		.id_from_header = listed && listed->id.size,
		.has_inode = mmap->has_inode,
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.inode_generation = mmap->inode_generation,
		.pid = mmap->pid,
		.map_start = mmap->start,
		.map_offset = mmap->offset,
		.map_size = mmap->size,
		.map_time = inventory->now,
		.executable = mmap->executable,
	};
	if (identity.id_from_header)
		identity.overwritten = psym_store_was_overwritten(inventory->store, &identity,
								  &listed->last_write);
	return identity;
}

// Maps of code and of data get an object each, since only the first kind says anything about the
// file, and the second comes before it.
static struct psym_object_slot *slot_of_file(struct psym_inventory *inventory,
					     const struct psym_identity *identity)
{
	struct {
		uint64_t inode, zip_offset;
		uint32_t major, minor;
		uint8_t id[PSYM_BUILD_ID_MAX];
		uint16_t executable, overwritten;
	} key = { identity->inode, .executable = identity->executable,
		  .overwritten = identity->overwritten };
	const struct psym_build_id *id = identity->content_id.size ? &identity->content_id :
								     &identity->build_id;
	memcpy(key.id, id->bytes, sizeof(key.id));
	// Each library in a zip file is an object.
	if (identity->executable && psym_is_zip_name(identity->path, strlen(identity->path)))
		key.zip_offset = identity->map_offset;
	// On btrfs and overlayfs one file can show two devices.
	if (!identity->build_id.size) {
		key.major = identity->major;
		key.minor = identity->minor;
	}
	return slot_for(inventory, identity->path, &key, sizeof(key));
}

// Whether a file would be judged alike by either of two identities of one slot.
static bool is_same_map(const struct psym_identity *a, const struct psym_identity *b)
{
	if (a->inode_generation != b->inode_generation || a->map_offset != b->map_offset ||
	    a->map_size != b->map_size)
		return false;
	return a->build_id.size ||
	       (a->pid == b->pid && a->map_start == b->map_start && a->map_time == b->map_time);
}

static struct psym_object *confirm_or_create(struct psym_inventory *inventory,
					     struct psym_object_slot *slot,
					     const struct psym_identity *identity)
{
	if (slot->guess)
		slot->guess->doubted = !is_same_map(&slot->guess->identity, identity);
	inventory->guesses -= slot->guess && !slot->guess->doubted;
	return slot->guess && !slot->guess->doubted ?
		       take_ptr(slot->guess) :
		       psym_file_object_create(inventory->store, identity);
}

struct psym_object *psym_inventory_file(struct psym_inventory *inventory,
					const struct psym_mmap *mmap)
{
	struct psym_identity identity = identity_of(inventory, mmap);
	struct psym_object_slot *slot = slot_of_file(inventory, &identity);
	// With room, adopt() cannot destroy a guess that a worker is loading.
	if (!slot || !vector_reserve(&inventory->objects, 1))
		return NULL;
	if (!slot->object || is_another_file(&slot->object->identity, &identity))
		slot->object = adopt(inventory, confirm_or_create(inventory, slot, &identity));
	slot->recent = true;
	return slot->object;
}

bool psym_inventory_predict(struct psym_inventory *inventory, const struct psym_mmap *mmap,
			    struct psym_object **ret)
{
	struct psym_identity identity = identity_of(inventory, mmap);
	struct psym_object_slot *slot = slot_of_file(inventory, &identity);
	if (!slot)
		return false;
	if (!slot->object && !slot->guess) {
		if (!(slot->guess = psym_file_object_create(inventory->store, &identity)))
			return false;
		inventory->guesses++;
	}
	struct psym_object *object = slot->object ? slot->object : slot->guess;
	// Where several processes map a file, the first is likely on a CPU that is yet to be read.
	if (!slot->object && !identity.build_id.size &&
	    (identity.pid != object->identity.pid || identity.map_time < object->identity.map_time))
		object->doubted = true;
	*ret = is_another_file(&object->identity, &identity) ? NULL : object;
	return true;
}

struct psym_object *psym_inventory_plain(struct psym_inventory *inventory, const char *name)
{
	struct psym_object_slot *slot = slot_for(inventory, name, NULL, 0);
	if (slot && !slot->object)
		slot->object = adopt(inventory, psym_plain_object_create(name));
	return slot ? slot->object : NULL;
}

struct psym_object *psym_inventory_new_jit(struct psym_inventory *inventory,
					   const struct psym_jit_process *process,
					   const char *dump_path)
{
	return adopt(inventory, psym_jit_object_create(inventory->store, inventory->header, process,
						       dump_path));
}

size_t psym_inventory_size(const struct psym_inventory *inventory)
{
	return inventory->objects.count + inventory->guesses;
}

static bool is_marked(const struct psym_table *used, const struct psym_object *object)
{
	return table_number(used, (uintptr_t)object);
}

bool psym_inventory_mark(struct psym_table *used, struct psym_object *object)
{
	for (; object && !is_marked(used, object);
	     object = object->kind == PSYM_OBJECT_JIT ? psym_jit_object_parent(object) : NULL)
		if (!psym_table_set_number(used, (uintptr_t)object, 1))
			return false;
	return true;
}

// The advice on cut stacks names the object that most of them ended in, for each kind of end.
static bool mark_most_blamed(const struct psym_inventory *inventory, struct psym_table *used)
{
	enum { NO_FILE, NO_RULES, NO_RULES_IN_JIT, KINDS };
	struct {
		struct psym_object *object;
		uint64_t stacks;
	} most[KINDS] = { 0 };
	vector_for_each(object, &inventory->objects) {
		uint64_t stacks[KINDS] = { (*object)->cut_stacks.without_file };
		stacks[(*object)->kind == PSYM_OBJECT_JIT ? NO_RULES_IN_JIT : NO_RULES] =
			(*object)->cut_stacks.without_rules;
		for (int kind = 0; kind < KINDS; kind++) {
			if (stacks[kind] > most[kind].stacks) {
				most[kind].object = *object;
				most[kind].stacks = stacks[kind];
			}
		}
	}
	for (int kind = 0; kind < KINDS; kind++)
		if (!psym_inventory_mark(used, most[kind].object))
			return false;
	return true;
}

// Keeps the slots of the objects that stay, under new ids.
static bool sweep_slots(struct psym_inventory *inventory, struct psym_table *used)
{
	CLEANUP(psym_intern_free) struct psym_intern old_keys = inventory->keys;
	inventory->keys = (struct psym_intern){ 0 };
	size_t kept = 0;
	bool good = true;
	for (size_t id = 0; id < inventory->by_key.count; id++) {
		struct psym_object_slot slot = inventory->by_key.data[id];
		if (slot.guess)
			slot.guess->ops->destroy(slot.guess);
		if (!slot.recent && !is_marked(used, slot.object))
			continue;
		struct psym_span key = old_keys.items.data[id];
		good = good && psym_inventory_mark(used, slot.object) &&
		       psym_intern(&inventory->keys, key.data, key.size) == kept;
		inventory->by_key.data[kept++] = (struct psym_object_slot){ .object = slot.object };
	}
	inventory->by_key.count = kept;
	inventory->guesses = 0;
	return good;
}

bool psym_inventory_sweep(struct psym_inventory *inventory, struct psym_table *used)
{
	if (!mark_most_blamed(inventory, used) || !sweep_slots(inventory, used))
		return false;
	size_t kept = 0;
	vector_for_each(object, &inventory->objects) {
		if (is_marked(used, *object))
			inventory->objects.data[kept++] = *object;
		else
			(*object)->ops->destroy(*object);
	}
	inventory->objects.count = kept;
	return true;
}
