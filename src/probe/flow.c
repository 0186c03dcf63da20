// Walks a function's instructions to find where control enters a line.
#include "probe/flow.h"

#include "base/sort.h"
#include "base/table.h"
#include "base/text.h"
#include "disasm/regions.h"

enum { LONGEST_INSTRUCTION = 16 };

// How a path has come to an instruction. An instruction is visited once in each state.
enum state {
	BEFORE_LINE = 1 << 0, // it has not met the line
	IN_LINE = 1 << 1,
	MAYBE_IN_LINE =
		1 << 2, // it has met another line since, which may only have been moved here
	PAST_LINE = 1 << 3, // meeting the line now begins another pass
};

struct path {
	uint64_t elf_addr;
	enum state state;
};

struct decoder {
	struct psym_object *object;
	struct psym_disassembler *disassembler;
	enum psym_isa isa;
	struct psym_buf text;
};

struct walk {
	struct decoder decoder;
	const struct psym_function_copy *copy;
	uint32_t line;
	struct psym_table visited; // from an address to its states
	struct psym_table branch_targets;
	VECTOR(struct path) pending;
	uint8_t *entered; // by statement: the states in which the line began there
	bool *continued; // by statement: whether the line had begun before it, on some path
	bool failed;
};

static bool start_decoder(struct psym_probe_target *target, uint64_t elf_addr, struct decoder *ret)
{
	const struct psym_elf *elf = target->elf;
	struct psym_code code;
	*ret = (struct decoder){ .object = target->object };
	if (!psym_isa_of(elf->machine, elf->word_size, elf->big_endian, &ret->isa) ||
	    !target->object->ops->code(target->object, elf_addr, 1, &code))
		return false;
	if (ret->isa == PSYM_ISA_ARM) {
		struct psym_regions regions = { 0 };
		uint64_t size;
		target->strings->failed |= !psym_regions_load(&regions, elf);
		if (psym_regions_find(&regions, elf_addr, &size) == PSYM_REGION_THUMB)
			ret->isa = PSYM_ISA_THUMB;
		vector_free(&regions.starts);
	}
	ret->disassembler = psym_probe_target_disassembler(target);
	return ret->disassembler &&
	       psym_ignore_error(target->files->options->diag,
				 psym_disassembler_prepare(ret->disassembler, ret->isa));
}

// Its size is 0 outside the code.
static struct psym_instruction decode(struct decoder *decoder, uint64_t elf_addr)
{
	struct psym_code code;
	decoder->text.size = 0;
	if (!decoder->object->ops->code(decoder->object, elf_addr, LONGEST_INSTRUCTION, &code))
		return (struct psym_instruction){ 0 };
	return psym_disassemble(decoder->disassembler, decoder->isa, code.bytes, elf_addr,
				&decoder->text);
}

// Whether the instruction that was decoded last always jumps or returns.
static bool never_falls_through(struct decoder *decoder)
{
	static const char *const mnemonics[] = {
		"jmp",	"jmpq", "jmpl", "ret", "retq",	"retl",	 "int3", // x86
		"b",	"b.w",	"bx",	"br",  "retaa", "retab", // ARM, arm64 and PowerPC
		"bctr", "j",	"jg",	"jr", // PowerPC, s390 and RISC-V
	};
	const char *whole = psym_buf_text(&decoder->text);
	struct psym_text text = text_of_string(whole), word = text_field(&text);
	if (text_equals(word, "notrack") || text_equals(word, "rep") || text_equals(word, "bnd"))
		word = text_field(&text);
	for (size_t i = 0; i < ARRAY_SIZE(mnemonics); i++)
		if (text_equals(word, mnemonics[i]))
			return true;
	// On arm64, blr is a call and has an operand.
	return strcmp(whole, "blr") == 0 ||
	       ((text_equals(word, "pop") || text_equals(word, "pop.w")) &&
		ends_with(whole, "pc}"));
}

