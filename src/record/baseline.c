// Keeps each process's records apart, and complete in themselves: a forked child gets copies of its
// parent's. So when a process ends, its records simply go.
#include "record/baseline.h"

#include "base/cursor.h"
#include "perfdata/format/abi.h"

#define OF_NO_PROCESS UINT32_MAX

// Where fields lie. MMAP, MMAP2 and COMM start with pid and tid; FORK and EXIT with pid, ppid, tid
// and ptid. A map's address and size follow its tid, and a KSYMBOL starts with its address.
enum { MISC = 4, SIZE = 6, PID = 8, TID = 12, TASK_PARENT = 12, TASK_TID = 16, MAP_RANGE = 16 };
enum { KSYMBOL_ADDR = 8, KSYMBOL_FLAGS = 22, KSYMBOL_UNREGISTER = 1 };

enum { BPF_KIND = 8, BPF_ID = 12, BPF_TAG = 16, BPF_UNLOAD = 2 };

struct process {
	struct psym_buf records;
	bool leader_exited;
};

static uint32_t field(const void *record, size_t offset)
{
	return load_u32((const uint8_t *)record + offset, false);
}

static size_t size_of(const void *record)
{
	return load_u16((const uint8_t *)record + SIZE, false);
}

static bool is_map(const void *record)
{
	return field(record, 0) == PERF_RECORD_MMAP || field(record, 0) == PERF_RECORD_MMAP2;
}

// Of a symbol or a BPF program.
static bool is_unload(const uint8_t *record)
{
	if (field(record, 0) == PERF_RECORD_KSYMBOL)
		return load_u16(record + KSYMBOL_FLAGS, false) & KSYMBOL_UNREGISTER;
	return field(record, 0) == PERF_RECORD_BPF_EVENT &&
	       load_u16(record + BPF_KIND, false) == BPF_UNLOAD;
}

#define records_for_each(record, buf)                                                  \
	for (char *record = (buf)->data; record && record < (buf)->data + (buf)->size; \
	     record += size_of(record))

// NULL without memory.
static struct process *process_of(struct psym_baseline *baseline, uint32_t pid)
{
	struct process *process = table_pointer(&baseline->processes, pid);
	if (process)
		return process;
	process = calloc(1, sizeof(*process));
	if (process && !psym_table_set_pointer(&baseline->processes, pid, process))
		free(take_ptr(process));
	return process;
}

static void forget_process(struct psym_baseline *baseline, uint32_t pid)
{
	struct process *process = table_pointer(&baseline->processes, pid);
	if (!process)
		return;
	psym_table_remove(&baseline->processes, pid);
	psym_buf_free(&process->records);
	free(process);
}

// The start of the module that a map or a note is about, or 0.
static uint64_t module_of(const uint8_t *record)
{
	if (is_map(record))
		return field(record, PID) == OF_NO_PROCESS ? load_u64(record + MAP_RANGE, false) :
							     0;
	bool is_note = field(record, 0) == PERF_RECORD_BPF_EVENT &&
		       load_u16(record + BPF_KIND, false) == PERF_BPF_EVENT_UNKNOWN;
	return is_note ? load_u64(record + BPF_TAG, false) : 0;
}

// Whether the later record leaves nothing of what the earlier one said.
static bool outdates(const uint8_t *later, const uint8_t *earlier)
{
	uint32_t type = field(later, 0), earlier_type = field(earlier, 0);
	// A module's size may reach over its neighbours, so only its start counts.
	if (module_of(earlier))
		return type == PERF_RECORD_KSYMBOL ?
			       is_unload(later) &&
				       load_u64(later + KSYMBOL_ADDR, false) == module_of(earlier) :
			       type == earlier_type && module_of(later) == module_of(earlier);
	if (is_map(later) && is_map(earlier)) {
		uint64_t start = load_u64(later + MAP_RANGE, false),
			 old_start = load_u64(earlier + MAP_RANGE, false);
		return start <= old_start &&
		       add_saturated(old_start, load_u64(earlier + MAP_RANGE + 8, false)) <=
			       add_saturated(start, load_u64(later + MAP_RANGE + 8, false));
	}
	if (type == PERF_RECORD_KSYMBOL && earlier_type == type)
		return memcmp(later + KSYMBOL_ADDR, earlier + KSYMBOL_ADDR, sizeof(uint64_t)) == 0;
	if (type == PERF_RECORD_BPF_EVENT && earlier_type == type)
		return is_unload(later) && field(later, BPF_ID) == field(earlier, BPF_ID);
	if (type == PERF_RECORD_COMM && earlier_type == type)
		return field(later, TID) == field(earlier, TID);
	if (type != PERF_RECORD_EXIT || field(later, TASK_TID) == field(later, PID))
		return false;
	return (earlier_type == PERF_RECORD_COMM &&
		field(earlier, TID) == field(later, TASK_TID)) ||
	       (earlier_type == PERF_RECORD_FORK &&
		field(earlier, TASK_TID) == field(later, TASK_TID));
}

