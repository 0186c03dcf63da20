// Opens the target of probes, and words its places as the kernel wants them.
#include "probe/target.h"

#include <inttypes.h>
#include <limits.h>

#include "probe/libdw.h"
#include "store/cache/contents.h"

#define RUNNING_BTF "/sys/kernel/btf/"

static const struct psym_diag *diag_of(const struct psym_probe_target *target)
{
	return target->files->options->diag;
}

static struct psym_error *open_program(struct psym_probe_target *target, const char *path)
{
	struct psym_error *err = psym_probe_open_program(target->files, path, &target->object);
	if (err)
		return err;
	// The kernel opens the path itself, perhaps from another folder.
	char real[PATH_MAX];
	bool is_foreign = *path == '/' && target->files->options->store->symfs;
	target->name = psym_probe_format(target->strings, "%s",
					 !is_foreign && realpath(path, real) ? real : path);
	if (!psym_file_object_binary(target->object) ||
	    psym_elf_lacks_its_code(psym_file_object_binary(target->object)))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s holds only debug data: name the program",
				   path);
	return NULL;
}

static struct psym_error *open_module(struct psym_probe_target *target, const char *module)
{
	AUTO_FREE char *name = psym_module_name(module);
	if (!name)
		return psym_out_of_memory();
	target->name = psym_probe_format(target->strings, "%s", name);
	target->object = psym_probe_module(target->files, module);
	if (!target->object && is_module_file(module))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s cannot be used", module);
	return NULL;
}

static struct psym_error *open_kernel(struct psym_probe_target *target)
{
	const char *named = target->files->options->store->vmlinux;
	target->object = psym_probe_vmlinux(target->files);
	if (!target->object && named)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s cannot be used", named);
	return NULL;
}

struct psym_error *psym_probe_target_init(struct psym_probe_target *target,
					  struct psym_probe_files *files,
					  struct psym_probe_strings *strings, const char *program,
					  const char *module)
{
	*target = (struct psym_probe_target){ .files = files, .strings = strings };
	target->kind = program ? PSYM_TARGET_PROGRAM :
		       module  ? PSYM_TARGET_MODULE :
				 PSYM_TARGET_KERNEL;
	struct psym_error *err = program ? open_program(target, program) :
				 module	 ? open_module(target, module) :
					   open_kernel(target);
	if (err)
		return err;
	target->elf = target->object ? psym_file_object_elf(target->object) : NULL;
	target->registers = psym_probe_registers_of(target->elf ? target->elf->machine :
								  psym_arch_host()->machine);
	target->big_endian = target->elf ? target->elf->big_endian : HOST_IS_BIG_ENDIAN;
	return NULL;
}

void psym_probe_target_free(struct psym_probe_target *target)
{
	psym_libdw_close(target->libdw);
	if (target->disassembler)
		psym_disassembler_destroy(target->disassembler);
	psym_btf_free(&target->module_btf);
	psym_btf_free(&target->kernel_btf);
	psym_file_close(&target->module_btf_file);
	psym_file_close(&target->kernel_btf_file);
}

const char *psym_probe_target_title(const struct psym_probe_target *target)
{
	if (target->elf)
		return target->elf->path;
	return target->name ? target->name : "the kernel";
}

struct psym_dwarf *psym_probe_target_dwarf(const struct psym_probe_target *target)
{
	return target->object ? psym_elf_files_dwarf(psym_file_object_files(target->object)) : NULL;
}

