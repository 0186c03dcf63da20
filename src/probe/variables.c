// Finds the variables of a scope through libdw, and turns DWARF's locations into a probe's.
#include "probe/variables.h"

#include <dwarf.h>
#include <inttypes.h>

#include "probe/libdw.h"

enum { MAX_SCOPE_DEPTH = 512 };

// The call to ftrace and a landing pad may come before a parameter's first location.
enum { MAX_ENTRY_CODE = 16 };

struct scope {
	struct psym_probe_target *target;
	struct psym_libdw *libdw;
	const struct psym_probe_place *place;
	uint64_t pc; // the place, as libdw has it
	Dwarf_Die unit, function, copy; // `function` is the real one that holds `copy`
	struct psym_value_location frame_base;

	const char *wanted; // or NULL
	struct psym_variables *found;
};

static const struct psym_value_location nowhere = { PSYM_NOWHERE };

// An entry's descendants lie between it and its next sibling.
static bool descend_to(struct scope *scope, uint64_t offset)
{
	const struct psym_libdw *libdw = scope->libdw;
	Dwarf_Die die = scope->unit;
	for (int depth = 0; depth < MAX_SCOPE_DEPTH && libdw->dwarf_dieoffset(&die) != offset;
	     depth++) {
		Dwarf_Die parent = die;
		libdw_for_each_child(libdw, child, &parent)
		{
			if (libdw->dwarf_dieoffset(&child) > offset)
				break;
			die = child;
		}
		if (libdw->dwarf_tag(&die) == DW_TAG_subprogram)
			scope->function = die;
	}
	scope->copy = die;
	return libdw->dwarf_dieoffset(&die) == offset && scope->function.addr;
}

// What an expression has worked out so far. It can be told to the kernel only if it is one
// register, address or constant, followed by loads and additions.
struct evaluation {
	struct psym_value_location value; // as a PSYM_IS_VALUE; PSYM_NOWHERE at first
	bool has_constant; // on top of `value`
	int64_t constant;
	bool is_result; // the value is the variable's own, and not its address
	bool failed;
};

static void push(struct evaluation *state, struct psym_value_location value, uint64_t offset)
{
	state->failed |= state->value.kind != PSYM_NOWHERE || state->has_constant ||
			 value.kind == PSYM_NOWHERE;
	state->value = value;
	state->value.kind = PSYM_IS_VALUE;
	state->value.offset = (int64_t)((uint64_t)value.offset + offset);
}

static struct psym_value_location in_register(const struct scope *scope, uint64_t number)
{
	const char *name = probe_register_name(scope->target->registers, number);
	return name ? (struct psym_value_location){ PSYM_IS_VALUE, PSYM_BASE_FETCH, name } :
		      nowhere;
}

static struct psym_value_location immediate(const struct scope *scope, int64_t value)
{
	return (struct psym_value_location){ PSYM_IS_VALUE, PSYM_BASE_FETCH,
					     psym_probe_format(scope->target->strings, "\\%" PRId64,
							       value) };
}

static struct psym_value_location at_address(const struct scope *scope, const char *name,
					     Dwarf_Attribute *attribute, Dwarf_Op *op)
{
	const struct psym_libdw *libdw = scope->libdw;
	Dwarf_Addr addr = op->number;
	Dwarf_Attribute indexed;
	if (op->atom != DW_OP_addr && (libdw->dwarf_getlocation_attr(attribute, op, &indexed) ||
				       libdw->dwarf_formaddr(&indexed, &addr)))
		return nowhere;
	// The linker leaves 0 for what it has discarded.
	if (!addr)
		return nowhere;
	return psym_probe_target_data(scope->target, scope->place->elf_addr, name,
				      psym_libdw_elf_addr(libdw, addr));
}

static void add_constant(struct evaluation *state, uint64_t number)
{
	state->failed |= state->value.kind == PSYM_NOWHERE;
	state->value.offset = (int64_t)((uint64_t)state->value.offset + number);
}

