// Turns traces of a function's code into a row of call-frame rules.
#include "cfi/infer.h"

#include "cfi/trace.h"

// In bytes: how far before a call its function's entry is sought, and how far apart the
// instructions of a prologue may lie.
enum { ENTRY_REACH = 4096, PROLOGUE_GAP = 16 };

// ARM code pushes its link register first, under at most four arguments and a word of padding.
enum { DEEPEST_ARM_LINK = -24 };

static const struct psym_recovery same = { .kind = PSYM_RECOVER_SAME },
				  undefined = { .kind = PSYM_RECOVER_UNDEFINED };

struct inference {
	const struct psym_code_site *site;
	bool found, is_contradicted;
	struct psym_cfi_row *row; // what the returns say
	struct psym_trace_state at_site; // what the paths from the entry say
};

static uint8_t return_slot(const struct psym_abi *abi)
{
	return abi->link == PSYM_NO_SLOT ? PSYM_SLOT_PC : abi->link;
}

static bool is_preserved(const struct psym_code_site *site, unsigned int slot)
{
	return site->abi->instructions->preserved >> slot & 1;
}

static void start_row(const struct psym_code_site *site, unsigned int base, int64_t offset,
		      struct psym_cfi_row *row)
{
	*row = (struct psym_cfi_row){
		.cfa = recover_from_register((uint8_t)base, offset + site->abi->cfa_bias),
		.source = PSYM_FROM_CODE,
		.return_slot = return_slot(site->abi),
	};
}

// Onwards, to a return.

// How to get now what `slot` will hold at the return.
static struct psym_recovery recovery_of_value(const struct psym_cfi_row *row, unsigned int slot,
					      struct psym_value value)
{
	if (value.kind == PSYM_VALUE_SUM && !value.offset)
		return value.slot == slot ? same : recover_from_register(value.slot, 0);
	if (value.kind == PSYM_VALUE_LOADED && value.slot == row->cfa.slot)
		return recover_at_offset(value.offset - row->cfa.offset);
	return undefined;
}

// A path that runs on from a call that never returns comes to the return of some other frame. That
// shows in a return address that the call has overwritten, or in a stack that it left unaligned.
static bool is_own_return(const struct psym_code_site *site, const struct psym_trace_state *state)
{
	struct psym_value sp = state->registers[site->abi->sp], at_call = state->sp_at_call;
	uint8_t alignment = site->abi->instructions->call_alignment;
	if (alignment && value_is_sum_of(at_call, sp.slot) &&
	    ((int64_t)sp.offset - at_call.offset) % alignment)
		return false;
	return state->registers[PSYM_SLOT_PC].kind != PSYM_VALUE_UNKNOWN;
}

static bool row_of_return(const struct psym_code_site *site, const struct psym_trace_state *state,
			  struct psym_cfi_row *row)
{
	const struct psym_abi *abi = site->abi;
	struct psym_value sp = state->registers[abi->sp];
	if (sp.slot == abi->sp ? sp.offset < 0 : site->lacks_frame_pointer)
		return false;
	start_row(site, sp.slot, sp.offset, row);
	for (unsigned int slot = 0; slot < PSYM_SLOT_PC; slot++) {
		if (slot != abi->sp && is_preserved(site, slot))
			row->slots[slot] = recovery_of_value(row, slot, state->registers[slot]);
	}
	struct psym_recovery *return_address = &row->slots[row->return_slot];
	*return_address = recovery_of_value(row, row->return_slot, state->registers[PSYM_SLOT_PC]);
	// A deeper word is a copy, as in the loader's profiling stub, and may be yet to be written.
	if (abi->instructions->thumb && return_address->kind == PSYM_RECOVER_AT_OFFSET)
		return return_address->offset >= DEEPEST_ARM_LINK;
	return return_address->kind != PSYM_RECOVER_UNDEFINED;
}

static bool recoveries_equal(const struct psym_recovery *a, const struct psym_recovery *b)
{
	return a->kind == b->kind && a->slot == b->slot && a->offset == b->offset;
}

static bool see_return(void *context, uint64_t position, const struct psym_effect *effect,
		       const struct psym_trace_state *state)
{
	(void)position;
	struct inference *inference = context;
	const struct psym_code_site *site = inference->site;
	if (effect->flow != PSYM_FLOW_RETURN && effect->flow != PSYM_FLOW_TAIL_CALL)
		return true;
	// Paths that joined have disagreed, or the frame's size is not constant.
	if (state->registers[site->abi->sp].kind != PSYM_VALUE_SUM) {
		inference->is_contradicted = true;
		return false;
	}
	struct psym_cfi_row row, *first = inference->row;
	if (!is_own_return(site, state) || !row_of_return(site, state, &row))
		return true;
	if (!inference->found) {
		*first = row;
		inference->found = true;
		return state->sp_at_call.kind != PSYM_VALUE_UNKNOWN; // else there is no doubt
	}
	inference->is_contradicted =
		!recoveries_equal(&row.cfa, &first->cfa) ||
		!recoveries_equal(&row.slots[row.return_slot], &first->slots[row.return_slot]);
	return !inference->is_contradicted;
}

