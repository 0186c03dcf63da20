// Packs the recording, the files that were used as what they were sought for, and the manifest.
#include "store/archive/pack.h"

#include "base/text.h"
#include "store/archive/tar.h"
#include "store/cache/cache.h"
#include "store/folder.h"
#include "store/search/recognize.h"
#include "store/search/search.h"

struct packer {
	struct psym_store *store;
	const struct psym_pack_request *request;
	struct psym_tar tar;
	time_t date; // the recording's, for members that have none of their own
	struct psym_manifest manifest;
	struct psym_intern members;
	struct psym_intern ids; // of the cache's entries
	VECTOR(char *) entries; // PATH/ID, by the id's place in `ids`
	struct psym_pack_totals totals;
};

// A file to pack, and what decides its name.
struct item {
	enum psym_role role;
	const char *path;
	const char *home; // the PATH of its cache entry, if it is the first of its id
	struct psym_build_id id;
	bool may_be_missing;
};

static void packer_free(struct packer *packer)
{
	psym_tar_close(&packer->tar);
	psym_manifest_free(&packer->manifest);
	psym_intern_free(&packer->members);
	psym_intern_free(&packer->ids);
	vector_for_each(entry, &packer->entries)
		free(*entry);
	vector_free(&packer->entries);
}

// The manifest must not speak of the folder that another archive was unpacked in.
static const char *listed_path(const struct packer *packer, const char *path)
{
	return path ? psym_store_shown_path(packer->store, path) : NULL;
}

static bool is_packed(const struct packer *packer, const char *path)
{
	return psym_manifest_member(&packer->manifest, listed_path(packer, path));
}

static struct psym_error *list_file(struct packer *packer, const char *path, const char *member)
{
	return member && psym_manifest_add_file(&packer->manifest, listed_path(packer, path),
						member) ?
		       NULL :
		       psym_out_of_memory();
}

// A symbolic link if there is a `target`, else `file`.
static struct psym_error *write_header(struct packer *packer, const char *member,
				       const struct psym_file *file, const char *target)
{
	const struct psym_tar *tar = &packer->tar;
	struct archive_entry *entry = tar->archive_entry_new();
	if (!entry)
		return psym_out_of_memory();
	tar->archive_entry_set_pathname(entry, member);
	tar->archive_entry_set_mode(entry, target ? AE_IFLNK | 0777 : AE_IFREG | 0600);
	tar->archive_entry_set_size(entry, (la_int64_t)file->bytes.size);
	tar->archive_entry_set_mtime(entry, file->mapped ? file->status.st_mtime : packer->date, 0);
	if (target)
		tar->archive_entry_set_symlink(entry, target);
	int result = tar->archive_write_header(tar->archive, entry);
	tar->archive_entry_free(entry);
	return result < ARCHIVE_WARN ? psym_tar_error(tar) : NULL;
}

static struct psym_error *write_file(struct packer *packer, const char *member,
				     const struct psym_file *file)
{
	enum { PIECE = 4 << 20 };
	const struct psym_tar *tar = &packer->tar;
	struct psym_span bytes = file->bytes;
	struct psym_error *err = write_header(packer, member, file, NULL);
	for (size_t done = 0; !err && done < bytes.size; done += PIECE) {
		struct psym_span piece = span_slice(bytes, done, min_u64(PIECE, bytes.size - done));
		if (tar->archive_write_data(tar->archive, piece.data, piece.size) < 0)
			err = psym_tar_error(tar);
		psym_file_release(file, piece);
	}
	packer->totals.files++;
	packer->totals.bytes += bytes.size;
	return err;
}

static struct psym_error *write_link(struct packer *packer, const struct psym_build_id *id,
				     const char *entry)
{
	AUTO_FREE char *link = psym_cache_link(".", id), *target = psym_format("../../%s", entry);
	if (!link || !target)
		return psym_out_of_memory();
	return write_header(packer, link + strlen("./"), &(struct psym_file){ 0 }, target);
}

// The cache entry for the item's id, which is made at first sight.
static struct psym_error *entry_of(struct packer *packer, const struct item *item, const char **ret)
{
	uint32_t index = psym_intern(&packer->ids, item->id.bytes, sizeof(item->id.bytes));
	if (index == PSYM_NO_ID)
		return psym_out_of_memory();
	if (index < packer->entries.count) {
		*ret = packer->entries.data[index];
		return NULL;
	}
	const char *home = item->home + strspn(item->home, "/");
	char id[PSYM_BUILD_ID_TEXT];
	AUTO_FREE char *entry = psym_format("%s/%s", psym_path_stays_below(home) ? home : "files",
					    psym_build_id_format(&item->id, id));
	if (!entry || !vector_push(&packer->entries, entry))
		return psym_out_of_memory();
	*ret = take_ptr(entry);
	return write_link(packer, &item->id, *ret);
}