static void dereference(const struct scope *scope, struct evaluation *state)
{
	state->failed |= state->value.kind == PSYM_NOWHERE || state->has_constant;
	if (state->failed)
		return;
	state->value.kind = PSYM_IN_MEMORY;
	state->value = psym_location_load(scope->target->strings, state->value, false);
}

static void execute(const struct scope *scope, const char *name, Dwarf_Attribute *attribute,
		    Dwarf_Op *op, struct evaluation *state)
{
	uint8_t atom = op->atom;
	bool is_literal = atom >= DW_OP_lit0 && atom <= DW_OP_lit31;
	if (is_literal || (atom >= DW_OP_const1u && atom <= DW_OP_consts)) {
		state->failed |= state->has_constant;
		state->has_constant = true;
		state->constant = is_literal ? atom - DW_OP_lit0 : (int64_t)op->number;
	} else if ((atom >= DW_OP_reg0 && atom <= DW_OP_reg31) || atom == DW_OP_regx) {
		push(state,
		     in_register(scope,
				 atom == DW_OP_regx ? op->number : atom - (uint64_t)DW_OP_reg0),
		     0);
		state->is_result = true;
	} else if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
		push(state, in_register(scope, atom - (uint64_t)DW_OP_breg0), op->number);
	} else if (atom == DW_OP_bregx) {
		push(state, in_register(scope, op->number), op->number2);
	} else if (atom == DW_OP_fbreg || atom == DW_OP_call_frame_cfa) {
		push(state, scope->frame_base, atom == DW_OP_fbreg ? op->number : 0);
	} else if (atom == DW_OP_addr || atom == DW_OP_addrx || atom == DW_OP_GNU_addr_index) {
		push(state, at_address(scope, name, attribute, op), 0);
	} else if (atom == DW_OP_plus_uconst && !state->has_constant) {
		add_constant(state, op->number);
	} else if ((atom == DW_OP_plus || atom == DW_OP_minus) && state->has_constant) {
		add_constant(state, atom == DW_OP_plus ? (uint64_t)state->constant :
							 -(uint64_t)state->constant);
		state->has_constant = false;
	} else if (atom == DW_OP_deref) {
		dereference(scope, state);
	} else {
		state->is_result = true;
		state->failed |= atom != DW_OP_stack_value;
	}
}

static struct psym_value_location evaluate(const struct scope *scope, const char *name,
					   Dwarf_Attribute *attribute, Dwarf_Op *ops, size_t count)
{
	struct evaluation state = { 0 };
	for (size_t i = 0; i < count && !state.failed; i++)
		execute(scope, name, attribute, &ops[i], &state);
	bool has_value = state.value.kind != PSYM_NOWHERE;
	if (state.failed || has_value == state.has_constant)
		return nowhere;
	if (state.has_constant)
		return state.is_result ? immediate(scope, state.constant) : nowhere;
	state.value.kind = state.is_result ? PSYM_IS_VALUE : PSYM_IN_MEMORY;
	return state.value;
}

static void find_frame_base(struct scope *scope)
{
	struct psym_libdw *libdw = scope->libdw;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (!libdw->dwarf_attr(&scope->function, DW_AT_frame_base, &attribute) ||
	    libdw->dwarf_getlocation_addr(&attribute, scope->pc, &ops, &count, 1) != 1 || !count)
		return;
	AUTO_FREE Dwarf_Frame *frame = NULL;
	if (ops->atom == DW_OP_call_frame_cfa && (!(frame = psym_libdw_frame(libdw, scope->pc)) ||
						  libdw->dwarf_frame_cfa(frame, &ops, &count)))
		return;
	scope->frame_base = evaluate(scope, "", &attribute, ops, count);
}

static struct psym_error *enter_scope(struct psym_probe_target *target,
				      const struct psym_probe_place *place, struct scope *ret)
{
	*ret = (struct scope){ .target = target, .place = place };
	struct psym_error *err = psym_probe_target_libdw(target, &ret->libdw);
	if (err)
		return err;
	ret->pc = psym_libdw_addr(ret->libdw, place->elf_addr);
	if (!psym_libdw_unit(ret->libdw, place->copy->unit_offset, &ret->unit) ||
	    !descend_to(ret, place->copy->die_offset))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: libdw cannot find the variables of %s",
				   psym_probe_target_title(target), place->name);
	find_frame_base(ret);
	return NULL;
}

