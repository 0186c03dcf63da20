#include "symbols/jitdump.h"

#include <limits.h>

#include "base/sort.h"
#include "base/table.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_CYCLES = 1 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES };

// V8 fills the header's padding with this.
#define V8_MARK 0xdeadbeef
// V8 and LLVM add to each line's address the size of the ELF header that `perf inject` once wrote.
enum { LINE_BIAS = 0x40 };

struct parser {
	struct psym_jitdump *dump;
	struct psym_span bytes;
	struct psym_table loads; // from the JIT's own number to the index in dump->loads, plus one
	struct psym_table lines; // from an address to the record with the lines of its next load
	bool swap;
};

// The body of the record at `cur`, which passes over it.
static struct psym_cursor next_record(struct psym_cursor *cur, uint32_t *ret_type,
				      uint64_t *ret_time)
{
	*ret_type = cursor_u32(cur);
	uint64_t size = cursor_u32(cur);
	*ret_time = cursor_u64(cur);
	return cursor_sub(cur, size - RECORD_HEADER_SIZE);
}

static struct psym_span take_line_entries(struct parser *parser, uint64_t addr)
{
	uint64_t offset = table_number(&parser->lines, addr), time;
	if (!offset)
		return (struct psym_span){ 0 };
	psym_table_remove(&parser->lines, addr);
	uint32_t type;
	struct psym_cursor cur = cursor_at(parser->bytes, offset, parser->swap);
	struct psym_cursor body = next_record(&cur, &type, &time);
	cursor_skip(&body, 8); // the address; their count is kept with them
	return cursor_span(&body, cursor_left(&body));
}

// Each read_*() returns false without memory, and leaves `body` failed if it is damaged.

static bool read_load(struct parser *parser, struct psym_cursor *body, uint64_t time)
{
	struct psym_jitdump *dump = parser->dump;
	cursor_skip(body, 16); // pid, tid, and the address once more
	struct psym_jit_load load = { .addr = cursor_u64(body) };
	uint64_t size = cursor_u64(body), number = cursor_u64(body);
	load.name = cursor_string(body);
	load.code = cursor_span(body, size);
	if (body->failed || !size || size > UINT64_MAX - load.addr)
		return true;
	load.offset = (uint64_t)(load.code.data - parser->bytes.data);
	load.line_entries = take_line_entries(parser, load.addr);
	struct psym_jit_event event = { time, load.addr, (uint32_t)dump->loads.count };
	return vector_push(&dump->loads, load) && vector_push(&dump->events, event) &&
	       psym_table_set_number(&parser->loads, number, dump->loads.count);
}

static bool read_move(struct parser *parser, struct psym_cursor *body, uint64_t time)
{
	struct psym_jitdump *dump = parser->dump;
	cursor_skip(body, 16);
	uint64_t from = cursor_u64(body), to = cursor_u64(body);
	cursor_skip(body, 8); // the size, which a move does not change
	uint64_t found = table_number(&parser->loads, cursor_u64(body));
	if (body->failed || !found)
		return true;
	uint32_t load = (uint32_t)(found - 1);
	if (dump->loads.data[load].code.size > UINT64_MAX - max_u64(from, to))
		return true;
	return vector_push(&dump->events, (struct psym_jit_event){ time, from, load, true }) &&
	       vector_push(&dump->events, (struct psym_jit_event){ time, to, load, false });
}

static bool read_records(struct parser *parser, struct psym_cursor *cur, uint64_t *ret_damage)
{
	while (cursor_left(cur)) {
		uint64_t offset = parser->bytes.size - cursor_left(cur), time;
		uint32_t type;
		struct psym_cursor body = next_record(cur, &type, &time);
		if ((type == RECORD_LOAD && !read_load(parser, &body, time)) ||
		    (type == RECORD_MOVE && !read_move(parser, &body, time)))
			return false;
		if (type == RECORD_LINES && !body.failed &&
		    !psym_table_set_number(&parser->lines, cursor_u64(&body), offset))
			return false;
		if (body.failed && !*ret_damage)
			*ret_damage = offset;
	}
	return true;
}

