#include "views/script/frame_text.h"

enum { ADDRESS_DIGITS = 16 };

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

static size_t padded_size(size_t size)
{
	return (size + FRAME_TEXT_STEP - 1) & ~(size_t)(FRAME_TEXT_STEP - 1);
}

static void stamp(struct psym_frame_text *text, uint64_t addr, char padding)
{
	uint64_t digits[] = { hex_digits((uint32_t)(addr >> 32)), hex_digits((uint32_t)addr) };
	memset(digits, padding, (size_t)__builtin_clzll(addr | 1) / 4);
	const uint8_t *offsets = (const uint8_t *)text->bytes + padded_size(text->size);
	for (size_t i = 0; i < text->stamp_count; i++)
		memcpy(text->bytes + load_u32(offsets + i * sizeof(uint32_t), false), digits,
		       ADDRESS_DIGITS);
	text->addr = addr;
}

void psym_frame_texts_stamp(struct psym_frame_texts *texts)
{
	texts->scratch.failed |= !vector_push(&texts->stamps, (uint32_t)texts->scratch.size);
	psym_buf_fill(&texts->scratch, texts->padding, ADDRESS_DIGITS);
}

static NOINLINE struct psym_frame_text *make_text(struct psym_frame_texts *texts,
						  const struct psym_stack_entry *entry,
						  size_t index)
{
	if (index >= texts->by_entry.count) {
		size_t extra = index + 1 - texts->by_entry.count;
		if (!vector_reserve(&texts->by_entry, extra))
			return NULL;
		memset(texts->by_entry.data + texts->by_entry.count, 0,
		       extra * sizeof(*texts->by_entry.data));
		texts->by_entry.count += extra;
	}
	texts->scratch.size = texts->stamps.count = 0;
	texts->write(texts, entry);
	size_t size = texts->scratch.size, stamps_size = texts->stamps.count * sizeof(uint32_t);
	if (texts->scratch.failed || size > UINT32_MAX)
		return NULL;
	struct psym_frame_text *text =
		psym_arena_alloc(&texts->arena, sizeof(*text) + padded_size(size) + stamps_size);
	if (!text)
		return NULL;
	text->size = (uint32_t)size;
	text->stamp_count = (uint32_t)texts->stamps.count;
	memcpy(text->bytes, texts->scratch.data, size);
	memcpy(text->bytes + padded_size(size), texts->stamps.data, stamps_size);
	stamp(text, entry->addr, texts->padding);
	return texts->by_entry.data[index] = text;
}

void psym_frame_texts_print(struct psym_frame_texts *texts, const struct psym_stack_entry *entries,
			    size_t count, struct psym_buf *out)
{
	for (const struct psym_stack_entry *entry = entries; entry < entries + count; entry++) {
		size_t index = (size_t)entry->frame->id * 2 + entry->beyond;
		struct psym_frame_text *text =
			index < texts->by_entry.count ? texts->by_entry.data[index] : NULL;
		if (unlikely(!text) && !(text = make_text(texts, entry, index))) {
			out->failed = true;
			return;
		}
		if (text->addr != entry->addr)
			stamp(text, entry->addr, texts->padding);
		size_t size = text->size;
		char *to = buf_reserve(out, size + FRAME_TEXT_STEP);
		if (!to)
			return;
		for (size_t done = 0; done < size; done += FRAME_TEXT_STEP)
			memcpy(to + done, text->bytes + done, FRAME_TEXT_STEP);
		out->size += size;
	}
}

void psym_frame_texts_free(struct psym_frame_texts *texts)
{
	psym_buf_free(&texts->scratch);
	vector_free(&texts->stamps);
	vector_free(&texts->by_entry);
	psym_arena_free(&texts->arena);
}
