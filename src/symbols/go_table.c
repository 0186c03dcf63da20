// Decodes Go's function records, whose layout is that of `_func` in the runtime's runtime2.go.
//
//	functions:  (text offset, record offset) ..., sorted, and then the records
//	record:     name, frame sizes, files, lines, ...   offsets in `names` and `pc_values`
//	            further pc values                      one of them indexes the inlined calls
//	            function data                          one of them is the array of those calls
#include "symbols/go_table.h"

#include "base/cursor.h"

enum { PAIR_SIZE = 8 };

// Offsets in a record. Go 1.20 put a word before the last four bytes.
enum {
	RECORD_NAME = 4,
	RECORD_FRAME_SIZES = 16,
	RECORD_FILES = 20,
	RECORD_LINES = 24,
	RECORD_PC_VALUE_COUNT = 28,
	RECORD_UNIT = 32,
	RECORD_SIZE_1_18 = 40,
	RECORD_SIZE_1_20 = 44,
	FLAGS_FROM_END = 3,
	DATA_COUNT_FROM_END = 1,
};

enum { PC_VALUE_INLINED_CALL = 2, DATA_INLINED_CALLS = 3 };

static size_t record_size(const struct psym_go_table *table)
{
	return table->since_1_20 ? RECORD_SIZE_1_20 : RECORD_SIZE_1_18;
}

// 0 outside `bytes`.
static uint32_t word_at(const struct psym_go_table *table, struct psym_span bytes, uint64_t offset)
{
	struct psym_cursor cur = cursor_at(bytes, offset, table->swap);
	return cursor_u32(&cur);
}

// A value that changes along a function is a series of pairs: by how much it changes, in zigzag
// form, and for how many instructions it then holds.
struct value_run {
	struct psym_cursor cur;
	uint32_t value;
	uint64_t end; // of the run, from the function's start
};

static struct value_run first_run(const struct psym_go_table *table, uint32_t offset)
{
	struct psym_span values = offset ? table->pc_values : (struct psym_span){ 0 };
	return (struct value_run){ cursor_at(values, offset, false), UINT32_MAX };
}

static bool next_run(const struct psym_go_table *table, struct value_run *run)
{
	uint32_t change = (uint32_t)cursor_uleb(&run->cur);
	if (!change && run->end)
		return false;
	uint32_t length = (uint32_t)cursor_uleb(&run->cur);
	run->value += change & 1 ? ~(change >> 1) : change >> 1;
	run->end += (uint64_t)length * table->instruction_size;
	return !run->cur.failed && (length || change);
}

// -1 if the series at `offset` says nothing of the place `inside` the function.
static int32_t value_at(const struct psym_go_table *table, uint32_t offset, uint64_t inside)
{
	for (struct value_run run = first_run(table, offset); next_run(table, &run);)
		if (inside < run.end)
			return (int32_t)run.value;
	return -1;
}

// The next function's start includes padding, but the frame sizes end with the code.
static uint64_t code_size(const struct psym_go_table *table, struct psym_span record,
			  uint64_t limit)
{
	struct value_run run = first_run(table, word_at(table, record, RECORD_FRAME_SIZES));
	while (run.end < limit && next_run(table, &run))
		continue;
	return run.end ? min_u64(run.end, limit) : limit;
}

// NULL unless a name starts at `offset`.
static const char *name_at(const struct psym_go_table *table, uint32_t offset)
{
	const char *name = span_string(table->names, offset);
	return name && *name && (!offset || !name[-1]) ? name : NULL;
}

bool psym_go_function_by_index(const struct psym_go_table *table, size_t index,
			       struct psym_go_function *ret)
{
	uint32_t start = word_at(table, table->functions, index * PAIR_SIZE);
	uint32_t offset = word_at(table, table->functions, index * PAIR_SIZE + 4);
	uint32_t next = word_at(table, table->functions, (index + 1) * PAIR_SIZE);
	struct psym_span record =
		span_slice(table->functions, offset, table->functions.size - offset);
	const char *name = name_at(table, word_at(table, record, RECORD_NAME));
	if (record.size < record_size(table) || word_at(table, record, 0) != start ||
	    next <= start || !name)
		return false;
	for (size_t i = 0; i < table->text_count; i++) {
		const struct psym_go_text *text = &table->texts[i];
		if (start < text->start_offset || start >= text->end_offset)
			continue;
		ret->start = text->elf_addr + (start - text->start_offset);
		ret->end = ret->start + code_size(table, record, next - start);
		ret->name = name;
		ret->flags = record.data[record_size(table) - FLAGS_FROM_END];
		ret->record = record;
		return ret->end > ret->start;
	}
	return false;
}

