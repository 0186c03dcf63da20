// The providers of a file's names, lines and rules, and the order in which they are asked.
#include "object/providers.h"

void psym_providers_init(struct psym_providers *providers, struct psym_elf_files *files)
{
	*providers = (struct psym_providers){ .files = files };
}

void psym_providers_free(struct psym_providers *providers)
{
	if (providers->cfi)
		psym_cfi_destroy(providers->cfi);
	free(providers->go);
	psym_plt_free(&providers->plt);
	psym_elf_symbols_free(&providers->symbols.symbols);
	psym_elf_symbols_free(&providers->spare_symbols.symbols);
}

static void warn_of(struct psym_providers *providers, struct psym_error *err)
{
	psym_warn_error(psym_store_diag(providers->files->store), err);
}

const struct psym_go_table *psym_providers_go(struct psym_providers *providers)
{
	if (once_begin(&providers->go_once)) {
		const struct psym_elf *binary = psym_elf_files_binary(providers->files);
		struct psym_go_table table;
		if (binary && psym_go_table_load(binary, &table)) {
			if ((providers->go = malloc(sizeof(table))))
				*providers->go = table;
			else
				warn_of(providers, psym_out_of_memory());
		}
		once_end(&providers->go_once);
	}
	return providers->go;
}

// Names.

static bool has_own_symtab(struct psym_providers *providers)
{
	const struct psym_elf *binary = psym_elf_files_binary(providers->files);
	return binary && psym_elf_section_of_type(binary, SHT_SYMTAB);
}

// The debug file is not sought while the binary's own .symtab will do.
static const struct psym_elf_symbols *main_symbols(struct psym_providers *providers)
{
	struct psym_lazy_symbols *lazy = &providers->symbols;
	if (once_begin(&lazy->once)) {
		struct psym_elf_files *files = providers->files;
		const struct psym_elf *debug =
			has_own_symtab(providers) ? NULL : psym_elf_files_debug(files);
		warn_of(providers, psym_elf_symbols_load(psym_elf_files_binary(files), debug, 0,
							 &lazy->symbols));
		once_end(&lazy->once);
	}
	return &lazy->symbols;
}

static const struct psym_elf_symbols *spare_symbols(struct psym_providers *providers)
{
	struct psym_lazy_symbols *lazy = &providers->spare_symbols;
	if (once_begin(&lazy->once)) {
		struct psym_elf_files *files = providers->files;
		const struct psym_elf *debug =
			has_own_symtab(providers) ? psym_elf_files_debug(files) : NULL;
		if (debug)
			warn_of(providers, psym_elf_symbols_load(psym_elf_files_binary(files),
								 debug, 0, &lazy->symbols));
		once_end(&lazy->once);
	}
	return &lazy->symbols;
}

static const struct psym_symtab *plt_stubs(struct psym_providers *providers)
{
	if (once_begin(&providers->plt_once)) {
		const struct psym_elf *binary = psym_elf_files_binary(providers->files);
		if (binary)
			warn_of(providers,
				psym_plt_load(&providers->plt, binary, main_symbols(providers)));
		once_end(&providers->plt_once);
	}
	return &providers->plt.stubs;
}

static bool is_in_plt(struct psym_providers *providers, uint64_t elf_addr)
{
	if (once_begin(&providers->plt_bounds_once)) {
		const struct psym_elf *binary = psym_elf_files_binary(providers->files);
		if (binary)
			providers->plt_bounds = psym_plt_bounds(binary);
		once_end(&providers->plt_bounds_once);
	}
	return elf_addr >= providers->plt_bounds.start && elf_addr < providers->plt_bounds.end;
}

static bool name_by_symbols(struct psym_providers *providers, uint64_t elf_addr,
			    enum psym_demangling style, struct psym_symbol_match *ret)
{
	return psym_elf_symbols_match(main_symbols(providers), elf_addr, style, ret);
}

static bool name_by_spare_symbols(struct psym_providers *providers, uint64_t elf_addr,
				  enum psym_demangling style, struct psym_symbol_match *ret)
{
	return psym_elf_symbols_match(spare_symbols(providers), elf_addr, style, ret);
}

// Linkers mark a whole PLT with labels of their own, so this comes first. But they name ppc64's
// stubs one by one.
static bool name_by_plt(struct psym_providers *providers, uint64_t elf_addr,
			enum psym_demangling style, struct psym_symbol_match *ret)
{
	if (!is_in_plt(providers, elf_addr))
		return false;
	if (psym_elf_files_binary(providers->files)->machine == EM_PPC64 &&
	    name_by_symbols(providers, elf_addr, style, ret))
		return true;
	const struct psym_symbol *stub = symtab_find(plt_stubs(providers), elf_addr);
	if (stub)
		*ret = (struct psym_symbol_match){ .symbol = *stub };
	return stub;
}

static bool name_by_go(struct psym_providers *providers, uint64_t elf_addr,
		       enum psym_demangling style, struct psym_symbol_match *ret)
{
	(void)style;
	const struct psym_go_table *table = psym_providers_go(providers);
	struct psym_go_function function;
	if (!table || !psym_go_function_at(table, elf_addr, &function))
		return false;
	*ret = (struct psym_symbol_match){ { function.start, function.end, function.name } };
	return true;
}

// A linker that discards local symbols leaves their functions in DWARF.
static bool name_by_dwarf(struct psym_providers *providers, uint64_t elf_addr,
			  enum psym_demangling style, struct psym_symbol_match *ret)
{
	(void)style;
	struct psym_dwarf *dwarf = psym_elf_files_dwarf(providers->files);
	struct psym_symbol function;
	if (!dwarf || !psym_dwarf_function_at(dwarf, elf_addr, &function))
		return false;
	*ret = (struct psym_symbol_match){ function };
	return true;
}