// From the file's own section, or else from the running kernel.
static bool load_btf(struct psym_probe_target *target, struct psym_object *object, const char *name,
		     struct psym_file *file, struct psym_btf *btf, const struct psym_btf *base)
{
	const struct psym_elf *elf = object ? psym_file_object_elf(object) : NULL;
	struct psym_span bytes = { 0 };
	if (elf)
		bytes = psym_elf_section_data(elf, psym_elf_section(elf, ".BTF"));
	const char *path = bytes.size ? elf->path :
					psym_probe_format(target->strings, RUNNING_BTF "%s", name);
	if (!bytes.size && target->files->live &&
	    psym_ignore_error(diag_of(target), psym_file_load(path, file)))
		bytes = file->bytes;
	if (!bytes.size)
		return false;
	struct psym_error *err = psym_btf_load(btf, bytes, base, target->registers->word_size);
	bool loaded = !err;
	psym_warn_error(diag_of(target), psym_error_prefix(err, "%s", path));
	return loaded;
}

const struct psym_btf *psym_probe_target_btf(struct psym_probe_target *target)
{
	bool is_module = target->kind == PSYM_TARGET_MODULE;
	if (!target->btf_loaded && target->kind != PSYM_TARGET_PROGRAM && target->registers)
		target->has_btf =
			load_btf(target, psym_probe_vmlinux(target->files), "vmlinux",
				 &target->kernel_btf_file, &target->kernel_btf, NULL) &&
			(!is_module ||
			 load_btf(target, target->object, target->name, &target->module_btf_file,
				  &target->module_btf, &target->kernel_btf));
	target->btf_loaded = true;
	if (!target->has_btf)
		return NULL;
	return is_module ? &target->module_btf : &target->kernel_btf;
}

struct psym_disassembler *psym_probe_target_disassembler(struct psym_probe_target *target)
{
	if (!target->disassembler_loaded)
		psym_warn_error(
			diag_of(target),
			psym_error_prefix(
				psym_disassembler_create(false, &target->disassembler),
				"the code is not read, so a line gets only its first place"));
	target->disassembler_loaded = true;
	return target->disassembler;
}

struct psym_error *psym_probe_target_libdw(struct psym_probe_target *target,
					   struct psym_libdw **ret)
{
	struct psym_error *err =
		target->libdw ?
			NULL :
			psym_libdw_open(psym_file_object_files(target->object), &target->libdw);
	*ret = target->libdw;
	return err;
}

struct psym_kallsyms_part *psym_probe_target_kallsyms(const struct psym_probe_target *target)
{
	struct psym_kallsyms *kallsyms =
		target->kind == PSYM_TARGET_PROGRAM ? NULL : psym_probe_kallsyms(target->files);
	if (!kallsyms)
		return NULL;
	return target->name ? psym_kallsyms_module(kallsyms, target->name) : &kallsyms->image;
}

bool psym_probe_target_symbol(const struct psym_probe_target *target, uint64_t elf_addr,
			      struct psym_symbol *ret)
{
	struct psym_symbol_match match;
	if (!target->object ||
	    !psym_providers_symbol(psym_file_object_providers(target->object), elf_addr, &match))
		return false;
	*ret = match.symbol;
	return true;
}

// The kernel refuses a name that several symbols have.
static bool is_unique(const struct psym_probe_target *target, const char *name)
{
	struct psym_symbol_section table = psym_file_object_symbol_table(target->object);
	size_t count = 0;
	for (size_t i = 1; i < table.count && count < 2; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		count += symbol.section != SHN_UNDEF &&
			 strcmp(raw_symbol_name(&table, &symbol), name) == 0;
	}
	return count == 1;
}

// The symbol from which perf counts in the image. kallsyms lacks _text on some architectures.
static const char *base_symbol(const struct psym_probe_target *target)
{
	struct psym_kallsyms_part *image = psym_probe_target_kallsyms(target);
	uint64_t addr;
	bool has_text = image ? psym_kallsyms_address(psym_probe_kallsyms(target->files), image,
						      "_text", &addr) :
				target->elf && (target->elf->machine == EM_X86_64 ||
						target->elf->machine == EM_386);
	return has_text ? "_text" : "_stext";
}

