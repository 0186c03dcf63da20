// Takes in the records that tell of the kernel.
#include "base/buf.h"
#include "kernel/generated.h"
#include "kernel/image.h"
#include "kernel/module.h"
#include "kernel/program.h"
#include "kernel/state.h"

struct psym_error *psym_kernel_create(struct psym_store *store, const struct psym_header *header,
				      struct psym_space_pool *pool, struct psym_kernel **ret)
{
	CLEANUP(psym_kernel_destroy_guard) struct psym_kernel *kernel = calloc(1, sizeof(*kernel));
	if (!kernel)
		return psym_out_of_memory();
	kernel->pool = pool;
	kernel->modules_doubted_from = UINT32_MAX;
	psym_kernel_facts_init(&kernel->facts, store, header);
	if (!psym_kernel_facts_list_modules(&kernel->facts))
		return psym_out_of_memory();
	kernel->sources.facts = &kernel->facts;
	kernel->image = psym_image_create(&kernel->sources);
	if (!kernel->image)
		return psym_out_of_memory();
	kernel->sources.search_log = &kernel->image->search_log;
	*ret = take_ptr(kernel);
	return NULL;
}

struct psym_error *psym_kernel_create_running(struct psym_store *store,
					      struct psym_space_pool *pool,
					      struct psym_kernel **ret)
{
	return psym_kernel_create(store, NULL, pool, ret);
}

void psym_kernel_destroy(struct psym_kernel *kernel)
{
	if (!kernel)
		return;
	psym_space_release(kernel->pool, &kernel->changes);
	psym_layout_free(&kernel->layout);
	vector_for_each(object, &kernel->objects)
		(*object)->ops->destroy(*object);
	if (kernel->image)
		kernel->image->ops->destroy(kernel->image);
	vector_free(&kernel->objects);
	vector_free(&kernel->programs);
	psym_intern_free(&kernel->program_keys);
	psym_sources_free(&kernel->sources);
	psym_kernel_facts_free(&kernel->facts);
	free(kernel);
}

static struct psym_object *adopt(struct psym_kernel *kernel, struct psym_object *object)
{
	if (!object || vector_push(&kernel->objects, object))
		return object;
	object->ops->destroy(object);
	return NULL;
}

static bool change(struct psym_kernel *kernel, uint64_t start, uint64_t end,
		   struct psym_place place)
{
	return psym_space_insert(kernel->pool, &kernel->changes,
				 &(struct psym_map){ start, end, place });
}

static bool add_image(struct psym_kernel *kernel, const struct psym_mmap *mmap)
{
	if (kernel->sampling)
		return true;
	if (!psym_kernel_facts_set_image(&kernel->facts, mmap))
		return false;
	struct psym_identity *identity = &kernel->image->identity;
	identity->build_id = kernel->facts.build_id;
	identity->map_start = mmap->start;
	identity->map_offset = mmap->offset;
	identity->map_size = mmap->size;
	return true;
}

// A description that was fetched ahead comes again in its turn.
static bool is_known(const struct psym_kernel *kernel, const struct psym_mmap *mmap)
{
	vector_for_each(module, &kernel->facts.modules) {
		const struct psym_identity *identity = &module->object->identity;
		if (identity->map_start == mmap->start && identity->map_size == mmap->size &&
		    !strcmp(identity->path, mmap->path) &&
		    identity->build_id.size == mmap->build_id.size &&
		    !memcmp(identity->build_id.bytes, mmap->build_id.bytes, mmap->build_id.size))
			return true;
	}
	return false;
}

static bool add_module(struct psym_kernel *kernel, const struct psym_mmap *mmap, uint64_t end)
{
	if (kernel->sampling && !kernel->saw_late_module && is_known(kernel, mmap))
		return true;
	kernel->saw_late_module = kernel->sampling;
	AUTO_FREE char *name = psym_module_name(mmap->path);
	struct psym_object *module =
		name ? adopt(kernel,
			     psym_module_create(&kernel->sources, name, mmap, kernel->sampling)) :
		       NULL;
	if (!module)
		return false;
	if (kernel->sampling)
		return change(kernel, mmap->start, end, (struct psym_place){ module, mmap->start });
	struct psym_module_map map = { mmap->start, end,
				       psym_intern_string(&kernel->facts.strings, name), module };
	return map.name && vector_push(&kernel->facts.modules, map);
}