static bool read_header(struct psym_jitdump *dump, struct psym_cursor *cur)
{
	uint32_t magic = cursor_u32(cur);
	cur->swap = magic != MAGIC;
	if (cur->swap && magic != __builtin_bswap32(MAGIC))
		return false;
	dump->big_endian = cur->swap != HOST_IS_BIG_ENDIAN;
	cursor_skip(cur, 4); // the version: later ones only add to the format
	uint64_t size = cursor_u32(cur);
	dump->machine = (uint16_t)cursor_u32(cur);
	dump->from_v8 = cursor_u32(cur) == V8_MARK;
	cursor_skip(cur, 12); // pid and time
	dump->counts_cycles = cursor_u64(cur) & FLAG_CYCLES;
	cursor_skip(cur, size - HEADER_SIZE);
	return !cur->failed;
}

struct psym_error *psym_jitdump_read(struct psym_jitdump *dump, struct psym_span bytes,
				     const char *path, const struct psym_diag *diag)
{
	struct psym_cursor cur = cursor_of(bytes, false);
	if (!read_header(dump, &cur))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: not a jitdump, or cut within its header",
				   path);
	dump->diag = diag;
	struct parser parser = { dump, bytes, .swap = cur.swap };
	uint64_t damage = 0;
	bool done =
		read_records(&parser, &cur, &damage) &&
		psym_sort_by_key(dump->events.data, dump->events.count, sizeof(*dump->events.data));
	psym_table_free(&parser.loads);
	psym_table_free(&parser.lines);
	if (damage)
		psym_warn(
			diag,
			"%s: the record at offset %llu is cut or damaged; the intact ones are used",
			path, (unsigned long long)damage);
	return done ? NULL : psym_out_of_memory();
}

struct psym_error *psym_jitdump_index(struct psym_jitdump *dump, bool timed)
{
	if (!vector_reserve(&dump->table.entries, dump->events.count))
		return psym_out_of_memory();
	vector_for_each(event, &dump->events) {
		const struct psym_jit_load *load = &dump->loads.data[event->load];
		dump->table.entries.data[dump->table.entries.count++] = (struct psym_jit_entry){
			.start = event->start,
			.end = event->start + (event->leaves && !timed ? 0 : load->code.size),
			.name = event->leaves ? NULL : load->name,
		};
	}
	return psym_jit_table_index(&dump->table) ? NULL : psym_out_of_memory();
}

void psym_jitdump_free(struct psym_jitdump *dump)
{
	vector_free(&dump->loads);
	vector_free(&dump->events);
	vector_free(&dump->lines);
	psym_jit_table_free(&dump->table);
}

const struct psym_jit_load *psym_jitdump_load_at(const struct psym_jitdump *dump, uint64_t offset)
{
	size_t count = count_keys_up_to(dump->loads.data, dump->loads.count,
					sizeof(*dump->loads.data), offset);
	const struct psym_jit_load *load = count ? &dump->loads.data[count - 1] : NULL;
	return load && offset - load->offset < load->code.size ? load : NULL;
}

static struct psym_cursor line_cursor(const struct psym_jitdump *dump,
				      const struct psym_jit_load *load)
{
	return cursor_of(load->line_entries, dump->big_endian != HOST_IS_BIG_ENDIAN);
}

// No header states the bias, and LLVM's has no mark, so the functions' first lines must show it.
// With the bias none lies in its function's first 64 bytes, and LLVM's lie right after those.
static uint64_t line_bias(const struct psym_jitdump *dump)
{
	bool biased = dump->from_v8;
	for (size_t i = 0; i < dump->loads.count; i++) {
		const struct psym_jit_load *load = &dump->loads.data[i];
		struct psym_cursor cur = line_cursor(dump, load);
		if (!cursor_u64(&cur))
			continue;
		uint64_t distance = cursor_u64(&cur) - load->addr;
		if (distance < LINE_BIAS)
			return 0;
		biased |= distance == LINE_BIAS ||
			  (distance >= load->code.size && distance - LINE_BIAS < load->code.size);
	}
	return biased ? LINE_BIAS : 0;
}

