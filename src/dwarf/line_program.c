// Reads a line table's header, and runs the state machine of DWARF's section 6.2.
#include "dwarf/line_program.h"

#include "dwarf/die.h"

static bool add_entry(struct dw_line_program *program, __typeof__(program->files) *table,
		      const char *name, uint64_t directory)
{
	return check_memory(program->unit->file,
			    vector_push(table, (struct dw_source_file){ name, directory }));
}

static bool read_old_file(struct dw_line_program *program, struct psym_cursor *cur,
			  const char *name)
{
	uint64_t directory = cursor_uleb(cur);
	cursor_uleb(cur); // its time
	cursor_uleb(cur); // its size
	return add_entry(program, &program->files, name, directory);
}

// Before DWARF 5 a program could also name files as it went, as those of `perf inject` do. They are
// gathered now, so that the table never changes once threads share it.
static bool read_defined_files(struct dw_line_program *program)
{
	for (struct psym_cursor cur = program->opcodes; cursor_left(&cur);) {
		uint8_t opcode = cursor_u8(&cur);
		if (opcode == DW_LNS_fixed_advance_pc && opcode < program->opcode_base) {
			cursor_skip(&cur, 2);
		} else if (opcode && opcode < program->opcode_base) {
			for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
				cursor_uleb(&cur);
		} else if (!opcode) {
			struct psym_cursor operands = cursor_sub(&cur, cursor_uleb(&cur));
			if (cursor_u8(&operands) == DW_LNE_define_file &&
			    !read_old_file(program, &operands, cursor_string(&operands)))
				return false;
		}
	}
	return true;
}

static bool read_old_tables(struct dw_line_program *program, struct psym_cursor *cur,
			    const char *comp_dir)
{
	if (!add_entry(program, &program->directories, comp_dir, 0) ||
	    !add_entry(program, &program->files, NULL, 0))
		return false;
	for (const char *name; *(name = cursor_string(cur));)
		if (!add_entry(program, &program->directories, name, 0))
			return false;
	for (const char *name; *(name = cursor_string(cur));)
		if (!read_old_file(program, cur, name))
			return false;
	// That costs a pass over the program, so it is done only if the header names no file.
	return program->files.count > 1 || read_defined_files(program);
}

// One of DWARF 5's two tables, which first says what fields its entries have.
static bool read_table(struct dw_line_program *program, struct psym_cursor *cur,
		       struct dw_format format, __typeof__(program->files) *table)
{
	uint8_t field_count = cursor_u8(cur);
	uint64_t kinds[UINT8_MAX], forms[UINT8_MAX];
	for (int i = 0; i < field_count; i++) {
		kinds[i] = cursor_uleb(cur);
		forms[i] = cursor_uleb(cur);
	}
	uint64_t count = cursor_uleb(cur);
	if (count > cursor_left(cur) ||
	    !check_memory(program->unit->file, vector_reserve(table, count)))
		return false;
	while (table->count < count && !cur->failed) {
		struct dw_source_file *entry = &table->data[table->count++];
		*entry = (struct dw_source_file){ 0 };
		for (int i = 0; i < field_count; i++) {
			struct dw_value value = psym_dw_form_read(cur, format, forms[i]);
			if (kinds[i] == DW_LNCT_path)
				entry->name = psym_dw_string(program->unit, value);
			else if (kinds[i] == DW_LNCT_directory_index)
				entry->directory = value.number;
			else if (kinds[i] == DW_LNCT_MD5 && value.form == DW_FORM_data16)
				entry->md5 = value.bytes;
		}
	}
	return true;
}

static bool read_header(struct dw_line_program *program, const char *comp_dir)
{
	struct dw_format format = program->unit->format;
	struct psym_cursor section =
		section_cursor(program->unit->file, DEBUG_LINE, program->offset);
	struct psym_cursor whole = cursor_dwarf_unit(&section, &format.offset_size);
	if (!section_spend(program->unit->file, DEBUG_LINE, cursor_left(&whole)))
		return false;
	uint16_t version = cursor_u16(&whole);
	if (version >= 5)
		cursor_skip(&whole, 2); // the sizes of an address and a segment selector
	struct psym_cursor cur = cursor_sub(&whole, cursor_uint(&whole, format.offset_size));
	program->opcodes = whole;
	program->instruction_size = cursor_u8(&cur);
	if (version >= 4)
		cursor_skip(&cur, 1); // operations in an instruction, for VLIW machines
	program->starts_as_statement = cursor_u8(&cur);
	program->line_base = (int8_t)cursor_u8(&cur);
	program->line_range = cursor_u8(&cur);
	program->opcode_base = cursor_u8(&cur);
	program->operand_counts = cursor_take(&cur, program->opcode_base - 1U);
	if (cur.failed || version < 2 || version > 5 || !program->line_range)
		return false;
	if (version < 5)
		return read_old_tables(program, &cur, comp_dir) && !cur.failed;
	return read_table(program, &cur, format, &program->directories) &&
	       read_table(program, &cur, format, &program->files) && !cur.failed;
}

