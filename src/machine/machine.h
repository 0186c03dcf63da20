// The recorded machine as the records change it: threads, processes, their maps, and the kernel.
//
// One thread at a time may call it. Objects and names last until it is destroyed or collected.
#pragma once

#include "kernel/kernel.h"
#include "machine/threads.h"

struct psym_machine;

// The arguments must outlive it. Without a header it is the running system.
struct psym_error *psym_machine_create(struct psym_store *store, const struct psym_header *header,
				       struct psym_machine **ret);
void psym_machine_destroy(struct psym_machine *machine);
DEFINE_GUARD(struct psym_machine, psym_machine_destroy)

// From now on, frees a process some time after its last thread has exited.
void psym_machine_free_exited(struct psym_machine *machine, enum psym_remains remains);

// Whether enough objects and names have been made since the last collection to pay for another.
bool psym_machine_has_garbage(const struct psym_machine *machine);

// Destroys the user objects that no process maps, and moves the threads' names. No snapshot or
// frame may exist. False without memory, and then the machine can only be destroyed.
MUST_CHECK bool psym_machine_collect(struct psym_machine *machine);

// Takes in a record that is not a sample. A damaged one is passed over with a warning.
struct psym_error *psym_machine_apply(struct psym_machine *machine,
				      const struct psym_record *record);

// Takes in a map, as from a record in user mode.
struct psym_error *psym_machine_add_map(struct psym_machine *machine, const struct psym_mmap *mmap);

// The object that a file's map is likely to get when its record is applied, or NULL. It is a guess,
// since a file is judged by its earliest map. False without memory.
MUST_CHECK bool psym_machine_predict_object(struct psym_machine *machine,
					    const struct psym_mmap *mmap, uint64_t time,
					    struct psym_object **ret);

// The thread, which is made up if no record has told of it. NULL without memory.
const struct psym_thread *psym_machine_thread(struct psym_machine *machine, int32_t pid,
					      int32_t tid);

// The thread of a sample, which also shows how far it has come. NULL without memory.
// It puts an off-CPU sample's pid and tid in order.
const struct psym_thread *psym_machine_sampled(struct psym_machine *machine,
					       struct psym_record *sample);

// NULL if no record has told of it, or it was freed.
const struct psym_thread *psym_machine_find_thread(const struct psym_machine *machine, int32_t tid);

// Whether perf gave up reading the maps of some process that was already running.
bool psym_machine_maps_timed_out(const struct psym_machine *machine);

// The path of a sample's cgroup, or NULL. Any thread may ask at any time.
const char *psym_machine_cgroup(struct psym_machine *machine, uint64_t id, uint64_t time);

struct psym_kernel *psym_machine_kernel(const struct psym_machine *machine);
struct psym_space_pool *psym_machine_pool(struct psym_machine *machine);

// The recording's architecture; failing that, that of its mapped files, else the host's.
const struct psym_arch *psym_machine_arch(struct psym_machine *machine);

// Calls `visit` for each object, the kernel's too, in the order of the records.
void psym_machine_each_object(struct psym_machine *machine,
			      void (*visit)(void *context, struct psym_object *object),
			      void *context);
