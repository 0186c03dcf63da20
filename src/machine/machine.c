#include "machine/machine.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/table.h"
#include "machine/process.h"
#include "object/file_object.h"

// A thread stays until its tid is used again, since samples may follow its exit record.
struct thread {
	struct psym_thread public;
	struct psym_process *process;
	bool named;
};

struct psym_machine {
	const struct psym_header *header;
	const struct psym_arch *arch; // NULL until it is known
	struct psym_space_pool pool;
	struct psym_inventory inventory;
	struct psym_kernel *kernel;
	struct psym_table threads; // by tid
	struct psym_intern comms;
	struct psym_arena arena;
	bool sampling, saw_damage, maps_timed_out;
};

static struct thread *find_thread(const struct psym_machine *machine, int32_t tid)
{
	return table_pointer(&machine->threads, (uint32_t)tid);
}

static bool set_comm(struct psym_machine *machine, struct thread *thread, const char *comm)
{
	comm = psym_intern_string(&machine->comms, comm);
	if (comm)
		thread->public.comm = comm;
	return comm;
}

// Starts a thread in `process`, whose reference it takes, in place of any that had this tid.
static struct thread *start_thread(struct psym_machine *machine, struct psym_process *process,
				   int32_t tid, const char *comm)
{
	if (!process)
		return NULL;
	struct thread *thread = find_thread(machine, tid);
	if (!thread) {
		thread = arena_new(&machine->arena, struct thread);
		if (!thread || !psym_table_set_pointer(&machine->threads, (uint32_t)tid, thread)) {
			psym_process_put(&machine->pool, process);
			return NULL;
		}
	}
	psym_process_put(&machine->pool, thread->process);
	*thread = (struct thread){ { process->pid, tid, "", &process->space }, process, comm };
	char number[16];
	if (!comm)
		snprintf(number, sizeof(number), ":%" PRId32, tid);
	return set_comm(machine, thread, comm ? comm : number) ? thread : NULL;
}

// A new reference to the process `pid`, which is made up if it is unknown.
static struct psym_process *get_process(struct psym_machine *machine, int32_t pid)
{
	struct thread *leader = find_thread(machine, pid);
	if (!leader || leader->public.pid != pid)
		leader = start_thread(machine, psym_process_create(pid, NULL), pid, NULL);
	if (!leader)
		return NULL;
	leader->process->references++;
	return leader->process;
}

static struct thread *get_thread(struct psym_machine *machine, int32_t pid, int32_t tid)
{
	struct thread *thread = find_thread(machine, tid);
	if (thread && (thread->public.pid == pid || (pid == -1 && tid != -1)))
		return thread;
	// A known tid in another process was reused, and the fork record is lost.
	return start_thread(machine, get_process(machine, pid), tid, NULL);
}

struct psym_error *psym_machine_create(struct psym_store *store, const struct psym_header *header,
				       struct psym_machine **ret)
{
	CLEANUP(psym_machine_destroy_guard)
	struct psym_machine *machine = calloc(1, sizeof(*machine));
	if (!machine || !psym_inventory_init(&machine->inventory, store, header) ||
	    !start_thread(machine, psym_process_create(0, NULL), 0, "swapper"))
		return psym_out_of_memory();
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
	table_for_each(slot, &machine->threads)
		psym_process_put(&machine->pool, ((struct thread *)slot->pointer)->process);
	if (machine->kernel)
		psym_kernel_destroy(machine->kernel);
	psym_table_free(&machine->threads);
	psym_inventory_free(&machine->inventory);
	psym_space_pool_free(&machine->pool);
	psym_intern_free(&machine->comms);
	psym_arena_free(&machine->arena);
	free(machine);
}

static bool apply_fork(struct psym_machine *machine, const struct psym_task *task, uint64_t time)
{
	const struct thread *parent = find_thread(machine, task->parent_tid);
	if (parent && parent->public.pid != task->parent_pid)
		parent = NULL;
	const char *comm = parent && parent->named ? parent->public.comm : NULL;
	if (task->tid != task->pid)
		return start_thread(machine, get_process(machine, task->pid), task->tid, comm);
	if (!parent)
		parent = find_thread(machine, task->parent_pid);
	bool inherits = parent && parent->public.pid == task->parent_pid && !task->synthesized;
	struct psym_process *child =
		psym_process_create(task->pid, inherits ? parent->process : NULL);
	return start_thread(machine, child, task->tid, comm) &&
	       (task->synthesized ||
		psym_process_forked(&machine->pool, &machine->inventory, child, time));
}

static bool apply_comm(struct psym_machine *machine, const struct psym_comm *comm, uint64_t time)
{
	struct thread *thread = get_thread(machine, comm->pid, comm->tid);
	if (!thread)
		return false;
	if (comm->exec) {
		psym_process_exec(&machine->pool, thread->process, time);
		psym_kernel_watch_exec(machine->kernel, comm->name);
	}
	thread->named = true;
	return set_comm(machine, thread, comm->name);
}

struct psym_error *psym_machine_add_map(struct psym_machine *machine, const struct psym_mmap *mmap)
{
	struct thread *thread = get_thread(machine, mmap->pid, mmap->tid);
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

struct psym_error *psym_machine_apply(struct psym_machine *machine,
				      const struct psym_record *record)
{
	struct psym_mmap mmap;
	struct psym_comm comm;
	struct psym_task task;
	struct psym_ksymbol ksymbol;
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
	case PERF_RECORD_KSYMBOL:
		if (!psym_decode_ksymbol(machine->header, record, &ksymbol))
			return skip_damaged(machine, record);
		return psym_kernel_add_ksymbol(machine->kernel, &ksymbol);
	default:
		return NULL;
	}
}

const struct psym_thread *psym_machine_thread(struct psym_machine *machine, int32_t pid,
					      int32_t tid)
{
	struct thread *thread = get_thread(machine, pid, tid);
	return thread ? &thread->public : NULL;
}

static bool leads_a_process(const struct psym_machine *machine, int32_t tid)
{
	const struct thread *thread = find_thread(machine, tid);
	return thread && thread->public.pid == tid;
}

// perf's BPF program packs both ids into one word. Up to perf 7.2 the pid is its upper half, and a
// proposed fix exchanges the halves. Nothing marks which was used, but the known threads tell.
static void order_off_cpu_ids(const struct psym_machine *machine, struct psym_record *sample)
{
	int32_t upper = sample->pid, lower = sample->tid;
	const struct thread *thread = find_thread(machine, upper);
	if ((thread && thread->public.pid == lower) ||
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
	struct thread *thread = get_thread(machine, sample->pid, sample->tid);
	if (!thread)
		return NULL;
	if (record_cpumode(sample) == PERF_CPUMODE_USER)
		psym_process_ran(&machine->pool, thread->process);
	return &thread->public;
}

const struct psym_thread *psym_machine_find_thread(const struct psym_machine *machine, int32_t tid)
{
	const struct thread *thread = find_thread(machine, tid);
	return thread ? &thread->public : NULL;
}

bool psym_machine_maps_timed_out(const struct psym_machine *machine)
{
	return machine->maps_timed_out;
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
