// Names the image's addresses from kallsyms or vmlinux, and reads its lines and code.
#include "kernel/image.h"

#include "kernel/shifted.h"
#include "object/debug_data.h"
#include "symbols/elf_symbols.h"

struct image {
	struct psym_object object;
	struct psym_kernel_sources *sources;
	struct psym_debug_data debug_data;

	struct psym_once loaded;
	const struct psym_kallsyms_match *match; // at most one of these two gives the names
	const struct psym_vmlinux *vmlinux;
	struct psym_elf_symbols symbols;
	uint64_t start, end;
	enum psym_name_status failure; // if neither does
};

// A last symbol ends with the recorded map if it lies in it.
static uint64_t end_after(const struct psym_kernel_facts *facts, uint64_t last)
{
	return last < facts->end ? min_u64(page_bound(last), facts->end) : page_bound(last);
}

static void use_kallsyms(struct image *image, const struct psym_kallsyms_match *match)
{
	image->match = match;
	image->start = match->kallsyms->image.first + match->slide;
	image->end = end_after(image->sources->facts, match->kallsyms->image.last + match->slide);
}

// Sections that are far from the code, such as per-CPU offsets and vector pages, do not count.
static void measure_sections(struct image *image, const struct psym_elf *elf)
{
	const uint64_t reach = (uint64_t)512 << 20;
	const struct psym_section *code = NULL;
	for (const struct psym_section *s = elf->sections; s < elf->sections + elf->section_count;
	     s++)
		if ((s->flags & SHF_EXECINSTR) && (!code || s->size > code->size))
			code = s;
	if (!code)
		return;
	image->start = image->end = code->elf_addr;
	for (const struct psym_section *s = elf->sections; s < elf->sections + elf->section_count;
	     s++) {
		if (!(s->flags & SHF_ALLOC) || !s->elf_addr ||
		    s->elf_addr - code->elf_addr + reach > 2 * reach)
			continue;
		image->start = min_u64(image->start, s->elf_addr);
		image->end = max_u64(image->end, add_saturated(s->elf_addr, s->size));
	}
}

static bool use_vmlinux(struct image *image, const struct psym_vmlinux *vmlinux)
{
	psym_warn_error(psym_store_diag(image->sources->facts->store),
			psym_elf_symbols_load(vmlinux->elf, NULL, PSYM_SYMBOLS_KERNEL,
					      &image->symbols));
	if (!image->symbols.table.symbols.count)
		return false;
	image->vmlinux = vmlinux;
	measure_sections(image, vmlinux->elf);
	image->start += vmlinux->slide;
	image->end += vmlinux->slide;
	return true;
}

static enum psym_name_status explain_failure(struct image *image)
{
	const struct psym_kernel_facts *facts = image->sources->facts;
	const struct psym_diag *diag = psym_store_diag(facts->store);
	struct psym_search_log *search_log = &image->object.search_log;
	if (image->sources->hidden_path) {
		psym_warn(diag,
			  "%s: every address is zero, so the kernel has no names; %s, or after "
			  "`sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`",
			  image->sources->hidden_path,
			  facts->kind == PSYM_KERNEL_RUNNING ?
				  "run this as root" :
				  "give --kallsyms a copy of /proc/kallsyms that was made as root");
		return PSYM_UNNAMED_HIDDEN;
	}
	if (facts->has_map && !facts->start && !facts->reference) {
		psym_warn(diag,
			  "the kernel's address was hidden from the recorder (kptr_restrict), so "
			  "it has no names; give --kallsyms a copy of /proc/kallsyms that was "
			  "made as root in the same boot");
		return PSYM_UNNAMED_HIDDEN;
	}
	// The running kernel is tried for any recording, so its being another says nothing.
	if (!facts->build_id.size && !facts->named_vmlinux)
		return PSYM_UNNAMED_FILE_MISSING;
	enum psym_name_status name_status = psym_sources_failure(search_log, PSYM_ROLE_BINARY);
	return name_status != PSYM_UNNAMED_FILE_MISSING ?
		       name_status :
		       psym_sources_failure(search_log, PSYM_ROLE_KALLSYMS);
}

// kallsyms is the quicker to read, so vmlinux is looked for only if it is needed or was named.
static void choose_names(struct image *image)
{
	const struct psym_kallsyms_match *match = psym_sources_kallsyms(image->sources);
	if (match && !match->kallsyms->image.first)
		match = NULL;
	const struct psym_vmlinux *vmlinux = !match || image->sources->facts->named_vmlinux ?
						     psym_sources_vmlinux(image->sources) :
						     NULL;
	if (vmlinux && (!match || vmlinux->overrules_kallsyms) && use_vmlinux(image, vmlinux))
		return;
	if (match)
		use_kallsyms(image, match);
	else
		image->failure = explain_failure(image);
}

static struct image *loaded(struct psym_object *object)
{
	struct image *image = container_of(object, struct image, object);
	if (once_begin(&image->loaded)) {
		choose_names(image);
		once_end(&image->loaded);
	}
	return image;
}

static enum psym_name_status image_symbol(struct psym_object *object, uint64_t addr,
					  struct psym_symbol *ret)
{
	struct image *image = loaded(object);
	const struct psym_kallsyms_match *match = image->match;
	if (!match && !image->vmlinux)
		return image->failure;
	uint64_t slide = match ? match->slide : image->vmlinux->slide;
	struct psym_symbol symbol;
	if (addr < image->start || addr >= image->end ||
	    !(match ? psym_kallsyms_find(match->kallsyms, &match->kallsyms->image, addr - slide,
					 &symbol) :
		      psym_elf_symbols_find(&image->symbols, addr - slide, &symbol)))
		return PSYM_UNNAMED_NO_SYMBOL;
	*ret = shifted(symbol, slide);
	ret->end = min_u64(ret->end, image->end);
	return !match && image->vmlinux->slide_is_guessed ? PSYM_NAMED_UNCERTAIN : PSYM_NAMED;
}

