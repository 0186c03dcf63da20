// The loop that unwinds a copy of the stack. Each turn adds a frame and steps to its caller, by the
// first of these ways that applies:
//
//	rule	the frame's own twelve bytes, which keep only the stack and frame pointers
//	row	the table's whole row, which keeps every register
//	code	a row inferred from the instructions, checked against the caller's call
//	record	the frame pointer, checked likewise, and only if it is the function's own
//	live	a row inferred from generated code in the process itself, while it is being recorded
#include "unwind/walk.h"

#include "unwind/call_site.h"
#include "unwind/frame_pointer.h"
#include "unwind/inferred.h"
#include "unwind/join.h"
#include "unwind/traits.h"

// A frame pointer that leads further than this is taken for some other value.
enum { LARGEST_FRAME = 1 << 20 };

// The kernel's signal frame, with the largest vector registers, is smaller than this.
enum { LARGEST_SIGNAL_FRAME = 1 << 16 };

// HotSpot's, for while the code has no names: it writes its perf map when it exits.
enum { LARGEST_INTERPRETER = 1 << 18 };

// For one sample, as each takes a system call and some tens of microseconds.
enum { MOST_LIVE_READS = 32 };

enum { MOST_FRAMELESS = 4 };
enum { PREFETCH_DISTANCE = 768 };

struct walk {
	struct psym_resolver *resolver;
	const struct psym_arch *arch; // of the task
	struct psym_stack *stack;
	struct psym_stopped_task task;
	struct psym_walk_stop stop;
	int32_t pid;
	uint32_t live_reads;
	uint64_t prefetched; // how much of the stack copy
	uint32_t plain_until; // the steps from entries before this one keep every register
	uint32_t frameless; // how many steps in a row have not moved the stack pointer
	bool forgot_registers;
	bool by_record; // of the last step
	bool left_signal_stack;
};

// A signature starts above the kernel's size of addresses, which is not recorded. The widest that
// leaves a mapped address is taken.
uint64_t psym_strip_address(const struct psym_resolver *resolver, const struct psym_arch *arch,
			    uint64_t addr)
{
	static const uint8_t address_bits[] = { 52, 48, 47, 42, 39, 36 };
	for (size_t i = 0; arch->abi->signs_returns && i < ARRAY_SIZE(address_bits); i++) {
		uint64_t stripped = addr & ((1ULL << address_bits[i]) - 1);
		if (!stripped || space_find(&resolver->moment.user, stripped - 1))
			return stripped;
	}
	return arch->thumb_bit ? addr & ~1ULL : addr;
}

// Where the task's registers now point.
static inline struct psym_activation locate(struct walk *walk, bool interrupted)
{
	uint64_t pc = walk->task.registers.values[PSYM_SLOT_PC];
	bool is_thumb = walk->arch->thumb_bit && (pc & 1);
	pc -= is_thumb;
	struct psym_frame *frame = psym_resolve_user(walk->resolver, pc - !interrupted);
	if (unlikely(!frame->place.object) && walk->task.abi->signs_returns) {
		pc = psym_strip_address(walk->resolver, walk->arch, pc);
		frame = psym_resolve_user(walk->resolver, pc - !interrupted);
	}
	return (struct psym_activation){ pc, frame, interrupted, is_thumb };
}

static NOINLINE bool step_by_table(struct walk *walk, const struct psym_frame *frame)
{
	uint64_t elf_addr;
	struct psym_cfi *cfi = place_cfi(frame->place, &elf_addr);
	struct psym_cfi_row row;
	return cfi && psym_cfi_find(cfi, elf_addr, &row) && psym_step_by_row(&walk->task, &row);
}

// Whether the registers now point after a call that can have led to `callee`.
static bool returns_after_fitting_call(struct walk *walk, const struct psym_activation *callee)
{
	struct psym_frame *caller = locate(walk, false).frame;
	// A JIT's code may be called from a file that is missing.
	if (psym_call_site(caller) == PSYM_SITE_UNREADABLE)
		return place_is_generated(callee->frame->place);
	return psym_call_fits(caller, callee->frame);
}

