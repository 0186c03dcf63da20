// Goes between addresses and the lines of a function, in both directions.
#include "dwarf/statements.h"

#include <fnmatch.h>

#include "dwarf/functions.h"
#include "dwarf/lines.h"
#include "dwarf/name_filter.h"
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

// Where a function or an inlined call begins; 0 if that is not stated.
static uint64_t entry_of(struct dw_unit *unit, uint64_t offset)
{
	struct dw_die die;
	uint64_t entry;
	if (!psym_dw_die_read(unit, offset, &die))
		return 0;
	if (psym_dw_die_address(&die, SLOT_ENTRY_PC, &entry))
		return entry;
	struct dw_range_list list = { 0 };
	psym_dw_die_ranges(&die, &list, 0);
	entry = list.items.count ? list.items.data[0].start + die_number(&die, SLOT_ENTRY_PC) : 0;
	check_memory(unit->file, !list.failed);
	vector_free(&list.items);
	return entry;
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
		if (entry_of(unit, level->die_offset) != addr)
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

static bool has_wildcards(const char *name)
{
	return strpbrk(name, "*?[");
}

// Whether `text` is `name`, perhaps with template arguments.
static bool is_instance_of(const char *text, const char *name)
{
	if (has_wildcards(name) && fnmatch(name, text, 0) == 0)
		return true;
	if (*text != *name || !starts_with(text, name))
		return false;
	const char *rest = text + strlen(name);
	return !*rest || (*rest == '<' && ends_with(rest, ">"));
}

static bool has_name(const struct psym_copy_search *search, struct dw_unit *unit, uint64_t offset)
{
	const char *name = psym_dw_function_name(unit, offset, DW_NAME_PLAIN);
	if (name && is_instance_of(name, search->name))
		return true;
	if (search->name[0] == '_' && (search->name[1] == 'Z' || search->name[1] == 'R')) {
		name = psym_dw_function_name(unit, offset, DW_NAME_LINKAGE);
		return name && is_instance_of(name, search->name);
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

static bool is_path_end(const char *path, const char *end)
{
	end += starts_with(end, "./") ? 2 : 0;
	size_t rest = strlen(path) - strlen(end);
	return ends_with(path, end) && (!rest || *end == '/' || path[rest - 1] == '/');
}

// A copy that was found, while its statements are collected. Addresses are still DWARF's.
struct copy {
	struct psym_function_copy public;
	VECTOR(struct psym_statement_start) statements;
	const struct dw_call *last_callee;
};

struct unit_search {
	const struct psym_copy_search *search;
	uint64_t entry; // that a copy must have, or 0
	struct dw_unit *unit;
	VECTOR(struct copy) copies;
	struct dw_range_list code; // to the index of each
	bool in_order, failed;
};

// A macro may define a function and its caller on one line, so the line alone does not tell.
static bool is_called_by_itself(struct dw_unit *unit, const struct psym_function_copy *copy)
{
	struct dw_call *call = psym_dw_call_at(unit, copy->entry);
	while (call && call->die_offset >= copy->die_offset)
		call = caller_of(call);
	const char *caller = call ? psym_dw_function_name(unit, call->die_offset, DW_NAME_PLAIN) :
				    NULL;
	return caller && strcmp(caller, copy->name) == 0;
}

static void add_copy(struct unit_search *found, const struct dw_die *die)
{
	struct dw_unit *unit = found->unit;
	struct psym_function_copy copy = {
		.name = psym_dw_function_name(unit, die->offset, DW_NAME_PLAIN),
		.entry = entry_of(unit, die->offset),
		.is_inlined = die->abbrev->tag == DW_TAG_inlined_subroutine,
		.die_offset = die->offset,
	};
	if (!copy.name || !is_live_code(unit->file->dwarf, copy.entry) ||
	    (found->entry && copy.entry != found->entry) ||
	    !find_definition(unit, die->offset, &copy.definition) ||
	    (found->search->file && !is_path_end(copy.definition.path, found->search->file)))
		return;
	copy.is_split_off = copy.is_inlined &&
			    die_number(die, SLOT_CALL_LINE) == copy.definition.function_line &&
			    path_of(unit, die_number(die, SLOT_CALL_FILE)) ==
				    copy.definition.path &&
			    is_called_by_itself(unit, &copy);
	psym_dw_die_ranges(die, &found->code, (uint32_t)found->copies.count);
	found->failed |= !vector_push(&found->copies, (struct copy){ copy });
}

static void find_copies(struct unit_search *found)
{
	struct dw_unit *unit = found->unit;
	bool types_have_code = psym_dw_has_scopes(unit->language);
	for (struct dw_walk walk = walk_from(unit, unit->root_offset); walk_next(&walk);) {
		uint16_t tag = walk.abbrev->tag;
		struct dw_die die;
		if ((tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) &&
		    abbrev_has_code(walk.abbrev) &&
		    (!found->search->name || has_name(found->search, unit, walk.offset))) {
			if (psym_dw_walk_read(&walk, &die))
				add_copy(found, &die);
		} else if (types_have_code || !walk.depth || abbrev_has_code(walk.abbrev) ||
			   tag == DW_TAG_lexical_block) {
			walk_enter(&walk);
		} else {
			walk_pass(&walk);
		}
	}
}

static struct copy *copy_of(const struct unit_search *found, const struct dw_call *call)
{
	size_t low = 0, high = found->copies.count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		struct copy *copy = &found->copies.data[middle];
		if (copy->public.die_offset == call->die_offset)
			return copy;
		if (copy->public.die_offset < call->die_offset)
			low = middle + 1;
		else
			high = middle;
	}
	return NULL;
}

// A row may start a statement of any function that is active there. A call that was inlined into a
// copy is one of its statements too.
static void add_row(struct unit_search *found, const struct dw_row *row)
{
	struct dw_unit *unit = found->unit;
	struct dw_call *callee = NULL;
	for (struct dw_call *call = psym_dw_call_at(unit, row->addr); call;
	     callee = call, call = caller_of(call)) {
		struct copy *copy = copy_of(found, call);
		if (!copy)
			continue;
		struct psym_statement statement = copy->public.definition;
		if (take_statement(&statement, unit, call, row))
			found->failed |= !vector_push(
				&copy->statements,
				(struct psym_statement_start){ row->addr, row->line, row->column });
		if (!callee || callee == copy->last_callee ||
		    !take_line(&statement, unit, callee->file, callee->line))
			continue;
		copy->last_callee = callee;
		uint64_t entry = entry_of(unit, callee->die_offset);
		if (entry)
			found->failed |= !vector_push(
				&copy->statements,
				(struct psym_statement_start){ entry, callee->line,
							       (uint16_t)callee->column, true });
	}
}

static void find_statements(struct unit_search *found)
{
	struct dw_range_map code = { 0 };
	struct dw_rows rows = { 0 };
	found->failed |= !psym_dw_range_map_build(&code, &found->code, DW_HIGHEST_WINS);
	if (code.steps.count)
		read_all_rows(found->unit, &rows);
	vector_for_each(row, &rows.items) {
		if (row->ends_sequence)
			continue;
		// Only gcc's marks of statements need no instruction each.
		found->in_order |= row > rows.items.data && row[-1].addr == row->addr &&
				   row[-1].is_statement && !row[-1].ends_sequence &&
				   !row->is_statement;
		if (range_map_find(&code, row->addr) != DW_NO_VALUE)
			add_row(found, row);
	}
	vector_free(&rows.items);
	vector_free(&code.steps);
}

// The reverse of placed_addr().
static uint64_t elf_addr_of(const struct psym_dwarf *dwarf, uint64_t addr)
{
	const struct psym_elf *elf = dwarf->main.elf;
	for (size_t i = elf->type == ET_REL ? elf->section_count : 0; i--;) {
		uint64_t start = dwarf->placement.section_addrs[i];
		if (start && start <= addr)
			return relocatable_addr(i, addr - start);
	}
	return addr + dwarf->bias;
}

static void find_function_ranges(struct dw_unit *unit, const struct psym_function_copy *copy,
				 struct dw_range_list *ret)
{
	struct dw_call *call = copy->is_inlined ? psym_dw_call_at(unit, copy->entry) : NULL;
	while (call && call->distance)
		call = caller_of(call);
	struct dw_die die;
	if (psym_dw_die_read(unit, call ? call->die_offset : copy->die_offset, &die))
		psym_dw_die_ranges(&die, ret, 0);
}

static bool visit_copy(struct unit_search *found, struct copy *copy)
{
	const struct psym_dwarf *dwarf = found->unit->file->dwarf;
	struct dw_range_list list = { 0 };
	AUTO_VECTOR(struct psym_code_range) ranges = { 0 };
	find_function_ranges(found->unit, &copy->public, &list);
	vector_for_each(range, &list.items) {
		uint64_t start = elf_addr_of(dwarf, range->start);
		list.failed |=
			!vector_push(&ranges, (struct psym_code_range){
						      start, start + (range->end - range->start) });
	}
	vector_free(&list.items);
	vector_for_each(statement, &copy->statements)
		statement->elf_addr = elf_addr_of(dwarf, statement->elf_addr);
	found->failed |= list.failed ||
			 !psym_sort_by_key(copy->statements.data, copy->statements.count,
					   sizeof(*copy->statements.data));
	struct psym_function_copy public = copy->public;
	public.entry = elf_addr_of(dwarf, public.entry);
	public.ranges = ranges.data;
	public.range_count = ranges.count;
	public.statements = copy->statements.data;
	public.statement_count = copy->statements.count;
	public.statements_are_in_order = found->in_order;
	return !found->failed && found->search->visit(found->search->context, &public);
}

// `unit` is an open one of the file itself.
static bool search_unit(const struct psym_copy_search *search, struct dw_unit *unit, uint64_t entry)
{
	struct unit_search found = { .search = search,
				     .entry = entry,
				     .unit = psym_dw_full_unit(unit) };
	find_copies(&found);
	find_statements(&found);
	bool going = true;
	vector_for_each(copy, &found.copies) {
		copy->public.unit_offset = unit->root_offset;
		going = going && visit_copy(&found, copy);
		vector_free(&copy->statements);
	}
	vector_free(&found.copies);
	return check_memory(unit->file, !found.failed) && going;
}

static bool lists_file(struct dw_unit *unit, const char *file)
{
	const struct dw_line_program *program = psym_dw_line_program(psym_dw_full_unit(unit));
	for (size_t i = 0; program && i < program->files.count; i++) {
		const char *name = program->files.data[i].name;
		if (name && strcmp(base_name(name), base_name(file)) == 0)
			return true;
	}
	return false;
}

bool psym_dwarf_search(struct psym_dwarf *dwarf, const struct psym_copy_search *search)
{
	struct dw_file *file = &dwarf->main;
	psym_dw_list_units(file);
	AUTO_FREE bool *may_have = calloc(file->directory.count + 1, sizeof(*may_have));
	if (!check_memory(file, may_have))
		return false;
	const char *name =
		search->name && !has_wildcards(search->name) ? last_part_of(search->name) : NULL;
	bool narrowed = name && psym_dw_find_units_with_name(file, name, may_have);
	for (size_t i = 0; i < file->directory.count; i++) {
		struct dw_unit *unit = file->directory.data[i].unit;
		if ((narrowed && !may_have[i]) || !psym_dw_unit_open(unit) ||
		    (search->file && !lists_file(unit, search->file)))
			continue;
		if (!search_unit(search, unit, 0))
			return false;
	}
	return true;
}

bool psym_dwarf_search_at(struct psym_dwarf *dwarf, uint64_t elf_addr,
			  const struct psym_copy_search *search)
{
	uint64_t addr = placed_addr(dwarf, elf_addr);
	struct dw_unit *unit = psym_dw_unit_for(dwarf, addr);
	return !unit || search_unit(search, unit, addr);
}
