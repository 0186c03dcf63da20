// Names a module's addresses. Its part of a kallsyms (its listing) and its file check each other:
//
//	listing and file agree       the listing places the file's sections, and the file names them
//	they differ                  a file with the recorded build id wins, else the listing
//	only the file                its sections are laid out as the kernel's loader does it
//	only the listing             it is uncertain unless something ties it to the recorded build
#include "kernel/module.h"

#include "kernel/module_file.h"
#include "kernel/shifted.h"
#include "object/debug_data.h"
#include "store/search/loaded_module.h"

struct module {
	struct psym_object object;
	struct psym_kernel_sources *sources;
	struct psym_module_map map;
	bool recorded; // else its map is made from kallsyms
	bool late; // its record came during the recording
	struct psym_arena strings;

	// Once it is loaded, `listing` and `file` do not contradict each other.
	struct psym_once loaded, file_loaded, debug_loaded;
	const struct psym_kallsyms_match *match;
	struct psym_kallsyms_match
		*saved; // the symbols that a recorder kept of this build, or NULL
	struct psym_module_listing listing;
	struct psym_module_file file;
	bool names_from_file;
	bool uncertain; // its names may be those of another build or module
	uint64_t end;

	const struct psym_elf *debug;
	uint32_t *debug_sections; // for each placed section, its number in `debug`, or 0
	struct psym_debug_data debug_data;
};

static struct psym_store *store_of(const struct module *module)
{
	return module->sources->facts->store;
}

static enum psym_verdict compare_with_loaded(struct module *module)
{
	return psym_store_compare_loaded_module(store_of(module), &module->object.search_log,
						module->map.name,
						&module->object.identity.build_id);
}

// Why `part` is of another build than the recorded module, or NULL.
static const char *objection(struct module *module, const struct psym_kallsyms_match *match,
			     struct psym_kallsyms_part *part)
{
	const struct psym_kernel_facts *facts = module->sources->facts;
	if (module->recorded &&
	    psym_kallsyms_match_has_other_size(match, facts, &module->map, part))
		return "it lists a build of this module that has another size";
	if (match->source == PSYM_SOURCE_RUNNING && !match->current &&
	    compare_with_loaded(module) == PSYM_CONTRADICTED)
		return "the module that is loaded now has another build id";
	return NULL;
}

static void take_listing(struct module *module, const struct psym_kallsyms_match *match)
{
	struct psym_module_listing listing = { match->kallsyms };
	listing.part = module->recorded ? psym_kallsyms_match_place_module(match, &module->map,
									   &listing.shift) :
					  psym_kallsyms_module(match->kallsyms, module->map.name);
	const char *detail = listing.part ? objection(module, match, listing.part) : NULL;
	if (detail) {
		psym_search_log_add(&module->object.search_log, PSYM_ROLE_KALLSYMS, match->path,
				    PSYM_CONTRADICTED, detail);
	} else if (listing.part) {
		module->match = match;
		module->listing = listing;
	}
}

static bool accept_saved_listing(void *context, const struct psym_kernel_candidate *candidate)
{
	struct module *module = context;
	CLEANUP(psym_kallsyms_match_close_guard) struct psym_kallsyms_match *saved = NULL;
	psym_ignore_error(psym_store_diag(store_of(module)),
			  psym_kallsyms_match_open_module(module->sources->facts, candidate,
							  &saved));
	struct psym_module_listing listing = { saved ? saved->kallsyms : NULL };
	listing.part =
		saved ? psym_kallsyms_match_place_module(saved, &module->map, &listing.shift) :
			NULL;
	if (!listing.part)
		return false;
	module->match = module->saved = take_ptr(saved);
	module->listing = listing;
	return true;
}

static bool take_saved_listing(struct module *module)
{
	return module->recorded &&
	       psym_store_module_symbols(store_of(module), &module->object.search_log,
					 &module->object.identity.build_id, accept_saved_listing,
					 module);
}

// A listing that was moved here has a guessed shift, which the loader's rules can confirm.
static bool match_listing(struct module *module)
{
	struct psym_module_file *file = &module->file;
	if (!module->listing.shift)
		return psym_module_file_match(file, &module->listing);
	psym_module_file_lay_out(file, module->sources->facts, module->map.start);
	struct psym_placed_section first = file->sections.count ? file->sections.data[0] :
								  (struct psym_placed_section){ 0 };
	if (!psym_module_file_match(file, &module->listing))
		return false;
	vector_for_each(section, &file->sections)
		if (section->index == first.index)
			return section->start == first.start;
	file->sections.count = 0;
	return false;
}

