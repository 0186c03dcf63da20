#include "machine/catalog.h"

#include "object/file_object.h"
#include "object/jit_object.h"
#include "object/plain_object.h"

#define KERNEL_NAME "[kernel.kallsyms]"

// What the header's table says of one path.
struct psym_listed_path {
	struct psym_build_id id; // none if it lists several: nothing says which map is which
	bool warned;
};

static bool list_id(struct psym_catalog *catalog, const char *path, const struct psym_build_id *id)
{
	uint32_t index = psym_intern(&catalog->listed_paths, path, strlen(path));
	if (index == PSYM_NO_ID)
		return false;
	if (index == catalog->listed.count)
		return vector_push(&catalog->listed, (struct psym_listed_path){ *id });
	if (!build_id_equal(&catalog->listed.data[index].id, id))
		catalog->listed.data[index].id = (struct psym_build_id){ 0 };
	return true;
}

// The table names the kernel by its vmlinux if the recorder found one.
static bool is_vmlinux(const struct psym_listed_id *entry)
{
	return entry->cpumode == PERF_CPUMODE_KERNEL && entry->path[0] != '[' &&
	       !strstr(base_name(entry->path), ".ko") && !starts_with(entry->path, "bpf_");
}

bool psym_catalog_init(struct psym_catalog *catalog, struct psym_store *store,
		       const struct psym_header *header)
{
	*catalog = (struct psym_catalog){ .store = store, .header = header };
	if (!header)
		return true;
	vector_for_each(entry, &header->build_ids) {
		if (entry->cpumode == PERF_CPUMODE_GUEST_KERNEL ||
		    entry->cpumode == PERF_CPUMODE_GUEST_USER || !entry->id.size)
			continue;
		if (!list_id(catalog, is_vmlinux(entry) ? KERNEL_NAME : entry->path, &entry->id))
			return false;
	}
	return true;
}

void psym_catalog_free(struct psym_catalog *catalog)
{
	vector_for_each(object, &catalog->objects)
		(*object)->ops->destroy(*object);
	vector_free(&catalog->objects);
	vector_free(&catalog->by_key);
	vector_free(&catalog->listed);
	psym_intern_free(&catalog->keys);
	psym_intern_free(&catalog->listed_paths);
	psym_buf_free(&catalog->key);
}

static struct psym_listed_path *find_listed(const struct psym_catalog *catalog, const char *path)
{
	uint32_t index = psym_intern_find(&catalog->listed_paths, path, strlen(path));
	return index == PSYM_NO_ID ? NULL : &catalog->listed.data[index];
}

struct psym_build_id psym_catalog_kernel_id(const struct psym_catalog *catalog, const char *path)
{
	const struct psym_listed_path *listed =
		find_listed(catalog, starts_with(path, KERNEL_NAME) ? KERNEL_NAME : path);
	return listed ? listed->id : (struct psym_build_id){ 0 };
}

static struct psym_object *adopt(struct psym_catalog *catalog, struct psym_object *object)
{
	if (!object || vector_push(&catalog->objects, object))
		return object;
	object->ops->destroy(object);
	return NULL;
}

// Where the object for `path` and `detail` is kept; it holds NULL at first. NULL without memory.
static struct psym_object **slot_for(struct psym_catalog *catalog, const char *path,
				     const void *detail, size_t detail_size)
{
	catalog->key.size = 0;
	buf_bytes(&catalog->key, path, strlen(path) + 1);
	buf_bytes(&catalog->key, detail, detail_size);
	if (catalog->key.failed || !vector_reserve(&catalog->by_key, 1))
		return NULL;
	uint32_t index = psym_intern(&catalog->keys, catalog->key.data, catalog->key.size);
	if (index == PSYM_NO_ID)
		return NULL;
	if (index == catalog->by_key.count)
		catalog->by_key.data[catalog->by_key.count++] = NULL;
	return &catalog->by_key.data[index];
}

// Maps that perf read from /proc have no generation.
static bool inode_was_reused(const struct psym_identity *a, const struct psym_identity *b)
{
	return a->inode_generation && b->inode_generation &&
	       a->inode_generation != b->inode_generation;
}

static bool was_replaced(const struct psym_identity *a, const struct psym_identity *b)
{
	return a->has_inode && b->has_inode && a->major == b->major && a->minor == b->minor &&
	       (a->inode != b->inode || inode_was_reused(a, b));
}

struct psym_object *psym_catalog_file(struct psym_catalog *catalog, const struct psym_mmap *mmap)
{
	struct psym_listed_path *listed = mmap->build_id.size ? NULL :
								find_listed(catalog, mmap->path);
	struct psym_identity identity = {
		.path = mmap->path,
		.build_id = listed ? listed->id : mmap->build_id,
		.has_inode = mmap->has_inode,
		.major = mmap->major,
		.minor = mmap->minor,
		.inode = mmap->inode,
		.inode_generation = mmap->inode_generation,
		.pid = mmap->pid,
		.map_start = mmap->start,
		.map_offset = mmap->offset,
		.map_size = mmap->size,
		.map_time = catalog->now,
		.executable = mmap->executable,
	};
	uint64_t inode[] = { (uint64_t)mmap->major << 32 | mmap->minor, mmap->inode };
	struct psym_object **slot =
		identity.build_id.size ?
			slot_for(catalog, mmap->path, identity.build_id.bytes, PSYM_BUILD_ID_MAX) :
			slot_for(catalog, mmap->path, inode, sizeof(inode));
	if (!slot)
		return NULL;
	if (!*slot ||
	    (!identity.build_id.size && inode_was_reused(&(*slot)->identity, &identity))) {
		*slot = adopt(catalog, psym_file_object_create(catalog->store, &identity));
	} else if (listed && !listed->warned && was_replaced(&(*slot)->identity, &identity)) {
		listed->warned = true;
		psym_warn(
			psym_store_diag(catalog->store),
			"%s: replaced during the recording, which has only the last build id; record with --buildid-mmap to tell the builds apart",
			mmap->path);
	}
	return *slot;
}

struct psym_object *psym_catalog_plain(struct psym_catalog *catalog, const char *name)
{
	struct psym_object **slot = slot_for(catalog, name, NULL, 0);
	if (slot && !*slot)
		*slot = adopt(catalog, psym_plain_object_create(name));
	return slot ? *slot : NULL;
}

struct psym_object *psym_catalog_new_jit(struct psym_catalog *catalog, int32_t pid,
					 const char *dump_path)
{
	return adopt(catalog,
		     psym_jit_object_create(catalog->store, catalog->header, pid, dump_path));
}
