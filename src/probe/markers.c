// Reads the notes of SDT markers, and their arguments in each assembler's syntax.
#include "probe/markers.h"

#include <ctype.h>
#include <inttypes.h>

#include "base/cursor.h"
#include "probe/registers.h"

enum { NOTE_MARKER = 3, MAX_OPERAND = 256 };

// A note says where .stapsdt.base was when it was linked, in case the file has been moved since.
static bool add_marker(const struct psym_elf *elf, struct psym_span note, struct psym_markers *ret)
{
	const struct psym_section *base = psym_elf_section(elf, ".stapsdt.base");
	struct psym_cursor cur = cursor_of(note, elf->swap);
	struct psym_marker marker = { .elf_addr = cursor_uint(&cur, elf->word_size) };
	uint64_t linked_base = cursor_uint(&cur, elf->word_size);
	uint64_t shift = base && linked_base ? base->elf_addr - linked_base : 0;
	marker.semaphore = cursor_uint(&cur, elf->word_size);
	marker.provider = cursor_string(&cur);
	marker.name = cursor_string(&cur);
	marker.arguments = cursor_string(&cur);
	marker.elf_addr += shift;
	marker.semaphore += marker.semaphore ? shift : 0;
	return cur.failed || vector_push(&ret->items, marker);
}

bool psym_markers_load(const struct psym_elf *elf, struct psym_markers *ret)
{
	struct psym_span notes = psym_elf_section_data(elf, psym_elf_section(elf, ".note.stapsdt"));
	for (struct psym_cursor cur = cursor_of(notes, elf->swap); cursor_left(&cur);) {
		uint32_t name_size = cursor_u32(&cur), size = cursor_u32(&cur);
		uint32_t type = cursor_u32(&cur);
		const char *owner = span_string(cursor_span(&cur, (name_size + 3ULL) & ~3ULL), 0);
		struct psym_span note = cursor_span(&cur, size);
		cursor_skip(&cur, min_u64(-size & 3, cursor_left(&cur)));
		if (type == NOTE_MARKER && owner && strcmp(owner, "stapsdt") == 0 &&
		    !add_marker(elf, note, ret))
			return false;
	}
	return true;
}

// %rax, %eax, %ax and %al are all %ax to the kernel, and %r8d is %r8. It cannot read %ah.
static const char *x86_register(const struct psym_probe_registers *registers, const char *name)
{
	size_t length = strlen(name);
	bool numbered = name[0] == 'r' && isdigit((unsigned char)name[1]);
	char plain[8] = "%";
	if (length < 2 || length > 4)
		return NULL;
	if (numbered)
		memcpy(plain + 1, name, 1 + strspn(name + 1, "0123456789"));
	else
		memcpy(plain + 1, name + (length == 3 && strchr("re", name[0])), 2);
	if (!numbered && plain[2] == 'l')
		plain[2] = 'x';
	if (registers->machine == EM_386 && strcmp(plain, "%sp") == 0)
		return "$stack";
	for (size_t i = 0; i < PSYM_PROBE_REGISTERS; i++)
		if (registers->names[i] && strcmp(registers->names[i], plain) == 0)
			return registers->names[i];
	return NULL;
}

// The kernel's name for a register as the assembler writes it, or NULL.
static const char *find_register(const struct psym_probe_registers *registers, const char *name)
{
	name += *name == '%';
	if (registers->machine == EM_X86_64 || registers->machine == EM_386)
		return x86_register(registers, name);
	for (size_t i = 0; i < PSYM_PROBE_REGISTERS; i++)
		if (registers->names[i] && strcmp(registers->names[i] + 1, name) == 0)
			return registers->names[i];
	// PowerPC writes a bare number.
	const char *digits = name + (*name && strchr("rxw", *name));
	bool is_numbered = digits > name ? registers->machine != EM_RISCV :
					   registers->machine == EM_PPC64;
	char *end;
	uint64_t number = strtoull(digits, &end, 10);
	return is_numbered && end > digits && !*end ? probe_register_name(registers, number) : NULL;
}