static void follow(struct walk *walk, uint64_t elf_addr, enum state state)
{
	const struct psym_function_copy *copy = walk->copy;
	bool inside = false;
	for (size_t i = 0; i < copy->range_count; i++)
		inside |= elf_addr >= copy->ranges[i].start && elf_addr < copy->ranges[i].end;
	// A loop around an inlined copy comes to it anew.
	if (copy->is_inlined && elf_addr == copy->entry)
		state = BEFORE_LINE;
	uint64_t states = table_number(&walk->visited, elf_addr);
	if (inside && !(states & state))
		walk->failed |= !psym_table_set_number(&walk->visited, elf_addr, states | state) ||
				!vector_push(&walk->pending, (struct path){ elf_addr, state });
}

// Whether a statement of another line comes after this one, with no instruction between them. A
// label may lie between them, and nothing tells.
static bool is_followed_at_once(const struct psym_function_copy *copy, size_t index)
{
	const struct psym_statement_start *own = &copy->statements[index];
	for (const struct psym_statement_start *next = own + 1;
	     next < copy->statements + copy->statement_count && next->elf_addr == own->elf_addr;
	     next++)
		if (next->line != own->line && !next->is_call)
			return !own->is_call;
	return false;
}

// Such as the end of a macro that is the body of an `if`. Paths that skip the body come here too.
static bool is_empty_tail(const struct psym_function_copy *copy, size_t index)
{
	size_t first = index;
	while (first && copy->statements[first - 1].line == copy->statements[index].line)
		first--;
	return copy->statements[first].elf_addr != copy->statements[index].elf_addr &&
	       is_followed_at_once(copy, index);
}

static enum state pass_statements(struct walk *walk, struct path path)
{
	const struct psym_function_copy *copy = walk->copy;
	size_t i = count_keys_up_to(copy->statements, copy->statement_count,
				    sizeof(*copy->statements), path.elf_addr - 1);
	for (; i < copy->statement_count && copy->statements[i].elf_addr == path.elf_addr; i++) {
		const struct psym_statement_start *statement = &copy->statements[i];
		if (statement->line == walk->line) {
			walk->continued[i] |= path.state == IN_LINE;
			if (!is_empty_tail(copy, i))
				walk->entered[i] |= path.state & (BEFORE_LINE | PAST_LINE);
			path.state = IN_LINE;
		} else if (path.state == IN_LINE || path.state == MAYBE_IN_LINE) {
			path.state = copy->statements_are_in_order && !statement->is_call ?
					     PAST_LINE :
					     MAYBE_IN_LINE;
		}
	}
	return path.state;
}

static void walk_from(struct walk *walk, uint64_t start)
{
	if (!table_number(&walk->visited, start))
		follow(walk, start, BEFORE_LINE);
	while (walk->pending.count && !walk->failed) {
		struct path path = walk->pending.data[--walk->pending.count];
		enum state state = pass_statements(walk, path);
		struct psym_instruction instruction = decode(&walk->decoder, path.elf_addr);
		uint64_t next = path.elf_addr + instruction.size;
		if (instruction.size && !never_falls_through(&walk->decoder))
			follow(walk, next, state);
		// In a module, a jump that is yet to be relocated seems to go to the next
		// instruction.
		if (instruction.reference != PSYM_REFERS_BY_OPERAND || instruction.target == next)
			continue;
		walk->failed |=
			!psym_table_set_number(&walk->branch_targets, instruction.target, 1);
		bool loops = instruction.target < next && state == MAYBE_IN_LINE &&
			     !walk->copy->statements_are_in_order;
		follow(walk, instruction.target, loops ? PAST_LINE : state);
	}
}

// Above any column if the line has not been entered.
static uint32_t first_column_entered(const struct walk *walk)
{
	uint32_t column = UINT32_MAX;
	for (size_t i = 0; i < walk->copy->statement_count; i++)
		if (walk->entered[i] && walk->copy->statements[i].column < column)
			column = walk->copy->statements[i].column;
	return column;
}

