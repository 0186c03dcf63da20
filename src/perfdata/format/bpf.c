// Reads a stored bpf_prog_info, its lines, and the strings of a BTF.
#include "perfdata/format/bpf.h"

// Where the members of bpf_prog_info lie. perf stores offsets in place of pointers.
enum {
	INFO_ID = 4,
	INFO_TAG = 8,
	INFO_CODE_SIZE = 16,
	INFO_CODE = 24,
	INFO_NAME = 64,
	INFO_FUNCTION_COUNT = 104,
	INFO_ADDRESSES = 112,
	INFO_SIZES = 120,
	INFO_BTF_ID = 128,
	INFO_LINE_COUNT = 148,
	INFO_LINES = 152,
	INFO_LINE_ADDRESSES = 160,
	INFO_LINE_ADDRESS_COUNT = 168,
	INFO_LINE_SIZE = 172,
	INFO_LINE_ADDRESS_SIZE = 176,
	INFO_TAGS = 184,
};

// The same for bpf_line_info, whose last member has the column in its low bits.
enum { LINE_FILE = 4, LINE_TEXT = 8, LINE_NUMBER = 12, LINE_SIZE = 16, COLUMN_BITS = 10 };

enum { TAG_SIZE = 8, NAME_SIZE = 16, BTF_MAGIC_NUMBER = 0xeb9f };

struct stored_info {
	struct psym_cursor info;
	uint64_t arrays;
	struct psym_span data;
};

static uint64_t member(const struct stored_info *stored, size_t offset, unsigned int size)
{
	struct psym_cursor cur = stored->info;
	cursor_skip(&cur, offset);
	return cursor_uint(&cur, size);
}

static struct psym_span array(const struct stored_info *stored, enum psym_bpf_array which,
			      size_t pointer, uint64_t size)
{
	return stored->arrays >> which & 1 ?
		       span_slice(stored->data, member(stored, pointer, 8), size) :
		       (struct psym_span){ 0 };
}

static struct psym_bpf_lines read_lines(const struct stored_info *stored)
{
	uint64_t count = member(stored, INFO_LINE_COUNT, 4),
		 size = member(stored, INFO_LINE_SIZE, 4);
	struct psym_span entries = array(stored, PSYM_BPF_LINE_INFO, INFO_LINES, count * size);
	struct psym_span addresses =
		array(stored, PSYM_BPF_LINE_ADDRESSES, INFO_LINE_ADDRESSES, count * 8);
	bool sound = entries.size && addresses.size && size >= LINE_SIZE &&
		     member(stored, INFO_LINE_ADDRESS_COUNT, 4) == count &&
		     member(stored, INFO_LINE_ADDRESS_SIZE, 4) == 8;
	return (struct psym_bpf_lines){ (uint32_t)member(stored, INFO_BTF_ID, 4),
					sound ? (uint32_t)count : 0,
					(uint32_t)size,
					entries.data,
					addresses.data,
					stored->info.swap };
}

struct psym_bpf_program psym_feature_bpf_program(struct psym_cursor *cur)
{
	uint32_t info_size = cursor_u32(cur), data_size = cursor_u32(cur);
	struct stored_info stored = { .arrays = cursor_u64(cur) };
	struct psym_span bytes = cursor_span(cur, info_size);
	stored.info = cursor_of(bytes, cur->swap);
	stored.data = cursor_span(cur, data_size);
	uint64_t count = member(&stored, INFO_FUNCTION_COUNT, 4);
	struct psym_bpf_program program = {
		.id = (uint32_t)member(&stored, INFO_ID, 4),
		.name = span_slice(bytes, INFO_NAME, NAME_SIZE),
		.tag = span_slice(bytes, INFO_TAG, TAG_SIZE),
		.code = array(&stored, PSYM_BPF_CODE, INFO_CODE,
			      member(&stored, INFO_CODE_SIZE, 4)),
		.addresses = array(&stored, PSYM_BPF_ADDRESSES, INFO_ADDRESSES, count * 8),
		.sizes = array(&stored, PSYM_BPF_SIZES, INFO_SIZES, count * 4),
		.tags = array(&stored, PSYM_BPF_TAGS, INFO_TAGS, count * TAG_SIZE),
		.lines = read_lines(&stored),
	};
	if (program.addresses.size && program.sizes.size && program.tag.size)
		program.function_count = (uint32_t)count;
	return program;
}