static bool text_offset_of(const struct psym_go_table *table, uint64_t elf_addr, uint64_t *ret)
{
	for (size_t i = 0; i < table->text_count; i++) {
		const struct psym_go_text *text = &table->texts[i];
		*ret = elf_addr - text->elf_addr + text->start_offset;
		if (*ret >= text->start_offset && *ret < text->end_offset)
			return true;
	}
	return false;
}

bool psym_go_function_at(const struct psym_go_table *table, uint64_t elf_addr,
			 struct psym_go_function *ret)
{
	uint64_t offset;
	if (!text_offset_of(table, elf_addr, &offset))
		return false;
	size_t low = 0;
	for (size_t high = table->function_count; low < high;) {
		size_t middle = low + (high - low) / 2;
		if (word_at(table, table->functions, middle * PAIR_SIZE) <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low && psym_go_function_by_index(table, low - 1, ret) && elf_addr >= ret->start &&
	       elf_addr < ret->end;
}

bool psym_go_frame_size(const struct psym_go_table *table, const struct psym_go_function *function,
			uint64_t elf_addr, uint32_t *ret)
{
	int32_t size = value_at(table, word_at(table, function->record, RECORD_FRAME_SIZES),
				elf_addr - function->start);
	*ret = (uint32_t)size;
	return size >= 0;
}

static struct psym_go_position position_at(const struct psym_go_table *table,
					   struct psym_span record, uint64_t inside)
{
	int32_t file = value_at(table, word_at(table, record, RECORD_FILES), inside);
	int32_t line = value_at(table, word_at(table, record, RECORD_LINES), inside);
	uint64_t slot = (uint64_t)word_at(table, record, RECORD_UNIT) + (uint32_t)file;
	if (file < 0 || line < 0 || slot >= table->unit_files.size / 4)
		return (struct psym_go_position){ 0 };
	return (struct psym_go_position){
		.file = span_string(table->files, word_at(table, table->unit_files, slot * 4)),
		.line = (uint32_t)line,
	};
}

// The index of the call that was inlined at a place, or -1.
static int32_t inlined_call_at(const struct psym_go_table *table, struct psym_span record,
			       uint64_t inside)
{
	if (word_at(table, record, RECORD_PC_VALUE_COUNT) <= PC_VALUE_INLINED_CALL)
		return -1;
	uint64_t slot = record_size(table) + 4 * (size_t)PC_VALUE_INLINED_CALL;
	return value_at(table, word_at(table, record, slot), inside);
}

// Gives the callee's name, and a place in the function whose own position is that of the call.
static bool read_inlined_call(const struct psym_go_table *table, struct psym_span record,
			      uint32_t index, const char **ret_name, uint64_t *ret_inside)
{
	if (record.data[record_size(table) - DATA_COUNT_FROM_END] <= DATA_INLINED_CALLS)
		return false;
	uint64_t slot =
		(uint64_t)word_at(table, record, RECORD_PC_VALUE_COUNT) + DATA_INLINED_CALLS;
	uint64_t calls = word_at(table, record, record_size(table) + 4 * slot);
	uint64_t call_size = table->since_1_20 ? 16 : 20, name_field = table->since_1_20 ? 4 : 12;
	struct psym_cursor cur = cursor_at(table->function_data,
					   calls + index * call_size + name_field, table->swap);
	*ret_name = name_at(table, cursor_u32(&cur));
	*ret_inside = cursor_u32(&cur);
	return !cur.failed && *ret_name;
}

size_t psym_go_positions(const struct psym_go_table *table, const struct psym_go_function *function,
			 uint64_t elf_addr, struct psym_go_position *positions, size_t max)
{
	uint64_t inside = elf_addr - function->start;
	int32_t callee = INT32_MAX;
	for (size_t count = 0; count < max && inside < function->end - function->start;) {
		struct psym_go_position *position = &positions[count++];
		*position = position_at(table, function->record, inside);
		int32_t call = inlined_call_at(table, function->record, inside);
		if (call < 0) {
			position->function = function->name;
			return count;
		}
		// A call is listed after the one that holds it.
		if (call >= callee || !read_inlined_call(table, function->record, (uint32_t)call,
							 &position->function, &inside))
			break;
		callee = call;
	}
	return 0;
}