static void set_location(const struct scope *scope, Dwarf_Attribute *attribute, Dwarf_Op *ops,
			 size_t count, struct psym_variable *variable)
{
	if (!count || ops[count - 1].atom != DW_OP_piece) {
		variable->location = evaluate(scope, variable->name, attribute, ops, count);
		return;
	}
	struct psym_probe_strings *strings = scope->target->strings;
	struct psym_value_piece *pieces = psym_arena_array(&strings->arena, count, sizeof(*pieces));
	strings->failed |= !pieces;
	variable->pieces = pieces;
	uint64_t start = 0;
	// After a piece of some bits, the places of those that follow are not known.
	for (size_t i = 0, first = 0; pieces && i < count && ops[i].atom != DW_OP_bit_piece; i++) {
		if (ops[i].atom != DW_OP_piece)
			continue;
		pieces[variable->piece_count++] = (struct psym_value_piece){
			start, ops[i].number,
			evaluate(scope, variable->name, attribute, ops + first, i - first)
		};
		start += ops[i].number;
		first = i + 1;
	}
}

static bool is_parameter_register(const struct scope *scope, const Dwarf_Op *ops, size_t count)
{
	const struct psym_probe_registers *registers = scope->target->registers;
	return count == 1 && registers && ops->atom >= DW_OP_reg0 &&
	       memchr(registers->parameters, ops->atom - DW_OP_reg0, registers->parameter_count);
}

// At the entry of a kernel function, a parameter is already where its first location says.
static bool find_entry_location(const struct scope *scope, Dwarf_Attribute *attribute,
				Dwarf_Op **ops, size_t *count)
{
	const struct psym_function_copy *copy = scope->place->copy;
	if (scope->target->kind == PSYM_TARGET_PROGRAM || copy->is_inlined ||
	    scope->place->elf_addr != copy->entry)
		return false;
	Dwarf_Addr base, start, end;
	return scope->libdw->dwarf_getlocations(attribute, 0, &base, &start, &end, ops, count) >
		       0 &&
	       start - scope->pc <= MAX_ENTRY_CODE && is_parameter_register(scope, *ops, *count);
}

// gcc writes a negative constant as a signed one, and any other in as few bytes as it can.
static struct psym_value_location read_constant(const struct scope *scope,
						Dwarf_Attribute *attribute)
{
	Dwarf_Word number;
	return scope->libdw->dwarf_formudata(attribute, &number) ?
		       nowhere :
		       immediate(scope, (int64_t)number);
}

static void locate(const struct scope *scope, Dwarf_Die *die, struct psym_variable *variable)
{
	const struct psym_libdw *libdw = scope->libdw;
	Dwarf_Attribute attribute;
	Dwarf_Op *ops;
	size_t count;
	if (libdw->dwarf_attr(die, DW_AT_location, &attribute) ||
	    (!variable->is_parameter &&
	     libdw->dwarf_attr_integrate(die, DW_AT_location, &attribute))) {
		if (libdw->dwarf_getlocation_addr(&attribute, scope->pc, &ops, &count, 1) == 1 ||
		    (variable->is_parameter &&
		     find_entry_location(scope, &attribute, &ops, &count)))
			set_location(scope, &attribute, ops, count, variable);
	} else if (libdw->dwarf_attr_integrate(die, DW_AT_const_value, &attribute)) {
		variable->location = read_constant(scope, &attribute);
	} else if (libdw->dwarf_attr_integrate(die, DW_AT_external, &attribute)) {
		variable->location = psym_probe_target_named_data(
			scope->target, scope->place->elf_addr, variable->name);
	}
}

static struct psym_variable *find_variable(const struct psym_variables *variables, const char *name)
{
	vector_for_each(variable, &variables->items)
		if (strcmp(variable->name, name) == 0)
			return variable;
	return NULL;
}

