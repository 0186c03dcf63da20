// Disassembles a function, and gives each instruction its samples, target and source line.
#include "output/annotate/listing.h"

#include "object/file_object.h"

enum {
	// Of a larger "function", which is usually a label before a gap, only a window after each
	// sample is listed.
	MAX_FUNCTION_SIZE = 1 << 20,
	WINDOW_SIZE = 64,
	DATA_PER_LINE = 4,
};

struct code_file {
	struct psym_regions regions;
	struct psym_link_data links;
};

// A run of a function's code, while it is listed.
struct piece {
	struct psym_lister *lister;
	struct psym_listing *listing;
	struct psym_target_scope scope;
	const struct psym_regions *regions;
	enum psym_isa isa;
	const struct psym_hit *hit, *hits_end; // those that no instruction has taken yet
};

// NULL without memory. `elf` may be NULL.
static struct code_file *code_file_of(struct psym_lister *lister, struct psym_object *object,
				      const struct psym_elf *elf)
{
	struct code_file *file = table_pointer(&lister->files, (uintptr_t)elf);
	if (file)
		return file;
	file = calloc(1, sizeof(*file));
	if (!file || !psym_table_set_pointer(&lister->files, (uintptr_t)elf, file)) {
		free(file);
		return NULL;
	}
	if (elf && (!psym_regions_load(&file->regions, psym_object_file_with_symtab(object, elf)) ||
		    !psym_link_data_load(&file->links, elf)))
		return NULL;
	return file;
}

static struct psym_error *choose_isa(struct piece *piece)
{
	const struct psym_code *code = &piece->scope.code;
	struct psym_session *session = piece->listing->sampled->session;
	const struct psym_arch *arch = psym_machine_arch(session->machine);
	bool known = code->machine ? psym_isa_of(code->machine, code->word_size, code->big_endian,
						 &piece->isa) :
				     psym_isa_of(arch->machine, arch->word_size,
						 session->header->big_endian, &piece->isa);
	if (!known)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED,
				   "its architecture cannot be disassembled");
	struct psym_error *err = psym_disassembler_prepare(piece->lister->disassembler, piece->isa);
	if (!err && piece->isa == PSYM_ISA_ARM)
		err = psym_disassembler_prepare(piece->lister->disassembler, PSYM_ISA_THUMB);
	return err;
}

// A sample shows where an instruction starts. That puts decoding right again after data or an
// unknown instruction: nothing may reach over the next one.
static uint64_t room_before_next_hit(const struct piece *piece, enum psym_isa isa, uint64_t offset)
{
	for (const struct psym_hit *hit = piece->hit;
	     hit < piece->hits_end && hit->offset - offset < PSYM_LONGEST_INSTRUCTION; hit++)
		if (hit->offset > offset && (hit->offset - offset) % psym_isa_alignment(isa) == 0)
			return hit->offset - offset;
	return UINT64_MAX;
}

static struct psym_instruction decode(struct piece *piece, size_t at)
{
	const struct psym_code *code = &piece->scope.code;
	uint64_t room;
	enum psym_region_kind kind = psym_regions_find(piece->regions, code->elf_addr + at, &room);
	enum psym_isa isa = kind == PSYM_REGION_THUMB && piece->isa == PSYM_ISA_ARM ?
				    PSYM_ISA_THUMB :
				    piece->isa;
	room = min_u64(room, room_before_next_hit(piece, isa, piece->scope.offset + at));
	struct psym_span bytes = { code->bytes.data + at, min_u64(room, code->bytes.size - at) };
	if (kind != PSYM_REGION_DATA)
		return psym_disassemble(piece->lister->disassembler, isa, bytes,
					code->listed_addr + at, &piece->listing->text);
	bytes.size = min_u64(bytes.size, DATA_PER_LINE);
	psym_disassemble_data(bytes, &piece->listing->text);
	return (struct psym_instruction){ bytes.size };
}

static void find_target(const struct piece *piece, size_t at, struct psym_instruction instruction,
			struct psym_listed_instruction *listed)
{
	const struct psym_code *code = &piece->scope.code;
	const struct psym_listing *listing = piece->listing;
	size_t before = at ? vector_last(&listing->instructions)->size : 0;
	if (!instruction.reference && before == 4 && instruction.size == 4 &&
	    psym_isa_pair_target(piece->isa, span_slice(code->bytes, at - 4, 8), listed->addr - 4,
				 &instruction.target)) {
		instruction.reference = PSYM_REFERS_ASIDE;
		at -= 4;
	}
	listed->target = psym_operand_target_find(&piece->scope, at, &instruction);
	listed->reference = listed->target.name && !instruction.reference ? PSYM_REFERS_ASIDE :
									    instruction.reference;
}

// False without memory.
static bool find_source(const struct piece *piece, uint64_t offset,
			struct psym_listed_instruction *listed)
{
	struct psym_lister *lister = piece->lister;
	struct psym_object *object = piece->scope.function->object;
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	if ((!lister->options->source && !lister->options->print_line) || !object->ops->positions ||
	    !object->ops->positions(object, offset, PSYM_DETAIL_LINES, positions) ||
	    !positions[0].file || !positions[0].line)
		return true;
	listed->file = positions[0].file;
	listed->line = positions[0].line;
	return !lister->options->source ||
	       psym_source_texts_line(&lister->sources, piece->listing->sampled->session->store,
				      object, piece->scope.code.elf, &positions[0],
				      &listed->source);
}