static bool parse_number(const char *text, int64_t *ret)
{
	char *end;
	text += strspn(text, " #$");
	*ret = strtoll(text, &end, 0);
	return end > text && !*end;
}

// "SYMBOL", "SYMBOL+8" or "8+SYMBOL", as x86 writes it before "(%rip)".
static struct psym_value_location parse_symbolic(struct psym_probe_strings *strings, char *text)
{
	struct psym_value_location location = { PSYM_IN_MEMORY, PSYM_BASE_SYMBOL };
	char *plus = strchr(text, '+');
	if (plus) {
		*plus++ = '\0';
		if (parse_number(text, &location.offset))
			text = plus;
		else if (!parse_number(plus, &location.offset))
			return (struct psym_value_location){ PSYM_NOWHERE };
	}
	location.base = psym_probe_format(strings, "%s", text);
	return location;
}

// "OFFSET(REGISTER)", or on ARM "[REGISTER, OFFSET]". The offset may be left out.
static struct psym_value_location parse_memory(const struct psym_probe_registers *registers,
					       struct psym_probe_strings *strings, char *operand)
{
	char *open = strpbrk(operand, "(["), *base = open + 1, *offset = operand;
	bool in_brackets = *open == '[';
	*open = '\0';
	base[strcspn(base, ")]")] = '\0';
	if (in_brackets && strchr(base, ',')) {
		offset = strchr(base, ',');
		*offset++ = '\0';
	}
	if (strcmp(base, "%rip") == 0)
		return parse_symbolic(strings, offset);
	struct psym_value_location location = { PSYM_IN_MEMORY, PSYM_BASE_FETCH,
						find_register(registers, base) };
	if (!location.base || strchr(base, ',') ||
	    (*offset && !parse_number(offset, &location.offset)))
		location.kind = PSYM_NOWHERE;
	return location;
}

static struct psym_value_location parse_operand(const struct psym_probe_registers *registers,
						struct psym_probe_strings *strings, char *operand)
{
	if (strpbrk(operand, "(["))
		return parse_memory(registers, strings, operand);
	struct psym_value_location location = { PSYM_IS_VALUE, PSYM_BASE_FETCH,
						find_register(registers, operand) };
	int64_t constant;
	// On PowerPC a constant is told from a register by an "i" before it.
	if (!location.base && parse_number(operand + (*operand == 'i'), &constant))
		location.base = psym_probe_format(strings, "\\%" PRId64, constant);
	return location.base ? location : (struct psym_value_location){ PSYM_NOWHERE };
}

bool psym_marker_next_argument(const char **arguments, uint16_t machine,
			       struct psym_probe_strings *strings, struct psym_marker_argument *ret)
{
	const char *start = *arguments + strspn(*arguments, " "), *end = start;
	while (*end && (*end != ' ' || end[-1] == ','))
		end++;
	*arguments = end;
	*ret = (struct psym_marker_argument){ 0 };
	const struct psym_probe_registers *registers = psym_probe_registers_of(machine);
	char text[MAX_OPERAND];
	if (start == end || !registers || end - start >= MAX_OPERAND)
		return start < end;
	*(char *)mempcpy(text, start, (size_t)(end - start)) = '\0';
	// The size in bytes comes first, and is negative for a signed number.
	char *at = strchr(text, '@');
	long size = at ? strtol(text, NULL, 10) : registers->word_size;
	if (size < -8 || size > 8 || __builtin_popcountl((unsigned long)labs(size)) != 1)
		return true;
	ret->type = psym_probe_format(strings, "%c%ld", size < 0 ? 's' : 'u', 8 * labs(size));
	ret->location = parse_operand(registers, strings, at ? at + 1 : text);
	return true;
}