static inline bool may_forget_registers(const struct walk *walk)
{
	return walk->stack->count > walk->plain_until;
}

static bool step_by_inference(struct walk *walk, const struct psym_activation *at)
{
	struct psym_frames *frames = walk->resolver->frames;
	struct psym_rule rule = psym_inferred_rule(frames, walk->arch, at);
	if (rule.kind == PSYM_RULE_NO_TABLE)
		return false;
	bool stepped = rule.kind == PSYM_RULE_SIMPLE && may_forget_registers(walk) &&
		       step_by_rule(&walk->task, rule);
	walk->forgot_registers |= stepped;
	struct psym_cfi_row row;
	if (!stepped && !walk->task.lacked_stack)
		stepped = psym_infer_activation(frames, walk->arch, at, &row) &&
			  psym_step_by_row(&walk->task, &row);
	return stepped && returns_after_fitting_call(walk, at);
}

// HotSpot's compiled frames end at multiples of 16, and its interpreter has nothing dead on top of
// the stack. So an address in generated code that was popped to such a multiple is a live return
// address. But the interpreter pushes one into itself well before it leaves for the callee.
static bool is_between_java_frames(struct walk *walk, const struct psym_activation *at)
{
	const struct psym_stopped_task *task = &walk->task;
	struct psym_place place = at->frame->place;
	if (!place_is_generated(place) || place.object->runtime != PSYM_RUNTIME_JAVA ||
	    walk->arch->machine != EM_X86_64 || task->registers.values[task->abi->sp] % 16)
		return false;
	struct psym_activation caller = locate(walk, false);
	struct psym_symbol symbol;
	bool is_elsewhere = place_symbol(place, &symbol) ?
				    !places_share_symbol(place, caller.frame->place) :
				    max_u64(at->pc, caller.pc) - min_u64(at->pc, caller.pc) >
					    LARGEST_INTERPRETER;
	return is_elsewhere && place_is_generated(caller.frame->place);
}

// Tries the return address as it is when a function has just been called.
static bool step_without_frame(struct walk *walk, const struct psym_activation *at)
{
	if (!at->interrupted || !psym_step_from_entry(&walk->task))
		return false;
	struct psym_place place = at->frame->place;
	struct psym_symbol symbol;
	bool has_symbol = place_symbol(place, &symbol);
	if (has_symbol && symbol.start == place.offset)
		return returns_after_fitting_call(walk, at);
	if (is_between_java_frames(walk, at))
		return true;
	// A pushed return address is on top for as long as nothing else is. One in a register does
	// not tell whether the stack pointer has moved.
	return (!has_symbol || walk->task.abi->link == PSYM_NO_SLOT) &&
	       psym_calls_directly(locate(walk, false).frame, at->frame);
}

static bool step_by_checked_record(struct walk *walk, const struct psym_activation *at)
{
	struct psym_stopped_task *task = &walk->task;
	uint64_t sp = task->registers.values[task->abi->sp];
	if (psym_step_by_record(task))
		return returns_after_fitting_call(walk, at);
	if (task->lacked_stack > add_saturated(sp - task->stack_addr, LARGEST_FRAME))
		task->lacked_stack = 0;
	return false;
}

static bool step_by_own_record(struct walk *walk, const struct psym_activation *at)
{
	struct psym_stopped_task callee = walk->task;
	if (!step_by_checked_record(walk, at))
		return false;
	struct psym_activation caller = locate(walk, false);
	walk->by_record = psym_owns_frame_pointer(walk->resolver, walk->arch, &callee, at, &caller);
	return walk->by_record;
}

static bool step_by_live_code(struct walk *walk, const struct psym_activation *at)
{
	if (!walk->resolver->reads_processes || !place_is_generated(at->frame->place) ||
	    walk->live_reads++ >= MOST_LIVE_READS)
		return false;
	struct psym_cfi_row row;
	return psym_infer_in_process(walk->resolver, walk->arch, walk->pid, at, &row) &&
	       psym_step_by_row(&walk->task, &row) && returns_after_fitting_call(walk, at);
}