static const struct name_provider {
	bool (*find)(struct psym_providers *providers, uint64_t elf_addr,
		     enum psym_demangling style, struct psym_symbol_match *ret);
	bool is_symbol_table;
} name_providers[] = {
	{ name_by_plt },   { name_by_symbols, .is_symbol_table = true },
	{ name_by_go },	   { name_by_spare_symbols, .is_symbol_table = true },
	{ name_by_dwarf },
};

static bool find_name(struct psym_providers *providers, uint64_t elf_addr,
		      enum psym_demangling style, bool only_symbols, struct psym_symbol_match *ret)
{
	bool found = false;
	for (size_t i = 0; i < ARRAY_SIZE(name_providers) && (!found || ret->may_end_before); i++)
		if (!only_symbols || name_providers[i].is_symbol_table)
			found |= name_providers[i].find(providers, elf_addr, style, ret);
	return found;
}

bool psym_providers_name(struct psym_providers *providers, uint64_t elf_addr,
			 enum psym_demangling style, struct psym_symbol_match *ret)
{
	return find_name(providers, elf_addr, style, false, ret);
}

bool psym_providers_symbol(struct psym_providers *providers, uint64_t elf_addr,
			   struct psym_symbol_match *ret)
{
	return find_name(providers, elf_addr, PSYM_DEMANGLE_NAME, true, ret);
}

bool psym_providers_have_symtab(struct psym_providers *providers)
{
	return main_symbols(providers)->complete;
}

struct name_visitor {
	bool (*visit)(void *context, const struct psym_symbol *symbol);
	void *context;
	bool stopped;
};

static bool visit_name(void *context, const struct psym_symbol *symbol)
{
	struct name_visitor *visitor = context;
	visitor->stopped = !visitor->visit(visitor->context, symbol);
	return !visitor->stopped;
}

void psym_providers_each_name(struct psym_providers *providers,
			      bool (*visit)(void *context, const struct psym_symbol *symbol),
			      void *context)
{
	struct name_visitor visitor = { visit, context };
	const struct psym_elf_symbols *spare = spare_symbols(providers);
	psym_elf_symbols_each(spare->complete ? spare : main_symbols(providers), visit_name,
			      &visitor);
	const struct psym_symtab *stubs = plt_stubs(providers);
	for (size_t i = 0; i < stubs->symbols.count && !visitor.stopped; i++)
		visit_name(&visitor, &stubs->symbols.data[i]);
	const struct psym_go_table *go =
		psym_providers_have_symtab(providers) ? NULL : psym_providers_go(providers);
	struct psym_go_function function;
	for (size_t i = 0; go && i < go->function_count && !visitor.stopped; i++)
		if (psym_go_function_by_index(go, i, &function))
			visit_name(&visitor, &(struct psym_symbol){ function.start, function.end,
								    function.name });
}

// Lines.

static size_t lines_by_dwarf(struct psym_providers *providers, uint64_t elf_addr,
			     unsigned int detail,
			     struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	struct psym_dwarf *dwarf = psym_elf_files_dwarf(providers->files);
	return dwarf ? psym_dwarf_lookup(dwarf, elf_addr, detail, positions) : 0;
}

static size_t lines_by_go(struct psym_providers *providers, uint64_t elf_addr, unsigned int detail,
			  struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	const struct psym_go_table *table = psym_providers_go(providers);
	struct psym_go_function function;
	if (!table || !psym_go_function_at(table, elf_addr, &function))
		return 0;
	struct psym_go_position found[PSYM_MAX_INLINE_DEPTH];
	size_t count = psym_go_positions(table, &function, elf_addr, found, ARRAY_SIZE(found));
	if (!(detail & PSYM_DETAIL_INLINES))
		count = min_u64(count, 1);
	bool with_lines = detail & PSYM_DETAIL_LINES;
	for (size_t i = 0; i < count; i++)
		positions[i] = (struct psym_position){ found[i].function,
						       with_lines ? found[i].file : NULL,
						       with_lines ? found[i].line : 0 };
	return count;
}

size_t psym_providers_lines(struct psym_providers *providers, uint64_t elf_addr,
			    unsigned int detail,
			    struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	size_t count = lines_by_dwarf(providers, elf_addr, detail, positions);
	// Go's DWARF has no line for the prologue of a generated function, but its own table has.
	if (count && (positions[0].file || !(detail & PSYM_DETAIL_LINES)))
		return count;
	return lines_by_go(providers, elf_addr, detail, positions) ?: count;
}

// Rules.

static const struct psym_go_table *find_go_table(void *providers)
{
	return psym_providers_go(providers);
}

static const struct psym_elf *find_debug_file(void *context)
{
	struct psym_providers *providers = context;
	return psym_elf_files_debug(providers->files);
}

static struct psym_error *create_cfi(struct psym_providers *providers, struct psym_cfi **ret)
{
	const struct psym_cfi_sources sources = { find_go_table, find_debug_file, providers };
	const struct psym_elf *binary = psym_elf_files_binary(providers->files);
	if (binary)
		return psym_cfi_create(binary, &sources, ret);
	// Alone, a debug file may still have .debug_frame.
	const struct psym_elf *debug = psym_elf_files_debug(providers->files);
	return debug && psym_elf_section(debug, ".debug_frame") ?
		       psym_cfi_create(debug, NULL, ret) :
		       NULL;
}

struct psym_cfi *psym_providers_rules(struct psym_providers *providers)
{
	if (once_begin(&providers->cfi_once)) {
		warn_of(providers, create_cfi(providers, &providers->cfi));
		once_end(&providers->cfi_once);
	}
	return providers->cfi;
}
