// Reads BTF's types, as the kernel's Documentation/bpf/btf.rst describes them.
#include "probe/btf.h"

#include <elf.h>

#include "base/cursor.h"

enum {
	KIND_INT = 1,
	KIND_POINTER,
	KIND_ARRAY,
	KIND_STRUCT,
	KIND_UNION,
	KIND_ENUM,
	KIND_FORWARD,
	KIND_TYPEDEF,
	KIND_VOLATILE,
	KIND_CONST,
	KIND_RESTRICT,
	KIND_FUNCTION,
	KIND_PROTOTYPE,
	KIND_VARIABLE,
	KIND_SECTION,
	KIND_FLOAT,
	KIND_DECLARATION_TAG,
	KIND_TYPE_TAG,
	KIND_ENUM64,
	KIND_COUNT,
};

enum { MAGIC = 0xeb9f, INT_IS_SIGNED = 1 << 24 };

// Bounds on what is followed for one question. They also end a cycle.
enum { MAX_DEPTH = 32, MAX_MEMBERS_SEEN = 1 << 20 };

// What follows the common part of an entry: so many bytes once, and so many for each item.
static const struct {
	uint8_t fixed, each;
} tails[KIND_COUNT] = {
	[KIND_INT] = { 4 },	   [KIND_ARRAY] = { 12 },      [KIND_STRUCT] = { 0, 12 },
	[KIND_UNION] = { 0, 12 },  [KIND_ENUM] = { 0, 8 },     [KIND_PROTOTYPE] = { 0, 8 },
	[KIND_VARIABLE] = { 4 },   [KIND_SECTION] = { 0, 12 }, [KIND_DECLARATION_TAG] = { 4 },
	[KIND_ENUM64] = { 0, 12 },
};

struct entry {
	uint32_t name, kind, count;
	bool flag;
	uint32_t size_or_type;
	struct psym_cursor tail;
};

static struct entry read_entry(struct psym_cursor *cur)
{
	struct entry entry = { .name = cursor_u32(cur) };
	uint32_t info = cursor_u32(cur);
	entry.kind = info >> 24 & 0x1f;
	entry.count = info & 0xffff;
	entry.flag = info >> 31;
	entry.size_or_type = cursor_u32(cur);
	entry.tail = *cur;
	if (!entry.kind || entry.kind >= KIND_COUNT)
		cursor_fail(cur);
	else
		cursor_skip(cur, tails[entry.kind].fixed + entry.count * tails[entry.kind].each);
	return entry;
}

struct psym_error *psym_btf_load(struct psym_btf *btf, struct psym_span bytes,
				 const struct psym_btf *base, uint8_t pointer_size)
{
	*btf = (struct psym_btf){ .base = base, .pointer_size = pointer_size };
	struct psym_cursor cur = cursor_of(bytes, false);
	btf->swap = cursor_u16(&cur) != MAGIC;
	cur = cursor_of(bytes, btf->swap);
	uint16_t magic = cursor_u16(&cur);
	cursor_skip(&cur, 2);
	uint64_t header_size = cursor_u32(&cur);
	struct psym_span *sections[] = { &btf->types, &btf->strings };
	for (size_t i = 0; i < ARRAY_SIZE(sections); i++) {
		struct psym_cursor at = cursor_at(bytes, header_size + cursor_u32(&cur), btf->swap);
		*sections[i] = cursor_span(&at, cursor_u32(&cur));
		cur.failed |= at.failed;
	}
	if (cur.failed || magic != MAGIC)
		return psym_errorf(PSYM_ERROR_FORMAT, "its BTF has a damaged header");
	for (cur = cursor_of(btf->types, btf->swap); cursor_left(&cur);) {
		uint32_t offset = (uint32_t)(cur.pos - btf->types.data);
		read_entry(&cur);
		if (cur.failed)
			return psym_errorf(PSYM_ERROR_FORMAT,
					   "its BTF has a damaged or unknown type at %u", offset);
		if (!vector_push(&btf->offsets, offset))
			return psym_out_of_memory();
	}
	return NULL;
}

void psym_btf_free(struct psym_btf *btf)
{
	vector_free(&btf->offsets);
}

