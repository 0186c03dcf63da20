// Keeps a unit's rows sorted by address, and joins its files' paths.
#include "dwarf/lines.h"

#include <limits.h>

#include "dwarf/functions.h"
#include "dwarf/scopes.h"
#include "dwarf/unit.h"

struct sequence {
	size_t first_row, row_count;
	uint32_t twin; // the next with the same start, after folding of identical code; 0 if none
};

struct dw_lines {
	struct dw_line_program program;

	struct psym_once rows_once; // for the rest
	struct dw_rows rows;
	VECTOR(struct sequence) sequences;
	struct dw_range_map sequence_map;
};

static struct dw_lines *get_lines(struct dw_unit *unit)
{
	if (unit->file->skeleton)
		unit = unit->file->skeleton;
	if (once_begin(&unit->lines_once)) {
		unit->lines = calloc(1, sizeof(*unit->lines));
		if (check_memory(unit->file, unit->lines) &&
		    !psym_dw_line_program_read(&unit->lines->program, unit))
			psym_dw_lines_free(take_ptr(unit->lines));
		once_end(&unit->lines_once);
	}
	return unit->lines;
}

struct dw_line_program *psym_dw_line_program(struct dw_unit *unit)
{
	struct dw_lines *lines = get_lines(unit);
	return lines ? &lines->program : NULL;
}

static const struct dw_row *rows_of(const struct dw_lines *lines, const struct sequence *sequence)
{
	return &lines->rows.items.data[sequence->first_row];
}

static void link_twins(struct dw_lines *lines)
{
	for (uint32_t i = (uint32_t)lines->sequences.count; i--;) {
		struct sequence *sequence = &lines->sequences.data[i];
		const struct dw_row *rows = rows_of(lines, sequence);
		uint32_t found = range_map_find(&lines->sequence_map, rows->addr);
		struct sequence *first = found < i ? &lines->sequences.data[found] : NULL;
		if (first && rows_of(lines, first)->addr == rows->addr &&
		    rows_of(lines, first)[first->row_count].addr ==
			    rows[sequence->row_count].addr) {
			sequence->twin = first->twin;
			first->twin = i;
		}
	}
}

static void read_rows(struct dw_lines *lines)
{
	psym_dw_line_program_run(&lines->program, false, &lines->rows);
	const struct dw_row *rows = lines->rows.items.data;
	struct dw_range_list list = { 0 };
	for (size_t first = 0, i = 0; i < lines->rows.items.count; i++) {
		if (!rows[i].ends_sequence)
			continue;
		range_list_add(&list, rows[first].addr, rows[i].addr,
			       (uint32_t)lines->sequences.count);
		list.failed |=
			!vector_push(&lines->sequences, (struct sequence){ first, i - first });
		first = i + 1;
	}
	if (check_memory(lines->program.unit->file,
			 psym_dw_range_map_build(&lines->sequence_map, &list, DW_LOWEST_WINS)))
		link_twins(lines);
}

static struct dw_lines *get_rows(struct dw_unit *unit)
{
	struct dw_lines *lines = get_lines(unit);
	if (lines && once_begin(&lines->rows_once)) {
		read_rows(lines);
		once_end(&lines->rows_once);
	}
	return lines;
}

void psym_dw_line_ranges(struct dw_unit *unit, struct dw_range_list *list, uint32_t value)
{
	const struct dw_lines *lines = get_rows(unit);
	for (size_t i = 0; lines && i < lines->sequences.count; i++) {
		struct sequence sequence = lines->sequences.data[i];
		const struct dw_row *rows = &lines->rows.items.data[sequence.first_row];
		range_list_add(list, rows[0].addr, rows[sequence.row_count].addr, value);
	}
}

static const char *path_of(struct dw_unit *unit, uint64_t file)
{
	struct psym_position position = { 0 };
	psym_dw_set_file(unit, file, &position);
	return position.file;
}

