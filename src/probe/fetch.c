// Follows an expression's members and indices through the types, and writes the fetch.
#include "probe/fetch.h"

#include <inttypes.h>

// The value that the steps so far have led to.
struct walk {
	struct psym_probe_strings *strings;
	const struct psym_variable *variable;
	const struct psym_argument_spec *argument;
	bool big_endian;

	const char *name; // of the variable or of the last member
	struct psym_type type;
	struct psym_value_location location;
	bool in_pieces; // it is still a part of a variable that has pieces
	bool behind_pointer;
	uint64_t inner_offset; // in bytes, into a value that is in a register or in pieces
	uint64_t bit_offset, bit_size; // of a bitfield, from `location`
};

struct psym_value_location psym_location_load(struct psym_probe_strings *strings,
					      struct psym_value_location location,
					      bool in_user_memory)
{
	if (location.kind != PSYM_IN_MEMORY)
		return location;
	int64_t offset = location.offset;
	uint64_t distance = offset < 0 ? -(uint64_t)offset : (uint64_t)offset;
	const char *text;
	if (location.base_kind == PSYM_BASE_SYMBOL)
		text = psym_probe_format(strings, "@%s%+" PRId64, location.base, offset);
	else if (location.base_kind == PSYM_BASE_FILE)
		text = psym_probe_format(strings, "@+0x%" PRIx64, (uint64_t)offset);
	else
		text = psym_probe_format(strings, "%c%s%" PRIu64 "(%s)", offset < 0 ? '-' : '+',
					 in_user_memory ? "u" : "", distance, location.base);
	return (struct psym_value_location){ PSYM_IS_VALUE, PSYM_BASE_FETCH, text };
}

static struct psym_type_shape shape_of(struct psym_type type)
{
	return type.ops->shape(type);
}

static struct psym_error *not_available(const struct walk *walk)
{
	return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s is not available", walk->variable->name);
}

static struct psym_error *misfit(const struct walk *walk, const char *why)
{
	return psym_errorf(PSYM_ERROR_FORMAT, "%s (%s) %s", walk->name,
			   walk->type.ops->name(walk->type, walk->strings), why);
}

// Narrows the location to the `size` bytes that are wanted of a value outside memory.
static bool settle(struct walk *walk, uint64_t size)
{
	for (size_t i = 0; walk->in_pieces && i < walk->variable->piece_count; i++) {
		const struct psym_value_piece *piece = &walk->variable->pieces[i];
		uint64_t inner = walk->inner_offset - piece->start;
		if (inner >= piece->size || size > piece->size - inner)
			continue;
		walk->in_pieces = false;
		walk->location = piece->location;
		walk->inner_offset = piece->location.kind == PSYM_IN_MEMORY ? 0 : inner;
		walk->location.offset += (int64_t)(inner - walk->inner_offset);
		if (walk->big_endian && size != piece->size && walk->location.kind == PSYM_IS_VALUE)
			return false;
	}
	return walk->location.kind != PSYM_NOWHERE && !walk->inner_offset;
}

static struct psym_value_location load(const struct walk *walk)
{
	return psym_location_load(walk->strings, walk->location,
				  walk->behind_pointer && walk->argument->in_user_memory);
}

static struct psym_error *follow_pointer(struct walk *walk, struct psym_type_shape pointer)
{
	if (!settle(walk, pointer.size))
		return not_available(walk);
	// Only the last pointer of an expression is taken to point to user memory.
	walk->location = psym_location_load(walk->strings, walk->location, false);
	walk->location.kind = PSYM_IN_MEMORY;
	walk->type = pointer.element;
	walk->behind_pointer = true;
	return NULL;
}

static void advance(struct walk *walk, uint64_t bytes)
{
	if (walk->location.kind == PSYM_IN_MEMORY)
		walk->location.offset = (int64_t)((uint64_t)walk->location.offset + bytes);
	else
		walk->inner_offset += bytes;
}

static struct psym_error *take_index(struct walk *walk, int64_t index)
{
	struct psym_type_shape shape = shape_of(walk->type);
	if (shape.kind != PSYM_TYPE_POINTER && shape.kind != PSYM_TYPE_ARRAY)
		return misfit(walk, "is neither an array nor a pointer");
	uint64_t size = shape_of(shape.element).size;
	if (!size)
		return misfit(walk, "has elements of no known size");
	struct psym_error *err = shape.kind == PSYM_TYPE_POINTER ? follow_pointer(walk, shape) :
								   NULL;
	walk->type = shape.element;
	advance(walk, (uint64_t)index * size);
	return err;
}

