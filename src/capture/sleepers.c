// Makes up a switch out for each sleeping thread, from /proc.
#include "capture/sleepers.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/file.h"
#include "capture/configure.h"

// The rest of a sample must fit in its record too.
enum { LARGEST_COPY = 60 << 10 };

struct sleeper {
	int pid, tid;
	uint64_t time;
	uint64_t sp, pc; // 0 if they are not known
};

// The state follows the name, which is in brackets and may hold anything.
static bool is_asleep(const char *stat)
{
	const char *name_end = stat ? strrchr(stat, ')') : NULL;
	return name_end && name_end[1] && name_end[2] && strchr("SDTtI", name_end[2]);
}

// "NUMBER [ARGUMENTS] SP PC", or "running".
static void parse_syscall(const char *line, struct sleeper *sleeper)
{
	struct psym_text rest = text_of_string(line ? line : ""), sp = { 0 }, pc = { 0 };
	while (text_length(rest)) {
		sp = pc;
		pc = text_field(&rest);
	}
	if (!sp.pos || !text_to_hex(sp, &sleeper->sp) || !text_to_hex(pc, &sleeper->pc))
		sleeper->sp = sleeper->pc = 0;
}

// A 32-bit program's registers have another layout.
static bool has_host_stack(const struct sleeper *sleeper)
{
	return sleeper->pc && (sizeof(long) == 4 || sleeper->sp > UINT32_MAX);
}

static void encode_registers(struct psym_buf *out, uint64_t mask, const struct sleeper *sleeper)
{
	if (!has_host_stack(sleeper)) {
		encode_u64(out, PERF_SAMPLE_REGS_ABI_NONE);
		return;
	}
	encode_u64(out, sizeof(long) == 4 ? PERF_SAMPLE_REGS_ABI_32 : PERF_SAMPLE_REGS_ABI_64);
	for (unsigned int number = 0; number < 64; number++)
		if (mask >> number & 1)
			encode_u64(out, number == psym_host_stack_pointer   ? sleeper->sp :
					number == psym_host_program_counter ? sleeper->pc :
									      0);
}

// In the form that stack_copy.h gives.
static void encode_stack(struct psym_buf *out, uint8_t *scratch, uint32_t limit,
			 const struct sleeper *sleeper)
{
	char path[64];
	snprintf(path, sizeof(path), "/proc/%d/task/%d/mem", sleeper->pid, sleeper->tid);
	AUTO_CLOSE int fd = has_host_stack(sleeper) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
	size_t room = min_u64(limit, LARGEST_COPY);
	ssize_t got = fd < 0 ? 0 : pread(fd, scratch, room, (off_t)sleeper->sp);
	size_t filled = got > 0 ? (size_t)got & ~(size_t)7 : 0;
	size_t size = filled && filled < room ? filled + 8 : filled;
	encode_u64(out, size);
	buf_bytes(out, scratch, filled);
	psym_buf_fill(out, '\0', size - filled);
	if (size)
		encode_u64(out, filled);
}

static void encode_sample(struct psym_capture *capture, const struct sleeper *sleeper)
{
	size_t event = capture->events.switch_event;
	const struct perf_event_attr *attr = &capture->events.events.data[event].attr.fields;
	struct psym_buf *out = &capture->pending;
	size_t start = psym_encode_record_start(out, PERF_RECORD_SAMPLE, PERF_RECORD_MISC_USER);
	encode_u64(out, capture->counters.first_ids[event]);
	encode_u64(out, sleeper->pc);
	encode_u32(out, (uint32_t)sleeper->pid);
	encode_u32(out, (uint32_t)sleeper->tid);
	encode_u64(out, sleeper->time);
	if (attr->sample_type & PERF_SAMPLE_CPU)
		encode_u64(out, 0);
	if (attr->sample_type & PERF_SAMPLE_CALLCHAIN) {
		encode_u64(out, 2);
		encode_u64(out, PERF_CONTEXT_USER);
		encode_u64(out, sleeper->pc);
	}
	if (attr->sample_type & PERF_SAMPLE_REGS_USER)
		encode_registers(out, attr->sample_regs_user, sleeper);
	if (attr->sample_type & PERF_SAMPLE_STACK_USER)
		encode_stack(out, capture->scratch, attr->sample_stack_user, sleeper);
	psym_encode_record_end(out, start);
}

// The time is taken first. If the thread then runs, the kernel's own records come later and win.
static struct psym_error *describe_thread(struct psym_capture *capture, int pid, int tid)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	struct sleeper sleeper = { pid, tid, psym_capture_now(capture) };
	const char *stat, *syscall;
	struct psym_error *err = psym_read_text(&arena, &stat, "/proc/%d/task/%d/stat", pid, tid);
	if (err || !is_asleep(stat) ||
	    (err = psym_read_text(&arena, &syscall, "/proc/%d/task/%d/syscall", pid, tid)))
		return err;
	parse_syscall(syscall, &sleeper);
	if (sleeper.pc)
		encode_sample(capture, &sleeper);
	return psym_capture_inject(capture, PERF_RECORD_SWITCH, PERF_RECORD_MISC_SWITCH_OUT,
				   (struct psym_span){ 0 }, pid, tid, sleeper.time + 1);
}

struct psym_error *psym_describe_sleepers(struct psym_capture *capture)
{
	const struct psym_target *target = &capture->target;
	// A command is about to start. Which threads a control group has is not looked up.
	if (!capture->options.off_cpu || capture->options.target.cgroups ||
	    (target->awaits_exec && !capture->options.delay_ms))
		return NULL;
	vector_for_each(pid, &target->processes.ids) {
		CLEANUP(id_set_free) struct psym_id_set threads = { 0 };
		struct psym_error *err = psym_id_set_add_folder(&threads, "/proc/%d/task", *pid);
		vector_for_each(tid, &threads.ids)
			if (!err && (target->per_cpu || target->awaits_exec ||
				     psym_id_set_has(&target->threads, *tid)))
				err = describe_thread(capture, *pid, *tid);
		if (err)
			return err;
	}
	return NULL;
}
