// Names generated code, and finds its bytes and lines in the recording, the running kernel or
// kcore.
#include "kernel/program.h"

#include "base/build_id.h"
#include "kernel/running_bpf.h"
#include "perfdata/format/features.h"

struct program {
	struct psym_object object;
	struct psym_kernel_sources *sources;
	uint64_t addr; // where it was first seen
	uint64_t size;
	enum psym_name_status name_status;

	struct psym_once image_once;
	struct psym_bpf_image image; // without code if there is none
	struct psym_span btf;
	struct psym_buf running_info, running_btf; // hold those two if the recording does not

	char name[];
};

static struct program *program_of(struct psym_object *object)
{
	return container_of(object, struct program, object);
}

static enum psym_name_status program_symbol(struct psym_object *object, uint64_t offset,
					    struct psym_symbol *ret)
{
	const struct program *program = program_of(object);
	if (offset >= program->size)
		return PSYM_UNNAMED_NO_SYMBOL;
	*ret = (struct psym_symbol){ 0, program->size, program->name };
	return program->name_status;
}

static bool has_tag(const char *name, const uint8_t tag[8])
{
	struct psym_build_id id = { 8 };
	memcpy(id.bytes, tag, id.size);
	char text[PSYM_BUILD_ID_TEXT];
	return starts_with(name + strlen("bpf_prog_"), psym_build_id_format(&id, text));
}

// Addresses are reused, so the tag in the name must match too.
static bool is_image_of(const struct psym_bpf_image *image, const struct psym_symbol *symbol)
{
	// kallsyms gives only a bound for the size.
	if (image->addr != symbol->start || image->code.size > symbol->end - symbol->start ||
	    !is_bpf_program(symbol->name))
		return false;
	return has_tag(symbol->name, image->tag) || has_tag(symbol->name, image->program_tag);
}

static struct psym_span recorded_btf(const struct psym_header *header,
				     const struct psym_bpf_image *image)
{
	return psym_feature_btf(feature_cursor(header, PERF_FEATURE_BPF_BTF), image->lines.btf_id);
}

static const struct psym_bpf_image *recorded_image(const struct psym_header *header,
						   const struct psym_symbol *symbol)
{
	for (size_t i = 0; header && i < header->bpf_images.count; i++)
		if (is_image_of(&header->bpf_images.data[i], symbol))
			return &header->bpf_images.data[i];
	return NULL;
}

uint64_t psym_program_source_key(const struct psym_header *header, const struct psym_symbol *symbol)
{
	const struct psym_bpf_image *image = recorded_image(header, symbol);
	struct psym_span btf = image ? recorded_btf(header, image) : (struct psym_span){ 0 };
	if (!btf.size || !image->lines.count)
		return 0;
	return hash_add(hash_bytes(btf.data, btf.size),
			hash_bytes(image->lines.entries,
				   (size_t)image->lines.count * image->lines.entry_size));
}

static struct psym_symbol symbol_of(const struct program *program)
{
	return (struct psym_symbol){ program->addr, program->addr + program->size, program->name };
}

// False, which ends the walk, once it has the program's own.
static bool pass_other_image(void *context, const struct psym_bpf_image *image)
{
	struct program *program = context;
	struct psym_symbol symbol = symbol_of(program);
	if (!is_image_of(image, &symbol))
		return true;
	program->image = *image;
	return false;
}

// An archive must give the same answers anywhere.
static bool may_ask_running_kernel(const struct psym_kernel_facts *facts)
{
	return (facts->kind == PSYM_KERNEL_RUNNING || facts->may_be_this_boot) &&
	       !psym_store_origin(facts->store)->archived &&
	       !psym_store_options(facts->store)->sealed;
}

static void load_running_image(struct program *program)
{
	struct psym_buf *info = &program->running_info, *btf = &program->running_btf;
	for (uint32_t id = 0; !program->image.code.size && psym_running_bpf_next(&id);) {
		info->size = 0;
		if (!psym_running_bpf_program(id, info))
			continue;
		struct psym_cursor cur = cursor_of(buf_span(info), false);
		struct psym_bpf_program stored = psym_feature_bpf_program(&cur);
		psym_bpf_each_image(&stored, pass_other_image, program);
	}
	if (program->image.lines.count && psym_running_btf(program->image.lines.btf_id, btf))
		program->btf = buf_span(btf);
	if (info->failed || btf->failed)
		psym_note_out_of_memory(psym_store_diag(program->sources->facts->store));
}

