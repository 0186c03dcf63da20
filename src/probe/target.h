// What probes are put in: the kernel's image, a module or a program. Not thread-safe.
#pragma once

#include "disasm/disasm.h"
#include "probe/btf.h"
#include "probe/files.h"

struct psym_libdw;

enum psym_target_kind { PSYM_TARGET_KERNEL, PSYM_TARGET_MODULE, PSYM_TARGET_PROGRAM };

struct psym_probe_target {
	enum psym_target_kind kind;
	const char *name; // the module's, or the program's absolute path; NULL for the image
	struct psym_probe_files *files;
	struct psym_probe_strings *strings;

	// The kernel or a module may have no file. Then kallsyms and BTF describe it.
	struct psym_object *object;
	const struct psym_elf *elf;
	const struct psym_probe_registers *registers; // NULL for an unknown architecture
	bool big_endian;

	// Private. Each is loaded when it is first needed.
	bool btf_loaded, has_btf, disassembler_loaded;
	struct psym_btf kernel_btf, module_btf;
	struct psym_file kernel_btf_file, module_btf_file;
	struct psym_disassembler *disassembler;
	struct psym_libdw *libdw;
};

// At most one of `program` and `module` is set; a module is a name or a file. `files` and `strings`
// must outlive the target, which must be freed even after an error.
struct psym_error *psym_probe_target_init(struct psym_probe_target *target,
					  struct psym_probe_files *files,
					  struct psym_probe_strings *strings, const char *program,
					  const char *module);
void psym_probe_target_free(struct psym_probe_target *target);

// For messages.
const char *psym_probe_target_title(const struct psym_probe_target *target);

// Each gives NULL if there is none.
struct psym_dwarf *psym_probe_target_dwarf(const struct psym_probe_target *target);
const struct psym_btf *psym_probe_target_btf(struct psym_probe_target *target);
struct psym_disassembler *psym_probe_target_disassembler(struct psym_probe_target *target);
struct psym_kallsyms_part *psym_probe_target_kallsyms(const struct psym_probe_target *target);

// For the target's debug data, which it must have.
struct psym_error *psym_probe_target_libdw(struct psym_probe_target *target,
					   struct psym_libdw **ret);

// The symbol that covers `elf_addr` in the target's file.
bool psym_probe_target_symbol(const struct psym_probe_target *target, uint64_t elf_addr,
			      struct psym_symbol *ret);

// The place as a definition gives it: "_text+4096", "ext4:ext4_sync_file+8" or "/bin/ls:0x4f10".
struct psym_error *psym_probe_target_code_text(struct psym_probe_target *target, uint64_t elf_addr,
					       const char **ret);

// The same for a function of kallsyms, in a target without a file.
const char *psym_probe_target_kallsyms_text(struct psym_probe_target *target,
					    const struct psym_symbol *symbol, uint64_t offset);

// How a probe at `probe_addr` can reach the data at `elf_addr`. `name` is its likely symbol.
struct psym_value_location psym_probe_target_data(struct psym_probe_target *target,
						  uint64_t probe_addr, const char *name,
						  uint64_t elf_addr);

// The same for data of which only the symbol is known.
struct psym_value_location psym_probe_target_named_data(struct psym_probe_target *target,
							uint64_t probe_addr, const char *name);