// No branch that can be read leads to the cases of a jump table, or to code behind a static key.
// Such code of the line itself is mostly a rare part of it, unless the line begins there.
static void walk_function(struct walk *walk)
{
	const struct psym_function_copy *copy = walk->copy;
	walk_from(walk, copy->entry);
	for (size_t i = 0; i < copy->statement_count; i++) {
		const struct psym_statement_start *statement = &copy->statements[i];
		if (statement->line != walk->line || statement->column < first_column_entered(walk))
			walk_from(walk, statement->elf_addr);
	}
}

// A pass counts only from a copy of the line's first statement. So `for (a; b; c)` is hit at `a`,
// as in a debugger, and a tail that the line shares with another is left out.
static bool is_start(const struct walk *walk, size_t index)
{
	const struct psym_statement_start *statements = walk->copy->statements;
	if (walk->copy->statements_are_in_order)
		return walk->entered[index] && !walk->continued[index] &&
		       statements[index].column == first_column_entered(walk);
	if (walk->entered[index] != PAST_LINE)
		return walk->entered[index];
	for (size_t i = 0; i < walk->copy->statement_count; i++)
		if ((walk->entered[i] & BEFORE_LINE) &&
		    statements[i].column == statements[index].column)
			return true;
	return false;
}

static bool add_starts(struct walk *walk, struct psym_line_starts *ret)
{
	const struct psym_function_copy *copy = walk->copy;
	walk->entered = calloc(copy->statement_count, 1);
	walk->continued = calloc(copy->statement_count, sizeof(bool));
	walk->failed = !walk->entered || !walk->continued;
	if (!walk->failed)
		walk_function(walk);
	for (size_t i = 0; i < copy->statement_count && !walk->failed; i++) {
		uint64_t elf_addr = copy->statements[i].elf_addr;
		if (!is_start(walk, i))
			continue;
		walk->failed = !vector_push(&ret->items, elf_addr);
		ret->may_hit_others |= is_followed_at_once(copy, i) &&
				       table_number(&walk->branch_targets, elf_addr);
	}
	bool good = !walk->failed && !walk->decoder.text.failed;
	free(walk->entered);
	free(walk->continued);
	vector_free(&walk->pending);
	psym_table_free(&walk->visited);
	psym_table_free(&walk->branch_targets);
	psym_buf_free(&walk->decoder.text);
	return good;
}

bool psym_probe_line_starts(struct psym_probe_target *target, const struct psym_function_copy *copy,
			    uint32_t line, struct psym_line_starts *ret)
{
	// The rare code of a function may lie before its entry.
	const struct psym_statement_start *first = NULL;
	bool needs_code = false;
	for (size_t i = 0; i < copy->statement_count; i++) {
		const struct psym_statement_start *statement = &copy->statements[i];
		if (statement->line != line)
			continue;
		needs_code |= (first && first->elf_addr != statement->elf_addr) ||
			      (is_followed_at_once(copy, i) && statement->elf_addr != copy->entry);
		if (!first || statement->elf_addr - copy->entry < first->elf_addr - copy->entry)
			first = statement;
	}
	size_t before = ret->items.count;
	struct walk walk = { .copy = copy, .line = line };
	if (needs_code && start_decoder(target, copy->entry, &walk.decoder) &&
	    !add_starts(&walk, ret))
		return false;
	return !first || ret->items.count > before || vector_push(&ret->items, first->elf_addr);
}

bool psym_probe_may_be_instruction(struct psym_probe_target *target, uint64_t start,
				   uint64_t elf_addr)
{
	struct decoder decoder;
	if (start == elf_addr || !start_decoder(target, start, &decoder))
		return true;
	for (size_t size = 1; size && start < elf_addr; start += size)
		size = decode(&decoder, start).size;
	psym_buf_free(&decoder.text);
	return start <= elf_addr;
}