static bool step_by_checked_table(struct walk *walk, const struct psym_activation *at)
{
	return step_by_table(walk, at->frame) &&
	       site_is_call(psym_call_site(locate(walk, false).frame));
}

// A leaf may have saved the frame pointer below the copy. The back chain does without.
static bool step_by_back_chain(struct walk *walk, const struct psym_activation *at)
{
	return walk->task.abi->saves_below_sp && frame_rule(at->frame).return_is_saved &&
	       step_by_checked_record(walk, at);
}

typedef bool way_fn(struct walk *walk, const struct psym_activation *at);

// Tries the ways of a list that ends in NULL, until one leads to a caller or off the copy.
static NOINLINE bool try_ways(struct walk *walk, const struct psym_activation *at,
			      way_fn *const *ways)
{
	struct psym_stopped_task *task = &walk->task;
	const struct psym_registers before = task->registers;
	for (; *ways && !task->lacked_stack; ways++) {
		if ((*ways)(walk, at))
			return true;
		task->registers = before;
	}
	return false;
}

static inline bool step(struct walk *walk, const struct psym_activation *at, struct psym_rule rule)
{
	static way_fn *const without_table[] = { step_by_inference, step_without_frame,
						 step_by_own_record, step_by_live_code, NULL };
	// ARM's tables describe only a function's body.
	static way_fn *const in_doubt[] = { step_by_inference, step_by_checked_table, NULL };
	static way_fn *const without_frame_pointer[] = { step_by_back_chain, step_by_inference,
							 NULL };
	walk->by_record = false;
	if (unlikely(rule.kind == PSYM_RULE_NO_TABLE))
		return try_ways(walk, at, without_table);
	if (unlikely(rule.is_doubtful))
		return try_ways(walk, at, in_doubt + !at->interrupted);
	if (likely(rule.kind == PSYM_RULE_SIMPLE && may_forget_registers(walk)) &&
	    step_by_rule(&walk->task, rule)) {
		walk->forgot_registers = true;
		return true;
	}
	if (step_by_table(walk, at->frame))
		return true;
	if (!rule.cfa_from_fp || register_is_known(&walk->task.registers, walk->task.abi->fp))
		return false;
	walk->task.lacked_stack = 0;
	return try_ways(walk, at, without_frame_pointer);
}

// Go's functions that switch stacks are like any other before they do, and after they are back.
static bool is_on_other_stack(struct walk *walk, const struct psym_activation *at)
{
	if (!at->interrupted)
		return true;
	struct psym_rule rule = psym_inferred_rule(walk->resolver->frames, walk->arch, at);
	return rule.kind != PSYM_RULE_SIMPLE || rule.cfa_from_fp;
}

// perf prints a caller as its return address minus one, unless no call was made from there.
// False if nothing can be known of the entry's caller.
static inline bool add_entry(struct walk *walk, struct psym_activation *at, struct psym_rule rule)
{
	struct psym_stack_entry entry = { at->pc - !at->interrupted, at->frame };
	bool is_planted = !at->interrupted &&
			  (rule.is_signal_frame ||
			   (frame_traits(walk->arch, at->frame) & PSYM_TRAIT_NO_CALL));
	if (unlikely(is_planted)) {
		struct psym_frame *frame = psym_resolve_user(walk->resolver, at->pc);
		entry = (struct psym_stack_entry){ at->pc, frame };
		if (!rule.is_signal_frame)
			at->frame = frame;
	}
	stack_push(walk->stack, entry);
	return !is_planted || rule.is_signal_frame;
}

static inline bool is_root(const struct walk *walk, const struct psym_activation *at,
			   struct psym_rule rule)
{
	if (likely(rule.kind != PSYM_RULE_NO_TABLE))
		return rule.kind == PSYM_RULE_ROOT;
	bool has_null_record = walk->by_record &&
			       walk->task.registers.values[walk->task.abi->record.base] == 0;
	return has_null_record || (rule.starts_threads && !at->interrupted);
}

