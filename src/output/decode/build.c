// Finds vmlinux and modules through the store, and holds them against what the log says.
#include "output/decode/build.h"

#include <stdio.h>

#include "base/path.h"
#include "store/search/host.h"

enum {
	MAX_NAME = 512, // KSYM_NAME_LEN
	MAX_COPIES = 256, // of one function, that are compared
};

struct file {
	struct psym_object *object; // NULL if none is usable
	bool other_build; // a file was found, but refused
	bool misfit; // a function in it has another size than in the log
};

struct psym_kernel_build {
	const struct psym_diag *diag;
	struct psym_store_options options;
	VECTOR(const char *) debug_dirs;
	char *vmlinux_folder;
	struct psym_store *store;
	struct psym_search_log search_log;

	char *release; // NULL if the log has not said
	struct psym_build_id id;

	bool vmlinux_sought, root_sought;
	struct file vmlinux;
	struct psym_text source_root;
	struct psym_intern module_keys;
	VECTOR(struct file) modules; // by the id of their key
};

// In a build tree the modules lie below vmlinux, and in a debug package beside its folder "boot".
static bool add_vmlinux_folder(struct psym_kernel_build *build)
{
	struct psym_store_options *options = &build->options;
	AUTO_FREE char *path = options->vmlinux ? realpath(options->vmlinux, NULL) : NULL;
	if (!path)
		return true;
	path[folder_length(path) - 1] = '\0';
	bool packaged = !strcmp(base_name(path), "boot");
	build->vmlinux_folder = packaged ? psym_format("%.*slib/modules/%s", folder_length(path),
						       path, build->release ? build->release : "") :
					   take_ptr(path);
	struct stat status;
	if (!build->vmlinux_folder || stat(build->vmlinux_folder, &status))
		return build->vmlinux_folder;
	for (size_t i = 0; i < options->debug_dir_count; i++)
		if (!vector_push(&build->debug_dirs, options->debug_dirs[i]))
			return false;
	if (!vector_push(&build->debug_dirs, build->vmlinux_folder))
		return false;
	options->debug_dirs = build->debug_dirs.data;
	options->debug_dir_count = build->debug_dirs.count;
	return true;
}

DEFINE_GUARD(struct psym_kernel_build, psym_kernel_build_destroy)

struct psym_error *psym_kernel_build_create(const struct psym_store_options *options,
					    const struct psym_diag *diag,
					    const struct psym_log_kernel *kernel,
					    struct psym_kernel_build **ret)
{
	CLEANUP(psym_kernel_build_destroy_guard)
	struct psym_kernel_build *build = calloc(1, sizeof(*build));
	if (!build)
		return psym_out_of_memory();
	build->diag = diag;
	build->options = *options;
	if (kernel) {
		build->id = kernel->id;
		build->release = strndup(kernel->release.pos, text_length(kernel->release));
	}
	if ((kernel && !build->release) || !add_vmlinux_folder(build))
		return psym_out_of_memory();
	struct psym_error *err = psym_store_create(&build->options, diag, &build->store);
	if (err)
		return err;
	psym_store_set_origin(build->store,
			      &(struct psym_origin){ .live = !kernel && !options->vmlinux,
						     .os_release = build->release });
	*ret = take_ptr(build);
	return NULL;
}

void psym_kernel_build_destroy(struct psym_kernel_build *build)
{
	if (!build)
		return;
	psym_object_destroy(build->vmlinux.object);
	vector_for_each(module, &build->modules)
		psym_object_destroy(module->object);
	vector_free(&build->modules);
	psym_intern_free(&build->module_keys);
	psym_search_log_free(&build->search_log);
	if (build->store)
		psym_store_destroy(build->store);
	vector_free(&build->debug_dirs);
	free(build->vmlinux_folder);
	free(build->release);
	free(build);
}

bool psym_kernel_build_is(const struct psym_kernel_build *build,
			  const struct psym_log_kernel *kernel)
{
	if (!kernel || !build->release)
		return !kernel && !build->release;
	return text_equals(kernel->release, build->release) &&
	       !memcmp(kernel->id.bytes, build->id.bytes, sizeof(build->id.bytes));
}

