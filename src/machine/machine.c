// Hands each record to the part of the machine that it changes: a thread, a process or the kernel.
#include "machine/machine.h"

#include "machine/cgroups.h"
#include "object/file_object.h"

// A collection walks every map, and costs the frames that were named so far.
enum { OBJECTS_PER_COLLECTION = 256, NAMES_PER_COLLECTION = 16384 };

struct psym_machine {
	const struct psym_header *header;
	const struct psym_arch *arch; // NULL until it is known
	struct psym_space_pool pool;
	struct psym_inventory inventory;
	struct psym_kernel *kernel;
	struct psym_threads threads;
	struct psym_cgroups cgroups;
	size_t objects_allowed, names_allowed; // before the next collection
	bool sampling, saw_damage, maps_timed_out;
};

struct psym_error *psym_machine_create(struct psym_store *store, const struct psym_header *header,
				       struct psym_machine **ret)
{
	CLEANUP(psym_machine_destroy_guard)
	struct psym_machine *machine = calloc(1, sizeof(*machine));
	if (!machine || !psym_inventory_init(&machine->inventory, store, header) ||
	    !psym_threads_init(&machine->threads, &machine->pool))
		return psym_out_of_memory();
	psym_cgroups_init(&machine->cgroups);
	machine->objects_allowed = OBJECTS_PER_COLLECTION;
	machine->names_allowed = NAMES_PER_COLLECTION;
	machine->header = header;
	machine->arch = header ? header->arch : psym_arch_host();
	struct psym_error *err =
		header ? psym_kernel_create(store, header, &machine->pool, &machine->kernel) :
			 psym_kernel_create_running(store, &machine->pool, &machine->kernel);
	if (err)
		return err;
	*ret = take_ptr(machine);
	return NULL;
}

void psym_machine_destroy(struct psym_machine *machine)
{
	if (!machine)
		return;
	psym_threads_free(&machine->threads);
	psym_cgroups_free(&machine->cgroups);
	if (machine->kernel)
		psym_kernel_destroy(machine->kernel);
	psym_inventory_free(&machine->inventory);
	psym_space_pool_free(&machine->pool);
	free(machine);
}

void psym_machine_free_exited(struct psym_machine *machine, enum psym_remains remains)
{
	// perf writes its sums of off-CPU time last, for threads that may have ended long before.
	vector_for_each(event, &machine->header->events)
		if (starts_with((*event)->name, "offcpu-time"))
			return;
	machine->threads.remains = remains;
}

static bool apply_fork(struct psym_machine *machine, const struct psym_task *task, uint64_t time)
{
	struct psym_thread *child = psym_threads_fork(&machine->threads, task);
	if (!child || task->tid != task->pid || task->synthesized)
		return child;
	return psym_process_forked(&machine->pool, &machine->inventory, child->process, time);
}

static bool apply_comm(struct psym_machine *machine, const struct psym_comm *comm, uint64_t time)
{
	struct psym_thread *thread = psym_threads_get(&machine->threads, comm->pid, comm->tid);
	if (!thread)
		return false;
	if (comm->exec) {
		// An exit record comes first if another thread ran exec, or the program is setuid.
		thread->exited = false;
		psym_process_exec(&machine->pool, thread->process, time);
		psym_kernel_watch_exec(machine->kernel, comm->name);
	}
	return psym_threads_rename(&machine->threads, thread, comm->name);
}

struct psym_error *psym_machine_add_map(struct psym_machine *machine, const struct psym_mmap *mmap)
{
	struct psym_thread *thread = psym_threads_get(&machine->threads, mmap->pid, mmap->tid);
	if (!thread ||
	    !psym_process_map(&machine->pool, &machine->inventory, thread->process, mmap))
		return psym_out_of_memory();
	return NULL;
}

bool psym_machine_predict_object(struct psym_machine *machine, const struct psym_mmap *mmap,
				 uint64_t time, struct psym_object **ret)
{
	*ret = NULL;
	machine->inventory.now = time;
	return !psym_maps_a_file(mmap) || psym_inventory_predict(&machine->inventory, mmap, ret);
}