// Thumb's jump tables may end in `add lr, r6; bx lr`. A trace that starts between the two would
// take that for a return.
static bool link_was_just_computed(const struct psym_code_site *site,
				   const struct psym_instruction_set *instructions)
{
	uint8_t step = instructions->entry_step;
	if (!step || site->position < step)
		return false;
	struct psym_effect last, next;
	psym_decode_effect(instructions, site->code, site->position - step, &last);
	psym_decode_effect(instructions, site->code, site->position, &next);
	return last.size == step && (last.clobbered >> site->abi->link & 1) &&
	       next.flow == PSYM_FLOW_RETURN;
}

static enum psym_inference infer_from_returns(const struct psym_code_site *site,
					      const struct psym_instruction_set *instructions,
					      bool passes_calls, struct psym_cfi_row *ret)
{
	struct inference inference = { .site = site, .row = ret };
	const struct psym_trace trace = {
		.abi = site->abi,
		.instructions = instructions,
		.code = site->code,
		.end = site->code.size,
		.function_end = site->function_end,
		.passes_calls = passes_calls,
		.stops_at_padding = !site->is_generated,
		.stops_at_far_jump = !site->is_generated,
		.after = see_return,
		.context = &inference,
	};
	struct psym_trace_state state;
	psym_trace_state_init(&state);
	if (site->is_return_address) {
		if (!psym_trace_call_returns(&trace, site->position))
			return PSYM_INFERENCE_DECLINED;
		state.sp_at_call = state.registers[site->abi->sp];
		for (unsigned int slot = 0; slot < PSYM_SLOT_COUNT; slot++) {
			if (!is_preserved(site, slot))
				state.registers[slot] = (struct psym_value){ 0 };
		}
	} else if (link_was_just_computed(site, instructions)) {
		state.registers[site->abi->link] = (struct psym_value){ 0 };
	}
	if (psym_trace_run(&trace, site->position, &state) == PSYM_TRACE_NO_MEMORY)
		return PSYM_INFERENCE_NO_MEMORY;
	return inference.found && !inference.is_contradicted ? PSYM_INFERRED :
							       PSYM_INFERENCE_DECLINED;
}

// From the entry.

static void reach_site(struct inference *inference, const struct psym_trace_state *state)
{
	if (inference->found)
		psym_trace_state_meet(&inference->at_site, state);
	else
		inference->at_site = *state;
	inference->found = true;
}

static int32_t size_of_pushed_return(const struct psym_code_site *site)
{
	return site->abi->link == PSYM_NO_SLOT ? site->word_size : 0;
}

static bool see_instruction(void *context, uint64_t position, const struct psym_trace_state *state)
{
	struct inference *inference = context;
	const struct psym_code_site *site = inference->site;
	if (!site->is_return_address && position == site->position)
		reach_site(inference, state);
	return true;
}

// Where the value that `slot` had at the entry is now.
static struct psym_recovery find_first_value(const struct psym_code_site *site,
					     const struct psym_trace_state *state,
					     unsigned int slot)
{
	const struct psym_abi *abi = site->abi;
	struct psym_value wanted = value_sum(slot, 0), sp = state->registers[abi->sp];
	for (size_t i = 0; i < state->save_count; i++) {
		struct psym_value addr = state->saves[i].addr;
		bool is_popped = value_is_sum_of(sp, abi->sp) && addr.offset < sp.offset;
		if (values_equal(state->saves[i].value, wanted) && addr.slot == abi->sp &&
		    !is_popped)
			return recover_at_offset((int64_t)addr.offset -
						 size_of_pushed_return(site) - abi->cfa_bias);
	}
	if (slot != PSYM_SLOT_PC && values_equal(state->registers[slot], wanted))
		return same;
	for (unsigned int holder = 0; holder < PSYM_SLOT_PC; holder++) {
		if (values_equal(state->registers[holder], wanted))
			return recover_from_register((uint8_t)holder, 0);
	}
	return undefined;
}

static bool see_effect(void *context, uint64_t position, const struct psym_effect *effect,
		       const struct psym_trace_state *state)
{
	struct inference *inference = context;
	const struct psym_code_site *site = inference->site;
	if (site->is_return_address && effect->flow == PSYM_FLOW_CALL &&
	    position + effect->size == site->position)
		reach_site(inference, state);
	// What jumps on after losing its return address was called in some other way.
	if (effect->flow == PSYM_FLOW_COMPUTED_JUMP && site->abi->link != PSYM_NO_SLOT)
		return find_first_value(site, state, site->abi->link).kind !=
		       PSYM_RECOVER_UNDEFINED;
	// What takes more off the stack than it put there was not entered at its start.
	struct psym_value sp = state->registers[site->abi->sp];
	return effect->flow != PSYM_FLOW_RETURN || sp.kind == PSYM_VALUE_UNKNOWN ||
	       (value_is_sum_of(sp, site->abi->sp) && sp.offset <= size_of_pushed_return(site));
}