struct psym_error *psym_kernel_add_map(struct psym_kernel *kernel, const struct psym_mmap *mmap)
{
	uint64_t end = add_saturated(mmap->start, mmap->size);
	bool ok = true;
	if (starts_with(mmap->path, PSYM_KERNEL_NAME))
		ok = add_image(kernel, mmap);
	else if (!mmap->start || !mmap->size) // hidden from the recorder
		return NULL;
	else if (*mmap->path == '/' || *mmap->path == '[')
		ok = add_module(kernel, mmap, end);
	else if (mmap->offset && !strcmp(mmap->path, "__entry_SYSCALL_64_trampoline"))
		// One CPU's alias of a page of the image, whose address is the record's offset.
		ok = change(kernel, mmap->start, end,
			    (struct psym_place){ kernel->image, mmap->offset });
	return ok ? NULL : psym_out_of_memory();
}

// A BPF program that is loaded again is the same object, wherever it lands.
static struct psym_object *program_for(struct psym_kernel *kernel, const struct psym_symbol *symbol)
{
	uint64_t place[] = { is_bpf_program(symbol->name) ? 0 : symbol->start,
			     symbol->end - symbol->start };
	AUTO_BUF key = { 0 };
	buf_bytes(&key, place, sizeof(place));
	buf_string(&key, symbol->name);
	if (key.failed || !vector_reserve(&kernel->programs, 1))
		return NULL;
	uint32_t id = psym_intern(&kernel->program_keys, key.data, key.size);
	if (id == PSYM_NO_ID)
		return NULL;
	if (id == kernel->programs.count)
		kernel->programs.data[kernel->programs.count++] =
			adopt(kernel, psym_program_create(&kernel->sources, symbol, PSYM_NAMED));
	return kernel->programs.data[id];
}

struct psym_error *psym_kernel_add_ksymbol(struct psym_kernel *kernel,
					   const struct psym_ksymbol *ksymbol)
{
	struct psym_symbol symbol = { ksymbol->addr, add_saturated(ksymbol->addr, ksymbol->size),
				      ksymbol->name };
	// A program that is interpreted has the address of the interpreter, and no length.
	if (!ksymbol->addr || !ksymbol->size)
		return NULL;
	if (ksymbol->unregister)
		return psym_generated_unload(kernel->pool, &kernel->changes, symbol.start) ?
			       NULL :
			       psym_out_of_memory();
	if (!*symbol.name)
		return NULL;
	if (!kernel->sampling && is_bpf_program(symbol.name))
		kernel->facts.lists_programs = true;
	struct psym_object *program = program_for(kernel, &symbol);
	return program && psym_generated_load(kernel->pool, &kernel->changes, program, symbol.start,
					      symbol.end) ?
		       NULL :
		       psym_out_of_memory();
}

void psym_kernel_start_sampling(struct psym_kernel *kernel)
{
	kernel->sampling = true;
}

static bool watches_modules(const struct psym_kernel *kernel)
{
	return kernel->facts.modules.count && kernel->modules_doubted_from == UINT32_MAX;
}

static void doubt_modules(struct psym_kernel *kernel)
{
	psym_space_renew(kernel->pool, &kernel->changes);
	kernel->modules_doubted_from = kernel->changes.generation;
}

bool psym_kernel_watch_sample(struct psym_kernel *kernel, const struct psym_record *record)
{
	struct psym_sample sample;
	if (record_cpumode(record) != PERF_CPUMODE_KERNEL || !watches_modules(kernel))
		return false;
	psym_kernel_start_sampling(kernel);
	if (!psym_decode_sample(kernel->facts.header, record, &sample) ||
	    !psym_unloading_shown_by(&kernel->unloading, kernel->image, &sample))
		return false;
	doubt_modules(kernel);
	return true;
}

void psym_kernel_watch_exec(struct psym_kernel *kernel, const char *comm)
{
	if (!strcmp(comm, "rmmod") && watches_modules(kernel))
		doubt_modules(kernel);
}

const struct psym_space *psym_kernel_space(const struct psym_kernel *kernel)
{
	return &kernel->changes;
}

void psym_kernel_each_object(struct psym_kernel *kernel,
			     void (*visit)(void *context, struct psym_object *object),
			     void *context)
{
	if (kernel->facts.has_map || kernel->facts.build_id.size || !kernel->facts.header ||
	    kernel->image->search_log.attempts.count)
		visit(context, kernel->image);
	vector_for_each(object, &kernel->objects)
		visit(context, *object);
	vector_for_each(object, &kernel->layout.objects)
		visit(context, *object);
}