static struct psym_error *apply_map(struct psym_machine *machine, enum psym_cpumode cpumode,
				    struct psym_mmap *mmap)
{
	if (cpumode == PERF_CPUMODE_GUEST_KERNEL || cpumode == PERF_CPUMODE_GUEST_USER)
		return NULL;
	if (cpumode != PERF_CPUMODE_KERNEL)
		return psym_machine_add_map(machine, mmap);
	if (!mmap->build_id.size)
		mmap->build_id = psym_inventory_kernel_id(&machine->inventory, mmap->path);
	return psym_kernel_add_map(machine->kernel, mmap);
}

static struct psym_error *skip_damaged(struct psym_machine *machine,
				       const struct psym_record *record)
{
	if (!machine->saw_damage)
		psym_warn(psym_store_diag(machine->inventory.store),
			  "%s: skipping a damaged %s record", machine->header->path,
			  psym_record_name(record->type));
	machine->saw_damage = true;
	return NULL;
}

static struct psym_error *apply_cgroup(struct psym_machine *machine,
				       const struct psym_record *record)
{
	struct psym_cursor cur = record_body(machine->header, record);
	uint64_t id = cursor_u64(&cur);
	const char *path = cursor_string(&cur);
	if (cur.failed)
		return skip_damaged(machine, record);
	return psym_cgroups_add(&machine->cgroups, id, path, record->time) ? NULL :
									     psym_out_of_memory();
}

struct psym_error *psym_machine_apply(struct psym_machine *machine,
				      const struct psym_record *record)
{
	struct psym_mmap mmap;
	struct psym_comm comm;
	struct psym_task task;
	struct psym_ksymbol ksymbol;
	struct psym_module_note note;
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		if (!psym_decode_mmap(machine->header, record, &mmap))
			return skip_damaged(machine, record);
		machine->inventory.now = record->time;
		machine->maps_timed_out |= (record->misc & PERF_MISC_MMAP_PARSE_TIMEOUT) != 0;
		return apply_map(machine, record_cpumode(record), &mmap);
	case PERF_RECORD_COMM:
		if (!psym_decode_comm(machine->header, record, &comm))
			return skip_damaged(machine, record);
		return apply_comm(machine, &comm, record->time) ? NULL : psym_out_of_memory();
	case PERF_RECORD_FORK:
		if (!psym_decode_task(machine->header, record, &task))
			return skip_damaged(machine, record);
		return apply_fork(machine, &task, record->time) ? NULL : psym_out_of_memory();
	case PERF_RECORD_EXIT:
		// A record without a time is not sorted, and may come long before the samples.
		if (record->time && psym_decode_task(machine->header, record, &task))
			psym_threads_exit(&machine->threads, &task);
		return NULL;
	case PERF_RECORD_BPF_EVENT:
		return psym_decode_module_note(machine->header, record, &note) ?
			       psym_kernel_add_module_note(machine->kernel, &note) :
			       NULL;
	case PERF_RECORD_KSYMBOL:
		if (!psym_decode_ksymbol(machine->header, record, &ksymbol))
			return skip_damaged(machine, record);
		return psym_kernel_add_ksymbol(machine->kernel, &ksymbol);
	case PERF_RECORD_CGROUP:
		return apply_cgroup(machine, record);
	default:
		return NULL;
	}
}

const struct psym_thread *psym_machine_thread(struct psym_machine *machine, int32_t pid,
					      int32_t tid)
{
	return psym_threads_get(&machine->threads, pid, tid);
}

static bool leads_a_process(const struct psym_machine *machine, int32_t tid)
{
	const struct psym_thread *thread = threads_find(&machine->threads, tid);
	return thread && thread->pid == tid;
}