// A frame record is the surest base, as some callees take their arguments off the stack.
static uint8_t choose_base(const struct psym_code_site *site, const struct psym_trace_state *state)
{
	const struct psym_abi *abi = site->abi;
	if (site->lacks_frame_pointer)
		return value_is_sum_of(state->registers[abi->sp], abi->sp) ? abi->sp : PSYM_NO_SLOT;
	struct psym_value pointer = state->registers[abi->record.base];
	for (size_t i = 0; value_is_sum_of(pointer, abi->sp) && i < state->save_count; i++) {
		if (values_equal(state->saves[i].addr, pointer) &&
		    values_equal(state->saves[i].value, value_sum(abi->record.base, 0)))
			return abi->record.base;
	}
	const uint8_t bases[] = { abi->sp, abi->fp, abi->record.base };
	for (size_t i = 0; i < ARRAY_SIZE(bases); i++) {
		if (value_is_sum_of(state->registers[bases[i]], abi->sp))
			return bases[i];
	}
	return PSYM_NO_SLOT;
}

static bool row_of_site(const struct psym_code_site *site, const struct psym_trace_state *state,
			struct psym_cfi_row *row)
{
	uint8_t base = choose_base(site, state);
	if (base == PSYM_NO_SLOT)
		return false;
	start_row(site, base, (int64_t)size_of_pushed_return(site) - state->registers[base].offset,
		  row);
	for (unsigned int slot = 0; slot < PSYM_SLOT_COUNT; slot++) {
		if (slot == row->return_slot || (slot != site->abi->sp && is_preserved(site, slot)))
			row->slots[slot] = find_first_value(site, state, slot);
	}
	return row->slots[row->return_slot].kind != PSYM_RECOVER_UNDEFINED;
}

static enum psym_inference infer_from_entry(const struct psym_code_site *site,
					    const struct psym_instruction_set *instructions,
					    uint64_t start, uint64_t end, struct psym_cfi_row *ret)
{
	const struct psym_abi *abi = site->abi;
	struct psym_trace_state state;
	psym_trace_state_init(&state);
	state.registers[PSYM_SLOT_PC] = (struct psym_value){ 0 };
	if (abi->link == PSYM_NO_SLOT)
		state.saves[state.save_count++] =
			(struct psym_save){ value_sum(abi->sp, 0), value_sum(PSYM_SLOT_PC, 0) };

	struct inference inference = { .site = site };
	struct psym_trace trace = {
		.abi = site->abi,
		.instructions = instructions,
		.code = site->code,
		.start = start,
		.end = end,
		.passes_calls = true,
		.before = see_instruction,
		.after = see_effect,
		.context = &inference,
	};
	enum psym_trace_result result = psym_trace_run(&trace, start, &state);
	if (result == PSYM_TRACE_NO_MEMORY)
		return PSYM_INFERENCE_NO_MEMORY;
	return result == PSYM_TRACE_DONE && inference.found &&
			       row_of_site(site, &inference.at_site, ret) ?
		       PSYM_INFERRED :
		       PSYM_INFERENCE_DECLINED;
}

static bool moves_below_sp(const struct psym_effect *effect, enum psym_move_kind kind, uint8_t slot,
			   uint8_t sp)
{
	for (size_t i = 0; i < effect->move_count; i++) {
		const struct psym_move *move = &effect->moves[i];
		if (move->kind == kind && move->slot == slot && move->base == sp &&
		    move->offset < 0)
			return true;
	}
	return false;
}

// The second half of a wide Thumb instruction may look like a push. Of the halfwords in a row that
// could each start a wide one, the first does, unless it is part of a constant.
static bool starts_instruction(const struct psym_instruction_set *instructions,
			       struct psym_span code, uint64_t position)
{
	uint8_t step = instructions->entry_step;
	bool starts = true;
	for (uint64_t at = position; at >= step && position - at < PROLOGUE_GAP; starts = !starts) {
		at -= step;
		struct psym_effect effect;
		psym_decode_effect(instructions, code, at, &effect);
		if (effect.size <= step || instructions->is_literal(code, at & ~3ULL))
			break;
	}
	return starts;
}