static bool has_other_release(struct psym_object *vmlinux, const char *release)
{
	uint64_t addr;
	if (!release ||
	    !psym_name_index_find(psym_file_object_name_index(vmlinux), "linux_banner", 0, &addr))
		return false;
	struct psym_span bytes = psym_elf_bytes_at(psym_file_object_elf(vmlinux), addr);
	const char *banner = span_string(bytes, 0);
	struct psym_log_kernel built;
	return banner && psym_log_kernel(text_of_string(banner), &built) &&
	       !text_equals(built.release, release);
}

static bool accept_vmlinux(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_build *build = context;
	CLEANUP(psym_object_destroy_guard) struct psym_object *object = NULL;
	psym_warn_error(build->diag, psym_file_object_open(build->store, candidate->path, &object));
	if (!object)
		return false;
	if (has_other_release(object, build->release)) {
		psym_warn(build->diag, "%s is not used: it is another build than the log's %s",
			  candidate->path, build->release);
		build->vmlinux.other_build = true;
		return false;
	}
	build->vmlinux.object = take_ptr(object);
	return true;
}

static bool has_refused(struct psym_search_log *search_log)
{
	return psym_search_log_verdict(search_log, PSYM_ROLE_BINARY) == PSYM_CONTRADICTED;
}

static struct file *find_vmlinux(struct psym_kernel_build *build)
{
	struct file *vmlinux = &build->vmlinux;
	if (build->vmlinux_sought)
		return vmlinux;
	build->vmlinux_sought = true;
	if (psym_store_kernel_files(build->store, &build->search_log, PSYM_ROLE_BINARY, &build->id,
				    accept_vmlinux, build))
		return vmlinux;
	vmlinux->other_build |= has_refused(&build->search_log);
	psym_warn(build->diag,
		  "no vmlinux of %s was found; install its debug package, or name it with -k",
		  build->release ? build->release : "the log's kernel");
	return vmlinux;
}

static struct file open_module(struct psym_kernel_build *build, const struct psym_log_place *place)
{
	char path[MAX_NAME];
	snprintf(path, sizeof(path), "[%.*s]", (int)text_length(place->module), place->module.pos);
	struct psym_identity identity = { .path = path, .build_id = place->module_id, .pid = -1 };
	struct file file = { psym_file_object_find(build->store, &identity) };
	if (file.object)
		return file;
	CLEANUP(psym_search_log_free) struct psym_search_log search_log = { 0 };
	psym_store_binary(build->store, &search_log, &identity);
	file.other_build = has_refused(&search_log);
	if (!file.other_build)
		psym_warn(build->diag,
			  "no file of the module %s was found; name its folder with --debug-dir",
			  path);
	return file;
}

// NULL without memory.
static struct file *find_module(struct psym_kernel_build *build, const struct psym_log_place *place)
{
	AUTO_BUF key = { 0 };
	buf_bytes(&key, place->module_id.bytes, sizeof(place->module_id.bytes));
	buf_bytes(&key, place->module.pos, text_length(place->module));
	uint32_t id = key.failed || !vector_reserve(&build->modules, 1) ?
			      PSYM_NO_ID :
			      psym_intern(&build->module_keys, key.data, key.size);
	if (id == PSYM_NO_ID) {
		psym_note_out_of_memory(build->diag);
		return NULL;
	}
	if (id == build->modules.count)
		build->modules.data[build->modules.count++] = open_module(build, place);
	return &build->modules.data[id];
}

// Each file may reach one header by another path, such as "fs/../mm/internal.h".
static const char *after_detours(const char *path)
{
	for (const char *detour; (detour = strstr(path, "./"));)
		path = detour + 2;
	return path;
}

static bool same_name(const char *a, const char *b)
{
	if (!a || !b)
		return a == b;
	a = after_detours(a);
	b = after_detours(b);
	size_t a_length = strlen(a), b_length = strlen(b), shorter = min_u64(a_length, b_length);
	return !strcmp(a + a_length - shorter, b + b_length - shorter) &&
	       !strcmp(base_name(a), base_name(b));
}

