// Finds an instruction's target by the address space or, in a module's file, by its relocations.
#include "output/annotate/targets.h"

#include "base/bits.h"
#include "object/file_object.h"
#include "object/jit_object.h"

// A relocation in code.
struct psym_link {
	uint64_t place; // as relocatable_addr()
	uint64_t base; // the symbol's address and the addend; only the addend if `external`
	const char *external; // the name of an undefined symbol, or NULL
	bool has_addend;
};

static bool add_links(struct psym_link_data *data, const struct psym_elf *elf,
		      struct psym_section *section)
{
	struct psym_relocation_section table = psym_relocation_section_of(elf, section);
	// More relocations than the file has room for are the same ones listed again.
	for (size_t i = 0; i < table.count && data->links.count < elf->bytes.size / 8; i++) {
		struct psym_relocation relocation = psym_relocation_at(&table, i);
		if (!relocation.symbol)
			continue;
		struct psym_raw_symbol symbol = raw_symbol_at(&table.symbols, relocation.symbol);
		uint64_t value = elf->machine == EM_ARM ? symbol.value & ~1ULL : symbol.value;
		struct psym_link link = {
			.place = relocatable_addr(section->info, relocation.place),
			.base = relocatable_addr(symbol.section, value) +
				(uint64_t)relocation.addend,
			.external = symbol.section ? NULL :
						     raw_symbol_name(&table.symbols, &symbol),
			.has_addend = table.has_addends,
		};
		if (!vector_push(&data->links, link))
			return false;
	}
	return true;
}

bool psym_link_data_load(struct psym_link_data *data, const struct psym_elf *elf)
{
	if (elf->type != ET_REL)
		return true;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_elf_symbols_load(elf, NULL, 0, &data->symbols);
	for (size_t i = 0; i < elf->section_count; i++) {
		struct psym_section *section = &elf->sections[i];
		if (section->info < elf->section_count &&
		    (elf->sections[section->info].flags & SHF_EXECINSTR) &&
		    !add_links(data, elf, section))
			return false;
	}
	return !err &&
	       psym_sort_by_key(data->links.data, data->links.count, sizeof(struct psym_link));
}

void psym_link_data_free(struct psym_link_data *data)
{
	psym_elf_symbols_free(&data->symbols);
	vector_free(&data->links);
}

// The first relocation within `size` bytes from `elf_addr`, or NULL.
static const struct psym_link *link_within(const struct psym_link_data *data, uint64_t elf_addr,
					   size_t size)
{
	size_t index = count_keys_up_to(data->links.data, data->links.count,
					sizeof(struct psym_link), elf_addr - 1);
	return index < data->links.count && data->links.data[index].place - elf_addr < size ?
		       &data->links.data[index] :
		       NULL;
}

// What to add to a link's base to get the instruction's target.
static uint64_t link_bias(const struct psym_target_scope *scope, const struct psym_link *link,
			  size_t at, const struct psym_instruction *instruction)
{
	uint64_t lead = link->place - (scope->code.elf_addr + at);
	if (!link->has_addend) // the instruction holds it, so it seems to go that far from the
			       // place
		return extend_sign(instruction->target - (scope->code.listed_addr + at + lead), 32);
	switch (scope->code.elf->machine) {
	case EM_X86_64: // counts from the instruction's end
		return instruction->size - lead;
	case EM_S390: // counts from its start
		return -lead;
	default:
		return 0;
	}
}

static struct psym_operand_target target_in_relocatable(const struct psym_target_scope *scope,
							size_t at,
							const struct psym_instruction *instruction)
{
	const struct psym_code *code = &scope->code;
	const struct psym_link *link =
		link_within(scope->links, code->elf_addr + at, instruction->size);
	if (!instruction->reference)
		return (struct psym_operand_target){ .name = link ? link->external : NULL };
	uint64_t elf_addr = link ? link->base + link_bias(scope, link, at, instruction) :
				   code->elf_addr + (instruction->target - code->listed_addr);
	if (link && link->external)
		return (struct psym_operand_target){ .name = link->external,
						     .offset = elf_addr <= UINT32_MAX ? elf_addr :
											0 };
	struct psym_operand_target target = {
		.has_addr = elf_addr >> 32 == code->elf_addr >> 32,
		.addr = code->listed_addr + (elf_addr - code->elf_addr),
	};
	struct psym_symbol symbol;
	if (psym_elf_symbols_find(&scope->links->symbols, elf_addr, &symbol)) {
		target.name = symbol.name;
		target.offset = elf_addr - symbol.start;
	} else if (elf_addr >> 32 < code->elf->section_count) {
		target.name = code->elf->sections[elf_addr >> 32].name;
		target.offset = (uint32_t)elf_addr;
	}
	return target;
}

// Generated code is named only if nothing else ever lay there: the listing has no one moment.
static struct psym_place place_in_jit(struct psym_object *object, uint64_t addr)
{
	struct psym_jit_match last = psym_jit_object_find(object, addr, UINT64_MAX);
	bool certain = last.found &&
		       (!last.from || !psym_jit_object_find(object, addr, last.from - 1).from);
	return (struct psym_place){ certain ? last.object : NULL, last.offset };
}

static struct psym_place place_of(const struct psym_target_scope *scope, uint64_t addr)
{
	struct psym_object *object = scope->function->object;
	struct psym_place place = { object, scope->offset + (addr - scope->code.listed_addr) };
	if (place.offset >= scope->function->start && place.offset < scope->function->end)
		return place;
	if (object->kind == PSYM_OBJECT_JIT)
		return place_in_jit(object, addr);
	if (object->kind == PSYM_OBJECT_USER)
		return psym_file_object_offset(object, addr, &place.offset) ?
			       place :
			       (struct psym_place){ 0 };
	if (object->kind == PSYM_OBJECT_KERNEL && !scope->code.kcore_path)
		return place;
	return psym_kernel_locate_target(scope->kernel, object, addr);
}

// Before Linux 6.15, x86-64 links its per-CPU variables at zero. They stay there when KASLR moves
// the image, because the loader adjusts each instruction that refers to one.
static bool is_per_cpu_offset(const struct psym_target_scope *scope, uint64_t addr)
{
	const struct psym_code *code = &scope->code;
	return scope->function->object->kind == PSYM_OBJECT_KERNEL && !code->kcore_path &&
	       code->machine == EM_X86_64 && code->elf_addr >> 63 &&
	       !((addr - code->listed_addr + code->elf_addr) >> 63);
}

struct psym_operand_target psym_operand_target_find(const struct psym_target_scope *scope,
						    size_t at,
						    const struct psym_instruction *instruction)
{
	if (scope->code.elf && scope->code.elf->type == ET_REL && !scope->code.kcore_path)
		return target_in_relocatable(scope, at, instruction);
	if (!instruction->reference)
		return (struct psym_operand_target){ 0 };
	struct psym_operand_target target = { .has_addr = true, .addr = instruction->target };
	if (is_per_cpu_offset(scope, instruction->target)) {
		target.addr -= scope->code.listed_addr - scope->code.elf_addr;
		return target;
	}
	struct psym_place place = place_of(scope, instruction->target);
	const struct psym_function *function = scope->function;
	struct psym_symbol symbol = { function->start, function->end, function->linkage_name };
	bool within = place.object == function->object && place.offset >= symbol.start &&
		      place.offset < symbol.end;
	if (within || (place.object && object_symbol(place.object, place.offset, scope->demangling,
						     &symbol) == PSYM_NAMED)) {
		target.name = symbol.name;
		target.offset = place.offset - symbol.start;
		target.place = place;
	}
	return target;
}
