#include "object/file_object.h"

#include "object/debug_data.h"
#include "symbols/plt.h"

struct lazy_symbols {
	struct psym_once once;
	struct psym_elf_symbols symbols;
};

// Each part is loaded under its own psym_once, when a question first needs it.
struct file_object {
	struct psym_object base;
	struct psym_store *store;

	struct psym_once binary_once, debug_once, plt_once, cfi_once, dwarf_file_once;
	const struct psym_elf *binary, *debug, *dwarf_file;
	struct psym_plt_bounds plt_bounds; // of `binary`
	struct psym_plt plt;
	struct psym_cfi *cfi;
	struct psym_debug_data debug_data;

	struct lazy_symbols symbols;
	struct lazy_symbols spare_symbols; // the debug file's, where the binary has a .symtab too

	struct psym_segment inferred_text; // without the binary; see infer_text()
	char path[];
};

static struct file_object *as_file(struct psym_object *object)
{
	return container_of(object, struct file_object, base);
}

static const struct psym_elf *binary_of(struct file_object *file)
{
	if (once_begin(&file->binary_once)) {
		file->binary = psym_store_binary(file->store, &file->base.search_log,
						 &file->base.identity);
		if (file->binary)
			file->plt_bounds = psym_plt_bounds(file->binary);
		once_end(&file->binary_once);
	}
	return file->binary;
}

static const struct psym_segment *only_code_segment(const struct psym_elf *elf, bool *ret_is_first)
{
	const struct psym_segment *code = NULL, *first = NULL;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type != PT_LOAD)
			continue;
		first = first ? first : segment;
		if ((segment->flags & PF_X) && code)
			return NULL;
		if (segment->flags & PF_X)
			code = segment;
	}
	*ret_is_first = code == first;
	return code;
}

// A debug file keeps its segments' addresses and sizes, but not their offsets. The offset of the
// code is still certain if only one segment can be the recorded mapping, whatever the page size.
static struct psym_segment infer_text(const struct psym_elf *debug,
				      const struct psym_identity *identity)
{
	static const uint64_t page_sizes[] = { 4 << 10, 16 << 10, 64 << 10 };
	struct psym_segment none = { 0 }, text = { 0 };
	bool is_first;
	const struct psym_segment *code = only_code_segment(debug, &is_first);
	if (!code || !identity->executable)
		return none;
	for (size_t i = 0; i < ARRAY_SIZE(page_sizes); i++) {
		uint64_t mask = page_sizes[i] - 1, lead = code->elf_addr & mask;
		// The dynamic linker reserves a whole library with its first segment's rights.
		bool reserves_all = is_first && !identity->map_offset && !lead;
		if (((identity->map_start | identity->map_offset) & mask) ||
		    (identity->map_size != ((lead + code->memory_size + mask) & ~mask) &&
		     !reserves_all))
			continue;
		if (text.file_size && text.file_offset != identity->map_offset + lead)
			return none;
		text = *code;
		text.file_offset = identity->map_offset + lead;
		text.file_size = code->memory_size;
	}
	return text;
}

static const struct psym_elf *debug_of(struct file_object *file)
{
	if (once_begin(&file->debug_once)) {
		const struct psym_elf *binary = binary_of(file);
		file->debug = psym_store_debug_file(file->store, &file->base.search_log,
						    &file->base.identity, binary);
		if (file->debug && !binary)
			file->inferred_text = infer_text(file->debug, &file->base.identity);
		once_end(&file->debug_once);
	}
	return file->debug;
}

// The section of code at `offset`. `perf inject` writes files whose segment is missing or short.
static const struct psym_section *code_section_at(const struct psym_elf *elf, uint64_t offset)
{
	for (size_t i = 0; i < elf->section_count && elf->type != ET_REL; i++) {
		const struct psym_section *section = &elf->sections[i];
		if (section->type == SHT_PROGBITS && (section->flags & SHF_EXECINSTR) &&
		    offset - section->file_offset < section->size)
			return section;
	}
	return NULL;
}

static bool elf_addr_of(struct file_object *file, uint64_t offset, uint64_t *ret)
{
	const struct psym_elf *binary = binary_of(file);
	if (!binary) {
		const struct psym_segment *text = &file->inferred_text;
		if (!debug_of(file) || offset - text->file_offset >= text->file_size)
			return false;
		*ret = offset - text->file_offset + text->elf_addr;
		return true;
	}
	if (psym_elf_offset_to_addr(binary, offset, ret))
		return true;
	const struct psym_section *section = code_section_at(binary, offset);
	if (section)
		*ret = offset - section->file_offset + section->elf_addr;
	return section;
}

static bool has_own_symtab(struct file_object *file)
{
	return binary_of(file) && psym_elf_section_of_type(file->binary, SHT_SYMTAB);
}