// A static function in a header has a copy in each file that does not inline it.
static bool same_source(struct psym_object *object, uint64_t addr, uint64_t other_addr)
{
	struct psym_position ours[PSYM_MAX_INLINE_DEPTH], theirs[PSYM_MAX_INLINE_DEPTH];
	unsigned int detail = PSYM_DETAIL_LINES | PSYM_DETAIL_INLINES;
	size_t count = object->ops->positions(object, addr, detail, ours);
	if (count != object->ops->positions(object, other_addr, detail, theirs))
		return false;
	for (size_t i = 0; i < count; i++)
		if (ours[i].line != theirs[i].line || !same_name(ours[i].file, theirs[i].file) ||
		    !same_name(ours[i].function, theirs[i].function))
			return false;
	return true;
}

enum psym_place_status psym_kernel_build_find(struct psym_kernel_build *build,
					      const struct psym_log_place *place, uint64_t offset,
					      struct psym_object **ret_object, uint64_t *ret_addr)
{
	if (text_length(place->function) >= MAX_NAME || text_length(place->module) + 2 >= MAX_NAME)
		return PSYM_PLACE_NO_FUNCTION;
	struct file *file = text_length(place->module) ? find_module(build, place) :
							 find_vmlinux(build);
	if (!file || !file->object)
		return file && file->other_build ? PSYM_PLACE_OTHER_BUILD : PSYM_PLACE_NO_FILE;
	char name[MAX_NAME];
	snprintf(name, sizeof(name), "%.*s", (int)text_length(place->function),
		 place->function.pos);
	const struct psym_name_index *index = psym_file_object_name_index(file->object);
	uint64_t starts[MAX_COPIES];
	size_t count = psym_name_index_find_all(index, name, place->size, starts, MAX_COPIES);
	for (size_t i = 1; i < count; i++)
		if (i == MAX_COPIES ||
		    !same_source(file->object, starts[0] + offset, starts[i] + offset))
			return PSYM_PLACE_AMBIGUOUS;
	if (count) {
		*ret_object = file->object;
		*ret_addr = starts[0] + offset;
		return file->misfit ? PSYM_PLACE_UNCERTAIN : PSYM_PLACE_FOUND;
	}
	if (!psym_name_index_find(index, name, 0, starts))
		return PSYM_PLACE_NO_FUNCTION;
	file->misfit = true;
	return PSYM_PLACE_OTHER_BUILD;
}

const struct psym_elf *psym_kernel_build_vmlinux(struct psym_kernel_build *build)
{
	return build->vmlinux.object ? psym_file_object_elf(build->vmlinux.object) : NULL;
}

// The root is what comes before the file that every kernel starts in.
static struct psym_text find_source_root(struct psym_object *vmlinux)
{
	static const char known[] = "init/main.c";
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	uint64_t addr;
	if (!psym_name_index_find(psym_file_object_name_index(vmlinux), "start_kernel", 0, &addr))
		return (struct psym_text){ 0 };
	size_t count = vmlinux->ops->positions(vmlinux, addr,
					       PSYM_DETAIL_LINES | PSYM_DETAIL_INLINES, positions);
	const char *file = count ? positions[count - 1].file : NULL;
	const char *tail = file ? strstr(file, known) : NULL;
	return tail ? (struct psym_text){ file, tail } : (struct psym_text){ 0 };
}

const char *psym_kernel_build_shorten(struct psym_kernel_build *build, const char *path)
{
	struct psym_object *vmlinux = find_vmlinux(build)->object;
	if (vmlinux && !build->root_sought)
		build->source_root = find_source_root(vmlinux);
	build->root_sought = true;
	size_t length = text_length(build->source_root);
	if (!length || strncmp(path, build->source_root.pos, length) != 0)
		return path;
	for (path += length; starts_with(path, "./");)
		path += 2;
	return path;
}
