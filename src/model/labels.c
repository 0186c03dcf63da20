#include "model/labels.h"

#include <stdarg.h>
#include <stdio.h>

#include "base/escape.h"

// A key is one byte that puts names before addresses, the text and a NUL, and then whatever keeps
// labels of the same text apart.
static struct psym_buf *begin(struct psym_labels *labels, bool nameless)
{
	labels->key.size = 0;
	buf_char(&labels->key, (char)nameless);
	return &labels->key;
}

static void add_field(struct psym_buf *key, const char *text)
{
	buf_char(key, 0);
	buf_string(key, text);
}

// Most significant byte first, so that keys sort as their numbers do.
static void add_number(struct psym_buf *key, uint64_t number)
{
	uint64_t big_endian = htobe64(number);
	buf_char(key, 0);
	buf_bytes(key, &big_endian, sizeof(big_endian));
}

static struct psym_span escape(struct psym_labels *labels, const char *text)
{
	size_t size = strlen(text);
	struct psym_buf *escaped = &labels->escaped;
	escaped->size = 0;
	psym_escape_bytes(escaped, text, size);
	labels->failed |= escaped->failed;
	if (escaped->size == size)
		return (struct psym_span){ (const uint8_t *)text, size };
	const uint8_t *copy = psym_arena_copy(&labels->keys.arena, escaped->data, escaped->size);
	labels->failed |= !copy;
	return (struct psym_span){ copy, copy ? escaped->size : 0 };
}

static uint32_t finish(struct psym_labels *labels, struct psym_label label)
{
	struct psym_buf *key = &labels->key;
	const char marks[] = { 0, label.mode, (char)label.inlined, (char)label.uncertain };
	buf_bytes(key, marks, sizeof(marks));
	bool has_room = !key->failed && vector_reserve(&labels->items, 1);
	uint32_t id = has_room ? psym_intern(&labels->keys, key->data, key->size) : PSYM_NO_ID;
	if (id == PSYM_NO_ID) {
		labels->failed = true;
		return 0;
	}
	if (id == labels->items.count) {
		const char *stored = (const char *)labels->keys.items.data[id].data;
		label.nameless = stored[0];
		label.text = stored + 1;
		label.shown = escape(labels, label.text);
		labels->items.data[labels->items.count++] = label;
	}
	return id;
}

struct qualified_name {
	const char *object, *function;
};

static struct qualified_name qualify(const struct psym_profile *profile,
				     const struct psym_profile_function *function)
{
	return (struct qualified_name){ function_object(profile, function)->short_name,
					function->name };
}

// As in perf, two functions of one name in one object are told apart by their addresses. But
// another recording may be of another build, where they have moved. So with several inputs an
// address counts only for a name that one of the inputs has at two.
static bool find_namesakes(struct psym_labels *labels)
{
	const struct psym_profile *profile = labels->profile;
	CLEANUP(psym_intern_free) struct psym_intern seen = { 0 };
	AUTO_VECTOR(uint64_t) starts = { 0 };
	vector_for_each(function, &profile->functions) {
		if (!function->start)
			continue;
		const struct {
			struct qualified_name name;
			uintptr_t input;
		} key = { qualify(profile, function), function_object(profile, function)->input };
		uint32_t id = psym_intern(&seen, &key, sizeof(key));
		if (id == PSYM_NO_ID ||
		    (id >= starts.count && !vector_push(&starts, function->start)))
			return false;
		if (starts.data[id] != function->start &&
		    psym_intern(&labels->namesakes, &key.name, sizeof(key.name)) == PSYM_NO_ID)
			return false;
	}
	return true;
}

static bool needs_address(const struct psym_labels *labels,
			  const struct psym_profile_function *function)
{
	struct qualified_name name = qualify(labels->profile, function);
	return labels->profile->inputs.count <= 1 ||
	       psym_intern_find(&labels->namesakes, &name, sizeof(name)) != PSYM_NO_ID;
}

bool psym_labels_init(struct psym_labels *labels, const struct psym_profile *profile,
		      bool full_paths)
{
	*labels = (struct psym_labels){ profile, full_paths };
	psym_label_text(labels, "");
	return !labels->failed && (profile->inputs.count <= 1 || find_namesakes(labels));
}

void psym_labels_free(struct psym_labels *labels)
{
	vector_free(&labels->items);
	psym_intern_free(&labels->keys);
	psym_buf_free(&labels->key);
	psym_buf_free(&labels->escaped);
	psym_intern_free(&labels->namesakes);
}

uint32_t psym_label_text(struct psym_labels *labels, const char *text)
{
	buf_string(begin(labels, false), text);
	return finish(labels, (struct psym_label){ 0 });
}

uint32_t psym_label_format(struct psym_labels *labels, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int size = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (size < 0) {
		labels->failed = true;
		return 0;
	}
	uint32_t id = psym_label_text(labels, text);
	free(text);
	return id;
}

static const struct psym_profile_function *function_of(const struct psym_labels *labels,
						       const struct psym_code_point *point)
{
	return &labels->profile->functions.data[point->function];
}

static const char *dso_name(const struct psym_labels *labels, const struct psym_code_point *point)
{
	const struct psym_profile_function *function = function_of(labels, point);
	return function->object == PSYM_NO_OBJECT ?
		       PSYM_UNKNOWN :
		       function_object(labels->profile, function)->short_name;
}