// What the file is called in a cache entry, or NULL if perf would not look for it there.
static const char *name_in_cache(const struct item *item)
{
	if (item->id.size < PSYM_CACHE_SHORTEST_ID)
		return NULL;
	switch (item->role) {
	case PSYM_ROLE_BINARY:
		return starts_with(item->home, "[vdso") ? "vdso" : "elf";
	case PSYM_ROLE_DEBUG:
	case PSYM_ROLE_SUPPLEMENT:
		return "debug";
	case PSYM_ROLE_KALLSYMS:
		return "kallsyms";
	default:
		return NULL;
	}
}

// Gives a name that no other member has, which lasts as long as the packer.
static struct psym_error *name_member(struct packer *packer, const struct item *item,
				      const char **ret)
{
	const char *name = name_in_cache(item), *entry = NULL;
	struct psym_error *err = name ? entry_of(packer, item, &entry) : NULL;
	if (err)
		return err;
	AUTO_FREE char *member = name ? psym_format("%s/%s", entry, name) : NULL;
	if (!member || intern_has_string(&packer->members, member)) {
		free(member);
		member = psym_format("files/%zu-%.200s", packer->members.items.count,
				     base_name(item->path));
	}
	*ret = member ? psym_intern_string(&packer->members, member) : NULL;
	return *ret ? NULL : psym_out_of_memory();
}

static struct psym_error *pack_item(struct packer *packer, const struct item *item,
				    const struct psym_file *file)
{
	if (is_packed(packer, item->path))
		return NULL;
	const char *member = NULL;
	struct psym_error *err = name_member(packer, item, &member);
	if (err || (err = write_file(packer, member, file)))
		return err;
	return list_file(packer, item->path, member);
}

// The running kernel's kcore spans all of its memory.
static struct psym_error *load_running_kcore(struct packer *packer, const char *kcore,
					     struct psym_file *ret)
{
	CLEANUP(psym_unpacked_archive_close) struct psym_unpacked_archive scratch = { 0 };
	struct psym_error *err = psym_unpacked_archive_create(&scratch, &packer->store->options);
	if (err || (err = packer->request->copy_kcore(kcore, scratch.folder)))
		return err;
	AUTO_FREE char *copy = psym_format("%s/kcore", scratch.folder);
	return copy ? psym_file_load(copy, ret) : psym_out_of_memory();
}

static struct psym_error *load_recognized(struct packer *packer, enum psym_role role,
					  const char *path, struct psym_file *ret)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = strcmp(path, "/proc/kcore") == 0 ?
					 load_running_kcore(packer, path, &file) :
					 psym_file_load(path, &file);
	// A vmlinux has been opened as one, and may be compressed.
	if (err || (role != PSYM_ROLE_BINARY && (err = psym_recognize(role, file.bytes, path))))
		return err;
	*ret = file_take(&file);
	return NULL;
}

static struct psym_error *pack_kernel_file(struct packer *packer, const struct item *item)
{
	if (!item->path || is_packed(packer, item->path))
		return NULL;
	const struct psym_unpacked_archive *input = &packer->store->input;
	AUTO_FREE char *unpacked = psym_unpacked_archive_locate(input, item->path);
	if (!unpacked && psym_manifest_member(&input->manifest, item->path))
		return psym_out_of_memory();
	const char *path = unpacked ? unpacked : item->path, *recording = packer->store->recording;
	if (starts_with(path, recording) && starts_with(path + strlen(recording), "/kcore_dir/")) {
		AUTO_FREE char *member =
			psym_format(PSYM_RECORDING_MEMBER "%s", path + strlen(recording));
		return list_file(packer, item->path, member);
	}
	AUTO_FILE file = { 0 };
	struct psym_error *err = load_recognized(packer, item->role, path, &file);
	if (err && err->code != PSYM_ERROR_MEMORY && item->may_be_missing) {
		psym_error_free(err);
		return NULL;
	}
	return err ? err : pack_item(packer, item, &file);
}