static const struct psym_elf_symbols *load_symbols(struct file_object *file,
						   struct lazy_symbols *lazy)
{
	if (once_begin(&lazy->once)) {
		bool spare = lazy == &file->spare_symbols, own = has_own_symtab(file);
		const struct psym_elf *debug = spare == own ? debug_of(file) : NULL;
		if (!spare || debug)
			psym_warn_error(psym_store_diag(file->store),
					psym_elf_symbols_load(file->binary, debug, 0,
							      &lazy->symbols));
		once_end(&lazy->once);
	}
	return &lazy->symbols;
}

static const struct psym_symtab *stubs_of(struct file_object *file)
{
	if (once_begin(&file->plt_once)) {
		if (binary_of(file))
			psym_warn_error(psym_store_diag(file->store),
					psym_plt_load(&file->plt, file->binary,
						      load_symbols(file, &file->symbols)));
		once_end(&file->plt_once);
	}
	return &file->plt.stubs;
}

static bool find_stub(struct file_object *file, uint64_t elf_addr, struct psym_symbol *ret)
{
	if (elf_addr < file->plt_bounds.start || elf_addr >= file->plt_bounds.end)
		return false;
	const struct psym_symbol *stub = symtab_find(stubs_of(file), elf_addr);
	if (stub)
		*ret = *stub;
	return stub;
}

static bool find_symbol(struct file_object *file, uint64_t elf_addr, enum psym_demangling style,
			struct psym_symbol_match *ret)
{
	bool found =
		psym_elf_symbols_match(load_symbols(file, &file->symbols), elf_addr, style, ret);
	// Linkers mark a whole PLT with labels of their own, and ppc64's stubs one by one.
	struct psym_symbol stub;
	if (file->binary && !(found && file->binary->machine == EM_PPC64) &&
	    find_stub(file, elf_addr, &stub)) {
		*ret = (struct psym_symbol_match){ stub };
		return true;
	}
	return (found && !ret->may_end_before) ||
	       psym_elf_symbols_match(load_symbols(file, &file->spare_symbols), elf_addr, style,
				      ret) ||
	       found;
}

static struct psym_dwarf *dwarf_of(struct file_object *file)
{
	if (once_begin(&file->dwarf_file_once)) {
		file->dwarf_file = psym_has_debug_data(binary_of(file)) ? file->binary :
									  debug_of(file);
		once_end(&file->dwarf_file_once);
	}
	return psym_debug_data_get(&file->debug_data, file->store, &file->base, file->dwarf_file);
}

// Of the functions that share a body, the name must be the one whose inlines and lines are shown.
static void take_name_from_dwarf(struct file_object *file, uint64_t elf_addr,
				 struct psym_symbol *symbol)
{
	struct psym_dwarf *dwarf = dwarf_of(file);
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	size_t count = dwarf ? psym_dwarf_lookup(dwarf, elf_addr, PSYM_DETAIL_INLINES, positions) :
			       0;
	if (count && positions[count - 1].function)
		symbol->name = positions[count - 1].function;
}

static enum psym_name_status why_no_file(struct file_object *file)
{
	switch (psym_search_log_verdict(&file->base.search_log, PSYM_ROLE_BINARY)) {
	case PSYM_CONTRADICTED:
		return PSYM_UNNAMED_FILE_DIFFERS;
	case PSYM_UNREADABLE:
		return PSYM_UNNAMED_FILE_DAMAGED;
	default:
		return PSYM_UNNAMED_FILE_MISSING;
	}
}

static enum psym_name_status file_symbol_shown(struct psym_object *object, uint64_t offset,
					       enum psym_demangling style, struct psym_symbol *ret)
{
	struct file_object *file = as_file(object);
	uint64_t elf_addr;
	if (!elf_addr_of(file, offset, &elf_addr))
		return file->binary ? PSYM_UNNAMED_NO_SYMBOL : why_no_file(file);
	struct psym_symbol_match match;
	if (!find_symbol(file, elf_addr, style, &match))
		return file->symbols.symbols.complete ? PSYM_UNNAMED_NO_SYMBOL :
							PSYM_UNNAMED_STRIPPED;
	struct psym_symbol symbol = match.symbol;
	if (match.folded)
		take_name_from_dwarf(file, elf_addr, &symbol);
	if (elf_addr - symbol.start > offset) // it would start before the file does
		return PSYM_UNNAMED_NO_SYMBOL;
	*ret = (struct psym_symbol){ offset - (elf_addr - symbol.start),
				     add_saturated(offset, symbol.end - elf_addr), symbol.name };
	return match.folded || match.may_end_before ? PSYM_NAMED_UNCERTAIN : PSYM_NAMED;
}

static enum psym_name_status file_symbol(struct psym_object *object, uint64_t offset,
					 struct psym_symbol *ret)
{
	return file_symbol_shown(object, offset, PSYM_DEMANGLE_NAME, ret);
}

static size_t file_positions(struct psym_object *object, uint64_t offset, unsigned int detail,
			     struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	struct file_object *file = as_file(object);
	uint64_t elf_addr;
	struct psym_dwarf *dwarf = elf_addr_of(file, offset, &elf_addr) ? dwarf_of(file) : NULL;
	return dwarf ? psym_dwarf_lookup(dwarf, elf_addr, detail, positions) : 0;
}

