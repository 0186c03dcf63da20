// Goes between addresses and the lines of a function, in both directions.
#include "dwarf/statements.h"

#include "dwarf/functions.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"
#include "dwarf/unit.h"

static const char *path_of(struct dw_unit *unit, uint64_t file)
{
	struct psym_position position = { 0 };
	psym_dw_set_file(unit, file, &position);
	return position.file;
}

// The path without the folder of the compilation, unless that is all the folder it has.
static const char *given_path_of(struct dw_unit *unit, uint64_t number, const char *path)
{
	const struct dw_line_program *program = psym_dw_line_program(unit);
	const struct dw_source_file *file = &program->files.data[number];
	if (*file->name == '/' || !file->directory || file->directory >= program->directories.count)
		return path;
	const char *folder = program->directories.data[file->directory].name;
	const char *root = program->directories.data[0].name;
	if (!folder || *folder == '/' || !root || !starts_with(path, root))
		return path;
	path += strlen(root);
	return path + (*path == '/');
}

// The function's own first line.
static bool find_definition(struct dw_unit *unit, uint64_t offset, struct psym_statement *ret)
{
	*ret = (struct psym_statement){ psym_dw_function_name(unit, offset, DW_NAME_QUALIFIED) };
	struct dw_definition definition;
	if (!ret->function || !psym_dw_definition_line(unit, offset, &definition))
		return false;
	ret->line = ret->function_line = definition.line;
	ret->path = definition.path;
	ret->given_path = given_path_of(definition.unit, definition.file, definition.path);
	return true;
}

static bool enters_at(struct dw_unit *unit, const struct dw_call *call, uint64_t addr)
{
	struct dw_die die;
	uint64_t entry;
	if (!psym_dw_die_read(unit, call->die_offset, &die))
		return false;
	if (psym_dw_die_address(&die, SLOT_ENTRY_PC, &entry))
		return entry == addr;
	struct dw_range_list list = { 0 };
	psym_dw_die_ranges(&die, &list, 0);
	bool enters = list.items.count &&
		      list.items.data[0].start + die_number(&die, SLOT_ENTRY_PC) == addr;
	check_memory(unit->file, !list.failed);
	vector_free(&list.items);
	return enters;
}

// Sets the statement's line, if it can be one of that function's. Equal paths are equal pointers.
static bool take_line(struct psym_statement *statement, struct dw_unit *unit, uint32_t file,
		      uint32_t line)
{
	if (line < statement->function_line || path_of(unit, file) != statement->path)
		return false;
	statement->line = line;
	return true;
}

// Whether one of the functions that are active at `addr` starts between `own` and the row's line.
static bool has_closer_function(struct dw_unit *unit, uint64_t addr,
				const struct psym_statement *own, const struct dw_row *row)
{
	struct psym_statement other;
	for (struct dw_call *call = psym_dw_call_at(unit, addr); call; call = caller_of(call))
		if (find_definition(unit, call->die_offset, &other) &&
		    other.function_line > own->function_line &&
		    take_line(&other, unit, row->file, row->line))
			return true;
	return false;
}

// As take_line(). Where inlined code begins or ends, the statements of the callers, the callees and
// the code before may start at the same address, and no row says whose it is.
static bool take_statement(struct psym_statement *statement, struct dw_unit *unit,
			   const struct dw_call *call, const struct dw_row *row)
{
	struct psym_statement taken = *statement;
	if (!row->is_statement || row->ends_sequence ||
	    !take_line(&taken, unit, row->file, row->line))
		return false;
	bool past_its_call = call->distance && call->line > taken.function_line &&
			     row->line >= call->line && path_of(unit, call->file) == taken.path;
	if (past_its_call || has_closer_function(unit, row->addr, &taken, row) ||
	    has_closer_function(unit, row->addr - 1, &taken, row))
		return false;
	*statement = taken;
	return true;
}

// With the rows that cover no code: several statements can start at one address.
static void read_all_rows(struct dw_unit *unit, struct dw_rows *rows)
{
	const struct dw_line_program *program = psym_dw_line_program(unit);
	if (program)
		psym_dw_line_program_run(program, true, rows);
}

// A probe on a line is put where its statement starts, even if the instruction there was moved
// up from another line.
static bool take_line_at(struct psym_statement *statement, struct dw_unit *unit,
			 const struct dw_call *call, uint64_t addr)
{
	struct dw_rows rows = { 0 };
	read_all_rows(unit, &rows);
	bool taken = false;
	vector_for_each(row, &rows.items)
		if (!taken && row->addr == addr)
			taken = take_statement(statement, unit, call, row);
	vector_free(&rows.items);
	const struct dw_row *row = taken ? NULL : psym_dw_row_at(unit, addr);
	return taken || (row && take_line(statement, unit, row->file, row->line));
}

bool psym_dwarf_statement_at(struct psym_dwarf *dwarf, uint64_t elf_addr,
			     struct psym_statement *ret)
{
	uint64_t addr = placed_addr(dwarf, elf_addr);
	struct dw_unit *unit = psym_dw_unit_for(dwarf, addr);
	if (!unit)
		return false;
	unit = psym_dw_full_unit(unit);
	struct dw_call *call = psym_dw_call_at(unit, addr), *callee = NULL;
	for (struct dw_call *level = call; level; level = caller_of(level)) {
		if (!enters_at(unit, level, addr))
			continue;
		if (!level->distance)
			return find_definition(unit, level->die_offset, ret);
		callee = level;
		call = caller_of(level);
	}
	for (; call; callee = call, call = caller_of(call))
		if (find_definition(unit, call->die_offset, ret) &&
		    (callee ? take_line(ret, unit, callee->file, callee->line) :
			      take_line_at(ret, unit, call, addr)))
			return true;
	return false;
}

