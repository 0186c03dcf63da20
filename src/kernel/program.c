// Names generated code, and finds its bytes in the recording or in kcore.
#include "kernel/program.h"

#include "base/build_id.h"

struct program {
	struct psym_object object;
	struct psym_kernel_sources *sources;
	uint64_t addr; // where it was first seen
	uint64_t size;
	enum psym_name_status name_status;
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

// Addresses are reused, so the tag in the name must match too.
static bool is_image_of(const struct psym_bpf_image *image, const struct program *program)
{
	struct psym_build_id tag = { sizeof(image->tag) };
	memcpy(tag.bytes, image->tag, sizeof(image->tag));
	char text[PSYM_BUILD_ID_TEXT];
	return image->addr == program->addr && image->code.size == program->size &&
	       is_bpf_program(program->name) &&
	       starts_with(program->name + strlen("bpf_prog_"), psym_build_id_format(&tag, text));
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
	const struct program *program = program_of(object);
	const struct psym_header *header = program->sources->facts->header;
	if (offset >= program->size)
		return false;
	size = min_u64(size, program->size - offset);
	for (size_t i = 0; header && i < header->bpf_images.count; i++) {
		const struct psym_bpf_image *image = &header->bpf_images.data[i];
		if (is_image_of(image, program)) {
			*ret = (struct psym_code){ span_slice(image->code, offset, size),
						   program->addr + offset };
			return true;
		}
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
	free(program_of(object));
}

struct psym_object *psym_program_create(struct psym_kernel_sources *sources,
					const struct psym_symbol *symbol,
					enum psym_name_status name_status)
{
	static const struct psym_object_ops ops = {
		.symbol = program_symbol,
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