// Fills in the verdict that the kernel's code gave, and packs the file if that used it.
static struct psym_error *pack_offer(struct packer *packer, const struct psym_pack_object *object,
				     const struct psym_search_result *result,
				     struct psym_step *step)
{
	enum psym_role role = result->role;
	AUTO_FREE char *unpacked = psym_unpacked_archive_locate(&packer->store->input, step->path);
	struct psym_attempt attempt =
		psym_search_log_find(object->search_log, role, unpacked ? unpacked : step->path);
	step->verdict = attempt.verdict;
	step->detail = attempt.detail;
	if (!is_worth_packing(role, step->verdict))
		return NULL;
	bool usable = verdict_is_usable(step->verdict);
	// perf's layout has no place for a module's own symbols.
	bool by_id = usable && strcmp(result->query, PSYM_KERNEL_QUERY) == 0;
	struct item items[] = {
		{ role, step->path, PSYM_CACHE_KALLSYMS,
		  by_id ? object->identity->build_id : (struct psym_build_id){ 0 }, !usable },
		{ PSYM_ROLE_KALLSYMS, step->kallsyms, .may_be_missing = !usable },
		{ PSYM_ROLE_MODULE_LIST, step->module_list, .may_be_missing = true },
	};
	struct psym_error *err = NULL;
	for (size_t i = 0; !err && i < ARRAY_SIZE(items); i++)
		err = pack_kernel_file(packer, &items[i]);
	return err;
}

// The bytes are those that were mapped and checked, whatever is at the path by now.
static struct psym_error *pack_found(struct packer *packer, const struct psym_pack_object *object,
				     const struct psym_search_result *result, const char *path)
{
	struct item item = { result->role, path, object->identity->path };
	const struct psym_elf *elf = result->elf;
	if (!elf)
		return result->file ? pack_item(packer, &item, result->file) : NULL;
	item.id = elf->build_id;
	if (result->role == PSYM_ROLE_SUPPLEMENT)
		item.home = base_name(path);
	struct psym_file in_memory = { elf->bytes };
	return pack_item(packer, &item, elf->file.bytes.size ? &elf->file : &in_memory);
}

// What the store found may since have been refused by its reader. A part of split DWARF is
// verified only by its reader, when that uses it.
static void apply_later_verdict(const struct psym_pack_object *object,
				const struct psym_search_result *result, struct psym_step *step)
{
	struct psym_attempt latest =
		psym_search_log_find(object->search_log, result->role, step->path);
	bool is_dwarf_part = result->role == PSYM_ROLE_DWO || result->role == PSYM_ROLE_DWP ||
			     result->role == PSYM_ROLE_SUPPLEMENT;
	if (latest.verdict == PSYM_CONTRADICTED || latest.verdict == PSYM_UNREADABLE) {
		step->verdict = latest.verdict;
		step->detail = latest.detail;
	} else if (is_dwarf_part && latest.verdict != PSYM_VERIFIED) {
		step->verdict = PSYM_ABSENT;
		step->detail = "it holds nothing of this build";
	}
}

static struct psym_error *pack_result(struct packer *packer, const struct psym_pack_object *object,
				      const struct psym_search_result *result)
{
	CLEANUP(psym_search_result_destroy_guard)
	struct psym_search_result *listed = psym_search_result_create(result->role, result->query);
	if (!listed)
		return psym_out_of_memory();
	for (size_t i = 0; i < result->steps.count; i++) {
		struct psym_step step = result->steps.data[i];
		struct psym_error *err = NULL;
		if (!step.offered && verdict_is_usable(step.verdict))
			apply_later_verdict(object, result, &step);
		if (step.offered)
			err = pack_offer(packer, object, result, &step);
		else if (verdict_is_usable(step.verdict))
			err = pack_found(packer, object, result, step.path);
		if (err)
			return err;
		step.path = listed_path(packer, step.path);
		step.kallsyms = listed_path(packer, step.kallsyms);
		step.module_list = listed_path(packer, step.module_list);
		if (!psym_search_result_add(listed, &step))
			return psym_out_of_memory();
	}
	psym_search_log_keep(&packer->manifest.searches, take_ptr(listed));
	return NULL;
}

static int compare_results(const void *left, const void *right)
{
	const struct psym_search_result *a = *(const struct psym_search_result *const *)left;
	const struct psym_search_result *b = *(const struct psym_search_result *const *)right;
	return a->role != b->role ? compare_u64(a->role, b->role) : strcmp(a->query, b->query);
}