// The part after the last "::" that is not among template arguments.
static const char *last_part_of(const char *name)
{
	const char *part = name;
	int depth = 0;
	for (const char *c = name; *c; c++) {
		depth += (*c == '<') - (*c == '>');
		if (!depth && c[0] == ':' && c[1] == ':')
			part = c + 2;
	}
	return part;
}

// Whether `text` is `name`, perhaps with template arguments.
static bool is_instance_of(const char *text, const char *name)
{
	if (*text != *name || !starts_with(text, name))
		return false;
	const char *rest = text + strlen(name);
	return !*rest || (*rest == '<' && ends_with(rest, ">"));
}

static bool has_name(const struct psym_statement_search *search, struct dw_unit *unit,
		     uint64_t offset)
{
	const char *name = psym_dw_function_name(unit, offset, DW_NAME_PLAIN);
	if (name && is_instance_of(name, search->name))
		return true;
	if (search->name[0] == '_' && (search->name[1] == 'Z' || search->name[1] == 'R')) {
		name = psym_dw_function_name(unit, offset, DW_NAME_LINKAGE);
		return name && strcmp(name, search->name) == 0;
	}
	const char *last_part = last_part_of(search->name);
	if (!name || last_part == search->name || !is_instance_of(name, last_part))
		return false;
	for (name = psym_dw_function_name(unit, offset, DW_NAME_QUALIFIED); name;) {
		if (is_instance_of(name, search->name))
			return true;
		name = strstr(name, "::");
		name = name ? name + 2 : NULL;
	}
	return false;
}

// A copy of a function that was searched for.
struct copy {
	uint64_t die_offset;
	struct psym_statement definition;
};

struct copies {
	VECTOR(struct copy) items;
	struct dw_range_list code; // to the index of each
};

static void find_copies(const struct psym_statement_search *search, struct dw_unit *unit,
			struct copies *copies)
{
	bool types_have_code = psym_dw_has_scopes(unit->language);
	for (struct dw_walk walk = walk_from(unit, unit->root_offset); walk_next(&walk);) {
		uint16_t tag = walk.abbrev->tag;
		struct copy copy = { walk.offset };
		struct dw_die die;
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
		    abbrev_has_code(walk.abbrev) && has_name(search, unit, walk.offset) &&
		    find_definition(unit, walk.offset, &copy.definition)) {
			if (psym_dw_walk_read(&walk, &die))
				psym_dw_die_ranges(&die, &copies->code,
						   (uint32_t)copies->items.count);
			copies->code.failed |= !vector_push(&copies->items, copy);
		} else if (types_have_code || !walk.depth || abbrev_has_code(walk.abbrev) ||
			   tag == DW_TAG_lexical_block) {
			walk_enter(&walk);
		} else {
			walk_pass(&walk);
		}
	}
}

// A call that was inlined into the copy is one of its statements too.
static bool visit_row(const struct psym_statement_search *search, struct dw_unit *unit,
		      const struct copy *copy, const struct dw_row *row)
{
	struct dw_call *call = psym_dw_call_at(unit, row->addr), *callee = NULL;
	for (; call && call->die_offset != copy->die_offset; call = caller_of(call))
		callee = call;
	if (!call)
		return true;
	struct psym_statement statement = copy->definition;
	if (take_statement(&statement, unit, call, row) &&
	    !search->visit(search->context, &statement))
		return false;
	return !callee || !take_line(&statement, unit, callee->file, callee->line) ||
	       search->visit(search->context, &statement);
}

static bool search_unit(const struct psym_statement_search *search, struct dw_unit *unit)
{
	struct copies copies = { 0 };
	find_copies(search, unit, &copies);
	struct dw_range_map code = { 0 };
	bool going = check_memory(unit->file,
				  psym_dw_range_map_build(&code, &copies.code, DW_HIGHEST_WINS));
	struct dw_rows rows = { 0 };
	if (code.steps.count) {
		read_all_rows(unit, &rows);
		for (size_t i = 0; going && i < copies.items.count; i++)
			going = search->visit(search->context, &copies.items.data[i].definition);
	}
	for (size_t i = 0; going && i < rows.items.count; i++) {
		const struct dw_row *row = &rows.items.data[i];
		uint32_t found = row->ends_sequence ? DW_NO_VALUE :
						      range_map_find(&code, row->addr);
		if (found < copies.items.count)
			going = visit_row(search, unit, &copies.items.data[found], row);
	}
	vector_free(&rows.items);
	vector_free(&code.steps);
	vector_free(&copies.items);
	return going;
}

bool psym_dwarf_search(struct psym_dwarf *dwarf, const struct psym_statement_search *search)
{
	psym_dw_list_units(&dwarf->main);
	vector_for_each(entry, &dwarf->main.directory)
		if (psym_dw_unit_open(entry->unit) &&
		    !search_unit(search, psym_dw_full_unit(entry->unit)))
			return false;
	return true;
}

bool psym_dwarf_search_unit(struct psym_dwarf *dwarf, uint64_t elf_addr,
			    const struct psym_statement_search *search)
{
	struct dw_unit *unit = psym_dw_unit_for(dwarf, placed_addr(dwarf, elf_addr));
	return !unit || search_unit(search, psym_dw_full_unit(unit));
}
