// Adds up PERF_RECORD_READ, which comes once for each CPU's counter when a thread exits.
#include "output/report/thread_counts.h"

#include "base/escape.h"

enum { ID_COLUMNS = 2, MOST_CELLS = 1 << 24 };

void psym_thread_counts_free(struct psym_thread_counts *self)
{
	psym_intern_free(&self->threads);
	psym_intern_free(&self->events);
	psym_table_free(&self->cells);
	vector_free(&self->values);
}

bool psym_thread_counts_add(void *context, const struct psym_record *record)
{
	struct psym_thread_counts *self = context;
	const struct psym_event *event = record->event;
	if (record->type != PERF_RECORD_READ || !event)
		return true;
	struct psym_cursor cur = record_body(self->header, record);
	int32_t ids[ID_COLUMNS];
	ids[0] = (int32_t)cursor_u32(&cur);
	ids[1] = (int32_t)cursor_u32(&cur);
	// A group's counts follow their number and times.
	if (event->read_format & PERF_FORMAT_GROUP) {
		uint64_t format = event->read_format;
		uint64_t times = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) +
				 !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
		uint64_t each = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);
		cursor_skip(&cur, 8 * (1 + times + each * (event->index - event->leader)));
	}
	uint64_t value = cursor_u64(&cur);
	if (cur.failed)
		return true;
	uint32_t thread = psym_intern(&self->threads, ids, sizeof(ids));
	uint32_t column = psym_intern(&self->events, &event->index, sizeof(event->index));
	if (thread == PSYM_NO_ID || column == PSYM_NO_ID)
		return false;
	uint64_t key = (uint64_t)thread << 32 | column, cell = table_number(&self->cells, key);
	if (!cell)
		return vector_push(&self->values, value) &&
		       psym_table_set_number(&self->cells, key, self->values.count);
	self->values.data[cell - 1] = add_saturated(self->values.data[cell - 1], value);
	return true;
}

// Row 0 is the headings.
static void print_cell(const struct psym_thread_counts *self, struct psym_buf *out, size_t row,
		       size_t column)
{
	if (column < ID_COLUMNS && !row) {
		buf_string(out, column ? "TID" : "PID");
	} else if (column < ID_COLUMNS) {
		psym_buf_signed(out,
				(int32_t)load_u32(
					self->threads.items.data[row - 1].data + 4 * column, false),
				0);
	} else if (!row) {
		uint32_t index = load_u32(self->events.items.data[column - ID_COLUMNS].data, false);
		psym_escape_text(out, self->header->events.data[index]->name);
	} else {
		uint64_t cell = table_number(&self->cells,
					     (uint64_t)(row - 1) << 32 | (column - ID_COLUMNS));
		psym_buf_unsigned(out, cell ? self->values.data[cell - 1] : 0, 0);
	}
}

struct psym_error *psym_thread_counts_print(const struct psym_thread_counts *self,
					    struct psym_buf *out)
{
	size_t rows = 1 + self->threads.items.count,
	       columns = ID_COLUMNS + self->events.items.count;
	if (rows * columns > MOST_CELLS)
		return psym_errorf(PSYM_ERROR_LIMIT,
				   "%s: -T: the table would have more than %d cells",
				   self->header->path, MOST_CELLS);
	AUTO_FREE size_t *widths = calloc(columns, sizeof(*widths));
	if (!widths)
		return psym_out_of_memory();
	for (size_t row = 0, start = out->size; row < rows; row++) {
		for (size_t column = 0; column < columns; column++) {
			print_cell(self, out, row, column);
			widths[column] = max_u64(widths[column], out->size - start);
			out->size = start;
		}
	}
	for (size_t row = 0; row < rows; row++) {
		for (size_t column = 0; column < columns; column++) {
			buf_string(out, row || column ? "  " : "# ");
			size_t start = out->size;
			print_cell(self, out, row, column);
			psym_buf_align_right(out, start, widths[column]);
		}
		buf_char(out, '\n');
	}
	return NULL;
}
