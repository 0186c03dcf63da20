// Parses the forms in which the kernel prints places, releases and code.
#include "output/decode/log_line.h"

#include <elf.h>

static const char *find(struct psym_text text, const char *word)
{
	return memmem(text.pos, text_length(text), word, strlen(word));
}

// Moves `text` to what follows the first `word`.
static bool skip_past(struct psym_text *text, const char *word)
{
	const char *found = find(*text, word);
	if (found)
		text->pos = found + strlen(word);
	return found;
}

static bool take(struct psym_text *text, const char *word)
{
	size_t length = strlen(word);
	if (text_length(*text) < length || memcmp(text->pos, word, length) != 0)
		return false;
	text->pos += length;
	return true;
}

static bool is_digit(char c)
{
	return c >= '0' && c <= '9';
}

static bool is_in_name(char c)
{
	return is_digit(c) || (unsigned int)((c | 0x20) - 'a') < 26 || c == '_' || c == '.' ||
	       c == '$';
}

static struct psym_text take_hex_digits(struct psym_text *text)
{
	struct psym_text digits = { text->pos, text->pos };
	while (digits.end < text->end && hex_digit(*digits.end) >= 0)
		digits.end++;
	text->pos = digits.end;
	return digits;
}

static bool read_build_id(struct psym_text digits, struct psym_build_id *ret)
{
	char text[PSYM_BUILD_ID_TEXT] = "";
	if (text_length(digits) != sizeof(text) - 1)
		return false;
	memcpy(text, digits.pos, sizeof(text) - 1);
	return psym_build_id_parse(text, ret);
}

// " [ext4]" or " [ext4 BUILD_ID]"
static void take_module(struct psym_text *text, struct psym_log_place *place)
{
	struct psym_text rest = *text;
	text_skip_blanks(&rest);
	if (!take(&rest, "["))
		return;
	struct psym_text name = { rest.pos, rest.pos };
	while (name.end < rest.end && is_in_name(*name.end) && *name.end != '.')
		name.end++;
	rest.pos = name.end;
	struct psym_build_id id = { 0 };
	if (!text_length(name) ||
	    (take(&rest, " ") && !read_build_id(take_hex_digits(&rest), &id)) || !take(&rest, "]"))
		return;
	place->module = name;
	place->module_id = id;
	*text = rest;
}

// The name that ends at `end`. `dmesg --color` may put an escape sequence right before it.
static struct psym_text name_before(const char *from, const char *end)
{
	struct psym_text name = { end, end };
	while (name.pos > from && is_in_name(name.pos[-1]))
		name.pos--;
	if (name.pos < end && is_digit(*name.pos)) {
		const char *last = memchr(name.pos, 'm', text_length(name));
		bool colored = last && name.pos > from &&
			       (name.pos[-1] == '[' || name.pos[-1] == ';');
		name.pos = colored ? last + 1 : end;
	}
	return name;
}

static const struct {
	const char *label;
	uint16_t machine;
} counters[] = {
	{ "RIP: ", EM_X86_64 },	 { "EIP: ", EM_386 },	{ "pc : ", EM_AARCH64 },
	{ "PC is at ", EM_ARM }, { "NIP [", EM_PPC64 }, { "epc : ", EM_RISCV },
	{ "PSW : ", EM_S390 },
};

uint16_t psym_log_machine(struct psym_text line)
{
	// 32-bit ARM also prints "pc : [<c0123456>]", and "epc" ends like "pc".
	uint16_t machine = EM_NONE;
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++)
		if (find(line, counters[i].label))
			machine = counters[i].machine;
	return machine == EM_AARCH64 && find(line, "pc : [<") ? EM_ARM : machine;
}

static bool is_interrupted(struct psym_text before, struct psym_text after)
{
	text_skip_blanks(&after);
	return psym_log_machine(before) != EM_NONE || find(before, "WARNING: ") ||
	       find(before, "idling at ") || take(&after, "(P)");
}

bool psym_log_next_place(struct psym_text line, const char *from, struct psym_log_place *ret)
{
	for (struct psym_text rest = { from, line.end }; skip_past(&rest, "+0x"); from = rest.pos) {
		*ret = (struct psym_log_place){
			.function = name_before(from, rest.pos - strlen("+0x")),
			.module = { rest.pos, rest.pos },
		};
		if (!text_length(ret->function) ||
		    !text_to_hex(take_hex_digits(&rest), &ret->offset) ||
		    (take(&rest, "/0x") && !text_to_hex(take_hex_digits(&rest), &ret->size)))
			continue;
		take_module(&rest, ret);
		ret->whole = (struct psym_text){ ret->function.pos, rest.pos };
		ret->interrupted = is_interrupted((struct psym_text){ from, ret->whole.pos }, rest);
		return true;
	}
	return false;
}

// "6.12.117+deb13-amd64"
static bool is_release(struct psym_text word)
{
	const char *dot = memchr(word.pos, '.', text_length(word));
	uint64_t major;
	return dot && dot + 1 < word.end && is_digit(dot[1]) && text_length(word) <= 64 &&
	       text_to_decimal((struct psym_text){ word.pos, dot }, &major);
}

bool psym_log_kernel(struct psym_text line, struct psym_log_kernel *ret)
{
	bool banner = skip_past(&line, "Linux version ");
	if (!banner && !(skip_past(&line, "Comm: ") &&
			 (skip_past(&line, " Not tainted ") || skip_past(&line, " Tainted: "))))
		return false;
	// The letters of taints come first.
	do
		*ret = (struct psym_log_kernel){ text_field(&line) };
	while (!banner && text_length(line) && !is_release(ret->release));
	while (!banner && text_length(line))
		read_build_id(text_field(&line), &ret->id);
	return is_release(ret->release);
}

bool psym_log_code(struct psym_text line, struct psym_log_code *ret)
{
	if (!skip_past(&line, "Code: "))
		return false;
	*ret = (struct psym_log_code){ .fault = SIZE_MAX, .start = line.pos - strlen("Code: ") };
	for (text_skip_blanks(&line); text_length(line) && ret->count < ARRAY_SIZE(ret->units);) {
		struct psym_text word = text_field(&line);
		bool round = take(&word, "("), marked = round || take(&word, "<");
		struct psym_text digits = take_hex_digits(&word);
		size_t size = text_length(digits) / 2;
		uint64_t value;
		if ((marked && !take(&word, round ? ")" : ">")) || text_length(word) ||
		    text_length(digits) % 2 || (size != 1 && size != 2 && size != 4) ||
		    (ret->count && size != ret->unit_size) || !text_to_hex(digits, &value))
			break;
		if (marked) {
			ret->fault = ret->count;
			ret->in_parentheses = round;
		}
		ret->unit_size = (unsigned int)size;
		ret->units[ret->count++] = (uint32_t)value;
	}
	return ret->fault < ret->count;
}
