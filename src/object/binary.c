#include "object/binary.h"

static struct psym_binary *create(const struct psym_identity *identity)
{
	size_t size = strlen(identity->path) + 1;
	struct psym_binary *binary = calloc(1, sizeof(*binary) + size);
	if (!binary)
		return NULL;
	binary->object.identity = *identity;
	binary->object.identity.path = memcpy(binary->path, identity->path, size);
	return binary;
}

// `elf` may be NULL.
static void find_debug_data(struct psym_binary *binary, struct psym_store *store,
			    const struct psym_elf *elf)
{
	struct psym_object *object = &binary->object;
	if (!psym_has_debug_data(elf))
		binary->debug =
			psym_store_debug_file(store, &object->search_log, &object->identity, elf);
	binary->elf = elf;
	if (binary->debug && (!elf || elf->type == ET_REL))
		binary->elf = take_ptr(binary->debug);
	binary->dwarf = psym_debug_data_get(&binary->debug_data, store, object,
					    binary->debug ? binary->debug : binary->elf);
}

struct psym_error *psym_binary_open(struct psym_store *store, const char *path,
				    struct psym_binary **ret)
{
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	struct psym_error *err = psym_elf_open(path, psym_store_diag(store), &elf);
	if (err)
		return err;
	// Debug files are looked for beside the file itself, not beside a link to it.
	AUTO_FREE char *real_path = realpath(path, NULL);
	struct psym_binary *binary = create(&(struct psym_identity){
		.path = real_path ? real_path : path,
		.build_id = elf->build_id,
	});
	if (!binary)
		return psym_out_of_memory();
	binary->opened = take_ptr(elf);
	find_debug_data(binary, store, binary->opened);
	*ret = binary;
	return NULL;
}

struct psym_binary *psym_binary_find(struct psym_store *store, const struct psym_identity *identity)
{
	CLEANUP(psym_binary_close_guard) struct psym_binary *binary = create(identity);
	if (!binary)
		return NULL;
	struct psym_object *object = &binary->object;
	find_debug_data(binary, store,
			psym_store_binary(store, &object->search_log, &object->identity));
	return binary->elf ? take_ptr(binary) : NULL;
}

void psym_binary_close(struct psym_binary *binary)
{
	if (!binary)
		return;
	psym_elf_symbols_free(&binary->symbols);
	psym_name_index_free(&binary->names);
	psym_debug_data_free(&binary->debug_data);
	psym_search_log_free(&binary->object.search_log);
	psym_elf_close(binary->opened);
	free(binary);
}

bool psym_binary_symbol(struct psym_binary *binary, uint64_t elf_addr, struct psym_symbol *ret)
{
	if (!binary->symbols_loaded)
		psym_warn_error(binary->elf->diag, psym_elf_symbols_load(binary->elf, binary->debug,
									 0, &binary->symbols));
	binary->symbols_loaded = true;
	return psym_elf_symbols_find(&binary->symbols, elf_addr, ret);
}

bool psym_binary_is_folded(struct psym_binary *binary, uint64_t elf_addr)
{
	struct psym_symbol_match match;
	return psym_binary_symbol(binary, elf_addr, &match.symbol) &&
	       psym_elf_symbols_match(&binary->symbols, elf_addr, PSYM_DEMANGLE_NAME, &match) &&
	       match.folded;
}

const struct psym_elf *psym_binary_symbol_file(const struct psym_binary *binary)
{
	return binary->debug && !psym_elf_section_of_type(binary->elf, SHT_SYMTAB) ? binary->debug :
										     binary->elf;
}

uint64_t psym_binary_addr_of(const struct psym_elf *elf, const struct psym_raw_symbol *symbol)
{
	bool may_be_thumb = elf->machine == EM_ARM && symbol->type == STT_FUNC;
	uint64_t value = may_be_thumb ? symbol->value & ~1ULL : symbol->value;
	return elf->type == ET_REL ? relocatable_addr(symbol->section, value) : value;
}

size_t psym_binary_symbol_addr(struct psym_binary *binary, const char *name, uint64_t size,
			       uint64_t *ret)
{
	if (!binary->names_loaded) {
		struct psym_symbol_section table =
			psym_symbol_section_by_type(psym_binary_symbol_file(binary), SHT_SYMTAB);
		if (!table.count)
			table = psym_symbol_section_by_type(binary->elf, SHT_DYNSYM);
		if (!psym_name_index_load(&binary->names, table))
			psym_note_out_of_memory(binary->elf->diag);
	}
	binary->names_loaded = true;
	return psym_name_index_find(&binary->names, name, size, ret);
}

const struct psym_file *psym_binary_source(struct psym_binary *binary, struct psym_store *store,
					   const char *path, const char *source_dir)
{
	return psym_store_source(store, &binary->object.search_log, path, source_dir);
}
