// The data-flow analysis behind cfi_trace.h: a state for each target of a jump, and a work list.
#include "cfi/trace.h"

#include "base/vector.h"

enum { MOST_INSTRUCTIONS = 1 << 14, MOST_JOINS = 1 << 10 };

// In bytes. Within a function, branches ahead reach further than jumps ahead do.
enum { FAR_JUMP = 1 << 10, FAR_BRANCH = 1 << 14 };

static const struct psym_value unknown;

struct join {
	struct psym_trace_state state;
	bool is_pending;
};

struct run {
	const struct psym_trace *trace;
	VECTOR(uint64_t) positions; // of `joins`
	VECTOR(struct join) joins;
	size_t first_pending;
	unsigned int instruction_count;
};

void psym_trace_state_init(struct psym_trace_state *state)
{
	*state = (struct psym_trace_state){ 0 };
	for (unsigned int slot = 0; slot < PSYM_SLOT_COUNT; slot++)
		state->registers[slot] = value_sum(slot, 0);
}

// `save_count` if there is none.
static size_t find_save(const struct psym_trace_state *state, struct psym_value addr)
{
	size_t i = 0;
	while (i < state->save_count && !values_equal(state->saves[i].addr, addr))
		i++;
	return i;
}

static bool meet_value(struct psym_value *value, struct psym_value other)
{
	if (value->kind == PSYM_VALUE_UNKNOWN || values_equal(*value, other))
		return false;
	*value = unknown;
	return true;
}

bool psym_trace_state_meet(struct psym_trace_state *state, const struct psym_trace_state *other)
{
	bool changed = false;
	for (unsigned int slot = 0; slot < PSYM_SLOT_COUNT; slot++)
		changed |= meet_value(&state->registers[slot], other->registers[slot]);
	for (size_t i = 0; i < state->save_count; i++) {
		size_t twin = find_save(other, state->saves[i].addr);
		changed |= meet_value(&state->saves[i].value, twin < other->save_count ?
								      other->saves[twin].value :
								      unknown);
	}
	return changed;
}

static struct psym_value add(struct psym_value value, int32_t offset)
{
	if (!offset)
		return value;
	if (value.kind != PSYM_VALUE_SUM ||
	    __builtin_add_overflow(value.offset, offset, &value.offset))
		return unknown;
	return value;
}

static struct psym_value load(const struct psym_trace *trace, const struct psym_trace_state *state,
			      struct psym_value addr)
{
	if (addr.kind != PSYM_VALUE_SUM)
		return unknown;
	size_t save = find_save(state, addr);
	if (save < state->save_count)
		return state->saves[save].value;
	if (addr.slot == trace->abi->sp && addr.offset < 0) // nothing lay there at first
		return unknown;
	addr.kind = PSYM_VALUE_LOADED;
	return addr;
}

// A register of the caller may be saved from itself, from a copy, or once more after it was
// restored.
static bool is_worth_saving(const struct psym_trace *trace, const struct psym_move *move,
			    struct psym_value value)
{
	uint64_t of_caller = trace->instructions->preserved | 1ULL << PSYM_SLOT_PC;
	if (move->slot == trace->abi->link)
		return move->slot != PSYM_NO_SLOT;
	if (value.kind == PSYM_VALUE_LOADED)
		return move->base == trace->abi->sp && (of_caller >> move->slot & 1);
	return value.kind == PSYM_VALUE_SUM && !value.offset &&
	       (value.slot == trace->abi->link || (of_caller >> value.slot & 1));
}

static void store(const struct psym_trace *trace, struct psym_trace_state *state,
		  const struct psym_move *move, struct psym_value addr)
{
	struct psym_value value = state->registers[move->slot];
	size_t save = find_save(state, addr);
	if (save == state->save_count) {
		if (addr.kind != PSYM_VALUE_SUM || save == PSYM_MAX_SAVES ||
		    !is_worth_saving(trace, move, value))
			return;
		state->save_count++;
	}
	state->saves[save] = (struct psym_save){ addr, value };
}

static void apply(const struct psym_trace *trace, const struct psym_effect *effect,
		  struct psym_trace_state *state)
{
	for (const struct psym_move *move = effect->moves;
	     move < effect->moves + effect->move_count; move++) {
		struct psym_value sum = add(state->registers[move->base], move->offset);
		if (move->kind == PSYM_MOVE_STORE)
			store(trace, state, move, sum);
		else if (move->slot != PSYM_NO_SLOT)
			state->registers[move->slot] =
				move->kind == PSYM_MOVE_LOAD ? load(trace, state, sum) : sum;
	}
	uint64_t clobbered = effect->clobbered;
	if (effect->flow == PSYM_FLOW_CALL) {
		clobbered |= ~trace->instructions->preserved & ((1ULL << PSYM_SLOT_COUNT) - 1);
		if (state->sp_at_call.kind == PSYM_VALUE_UNKNOWN)
			state->sp_at_call = state->registers[trace->abi->sp];
	}
	for (; clobbered; clobbered &= clobbered - 1)
		state->registers[__builtin_ctzll(clobbered)] = unknown;
}

