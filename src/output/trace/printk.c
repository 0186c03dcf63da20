// The conversions of Documentation/core-api/printk-formats.rst that tracepoints use, and the
// helpers such as __print_flags() that stand as arguments of %s.
#include "output/trace/printk.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>

enum { WIDTH_LIMIT = UINT16_MAX, TEXT_LIMIT = 1 << 20, LINUX_AF_INET = 2, LINUX_AF_INET6 = 10 };

struct printer {
	struct psym_buf *out;
	struct psym_eval *eval;
	const struct psym_printk_kernel *kernel;
	const struct psym_expr *argument; // the next one
};

// "%-8.3lx"
struct conversion {
	char flags[sizeof("-+ #0")];
	int width, precision; // -1 if there is none
	uint8_t size;
};

static uint64_t value_of(struct printer *printer, const struct psym_expr *expr)
{
	return psym_eval_number(printer->eval, expr).value;
}

// The first `size` bytes of an array, or NULL.
static const uint8_t *bytes_of(struct printer *printer, const struct psym_expr *expr, uint64_t size)
{
	const uint8_t *bytes = span_slice(psym_eval_array(printer->eval, expr).bytes, 0, size).data;
	printer->eval->failed |= !bytes;
	return bytes;
}

static void print_span(struct psym_buf *out, struct psym_span text)
{
	if (text.data)
		buf_bytes(out, text.data, strnlen((const char *)text.data, text.size));
}

static void print_hex(struct printer *printer, const struct psym_expr *array, uint64_t size,
		      const char *gap)
{
	const uint8_t *bytes = bytes_of(printer, array, size);
	for (size_t i = 0; bytes && i < size; i++)
		psym_buf_printf(printer->out, "%s%02x", i ? gap : "", bytes[i]);
}

// An entry `{ value, "name" }`. Tables also hold their end marks, and names of unknown constants.
static bool read_entry(const struct psym_expr *entry, struct psym_trace_type type, uint64_t *value,
		       struct psym_span *name)
{
	const struct psym_expr *key = entry->kind == EXPR_LIST ? entry->first : NULL;
	if (!key || key->kind != EXPR_NUMBER || !key->next || key->next->kind != EXPR_STRING)
		return false;
	*value = trace_convert(key->number, type);
	*name = key->next->string;
	return true;
}

static void print_flags(struct printer *printer, const struct psym_expr *call)
{
	uint64_t flags = trace_convert(value_of(printer, call->first), call->type), mask;
	struct psym_span gap = { 0 }, name;
	for (const struct psym_expr *entry = call->first->next; entry && flags; entry = entry->next)
		if (read_entry(entry, call->type, &mask, &name) && mask && (flags & mask) == mask) {
			print_span(printer->out, gap);
			print_span(printer->out, name);
			flags &= ~mask;
			gap = psym_eval_array(printer->eval, call->first->next).bytes;
		}
	if (flags) {
		print_span(printer->out, gap);
		psym_buf_printf(printer->out, "0x%" PRIx64, flags);
	}
}

static void print_symbolic(struct printer *printer, const struct psym_expr *call)
{
	uint64_t value = trace_convert(value_of(printer, call->first), call->type), key;
	struct psym_span name;
	for (const struct psym_expr *entry = call->first->next; entry; entry = entry->next)
		if (read_entry(entry, call->type, &key, &name) && key == value) {
			print_span(printer->out, name);
			return;
		}
	psym_buf_printf(printer->out, "0x%" PRIx64, value);
}

static void print_array(struct printer *printer, const struct psym_expr *call)
{
	const struct psym_expr *second = call->first->next;
	bool counted = call->kind == EXPR_PRINT_ARRAY;
	struct psym_span bytes = psym_eval_array(printer->eval, call->first).bytes;
	uint64_t size = value_of(printer, counted ? second->next : second);
	uint64_t room = size && size <= 8 ? bytes.size / size : 0;
	uint64_t count = counted ? value_of(printer, second) : room;
	printer->eval->failed |= !bytes.data || !size || size > 8 || count > room;
	for (size_t i = 0; i < count && !printer->eval->failed; i++)
		psym_buf_printf(printer->out, "%s%" PRIu64, i ? " " : "",
				psym_trace_read(printer->eval->fields, bytes.data + i * size,
						(struct psym_trace_type){ (uint8_t)size }));
}

