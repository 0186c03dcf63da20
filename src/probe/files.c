// Opens vmlinux, modules and programs for probes, and holds them against the running kernel.
#include "probe/files.h"

#include <errno.h>

#include "store/search/host.h"

// Which kernel is meant follows from where the probes come from, not from the files that are named.
static void choose_kernel(struct psym_probe_files *files, bool live)
{
	struct psym_origin origin = { .live = live };
	if (live && uname(&files->host) == 0)
		origin.os_release = files->host.release;
	psym_store_set_origin(files->store, &origin);
	struct psym_kernel_facts *facts = &files->facts;
	psym_kernel_facts_init(facts, files->store, NULL);
	facts->kind = live ? PSYM_KERNEL_RUNNING : PSYM_KERNEL_DESCRIBED;
	facts->build_id = live ? psym_host_kernel_id() : (struct psym_build_id){ 0 };
	psym_sources_init(&files->sources, facts, &files->search_log);
}

void psym_probe_files_free(struct psym_probe_files *files)
{
	vector_for_each(object, &files->objects) {
		psym_module_file_free(&object->module);
		psym_object_destroy(object->binary);
	}
	vector_free(&files->objects);
	psym_intern_free(&files->names);
	psym_file_close(&files->blacklist.file);
	psym_object_destroy(files->vmlinux);
	psym_sources_free(&files->sources);
	psym_kernel_facts_free(&files->facts);
	psym_search_log_free(&files->search_log);
	if (files->store)
		psym_store_destroy(files->store);
}

struct psym_kallsyms *psym_probe_kallsyms(struct psym_probe_files *files)
{
	const struct psym_kallsyms_match *boot = psym_sources_kallsyms(&files->sources);
	return boot ? boot->kallsyms : NULL;
}

static bool open_vmlinux(struct psym_probe_files *files, const char *path)
{
	psym_warn_error(files->options->diag,
			psym_file_object_open(files->store, path, &files->vmlinux));
	return files->vmlinux;
}

static bool open_if_verified(void *files, const struct psym_kernel_candidate *candidate)
{
	return candidate->build_verified && open_vmlinux(files, candidate->path);
}

struct psym_object *psym_probe_vmlinux(struct psym_probe_files *files)
{
	if (files->vmlinux_opened)
		return files->vmlinux;
	files->vmlinux_opened = true;
	const struct psym_vmlinux *vmlinux = psym_sources_vmlinux(&files->sources);
	if (vmlinux)
		open_vmlinux(files, vmlinux->elf->path);
	// kptr_restrict hides the slide, but a probe that counts from a symbol needs none.
	else if (files->facts.kind == PSYM_KERNEL_RUNNING && !psym_probe_kallsyms(files))
		psym_store_kernel_files(files->store, &files->search_log, PSYM_ROLE_BINARY,
					&files->facts.build_id, open_if_verified, files);
	return files->vmlinux;
}

// It lasts until the next call. NULL without memory.
static struct psym_probed_object *object_named(struct psym_probe_files *files, const char *name,
					       bool *ret_is_new)
{
	if (!vector_reserve(&files->objects, 1))
		return NULL;
	uint32_t id = psym_intern(&files->names, name, strlen(name));
	if (id == PSYM_NO_ID)
		return NULL;
	*ret_is_new = id == files->objects.count;
	if (*ret_is_new)
		files->objects.data[files->objects.count++] = (struct psym_probed_object){ 0 };
	return &files->objects.data[id];
}

// Places the module's sections by kallsyms, which also shows a file of another build.
static void check_module(struct psym_probe_files *files, struct psym_probed_object *object,
			 const char *name, const struct psym_build_id *loaded_id)
{
	const struct psym_elf *elf = psym_file_object_elf(object->binary);
	struct psym_module_listing listing = { psym_probe_kallsyms(files) };
	listing.part = listing.kallsyms ? psym_kallsyms_module(listing.kallsyms, name) : NULL;
	struct psym_error *err = psym_module_file_load(&object->module, elf);
	bool other_id = loaded_id->size && elf->build_id.size &&
			!build_id_equal(loaded_id, &elf->build_id);
	if (!err &&
	    (other_id || (listing.part && !psym_module_file_match(&object->module, &listing))))
		err = psym_errorf(PSYM_ERROR_FORMAT,
				  "%s is not used: the loaded %s is another build", elf->path,
				  name);
	if (err)
		psym_object_destroy(take_ptr(object->binary));
	psym_warn_error(files->options->diag, err);
}