// `may_overrule` lets a file with the recorded build id replace a listing that differs from it,
// as it does when a module was rebuilt after kallsyms was cached.
static void load_file(struct module *module, bool may_overrule)
{
	struct psym_object *object = &module->object;
	struct psym_module_file *file = &module->file;
	struct psym_store *store = store_of(module);
	const struct psym_elf *elf =
		psym_store_binary(store, &object->search_log, &object->identity);
	enum psym_role role = elf ? PSYM_ROLE_BINARY : PSYM_ROLE_DEBUG;
	if (!elf)
		elf = psym_store_debug_file(store, &object->search_log, &object->identity, NULL);
	if (!elf)
		return;
	psym_warn_error(psym_store_diag(store), psym_module_file_load(file, elf));
	if (!file->elf || (module->listing.part && match_listing(module)))
		return;
	bool verified = build_id_equal(&elf->build_id, &object->identity.build_id);
	if (module->listing.part && !(verified && may_overrule)) {
		psym_search_log_add(&object->search_log, role, elf->path, PSYM_CONTRADICTED,
				    "its symbols are not those in kallsyms");
		psym_module_file_free(file);
		return;
	}
	psym_module_file_lay_out(file, module->sources->facts, module->map.start);
	module->listing.part = NULL;
}

static void ensure_file(struct module *module, bool may_overrule)
{
	if (once_begin(&module->file_loaded)) {
		load_file(module, may_overrule);
		once_end(&module->file_loaded);
	}
}

static uint64_t own_end(const struct module *module)
{
	if (!modules_are_scattered(module->sources->facts))
		return module->map.end;
	const struct psym_module_listing *listing = &module->listing;
	uint64_t last = listing->part ? listing->part->last + listing->shift : 0;
	uint64_t end =
		last ? psym_kallsyms_match_code_end(module->match, listing->part) + listing->shift :
		       module->map.end;
	if (module->names_from_file) {
		uint64_t placed_end = vector_last(&module->file.sections)->end;
		if (placed_end > last)
			end = add_saturated(placed_end, 4095) & ~(uint64_t)4095;
	}
	return min_u64(end, module->map.end);
}

// The kernel's build id vouches for the modules that were built and installed with it.
static bool came_with_the_kernel(const struct module *module)
{
	const char *path = module->object.identity.path;
	return strstr(path, "/lib/modules/") && !strstr(path, "/extra/") &&
	       !strstr(path, "updates/");
}

// For a module without a file. Takes the running kernel's listing if that has the recorded build
// loaded, and says whether anything ties the listing to the recorded module.
static bool vouch_for_listing(struct module *module)
{
	const struct psym_kallsyms_match *match = module->listing.part ? module->match : NULL;
	if (match && (match->source == PSYM_SOURCE_NAMED || (match->current && !module->late)))
		return true;
	if (match && take_saved_listing(module))
		return true;
	if (compare_with_loaded(module) == PSYM_VERIFIED) {
		if (match && match->source == PSYM_SOURCE_RUNNING && !module->late)
			return true;
		const struct psym_kallsyms_match *running =
			module->recorded ?
				psym_sources_running_kallsyms(module->sources, module->late) :
				NULL;
		if (running)
			take_listing(module, running);
		if (running && module->match == running)
			return true;
	}
	return came_with_the_kernel(module);
}

static void load(struct module *module)
{
	const struct psym_kallsyms_match *match = module->match =
		psym_sources_module_kallsyms(module->sources);
	if (match)
		take_listing(module, match);
	// A kallsyms that is known to be current saves decompressing the file.
	bool current = match && module->listing.part ? match->current && !module->late :
						       take_saved_listing(module);
	if (!module->listing.part || (module->recorded && !current)) {
		ensure_file(module, true);
		module->names_from_file = module->file.sections.count;
	}
	if (!module->names_from_file && !current)
		module->uncertain = !vouch_for_listing(module);
	if (module->match && module->listing.part)
		psym_search_log_add(&module->object.search_log, PSYM_ROLE_KALLSYMS,
				    module->match->path,
				    module->uncertain ? PSYM_UNVERIFIED : module->match->verdict,
				    module->uncertain ? "it may list another build of this module" :
							module->match->detail);
	module->end = own_end(module);
	if (match && module->names_from_file && !module->listing.part && !module->late)
		module->uncertain =
			psym_kallsyms_match_shows_successor(match, &module->map, module->end);
}

static struct module *loaded(struct psym_object *object)
{
	struct module *module = container_of(object, struct module, object);
	if (once_begin(&module->loaded)) {
		load(module);
		once_end(&module->loaded);
	}
	return module;
}

static bool find_in_file(const struct module *module, uint64_t addr, struct psym_symbol *ret)
{
	const struct psym_placed_section *section = psym_module_file_section(&module->file, addr);
	if (!section ||
	    !psym_elf_symbols_find(&module->file.symbols, addr - section_shift(section), ret))
		return false;
	*ret = shifted(*ret, section_shift(section));
	return true;
}

