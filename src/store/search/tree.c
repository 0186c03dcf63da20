// Lists a folder once, and indexes its files by name and by build id.
#include "store/search/tree.h"

#include <dirent.h>
#include <errno.h>
#include <linux/magic.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/sort.h"
#include "elf/elf.h"

static uint64_t name_key(const char *name)
{
	static const char *const suffixes[] = { ".debug", ".gz", ".xz", ".zst" };
	size_t length = strlen(name);
	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++)
		if (ends_with(name, suffixes[i]))
			length -= strlen(suffixes[i]);
	uint64_t hash = 0;
	for (size_t i = 0; i < length; i++)
		hash = hash_add(hash, name[i] == '-' ? '_' : (unsigned char)name[i]);
	return hash_u64(hash);
}

static uint64_t id_key(const struct psym_build_id *id)
{
	return hash_bytes(id->bytes, sizeof(id->bytes));
}

static int compare_entries(const struct dirent **a, const struct dirent **b)
{
	return strcmp((*a)->d_name, (*b)->d_name);
}

// A container's root has /proc and /sys in it, where reading can block or have effects.
static bool is_kernel_interface(const char *path)
{
	struct statfs status;
	return statfs(path, &status) == 0 &&
	       (status.f_type == PROC_SUPER_MAGIC || status.f_type == SYSFS_MAGIC);
}

static void sort_index(const struct psym_tree *tree, struct psym_tree_index *index)
{
	if (psym_sort_by_key(index->files.data, index->files.count, sizeof(*index->files.data)))
		return;
	vector_free(&index->files);
	psym_note_out_of_memory(tree->diag);
}

static bool is_folder(const char *path, const struct dirent *entry)
{
	struct stat status;
	return entry->d_type == DT_DIR ||
	       (entry->d_type == DT_UNKNOWN && !lstat(path, &status) && S_ISDIR(status.st_mode));
}

static int is_child(const struct dirent *entry)
{
	return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

// Follows no link to a folder, and passes over folders that cannot be read. False without memory.
static bool list_folder(struct psym_tree *tree, const char *folder)
{
	const char *path_of_folder = *folder ? folder : "/";
	if (is_kernel_interface(path_of_folder))
		return true;
	struct dirent **entries;
	int count = scandir(path_of_folder, &entries, is_child, compare_entries);
	if (count < 0)
		return errno != ENOMEM;
	bool listed = true;
	for (int i = 0; i < count; i++) {
		AUTO_FREE struct dirent *entry = entries[i];
		AUTO_FREE char *path = listed ? psym_format("%s/%s", folder, entry->d_name) : NULL;
		if (!path) {
			listed = false;
		} else if (is_folder(path, entry)) {
			listed = list_folder(tree, path);
		} else {
			struct psym_tree_file file = { name_key(entry->d_name),
						       psym_arena_string(&tree->paths, path) };
			listed = file.path && vector_push(&tree->by_name.files, file);
		}
	}
	free(entries);
	return listed;
}

static void need_names(struct psym_tree *tree)
{
	if (once_begin(&tree->by_name.once)) {
		if (!list_folder(tree, tree->root))
			psym_note_out_of_memory(tree->diag);
		sort_index(tree, &tree->by_name);
		once_end(&tree->by_name.once);
	}
}

// Compressed files are found by name alone: to index them would mean inflating them all.
static bool looks_like_elf(const char *path)
{
	AUTO_CLOSE int fd = -1;
	struct stat status;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	char magic[SELFMAG];
	return !err && read(fd, magic, SELFMAG) == SELFMAG && memcmp(magic, ELFMAG, SELFMAG) == 0;
}

static void read_ids(struct psym_tree *tree)
{
	vector_for_each(file, &tree->by_name.files) {
		CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
		if (looks_like_elf(file->path))
			psym_ignore_error(tree->diag, psym_elf_open(file->path, NULL, &elf));
		if (elf && elf->build_id.size &&
		    !vector_push(&tree->by_id.files,
				 (struct psym_tree_file){ id_key(&elf->build_id), file->path }))
			psym_note_out_of_memory(tree->diag);
	}
	sort_index(tree, &tree->by_id);
}

static bool visit_key(const struct psym_tree_index *index, uint64_t key, psym_tree_visit *visit,
		      void *context)
{
	const struct psym_tree_file *files = index->files.data;
	size_t count = index->files.count;
	for (size_t i = key ? count_keys_up_to(files, count, sizeof(*files), key - 1) : 0;
	     i < count && files[i].key == key; i++)
		if (visit(context, files[i].path))
			return true;
	return false;
}

bool psym_tree_by_name(struct psym_tree *tree, const char *name, psym_tree_visit *visit,
		       void *context)
{
	need_names(tree);
	return visit_key(&tree->by_name, name_key(name), visit, context);
}

bool psym_tree_by_id(struct psym_tree *tree, const struct psym_build_id *id, psym_tree_visit *visit,
		     void *context)
{
	need_names(tree);
	if (once_begin(&tree->by_id.once)) {
		read_ids(tree);
		once_end(&tree->by_id.once);
	}
	return visit_key(&tree->by_id, id_key(id), visit, context);
}

void psym_tree_free(struct psym_tree *tree)
{
	vector_free(&tree->by_name.files);
	vector_free(&tree->by_id.files);
	psym_arena_free(&tree->paths);
}