static bool offset_in_image(const struct psym_probe_target *target, const char *base,
			    uint64_t elf_addr, uint64_t *ret)
{
	uint64_t start;
	const struct psym_elf *elf = psym_file_object_symbol_table(target->object).elf;
	if (!elf || !psym_elf_symbol_value(elf, base, &start) || elf_addr < start)
		return false;
	*ret = elf_addr - start;
	return true;
}

// The loader's aliases say nothing of which function it is.
static bool is_telling(const char *name)
{
	return strcmp(name, "init_module") != 0 && strcmp(name, "cleanup_module") != 0;
}

// Counts from the nearest function at or before the place that has a name of its own.
static const char *text_by_symbol(struct psym_probe_target *target, uint64_t elf_addr)
{
	struct psym_symbol symbol;
	if (psym_probe_target_symbol(target, elf_addr, &symbol) && is_telling(symbol.name) &&
	    is_unique(target, symbol.name))
		return psym_probe_format(target->strings, "%s+%" PRIu64, symbol.name,
					 elf_addr - symbol.start);
	struct psym_symbol_section table = psym_file_object_symbol_table(target->object);
	const char *best = NULL;
	uint64_t best_start = 0;
	for (size_t i = 1; target->kind == PSYM_TARGET_MODULE && i < table.count; i++) {
		struct psym_raw_symbol raw = raw_symbol_at(&table, i);
		uint64_t start = psym_raw_symbol_addr(&table, &raw);
		if (raw.type == STT_FUNC && start >> 32 == elf_addr >> 32 && start <= elf_addr &&
		    (start > best_start || (start == best_start && !(best && is_telling(best)))) &&
		    is_unique(target, raw_symbol_name(&table, &raw))) {
			best = raw_symbol_name(&table, &raw);
			best_start = start;
		}
	}
	return best ? psym_probe_format(target->strings, "%s+%" PRIu64, best,
					elf_addr - best_start) :
		      NULL;
}

// Counted from _text, a place is right under KASLR and whatever its function is called. For another
// machine, perf gives the function's name.
static const char *text_in_image(struct psym_probe_target *target, uint64_t elf_addr)
{
	const char *text = target->files->live ? NULL : text_by_symbol(target, elf_addr);
	if (text)
		return text;
	const char *base = base_symbol(target);
	uint64_t offset;
	if (offset_in_image(target, base, elf_addr, &offset))
		return psym_probe_format(target->strings, "%s+%" PRIu64, base, offset);
	return text_by_symbol(target, elf_addr);
}

struct psym_error *psym_probe_target_code_text(struct psym_probe_target *target, uint64_t elf_addr,
					       const char **ret)
{
	const char *text = NULL;
	uint64_t offset;
	if (target->kind == PSYM_TARGET_KERNEL)
		text = text_in_image(target, elf_addr);
	else if (target->kind == PSYM_TARGET_MODULE && (text = text_by_symbol(target, elf_addr)))
		text = psym_probe_format(target->strings, "%s:%s", target->name, text);
	else if (target->kind == PSYM_TARGET_PROGRAM &&
		 psym_elf_addr_to_offset(target->elf, elf_addr, &offset))
		text = psym_probe_format(target->strings, "%s:0x%" PRIx64, target->name, offset);
	if (!text)
		return psym_errorf(PSYM_ERROR_NOT_FOUND,
				   "%s: no symbol or segment leads to 0x%" PRIx64,
				   psym_probe_target_title(target), elf_addr);
	*ret = text;
	return NULL;
}

const char *psym_probe_target_kallsyms_text(struct psym_probe_target *target,
					    const struct psym_symbol *symbol, uint64_t offset)
{
	if (target->kind == PSYM_TARGET_MODULE)
		return psym_probe_format(target->strings, "%s:%s+%" PRIu64, target->name,
					 symbol->name, offset);
	const char *base = base_symbol(target);
	struct psym_kallsyms_part *image = psym_probe_target_kallsyms(target);
	uint64_t start;
	if (image &&
	    psym_kallsyms_address(psym_probe_kallsyms(target->files), image, base, &start) &&
	    start && start <= symbol->start)
		return psym_probe_format(target->strings, "%s+%" PRIu64, base,
					 symbol->start - start + offset);
	return psym_probe_format(target->strings, "%s+%" PRIu64, symbol->name, offset);
}