static struct program *with_image(struct psym_object *object)
{
	struct program *program = program_of(object);
	if (!once_begin(&program->image_once))
		return program;
	const struct psym_kernel_facts *facts = program->sources->facts;
	struct psym_symbol symbol = symbol_of(program);
	const struct psym_bpf_image *image = recorded_image(facts->header, &symbol);
	if (image) {
		program->image = *image;
		program->btf = recorded_btf(facts->header, image);
	} else if (is_bpf_program(program->name) && may_ask_running_kernel(facts)) {
		load_running_image(program);
	}
	once_end(&program->image_once);
	return program;
}

static size_t program_positions(struct psym_object *object, uint64_t offset, unsigned int detail,
				struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	// BTF tells of no inlined calls.
	if (!(detail & PSYM_DETAIL_LINES))
		return 0;
	const struct program *program = with_image(object);
	struct psym_bpf_line line;
	if (offset >= program->image.code.size ||
	    !psym_bpf_line_at(&program->image.lines, program->btf, program->addr + offset, &line))
		return 0;
	positions[0] = (struct psym_position){ program->name, line.file, line.line, line.column,
					       .text = line.text };
	return 1;
}

const char *psym_program_source_line(struct psym_object *object, const char *file, uint32_t number)
{
	const struct program *program = with_image(object);
	struct psym_bpf_line line;
	for (size_t i = 0; i < program->image.lines.count; i++)
		if (psym_bpf_line(&program->image.lines, program->btf, i, &line) &&
		    line.line == number && !strcmp(line.file, file))
			return line.text;
	return NULL;
}

static bool is_in_kcore(const struct program *program)
{
	const struct psym_kallsyms_match *match;
	if (!psym_sources_kcore(program->sources, &match))
		return false;
	vector_for_each(part, &match->kallsyms->modules)
		if (part->generated &&
		    psym_kallsyms_has(match->kallsyms, part, program->addr, program->name))
			return true;
	return false;
}

static bool program_code(struct psym_object *object, uint64_t offset, uint64_t size,
			 struct psym_code *ret)
{
	const struct program *program = with_image(object);
	if (offset >= program->size)
		return false;
	size = min_u64(size, program->size - offset);
	if (offset < program->image.code.size) {
		struct psym_span code = program->image.code;
		*ret = (struct psym_code){ span_slice(code, offset,
						      min_u64(size, code.size - offset)),
					   program->addr + offset };
		return true;
	}
	return is_in_kcore(program) &&
	       psym_sources_read_code(program->sources, program->addr + offset, size, ret);
}

static void program_each_symbol(struct psym_object *object,
				bool (*visit)(void *context, const struct psym_symbol *symbol),
				void *context)
{
	const struct program *program = program_of(object);
	visit(context, &(struct psym_symbol){ 0, program->size, program->name });
}

static void program_destroy(struct psym_object *object)
{
	psym_search_log_free(&object->search_log);
	psym_buf_free(&program_of(object)->running_info);
	psym_buf_free(&program_of(object)->running_btf);
	free(program_of(object));
}

struct psym_object *psym_program_create(struct psym_kernel_sources *sources,
					const struct psym_symbol *symbol,
					enum psym_name_status name_status)
{
	static const struct psym_object_ops ops = {
		.symbol = program_symbol,
		.positions = program_positions,
		.code = program_code,
		.each_symbol = program_each_symbol,
		.destroy = program_destroy,
	};
	size_t name_size = strlen(symbol->name) + 1;
	struct program *program = calloc(1, sizeof(*program) + name_size);
	if (!program)
		return NULL;
	memcpy(program->name, symbol->name, name_size);
	program->sources = sources;
	program->addr = symbol->start;
	program->size = symbol->end - symbol->start;
	program->name_status = name_status;
	program->object = (struct psym_object){
		.ops = &ops,
		.kind = PSYM_OBJECT_BPF,
		.name = program->name,
		.short_name = program->name,
		.identity = { program->name, .pid = -1, .map_start = program->addr,
			      .map_size = program->size, .executable = true },
	};
	return &program->object;
}