bool psym_dw_line_program_read(struct dw_line_program *program, struct dw_unit *unit)
{
	struct dw_die root;
	if (!psym_dw_die_read(unit, unit->root_offset, &root) || !die_has(&root, SLOT_STMT_LIST))
		return false;
	program->unit = unit;
	program->offset = die_number(&root, SLOT_STMT_LIST);
	if (read_header(program, die_string(&root, SLOT_COMP_DIR)))
		return true;
	psym_dw_damaged(unit->file, "line table", program->offset);
	return false;
}

void psym_dw_line_program_free(struct dw_line_program *program)
{
	vector_free(&program->directories);
	vector_free(&program->files);
}

struct machine {
	const struct dw_line_program *program;
	struct psym_cursor cur;
	struct dw_row row; // the registers
	struct dw_rows *rows;
	size_t sequence_start; // in `rows`
	bool keep_empty;
	bool discarding; // until the next address is set
};

static void start_sequence(struct machine *machine)
{
	machine->row = (struct dw_row){
		.file = 1,
		.line = 1,
		.is_statement = machine->program->starts_as_statement,
	};
	machine->sequence_start = machine->rows->items.count;
	machine->discarding = true;
}

static inline void add_row(struct machine *machine)
{
	__auto_type rows = &machine->rows->items;
	if (rows->count > machine->sequence_start && !machine->discarding) {
		// Only an overflow can make the address fall here.
		if (vector_last(rows)->addr > machine->row.addr)
			machine->row.addr = vector_last(rows)->addr;
		rows->count -= !machine->keep_empty && rows->count > machine->sequence_start + 1 &&
			       vector_last(rows)->addr == machine->row.addr;
	}
	if (!machine->discarding &&
	    !check_memory(machine->program->unit->file, vector_push(rows, machine->row)))
		cursor_fail(&machine->cur);
	machine->row.discriminator = 0;
}

static void end_sequence(struct machine *machine)
{
	machine->row.ends_sequence = true;
	add_row(machine);
	if (machine->rows->items.count > machine->sequence_start)
		vector_last(&machine->rows->items)->ends_sequence = true;
	machine->sequence_start = machine->rows->items.count;
	machine->row.ends_sequence = false;
}

static void set_address(struct machine *machine, uint64_t addr)
{
	bool live = is_live_code(machine->program->unit->file->dwarf, addr);
	// The address that ends a sequence may be just past all code.
	if (!machine->discarding && addr == machine->program->unit->file->dwarf->code_end)
		live = true;
	if (!machine->discarding && (!live || addr < machine->row.addr))
		end_sequence(machine);
	machine->row.addr = addr;
	machine->discarding = !live;
}

static void run_extended(struct machine *machine)
{
	struct psym_cursor operands = cursor_sub(&machine->cur, cursor_uleb(&machine->cur));
	switch (cursor_u8(&operands)) {
	case DW_LNE_end_sequence:
		end_sequence(machine);
		start_sequence(machine);
		break;
	case DW_LNE_set_address:
		set_address(machine, cursor_uint(&operands, (unsigned int)cursor_left(&operands)));
		break;
	case DW_LNE_set_discriminator:
		machine->row.discriminator = (uint32_t)cursor_uleb(&operands);
		break;
	default:
		break;
	}
}

static void run_standard(struct machine *machine, uint8_t opcode)
{
	const struct dw_line_program *program = machine->program;
	struct psym_cursor *cur = &machine->cur;
	struct dw_row *row = &machine->row;
	switch (opcode) {
	case 0:
		run_extended(machine);
		break;
	case DW_LNS_copy:
		add_row(machine);
		break;
	case DW_LNS_advance_pc:
		row->addr += cursor_uleb(cur) * program->instruction_size;
		break;
	case DW_LNS_advance_line:
		row->line += (uint32_t)cursor_sleb(cur);
		break;
	case DW_LNS_set_file:
		row->file = (uint32_t)cursor_uleb(cur);
		break;
	case DW_LNS_set_column:
		row->column = (uint16_t)min_u64(cursor_uleb(cur), UINT16_MAX);
		break;
	case DW_LNS_negate_stmt:
		row->is_statement = !row->is_statement;
		break;
	case DW_LNS_const_add_pc:
		row->addr += (uint64_t)(UINT8_MAX - program->opcode_base) / program->line_range *
			     program->instruction_size;
		break;
	case DW_LNS_fixed_advance_pc:
		row->addr += cursor_u16(cur);
		break;
	default:
		for (int i = 0; i < program->operand_counts[opcode - 1]; i++)
			cursor_uleb(cur);
	}
}

void psym_dw_line_program_run(const struct dw_line_program *program, bool keep_empty,
			      struct dw_rows *rows)
{
	struct machine machine = { program, program->opcodes, .rows = rows,
				   .keep_empty = keep_empty };
	start_sequence(&machine);
	while (cursor_left(&machine.cur)) {
		uint8_t opcode = cursor_u8(&machine.cur);
		if (opcode < program->opcode_base) {
			run_standard(&machine, opcode);
			continue;
		}
		uint8_t special = (uint8_t)(opcode - program->opcode_base);
		machine.row.addr +=
			(uint64_t)(special / program->line_range) * program->instruction_size;
		machine.row.line += (uint32_t)(program->line_base + special % program->line_range);
		add_row(&machine);
	}
	rows->items.count = machine.sequence_start;
	if (machine.cur.failed)
		psym_dw_damaged(program->unit->file, "line table", program->offset);
}