// A bitmap is an array of longs.
static bool has_bit(const struct psym_trace_fields *fields, const uint8_t *bitmap, size_t bit)
{
	return bitmap[bit / 8 ^ (fields->big_endian ? fields->long_size - 1U : 0)] >> bit % 8 & 1;
}

// "00000000,0000000f", or as a list "0-3".
static void print_bitmap(struct printer *printer, const struct psym_expr *array, size_t bits,
			 bool as_list)
{
	const struct psym_trace_fields *fields = printer->eval->fields;
	size_t long_bits = 8 * (size_t)fields->long_size;
	const uint8_t *bitmap =
		bytes_of(printer, array, (bits + long_bits - 1) / long_bits * fields->long_size);
	const char *gap = "";
	for (size_t bit = 0; bitmap && as_list && bit < bits; bit++) {
		if (!has_bit(fields, bitmap, bit))
			continue;
		if (!bit || !has_bit(fields, bitmap, bit - 1))
			psym_buf_printf(printer->out, "%s%zu", gap, bit);
		else if (bit + 1 == bits || !has_bit(fields, bitmap, bit + 1))
			psym_buf_printf(printer->out, "-%zu", bit);
		gap = ",";
	}
	for (size_t bit = bits, digit = 0; bitmap && !as_list && bit--;) {
		digit = (digit << 1 | has_bit(fields, bitmap, bit)) & 15;
		if (bit % 4 == 0)
			psym_buf_printf(printer->out, bit % 32 || !bit ? "%zx" : "%zx,", digit);
	}
}

// An array of characters, or the address of a constant string.
static void print_characters(struct printer *printer, const struct psym_expr *expr)
{
	struct psym_span text = psym_eval_array(printer->eval, expr).bytes;
	if (!text.data) {
		uint64_t addr = value_of(printer, expr);
		text = printer->kernel->string_at(printer->kernel->context, addr);
		if (!text.data)
			psym_buf_printf(printer->out, addr ? "%" PRIx64 : "(null)", addr);
	}
	print_span(printer->out, text);
}

static void print_string(struct printer *printer, const struct psym_expr *expr)
{
	expr = psym_eval_choice(printer->eval, expr);
	switch (expr->kind) {
	case EXPR_PRINT_FLAGS:
		print_flags(printer, expr);
		break;
	case EXPR_PRINT_SYMBOLIC:
		print_symbolic(printer, expr);
		break;
	case EXPR_PRINT_HEX:
	case EXPR_PRINT_HEX_STR:
		print_hex(printer, expr->first, value_of(printer, expr->first->next),
			  expr->kind == EXPR_PRINT_HEX ? " " : "");
		break;
	case EXPR_PRINT_ARRAY:
	case EXPR_PRINT_DYNAMIC_ARRAY:
		print_array(printer, expr);
		break;
	case EXPR_PRINT_BITMASK:
	case EXPR_PRINT_CPUMASK:
		print_bitmap(printer, expr->first,
			     8 * psym_eval_array(printer->eval, expr->first).bytes.size,
			     expr->kind == EXPR_PRINT_CPUMASK);
		break;
	default:
		print_characters(printer, expr);
	}
}

static bool has_letter(struct psym_text letters, char letter)
{
	return memchr(letters.pos, letter, text_length(letters));
}

// `letters` are "I4", "i4", "I6", "I6c" or "i6"; or those of a socket address.
static void print_ip(struct printer *printer, const uint8_t *ip, bool is_v6,
		     struct psym_text letters)
{
	bool padded = *letters.pos == 'i';
	bool reversed = has_letter(letters, 'l') ||
			(has_letter(letters, 'h') && !printer->eval->fields->big_endian);
	char text[INET6_ADDRSTRLEN];
	if (is_v6 && !padded && has_letter(letters, 'c'))
		buf_string(printer->out, inet_ntop(AF_INET6, ip, text, sizeof(text)));
	else if (is_v6)
		for (size_t i = 0; i < 16; i += 2)
			psym_buf_printf(printer->out, "%s%02x%02x", i && !padded ? ":" : "", ip[i],
					ip[i + 1]);
	else
		for (size_t i = 0; i < 4; i++)
			psym_buf_printf(printer->out, "%s%0*u", i ? "." : "", padded ? 3 : 1,
					ip[reversed ? 3 - i : i]);
}

