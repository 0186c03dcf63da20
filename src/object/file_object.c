// Answers the questions about an object from its ELF files, by way of their providers.
#include "object/file_object.h"

#include <stdio.h>

struct file_object {
	struct psym_object base;
	struct psym_elf_files files;
	struct psym_providers providers;
	bool by_address; // its offsets are ELF addresses
	struct psym_elf *opened; // a file that the user named, which no search log owns

	struct psym_once names_once;
	struct psym_name_index names;
	struct psym_once ada_once;
	bool has_ada;
	char path[];
};

static struct file_object *as_file(struct psym_object *object)
{
	return container_of(object, struct file_object, base);
}

static bool elf_addr_of(struct file_object *file, uint64_t offset, uint64_t *ret)
{
	if (!file->by_address)
		return psym_elf_files_addr(&file->files, offset, ret);
	*ret = offset;
	return true;
}

bool psym_file_object_offset(struct psym_object *object, uint64_t elf_addr, uint64_t *ret)
{
	struct file_object *file = as_file(object);
	if (!file->by_address)
		return psym_elf_files_offset(&file->files, elf_addr, ret);
	*ret = elf_addr;
	return true;
}

static bool is_code(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (const struct psym_segment *segment = elf->segments;
	     segment < elf->segments + elf->segment_count; segment++)
		if (segment->type == PT_LOAD && (segment->flags & PF_X) &&
		    elf_addr - segment->elf_addr < segment->file_size)
			return true;
	return false;
}

// Segments lie further apart in memory than in the file, and may share a page of that.
bool psym_file_object_code_beside(struct psym_object *object, uint64_t map_offset,
				  uint64_t distance, uint64_t *ret)
{
	enum { SMALLEST_PAGE = 4096 };
	const struct psym_elf *elf = psym_file_object_binary(object);
	uint64_t elf_addr = 0;
	size_t fitting = 0;
	for (size_t i = 0; elf && i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type != PT_LOAD ||
		    (bool)(segment->flags & PF_X) != object->identity.executable ||
		    map_offset < (segment->file_offset & -(uint64_t)SMALLEST_PAGE) ||
		    map_offset >= segment->file_offset + segment->file_size)
			continue;
		uint64_t candidate =
			segment->elf_addr + (map_offset - segment->file_offset) + distance;
		if (is_code(elf, candidate) && (!fitting || candidate != elf_addr)) {
			elf_addr = candidate;
			fitting++;
		}
	}
	return fitting == 1 && psym_elf_addr_to_offset(elf, elf_addr, ret);
}

// Of the functions that share a body, the name must be the one whose inlines and lines are shown.
static void take_name_from_lines(struct file_object *file, uint64_t elf_addr,
				 struct psym_symbol *symbol)
{
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	size_t count =
		psym_providers_lines(&file->providers, elf_addr, PSYM_DETAIL_INLINES, positions);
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
		return psym_elf_files_binary(&file->files) ? PSYM_UNNAMED_NO_SYMBOL :
							     why_no_file(file);
	struct psym_symbol_match match;
	if (!psym_providers_name(&file->providers, elf_addr, style, &match))
		return psym_providers_have_symtab(&file->providers) ? PSYM_UNNAMED_NO_SYMBOL :
								      PSYM_UNNAMED_STRIPPED;
	struct psym_symbol symbol = match.symbol;
	if (match.folded)
		take_name_from_lines(file, elf_addr, &symbol);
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
	return elf_addr_of(file, offset, &elf_addr) ?
		       psym_providers_lines(&file->providers, elf_addr, detail, positions) :
		       0;
}

static struct psym_cfi *file_cfi(struct psym_object *object, uint64_t offset,
				 uint64_t *ret_elf_addr)
{
	struct file_object *file = as_file(object);
	return elf_addr_of(file, offset, ret_elf_addr) ? psym_providers_rules(&file->providers) :
							 NULL;
}

static bool file_function_bounds(struct psym_object *object, uint64_t offset,
				 struct psym_symbol *ret, uint64_t *ret_addr)
{
	uint64_t elf_addr, size;
	struct psym_cfi *cfi = file_cfi(object, offset, &elf_addr);
	if (!cfi || !psym_cfi_function_at(cfi, elf_addr, ret_addr, &size) ||
	    elf_addr - *ret_addr > offset)
		return false;
	ret->start = offset - (elf_addr - *ret_addr);
	ret->end = add_saturated(ret->start, size);
	if (psym_cfi_binary(cfi)->is_in_zip) // whose other libraries have the same addresses
		*ret_addr = ret->start;
	return true;
}