static bool find_in_listing(const struct module *module, uint64_t addr, struct psym_symbol *ret)
{
	const struct psym_module_listing *listing = &module->listing;
	if (!listing->part ||
	    !psym_kallsyms_find(listing->kallsyms, listing->part, addr - listing->shift, ret))
		return false;
	// Only the code is sure to have moved as one piece.
	if (!module->match->same && modules_are_scattered(module->sources->facts) &&
	    (ret->start < listing->part->first || ret->start > listing->part->last))
		return false;
	*ret = shifted(*ret, listing->shift);
	// The file knows where this one ends. What follows is stubs or padding.
	if (module->names_from_file && psym_module_file_section(&module->file, ret->start))
		return false;
	if (ret->start >= module->map.start && ret->start < module->end)
		ret->end = min_u64(ret->end, module->end);
	return addr < ret->end;
}

static bool find_symbol(const struct module *module, uint64_t addr, struct psym_symbol *ret)
{
	bool in_file = module->names_from_file && psym_module_file_section(&module->file, addr);
	return in_file ? find_in_file(module, addr, ret) : find_in_listing(module, addr, ret);
}

static enum psym_name_status module_symbol(struct psym_object *object, uint64_t addr,
					   struct psym_symbol *ret)
{
	struct module *module = loaded(object);
	if (find_symbol(module, addr, ret))
		return module->uncertain ? PSYM_NAMED_UNCERTAIN : PSYM_NAMED;
	if (module->names_from_file || module->listing.part)
		return PSYM_UNNAMED_NO_SYMBOL;
	enum psym_name_status name_status =
		psym_sources_failure(&object->search_log, PSYM_ROLE_BINARY);
	if (name_status == PSYM_UNNAMED_FILE_MISSING)
		name_status = psym_sources_failure(&object->search_log, PSYM_ROLE_KALLSYMS);
	return name_status == PSYM_UNNAMED_FILE_MISSING && !module->match &&
			       module->sources->hidden_path ?
		       PSYM_UNNAMED_HIDDEN :
		       name_status;
}

// Stripping renumbers the sections, but keeps their order.
static bool number_debug_sections(struct module *module, const struct psym_elf *debug)
{
	const struct psym_module_file *file = &module->file;
	uint32_t *numbers = module->debug_sections =
		calloc(file->elf->section_count, sizeof(*numbers));
	if (!numbers) {
		psym_note_out_of_memory(psym_store_diag(store_of(module)));
		return false;
	}
	for (size_t i = 1, other = 1; i < file->elf->section_count; i++) {
		if (!(file->elf->sections[i].flags & SHF_EXECINSTR))
			continue;
		while (other < debug->section_count &&
		       strcmp(debug->sections[other].name, file->elf->sections[i].name) != 0)
			other++;
		if (other < debug->section_count)
			numbers[i] = (uint32_t)other++;
	}
	return true;
}

static void load_debug_file(struct module *module)
{
	struct psym_object *object = &module->object;
	ensure_file(module, false);
	const struct psym_elf *debug = module->file.elf;
	if (debug && !psym_has_debug_data(debug))
		debug = psym_store_debug_file(store_of(module), &object->search_log,
					      &object->identity, debug);
	if (debug && number_debug_sections(module, debug))
		module->debug = debug;
}

static size_t module_positions(struct psym_object *object, uint64_t addr, unsigned int detail,
			       struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	struct module *module = loaded(object);
	if (once_begin(&module->debug_loaded)) {
		load_debug_file(module);
		once_end(&module->debug_loaded);
	}
	const struct psym_placed_section *section = psym_module_file_section(&module->file, addr);
	uint32_t number = section && module->debug ? module->debug_sections[section->index] : 0;
	struct psym_dwarf *dwarf = number ? psym_debug_data_get(&module->debug_data,
								store_of(module), object,
								module->debug) :
					    NULL;
	return dwarf ? psym_dwarf_lookup(dwarf, relocatable_addr(number, addr - section->start),
					 detail, positions) :
		       0;
}

static bool code_from_file(struct module *module, uint64_t addr, uint64_t size,
			   struct psym_code *ret)
{
	ensure_file(module, false);
	const struct psym_placed_section *section = psym_module_file_section(&module->file, addr);
	if (!section)
		return false;
	const struct psym_elf *elf = module->file.elf;
	struct psym_span bytes =
		span_slice(psym_elf_section_data(elf, &elf->sections[section->index]),
			   addr - section->start, min_u64(size, section->end - addr));
	*ret = code_in_elf(elf, bytes, addr, addr - section_shift(section));
	return bytes.size;
}

// kcore may be of a moment when something else lay here.
static bool is_in_kcore(struct module *module, uint64_t addr)
{
	const struct psym_kallsyms_match *match;
	struct psym_symbol symbol;
	if (!psym_sources_kcore(module->sources, &match))
		return false;
	struct psym_kallsyms_part *part = psym_kallsyms_module(match->kallsyms, module->map.name);
	return part && !objection(module, match, part) && find_symbol(module, addr, &symbol) &&
	       psym_kallsyms_has(match->kallsyms, part, symbol.start, symbol.name);
}