static void drop_outdated(struct psym_buf *records, const uint8_t *later)
{
	size_t kept = 0;
	for (size_t offset = 0, size; offset < records->size; offset += size) {
		const uint8_t *earlier = (const uint8_t *)records->data + offset;
		size = size_of(earlier);
		if (outdates(later, earlier))
			continue;
		if (kept != offset)
			memmove(records->data + kept, earlier, size);
		kept += size;
	}
	records->size = kept;
}

static bool inherit(struct psym_baseline *baseline, const uint8_t *fork)
{
	uint32_t pid = field(fork, PID);
	forget_process(baseline, pid);
	struct process *parent = table_pointer(&baseline->processes, field(fork, TASK_PARENT));
	// The maps of a process that was running already follow in records of their own.
	if (!parent || load_u16(fork + MISC, false) & PERF_MISC_FORK_SYNTHESIZED)
		return true;
	struct process *child = process_of(baseline, pid);
	records_for_each(record, &parent->records)
	{
		bool is_name = field(record, 0) == PERF_RECORD_COMM &&
			       field(record, TID) == field(record, PID);
		if (!is_name && !is_map(record))
			continue;
		char *copy = child ? buf_reserve(&child->records, size_of(record)) : NULL;
		if (!copy)
			return false;
		memcpy(copy, record, size_of(record));
		memcpy(copy + PID, (const uint32_t[]){ pid, pid }, 2 * sizeof(uint32_t));
		child->records.size += size_of(record);
	}
	return true;
}

static void apply_exit(struct psym_baseline *baseline, const uint8_t *exit)
{
	struct process *process = table_pointer(&baseline->processes, field(exit, PID));
	if (!process)
		return;
	drop_outdated(&process->records, exit);
	process->leader_exited |= field(exit, TASK_TID) == field(exit, PID);
	records_for_each(record, &process->records) if (field(record, 0) ==
							PERF_RECORD_FORK) // a thread lives on
		return;
	if (process->leader_exited)
		forget_process(baseline, field(exit, PID));
}

static bool keep(struct psym_baseline *baseline, uint32_t pid, struct psym_span record)
{
	struct process *process = process_of(baseline, pid);
	if (!process)
		return false;
	drop_outdated(&process->records, record.data);
	if (!is_unload(record.data))
		buf_bytes(&process->records, record.data, record.size);
	return !process->records.failed;
}

bool psym_baseline_apply(struct psym_baseline *baseline, struct psym_span record)
{
	const uint8_t *data = record.data;
	if (record.size != size_of(data) || record.size < (is_map(data) ? MAP_RANGE + 16U : 24U))
		return true;
	switch (field(data, 0)) {
	case PERF_RECORD_COMM:
		if (load_u16(data + MISC, false) & PERF_MISC_COMM_EXEC)
			forget_process(baseline, field(data, PID));
		return keep(baseline, field(data, PID), record);
	case PERF_RECORD_FORK:
		return field(data, TASK_TID) == field(data, PID) ?
			       inherit(baseline, data) :
			       keep(baseline, field(data, PID), record);
	case PERF_RECORD_EXIT:
		apply_exit(baseline, data);
		return true;
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		return keep(baseline, field(data, PID), record);
	case PERF_RECORD_KSYMBOL:
	case PERF_RECORD_BPF_EVENT:
	case PERF_RECORD_CGROUP:
		return keep(baseline, OF_NO_PROCESS, record);
	default:
		return true;
	}
}

void psym_baseline_write(const struct psym_baseline *baseline, struct psym_buf *out)
{
	static const struct {
		uint32_t type;
		uint16_t misc, size;
	} round = { PERF_RECORD_FINISHED_ROUND, 0, PERF_RECORD_HEADER_SIZE };
	table_for_each(slot, &baseline->processes) {
		const struct process *process = slot->pointer;
		buf_bytes(out, process->records.data, process->records.size);
	}
	if (baseline->processes.count)
		buf_bytes(out, &round, sizeof(round));
}

void psym_baseline_free(struct psym_baseline *baseline)
{
	table_for_each(slot, &baseline->processes) {
		struct process *process = slot->pointer;
		psym_buf_free(&process->records);
		free(process);
	}
	psym_table_free(&baseline->processes);
}