static const char *string_at(const struct psym_btf *btf, uint64_t offset)
{
	uint64_t first = btf->base ? btf->base->strings.size : 0;
	const char *text = offset < first ? span_string(btf->base->strings, offset) :
					    span_string(btf->strings, offset - first);
	return text ? text : "";
}

// Its kind is 0 for void, and for a number that names no type.
static struct entry entry_of(const struct psym_btf *btf, uint64_t id)
{
	uint64_t first = 1 + (btf->base ? btf->base->offsets.count : 0);
	if (id && id < first)
		return entry_of(btf->base, id);
	if (id - first >= btf->offsets.count)
		return (struct entry){ 0 };
	struct psym_cursor cur = cursor_at(btf->types, btf->offsets.data[id - first], btf->swap);
	return read_entry(&cur);
}

static bool is_qualifier(uint32_t kind)
{
	return kind == KIND_VOLATILE || kind == KIND_CONST || kind == KIND_RESTRICT ||
	       kind == KIND_TYPE_TAG;
}

static struct entry peel(const struct psym_btf *btf, uint64_t id)
{
	struct entry entry = entry_of(btf, id);
	for (int i = 0; i < MAX_DEPTH && (entry.kind == KIND_TYPEDEF || is_qualifier(entry.kind));
	     i++)
		entry = entry_of(btf, entry.size_or_type);
	return entry;
}

static struct psym_type with_id(struct psym_type type, uint32_t id)
{
	type.id = id;
	return type;
}

static struct psym_type_shape shape_within(struct psym_type type, int depth)
{
	const struct psym_btf *btf = type.source;
	struct entry entry = peel(btf, type.id);
	struct psym_type_shape shape = { PSYM_TYPE_NUMBER, entry.size_or_type };
	switch (depth < MAX_DEPTH ? entry.kind : 0) {
	case KIND_INT:
		shape.is_signed = cursor_u32(&entry.tail) & INT_IS_SIGNED;
		return shape;
	case KIND_ENUM:
	case KIND_ENUM64:
		return shape;
	case KIND_POINTER:
		return (struct psym_type_shape){ PSYM_TYPE_POINTER, btf->pointer_size,
						 .element = with_id(type, entry.size_or_type) };
	case KIND_ARRAY:
		shape.kind = PSYM_TYPE_ARRAY;
		shape.element = with_id(type, cursor_u32(&entry.tail));
		cursor_skip(&entry.tail, 4);
		shape.size = cursor_u32(&entry.tail) * shape_within(shape.element, depth + 1).size;
		return shape;
	case KIND_STRUCT:
	case KIND_UNION:
		shape.kind = PSYM_TYPE_STRUCTURE;
		return shape;
	default:
		return (struct psym_type_shape){ PSYM_TYPE_OTHER };
	}
}

static struct psym_type_shape btf_shape(struct psym_type type)
{
	return shape_within(type, 0);
}

static bool find_member(struct psym_type type, const char *name, int depth, uint32_t *seen,
			struct psym_member *ret)
{
	const struct psym_btf *btf = type.source;
	struct entry entry = peel(btf, type.id);
	if ((entry.kind != KIND_STRUCT && entry.kind != KIND_UNION) || depth == MAX_DEPTH)
		return false;
	for (uint32_t i = 0; i < entry.count && ++*seen < MAX_MEMBERS_SEEN; i++) {
		const char *own_name = string_at(btf, cursor_u32(&entry.tail));
		struct psym_type own_type = with_id(type, cursor_u32(&entry.tail));
		uint32_t place = cursor_u32(&entry.tail);
		uint32_t bit_offset = entry.flag ? place & 0xffffff : place;
		if (strcmp(own_name, name) == 0) {
			*ret = (struct psym_member){ own_type, bit_offset,
						     entry.flag ? place >> 24 : 0 };
			return true;
		}
		if (!*own_name && find_member(own_type, name, depth + 1, seen, ret)) {
			ret->bit_offset += bit_offset;
			return true;
		}
	}
	return false;
}