// Such a variable's address is an offset into each CPU's own area.
static bool is_per_cpu(const struct psym_elf *elf, uint64_t elf_addr)
{
	for (size_t i = 0; i < elf->section_count; i++) {
		const struct psym_section *section = &elf->sections[i];
		uint64_t start = elf->type == ET_REL ? relocatable_addr(i, 0) : section->elf_addr;
		if (ends_with(section->name, "..percpu") && elf_addr - start < section->size)
			return true;
	}
	return false;
}

static struct psym_value_location at_symbol(const char *name, uint64_t offset)
{
	return (struct psym_value_location){ PSYM_IN_MEMORY, PSYM_BASE_SYMBOL, name,
					     (int64_t)offset };
}

// A static variable of a function has a symbol such as "count.0".
static struct psym_value_location at_any_symbol(const struct psym_probe_target *target,
						uint64_t elf_addr)
{
	struct psym_symbol_section table = psym_file_object_symbol_table(target->object);
	for (size_t i = 1; i < table.count; i++) {
		struct psym_raw_symbol symbol = raw_symbol_at(&table, i);
		uint64_t offset = elf_addr - psym_raw_symbol_addr(&table, &symbol);
		if (symbol.type == STT_OBJECT && offset < symbol.size &&
		    is_unique(target, raw_symbol_name(&table, &symbol)))
			return at_symbol(raw_symbol_name(&table, &symbol), offset);
	}
	return (struct psym_value_location){ PSYM_NOWHERE };
}

struct psym_value_location psym_probe_target_data(struct psym_probe_target *target,
						  uint64_t probe_addr, const char *name,
						  uint64_t elf_addr)
{
	uint64_t offset, named_addr;
	// The kernel adds the number to the probe's address, less the probe's offset in the file.
	if (target->kind == PSYM_TARGET_PROGRAM)
		return psym_elf_addr_to_offset(target->elf, probe_addr, &offset) ?
			       (struct psym_value_location){
				       PSYM_IN_MEMORY, PSYM_BASE_FILE,
				       .offset = (int64_t)(elf_addr - probe_addr + offset)
			       } :
			       (struct psym_value_location){ PSYM_NOWHERE };
	if (is_per_cpu(target->elf, elf_addr))
		return (struct psym_value_location){ PSYM_NOWHERE };
	if (psym_name_index_find(psym_file_object_name_index(target->object), name, 0,
				 &named_addr) == 1 &&
	    named_addr == elf_addr)
		return at_symbol(name, 0);
	if (target->kind == PSYM_TARGET_KERNEL &&
	    offset_in_image(target, base_symbol(target), elf_addr, &offset))
		return at_symbol(base_symbol(target), offset);
	return at_any_symbol(target, elf_addr);
}

struct psym_value_location psym_probe_target_named_data(struct psym_probe_target *target,
							uint64_t probe_addr, const char *name)
{
	uint64_t elf_addr;
	size_t count = psym_name_index_find(psym_file_object_name_index(target->object), name, 0,
					    &elf_addr);
	if (count == 1)
		return psym_probe_target_data(target, probe_addr, name, elf_addr);
	// A module may use the kernel's variables.
	struct psym_object *kernel = !count && target->kind == PSYM_TARGET_MODULE ?
					     psym_probe_vmlinux(target->files) :
					     NULL;
	if (kernel &&
	    psym_name_index_find(psym_file_object_name_index(kernel), name, 0, &elf_addr) == 1 &&
	    !is_per_cpu(psym_file_object_elf(kernel), elf_addr))
		return at_symbol(name, 0);
	return (struct psym_value_location){ PSYM_NOWHERE };
}