void psym_decode_effect(const struct psym_instruction_set *instructions, struct psym_span code,
			uint64_t position, struct psym_effect *ret)
{
	memset(ret, 0, offsetof(struct psym_effect, moves));
	if (position < code.size)
		instructions->decode(span_slice(code, position, code.size - position), ret);
	else
		ret->flow = PSYM_FLOW_STOP;
}

// Another path comes to `position` with `state`.
static enum psym_trace_result arrive(struct run *run, uint64_t position,
				     const struct psym_trace_state *state)
{
	size_t i = 0;
	while (i < run->positions.count && run->positions.data[i] != position)
		i++;
	if (i == MOST_JOINS)
		return PSYM_TRACE_TOO_LONG;
	if (i == run->positions.count) {
		if (!vector_push(&run->positions, position) ||
		    !vector_push(&run->joins, (struct join){ *state }))
			return PSYM_TRACE_NO_MEMORY;
	} else if (!psym_trace_state_meet(&run->joins.data[i].state, state)) {
		return PSYM_TRACE_DONE;
	}
	run->joins.data[i].is_pending = true;
	run->first_pending = min_u64(run->first_pending, i);
	return PSYM_TRACE_DONE;
}

bool psym_trace_call_returns(const struct psym_trace *trace, uint64_t position)
{
	if (!trace->passes_calls || position == trace->function_end)
		return false;
	struct psym_effect next;
	psym_decode_effect(trace->instructions, trace->code, position, &next);
	if (next.is_padding && trace->stops_at_padding)
		return false;
	if (next.is_padding)
		position += next.size;
	return !trace->instructions->is_literal || position >= trace->code.size ||
	       !trace->instructions->is_literal(trace->code, position);
}

// The cold parts of functions lie before all bodies, with no padding between them. So a path may
// run on from a call of abort() into another function's part, and jump ahead to that function's
// body. Unlike a tail call, such a jump leaves the frame as it was at the call.
static bool may_leave_cold_part(const struct psym_trace *trace, const struct psym_effect *effect,
				const struct psym_trace_state *state)
{
	return trace->stops_at_far_jump &&
	       effect->target > (effect->flow == PSYM_FLOW_JUMP ? FAR_JUMP : FAR_BRANCH) &&
	       state->sp_at_call.kind != PSYM_VALUE_UNKNOWN &&
	       values_equal(state->sp_at_call, state->registers[trace->abi->sp]);
}

// Runs up to the first instruction that has other ways on than the next.
static enum psym_trace_result run_block(struct run *run, uint64_t position,
					struct psym_trace_state state)
{
	const struct psym_trace *trace = run->trace;
	while (++run->instruction_count <= MOST_INSTRUCTIONS) {
		if (position < trace->start || position >= trace->end)
			return PSYM_TRACE_DONE;
		if (trace->before && !trace->before(trace->context, position, &state))
			return PSYM_TRACE_ENDED;
		struct psym_effect effect;
		psym_decode_effect(trace->instructions, trace->code, position, &effect);
		uint64_t next = position + effect.size;
		enum psym_trace_result result = effect.is_conditional ? arrive(run, next, &state) :
									PSYM_TRACE_DONE;
		if (result != PSYM_TRACE_DONE)
			return result;
		apply(trace, &effect, &state);
		if (trace->after && !trace->after(trace->context, position, &effect, &state))
			return PSYM_TRACE_ENDED;

		bool goes_on =
			effect.flow == PSYM_FLOW_NEXT || effect.flow == PSYM_FLOW_BRANCH ||
			(effect.flow == PSYM_FLOW_CALL && psym_trace_call_returns(trace, next));
		if ((effect.flow == PSYM_FLOW_BRANCH || effect.flow == PSYM_FLOW_JUMP) &&
		    !may_leave_cold_part(trace, &effect, &state))
			result = arrive(run, position + (uint64_t)effect.target, &state);
		if (result != PSYM_TRACE_DONE || !goes_on)
			return result;
		if (effect.flow == PSYM_FLOW_BRANCH || effect.is_conditional)
			return arrive(run, next, &state);
		position = next;
	}
	return PSYM_TRACE_TOO_LONG;
}

enum psym_trace_result psym_trace_run(const struct psym_trace *trace, uint64_t position,
				      const struct psym_trace_state *state)
{
	struct run run = { .trace = trace };
	enum psym_trace_result result = arrive(&run, position, state);
	while (result == PSYM_TRACE_DONE && run.first_pending < run.joins.count) {
		size_t i = run.first_pending++;
		if (run.joins.data[i].is_pending) {
			run.joins.data[i].is_pending = false;
			result = run_block(&run, run.positions.data[i], run.joins.data[i].state);
		}
	}
	vector_free(&run.positions);
	vector_free(&run.joins);
	return result;
}
