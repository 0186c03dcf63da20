// Reads jitdumps, as tools/perf/Documentation/jitdump-specification.txt in Linux describes them,
// and undoes the known faults of their writers.
#include "symbols/jitdump.h"

#include <inttypes.h>
#include <limits.h>

#include "base/sort.h"

enum { MAGIC = 0x4a695444, HEADER_SIZE = 40, RECORD_HEADER_SIZE = 16, FLAG_CYCLES = 1 };
enum { RECORD_LOAD, RECORD_MOVE, RECORD_LINES, RECORD_CLOSE, RECORD_UNWINDING };

// V8 fills the header's padding with this.
#define V8_MARK 0xdeadbeef
// V8 and LLVM add to each line's address the size of the ELF header that `perf inject` once wrote.
enum { LINE_BIAS = 0x40 };

static struct psym_cursor dump_cursor(const struct psym_jitdump *dump, struct psym_span bytes)
{
	return cursor_of(bytes, dump->big_endian != HOST_IS_BIG_ENDIAN);
}

// The body of the record at `cur`, which passes over it.
static struct psym_cursor next_record(struct psym_cursor *cur, uint32_t *ret_type,
				      uint64_t *ret_time)
{
	*ret_type = cursor_u32(cur);
	uint64_t size = cursor_u32(cur);
	*ret_time = cursor_u64(cur);
	return cursor_sub(cur, size - RECORD_HEADER_SIZE);
}

// No header states the bias, and LLVM's has no mark, so the functions' first lines must show it.
// With the bias none lies in its function's first 64 bytes, and LLVM's lie right after those.
static void look_for_bias(struct psym_jitdump *dump, const struct psym_jit_load *load)
{
	struct psym_cursor cur = dump_cursor(dump, load->line_entries);
	if (!cursor_u64(&cur))
		return;
	uint64_t offset = cursor_u64(&cur) - load->addr;
	dump->has_early_line |= offset < LINE_BIAS;
	dump->has_biased_line |= offset == LINE_BIAS ||
				 (offset >= load->size && offset - LINE_BIAS < load->size);
}

static uint64_t line_bias(const struct psym_jitdump *dump)
{
	return !dump->has_early_line && (dump->from_v8 || dump->has_biased_line) ? LINE_BIAS : 0;
}

// Each read_*() returns false without memory, and leaves `body` failed if it is damaged.

static bool read_line_record(struct psym_jitdump *dump, struct psym_cursor *body)
{
	uint64_t addr = cursor_u64(body);
	struct psym_span entries = cursor_span(body, cursor_left(body)); // after their count
	if (body->failed)
		return true;
	const void *kept = psym_arena_copy(&dump->table.names, &entries, sizeof(entries));
	return kept && psym_table_set_pointer(&dump->line_records, addr, kept);
}

// The record holds an .eh_frame, and then an .eh_frame_hdr, which is of no use for one function.
static void read_unwinding(struct psym_jitdump *dump, struct psym_cursor *body)
{
	uint64_t size = cursor_u64(body), header_size = cursor_u64(body);
	cursor_skip(body, 8); // how much of it is in memory
	dump->next_eh_frame = span_slice(cursor_span(body, size), 0, size - header_size);
}

static bool read_load(struct psym_jitdump *dump, struct psym_cursor *body, uint64_t time)
{
	enum { MAX_PADDING = 7 };
	cursor_skip(body, 16); // pid, tid, and the address once more
	struct psym_jit_load load = { .addr = cursor_u64(body) };
	load.size = cursor_u64(body);
	uint64_t number = cursor_u64(body);
	load.name = cursor_string(body);
	load.eh_frame = dump->next_eh_frame;
	dump->next_eh_frame = (struct psym_span){ 0 };
	// .NET can be told to leave out the code.
	if (cursor_left(body) >= load.size || cursor_left(body) > MAX_PADDING)
		load.code = cursor_span(body, load.size);
	if (body->failed || !load.size || load.size > UINT64_MAX - load.addr)
		return true;
	const struct psym_span *lines = table_pointer(&dump->line_records, load.addr);
	if (lines) {
		load.line_entries = *lines;
		psym_table_remove(&dump->line_records, load.addr);
		look_for_bias(dump, &load);
	}
	struct psym_jit_load *kept = psym_arena_copy(&dump->table.names, &load, sizeof(load));
	struct psym_jit_event event = { time, load.addr, (uint32_t)dump->loads.count };
	return kept && vector_push(&dump->loads, kept) && vector_push(&dump->events, event) &&
	       psym_table_set_number(&dump->load_numbers, number, dump->loads.count);
}

static bool read_move(struct psym_jitdump *dump, struct psym_cursor *body, uint64_t time)
{
	cursor_skip(body, 16);
	uint64_t from = cursor_u64(body), to = cursor_u64(body);
	cursor_skip(body, 8); // the size, which a move does not change
	uint64_t found = table_number(&dump->load_numbers, cursor_u64(body));
	if (body->failed || !found)
		return true;
	uint32_t load = (uint32_t)(found - 1);
	if (dump->loads.data[load]->size > UINT64_MAX - max_u64(from, to))
		return true;
	return vector_push(&dump->events, (struct psym_jit_event){ time, from, load, true }) &&
	       vector_push(&dump->events, (struct psym_jit_event){ time, to, load, false });
}