// Threads search in any order, and the archive must not show it.
static struct psym_error *pack_object(struct packer *packer, const struct psym_pack_object *object)
{
	AUTO_VECTOR(const struct psym_search_result *) sorted = { 0 };
	vector_for_each(result, &object->search_log->results)
		if (!vector_push(&sorted, *result))
			return psym_out_of_memory();
	if (sorted.count)
		qsort(sorted.data, sorted.count, sizeof(void *), compare_results);
	struct psym_error *err = NULL;
	for (size_t i = 0; !err && i < sorted.count; i++)
		err = pack_result(packer, object, sorted.data[i]);
	return err;
}

static struct psym_error *pack_recording_file(struct packer *packer, const char *path,
					      const struct psym_file *file)
{
	AUTO_FREE char *member =
		psym_format(PSYM_RECORDING_MEMBER "%s", path + strlen(packer->store->recording));
	if (!packer->totals.files)
		packer->date = file->status.st_mtime;
	return member ? write_file(packer, member, file) : psym_out_of_memory();
}

static bool is_link(const char *path)
{
	struct stat status;
	return lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
}

// "data", and the "data.N" of `record --threads`. The reader has warned of links.
static struct psym_error *pack_data_files(struct packer *packer)
{
	AUTO_GLOB parts = { 0 };
	psym_glob_below(packer->store->recording, "data*", &parts);
	for (size_t i = 0; i < parts.gl_pathc; i++) {
		const char *path = parts.gl_pathv[i], *suffix = base_name(path) + strlen("data");
		uint64_t number;
		if (is_link(path) ||
		    (*suffix &&
		     (*suffix != '.' || !text_to_decimal(text_of_string(suffix + 1), &number))))
			continue;
		AUTO_FILE file = { 0 };
		struct psym_error *err = psym_file_load_no_link(path, &file);
		if (err || (err = pack_recording_file(packer, path, &file)))
			return err;
	}
	return NULL;
}

static struct psym_error *pack_kcore_dir(struct packer *packer, const char *folder)
{
	static const enum psym_role roles[] = { PSYM_ROLE_KALLSYMS, PSYM_ROLE_KCORE,
						PSYM_ROLE_MODULE_LIST };
	for (size_t i = 0; i < ARRAY_SIZE(roles); i++) {
		AUTO_FREE char *path = psym_format("%s/%s", folder, psym_role_name(roles[i]));
		AUTO_FILE file = { 0 };
		struct psym_error *err = path ? psym_file_load_no_link(path, &file) :
						psym_out_of_memory();
		if (!err)
			err = psym_recognize(roles[i], file.bytes, path);
		if (psym_ignore_error(packer->store->diag, err) &&
		    (err = pack_recording_file(packer, path, &file)))
			return err;
	}
	return psym_diag_check(packer->store->diag);
}

static struct psym_error *pack_recording(struct packer *packer)
{
	const char *recording = packer->store->recording;
	const char *kcore_dir = packer->store->origin.kcore_dir;
	struct stat status;
	if (stat(recording, &status) == 0 && S_ISDIR(status.st_mode)) {
		struct psym_error *err = pack_data_files(packer);
		return err || !kcore_dir ? err : pack_kcore_dir(packer, kcore_dir);
	}
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(recording, &file);
	return err ? err : pack_recording_file(packer, recording, &file);
}

static struct psym_error *pack_all(struct packer *packer)
{
	struct psym_error *err = pack_recording(packer);
	for (size_t i = 0; !err && i < packer->request->object_count; i++)
		err = pack_object(packer, &packer->request->objects[i]);
	if (err)
		return err;
	AUTO_BUF text = { 0 };
	psym_manifest_print(&packer->manifest, &text);
	if (text.failed)
		return psym_out_of_memory();
	if ((err = psym_diag_check(packer->store->diag)) ||
	    (err = write_file(packer, PSYM_MANIFEST_MEMBER,
			      &(struct psym_file){ buf_span(&text) })))
		return err;
	const struct psym_tar *tar = &packer->tar;
	return tar->archive_write_close(tar->archive) ? psym_tar_error(tar) : NULL;
}

struct psym_error *psym_pack(struct psym_store *store, const struct psym_pack_request *request,
			     const struct psym_sink *out, struct psym_pack_totals *ret)
{
	CLEANUP(packer_free) struct packer packer = { store, request };
	struct psym_error *err = psym_tar_write(&packer.tar, out->fd, out->name);
	if (err || (err = pack_all(&packer)))
		return err;
	*ret = packer.totals;
	return NULL;
}