static struct psym_error *take_member(struct walk *walk, const struct psym_argument_step *step)
{
	struct psym_type_shape shape = shape_of(walk->type);
	bool indirect = shape.kind == PSYM_TYPE_POINTER || shape.kind == PSYM_TYPE_REFERENCE;
	struct psym_type holder = indirect ? shape.element : walk->type;
	if (shape_of(holder).kind != PSYM_TYPE_STRUCTURE)
		return misfit(walk, "has no known members");
	if (shape.kind == PSYM_TYPE_POINTER && !step->through_pointer)
		return misfit(walk, "is a pointer: write '->'");
	if (!indirect && step->through_pointer)
		return misfit(walk, "is not a pointer: write '.'");
	struct psym_member member;
	if (!holder.ops->member(holder, step->member, &member))
		return misfit(walk,
			      psym_probe_format(walk->strings, "has no member %s", step->member));
	struct psym_error *err = indirect ? follow_pointer(walk, shape) : NULL;
	// Where a register holds several members, byte order decides which is its low end.
	if (!err && walk->big_endian && walk->location.kind == PSYM_IS_VALUE &&
	    shape_of(member.type).size != shape.size)
		err = not_available(walk);
	walk->name = step->member;
	walk->type = member.type;
	walk->bit_size = member.bit_size;
	walk->bit_offset = member.bit_size ? member.bit_offset : 0;
	advance(walk, member.bit_size ? 0 : member.bit_offset / 8);
	return err;
}

// The kernel reads a container of 1, 2, 4 or 8 bytes, and counts from its lowest bit. NULL if the
// field fits in none.
static const char *place_bitfield(struct walk *walk, uint64_t *size)
{
	uint64_t bits = 8 * *size, start = bits ? walk->bit_offset / bits * bits : 0;
	// In a packed structure it may straddle the units of its type.
	if (walk->bit_offset + walk->bit_size > start + bits) {
		start = walk->bit_offset / 8 * 8;
		for (bits = 8; bits < 64 && walk->bit_offset + walk->bit_size > start + bits;)
			bits *= 2;
	}
	uint64_t shift = walk->bit_offset - start;
	if (bits > 64 || shift + walk->bit_size > bits)
		return NULL;
	advance(walk, start / 8);
	*size = bits / 8;
	return psym_probe_format(walk->strings, "b%" PRIu64 "@%" PRIu64 "/%" PRIu64, walk->bit_size,
				 walk->big_endian ? bits - shift - walk->bit_size : shift, bits);
}

static bool is_string_type(const char *type)
{
	return type && (strcmp(type, "string") == 0 || strcmp(type, "ustring") == 0);
}

// The kernel takes a string from the address of the fetch, where other types take what is there.
static struct psym_error *point_at_string(struct walk *walk, struct psym_type_shape shape)
{
	bool is_pointer = shape.kind == PSYM_TYPE_POINTER;
	if ((!is_pointer && shape.kind != PSYM_TYPE_ARRAY) || shape_of(shape.element).size > 1)
		return misfit(walk, "is not a string");
	if (is_pointer)
		return follow_pointer(walk, shape);
	return settle(walk, shape.size) && walk->location.kind == PSYM_IN_MEMORY ?
		       NULL :
		       not_available(walk);
}

// As in perf, a structure stands for its first word, and an array has the kernel's default type.
static const char *number_type(struct walk *walk, struct psym_type_shape shape, uint64_t size)
{
	const char *cast = walk->argument->type;
	if (cast && cast[1])
		return cast;
	if (!size || (!cast && shape.kind == PSYM_TYPE_ARRAY))
		return NULL;
	const char *letter = cast ? cast : shape.is_signed ? "s" : "x";
	return psym_probe_format(walk->strings, "%s%" PRIu64, letter, 8 * size);
}

static struct psym_error *write_fetch(struct walk *walk, struct psym_fetch *ret)
{
	const struct psym_argument_spec *argument = walk->argument;
	struct psym_type_shape shape = shape_of(walk->type);
	// The largest of the kernel's sizes that it fills.
	uint64_t size = shape.size >= 8 ? 8 : shape.size >= 4 ? 4 : min_u64(shape.size, 2);
	const char *type = argument->type;
	if (is_string_type(type)) {
		struct psym_error *err = point_at_string(walk, shape);
		if (err)
			return err;
	} else {
		type = walk->bit_size ? place_bitfield(walk, &size) :
					number_type(walk, shape, size);
		if ((walk->bit_size && !type) || !settle(walk, size))
			return not_available(walk);
	}
	// The kernel cannot add to a value, nor give the address of a symbol.
	struct psym_value_location value = load(walk);
	if (value.offset || value.base_kind != PSYM_BASE_FETCH)
		return not_available(walk);
	*ret = (struct psym_fetch){ argument->name ? argument->name : walk->name, value.base,
				    type };
	return NULL;
}

struct psym_error *psym_fetch_variable(struct psym_probe_strings *strings,
				       const struct psym_variable *variable,
				       const struct psym_argument_spec *argument, bool big_endian,
				       struct psym_fetch *ret)
{
	struct walk walk = {
		.strings = strings,
		.variable = variable,
		.argument = argument,
		.big_endian = big_endian,
		.name = variable->name,
		.type = variable->type,
		.location = variable->location,
		.in_pieces = variable->piece_count,
	};
	for (size_t i = 0; i < argument->step_count; i++) {
		const struct psym_argument_step *step = &argument->steps[i];
		struct psym_error *err = step->member ? take_member(&walk, step) :
							take_index(&walk, step->index);
		if (err)
			return err;
	}
	return write_fetch(&walk, ret);
}

bool psym_variable_is_available(struct psym_probe_strings *strings,
				const struct psym_variable *variable)
{
	struct psym_fetch fetch;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_fetch_variable(
		strings, variable, &(struct psym_argument_spec){ 0 }, false, &fetch);
	strings->failed |= err && err->code == PSYM_ERROR_MEMORY;
	return !err;
}
