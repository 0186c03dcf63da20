// Takes in the records that tell of the kernel.
#include "base/buf.h"
#include "kernel/epoch.h"
#include "kernel/generated.h"
#include "kernel/image.h"
#include "kernel/module.h"
#include "kernel/program.h"

// Each may load a kallsyms of its own.
enum { MAX_EPOCHS = 64 };

static void destroy_epoch(struct psym_kernel_epoch *epoch)
{
	psym_layout_free(&epoch->layout);
	if (epoch->image)
		epoch->image->ops->destroy(epoch->image);
	psym_sources_free(&epoch->sources);
	psym_kernel_facts_free(&epoch->facts);
	free(epoch);
}

// It holds from the present generation of the kernel's space on. False without memory.
static bool start_epoch(struct psym_kernel *kernel, struct psym_store *store,
			const struct psym_header *header)
{
	struct psym_kernel_epoch *epoch = calloc(1, sizeof(*epoch));
	if (!epoch)
		return false;
	epoch->previous = kernel->latest;
	epoch->number = epoch->previous ? epoch->previous->number + 1 : 1;
	epoch->first_generation = kernel->changes.generation;
	epoch->modules_doubted_from = UINT32_MAX;
	psym_kernel_facts_init(&epoch->facts, store, header);
	psym_sources_init(&epoch->sources, &epoch->facts, NULL);
	if (!psym_kernel_facts_list_modules(&epoch->facts) ||
	    !(epoch->image = psym_image_create(&epoch->sources))) {
		destroy_epoch(epoch);
		return false;
	}
	epoch->sources.search_log = &epoch->image->search_log;
	kernel->latest = epoch;
	return true;
}