static bool has_symbol(struct psym_object *object, const char *prefix, const char *name,
		       size_t length, const char *suffix)
{
	char whole[256];
	uint64_t elf_addr;
	snprintf(whole, sizeof(whole), "%s%.*s%s", prefix, (int)length, name, suffix);
	return psym_name_index_find(psym_file_object_name_index(object), whole, 0, &elf_addr);
}

// GNAT gives a package a variable PACKAGE_E, and a procedure of its own file the prefix "_ada_".
static bool file_is_ada_name(struct psym_object *object, const char *name)
{
	struct file_object *file = as_file(object);
	if (once_begin(&file->ada_once)) {
		struct psym_span names = psym_file_object_symbol_table(object).strings;
		file->has_ada = names.size && memmem(names.data, names.size, "__gnat_", 7);
		once_end(&file->ada_once);
	}
	for (const char *end = name; file->has_ada && (end = strstr(end + 1, "__"));)
		if (has_symbol(object, "", name, (size_t)(end - name), "_E") ||
		    has_symbol(object, "_ada_", name, (size_t)(end - name), ""))
			return true;
	return false;
}

// From `elf_addr` to the end of its section or segment.
static struct psym_span bytes_at_address(const struct psym_elf *elf, uint64_t elf_addr)
{
	if (elf->type != ET_REL)
		return psym_elf_bytes_at(elf, elf_addr);
	size_t index = elf_addr >> 32, offset = (uint32_t)elf_addr;
	struct psym_span section = psym_elf_section_data(
		elf, index < elf->section_count ? &elf->sections[index] : NULL);
	return offset < section.size ? span_slice(section, offset, section.size - offset) :
				       (struct psym_span){ 0 };
}

static bool file_code(struct psym_object *object, uint64_t offset, uint64_t size,
		      struct psym_code *ret)
{
	struct file_object *file = as_file(object);
	const struct psym_elf *elf = psym_elf_files_binary(&file->files);
	uint64_t elf_addr;
	if (!elf || !elf_addr_of(file, offset, &elf_addr))
		return false;
	struct psym_span rest = { 0 };
	if (file->by_address)
		rest = bytes_at_address(elf, elf_addr);
	else if (offset < elf->bytes.size)
		rest = span_slice(elf->bytes, offset, elf->bytes.size - offset);
	if (rest.size)
		*ret = code_in_elf(elf, span_slice(rest, 0, min_u64(size, rest.size)), elf_addr,
				   elf_addr);
	return rest.size;
}

struct visitor {
	struct psym_object *object;
	bool (*visit)(void *context, const struct psym_symbol *symbol);
	void *context;
};

static bool visit_by_offset(void *context, const struct psym_symbol *symbol)
{
	const struct visitor *visitor = context;
	struct psym_symbol moved = *symbol;
	if (!psym_file_object_offset(visitor->object, symbol->start, &moved.start))
		return true;
	moved.end = add_saturated(moved.start, symbol->end - symbol->start);
	return visitor->visit(visitor->context, &moved);
}

static void file_each_symbol(struct psym_object *object,
			     bool (*visit)(void *context, const struct psym_symbol *symbol),
			     void *context)
{
	psym_providers_each_name(&as_file(object)->providers, visit_by_offset,
				 &(struct visitor){ object, visit, context });
}

static void file_destroy(struct psym_object *object)
{
	struct file_object *file = as_file(object);
	psym_name_index_free(&file->names);
	psym_providers_free(&file->providers);
	psym_elf_files_free(&file->files);
	psym_search_log_free(&object->search_log);
	psym_elf_close(file->opened);
	free(file);
}

static const struct psym_object_ops file_ops = {
	.symbol = file_symbol,
	.symbol_shown = file_symbol_shown,
	.function_bounds = file_function_bounds,
	.is_ada_name = file_is_ada_name,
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
	file->base = (struct psym_object){
		.ops = &file_ops,
		.kind = PSYM_OBJECT_USER,
		.name = file->path,
		.short_name = base_name(file->path),
		.identity = *identity,
	};
	file->base.identity.path = file->path;
	psym_elf_files_init(&file->files, store, &file->base, NULL);
	psym_providers_init(&file->providers, &file->files);
	return &file->base;
}