enum precedence { HIDES_OTHERS, FILLS_GAP, IS_GLOBAL };

static void add_variable(const struct scope *scope, Dwarf_Die *die, enum precedence precedence)
{
	struct psym_libdw *libdw = scope->libdw;
	int tag = libdw->dwarf_tag(die);
	const char *name = tag == DW_TAG_variable || tag == DW_TAG_formal_parameter ?
				   libdw->dwarf_diename(die) :
				   NULL;
	if (!name ||
	    (scope->wanted ? strcmp(name, scope->wanted) != 0 : strcmp(name, "__func__") == 0))
		return;
	// A global variable's declaration may come before its definition.
	struct psym_variable *other = find_variable(scope->found, name);
	if (other && precedence != HIDES_OTHERS &&
	    !(other->is_global && other->location.kind == PSYM_NOWHERE))
		return;
	struct psym_variable variable = {
		.name = name,
		.type = psym_libdw_type_of(libdw, die),
		.is_parameter = tag == DW_TAG_formal_parameter,
		.is_global = precedence == IS_GLOBAL,
		.id = (uintptr_t)die->addr,
	};
	locate(scope, die, &variable);
	if (other)
		*other = variable;
	else
		scope->target->strings->failed |= !vector_push(&scope->found->items, variable);
}

static void add_locals(const struct scope *scope, Dwarf_Die *block, int depth)
{
	const struct psym_libdw *libdw = scope->libdw;
	libdw_for_each_child(libdw, die, block) add_variable(scope, &die, HIDES_OTHERS);
	// A copy leaves its static variables, and those that it has lost, to its origin.
	Dwarf_Attribute attribute;
	Dwarf_Die origin;
	if (libdw->dwarf_attr(block, DW_AT_abstract_origin, &attribute) &&
	    libdw->dwarf_formref_die(&attribute, &origin))
		libdw_for_each_child(libdw, die, &origin) add_variable(scope, &die, FILLS_GAP);
	libdw_for_each_child(libdw, die,
			     block) if (depth < MAX_SCOPE_DEPTH &&
					libdw->dwarf_tag(&die) == DW_TAG_lexical_block &&
					libdw->dwarf_haspc(&die, scope->pc) == 1)
		add_locals(scope, &die, depth + 1);
}

static struct psym_error *parameters_from_btf(struct psym_probe_target *target,
					      const struct psym_probe_place *place,
					      const char *name, struct psym_variables *ret)
{
	const struct psym_btf *btf = psym_probe_target_btf(target);
	if (!btf || !place->is_entry ||
	    !psym_btf_parameters(btf, place->symbol.name, target->registers, target->strings, ret))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s has no debug data for %s%s",
				   psym_probe_target_title(target), place->name,
				   btf && !place->is_entry ?
					   ", and BTF gives parameters only at a function's entry" :
					   ", so its variables are unknown");
	size_t kept = 0;
	vector_for_each(variable, &ret->items)
		if (!name || strcmp(variable->name, name) == 0)
			ret->items.data[kept++] = *variable;
	ret->items.count = kept;
	return NULL;
}

struct psym_error *psym_probe_variables(struct psym_probe_target *target,
					const struct psym_probe_place *place, unsigned int sets,
					const char *name, struct psym_variables *ret)
{
	if (!place->copy)
		return parameters_from_btf(target, place, name, ret);
	struct scope scope;
	struct psym_error *err = enter_scope(target, place, &scope);
	if (err)
		return err;
	scope.wanted = name;
	scope.found = ret;
	if (sets & PSYM_LOCAL_VARIABLES)
		add_locals(&scope, &scope.copy, 0);
	if ((sets & PSYM_GLOBAL_VARIABLES) && !(name && ret->items.count))
		libdw_for_each_child(scope.libdw, die, &scope.unit)
			add_variable(&scope, &die, IS_GLOBAL);
	return NULL;
}