static uint64_t line_address(const struct psym_bpf_lines *lines, size_t index)
{
	return load_u64(lines->addresses + index * 8, lines->swap);
}

// The lines are in the order of the functions, so each takes its own from the front of `rest`.
static struct psym_bpf_lines take_lines(struct psym_bpf_lines *rest, uint64_t addr, uint64_t size)
{
	struct psym_bpf_lines own = *rest;
	own.count = 0;
	while (own.count < rest->count && line_address(rest, own.count) - addr < size)
		own.count++;
	if (own.count) {
		rest->count -= own.count;
		rest->entries += (size_t)own.count * own.entry_size;
		rest->addresses += (size_t)own.count * 8;
	}
	return own;
}

bool psym_bpf_each_image(const struct psym_bpf_program *program,
			 bool (*visit)(void *context, const struct psym_bpf_image *image),
			 void *context)
{
	struct psym_cursor code = cursor_of(program->code, false);
	struct psym_bpf_lines lines = program->lines;
	for (size_t i = 0; i < program->function_count; i++) {
		uint32_t size = load_u32(program->sizes.data + i * 4, lines.swap);
		struct psym_bpf_image image = {
			.addr = load_u64(program->addresses.data + i * 8, lines.swap),
			.code = cursor_span(&code, size),
			.program_id = program->id,
		};
		image.lines = take_lines(&lines, image.addr, size);
		memcpy(image.tag,
		       program->tags.size ? program->tags.data + i * TAG_SIZE : program->tag.data,
		       TAG_SIZE);
		memcpy(image.program_tag, program->tag.data, TAG_SIZE);
		if (!code.failed && !visit(context, &image))
			return false;
	}
	return true;
}

struct psym_span psym_feature_btf(struct psym_cursor cur, uint32_t id)
{
	for (uint32_t left = cursor_u32(&cur); left && !cur.failed; left--) {
		uint32_t stored_id = cursor_u32(&cur);
		struct psym_span btf = cursor_span(&cur, cursor_u32(&cur));
		if (stored_id == id)
			return btf;
	}
	return (struct psym_span){ 0 };
}

static struct psym_span btf_strings(struct psym_span btf, bool swap)
{
	struct psym_cursor cur = cursor_of(btf, swap);
	uint16_t magic = cursor_u16(&cur);
	cursor_skip(&cur, 2); // the version and flags
	uint64_t header_size = cursor_u32(&cur);
	cursor_skip(&cur, 8); // the place of the types
	uint32_t offset = cursor_u32(&cur), size = cursor_u32(&cur);
	return magic == BTF_MAGIC_NUMBER ? span_slice(btf, header_size + offset, size) :
					   (struct psym_span){ 0 };
}

bool psym_bpf_line(const struct psym_bpf_lines *lines, struct psym_span btf, size_t index,
		   struct psym_bpf_line *ret)
{
	const uint8_t *entry = lines->entries + index * lines->entry_size;
	struct psym_span strings = btf_strings(btf, lines->swap);
	uint32_t number = load_u32(entry + LINE_NUMBER, lines->swap);
	const char *text = span_string(strings, load_u32(entry + LINE_TEXT, lines->swap));
	*ret = (struct psym_bpf_line){
		span_string(strings, load_u32(entry + LINE_FILE, lines->swap)),
		text && *text ? text : NULL, number >> COLUMN_BITS, number % (1 << COLUMN_BITS)
	};
	return ret->file && *ret->file && ret->line;
}

bool psym_bpf_line_at(const struct psym_bpf_lines *lines, struct psym_span btf, uint64_t addr,
		      struct psym_bpf_line *ret)
{
	size_t count = 0;
	for (size_t high = lines->count; count < high;) {
		size_t middle = count + (high - count) / 2;
		if (line_address(lines, middle) <= addr)
			count = middle + 1;
		else
			high = middle;
	}
	return count && psym_bpf_line(lines, btf, count - 1, ret);
}