static size_t image_positions(struct psym_object *object, uint64_t addr, unsigned int detail,
			      struct psym_position positions[PSYM_MAX_INLINE_DEPTH])
{
	struct image *image = container_of(object, struct image, object);
	const struct psym_vmlinux *vmlinux = psym_sources_vmlinux(image->sources);
	struct psym_dwarf *dwarf = vmlinux ? psym_debug_data_get(&image->debug_data,
								 image->sources->facts->store,
								 object, vmlinux->elf) :
					     NULL;
	return dwarf ? psym_dwarf_lookup(dwarf, addr - vmlinux->slide, detail, positions) : 0;
}

// The kernel frees this code once it has started.
static bool is_init_code(const struct psym_elf *elf, uint64_t elf_addr)
{
	const struct psym_section *init = psym_elf_section(elf, ".init.text");
	return init && elf_addr - init->elf_addr < init->size;
}

static bool image_code(struct psym_object *object, uint64_t addr, uint64_t size,
		       struct psym_code *ret)
{
	struct image *image = container_of(object, struct image, object);
	const struct psym_vmlinux *vmlinux = psym_sources_vmlinux(image->sources);
	struct psym_span bytes = vmlinux ? psym_elf_bytes_at(vmlinux->elf, addr - vmlinux->slide) :
					   (struct psym_span){ 0 };
	if (!bytes.size)
		return psym_sources_read_code(image->sources, addr, size, ret);
	bytes.size = min_u64(bytes.size, size);
	*ret = code_in_elf(vmlinux->elf, bytes, addr, addr - vmlinux->slide);
	if (!is_init_code(vmlinux->elf, ret->elf_addr))
		psym_sources_patch_code(image->sources, ret);
	return true;
}

static void image_each_symbol(struct psym_object *object,
			      bool (*visit)(void *context, const struct psym_symbol *symbol),
			      void *context)
{
	struct image *image = loaded(object);
	struct shifted_visitor visitor = { visit, context };
	if (image->match) {
		struct psym_kallsyms *kallsyms = image->match->kallsyms;
		visitor.shift = image->match->slide;
		psym_kallsyms_each(kallsyms, &kallsyms->image, visit_shifted, &visitor);
	} else if (image->vmlinux) {
		visitor.shift = image->vmlinux->slide;
		vector_for_each(symbol, &image->symbols.table.symbols)
			if (!visit_shifted(&visitor, symbol))
				return;
	}
}

void psym_image_each_function_with(struct psym_object *object, const char *fragment,
				   bool (*visit)(void *context, const struct psym_symbol *symbol),
				   void *context)
{
	const struct psym_kallsyms_match *match = loaded(object)->match;
	if (match)
		psym_kallsyms_each_function_with(match->kallsyms, fragment, visit_shifted,
						 &(struct shifted_visitor){ visit, context,
									    match->slide });
	else
		image_each_symbol(object, visit, context);
}

static void image_destroy(struct psym_object *object)
{
	struct image *image = container_of(object, struct image, object);
	psym_debug_data_free(&image->debug_data);
	psym_elf_symbols_free(&image->symbols);
	psym_search_log_free(&object->search_log);
	free(image);
}

struct psym_object *psym_image_create(struct psym_kernel_sources *sources)
{
	static const struct psym_object_ops ops = {
		.symbol = image_symbol,
		.positions = image_positions,
		.code = image_code,
		.each_symbol = image_each_symbol,
		.destroy = image_destroy,
	};
	struct image *image = calloc(1, sizeof(*image));
	if (!image)
		return NULL;
	image->sources = sources;
	image->object = (struct psym_object){
		.ops = &ops,
		.kind = PSYM_OBJECT_KERNEL,
		.name = PSYM_KERNEL_NAME,
		.short_name = PSYM_KERNEL_NAME,
		.identity = { PSYM_KERNEL_NAME, sources->facts->build_id, .pid = -1,
			      .executable = true },
	};
	return &image->object;
}

bool psym_image_extent(struct psym_object *object, uint64_t *ret_start, uint64_t *ret_end)
{
	const struct image *image = loaded(object);
	*ret_start = image->start;
	*ret_end = image->end;
	return image->start < image->end;
}

bool psym_image_address_of(struct psym_object *object, const char *name, uint64_t *ret)
{
	const struct image *image = loaded(object);
	const struct psym_kallsyms_match *match = image->match;
	uint64_t addr;
	if (match && psym_kallsyms_address(match->kallsyms, &match->kallsyms->image, name, &addr))
		*ret = addr + match->slide;
	else if (image->vmlinux && psym_elf_symbol_value(image->vmlinux->elf, name, &addr))
		*ret = addr + image->vmlinux->slide;
	else
		return false;
	return true;
}

const char *psym_image_symbol_source(struct psym_object *object)
{
	const struct image *image = loaded(object);
	return image->match   ? image->match->path :
	       image->vmlinux ? image->vmlinux->elf->path :
				NULL;
}

const char *psym_image_file(struct psym_object *object)
{
	struct psym_kernel_sources *sources = container_of(object, struct image, object)->sources;
	const struct psym_vmlinux *vmlinux = psym_sources_vmlinux(sources);
	if (vmlinux)
		return vmlinux->elf->path;
	const struct psym_kallsyms_match *match;
	const struct psym_kcore *kcore = psym_sources_kcore(sources, &match);
	return kcore ? kcore->path : NULL;
}