struct psym_error *psym_kernel_create(struct psym_store *store, const struct psym_header *header,
				      struct psym_space_pool *pool, struct psym_kernel **ret)
{
	CLEANUP(psym_kernel_destroy_guard) struct psym_kernel *kernel = calloc(1, sizeof(*kernel));
	if (!kernel || !start_epoch(kernel, store, header))
		return psym_out_of_memory();
	kernel->pool = pool;
	psym_load_history_init(&kernel->history);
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
	if (kernel->pool)
		psym_space_release(kernel->pool, &kernel->changes);
	vector_for_each(object, &kernel->objects)
		(*object)->ops->destroy(*object);
	for (struct psym_kernel_epoch *epoch = kernel->latest, *previous; epoch; epoch = previous) {
		previous = epoch->previous;
		destroy_epoch(epoch);
	}
	psym_load_history_free(&kernel->history);
	vector_free(&kernel->objects);
	vector_free(&kernel->programs);
	psym_intern_free(&kernel->program_keys);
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

static bool load(struct psym_kernel *kernel, uint64_t start, uint64_t end, struct psym_place place,
		 bool exact)
{
	return psym_generated_load(kernel->pool, &kernel->changes,
				   &(struct psym_map){ start, end, place, .tentative = !exact }) &&
	       psym_load_history_add(&kernel->history, start, end, place);
}

static bool unload(struct psym_kernel *kernel, uint64_t start)
{
	psym_load_history_end(&kernel->history, start);
	return psym_generated_unload(kernel->pool, &kernel->changes, start);
}

// A description that was fetched ahead comes again in its turn, and a recorder may repeat one.
static bool repeats(const struct psym_object *object, const struct psym_mmap *mmap)
{
	const struct psym_identity *known = &object->identity;
	return known->map_start == mmap->start && known->map_size == mmap->size &&
	       (!mmap->build_id.size || build_id_equal(&known->build_id, &mmap->build_id));
}

static bool reopen(struct psym_kernel *kernel)
{
	const struct psym_kernel_facts *facts = &kernel->latest->facts;
	// What was loaded into another kernel is gone.
	if (facts->has_map)
		psym_space_release(kernel->pool, &kernel->changes);
	psym_space_renew(kernel->pool, &kernel->changes);
	return start_epoch(kernel, facts->store, facts->header);
}

static struct psym_error *add_image(struct psym_kernel *kernel, const struct psym_mmap *mmap)
{
	struct psym_kernel_epoch *epoch = kernel->latest;
	if (epoch->closed) {
		if (epoch->facts.has_map && repeats(epoch->image, mmap))
			return NULL;
		if (epoch->number == MAX_EPOCHS)
			return psym_errorf(PSYM_ERROR_LIMIT,
					   "%s: it describes more than %d kernels",
					   epoch->facts.header->path, MAX_EPOCHS);
		if (!reopen(kernel))
			return psym_out_of_memory();
		epoch = kernel->latest;
	}
	if (!psym_kernel_facts_set_image(&epoch->facts, mmap))
		return psym_out_of_memory();
	struct psym_identity *identity = &epoch->image->identity;
	identity->build_id = epoch->facts.build_id;
	identity->map_start = mmap->start;
	identity->map_offset = mmap->offset;
	identity->map_size = mmap->size;
	return NULL;
}

static bool is_known(const struct psym_kernel_facts *facts, const struct psym_mmap *mmap)
{
	vector_for_each(module, &facts->modules)
		if (repeats(module->object, mmap) && !strcmp(module->object->name, mmap->path))
			return true;
	return false;
}

static bool add_module(struct psym_kernel *kernel, const struct psym_mmap *mmap, uint64_t end)
{
	struct psym_kernel_epoch *epoch = kernel->latest;
	if (epoch->closed && !epoch->saw_late_module && is_known(&epoch->facts, mmap))
		return true;
	bool late = epoch->saw_late_module |= epoch->closed;
	AUTO_FREE char *name = psym_module_name(mmap->path);
	struct psym_object *module =
		name ? adopt(kernel, psym_module_create(&epoch->sources, name, mmap, late)) : NULL;
	if (!module)
		return false;
	if (late)
		return load(kernel, mmap->start, end, (struct psym_place){ module, mmap->start },
			    !modules_are_scattered(&epoch->facts));
	struct psym_module_map map = { mmap->start, end,
				       psym_intern_string(&epoch->facts.strings, name), module };
	return map.name && vector_push(&epoch->facts.modules, map);
}

struct psym_error *psym_kernel_add_map(struct psym_kernel *kernel, const struct psym_mmap *mmap)
{
	uint64_t end = add_saturated(mmap->start, mmap->size);
	bool ok = true;
	if (starts_with(mmap->path, PSYM_KERNEL_NAME))
		return add_image(kernel, mmap);
	if (!mmap->start || !mmap->size) // hidden from the recorder
		return NULL;
	if (*mmap->path == '/' || *mmap->path == '[')
		ok = add_module(kernel, mmap, end);
	else if (mmap->offset && !strcmp(mmap->path, "__entry_SYSCALL_64_trampoline"))
		// One CPU's alias of a page of the image, whose address is the record's offset.
		ok = change(kernel, mmap->start, end,
			    (struct psym_place){ kernel->latest->image, mmap->offset });
	return ok ? NULL : psym_out_of_memory();
}

// A BPF program that is loaded again is the same object, wherever it lands.
static struct psym_object *program_for(struct psym_kernel *kernel, const struct psym_symbol *symbol)
{
	uint64_t place[] = { is_bpf_program(symbol->name) ?
				     psym_program_source_key(kernel->latest->facts.header, symbol) :
				     symbol->start,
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
		kernel->programs.data[kernel->programs.count++] = adopt(
			kernel, psym_program_create(&kernel->latest->sources, symbol, PSYM_NAMED));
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
	kernel->latest->saw_late_module |= *symbol.name == '[';
	if (ksymbol->unregister)
		return unload(kernel, symbol.start) ? NULL : psym_out_of_memory();
	if (!*symbol.name)
		return NULL;
	if (!kernel->latest->closed && is_bpf_program(symbol.name))
		kernel->latest->facts.lists_programs = true;
	struct psym_object *program = program_for(kernel, &symbol);
	return program && load(kernel, symbol.start, symbol.end, (struct psym_place){ program, 0 },
			       is_bpf_program(symbol.name)) ?
		       NULL :
		       psym_out_of_memory();
}

void psym_kernel_start_sampling(struct psym_kernel *kernel)
{
	kernel->latest->closed = true;
}

static bool watches_modules(const struct psym_kernel_epoch *epoch)
{
	return epoch->facts.modules.count && !epoch->facts.followed &&
	       epoch->modules_doubted_from == UINT32_MAX;
}

static void doubt_modules(struct psym_kernel *kernel)
{
	psym_space_renew(kernel->pool, &kernel->changes);
	kernel->latest->modules_doubted_from = kernel->changes.generation;
}

bool psym_kernel_watch_sample(struct psym_kernel *kernel, const struct psym_record *record)
{
	struct psym_kernel_epoch *epoch = kernel->latest;
	if (unlikely(!epoch->closed))
		epoch->closed = true;
	struct psym_sample sample;
	if (record_cpumode(record) != PERF_CPUMODE_KERNEL || !watches_modules(epoch) ||
	    !psym_decode_sample(epoch->facts.header, record, &sample) ||
	    !psym_unloading_shown_by(&epoch->unloading, epoch->image, &sample))
		return false;
	doubt_modules(kernel);
	return true;
}

void psym_kernel_watch_exec(struct psym_kernel *kernel, const char *comm)
{
	if (!strcmp(comm, "rmmod") && watches_modules(kernel->latest))
		doubt_modules(kernel);
}

static bool mark_changing(struct psym_kernel *kernel, uint64_t start, bool changing)
{
	const struct psym_map *found = space_find(&kernel->changes, start);
	struct psym_map map =
		found ? map_part(found, start, start + 1) :
			(struct psym_map){ start, add_saturated(start, 1), .tentative = true };
	map.changing = changing;
	return psym_space_insert(kernel->pool, &kernel->changes, &map);
}

struct psym_error *psym_kernel_add_module_note(struct psym_kernel *kernel,
					       const struct psym_module_note *note)
{
	if (note->kind == PSYM_MODULES_FOLLOWED && !kernel->latest->closed)
		kernel->latest->facts.followed = true;
	if (note->kind != PSYM_MODULE_CHANGING && note->kind != PSYM_MODULE_SETTLED)
		return NULL;
	return mark_changing(kernel, note->start, note->kind == PSYM_MODULE_CHANGING) ?
		       NULL :
		       psym_out_of_memory();
}

const struct psym_space *psym_kernel_space(const struct psym_kernel *kernel)
{
	return &kernel->changes;
}

static void visit_images(struct psym_kernel_epoch *epoch,
			 void (*visit)(void *context, struct psym_object *object), void *context)
{
	if (epoch->previous)
		visit_images(epoch->previous, visit, context);
	const struct psym_kernel_facts *facts = &epoch->facts;
	if (facts->has_map || facts->build_id.size || !facts->header ||
	    epoch->image->search_log.attempts.count)
		visit(context, epoch->image);
}

void psym_kernel_each_object(struct psym_kernel *kernel,
			     void (*visit)(void *context, struct psym_object *object),
			     void *context)
{
	visit_images(kernel->latest, visit, context);
	vector_for_each(object, &kernel->objects)
		visit(context, *object);
	for (struct psym_kernel_epoch *epoch = kernel->latest; epoch; epoch = epoch->previous)
		vector_for_each(object, &epoch->layout.objects)
			visit(context, *object);
}