// Where the text before `end` ends without a final ":123".
static const char *before_number(const char *text, const char *end)
{
	const char *colon = memrchr(text, ':', (size_t)(end - text));
	return colon && colon + 1 + strspn(colon + 1, "0123456789") == end ? colon : end;
}

// V8 names a function "JS:*name FILE:line:column", or in Node 18 without the column. NULL for any
// other shape.
static const char *file_in_name(struct psym_jitdump *dump, const char *name)
{
	const char *end = before_number(name, before_number(name, name + strlen(name)));
	if (!*end)
		return NULL;
	const char *space = memmem(name, (size_t)(end - name), " /", 2);
	if (!space)
		space = memrchr(name, ' ', (size_t)(end - name));
	if (!space)
		return NULL;
	const char *file =
		psym_arena_copy(&dump->table.names, space + 1, (size_t)(end - space - 1));
	if (!file)
		psym_note_out_of_memory(dump->diag);
	return file;
}

// Node 18 and 20 write a script's path after freeing it, so it starts with two of malloc's words.
// The first is a pointer, whose zeros would end the string early. `own` is the function's file.
static const char *read_file_name(struct psym_cursor *cur, const char *own)
{
	enum { POINTER = 8, OVERWRITTEN = 16 };
	bool is_short = cursor_left(cur) >= POINTER && memchr(cur->pos, 0, POINTER);
	size_t length = own && is_short ? strnlen(own, PATH_MAX) : 0,
	       lost = min_u64(length, OVERWRITTEN);
	if (!length || length >= cursor_left(cur) ||
	    memcmp(cur->pos + lost, own + lost, length - lost + 1) != 0)
		return cursor_string(cur);
	cursor_skip(cur, length + 1);
	return own;
}

static bool add_lines(struct psym_jitdump *dump, const struct psym_jit_load *load, uint64_t bias)
{
	struct psym_cursor cur = line_cursor(dump, load);
	const char *file = NULL;
	const char *own = dump->from_v8 && cursor_left(&cur) ? file_in_name(dump, load->name) :
							       NULL;
	for (uint64_t left = cursor_u64(&cur); left; left--) {
		uint64_t distance = cursor_u64(&cur) - load->addr - bias;
		uint32_t line = cursor_u32(&cur), discriminator = cursor_u32(&cur);
		const char *name = read_file_name(&cur, own);
		if (cur.failed)
			break;
		if (strcmp(name, "\xff") != 0) // that stands for the name before
			file = *name ? name : NULL;
		struct psym_jit_line row = { load->offset + distance, file,
					     line > INT32_MAX ? 0 : line,
					     dump->from_v8 ? discriminator : 0 };
		if (distance < load->code.size && !vector_push(&dump->lines, row))
			return false;
	}
	return true;
}

static bool read_lines(struct psym_jitdump *dump)
{
	uint64_t bias = line_bias(dump);
	vector_for_each(load, &dump->loads)
		if (!add_lines(dump, load, bias))
			return false;
	return psym_sort_by_key(dump->lines.data, dump->lines.count, sizeof(*dump->lines.data));
}

const struct psym_jit_line *psym_jitdump_line_at(struct psym_jitdump *dump, uint64_t offset)
{
	if (once_begin(&dump->lines_once)) {
		if (!read_lines(dump)) {
			vector_free(&dump->lines);
			psym_note_out_of_memory(dump->diag);
		}
		once_end(&dump->lines_once);
	}
	const struct psym_jit_load *load = psym_jitdump_load_at(dump, offset);
	size_t count = count_keys_up_to(dump->lines.data, dump->lines.count,
					sizeof(*dump->lines.data), offset);
	const struct psym_jit_line *row = count ? &dump->lines.data[count - 1] : NULL;
	return load && row && row->offset >= load->offset ? row : NULL;
}
