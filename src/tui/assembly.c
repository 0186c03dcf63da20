// Copies a listing, and works out its jumps, their arrows and its source lines.
#include "tui/assembly.h"

#include "base/escape.h"
#include "base/sort.h"

enum { TAB_WIDTH = 8, MAX_SOURCE_LINE = 400, MAX_GAP = 8 };

struct copier {
	struct tui_assembly *assembly;
	struct psym_lister *lister;
	const struct psym_listing *listing;
	struct psym_buf text;
	bool failed;
};

static const char *keep(struct copier *copier, const char *text)
{
	const char *kept = psym_intern_string(&copier->assembly->strings, text);
	copier->failed |= !kept || copier->text.failed;
	return kept ? kept : "";
}

static const char *keep_demangled(struct copier *copier, const char *name)
{
	const struct psym_sampled_function *sampled = copier->listing->sampled;
	if (object_is_in_kernel(sampled->function->object))
		return keep(copier, name);
	copier->text.size = 0;
	psym_demangle(&copier->text, name, sampled->session->options.frames.demangling);
	return keep(copier, psym_buf_text(&copier->text));
}

static const char *keep_source(struct copier *copier, struct psym_span source)
{
	struct psym_buf *text = &copier->text;
	text->size = 0;
	for (size_t i = 0; i < min_u64(source.size, MAX_SOURCE_LINE); i++)
		if (source.data[i] == '\t')
			psym_buf_fill(text, ' ', TAB_WIDTH - text->size % TAB_WIDTH);
		else
			buf_char(text, source.data[i] ? (char)source.data[i] : '?');
	return keep(copier, psym_buf_text(text));
}

// The last instruction that starts at or before `offset`.
static uint32_t instruction_at(const struct tui_assembly *assembly, uint64_t offset)
{
	return (uint32_t)count_keys_up_to(assembly->instructions.data, assembly->instructions.count,
					  sizeof(struct tui_instruction), offset) -
	       1;
}

static void copy_instruction(struct copier *copier, const struct psym_listed_instruction *listed)
{
	const struct psym_listing *listing = copier->listing;
	const struct psym_function *function = listing->sampled->function;
	const struct psym_operand_target *target = &listed->target;
	struct tui_instruction copy = {
		listed->offset,	    listed->addr,
		listed->size,	    .is_aside = listed->reference == PSYM_REFERS_ASIDE,
		.jump = PSYM_NO_ID, .source = PSYM_NO_ID,
		.lane = -1
	};
	copy.text = keep(copier, listing->text.data + listed->text);
	uint64_t inside = target->addr - listing->addr;
	if (listed->reference == PSYM_REFERS_BY_OPERAND && target->has_addr &&
	    inside < function->end - function->start && inside < PSYM_NO_ID) {
		copy.jump = (uint32_t)inside; // an offset, until all instructions are known
	} else if (listed->reference && target->name) {
		copy.callee = keep_demangled(copier, target->name);
		copy.callee_place = target->place;
	}
	if (listed->reference &&
	    (copy.callee ? target->offset : copy.jump == PSYM_NO_ID && target->has_addr)) {
		copier->text.size = 0;
		psym_buf_printf(&copier->text, "%s%s0x%llx", copy.callee ?: "",
				copy.callee ? "+" : "",
				(unsigned long long)(copy.callee ? target->offset : target->addr));
		copy.callee = keep(copier, psym_buf_text(&copier->text));
	}
	copier->failed |= !vector_push(&copier->assembly->instructions, copy);
}

// A jump, sorted by its length.
struct arrow {
	uint64_t length;
	uint32_t first, from;
};

// Short jumps lie innermost, so that arrows seldom cross.
static bool assign_lanes(struct tui_assembly *assembly, const struct arrow *arrows, size_t count)
{
	enum { ALL_TAKEN = (1 << TUI_MAX_LANES) - 1 };
	AUTO_FREE uint8_t *taken = calloc(assembly->instructions.count + 1, 1);
	for (size_t nth = 0; taken && nth < count; nth++) {
		const struct arrow *arrow = &arrows[nth];
		unsigned int lanes = 0;
		for (uint64_t i = 0; i <= arrow->length && lanes != ALL_TAKEN; i++)
			lanes |= taken[arrow->first + i];
		if (lanes == ALL_TAKEN)
			continue;
		int lane = __builtin_ctz(~lanes);
		for (uint64_t i = 0; i <= arrow->length; i++)
			taken[arrow->first + i] |= (uint8_t)(1 << lane);
		assembly->instructions.data[arrow->from].lane = lane;
		assembly->lane_count = lane < assembly->lane_count ? assembly->lane_count :
								     lane + 1;
	}
	return taken;
}

static bool resolve_jumps(struct tui_assembly *assembly)
{
	AUTO_VECTOR(struct arrow) arrows = { 0 };
	for (uint32_t from = 0; from < assembly->instructions.count; from++) {
		uint32_t *to = &assembly->instructions.data[from].jump;
		if (*to == PSYM_NO_ID || (*to = instruction_at(assembly, *to)) == PSYM_NO_ID)
			continue;
		uint32_t first = *to < from ? *to : from;
		if (!vector_push(&arrows, (struct arrow){ *to + from - 2 * first, first, from }))
			return false;
	}
	return psym_sort_by_key(arrows.data, arrows.count, sizeof(struct arrow)) &&
	       assign_lanes(assembly, arrows.data, arrows.count);
}