static bool btf_member(struct psym_type type, const char *name, struct psym_member *ret)
{
	uint32_t seen = 0;
	return find_member(type, name, 0, &seen, ret);
}

static const char *btf_name(struct psym_type type, struct psym_probe_strings *strings)
{
	const struct psym_btf *btf = type.source;
	struct entry entry = entry_of(btf, type.id);
	const char *suffix = "";
	for (int i = 0; i < MAX_DEPTH; i++) {
		if (entry.kind == KIND_POINTER || entry.kind == KIND_ARRAY)
			suffix = psym_probe_format(strings, "%s%s",
						   entry.kind == KIND_ARRAY ? "[]" : "*", suffix);
		else if (!is_qualifier(entry.kind))
			break;
		entry = entry_of(btf, entry.kind == KIND_ARRAY ? cursor_u32(&entry.tail) :
								 entry.size_or_type);
	}
	static const char *const words[KIND_COUNT] = {
		[0] = "void",
		[KIND_STRUCT] = "struct ",
		[KIND_FORWARD] = "struct ",
		[KIND_UNION] = "union ",
		[KIND_ENUM] = "enum ",
		[KIND_ENUM64] = "enum ",
		[KIND_PROTOTYPE] = "(function_type)",
	};
	return psym_probe_format(strings, "%s%s%s", words[entry.kind] ? words[entry.kind] : "",
				 entry.kind ? string_at(btf, entry.name) : "", suffix);
}

static const struct psym_type_ops btf_ops = { btf_shape, btf_member, btf_name };

// 0 unless all the functions of that name have one prototype.
static uint32_t find_prototype(const struct psym_btf *btf, const char *function)
{
	uint32_t found = 0;
	vector_for_each(offset, &btf->offsets) {
		struct psym_cursor cur = cursor_at(btf->types, *offset, btf->swap);
		struct entry entry = read_entry(&cur);
		if (entry.kind != KIND_FUNCTION ||
		    strcmp(string_at(btf, entry.name), function) != 0)
			continue;
		if (found && found != entry.size_or_type)
			return 0;
		found = entry.size_or_type;
	}
	return found;
}

// Where the ABI puts the parameter at `index`, if each one up to it takes one word.
static struct psym_value_location place_parameter(const struct psym_probe_registers *registers,
						  uint32_t index)
{
	if (index < registers->parameter_count)
		return (struct psym_value_location){
			PSYM_IS_VALUE, PSYM_BASE_FETCH,
			registers->names[registers->parameters[index]]
		};
	if (registers->machine != EM_X86_64)
		return (struct psym_value_location){ PSYM_NOWHERE };
	// Above the return address.
	return (struct psym_value_location){ PSYM_IN_MEMORY, PSYM_BASE_FETCH, "%sp",
					     8 * (int64_t)(index - registers->parameter_count +
							   1) };
}

bool psym_btf_parameters(const struct psym_btf *btf, const char *function,
			 const struct psym_probe_registers *registers,
			 struct psym_probe_strings *strings, struct psym_variables *ret)
{
	struct entry prototype = entry_of(btf, find_prototype(btf, function));
	if (prototype.kind != KIND_PROTOTYPE)
		return false;
	struct psym_type type = { &btf_ops, (void *)btf, prototype.size_or_type };
	// A structure that is returned may take a register for its address, and a parameter that is
	// larger than a word moves those after it. The ABIs differ on both.
	struct psym_type_shape result = btf_shape(type);
	bool regular =
		result.kind != PSYM_TYPE_STRUCTURE ||
		(btf->pointer_size == 8 && result.size <= 8 && registers->machine != EM_S390);
	for (uint32_t i = 0; i < prototype.count; i++) {
		struct psym_variable variable = { .is_parameter = true };
		variable.name = string_at(btf, cursor_u32(&prototype.tail));
		variable.type = with_id(type, cursor_u32(&prototype.tail));
		struct psym_type_shape shape = btf_shape(variable.type);
		regular &= shape.size && shape.size <= btf->pointer_size;
		if (regular)
			variable.location = place_parameter(registers, i);
		strings->failed |= *variable.name && !vector_push(&ret->items, variable);
	}
	return true;
}