// A struct sockaddr_in or sockaddr_in6.
static void print_socket(struct printer *printer, const struct psym_expr *expr,
			 struct psym_text letters)
{
	const uint8_t *addr = bytes_of(printer, expr, 8);
	uint64_t family =
		addr ? psym_trace_read(printer->eval->fields, addr, (struct psym_trace_type){ 2 }) :
		       0;
	bool is_v6 = family == LINUX_AF_INET6, with_port = has_letter(letters, 'p');
	if (is_v6 ? !bytes_of(printer, expr, 24) : family != LINUX_AF_INET) {
		buf_string(printer->out, "(einval)");
		return;
	}
	buf_string(printer->out, is_v6 && with_port ? "[" : "");
	print_ip(printer, addr + (is_v6 ? 8 : 4), is_v6, letters);
	if (with_port)
		psym_buf_printf(printer->out, "%s:%d", is_v6 ? "]" : "", addr[2] << 8 | addr[3]);
}

static void print_network_address(struct printer *printer, const struct psym_expr *expr,
				  struct psym_text letters)
{
	bool is_v6 = has_letter(letters, '6');
	const uint8_t *ip;
	if (has_letter(letters, 'S'))
		print_socket(printer, expr, letters);
	else if ((ip = bytes_of(printer, expr, is_v6 ? 16 : 4)))
		print_ip(printer, ip, is_v6, letters);
}

static void print_mac(struct printer *printer, const struct psym_expr *expr,
		      struct psym_text letters)
{
	const char *gap = *letters.pos == 'm' ? "" : has_letter(letters, 'F') ? "-" : ":";
	const uint8_t *mac = bytes_of(printer, expr, 6);
	for (size_t i = 0; mac && i < 6; i++)
		psym_buf_printf(printer->out, "%s%02x", i ? gap : "",
				mac[has_letter(letters, 'R') ? 5 - i : i]);
}

static void print_uuid(struct printer *printer, const struct psym_expr *expr,
		       struct psym_text letters)
{
	static const uint8_t little_endian[8] = { 3, 2, 1, 0, 5, 4, 7, 6 };
	bool swapped = has_letter(letters, 'l') || has_letter(letters, 'L');
	bool upper = has_letter(letters, 'B') || has_letter(letters, 'L');
	const uint8_t *uuid = bytes_of(printer, expr, 16);
	for (size_t i = 0; uuid && i < 16; i++)
		psym_buf_printf(printer->out, upper ? "%s%02X" : "%s%02x",
				i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "",
				uuid[swapped && i < 8 ? little_endian[i] : i]);
}

static void print_function(struct printer *printer, uint64_t addr, bool with_offset)
{
	uint64_t offset;
	const char *name = printer->kernel->function_at(printer->kernel->context, addr, &offset);
	if (name)
		psym_buf_printf(printer->out, with_offset ? "%s+0x%" PRIx64 : "%s", name, offset);
	else
		psym_buf_printf(printer->out, "0x%" PRIx64, addr);
}

// %p, and the `letters` that follow it. Some of them take the width as a count.
static void print_pointer(struct printer *printer, const struct psym_expr *expr,
			  struct psym_text letters, int *width)
{
	char kind = text_length(letters) ? *letters.pos : 'x';
	if (strchr("xKe", kind)) {
		uint64_t addr = value_of(printer, expr);
		psym_buf_printf(printer->out, addr ? "0x%" PRIx64 : "(nil)", addr);
	} else if (strchr("sSfFB", kind)) {
		print_function(printer, value_of(printer, expr), isupper(kind));
	} else if (kind == 'I' || kind == 'i') {
		print_network_address(printer, expr, letters);
	} else if (kind == 'M' || kind == 'm') {
		print_mac(printer, expr, letters);
	} else if (kind == 'U') {
		print_uuid(printer, expr, letters);
	} else if (kind == 'a' && expr->kind == EXPR_ADDRESS_OF) {
		struct psym_number addr = psym_eval_number(printer->eval, expr->first);
		psym_buf_printf(printer->out, "0x%0*" PRIx64, 2 * addr.type.size, addr.value);
	} else if (kind == 'h') {
		print_hex(printer, expr, *width < 0 ? 1 : (uint64_t)*width,
			  has_letter(letters, 'C') ? ":" :
			  has_letter(letters, 'D') ? "-" :
			  has_letter(letters, 'N') ? "" :
						     " ");
		*width = 0;
	} else if (kind == 'b' && *width >= 0) {
		print_bitmap(printer, expr, (size_t)*width, has_letter(letters, 'l'));
		*width = 0;
	} else {
		printer->eval->failed = true;
	}
}

