// Keeps frames' texts by id, and stamps addresses over their copies.
#include "output/script/frame_text.h"

#include <pthread.h>

#include "base/arena.h"

enum { ADDRESS_DIGITS = 16, CHUNK_SIZE = 1 << 14, CHUNKS = PSYM_MAX_FRAMES / CHUNK_SIZE };

struct text {
	const struct text *next; // of the same frame
	uintptr_t variant; // its style, plus the entry's `addr_bias`
	uint64_t addr;
	uint32_t size, stamp_count;
	char bytes[]; // then the uint32_t offset of each stamp, and room to read up to a whole step
};

struct chunk {
	_Atomic(const struct text *) texts[CHUNK_SIZE];
};

// Chunks never move, so only adding a text takes the lock.
struct psym_text_table {
	_Atomic(struct chunk *) chunks[CHUNKS];
	pthread_mutex_t lock;
	struct psym_arena arena; // chunks and texts
};

struct psym_text_table *psym_text_table_create(void)
{
	struct psym_text_table *table = calloc(1, sizeof(*table));
	if (table)
		pthread_mutex_init(&table->lock, NULL);
	return table;
}

void psym_text_table_destroy(struct psym_text_table *table)
{
	if (!table)
		return;
	psym_arena_free(&table->arena);
	pthread_mutex_destroy(&table->lock);
	free(table);
}

void psym_text_table_clear(struct psym_text_table *table)
{
	for (size_t i = 0; i < CHUNKS; i++)
		table->chunks[i] = NULL;
	psym_arena_free(&table->arena);
}

void psym_frame_texts_init(struct psym_frame_texts *texts, struct psym_text_table *table,
			   psym_frame_writer *write, const struct psym_frame_style *style,
			   char padding)
{
	*texts = (struct psym_frame_texts){ table, write, style, padding };
}

// The eight hexadecimal digits of `value`, in the order of memory.
static uint64_t hex_digits(uint32_t value)
{
	uint64_t nibbles = value;
	nibbles = (nibbles | nibbles << 16) & 0x0000ffff0000ffff;
	nibbles = (nibbles | nibbles << 8) & 0x00ff00ff00ff00ff;
	nibbles = (nibbles | nibbles << 4) & 0x0f0f0f0f0f0f0f0f;
	uint64_t letters = (nibbles + 0x0606060606060606) >> 4 & 0x0101010101010101;
	uint64_t digits = nibbles + 0x3030303030303030 + letters * ('a' - '0' - 10);
	return HOST_IS_BIG_ENDIAN ? digits : __builtin_bswap64(digits);
}

// A mask of the first `count` bytes in memory.
static uint64_t first_bytes(unsigned int count)
{
	if (count >= 8)
		return UINT64_MAX;
	return HOST_IS_BIG_ENDIAN ? ~(UINT64_MAX >> 8 * count) : ~(UINT64_MAX << 8 * count);
}

// `copy` is where the text's bytes are.
static void stamp(const struct text *text, char *copy, uint64_t addr, char padding)
{
	uint64_t digits[] = { hex_digits((uint32_t)(addr >> 32)), hex_digits((uint32_t)addr) };
	unsigned int blanks = (unsigned int)__builtin_clzll(addr | 1) / 4;
	if (padding == ' ') { // which differs from '0' in one bit
		digits[0] ^= first_bytes(blanks) & 0x1010101010101010;
		digits[1] ^= first_bytes(blanks > 8 ? blanks - 8 : 0) & 0x1010101010101010;
	}
	const uint8_t *offsets = (const uint8_t *)text->bytes + text->size;
	for (size_t i = 0; i < text->stamp_count; i++) {
		char *to = copy + load_u32(offsets + i * sizeof(uint32_t), false);
		memcpy(to, &digits[0], 8);
		memcpy(to + 8, &digits[1], 8);
	}
}