uint32_t psym_label_dso(struct psym_labels *labels, const struct psym_code_point *point)
{
	return psym_label_text(labels, dso_name(labels, point));
}

// Ends a label whose text names the point's function.
static uint32_t finish_function(struct psym_labels *labels, const struct psym_code_point *point)
{
	const struct psym_profile_function *function = function_of(labels, point);
	add_field(&labels->key, dso_name(labels, point));
	if (function_has_name(function))
		add_number(&labels->key, needs_address(labels, function) ? function->start : 0);
	else if (function_has_bounds(function)) // in another build, another function is there
		add_field(&labels->key, function_object(labels->profile, function)->build);
	return finish(labels, (struct psym_label){
				      .function = point->function,
				      .mode = point->mode,
				      .inlined = function->kind == PSYM_FUNCTION_INLINED,
				      .uncertain = function->name_status == PSYM_NAMED_UNCERTAIN,
			      });
}

uint32_t psym_label_symbol(struct psym_labels *labels, const struct psym_code_point *point)
{
	const struct psym_profile_function *function = function_of(labels, point);
	bool by_address = !function_has_bounds(function) && labels->profile->options.unnamed_addrs;
	struct psym_buf *key = begin(labels, by_address);
	if (by_address) {
		char digits[16];
		for (unsigned int i = 0; i < sizeof(digits); i++)
			digits[i] = "0123456789abcdef"[point->site->addr >> (60 - 4 * i) & 15];
		buf_string(key, point->site->addr ? "0x" : "");
		buf_bytes(key, digits, sizeof(digits));
	} else {
		buf_string(key, function->name);
	}
	return finish_function(labels, point);
}

uint32_t psym_label_symoff(struct psym_labels *labels, const struct psym_code_point *point)
{
	const struct psym_profile_function *function = function_of(labels, point);
	if (!function_has_name(function) || function->kind >= PSYM_FUNCTION_INLINED)
		return psym_label_symbol(labels, point);
	struct psym_buf *key = begin(labels, false);
	buf_string(key, function->name);
	buf_string(key, "+0x");
	psym_buf_hex(key, point->site->offset - function->start, 0);
	return finish_function(labels, point);
}

static const char *file_name(const struct psym_labels *labels, const struct psym_profile_site *site)
{
	return labels->full_paths ? site->file : base_name(site->file);
}

// "file:line", or else the most that is known.
static void spell_position(struct psym_labels *labels, const struct psym_code_point *point)
{
	const struct psym_profile *profile = labels->profile;
	const struct psym_profile_site *site = point->site;
	const struct psym_profile_function *real =
		site_function(profile, site->depth ? real_site(profile, site->caller) : site);
	struct psym_buf *key = &labels->key;
	if (site->file) {
		buf_string(key, file_name(labels, site));
		buf_char(key, ':');
		psym_buf_unsigned(key, site->line, 0);
	} else if (function_has_name(real)) {
		buf_string(key, real->name);
		buf_char(key, '+');
		psym_buf_unsigned(key, site->offset - real->start, 0);
	} else if (real->object != PSYM_NO_OBJECT) {
		buf_string(key, dso_name(labels, point));
		buf_char(key, '[');
		psym_buf_hex(key, site->addr, 0);
		buf_char(key, ']');
	} else {
		buf_string(key, "??:0");
	}
}

uint32_t psym_label_srcline(struct psym_labels *labels, const struct psym_code_point *point)
{
	begin(labels, false);
	spell_position(labels, point);
	bool uncertain = function_of(labels, point)->name_status == PSYM_NAMED_UNCERTAIN;
	return finish(labels, (struct psym_label){ .uncertain = uncertain });
}

// As wide as its heading, so that the order of the text is that of the numbers.
uint32_t psym_label_symbol_size(struct psym_labels *labels, const struct psym_code_point *point)
{
	uint64_t size = labels->profile->functions.data[point->function].size;
	if (!size)
		return psym_label_text(labels, "    unknown");
	return psym_label_format(labels, "%11llu", (unsigned long long)size);
}

uint32_t psym_label_srcfile(struct psym_labels *labels, const struct psym_code_point *point)
{
	return psym_label_text(labels, point->site->file ? file_name(labels, point->site) : "");
}

uint32_t psym_label_position(struct psym_labels *labels, const struct psym_code_point *point,
			     bool by_address)
{
	const struct psym_profile_function *function = function_of(labels, point);
	if (!function_has_name(function))
		return psym_label_symbol(labels, point);
	struct psym_buf *key = begin(labels, false);
	buf_string(key, function->name);
	buf_char(key, ' ');
	spell_position(labels, point);
	if (by_address)
		add_number(key, point->site->offset);
	return finish_function(labels, point);
}

int psym_labels_compare(const struct psym_labels *labels, uint32_t a, uint32_t b)
{
	if (a == b)
		return 0;
	struct psym_span left = labels->keys.items.data[a], right = labels->keys.items.data[b];
	int order = memcmp(left.data, right.data, min_u64(left.size, right.size));
	return order ? order : compare_u64(left.size, right.size);
}
