// Searches the sorted table of .eh_frame_hdr, in the one encoding that linkers write.
#include "symbols/function_bounds.h"

#include "base/cursor.h"

static uint64_t add_offset(uint64_t base, uint32_t offset)
{
	return base + (uint64_t)(int64_t)(int32_t)offset;
}

// Of the function at `start` whose entry is at `entry_addr`. 0 unless it has the usual encoding.
static uint64_t unwind_entry_size(const struct psym_elf *elf, uint64_t entry_addr, uint64_t start)
{
	enum { START_FIELD = 8 };
	struct psym_cursor cur =
		cursor_at(psym_elf_bytes_at(elf, entry_addr), START_FIELD, elf->swap);
	return add_offset(entry_addr + START_FIELD, cursor_u32(&cur)) == start ? cursor_u32(&cur) :
										 0;
}

struct psym_function_bounds psym_function_bounds_at(const struct psym_elf *elf, uint64_t elf_addr)
{
	// Version 1, a 4-byte pointer, a 4-byte count, and pairs of offsets from this header.
	static const uint8_t usual_header[] = { 1, 0x1b, 0x03, 0x3b };
	struct psym_function_bounds bounds = { .next_start = UINT64_MAX };
	struct psym_section *section = elf ? psym_elf_section(elf, ".eh_frame_hdr") : NULL;
	if (!section)
		return bounds;
	struct psym_cursor cur = cursor_of(psym_elf_section_data(elf, section), elf->swap);
	const uint8_t *header = cursor_take(&cur, 8);
	struct psym_span pairs = cursor_array(&cur, cursor_u32(&cur), 8);
	if (cur.failed || memcmp(header, usual_header, sizeof(usual_header)) != 0)
		return bounds;
	for (size_t low = 0, high = pairs.size / 8; low < high;) {
		size_t middle = low + (high - low) / 2;
		const uint8_t *pair = pairs.data + middle * 8;
		uint64_t start = add_offset(section->elf_addr, load_u32(pair, elf->swap));
		if (start == elf_addr)
			bounds.size = unwind_entry_size(
				elf, add_offset(section->elf_addr, load_u32(pair + 4, elf->swap)),
				start);
		if (start > elf_addr) {
			bounds.next_start = start;
			high = middle;
		} else {
			low = middle + 1;
		}
	}
	return bounds;
}