// perf's BPF program packs both ids into one word. Up to perf 7.2 the pid is its upper half, and a
// proposed fix exchanges the halves. Nothing marks which was used, but the known threads tell.
static void order_off_cpu_ids(const struct psym_machine *machine, struct psym_record *sample)
{
	int32_t upper = sample->pid, lower = sample->tid;
	const struct psym_thread *thread = threads_find(&machine->threads, upper);
	if ((thread && thread->pid == lower) ||
	    (leads_a_process(machine, lower) && !leads_a_process(machine, upper))) {
		sample->pid = lower;
		sample->tid = upper;
	}
}

const struct psym_thread *psym_machine_sampled(struct psym_machine *machine,
					       struct psym_record *sample)
{
	if (unlikely(sample->event->off_cpu))
		order_off_cpu_ids(machine, sample);
	if (unlikely(!machine->sampling)) {
		machine->sampling = true;
		psym_machine_arch(machine);
		psym_kernel_start_sampling(machine->kernel);
	}
	struct psym_thread *thread = psym_threads_get(&machine->threads, sample->pid, sample->tid);
	if (!thread)
		return NULL;
	if (record_cpumode(sample) == PERF_CPUMODE_USER)
		psym_process_ran(&machine->pool, thread->process);
	thread->sampled = true;
	return thread;
}

const struct psym_thread *psym_machine_find_thread(const struct psym_machine *machine, int32_t tid)
{
	return threads_find(&machine->threads, tid);
}

bool psym_machine_maps_timed_out(const struct psym_machine *machine)
{
	return machine->maps_timed_out;
}

const char *psym_machine_cgroup(struct psym_machine *machine, uint64_t id, uint64_t time)
{
	return psym_cgroups_path(&machine->cgroups, id, time);
}

struct psym_kernel *psym_machine_kernel(const struct psym_machine *machine)
{
	return machine->kernel;
}

struct psym_space_pool *psym_machine_pool(struct psym_machine *machine)
{
	return &machine->pool;
}

const struct psym_arch *psym_machine_arch(struct psym_machine *machine)
{
	for (size_t i = 0; !machine->arch && i < machine->inventory.objects.count; i++) {
		struct psym_object *object = machine->inventory.objects.data[i];
		if (object->kind != PSYM_OBJECT_USER || !object->identity.executable)
			continue;
		const struct psym_elf *elf = psym_file_object_binary(object);
		if (elf)
			machine->arch = psym_arch_by_elf(elf->machine, elf->word_size);
	}
	if (!machine->arch)
		machine->arch = psym_arch_host();
	return machine->arch;
}

void psym_machine_each_object(struct psym_machine *machine,
			      void (*visit)(void *context, struct psym_object *object),
			      void *context)
{
	psym_kernel_each_object(machine->kernel, visit, context);
	vector_for_each(object, &machine->inventory.objects)
		visit(context, *object);
}

bool psym_machine_has_garbage(const struct psym_machine *machine)
{
	return psym_inventory_size(&machine->inventory) > machine->objects_allowed ||
	       machine->threads.comms.items.count > machine->names_allowed;
}

bool psym_machine_collect(struct psym_machine *machine)
{
	CLEANUP(psym_table_free) struct psym_table used = { 0 };
	table_for_each(slot, &machine->threads.by_tid) {
		const struct psym_thread *thread = slot->pointer;
		// A process is walked once, through its leader if that is known.
		const struct psym_thread *leader = threads_find(&machine->threads, thread->pid);
		bool is_walked = leader && leader != thread && leader->process == thread->process;
		if (thread->process && !is_walked && !psym_process_mark(thread->process, &used))
			return false;
	}
	size_t threads = machine->threads.by_tid.count;
	size_t room = max_u64(OBJECTS_PER_COLLECTION, max_u64(used.count, threads / 16));
	if (!psym_inventory_sweep(&machine->inventory, &used) ||
	    !psym_threads_collect_names(&machine->threads))
		return false;
	machine->objects_allowed = psym_inventory_size(&machine->inventory) + room;
	machine->names_allowed = NAMES_PER_COLLECTION + 2 * threads;
	return true;
}
