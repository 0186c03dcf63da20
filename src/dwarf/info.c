// An address's positions: its row of the line table, then each inlined call outwards.
#include "dwarf/info.h"

#include "dwarf/functions.h"
#include "dwarf/lines.h"
#include "dwarf/scopes.h"
#include "dwarf/unit.h"

// A debug file keeps the headers of the sections whose contents it lacks.
static void find_code_bounds(struct psym_dwarf *dwarf, const struct psym_elf *elf)
{
	dwarf->code_start = UINT64_MAX;
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (!(section->flags & SHF_EXECINSTR) || !(section->flags & SHF_ALLOC) ||
		    !section->size)
			continue;
		uint64_t addr = elf->type == ET_REL ? dwarf->placement.section_addrs[i] :
						      section->elf_addr;
		dwarf->code_start = min_u64(dwarf->code_start, addr);
		dwarf->code_end = max_u64(dwarf->code_end, add_saturated(addr, section->size));
	}
}

struct psym_error *psym_dwarf_create(const struct psym_elf *elf,
				     const struct psym_dwarf_files *files, struct psym_dwarf **ret)
{
	CLEANUP(psym_dwarf_destroy_guard) struct psym_dwarf *dwarf = calloc(1, sizeof(*dwarf));
	if (!dwarf)
		return psym_out_of_memory();
	pthread_mutex_init(&dwarf->lock, NULL);
	if (elf->type == ET_REL && !psym_placement_init(&dwarf->placement, elf))
		return psym_out_of_memory();
	if (files)
		dwarf->finder = *files;
	dwarf->main.dwarf = dwarf->supplement.dwarf = dwarf;
	dwarf->main.elf = elf;
	find_code_bounds(dwarf, elf);
	*ret = take_ptr(dwarf);
	return NULL;
}

static void free_file(struct dw_file *file)
{
	table_for_each(slot, &file->units) {
		struct dw_unit *unit = slot->pointer;
		psym_dw_functions_free(unit->functions);
		psym_dw_scopes_free(unit->scopes);
		psym_dw_lines_free(unit->lines);
	}
	psym_dw_file_free(file);
}

static void free_unit_map(struct dw_unit_map *map)
{
	vector_free(&map->map.steps);
	vector_free(&map->units);
}

void psym_dwarf_destroy(struct psym_dwarf *dwarf)
{
	if (!dwarf)
		return;
	vector_for_each(file, &dwarf->split_files) {
		free_file(*file);
		free(*file);
	}
	vector_free(&dwarf->split_files);
	free_file(&dwarf->main);
	free_file(&dwarf->supplement);
	free_unit_map(&dwarf->by_aranges);
	free_unit_map(&dwarf->by_roots);
	psym_intern_free(&dwarf->strings);
	psym_placement_free(&dwarf->placement);
	pthread_mutex_destroy(&dwarf->lock);
	free(dwarf);
}

// Threads that race here find the same string.
static const char *name_of(struct dw_unit *unit, struct dw_call *call)
{
	const char *name = atomic_load_explicit(&call->name, memory_order_acquire);
	if (!name) {
		name = psym_dw_function_name(unit, call->die_offset, DW_NAME_LINKAGE);
		name = name ? name : "";
		atomic_store_explicit(&call->name, name, memory_order_release);
	}
	return *name ? name : NULL;
}

static struct psym_position position_at(struct dw_unit *unit, uint32_t file, uint32_t line,
					uint32_t column, uint32_t discriminator)
{
	struct psym_position position = {
		.line = line,
		.column = column,
		.discriminator = discriminator,
	};
	psym_dw_set_file(unit, file, &position);
	return position;
}

size_t psym_dwarf_lookup(struct psym_dwarf *dwarf, uint64_t elf_addr, unsigned int detail,
			 struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	uint64_t addr = placed_addr(dwarf, elf_addr);
	if (is_live_code(dwarf, addr))
		psym_dw_share_loading(&dwarf->main, detail);
	struct dw_unit *unit = psym_dw_unit_for(dwarf, addr);
	if (!unit)
		return 0;
	bool with_lines = detail & PSYM_DETAIL_LINES;
	const struct dw_row *row = with_lines ? psym_dw_row_at(unit, addr) : NULL;
	positions[0] =
		row ? position_at(unit, row->file, row->line, row->column, row->discriminator) :
		      (struct psym_position){ 0 };
	if (!(detail & PSYM_DETAIL_INLINES))
		return row != NULL;

	unit = psym_dw_full_unit(unit);
	size_t count = 0;
	for (struct dw_call *call = psym_dw_call_at(unit, addr); call; call = caller_of(call)) {
		positions[count++].function = name_of(unit, call);
		if (call->distance)
			positions[count] = with_lines ?
						   position_at(unit, call->file, call->line,
							       call->column, call->discriminator) :
						   (struct psym_position){ 0 };
	}
	return count ? count : row != NULL;
}

bool psym_dwarf_function_at(struct psym_dwarf *dwarf, uint64_t elf_addr, struct psym_symbol *ret)
{
	uint64_t addr = placed_addr(dwarf, elf_addr);
	struct dw_unit *unit = psym_dw_unit_for(dwarf, addr);
	struct dw_range range;
	if (!unit || !psym_dw_function_range(unit = psym_dw_full_unit(unit), addr, &range))
		return false;
	struct dw_call *call = psym_dw_call_at(unit, addr);
	while (call && caller_of(call))
		call = caller_of(call);
	*ret = (struct psym_symbol){ elf_addr - (addr - range.start), elf_addr + (range.end - addr),
				     call ? name_of(unit, call) : NULL };
	return ret->name;
}

void psym_dwarf_rebase(struct psym_dwarf *dwarf, uint64_t bias)
{
	dwarf->bias = bias;
}

bool psym_dwarf_mangles(struct psym_dwarf *dwarf, uint64_t elf_addr)
{
	struct dw_unit *unit = psym_dw_unit_for(dwarf, placed_addr(dwarf, elf_addr));
	return unit && psym_dw_has_scopes(psym_dw_full_unit(unit)->language);
}