void psym_frame_texts_stamp(struct psym_frame_texts *texts)
{
	texts->scratch.failed |= !vector_push(&texts->stamps, (uint32_t)texts->scratch.size);
	psym_buf_fill(&texts->scratch, texts->padding, ADDRESS_DIGITS);
}

// Adds what is in texts->scratch. Call it with the table's lock held. NULL without memory.
static const struct text *add_text(struct psym_frame_texts *texts,
				   const struct psym_stack_entry *entry, uintptr_t variant)
{
	struct psym_text_table *table = texts->table;
	uint32_t id = entry->frame->id;
	if (!table->chunks[id / CHUNK_SIZE])
		table->chunks[id / CHUNK_SIZE] = arena_new(&table->arena, struct chunk);
	struct chunk *chunk = table->chunks[id / CHUNK_SIZE];
	size_t size = texts->scratch.size, stamps_size = texts->stamps.count * sizeof(uint32_t);
	size_t room = max_u64(size + stamps_size, size + -size % COPY_STEP);
	struct text *text = psym_arena_alloc(&table->arena, sizeof(*text) + room);
	if (!chunk || !text)
		return NULL;
	*text = (struct text){ chunk->texts[id % CHUNK_SIZE], variant, entry->addr, (uint32_t)size,
			       (uint32_t)texts->stamps.count };
	memcpy(mempcpy(text->bytes, texts->scratch.data, size), texts->stamps.data, stamps_size);
	stamp(text, text->bytes, entry->addr, texts->padding);
	chunk->texts[id % CHUNK_SIZE] = text;
	return text;
}

// Two workers may make the same text at once, which does no harm.
static NOINLINE const struct text *make_text(struct psym_frame_texts *texts,
					     const struct psym_stack_entry *entry,
					     uintptr_t variant)
{
	texts->scratch.size = texts->stamps.count = 0;
	texts->write(texts, entry);
	if (texts->scratch.failed || texts->scratch.size > UINT32_MAX)
		return NULL;
	pthread_mutex_lock(&texts->table->lock);
	const struct text *text = add_text(texts, entry, variant);
	pthread_mutex_unlock(&texts->table->lock);
	return text;
}

static inline const struct text *latest_text(const struct psym_text_table *table, uint32_t id)
{
	const struct chunk *chunk = table->chunks[id / CHUNK_SIZE];
	return likely(chunk) ? chunk->texts[id % CHUNK_SIZE] : NULL;
}

void psym_text_table_prefetch(const struct psym_text_table *table,
			      const struct psym_frame *const *frames, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const char *text = frames[i] ? (const char *)latest_text(table, frames[i]->id) :
					       NULL;
		if (text) {
			__builtin_prefetch(text);
			__builtin_prefetch(text + CACHE_LINE_SIZE);
			__builtin_prefetch(text + 2 * CACHE_LINE_SIZE);
		}
	}
}

static inline const struct text *text_of(struct psym_frame_texts *texts,
					 const struct psym_stack_entry *entry)
{
	uintptr_t variant = (uintptr_t)texts->style + entry->addr_bias;
	const struct text *text = latest_text(texts->table, entry->frame->id);
	while (likely(text) && unlikely(text->variant != variant))
		text = text->next;
	return likely(text) ? text : make_text(texts, entry, variant);
}

void psym_frame_texts_print(struct psym_frame_texts *texts, const struct psym_stack_entry *entries,
			    size_t count, struct psym_buf *out)
{
	for (const struct psym_stack_entry *entry = entries; entry < entries + count; entry++) {
		const struct text *text = text_of(texts, entry);
		char *to = text ? buf_reserve(out, (size_t)text->size + COPY_STEP) : NULL;
		if (unlikely(!to)) {
			out->failed = true;
			return;
		}
		buf_commit(out, copy_in_steps(to, text->bytes, text->size));
		if (text->addr != entry->addr)
			stamp(text, to, entry->addr, texts->padding);
	}
}

void psym_frame_texts_free(struct psym_frame_texts *texts)
{
	psym_buf_free(&texts->scratch);
	vector_free(&texts->stamps);
}