// A function that has made a call has pushed its return address. Just before that it may have made
// room for its arguments.
static bool guess_entry(const struct psym_code_site *site,
			const struct psym_instruction_set *instructions, uint64_t *ret)
{
	uint8_t step = instructions->entry_step, sp = site->abi->sp;
	bool found = false;
	uint64_t lowest = site->position - min_u64(site->position, ENTRY_REACH);
	for (uint64_t position = site->position;
	     step && site->is_return_address && position >= lowest + step;) {
		position -= step;
		struct psym_effect effect;
		psym_decode_effect(instructions, site->code, position, &effect);
		bool moves_sp = moves_below_sp(&effect, PSYM_MOVE_ADD, sp, sp) &&
				!instructions->is_literal(site->code, position & ~3ULL) &&
				starts_instruction(instructions, site->code, position);
		if (found && effect.flow != PSYM_FLOW_NEXT)
			break;
		if (moves_sp &&
		    (found || moves_below_sp(&effect, PSYM_MOVE_STORE, site->abi->link, sp))) {
			*ret = position;
			lowest = position - min_u64(position, PROLOGUE_GAP);
			found = true;
		}
	}
	return found;
}

static const struct psym_instruction_set *choose_instructions(const struct psym_code_site *site)
{
	const struct psym_instruction_set *instructions = site->abi->instructions;
	if (instructions->thumb && !site->is_return_address)
		return instructions->guess_mode(site->code, site->position);
	return site->is_thumb ? instructions->thumb : instructions;
}

// Each of the two ways may be misled, so where both have an answer it must be the same.
static enum psym_inference infer_without_entry(const struct psym_code_site *site,
					       const struct psym_instruction_set *instructions,
					       struct psym_cfi_row *ret)
{
	enum psym_inference onwards = infer_from_returns(site, instructions, true, ret);
	uint64_t entry = 0;
	if (onwards == PSYM_INFERENCE_NO_MEMORY || !guess_entry(site, instructions, &entry))
		return onwards;
	struct psym_cfi_row row;
	enum psym_inference guessed =
		infer_from_entry(site, instructions, entry, site->position + ENTRY_REACH, &row);
	if (guessed != PSYM_INFERRED)
		return guessed == PSYM_INFERENCE_DECLINED ? onwards : guessed;
	if (onwards != PSYM_INFERRED)
		*ret = row;
	return row.cfa.slot != ret->cfa.slot || row.cfa.offset == ret->cfa.offset ?
		       PSYM_INFERRED :
		       PSYM_INFERENCE_DECLINED;
}

// Read as Thumb, ARM code is full of jumps that lead to other functions' returns. So where the mode
// is in doubt, an answer counts only if ARM's reading alone gives one.
static enum psym_inference infer_in_unknown_mode(const struct psym_code_site *site,
						 struct psym_cfi_row *ret)
{
	const struct psym_instruction_set *arm = site->abi->instructions;
	// Thumb's reading also gives none at a call that never returns.
	struct psym_effect effect;
	psym_decode_effect(arm->thumb, site->code, site->position, &effect);
	if (effect.flow == PSYM_FLOW_CALL)
		return PSYM_INFERENCE_DECLINED;
	enum psym_inference as_thumb = infer_from_returns(site, arm->thumb, true, ret);
	if (as_thumb == PSYM_INFERENCE_DECLINED)
		return infer_from_returns(site, arm, true, ret);
	return as_thumb == PSYM_INFERRED ? PSYM_INFERENCE_DECLINED : as_thumb;
}

// The ways are in the order of how little they suppose.
enum psym_inference psym_infer_row(const struct psym_code_site *site, struct psym_cfi_row *ret)
{
	const struct psym_instruction_set *instructions = choose_instructions(site);
	if (!instructions)
		return infer_in_unknown_mode(site, ret);
	enum psym_inference result = infer_from_returns(site, instructions, false, ret);
	if (result == PSYM_INFERENCE_DECLINED && site->start_is_entry)
		result = infer_from_entry(site, instructions, site->function_start,
					  site->function_end, ret);
	return result == PSYM_INFERENCE_DECLINED ? infer_without_entry(site, instructions, ret) :
						   result;
}

bool psym_may_make_tail_call(const struct psym_instruction_set *instructions, struct psym_span code)
{
	bool runs_on = true;
	struct psym_effect effect;
	for (uint64_t position = 0; position < code.size; position += effect.size) {
		psym_decode_effect(instructions, code, position, &effect);
		bool has_target = effect.flow == PSYM_FLOW_BRANCH || effect.flow == PSYM_FLOW_JUMP;
		if (!effect.size || effect.flow == PSYM_FLOW_COMPUTED_JUMP ||
		    effect.flow == PSYM_FLOW_TAIL_CALL ||
		    (has_target && position + (uint64_t)effect.target >= code.size))
			return true;
		runs_on = effect.flow == PSYM_FLOW_NEXT || effect.flow == PSYM_FLOW_BRANCH;
	}
	return runs_on;
}