static bool module_code(struct psym_object *object, uint64_t addr, uint64_t size,
			struct psym_code *ret)
{
	struct module *module = loaded(object);
	bool in_kcore = is_in_kcore(module, addr);
	if (!code_from_file(module, addr, size, ret))
		return in_kcore && psym_sources_read_code(module->sources, addr, size, ret);
	if (in_kcore)
		psym_sources_patch_code(module->sources, ret);
	return true;
}

struct listing_visitor {
	struct module *module;
	bool (*visit)(void *context, const struct psym_symbol *symbol);
	void *context;
};

// Passes on the symbols that a lookup would take from the listing.
static bool visit_listed(void *context, const struct psym_symbol *listed)
{
	const struct listing_visitor *visitor = context;
	const struct module *module = visitor->module;
	uint64_t addr = listed->start + module->listing.shift;
	struct psym_symbol symbol;
	return !find_in_listing(module, addr, &symbol) || visitor->visit(visitor->context, &symbol);
}

static void module_each_symbol(struct psym_object *object,
			       bool (*visit)(void *context, const struct psym_symbol *symbol),
			       void *context)
{
	struct module *module = loaded(object);
	for (size_t i = 0; module->names_from_file && i < module->file.sections.count; i++) {
		const struct psym_placed_section *section = &module->file.sections.data[i];
		struct psym_symbol_range range =
			psym_module_file_symbols(&module->file, section->index);
		struct shifted_visitor visitor = { visit, context, section_shift(section) };
		for (const struct psym_symbol *symbol = range.first; symbol != range.end; symbol++)
			if (!visit_shifted(&visitor, symbol))
				return;
	}
	struct listing_visitor visitor = { module, visit, context };
	if (module->listing.part)
		psym_kallsyms_each(module->listing.kallsyms, module->listing.part, visit_listed,
				   &visitor);
}

static void module_destroy(struct psym_object *object)
{
	struct module *module = container_of(object, struct module, object);
	psym_debug_data_free(&module->debug_data);
	free(module->debug_sections);
	psym_kallsyms_match_close(module->saved);
	psym_module_file_free(&module->file);
	psym_search_log_free(&object->search_log);
	psym_arena_free(&module->strings);
	free(module);
}

static struct module *create(struct psym_kernel_sources *sources, const char *name,
			     struct psym_identity identity)
{
	static const struct psym_object_ops ops = {
		.symbol = module_symbol,
		.positions = module_positions,
		.code = module_code,
		.each_symbol = module_each_symbol,
		.destroy = module_destroy,
	};
	AUTO_FREE char *short_name = psym_format("[%s]", name);
	struct module *module = short_name ? calloc(1, sizeof(*module)) : NULL;
	if (!module)
		return NULL;
	identity.path =
		psym_arena_string(&module->strings, identity.path ? identity.path : short_name);
	identity.pid = -1;
	identity.executable = true;
	module->sources = sources;
	module->map =
		(struct psym_module_map){ identity.map_start,
					  add_saturated(identity.map_start, identity.map_size),
					  psym_arena_string(&module->strings, name) };
	module->object = (struct psym_object){
		.ops = &ops,
		.kind = PSYM_OBJECT_MODULE,
		.name = identity.path,
		.short_name = psym_arena_string(&module->strings, short_name),
		.identity = identity,
	};
	if (identity.path && module->map.name && module->object.short_name)
		return module;
	module_destroy(&module->object);
	return NULL;
}

struct psym_object *psym_module_create(struct psym_kernel_sources *sources, const char *name,
				       const struct psym_mmap *mmap, bool late)
{
	struct module *module =
		create(sources, name,
		       (struct psym_identity){ mmap->path, mmap->build_id, .map_start = mmap->start,
					       .map_size = mmap->size });
	if (!module)
		return NULL;
	module->recorded = true;
	module->late = late;
	return &module->object;
}

struct psym_object *psym_module_create_listed(struct psym_kernel_sources *sources, const char *name,
					      uint64_t start, uint64_t end)
{
	struct psym_identity identity = { .map_start = start, .map_size = end - start };
	psym_kernel_facts_identify(sources->facts, name, &identity);
	struct module *module = create(sources, name, identity);
	return module ? &module->object : NULL;
}

uint64_t psym_module_end(struct psym_object *object)
{
	return loaded(object)->end;
}

const char *psym_module_symbol_source(struct psym_object *object)
{
	const struct module *module = loaded(object);
	if (module->names_from_file)
		return module->file.elf->path;
	return module->listing.part ? module->match->path : NULL;
}