static struct psym_error *add_module(struct psym_probe_files *files, const char *path)
{
	AUTO_FREE char *name = psym_module_name(path);
	bool is_new;
	struct psym_probed_object *object = name ? object_named(files, name, &is_new) : NULL;
	if (!object)
		return psym_out_of_memory();
	if (!is_new)
		return psym_errorf(PSYM_ERROR_USAGE, "two files are given for the module %s", name);
	struct psym_identity identity = { .path = path };
	psym_kernel_facts_identify(&files->facts, name, &identity);
	struct psym_error *err = psym_file_object_open(files->store, path, &object->binary);
	if (!err)
		check_module(files, object, name, &identity.build_id);
	return err;
}

struct psym_error *psym_probe_files_init(struct psym_probe_files *files,
					 const struct psym_probe_options *options, bool live)
{
	files->options = options;
	files->live = live;
	struct psym_error *err = psym_store_create(options->store, options->diag, &files->store);
	if (!err)
		choose_kernel(files, live);
	for (size_t i = 0; i < options->module_count && !err; i++)
		if (is_module_file(options->modules[i]))
			err = add_module(files, options->modules[i]);
	return err;
}

static struct psym_probed_object *find_module(struct psym_probe_files *files, const char *given)
{
	AUTO_FREE char *name = psym_module_name(given);
	AUTO_FREE char *path = name ? psym_format("[%s]", name) : NULL;
	bool is_new;
	struct psym_probed_object *object = path ? object_named(files, name, &is_new) : NULL;
	if (!object || !is_new)
		return object;
	struct psym_identity identity = { .path = path, .pid = -1 };
	psym_kernel_facts_identify(&files->facts, name, &identity);
	object->binary = psym_file_object_find(files->store, &identity);
	if (object->binary)
		check_module(files, object, name, &identity.build_id);
	return object;
}

struct psym_object *psym_probe_module(struct psym_probe_files *files, const char *name)
{
	struct psym_probed_object *object = find_module(files, name);
	return object ? object->binary : NULL;
}

static struct psym_error *open_program(struct psym_probe_files *files, const char *path,
				       struct psym_object **ret)
{
	if (*path != '/' || !files->options->store->symfs)
		return psym_file_object_open(files->store, path, ret);
	// This machine's file at that path is not the one that is meant.
	*ret = psym_file_object_find(files->store, &(struct psym_identity){ .path = path });
	return *ret ? NULL : psym_error_system(ENOENT, "under --symfs, %s", path);
}

struct psym_error *psym_probe_open_program(struct psym_probe_files *files, const char *path,
					   struct psym_object **ret)
{
	// A module's name has no slash.
	AUTO_FREE char *key = psym_format("/%s", path);
	bool is_new;
	struct psym_probed_object *object = key ? object_named(files, key, &is_new) : NULL;
	if (!object)
		return psym_out_of_memory();
	struct psym_error *err = object->binary ? NULL : open_program(files, path, &object->binary);
	*ret = object->binary;
	return err;
}

struct psym_object *psym_probe_program(struct psym_probe_files *files, const char *path)
{
	struct psym_object *program = NULL;
	psym_warn_error(files->options->diag, psym_probe_open_program(files, path, &program));
	return program;
}

struct psym_object *psym_probe_unslide(struct psym_probe_files *files, const char *module,
				       uint64_t addr, uint64_t *ret_elf_addr)
{
	if (!module) {
		const struct psym_vmlinux *vmlinux = psym_sources_vmlinux(&files->sources);
		*ret_elf_addr = vmlinux ? addr - vmlinux->slide : 0;
		return vmlinux ? psym_probe_vmlinux(files) : NULL;
	}
	struct psym_probed_object *object = find_module(files, module);
	const struct psym_placed_section *section =
		object && object->binary ? psym_module_file_section(&object->module, addr) : NULL;
	*ret_elf_addr = section ? addr - section_shift(section) : 0;
	return section ? object->binary : NULL;
}
