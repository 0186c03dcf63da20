// The program in the demo's recording: it invents a text, counts its words and ranks them.
// It stands without a C library, so that the demo holds nothing but our own code.
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define STEP __attribute__((noipa)) static
#define INLINED __attribute__((always_inline)) static inline

enum { TEXT_SIZE = 1 << 18, SLOTS = 1 << 16, ROUNDS = 120 };

struct word {
	const char *text;
	uint32_t length, count;
};

static char text[TEXT_SIZE];
static struct word table[SLOTS], spare[SLOTS];

INLINED uint32_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return (uint32_t)(*state >> 33);
}

STEP void invent_text(uint64_t seed)
{
	for (size_t i = 0; i < TEXT_SIZE; i++)
		text[i] = "eetao  inshr"[next_random(&seed) % 12];
}

INLINED uint32_t hash_word(struct word word)
{
	uint32_t hash = 2166136261;
	for (uint32_t i = 0; i < word.length; i++)
		hash = (hash ^ (uint8_t)word.text[i]) * 16777619;
	return hash;
}

STEP int compare_text(const struct word *a, const struct word *b)
{
	for (uint32_t i = 0; i < a->length && i < b->length; i++)
		if (a->text[i] != b->text[i])
			return a->text[i] - b->text[i];
	return (int)a->length - (int)b->length;
}

STEP void add_word(struct word word)
{
	uint32_t slot = hash_word(word) % SLOTS;
	while (table[slot].count && compare_text(&table[slot], &word) != 0)
		slot = (slot + 1) % SLOTS;
	word.count = table[slot].count + 1;
	table[slot] = word;
}

STEP void count_words(void)
{
	for (size_t slot = 0; slot < SLOTS; slot++)
		table[slot].count = 0;
	for (uint32_t start = 0, end = 0; end < TEXT_SIZE; end++) {
		if (text[end] != ' ')
			continue;
		add_word((struct word){ text + start, end - start, 0 });
		start = end + 1;
	}
}

INLINED bool ranks_higher(const struct word *a, const struct word *b)
{
	return a->count != b->count ? a->count > b->count : compare_text(a, b) < 0;
}

STEP void merge(const struct word *from, struct word *to, size_t half, size_t count)
{
	for (size_t left = 0, right = half; left < half || right < count;)
		if (right == count || (left < half && ranks_higher(&from[left], &from[right])))
			*to++ = from[left++];
		else
			*to++ = from[right++];
}

STEP uint32_t rank_words(void)
{
	size_t count = 0;
	for (size_t slot = 0; slot < SLOTS; slot++)
		if (table[slot].count)
			table[count++] = table[slot];
	struct word *from = table, *to = spare;
	for (size_t run = 1; run < count; run *= 2) {
		for (size_t at = 0, left = count; at < count; at += 2 * run, left -= 2 * run)
			merge(from + at, to + at, left < run ? left : run,
			      left < 2 * run ? left : 2 * run);
		struct word *merged = to;
		to = from;
		from = merged;
	}
	return from->count;
}

int main(void)
{
	uint32_t commonest = 0;
	for (uint64_t round = 0; round < ROUNDS; round++) {
		invent_text(round);
		count_words();
		commonest += rank_words();
	}
	return !commonest;
}

// x86-64: calls main(), and passes its result to exit_group().
__asm__(".text; .globl _start; .type _start, @function; _start: .cfi_startproc; .cfi_undefined rip;"
	"call main; mov %eax, %edi; mov $231, %eax; syscall; .cfi_endproc; .size _start, . - _start");
