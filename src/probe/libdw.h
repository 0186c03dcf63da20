// An object's debug data as libdw reads it, for variables and their types. Our own reader knows
// neither. The library is loaded on demand. Not thread-safe.
#pragma once

#include <elfutils/libdwfl.h>

#include "base/dynlib.h"
#include "object/elf_files.h"
#include "probe/fetch.h"

// clang-format off
#define PSYM_LIBDW_FUNCTIONS(X) \
	X(dwfl_begin) X(dwfl_end) X(dwfl_errmsg) X(dwfl_report_offline) X(dwfl_report_end) \
	X(dwfl_offline_section_address) X(dwfl_module_info) X(dwfl_module_getdwarf) \
	X(dwfl_module_getelf) X(dwfl_module_dwarf_cfi) X(dwfl_module_eh_cfi) \
	X(dwarf_offdie) X(dwarf_dieoffset) X(dwarf_die_addr_die) X(dwarf_cu_info) \
	X(dwarf_cu_getdwarf) X(dwarf_child) X(dwarf_siblingof) X(dwarf_tag) X(dwarf_diename) \
	X(dwarf_haspc) X(dwarf_attr) X(dwarf_attr_integrate) X(dwarf_formref_die) \
	X(dwarf_formudata) X(dwarf_formsdata) X(dwarf_formaddr) X(dwarf_aggregate_size) \
	X(dwarf_getlocation) X(dwarf_getlocation_addr) X(dwarf_getlocations) \
	X(dwarf_getlocation_attr) X(dwarf_cfi_addrframe) X(dwarf_frame_cfa) X(dwarf_getsrclines) \
	X(dwarf_onesrcline) X(dwarf_lineaddr) X(dwarf_lineno) X(dwarf_lineprologueend) \
	X(elf_getscn) X(gelf_getshdr)
// clang-format on

struct psym_libdw {
	PSYM_LIBDW_FUNCTIONS(IMPORTED)

	Dwarf *dwarf;
	Dwarf *split; // the .dwo of the unit that was asked for last, or NULL

	// Private.
	struct psym_elf_files *files;
	const struct psym_elf *elf;
	uint64_t bias; // see psym_elf_debug_bias()
	Dwfl_Callbacks callbacks;
	Dwfl *debug_session, *binary_session;
	Dwfl_Module *debug_module, *binary_module;
};

// `files` must have DWARF, and outlive the result.
struct psym_error *psym_libdw_open(struct psym_elf_files *files, struct psym_libdw **ret);
void psym_libdw_close(struct psym_libdw *libdw);

// libdw gives each section of a module an address. These convert; see relocatable_addr().
uint64_t psym_libdw_addr(const struct psym_libdw *libdw, uint64_t elf_addr);
uint64_t psym_libdw_elf_addr(const struct psym_libdw *libdw, uint64_t addr);

// The unit whose root entry is at `offset`, or its split unit.
bool psym_libdw_unit(struct psym_libdw *libdw, uint64_t offset, Dwarf_Die *ret);

// The call-frame rules at `addr`, for the caller to free; or NULL.
Dwarf_Frame *psym_libdw_frame(struct psym_libdw *libdw, uint64_t addr);

// The entry that an attribute of `die`, or of its origin, refers to.
bool psym_libdw_follow(const struct psym_libdw *libdw, Dwarf_Die *die, unsigned int attribute,
		       Dwarf_Die *ret);

// The type of a variable. It can be used until another unit is asked for.
struct psym_type psym_libdw_type_of(struct psym_libdw *libdw, Dwarf_Die *die);

// `child` is each child of `parent` in turn.
#define libdw_for_each_child(libdw, child, parent)                                           \
	for (Dwarf_Die child, *more_ = (libdw)->dwarf_child(parent, &child) ? NULL : &child; \
	     more_; more_ = (libdw)->dwarf_siblingof(&child, &child) ? NULL : &child)
