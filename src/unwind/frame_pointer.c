// Looks for a return address that following a frame pointer would pass over.
#include "unwind/frame_pointer.h"

#include "unwind/call_site.h"
#include "unwind/walk.h"

struct search {
	struct psym_resolver *resolver;
	const struct psym_arch *arch;
	struct psym_stopped_task *task;
	const struct psym_activation *at, *caller;
	uint64_t sp, fp;
	uint64_t record; // its lowest address
};

// Whether the function may return to `value`, and that lies in another function. Its own calls
// leave their return addresses behind, so one level of a recursion cannot be told.
static bool may_return_to(const struct search *search, uint64_t value)
{
	uint64_t addr = psym_strip_address(search->resolver, search->arch, value) - 1;
	const struct psym_map *map = space_find(&search->resolver->moment.user, addr);
	if (!map || !place_may_be_code(map->place))
		return false;
	struct psym_frame *frame = psym_resolve_user(search->resolver, addr);
	return !places_share_symbol(search->at->frame->place, frame->place) &&
	       psym_call_fits(frame, search->at->frame);
}

static bool word_is_return_address(const struct search *search, uint64_t addr)
{
	uint64_t value;
	return addr < search->record && task_word(search->task, addr, &value) &&
	       may_return_to(search, value);
}

static bool word_is_frame_pointer(const struct search *search, uint64_t addr)
{
	uint64_t value;
	return addr < search->record && task_word(search->task, addr, &value) &&
	       value == search->fp;
}

// An interpreter takes its return address off the stack while it adds or drops its locals.
static bool has_return_address_in_register(const struct search *search)
{
	const struct psym_registers *registers = &search->task->registers;
	for (uint64_t slots = search->task->abi->popped_returns & registers->known; slots;
	     slots &= slots - 1) {
		uint64_t value = registers->values[__builtin_ctzll(slots)];
		const struct psym_map *map = space_find(&search->resolver->moment.user, value);
		if (map && place_is_generated(map->place) && value != search->caller->pc &&
		    may_return_to(search, value))
			return true;
	}
	return false;
}

// For a function that was interrupted, and so may be in its prologue or epilogue.
static bool has_return_address_at_hand(const struct search *search)
{
	const struct psym_abi *abi = search->task->abi;
	uint64_t link;
	if (abi->link == PSYM_NO_SLOT)
		return word_is_return_address(search, search->sp) ||
		       has_return_address_in_register(search) ||
		       (word_is_frame_pointer(search, search->sp) &&
			word_is_return_address(search, search->sp + search->task->word_size));
	if (!task_register(search->task, abi->link, &link))
		return true;
	return psym_strip_address(search->resolver, search->arch, link) != search->caller->pc &&
	       may_return_to(search, link);
}

// One of HotSpot's prologues copies the stack pointer, and only then adds the frame's size. In
// between, the frame pointer leads to dead words.
static bool may_be_half_set(const struct search *search)
{
	struct psym_place place = search->at->frame->place;
	return search->fp == search->sp && search->task->abi->link == PSYM_NO_SLOT &&
	       place_is_generated(place) && place.object->runtime == PSYM_RUNTIME_JAVA;
}

// Whether the frame holds what looks like a record with the same frame pointer: that of a function
// which saved the register and did not set it, as a JIT's does when it keeps no frame pointers.
static bool holds_unlinked_record(const struct search *search)
{
	const struct psym_frame_record *record = &search->task->abi->record;
	int distance = record->return_offset - record->next_offset;
	for (uint64_t addr = search->sp; addr < search->record; addr += search->task->word_size) {
		if (word_is_frame_pointer(search, addr) &&
		    word_is_return_address(search, addr + distance))
			return true;
	}
	return false;
}

static bool holds_return_address(const struct search *search)
{
	for (uint64_t addr = search->sp; addr < search->record; addr += search->task->word_size) {
		if (word_is_return_address(search, addr))
			return true;
	}
	return false;
}

bool psym_owns_frame_pointer(struct psym_resolver *resolver, const struct psym_arch *arch,
			     struct psym_stopped_task *callee, const struct psym_activation *at,
			     const struct psym_activation *caller)
{
	const struct psym_abi *abi = callee->abi;
	uint64_t fp = callee->registers.values[abi->record.base];
	const struct search search = {
		.resolver = resolver,
		.arch = arch,
		.task = callee,
		.at = at,
		.caller = caller,
		.sp = callee->registers.values[abi->sp],
		.fp = fp,
		.record = fp + abi->record.next_offset,
	};
	if (at->interrupted && (has_return_address_at_hand(&search) || may_be_half_set(&search)))
		return false;
	// A JIT's frames are full of dead return addresses, but it treats all its functions alike.
	if (place_is_generated(at->frame->place) &&
	    (place_is_generated(caller->frame->place) || at->called_generated_code))
		return !holds_unlinked_record(&search);
	return psym_calls_directly(caller->frame, at->frame) || !holds_return_address(&search);
}