static bool list_instructions(struct piece *piece)
{
	struct psym_listing *listing = piece->listing;
	const struct psym_code *code = &piece->scope.code;
	for (size_t at = 0; at < code->bytes.size;) {
		uint64_t offset = piece->scope.offset + at;
		struct psym_listed_instruction listed = {
			.offset = offset - piece->scope.function->start,
			.addr = code->listed_addr + at,
			.text = listing->text.size,
		};
		struct psym_instruction instruction = decode(piece, at);
		buf_char(&listing->text, '\0');
		listed.size = instruction.size;
		memcpy(listed.bytes, code->bytes.data + at,
		       min_u64(listed.size, sizeof(listed.bytes)));
		if (piece->lister->options->compact && !listing->text.failed)
			listed.branch = psym_branch_kind_of(piece->isa,
							    listing->text.data + listed.text,
							    instruction.reference);
		listed.first_hit = (size_t)(piece->hit - listing->sampled->hits.data);
		for (; piece->hit < piece->hits_end && piece->hit->offset - offset < listed.size;
		     piece->hit++, listed.hit_count++)
			weight_add(&listed.weight, piece->hit->weight);
		find_target(piece, at, instruction, &listed);
		if (!find_source(piece, offset, &listed) ||
		    !vector_push(&listing->instructions, listed))
			return false;
		at += instruction.size;
	}
	return !listing->text.failed;
}

static const char *advice_on_missing_code(const struct psym_object *object)
{
	switch (object->kind) {
	case PSYM_OBJECT_KERNEL:
		return "name the vmlinux with -k, or record with --kcore";
	case PSYM_OBJECT_MODULE:
		return "add the module's file to the build-id cache, or record with --kcore";
	case PSYM_OBJECT_BPF:
		return "the recording has no image of it; record with --kcore";
	case PSYM_OBJECT_JIT:
		return "a perf map has only names; have the runtime write a jitdump";
	default:
		return "`perfsym doctor` shows where its file was sought";
	}
}

// The kernel rewrites its code as it runs, so it matters which file a listing shows.
static void note_origin(const struct piece *piece)
{
	const struct psym_code *code = &piece->scope.code;
	const char *path = code->kcore_path;
	if (!path && code->elf && object_is_in_kernel(piece->scope.function->object))
		path = code->elf->path;
	piece->listing->as_it_ran = code->kcore_path;
	piece->listing->code_path =
		path ? psym_store_shown_path(piece->listing->sampled->session->store, path) : NULL;
}

static struct psym_error *list_piece(struct piece *piece, uint64_t offset, uint64_t size)
{
	struct psym_target_scope *scope = &piece->scope;
	struct psym_object *object = scope->function->object;
	scope->offset = offset;
	if (!object->ops->code || !object->ops->code(object, offset, size, &scope->code) ||
	    !scope->code.bytes.size)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "its code is not at hand: %s",
				   advice_on_missing_code(object));
	struct code_file *file = code_file_of(piece->lister, object, scope->code.elf);
	if (!file)
		return psym_out_of_memory();
	note_origin(piece);
	piece->regions = &file->regions;
	scope->links = &file->links;
	piece->listing->addr = scope->code.listed_addr - (offset - scope->function->start);
	struct psym_error *err = choose_isa(piece);
	return err || list_instructions(piece) ? err : psym_out_of_memory();
}

void psym_lister_init(struct psym_lister *lister, const struct psym_annotate_options *options,
		      struct psym_disassembler *disassembler)
{
	*lister = (struct psym_lister){ .options = options, .disassembler = disassembler };
	psym_source_texts_init(&lister->sources, options->source_dir);
	lister->sources.prefix = options->prefix;
	lister->sources.prefix_strip = options->prefix_strip;
}

struct psym_error *psym_lister_list(struct psym_lister *lister,
				    const struct psym_sampled_function *sampled,
				    struct psym_listing *listing)
{
	const struct psym_function *function = sampled->function;
	listing->sampled = sampled;
	listing->instructions.count = listing->text.size = 0;
	struct piece piece = {
		.lister = lister,
		.listing = listing,
		.scope = { .kernel = psym_machine_kernel(sampled->session->machine),
			   .demangling = sampled->session->options.frames.demangling,
			   .function = function },
		.hit = sampled->hits.data,
		.hits_end = sampled->hits.count ? sampled->hits.data + sampled->hits.count :
						  sampled->hits.data,
	};
	struct psym_error *err = NULL;
	if (function->end - function->start <= MAX_FUNCTION_SIZE)
		err = list_piece(&piece, function->start, function->end - function->start);
	while (!err && piece.hit < piece.hits_end) {
		// Windows that would touch are joined.
		uint64_t start = piece.hit->offset, size = WINDOW_SIZE;
		for (const struct psym_hit *hit = piece.hit;
		     hit < piece.hits_end && hit->offset - start <= size; hit++)
			size = hit->offset - start + WINDOW_SIZE;
		err = list_piece(&piece, start, min_u64(size, max_u64(function->end - start, 1)));
	}
	return err;
}

void psym_lister_free(struct psym_lister *lister)
{
	table_for_each(slot, &lister->files) {
		struct code_file *file = slot->pointer;
		vector_free(&file->regions.starts);
		psym_link_data_free(&file->links);
		free(file);
	}
	psym_table_free(&lister->files);
	psym_source_texts_free(&lister->sources);
}

void psym_listing_free(struct psym_listing *listing)
{
	vector_free(&listing->instructions);
	psym_buf_free(&listing->text);
}