// A relocatable file's addresses hold section numbers, which differ in its debug file. So that
// takes the binary's place.
static void address_by_elf(struct file_object *file)
{
	struct psym_elf_files *files = &file->files;
	const struct psym_elf *binary = psym_elf_files_binary(files);
	file->by_address = true;
	if (binary && binary->type == ET_REL && !psym_has_debug_data(binary) &&
	    psym_elf_files_debug(files))
		psym_elf_files_init(files, files->store, &file->base, psym_elf_files_debug(files));
}

struct psym_object *psym_file_object_find(struct psym_store *store,
					  const struct psym_identity *identity)
{
	CLEANUP(psym_object_destroy_guard)
	struct psym_object *object = psym_file_object_create(store, identity);
	if (!object)
		psym_note_out_of_memory(psym_store_diag(store));
	if (!object || !psym_file_object_elf(object))
		return NULL;
	address_by_elf(as_file(object));
	return take_ptr(object);
}

struct psym_error *psym_file_object_open(struct psym_store *store, const char *path,
					 struct psym_object **ret)
{
	if (*path == '/' && psym_store_options(store)->symfs &&
	    (*ret = psym_file_object_find(store, &(struct psym_identity){ .path = path })))
		return NULL;
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	struct psym_error *err = psym_elf_open(path, psym_store_diag(store), &elf);
	if (err)
		return err;
	// Debug files are looked for beside the file itself, not beside a link to it.
	AUTO_FREE char *real_path = realpath(path, NULL);
	struct psym_identity identity = { .path = real_path ? real_path : path,
					  .build_id = elf->build_id };
	struct psym_object *object = psym_file_object_create(store, &identity);
	if (!object)
		return psym_out_of_memory();
	struct file_object *file = as_file(object);
	file->opened = take_ptr(elf);
	psym_elf_files_init(&file->files, store, object, file->opened);
	address_by_elf(file);
	*ret = object;
	return NULL;
}

struct psym_elf_files *psym_file_object_files(struct psym_object *object)
{
	return &as_file(object)->files;
}

struct psym_providers *psym_file_object_providers(struct psym_object *object)
{
	return &as_file(object)->providers;
}

const struct psym_elf *psym_file_object_binary(struct psym_object *object)
{
	return psym_elf_files_binary(&as_file(object)->files);
}

const struct psym_elf *psym_file_object_debug(struct psym_object *object)
{
	return psym_elf_files_debug(&as_file(object)->files);
}

const struct psym_elf *psym_file_object_elf(struct psym_object *object)
{
	const struct psym_elf *binary = psym_file_object_binary(object);
	return binary ? binary : psym_file_object_debug(object);
}

struct psym_symbol_section psym_file_object_symbol_table(struct psym_object *object)
{
	const struct psym_elf *binary = psym_file_object_binary(object);
	struct psym_symbol_section table = psym_symbol_section_by_type(binary, SHT_SYMTAB);
	if (!table.count)
		table = psym_symbol_section_by_type(psym_file_object_debug(object), SHT_SYMTAB);
	return table.count ? table : psym_symbol_section_by_type(binary, SHT_DYNSYM);
}

const struct psym_name_index *psym_file_object_name_index(struct psym_object *object)
{
	struct file_object *file = as_file(object);
	if (once_begin(&file->names_once)) {
		if (!psym_name_index_load(&file->names, psym_file_object_symbol_table(object)))
			psym_note_out_of_memory(psym_store_diag(file->files.store));
		once_end(&file->names_once);
	}
	return &file->names;
}

uint64_t psym_raw_symbol_addr(const struct psym_symbol_section *table,
			      const struct psym_raw_symbol *symbol)
{
	const struct psym_elf *elf = table->elf;
	bool may_be_thumb = elf->machine == EM_ARM && symbol->type == STT_FUNC;
	uint64_t value = may_be_thumb ? symbol->value & ~1ULL : symbol->value;
	return elf->type == ET_REL ? relocatable_addr(symbol->section, value) : value;
}

const struct psym_elf *psym_object_file_with_symtab(struct psym_object *object,
						    const struct psym_elf *elf)
{
	const struct psym_elf *debug = NULL;
	if (object->kind == PSYM_OBJECT_USER && !psym_elf_section_of_type(elf, SHT_SYMTAB))
		debug = psym_file_object_debug(object);
	return debug && psym_elf_section_of_type(debug, SHT_SYMTAB) ? debug : elf;
}