// A definition states only what differs from its declaration.
bool psym_dw_definition_line(struct dw_unit *unit, uint64_t offset, struct dw_definition *ret)
{
	*ret = (struct dw_definition){ 0 };
	struct dw_die die;
	bool more = psym_dw_die_read(unit, offset, &die);
	for (int steps = 0; more && steps < DW_MAX_NAME_STEPS; steps++) {
		if (!ret->line)
			ret->line = (uint32_t)die_number(&die, SLOT_DECL_LINE);
		if (!ret->path && die_has(&die, SLOT_DECL_FILE)) {
			ret->unit = die.unit;
			ret->file = die_number(&die, SLOT_DECL_FILE);
			ret->path = path_of(ret->unit, ret->file);
		}
		if (ret->path && ret->line)
			return true;
		more = psym_dw_die_follow(&die);
	}
	return false;
}

// Of a sequence and its twins, the one of the function that psym_dw_call_at() finds. Nothing links
// the two, so it is the one with the first line from that function's definition on.
static const struct sequence *choose_twin(struct dw_unit *unit, const struct dw_lines *lines,
					  const struct sequence *sequence, uint64_t addr)
{
	enum { MAX_ROWS_SEEN = 1 << 16 };
	unit = psym_dw_full_unit(unit);
	struct dw_call *call = psym_dw_call_at(unit, addr);
	while (call && caller_of(call))
		call = caller_of(call);
	struct dw_definition definition;
	if (!call || !psym_dw_definition_line(unit, call->die_offset, &definition))
		return sequence;
	const struct sequence *best = sequence;
	uint32_t best_line = UINT32_MAX;
	for (size_t seen = 0;; sequence = &lines->sequences.data[sequence->twin]) {
		const struct dw_row *rows = rows_of(lines, sequence);
		for (size_t i = 0; i < sequence->row_count && seen < MAX_ROWS_SEEN; i++, seen++) {
			if (rows[i].line >= definition.line && rows[i].line < best_line &&
			    path_of(unit, rows[i].file) == definition.path) {
				best = sequence;
				best_line = rows[i].line;
			}
		}
		if (!sequence->twin || seen == MAX_ROWS_SEEN)
			return best;
	}
}

const struct dw_row *psym_dw_row_at(struct dw_unit *unit, uint64_t addr)
{
	const struct dw_lines *lines = get_rows(unit);
	uint32_t found = lines ? range_map_find(&lines->sequence_map, addr) : DW_NO_VALUE;
	if (found == DW_NO_VALUE)
		return NULL;
	const struct sequence *sequence = &lines->sequences.data[found];
	if (sequence->twin)
		sequence = choose_twin(unit, lines, sequence, addr);
	const struct dw_row *rows = rows_of(lines, sequence);
	return &rows[count_keys_up_to(rows, sequence->row_count, sizeof(*rows), addr) - 1];
}

// An absolute part replaces what is before it.
static void append_part(struct psym_buf *path, const char *part)
{
	if (!part || !*part)
		return;
	if (*part == '/')
		path->size = 0;
	else if (path->size && path->data[path->size - 1] != '/')
		buf_char(path, '/');
	buf_bytes(path, part, strnlen(part, PATH_MAX));
}

static const char *join_path(const struct dw_line_program *program,
			     const struct dw_source_file *file)
{
	AUTO_BUF path = { 0 };
	if (program->directories.count)
		append_part(&path, program->directories.data[0].name);
	if (file->directory && file->directory < program->directories.count)
		append_part(&path, program->directories.data[file->directory].name);
	append_part(&path, file->name);
	return psym_dw_keep(program->unit->file->dwarf, &path);
}

void psym_dw_set_file(struct dw_unit *unit, uint64_t number, struct psym_position *position)
{
	struct dw_line_program *program = psym_dw_line_program(unit);
	if (!program || number >= program->files.count || !program->files.data[number].name)
		return;
	struct dw_source_file *file = &program->files.data[number];
	position->md5 = file->md5;
	position->file = atomic_load_explicit(&file->path, memory_order_acquire);
	if (!position->file) {
		position->file = join_path(program, file);
		atomic_store_explicit(&file->path, position->file, memory_order_release);
	}
}

void psym_dw_lines_free(struct dw_lines *lines)
{
	if (!lines)
		return;
	psym_dw_line_program_free(&lines->program);
	vector_free(&lines->rows.items);
	vector_free(&lines->sequences);
	vector_free(&lines->sequence_map.steps);
	free(lines);
}