// Only a signal's handler may run on another stack, and few functions in a row can have no frame.
static inline bool went_up(struct walk *walk, uint64_t callee_pc, uint64_t callee_sp)
{
	const uint64_t *values = walk->task.registers.values;
	uint64_t sp = values[walk->task.abi->sp];
	if (likely(sp > callee_sp)) {
		walk->frameless = 0;
		return true;
	}
	return sp == callee_sp && values[PSYM_SLOT_PC] != callee_pc &&
	       ++walk->frameless <= MOST_FRAMELESS;
}

// Each step waits for the word that the last one led to, and no one has read the copy before.
static inline void prefetch_stack(struct walk *walk, uint64_t sp)
{
	struct psym_span copy = walk->task.stack;
	uint64_t offset = sp - walk->task.stack_addr,
		 end = min_u64(offset + PREFETCH_DISTANCE, copy.size);
	for (offset = max_u64(offset, walk->prefetched); offset < end; offset += CACHE_LINE_SIZE)
		__builtin_prefetch(copy.data + offset);
	walk->prefetched = offset;
}

static enum psym_stack_end end_without_object(struct psym_place place)
{
	return place_may_be_code(place) ? PSYM_STACK_OBJECT_MISSING : PSYM_STACK_UNMAPPED;
}

static enum psym_stack_end end_without_rules(const struct psym_activation *at)
{
	return place_is_generated(at->frame->place) ? PSYM_STACK_GENERATED_CODE :
						      PSYM_STACK_NO_UNWIND_DATA;
}

// For an end beyond which the kernel's chain may lead.
static enum psym_stack_end stop_at(struct walk *walk, const struct psym_activation *at,
				   enum psym_stack_end end)
{
	const struct psym_registers *registers = &walk->task.registers;
	const struct psym_abi *abi = walk->task.abi;
	walk->stop = (struct psym_walk_stop){ *at, registers->values[abi->sp],
					      registers->values[abi->fp],
					      register_is_known(registers, abi->fp) };
	return end;
}

static enum psym_stack_end walk_frames(struct walk *walk)
{
	struct psym_stopped_task *task = &walk->task;
	const uint64_t *sp = &task->registers.values[task->abi->sp];
	for (struct psym_activation at = locate(walk, true);;) {
		task->lacked_register = false;
		task->lacked_stack = 0;
		struct psym_rule rule = frame_rule(at.frame);
		if (!add_entry(walk, &at, rule))
			return frame_rule(at.frame).kind == PSYM_RULE_ROOT ?
				       PSYM_STACK_WHOLE :
				       PSYM_STACK_NO_UNWIND_DATA;
		if (walk->stack->count == walk->stack->limit || is_root(walk, &at, rule))
			return PSYM_STACK_WHOLE;
		if (unlikely(rule.kind == PSYM_RULE_OTHER_STACK) && is_on_other_stack(walk, &at))
			return stop_at(walk, &at, PSYM_STACK_GOROUTINE);
		if (rule.kind == PSYM_RULE_NO_OBJECT)
			return end_without_object(at.frame->place);

		uint64_t callee_sp = *sp;
		prefetch_stack(walk, callee_sp);
		if (!step(walk, &at, rule))
			return task->lacked_stack ? stop_at(walk, &at, PSYM_STACK_COPY_EXHAUSTED) :
						    end_without_rules(&at);
		if (unlikely(rule.is_signal_frame))
			walk->left_signal_stack |= *sp - callee_sp > LARGEST_SIGNAL_FRAME;
		else if (!went_up(walk, at.pc, callee_sp))
			return end_without_rules(&at);
		bool was_generated = walk->by_record && place_is_generated(at.frame->place);
		at = locate(walk, rule.is_signal_frame);
		at.called_generated_code = was_generated;
		if (unlikely(!place_may_be_code(at.frame->place)))
			return at.pc ? PSYM_STACK_NO_UNWIND_DATA : PSYM_STACK_WHOLE;
	}
}

