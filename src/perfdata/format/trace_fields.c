// Parses the field lists of a tracepoint's `format` file.
#include "perfdata/format/trace_fields.h"

enum { FORMAT_LIMIT = 256 << 10, FIELD_LIMIT = 1024 };

static bool has_word(struct psym_text text, const char *word)
{
	while (text.pos < text.end)
		if (!is_word_char(*text.pos))
			text.pos++;
		else if (text_equals(trace_take_word(&text), word))
			return true;
	return false;
}

struct psym_trace_type psym_trace_type_of(struct psym_text words, uint8_t long_size)
{
	static const struct {
		const char *name;
		struct psym_trace_type type;
	} types[] = {
		{ "u8", { 1, false } },	      { "s8", { 1, true } },
		{ "u16", { 2, false } },      { "s16", { 2, true } },
		{ "u32", { 4, false } },      { "s32", { 4, true } },
		{ "u64", { 8, false } },      { "s64", { 8, true } },
		{ "uint8_t", { 1, false } },  { "uint16_t", { 2, false } },
		{ "uint32_t", { 4, false } }, { "uint64_t", { 8, false } },
		{ "char", { 1, true } },      { "short", { 2, true } },
		{ "signed", { 0, true } },    { "unsigned", { 0, false } },
		{ "int", { 0, true } },
	};
	struct psym_trace_type type = { 0 };
	bool is_known = false, is_unsigned = has_word(words, "unsigned");
	unsigned int longs = 0;
	while (words.pos < words.end) {
		struct psym_text word = trace_take_word(&words);
		if (!text_length(word))
			words.pos++;
		trace_take(&word, "__");
		if (text_equals(word, "size_t"))
			return (struct psym_trace_type){ long_size, false };
		longs += text_equals(word, "long");
		for (size_t i = 0; i < ARRAY_SIZE(types); i++)
			if (text_equals(word, types[i].name)) {
				type = type.size ? type : types[i].type;
				is_known = true;
			}
	}
	if (longs)
		type = (struct psym_trace_type){ longs > 1 ? 8 : long_size, true };
	else if (is_known && !type.size)
		type.size = 4;
	type.is_signed &= !is_unsigned;
	return type;
}

static bool is_integer_size(uint64_t size)
{
	return size == 1 || size == 2 || size == 4 || size == 8;
}

// The name is the last word outside brackets, whatever attributes the type has.
static bool parse_declaration(struct psym_text text, uint8_t long_size,
			      struct psym_trace_field *field)
{
	struct psym_text type = { text.pos, text.pos }, count = { 0 };
	for (unsigned int depth = 0; text.pos < text.end;) {
		struct psym_text word = trace_take_word(&text);
		if (text_length(word)) {
			field->name = depth ? field->name : word;
			continue;
		}
		char c = *text.pos++;
		if (c == '[' && !depth)
			count = text;
		depth += (c == '[' || c == '(') - (depth && (c == ']' || c == ')'));
	}
	if (!field->name.pos)
		return false;
	type.end = field->name.pos;
	bool is_pointer = memchr(type.pos, '*', text_length(type));
	field->is_address = is_pointer || has_word(type, "long");
	field->is_pointer = is_pointer;
	field->kind = has_word(type, "__data_loc")		 ? PSYM_FIELD_DATA_LOC :
		      has_word(type, "__rel_loc")		 ? PSYM_FIELD_REL_LOC :
		      count.pos || !is_integer_size(field->size) ? PSYM_FIELD_ARRAY :
								   PSYM_FIELD_NUMBER;
	if (field->kind == PSYM_FIELD_NUMBER) {
		field->type.size = (uint8_t)field->size;
		return true;
	}
	field->is_text = !is_pointer && has_word(type, "char");
	field->type.size = is_pointer ? long_size : psym_trace_type_of(type, long_size).size;
	uint64_t items;
	if (field->kind == PSYM_FIELD_ARRAY && count.pos &&
	    text_to_decimal(trace_take_word(&count), &items) && trace_take(&count, "]") && items &&
	    is_integer_size(field->size / items))
		field->type.size = (uint8_t)(field->size / items);
	return field->kind == PSYM_FIELD_ARRAY || field->size >= 4;
}

static bool take_number(struct psym_text *line, const char *key, uint16_t *ret)
{
	uint64_t value;
	text_skip_blanks(line);
	if (!trace_take(line, key) || !text_to_decimal(trace_take_word(line), &value) ||
	    value > UINT16_MAX)
		return false;
	*ret = (uint16_t)value;
	return trace_take(line, ";");
}

static bool parse_field(struct psym_text line, uint8_t long_size, struct psym_trace_field *field)
{
	struct psym_text declaration = { line.pos, memchr(line.pos, ';', text_length(line)) };
	if (!declaration.end)
		return false;
	line.pos = declaration.end + 1;
	if (!take_number(&line, "offset:", &field->offset) ||
	    !take_number(&line, "size:", &field->size))
		return false;
	uint16_t is_signed;
	field->type.is_signed = take_number(&line, "signed:", &is_signed) && is_signed;
	return parse_declaration(declaration, long_size, field);
}

bool psym_trace_fields_parse(struct psym_text format, bool big_endian, unsigned int long_size,
			     struct psym_trace_fields *ret)
{
	*ret = (struct psym_trace_fields){ .big_endian = big_endian,
					   .long_size = long_size == 4 ? 4 : 8 };
	if (text_length(format) > FORMAT_LIMIT)
		return true;
	for (struct psym_text line; text_line(&format, &line);) {
		if (trace_take(&line, "print fmt:")) {
			ret->print_format = (struct psym_text){ line.pos, format.end };
			break;
		}
		if (!trace_take(&line, "field:"))
			continue;
		struct psym_trace_field field = { 0 };
		if (ret->items.count == FIELD_LIMIT || !parse_field(line, ret->long_size, &field)) {
			ret->items.count = ret->common_count = 0;
			break;
		}
		struct psym_text name = field.name;
		ret->common_count += ret->common_count == ret->items.count &&
				     trace_take(&name, "common_");
		if (!vector_push(&ret->items, field))
			return false;
	}
	return true;
}

const struct psym_trace_field *psym_trace_fields_find(const struct psym_trace_fields *fields,
						      struct psym_text name)
{
	vector_for_each(field, &fields->items)
		if (text_length(field->name) == text_length(name) &&
		    memcmp(field->name.pos, name.pos, text_length(name)) == 0)
			return field;
	return NULL;
}

uint64_t psym_trace_read(const struct psym_trace_fields *fields, const uint8_t *bytes,
			 struct psym_trace_type type)
{
	uint64_t value = 0;
	for (unsigned int i = 0; i < type.size; i++)
		value = value << 8 | bytes[fields->big_endian ? i : type.size - 1 - i];
	return trace_convert(value, type);
}

struct psym_span psym_trace_field_bytes(const struct psym_trace_fields *fields,
					const struct psym_trace_field *field,
					struct psym_span payload)
{
	struct psym_span bytes = span_slice(payload, field->offset, field->size);
	uint64_t end = (uint64_t)field->offset + field->size;
	if (!bytes.data || field->kind == PSYM_FIELD_NUMBER)
		return bytes;
	if (field->kind == PSYM_FIELD_ARRAY)
		return field->size ? bytes : span_slice(payload, end, payload.size - end);
	uint64_t place = psym_trace_read(fields, bytes.data, (struct psym_trace_type){ 4 });
	return span_slice(payload,
			  (place & UINT16_MAX) + (field->kind == PSYM_FIELD_REL_LOC ? end : 0),
			  place >> 16);
}