// An instruction, sorted by its file's first appearance and then by its line.
struct placed {
	uint64_t key;
	uint32_t instruction;
};

static void add_line(struct copier *copier, const char *file, uint32_t number,
		     struct psym_span text)
{
	struct tui_source_line line = { keep(copier, file), number, keep_source(copier, text) };
	copier->failed |= !vector_push(&copier->assembly->lines, line);
}

// Lines that have no code of their own make the others readable.
static void fill_gap(struct copier *copier, const struct psym_listed_instruction *next,
		     uint32_t gap)
{
	const struct psym_sampled_function *sampled = copier->listing->sampled;
	for (; gap && gap <= MAX_GAP && next->source.data; gap--) {
		struct psym_position position = { .file = next->file, .line = next->line - gap };
		struct psym_span text;
		if (psym_source_texts_line(&copier->lister->sources, sampled->session->store,
					   sampled->function->object, NULL, &position, &text))
			add_line(copier, position.file, position.line, text);
		else
			copier->failed = true;
	}
}

static bool gather_lines(struct copier *copier)
{
	const struct psym_listed_instruction *listed = copier->listing->instructions.data;
	struct tui_assembly *assembly = copier->assembly;
	CLEANUP(psym_intern_free) struct psym_intern files = { 0 };
	AUTO_VECTOR(struct placed) placed = { 0 };
	for (uint32_t i = 0; i < assembly->instructions.count; i++) {
		if (!listed[i].file)
			continue;
		uint64_t file = psym_intern(&files, listed[i].file, strlen(listed[i].file));
		if (file == PSYM_NO_ID ||
		    !vector_push(&placed, (struct placed){ file << 32 | listed[i].line, i }))
			return false;
	}
	if (!psym_sort_by_key(placed.data, placed.count, sizeof(struct placed)))
		return false;
	for (size_t i = 0; i < placed.count && !copier->failed; i++) {
		const struct psym_listed_instruction *first = &listed[placed.data[i].instruction];
		uint64_t step = i ? placed.data[i].key - placed.data[i - 1].key : UINT64_MAX;
		if (step && step <= first->line)
			fill_gap(copier, first, (uint32_t)step - 1);
		if (step)
			add_line(copier, first->file, first->line, first->source);
		assembly->instructions.data[placed.data[i].instruction].source =
			(uint32_t)assembly->lines.count - 1;
	}
	return true;
}

struct psym_error *tui_assembly_init(struct tui_assembly *assembly, struct psym_lister *lister,
				     const struct psym_sampled_function *sampled)
{
	*assembly = (struct tui_assembly){ .start = sampled->function->start };
	CLEANUP(psym_listing_free) struct psym_listing listing = { 0 };
	struct psym_error *err = psym_lister_list(lister, sampled, &listing);
	if (err)
		return err;
	struct copier copier = { assembly, lister, &listing };
	assembly->name = keep(&copier, sampled->function->name);
	assembly->object = keep(&copier, sampled->function->object->name);
	if (listing.code_path)
		assembly->origin = listing.as_it_ran ? "as it ran" : "as built, not as patched";
	vector_for_each(listed, &listing.instructions)
		copy_instruction(&copier, listed);
	bool ok = !copier.failed && resolve_jumps(assembly) && gather_lines(&copier) &&
		  !copier.failed;
	psym_buf_free(&copier.text);
	return ok ? NULL : psym_out_of_memory();
}

void tui_assembly_free(struct tui_assembly *assembly)
{
	vector_free(&assembly->instructions);
	vector_free(&assembly->lines);
	psym_intern_free(&assembly->strings);
}

const struct psym_sampled_function *tui_find_sampled(const struct psym_sampled_functions *all,
						     const char *name, const char *object,
						     uint64_t start)
{
	vector_for_each(sampled, &all->functions) {
		const struct psym_function *function = sampled->function;
		// In another recording, KASLR has moved the kernel.
		if ((function->start == start || function->object->kind == PSYM_OBJECT_KERNEL) &&
		    strcmp(function->name, name) == 0 &&
		    strcmp(function->object->name, object) == 0 &&
		    (function->start == start || all->functions.count == 1))
			return sampled;
	}
	return NULL;
}

void tui_assembly_weigh(struct tui_assembly *assembly, const struct psym_sampled_function *sampled)
{
	static const struct psym_sampled_function unsampled;
	sampled = sampled ? sampled : &unsampled;
	assembly->weight = sampled->weight;
	assembly->percent = sampled->percent;
	assembly->uncertain = sampled->uncertain;
	vector_for_each(line, &assembly->lines)
		line->weight = (struct psym_weight){ 0 };
	vector_for_each(instruction, &assembly->instructions)
		instruction->weight = (struct psym_weight){ 0 };
	vector_for_each(hit, &sampled->hits) {
		uint64_t offset = hit->offset - sampled->function->start;
		uint32_t place = instruction_at(assembly, offset);
		struct tui_instruction *instruction =
			place == PSYM_NO_ID ? NULL : &assembly->instructions.data[place];
		if (!instruction || offset - instruction->offset >= instruction->size)
			continue;
		weight_add(&instruction->weight, hit->weight);
		if (instruction->source != PSYM_NO_ID)
			weight_add(&assembly->lines.data[instruction->source].weight, hit->weight);
	}
}
