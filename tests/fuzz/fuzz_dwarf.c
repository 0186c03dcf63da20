// Lines, inlines and relocations. The file also stands in for its own .dwo, .dwp and dwz files.
#include "dwarf/statements.h"
#include "fuzz/fuzz.h"

enum { MAX_SECTIONS = 4, LOOKUPS_IN_SECTION = 24 };

static const struct psym_elf *as_dwo(void *elf, __attribute__((unused)) const char *comp_dir,
				     __attribute__((unused)) const char *name)
{
	return elf;
}

static const struct psym_elf *as_package(void *elf)
{
	return elf;
}

static const struct psym_elf *as_supplement(void *elf, __attribute__((unused)) const char *path,
					    __attribute__((unused)) const struct psym_build_id *id)
{
	return elf;
}

// Reads all of it, for the sanitizer to see.
static void touch(const char *text)
{
	volatile size_t length = text ? strlen(text) : 0;
	(void)length;
}

static void check_statement(const struct psym_statement *statement)
{
	touch(statement->function);
	if (!ends_with(statement->path, statement->given_path) ||
	    statement->line < statement->function_line)
		abort();
}

static bool check_copy(__attribute__((unused)) void *context, const struct psym_function_copy *copy)
{
	check_statement(&copy->definition);
	for (size_t i = 0; i < copy->statement_count; i++)
		if (copy->statements[i].line < copy->definition.function_line ||
		    (i && copy->statements[i].elf_addr < copy->statements[i - 1].elf_addr))
			abort();
	return true;
}

static void look_up(struct psym_dwarf *dwarf, uint64_t elf_addr, bool with_statement)
{
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	size_t count = psym_dwarf_lookup(dwarf, elf_addr, PSYM_DETAIL_INLINES | PSYM_DETAIL_LINES,
					 positions);
	for (size_t i = 0; i < count; i++) {
		touch(positions[i].function);
		touch(positions[i].file);
	}
	struct psym_statement statement;
	if (with_statement && psym_dwarf_statement_at(dwarf, elf_addr, &statement))
		check_statement(&statement);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	CLEANUP(psym_dwarf_destroy_guard) struct psym_dwarf *dwarf = NULL;
	psym_error_free(
		psym_elf_open_memory("input", (struct psym_span){ data, size }, NULL, &elf));
	struct psym_dwarf_files files = { as_dwo, as_package, as_supplement, NULL, elf };
	if (elf)
		psym_error_free(psym_dwarf_create(elf, &files, &dwarf));
	if (!dwarf)
		return 0;
	for (size_t i = 0, tried = 0; i < elf->section_count && tried < MAX_SECTIONS; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (!(section->flags & SHF_EXECINSTR))
			continue;
		tried++;
		uint64_t start = elf->type == ET_REL ? relocatable_addr(i, 0) : section->elf_addr;
		for (uint64_t step = 0; step < LOOKUPS_IN_SECTION; step++)
			look_up(dwarf, start + section->size * step / LOOKUPS_IN_SECTION,
				step % 4 == 0);
	}
	psym_dwarf_search(dwarf, &(struct psym_copy_search){ "middle", .visit = check_copy });
	psym_dwarf_search(dwarf, &(struct psym_copy_search){ "store::help*", .visit = check_copy });
	psym_dwarf_search(dwarf,
			  &(struct psym_copy_search){ .file = "shapes.h", .visit = check_copy });
	return 0;
}