static bool read_record(struct psym_jitdump *dump, uint32_t type, struct psym_cursor *body,
			uint64_t time)
{
	switch (type) {
	case RECORD_LOAD:
		return read_load(dump, body, time);
	case RECORD_MOVE:
		return read_move(dump, body, time);
	case RECORD_LINES:
		return read_line_record(dump, body);
	case RECORD_UNWINDING:
		read_unwinding(dump, body);
		return true;
	default:
		return true;
	}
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

size_t psym_jitdump_whole_size(const struct psym_jitdump *dump, struct psym_span bytes)
{
	struct psym_cursor cur = dump_cursor(dump, bytes);
	if (!dump->has_header) {
		cur.swap = false;
		if (!read_header(&(struct psym_jitdump){ 0 }, &cur))
			return 0;
	}
	for (;;) {
		size_t size = bytes.size - cursor_left(&cur);
		uint32_t type;
		uint64_t time;
		if (next_record(&cur, &type, &time).failed)
			return size;
	}
}

struct psym_error *psym_jitdump_add(struct psym_jitdump *dump, struct psym_span bytes,
				    const char *path, const struct psym_diag *diag)
{
	struct psym_cursor cur = dump->has_header ? dump_cursor(dump, bytes) :
						    cursor_of(bytes, false);
	if (!dump->has_header && !(dump->has_header = read_header(dump, &cur)))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: not a jitdump, or cut within its header",
				   path);
	dump->diag = diag;
	dump->size += bytes.size;
	while (cursor_left(&cur)) {
		uint64_t offset = dump->size - cursor_left(&cur), time;
		uint32_t type;
		struct psym_cursor body = next_record(&cur, &type, &time);
		if (!read_record(dump, type, &body, time))
			return psym_out_of_memory();
		if (dump->events.count > PSYM_MAX_JIT_ENTRIES)
			return psym_errorf(PSYM_ERROR_LIMIT, "%s: more than %d entries", path,
					   PSYM_MAX_JIT_ENTRIES);
		if (body.failed && !dump->warned)
			psym_warn(diag,
				  "%s: the record at offset %" PRIu64
				  " is cut or damaged; the intact ones are used",
				  path, offset);
		dump->warned |= body.failed;
	}
	return NULL;
}

bool psym_jitdump_index(struct psym_jitdump *dump, bool timed)
{
	struct psym_jit_table *table = &dump->table;
	size_t first = table->entries.count, count = dump->events.count - first;
	if (!count)
		return true;
	struct psym_jit_event *events = dump->events.data;
	if (!psym_sort_by_key(events + first, count, sizeof(*events)) ||
	    !vector_reserve(&table->entries, count))
		return false;
	for (struct psym_jit_event *event = events + first; count--; event++) {
		// Threads may write out of order, across the end of what was read before.
		if (event > events)
			event->time = max_u64(event->time, event[-1].time);
		const struct psym_jit_load *load = dump->loads.data[event->load];
		table->entries.data[table->entries.count++] = (struct psym_jit_entry){
			.start = event->start,
			.end = event->start + (event->leaves && !timed ? 0 : load->size),
			.name = event->leaves ? NULL : load->name,
		};
	}
	return psym_jit_table_index(table);
}

void psym_jitdump_free(struct psym_jitdump *dump)
{
	vector_for_each(load, &dump->loads) {
		vector_free(&(*load)->lines);
		free((*load)->own_file);
	}
	vector_free(&dump->loads);
	vector_free(&dump->events);
	psym_table_free(&dump->load_numbers);
	psym_table_free(&dump->line_records);
	psym_jit_table_free(&dump->table);
}

// Where the text before `end` ends without a final ":123".
static const char *before_number(const char *text, const char *end)
{
	const char *colon = memrchr(text, ':', (size_t)(end - text));
	return colon && colon + 1 + strspn(colon + 1, "0123456789") == end ? colon : end;
}

// V8 names a function "JS:*name FILE:line:column", or in Node 18 without the column. False without
// memory.
static bool find_own_file(struct psym_jit_load *load)
{
	const char *name = load->name;
	const char *end = before_number(name, before_number(name, name + strlen(name)));
	const char *space = memmem(name, (size_t)(end - name), " /", 2);
	if (!space)
		space = memrchr(name, ' ', (size_t)(end - name));
	return !*end || !space || (load->own_file = strndup(space + 1, (size_t)(end - space - 1)));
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

static bool read_lines(const struct psym_jitdump *dump, struct psym_jit_load *load)
{
	struct psym_cursor cur = dump_cursor(dump, load->line_entries);
	if (dump->from_v8 && cursor_left(&cur) && !find_own_file(load))
		return false;
	const char *file = NULL;
	for (uint64_t left = cursor_u64(&cur); left; left--) {
		uint64_t offset = cursor_u64(&cur) - load->addr - line_bias(dump);
		uint32_t line = cursor_u32(&cur), discriminator = cursor_u32(&cur);
		const char *name = read_file_name(&cur, load->own_file);
		if (cur.failed)
			break;
		if (strcmp(name, "\xff") != 0) // that stands for the name before
			file = *name ? name : NULL;
		struct psym_jit_line row = { offset, file, line > INT32_MAX ? 0 : line,
					     dump->from_v8 ? discriminator : 0 };
		if (offset < load->size && !vector_push(&load->lines, row))
			return false;
	}
	return psym_sort_by_key(load->lines.data, load->lines.count, sizeof(*load->lines.data));
}

const struct psym_jit_line *psym_jitdump_line_at(const struct psym_jitdump *dump,
						 struct psym_jit_load *load, uint64_t offset)
{
	if (once_begin(&load->lines_once)) {
		if (!read_lines(dump, load)) {
			vector_free(&load->lines);
			psym_note_out_of_memory(dump->diag);
		}
		once_end(&load->lines_once);
	}
	size_t count = count_keys_up_to(load->lines.data, load->lines.count,
					sizeof(*load->lines.data), offset);
	return count ? &load->lines.data[count - 1] : NULL;
}