static void print_integer(struct printer *printer, const struct psym_expr *expr,
			  const struct conversion *conversion, char letter)
{
	struct psym_trace_type type = { conversion->size, letter == 'd' || letter == 'i' };
	char format[sizeof(conversion->flags) + sizeof("%*.*llx")];
	snprintf(format, sizeof(format), "%%%s*.*ll%c", conversion->flags, letter);
	psym_buf_printf(printer->out, format, conversion->width < 0 ? 0 : conversion->width,
			conversion->precision,
			(unsigned long long)trace_convert(value_of(printer, expr), type));
}

static const struct psym_expr *take_argument(struct printer *printer)
{
	static const struct psym_expr missing = { EXPR_UNKNOWN };
	const struct psym_expr *argument = printer->argument;
	printer->argument = argument ? argument->next : NULL;
	return argument ? argument : &missing;
}

// A width or precision, or -1.
static int take_count(struct printer *printer, struct psym_text *format)
{
	int64_t count = -1;
	if (trace_take(format, "*"))
		count = (int32_t)value_of(printer, take_argument(printer));
	while (format->pos < format->end && isdigit((uint8_t)*format->pos) && count <= WIDTH_LIMIT)
		count = (count < 0 ? 0 : count * 10) + *format->pos++ - '0';
	printer->eval->failed |= count > WIDTH_LIMIT;
	return count < 0 || count > WIDTH_LIMIT ? -1 : (int)count;
}

static struct conversion take_conversion(struct printer *printer, struct psym_text *format)
{
	struct conversion conversion = { .precision = -1, .size = 4 };
	for (; format->pos < format->end && *format->pos && strchr("-+ #0", *format->pos);
	     format->pos++)
		if (!strchr(conversion.flags, *format->pos))
			conversion.flags[strlen(conversion.flags)] = *format->pos;
	conversion.width = take_count(printer, format);
	if (trace_take(format, "."))
		conversion.precision = take_count(printer, format);
	if (trace_take(format, "ll") || trace_take(format, "L"))
		conversion.size = 8;
	else if (trace_take(format, "h"))
		conversion.size = trace_take(format, "h") ? 1 : 2;
	else if (trace_take(format, "l") || trace_take(format, "z") || trace_take(format, "Z") ||
		 trace_take(format, "t"))
		conversion.size = printer->eval->fields->long_size;
	return conversion;
}

// `format` starts after a percent sign.
static void print_conversion(struct printer *printer, struct psym_text *format)
{
	struct psym_buf *out = printer->out;
	struct conversion conversion = take_conversion(printer, format);
	char letter = format->pos < format->end ? *format->pos++ : 0;
	const struct psym_expr *argument = take_argument(printer);
	size_t start = out->size;
	if (letter && strchr("diuxXo", letter)) {
		print_integer(printer, argument, &conversion, letter);
	} else if (letter == 'c') {
		char c = (char)value_of(printer, argument);
		buf_bytes(out, &c, c != 0);
	} else if (letter == 's') {
		print_string(printer, argument);
		if (conversion.precision >= 0)
			out->size = min_u64(out->size, start + (size_t)conversion.precision);
	} else if (letter == 'p') {
		struct psym_text letters = { format->pos, format->pos };
		while (letters.end < format->end && isalnum((uint8_t)*letters.end))
			format->pos = ++letters.end;
		print_pointer(printer, argument, letters, &conversion.width);
	} else {
		printer->eval->failed = true;
	}
	if (conversion.width > 0 && strchr(conversion.flags, '-'))
		psym_buf_align_left(out, start, (size_t)conversion.width);
	else if (conversion.width > 0)
		psym_buf_align_right(out, start, (size_t)conversion.width);
}

void psym_printk(struct psym_buf *out, struct psym_eval *eval, const struct psym_expr *format,
		 const struct psym_printk_kernel *kernel)
{
	struct printer printer = { out, eval, kernel, format->next };
	struct psym_text rest = text_of(format->string);
	size_t start = out->size;
	while (rest.pos < rest.end && !eval->failed) {
		const char *percent = memchr(rest.pos, '%', text_length(rest)) ?: rest.end;
		buf_bytes(out, rest.pos, (size_t)(percent - rest.pos));
		rest.pos = percent;
		if (trace_take(&rest, "%%"))
			buf_char(out, '%');
		else if (trace_take(&rest, "%"))
			print_conversion(&printer, &rest);
		eval->failed |= out->size - start > TEXT_LIMIT;
	}
}