static void load_registers(struct psym_stopped_task *task, const struct psym_abi *abi,
			   const struct psym_regs *regs, uint64_t wanted)
{
	for (const struct psym_slot_run *run = abi->sampled; run->count; run++) {
		for (uint64_t left = wanted >> run->slot & ((1ULL << run->count) - 1); left;
		     left &= left - 1) {
			unsigned int i = (unsigned int)__builtin_ctzll(left);
			uint64_t value;
			if (regs_get(regs, run->position + i, &value))
				register_set(&task->registers, run->slot + i,
					     task_wrap(task, value));
		}
	}
}

// False without a program counter and a stack pointer.
static bool start_task(struct walk *walk, const struct psym_sample *sample)
{
	struct psym_stopped_task *task = &walk->task;
	const struct psym_abi *abi = walk->arch->abi;
	*task = (struct psym_stopped_task){
		.abi = abi,
		.word_size = walk->arch->word_size,
		.swap = sample->user_regs.values.swap,
		.stack = sample->stack,
	};
	uint64_t wanted = 1ULL << PSYM_SLOT_PC | 1ULL << abi->sp | 1ULL << abi->fp |
			  1ULL << abi->link | abi->popped_returns;
	walk->forgot_registers = !walk->plain_until;
	walk->by_record = false;
	walk->left_signal_stack = false;
	walk->frameless = walk->live_reads = 0;
	load_registers(task, abi, &sample->user_regs, walk->plain_until ? UINT64_MAX : wanted);
	// Older arm64 kernels give a 32-bit task's program counter only under their own number.
	if (walk->arch != walk->resolver->arch)
		load_registers(task, walk->resolver->arch->abi, &sample->user_regs,
			       1ULL << PSYM_SLOT_PC);
	task->stack_addr = task->registers.values[abi->sp];
	return register_is_known(&task->registers, PSYM_SLOT_PC) &&
	       register_is_known(&task->registers, abi->sp);
}

// Why a word that the walk needed is not in the copy.
static enum psym_stack_end explain_short_copy(const struct walk *walk,
					      const struct psym_sample *sample)
{
	if (!sample->stack.size)
		return PSYM_STACK_NOT_COPIED;
	if (walk->left_signal_stack)
		return PSYM_STACK_SIGNAL_STACK;
	if (walk->task.lacked_stack > INT32_MAX) // the rules lead away from this stack
		return PSYM_STACK_NO_UNWIND_DATA;
	return sample->stack.size < sample->stack_limit ? PSYM_STACK_UNTOUCHED_PAGE :
							  PSYM_STACK_COPY_EXHAUSTED;
}

bool psym_walk_stack(struct psym_resolver *resolver, const struct psym_sample *sample,
		     enum psym_pace pace, struct psym_stack *stack)
{
	struct walk walk;
	walk.resolver = resolver;
	walk.arch = resolver->arch;
	walk.stack = stack;
	walk.pid = sample->pid;
	walk.prefetched = 0;
	if (sample->user_regs.abi == PERF_REGS_ABI_32 && walk.arch->word_size == 8)
		walk.arch = walk.arch->compat;
	if (!walk.arch || !walk.arch->abi)
		return false;

	// A walk that needs a register that it has let go starts again, and takes more care: at
	// first only as far as it came, then throughout.
	uint32_t first = stack->count;
	walk.plain_until = pace == PSYM_PACE_PLAIN ? UINT32_MAX : 0;
	for (;;) {
		if (!start_task(&walk, sample))
			return false;
		stack->end = walk_frames(&walk);
		if (stack->end == PSYM_STACK_WHOLE || !walk.task.lacked_register ||
		    !walk.forgot_registers)
			break;
		walk.plain_until = walk.plain_until ? UINT32_MAX : stack->count;
		stack->count = first;
	}
	bool has_stop = stack->end == PSYM_STACK_COPY_EXHAUSTED ||
			stack->end == PSYM_STACK_GOROUTINE;
	if (stack->end == PSYM_STACK_COPY_EXHAUSTED)
		stack->end = explain_short_copy(&walk, sample);
	if (stack->end == PSYM_STACK_COPY_EXHAUSTED)
		stack->copy_needed = walk.task.lacked_stack;
	if (has_stop && start_task(&walk, sample))
		psym_join_chain(resolver, walk.arch, sample, &walk.task, &walk.stop, stack);
	return true;
}