const char *psym_probe_variable_ranges(struct psym_probe_target *target,
				       const struct psym_probe_place *place,
				       const struct psym_variable *variable)
{
	struct scope scope;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = variable->id ? enter_scope(target, place, &scope) : NULL;
	if (!variable->id || err)
		return NULL;
	const struct psym_libdw *libdw = scope.libdw;
	Dwarf_Die die;
	Dwarf_Attribute attribute;
	void *addr = (void *)variable->id; // NOLINT(performance-no-int-to-ptr)
	if (!libdw->dwarf_die_addr_die(libdw->dwarf_cu_getdwarf(scope.unit.cu), addr, &die) ||
	    !libdw->dwarf_attr(&die, DW_AT_location, &attribute))
		return NULL;
	AUTO_BUF text = { 0 };
	uint64_t origin = psym_libdw_addr(libdw, place->symbol.start);
	Dwarf_Addr base, start, end;
	Dwarf_Op *ops;
	size_t count;
	for (ptrdiff_t next = 0; (next = libdw->dwarf_getlocations(&attribute, next, &base, &start,
								   &end, &ops, &count)) > 0;) {
		if (end == (Dwarf_Addr)-1)
			return NULL;
		struct psym_variable there = { .name = variable->name, .type = variable->type };
		set_location(&scope, &attribute, ops, count, &there);
		if (start < end && start >= origin &&
		    psym_variable_is_available(target->strings, &there))
			psym_buf_printf(&text, "%s%" PRIu64 "-%" PRIu64, text.size ? "," : "",
					start - origin, end - origin);
	}
	target->strings->failed |= text.failed;
	return psym_probe_format(target->strings, "[%s]", psym_buf_text(&text));
}

// Optimised code has lists of locations or registers. Without it, each variable has one home.
static bool keeps_variables_in_frame(struct scope *scope)
{
	const struct psym_libdw *libdw = scope->libdw;
	bool any = false;
	libdw_for_each_child(libdw, die, &scope->copy)
	{
		Dwarf_Attribute attribute;
		Dwarf_Op *ops;
		size_t count;
		if (!libdw->dwarf_attr(&die, DW_AT_location, &attribute))
			continue;
		if (libdw->dwarf_getlocation(&attribute, &ops, &count) || !count ||
		    (ops->atom >= DW_OP_reg0 && ops->atom <= DW_OP_reg31))
			return false;
		any |= ops->atom == DW_OP_fbreg ||
		       (ops->atom >= DW_OP_breg0 && ops->atom <= DW_OP_breg31);
	}
	return any;
}

// The row that is marked so, else the first of another line, else the second.
static uint64_t end_of_prologue(struct scope *scope)
{
	const struct psym_libdw *libdw = scope->libdw;
	Dwarf_Lines *lines;
	size_t count = 0;
	uint64_t second = 0;
	int entry_line = -1;
	if (libdw->dwarf_getsrclines(&scope->unit, &lines, &count))
		return scope->pc;
	for (size_t i = 0; i < count; i++) {
		Dwarf_Line *row = libdw->dwarf_onesrcline(lines, i);
		Dwarf_Addr addr;
		int line;
		bool is_marked;
		if (libdw->dwarf_lineaddr(row, &addr) || addr < scope->pc ||
		    libdw->dwarf_lineno(row, &line) ||
		    libdw->dwarf_lineprologueend(row, &is_marked))
			continue;
		if (libdw->dwarf_haspc(&scope->copy, addr) != 1)
			break;
		if (is_marked || (addr > scope->pc && line && line != entry_line))
			return addr;
		if (addr == scope->pc)
			entry_line = line;
		else if (!second)
			second = addr;
	}
	return second ? second : scope->pc;
}

struct psym_error *psym_probe_skip_prologue(struct psym_probe_target *target,
					    struct psym_probe_place *place)
{
	if (!place->copy || place->copy->is_inlined || place->elf_addr != place->copy->entry ||
	    target->kind != PSYM_TARGET_PROGRAM)
		return NULL;
	struct scope scope;
	struct psym_error *err = enter_scope(target, place, &scope);
	if (!err && keeps_variables_in_frame(&scope))
		place->elf_addr = psym_libdw_elf_addr(scope.libdw, end_of_prologue(&scope));
	return err;
}