static const struct psym_elf *debug_for_cfi(void *context)
{
	return debug_of(context);
}

static struct psym_cfi *file_cfi(struct psym_object *object, uint64_t offset,
				 uint64_t *ret_elf_addr)
{
	struct file_object *file = as_file(object);
	if (!elf_addr_of(file, offset, ret_elf_addr))
		return NULL;
	if (once_begin(&file->cfi_once)) {
		// Alone, a debug file may still have .debug_frame.
		psym_warn_error(psym_store_diag(file->store),
				file->binary ?
					psym_cfi_create(file->binary, debug_for_cfi, file,
							&file->cfi) :
				psym_elf_section(file->debug, ".debug_frame") ?
					psym_cfi_create(file->debug, NULL, NULL, &file->cfi) :
					NULL);
		once_end(&file->cfi_once);
	}
	return file->cfi;
}

static bool file_code(struct psym_object *object, uint64_t offset, uint64_t size,
		      struct psym_code *ret)
{
	struct file_object *file = as_file(object);
	const struct psym_elf *elf = binary_of(file);
	uint64_t elf_addr;
	if (!elf || offset >= elf->bytes.size || !elf_addr_of(file, offset, &elf_addr))
		return false;
	size = min_u64(size, elf->bytes.size - offset);
	*ret = code_in_elf(elf, span_slice(elf->bytes, offset, size), elf_addr, elf_addr);
	return true;
}

bool psym_file_object_offset(struct psym_object *object, uint64_t elf_addr, uint64_t *ret)
{
	struct file_object *file = as_file(object);
	if (binary_of(file))
		return psym_elf_addr_to_offset(file->binary, elf_addr, ret);
	const struct psym_segment *text = &file->inferred_text;
	if (!debug_of(file) || elf_addr - text->elf_addr >= text->file_size)
		return false;
	*ret = elf_addr - text->elf_addr + text->file_offset;
	return true;
}

struct visitor {
	struct psym_object *object;
	bool (*visit)(void *context, const struct psym_symbol *symbol);
	void *context;
	bool stopped;
};

static bool visit_by_offset(void *context, const struct psym_symbol *symbol)
{
	struct visitor *visitor = context;
	struct psym_symbol moved = *symbol;
	if (psym_file_object_offset(visitor->object, symbol->start, &moved.start)) {
		moved.end = add_saturated(moved.start, symbol->end - symbol->start);
		visitor->stopped = !visitor->visit(visitor->context, &moved);
	}
	return !visitor->stopped;
}

static void file_each_symbol(struct psym_object *object,
			     bool (*visit)(void *context, const struct psym_symbol *symbol),
			     void *context)
{
	struct file_object *file = as_file(object);
	struct visitor visitor = { object, visit, context };
	const struct psym_elf_symbols *spare = load_symbols(file, &file->spare_symbols);
	psym_elf_symbols_each(spare->complete ? spare : load_symbols(file, &file->symbols),
			      visit_by_offset, &visitor);
	const struct psym_symtab *stubs = stubs_of(file);
	for (size_t i = 0; i < stubs->symbols.count && !visitor.stopped; i++)
		visit_by_offset(&visitor, &stubs->symbols.data[i]);
}

static void file_destroy(struct psym_object *object)
{
	struct file_object *file = as_file(object);
	psym_debug_data_free(&file->debug_data);
	if (file->cfi)
		psym_cfi_destroy(file->cfi);
	psym_plt_free(&file->plt);
	psym_elf_symbols_free(&file->symbols.symbols);
	psym_elf_symbols_free(&file->spare_symbols.symbols);
	psym_search_log_free(&object->search_log);
	free(file);
}

static const struct psym_object_ops file_ops = {
	.symbol = file_symbol,
	.symbol_shown = file_symbol_shown,
	.positions = file_positions,
	.cfi = file_cfi,
	.code = file_code,
	.each_symbol = file_each_symbol,
	.destroy = file_destroy,
};

struct psym_object *psym_file_object_create(struct psym_store *store,
					    const struct psym_identity *identity)
{
	size_t path_size = strlen(identity->path) + 1;
	struct file_object *file = calloc(1, sizeof(*file) + path_size);
	if (!file)
		return NULL;
	memcpy(file->path, identity->path, path_size);
	file->store = store;
	file->base = (struct psym_object){
		.ops = &file_ops,
		.kind = PSYM_OBJECT_USER,
		.name = file->path,
		.short_name = base_name(file->path),
		.identity = *identity,
	};
	file->base.identity.path = file->path;
	return &file->base;
}

const struct psym_elf *psym_file_object_binary(struct psym_object *object)
{
	return binary_of(as_file(object));
}

const struct psym_elf *psym_file_object_debug(struct psym_object *object)
{
	return debug_of(as_file(object));
}
