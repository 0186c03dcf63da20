// Reads instructions and source lines as annotate does, and prints them as `perf script` does.
#include "output/script/code_text.h"

#include "base/escape.h"
#include "disasm/regions.h"
#include "object/file_object.h"
#include "output/script/fields.h"

enum { LONGEST_INSTRUCTION = 16, MAX_SOURCE_LINE = 400 };

struct psym_error *psym_code_text_init(struct psym_code_text *self, struct psym_session *session,
				       bool shows_instructions, const char *source_dir)
{
	*self = (struct psym_code_text){ session };
	psym_source_texts_init(&self->sources, source_dir);
	return shows_instructions ? psym_disassembler_create(false, &self->disassembler) : NULL;
}

void psym_code_text_forget(struct psym_code_text *self)
{
	table_for_each(slot, &self->regions) {
		struct psym_regions *regions = slot->pointer;
		vector_free(&regions->starts);
		free(regions);
	}
	psym_table_free(&self->regions);
	psym_source_texts_forget(&self->sources);
}

void psym_code_text_free(struct psym_code_text *self)
{
	psym_code_text_forget(self);
	if (self->disassembler)
		psym_disassembler_destroy(self->disassembler);
	psym_buf_free(&self->instruction);
	psym_source_texts_free(&self->sources);
	psym_intern_free(&self->paths);
	psym_table_free(&self->last_lines);
}

static bool find_code(struct psym_place place, struct psym_code *ret)
{
	struct psym_object *object = place.object;
	*ret = (struct psym_code){ 0 };
	return object && object->ops->code &&
	       object->ops->code(object, place.offset, LONGEST_INSTRUCTION, ret) && ret->bytes.size;
}

// NULL without memory.
static const struct psym_regions *regions_of(struct psym_code_text *self,
					     struct psym_object *object, const struct psym_elf *elf)
{
	struct psym_regions *regions = table_pointer(&self->regions, (uintptr_t)elf);
	if (regions)
		return regions;
	regions = calloc(1, sizeof(*regions));
	if (!regions || !psym_table_set_pointer(&self->regions, (uintptr_t)elf, regions)) {
		free(regions);
		return NULL;
	}
	return psym_regions_load(regions, psym_object_file_with_symtab(object, elf)) ? regions :
										       NULL;
}

// LLVM gives some of x86's prefixes, such as `lock`, as instructions of their own.
static bool is_only_prefixes(enum psym_isa isa, struct psym_span bytes)
{
	static const uint8_t legacy[] = { 0xf0, 0xf2, 0xf3, 0x26, 0x2e, 0x36,
					  0x3e, 0x64, 0x65, 0x66, 0x67 };
	if (isa != PSYM_ISA_X86_64 && isa != PSYM_ISA_I386)
		return false;
	for (size_t i = 0; i < bytes.size; i++)
		if (!memchr(legacy, bytes.data[i], sizeof(legacy)) &&
		    !(isa == PSYM_ISA_X86_64 && bytes.data[i] >> 4 == 4))
			return false;
	return true;
}

// Leaves the text in `self->instruction`. The bytes stay empty if the code is not at hand.
static struct psym_error *decode(struct psym_code_text *self, const struct psym_resolved *resolved,
				 struct psym_span *ret_bytes)
{
	const struct psym_arch *arch = resolved->resolver->arch;
	struct psym_place place = resolved->own.frame->place;
	struct psym_code code;
	enum psym_isa isa;
	if (!find_code(place, &code) ||
	    !(code.machine ? psym_isa_of(code.machine, code.word_size, code.big_endian, &isa) :
			     psym_isa_of(arch->machine, arch->word_size,
					 self->session->header->big_endian, &isa)))
		return NULL;
	if (isa == PSYM_ISA_ARM && code.elf) {
		const struct psym_regions *regions = regions_of(self, place.object, code.elf);
		uint64_t size;
		if (!regions)
			return psym_out_of_memory();
		if (psym_regions_find(regions, code.elf_addr, &size) == PSYM_REGION_THUMB)
			isa = PSYM_ISA_THUMB;
	}
	struct psym_error *err = psym_disassembler_prepare(self->disassembler, isa);
	if (err)
		return err;
	struct psym_buf *text = &self->instruction;
	text->size = 0;
	struct psym_instruction instruction;
	size_t size = 0;
	do {
		psym_buf_fill(text, ' ', size > 0);
		instruction = psym_disassemble(self->disassembler, isa,
					       span_slice(code.bytes, size, code.bytes.size - size),
					       resolved->own.addr + size, text);
		size += instruction.size;
	} while (size < code.bytes.size && is_only_prefixes(isa, span_slice(code.bytes, 0, size)));
	if (instruction.reference == PSYM_REFERS_BY_OPERAND) {
		buf_string(text, "0x");
		psym_buf_hex(text, instruction.target, 0);
	}
	*ret_bytes = span_slice(code.bytes, 0, size);
	return text->failed ? psym_out_of_memory() : NULL;
}

struct psym_error *psym_code_text_instruction(struct psym_code_text *self, struct psym_buf *out,
					      const struct psym_resolved *resolved, uint64_t fields)
{
	struct psym_span bytes = { 0 };
	struct psym_error *err = decode(self, resolved, &bytes);
	if (err)
		return err;
	if (fields & FIELD_INSNLEN)
		psym_buf_printf(out, " ilen: %zu", bytes.size);
	for (size_t i = 0; fields & FIELD_INSN && i < bytes.size; i++)
		psym_buf_printf(out, "%s %02x", i ? "" : " insn:", bytes.data[i]);
	if (fields & FIELD_DISASM && bytes.size) {
		buf_string(out, "\t\t");
		buf_bytes(out, self->instruction.data, self->instruction.size);
	}
	return NULL;
}

// Tabs stay, as in perf. A generated file's lines are cut.
static void print_source_line(struct psym_buf *out, uint32_t number, struct psym_span text)
{
	psym_buf_printf(out, "|%-8u ", number);
	for (size_t at = 0, size = min_u64(text.size, MAX_SOURCE_LINE); at < size; at++) {
		const uint8_t *tab = memchr(text.data + at, '\t', size - at);
		size_t run = tab ? (size_t)(tab - text.data) - at : size - at;
		psym_escape_bytes(out, text.data + at, run);
		psym_buf_fill(out, '\t', tab != NULL);
		at += run;
	}
	buf_string(out, text.size > MAX_SOURCE_LINE ? "...\n" : "\n");
}

bool psym_code_text_source(struct psym_code_text *self, struct psym_buf *out,
			   const struct psym_resolved *resolved)
{
	struct psym_place place = resolved->own.frame->place;
	struct psym_object *object = place.object;
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	if (!object || !object->ops->positions ||
	    !object->ops->positions(object, place.offset, PSYM_DETAIL_LINES, positions) ||
	    !positions->file || !positions->line)
		return true;
	uint32_t path = psym_intern(&self->paths, positions->file, strlen(positions->file));
	if (path == PSYM_NO_ID)
		return false;
	uint64_t thread = (uint32_t)resolved->sample.tid,
		 line = (uint64_t)path << 32 | positions->line;
	if (table_number(&self->last_lines, thread) == line)
		return true;
	struct psym_code code;
	struct psym_span text;
	if (!psym_source_texts_line(&self->sources, self->session->store, object,
				    find_code(place, &code) ? code.elf : NULL, positions, &text))
		return false;
	if (!text.data)
		return true;
	print_source_line(out, positions->line, text);
	return psym_table_set_number(&self->last_lines, thread, line);
}
