// Opens the files that the store has found with libdw, and reads types through it.
#include "probe/libdw.h"

#include <dwarf.h>
#include <fcntl.h>

// Bounds on what is followed for one question. They also end a cycle.
enum { MAX_DEPTH = 32, MAX_MEMBERS_SEEN = 1 << 20 };

// libdw asks only for dwz's shared file, as it is given the file that has the DWARF.
static int find_supplement(Dwfl_Module *module, void **context, const char *name, Dwarf_Addr base,
			   const char *path, const char *link, GElf_Word crc, char **ret_path)
{
	(void)module, (void)name, (void)base, (void)path, (void)link, (void)crc, (void)ret_path;
	const struct psym_libdw *libdw = *context;
	const char *found = libdw ? psym_search_log_used_path(&libdw->files->object->search_log,
							      PSYM_ROLE_SUPPLEMENT) :
				    NULL;
	return found ? open(found, O_RDONLY | O_CLOEXEC) : -1;
}

static Dwfl_Module *open_module(struct psym_libdw *libdw, const char *path, Dwfl **ret_session)
{
	*ret_session = libdw->dwfl_begin(&libdw->callbacks);
	Dwfl_Module *module =
		*ret_session ? libdw->dwfl_report_offline(*ret_session, "", path, -1) : NULL;
	return module && libdw->dwfl_report_end(*ret_session, NULL, NULL) == 0 ? module : NULL;
}

void psym_libdw_close(struct psym_libdw *libdw)
{
	if (libdw && libdw->debug_session)
		libdw->dwfl_end(libdw->debug_session);
	if (libdw && libdw->binary_session)
		libdw->dwfl_end(libdw->binary_session);
	free(libdw);
}
DEFINE_GUARD(struct psym_libdw, psym_libdw_close)

#define IMPORT_FUNCTION(function) IMPORT(struct psym_libdw, function),

struct psym_error *psym_libdw_open(struct psym_elf_files *files, struct psym_libdw **ret)
{
	static const char *const names[] = { "libdw.so.1", NULL };
	static const struct psym_import imports[] = { PSYM_LIBDW_FUNCTIONS(IMPORT_FUNCTION) };
	CLEANUP(psym_libdw_close_guard) struct psym_libdw *libdw = calloc(1, sizeof(*libdw));
	if (!libdw)
		return psym_out_of_memory();
	struct psym_error *err =
		psym_dynlib_load(names, "libdw1", imports, ARRAY_SIZE(imports), libdw);
	if (err)
		return err;
	libdw->files = files;
	libdw->elf = psym_elf_files_with_dwarf(files);
	libdw->bias = psym_elf_debug_bias(psym_elf_files_binary(files), libdw->elf);
	libdw->callbacks.find_debuginfo = find_supplement;
	libdw->callbacks.section_address = libdw->dwfl_offline_section_address;
	libdw->debug_module = open_module(libdw, libdw->elf->path, &libdw->debug_session);
	if (libdw->debug_module) {
		void **context;
		Dwarf_Addr bias;
		libdw->dwfl_module_info(libdw->debug_module, &context, NULL, NULL, NULL, NULL, NULL,
					NULL);
		*context = libdw;
		libdw->dwarf = libdw->dwfl_module_getdwarf(libdw->debug_module, &bias);
	}
	if (!libdw->dwarf)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: libdw cannot read its variables: %s",
				   libdw->elf->path, libdw->dwfl_errmsg(-1));
	*ret = take_ptr(libdw);
	return NULL;
}

static bool read_section_header(const struct psym_libdw *libdw, size_t index, GElf_Shdr *ret)
{
	GElf_Addr bias;
	Elf_Scn *section =
		libdw->elf_getscn(libdw->dwfl_module_getelf(libdw->debug_module, &bias), index);
	return section && libdw->gelf_getshdr(section, ret) && (ret->sh_flags & SHF_ALLOC);
}

uint64_t psym_libdw_addr(const struct psym_libdw *libdw, uint64_t elf_addr)
{
	GElf_Shdr header;
	if (libdw->elf->type != ET_REL)
		return elf_addr - libdw->bias;
	return read_section_header(libdw, elf_addr >> 32, &header) ?
		       header.sh_addr + (uint32_t)elf_addr :
		       0;
}

uint64_t psym_libdw_elf_addr(const struct psym_libdw *libdw, uint64_t addr)
{
	if (libdw->elf->type != ET_REL)
		return addr + libdw->bias;
	GElf_Shdr header;
	for (size_t i = 0; i < libdw->elf->section_count; i++)
		if (read_section_header(libdw, i, &header) &&
		    addr - header.sh_addr < header.sh_size)
			return relocatable_addr(i, addr - header.sh_addr);
	return 0;
}

bool psym_libdw_unit(struct psym_libdw *libdw, uint64_t offset, Dwarf_Die *ret)
{
	Dwarf_Die root, split;
	uint8_t type;
	if (!libdw->dwarf_offdie(libdw->dwarf, offset, &root) ||
	    libdw->dwarf_cu_info(root.cu, NULL, &type, NULL, &split, NULL, NULL, NULL))
		return false;
	*ret = type == DW_UT_skeleton ? split : root;
	libdw->split = type == DW_UT_skeleton && split.cu ? libdw->dwarf_cu_getdwarf(split.cu) :
							    NULL;
	return ret->cu;
}

Dwarf_Frame *psym_libdw_frame(struct psym_libdw *libdw, uint64_t addr)
{
	Dwarf_Addr bias;
	Dwarf_Frame *frame;
	if (!libdw->dwarf_cfi_addrframe(libdw->dwfl_module_dwarf_cfi(libdw->debug_module, &bias),
					addr, &frame))
		return frame;
	// A debug file lacks .eh_frame.
	const struct psym_elf *binary = psym_elf_files_binary(libdw->files);
	if (binary && binary != libdw->elf && !libdw->binary_session)
		libdw->binary_module = open_module(libdw, binary->path, &libdw->binary_session);
	Dwfl_Module *module = libdw->binary_module ? libdw->binary_module : libdw->debug_module;
	return libdw->dwarf_cfi_addrframe(libdw->dwfl_module_eh_cfi(module, &bias),
					  addr + libdw->bias, &frame) ?
		       NULL :
		       frame;
}

bool psym_libdw_follow(const struct psym_libdw *libdw, Dwarf_Die *die, unsigned int attribute,
		       Dwarf_Die *ret)
{
	Dwarf_Attribute value;
	return libdw->dwarf_attr_integrate(die, attribute, &value) &&
	       libdw->dwarf_formref_die(&value, ret);
}

// Types. The id of one is the address of its entry.

static bool die_of(struct psym_type type, Dwarf_Die *ret)
{
	const struct psym_libdw *libdw = type.source;
	void *addr = (void *)type.id; // NOLINT(performance-no-int-to-ptr)
	return addr && (libdw->dwarf_die_addr_die(libdw->dwarf, addr, ret) ||
			(libdw->split && libdw->dwarf_die_addr_die(libdw->split, addr, ret)));
}

static bool read_number(const struct psym_libdw *libdw, Dwarf_Die *die, unsigned int attribute,
			uint64_t *ret)
{
	Dwarf_Attribute value;
	return libdw->dwarf_attr(die, attribute, &value) &&
	       libdw->dwarf_formudata(&value, ret) == 0;
}

static bool is_qualifier(int tag)
{
	return tag == DW_TAG_const_type || tag == DW_TAG_volatile_type ||
	       tag == DW_TAG_restrict_type || tag == DW_TAG_atomic_type;
}

// Without typedefs and qualifiers. False for void.
static bool peel(struct psym_type type, Dwarf_Die *ret)
{
	const struct psym_libdw *libdw = type.source;
	if (!die_of(type, ret))
		return false;
	for (int i = 0; i < MAX_DEPTH; i++) {
		int tag = libdw->dwarf_tag(ret);
		if (tag != DW_TAG_typedef && !is_qualifier(tag)) {
			psym_libdw_follow(libdw, ret, DW_AT_signature, ret);
			return true;
		}
		if (!psym_libdw_follow(libdw, ret, DW_AT_type, ret))
			break;
	}
	return false;
}

// 0 if it is not known.
static uint64_t length_of(const struct psym_libdw *libdw, Dwarf_Die *subrange)
{
	uint64_t number;
	if (read_number(libdw, subrange, DW_AT_count, &number))
		return number;
	return read_number(libdw, subrange, DW_AT_upper_bound, &number) ? number + 1 : 0;
}

static struct psym_type_shape shape_within(struct psym_type type, int depth);

// One entry describes all the dimensions of an array.
static struct psym_type_shape array_shape(struct psym_type type, Dwarf_Die *array, int depth)
{
	struct psym_libdw *libdw = type.source;
	struct psym_type_shape shape = { PSYM_TYPE_ARRAY,
					 .element = psym_libdw_type_of(libdw, array) };
	shape.size = shape_within(shape.element, depth + 1).size;
	unsigned int dimensions = 0;
	libdw_for_each_child(libdw, subrange,
			     array) if (libdw->dwarf_tag(&subrange) == DW_TAG_subrange_type &&
					dimensions++ >= type.dimension)
		shape.size *= length_of(libdw, &subrange);
	if (type.dimension + 1 < dimensions) {
		shape.element = type;
		shape.element.dimension++;
	}
	return shape;
}

static struct psym_type_shape shape_within(struct psym_type type, int depth)
{
	struct psym_libdw *libdw = type.source;
	struct psym_type_shape shape = { PSYM_TYPE_OTHER };
	Dwarf_Die die;
	uint64_t encoding = 0;
	if (depth == MAX_DEPTH || !peel(type, &die))
		return shape;
	int tag = libdw->dwarf_tag(&die);
	if (tag == DW_TAG_array_type)
		return array_shape(type, &die, depth);
	if (libdw->dwarf_aggregate_size(&die, &shape.size))
		return (struct psym_type_shape){ PSYM_TYPE_OTHER };
	switch (tag) {
	case DW_TAG_pointer_type:
	case DW_TAG_reference_type:
	case DW_TAG_rvalue_reference_type:
		shape.kind = tag == DW_TAG_pointer_type ? PSYM_TYPE_POINTER : PSYM_TYPE_REFERENCE;
		shape.element = psym_libdw_type_of(libdw, &die);
		break;
	case DW_TAG_structure_type:
	case DW_TAG_class_type:
	case DW_TAG_union_type:
		shape.kind = PSYM_TYPE_STRUCTURE;
		break;
	default:
		shape.kind = PSYM_TYPE_NUMBER;
		shape.is_signed = tag == DW_TAG_base_type &&
				  read_number(libdw, &die, DW_AT_encoding, &encoding) &&
				  (encoding == DW_ATE_signed || encoding == DW_ATE_signed_char);
	}
	return shape;
}

static struct psym_type_shape type_shape(struct psym_type type)
{
	return shape_within(type, 0);
}

// False for a member that has no fixed place in the structure, such as a virtual base class.
static bool place_member(struct psym_libdw *libdw, Dwarf_Die *die, struct psym_member *ret)
{
	*ret = (struct psym_member){ psym_libdw_type_of(libdw, die) };
	Dwarf_Attribute value;
	Dwarf_Op *ops;
	size_t count;
	uint64_t bytes = 0, from_top, container;
	if (libdw->dwarf_attr(die, DW_AT_declaration, &value))
		return false;
	if (libdw->dwarf_attr(die, DW_AT_data_member_location, &value) &&
	    libdw->dwarf_formudata(&value, &bytes)) {
		if (libdw->dwarf_getlocation(&value, &ops, &count) || count != 1 ||
		    ops->atom != DW_OP_plus_uconst)
			return false;
		bytes = ops->number;
	}
	read_number(libdw, die, DW_AT_bit_size, &ret->bit_size);
	read_number(libdw, die, DW_AT_data_bit_offset, &ret->bit_offset);
	ret->bit_offset += 8 * bytes;
	// Before DWARF 5, bits were counted from the most significant one of a container.
	if (read_number(libdw, die, DW_AT_bit_offset, &from_top) &&
	    read_number(libdw, die, DW_AT_byte_size, &container))
		ret->bit_offset += libdw->elf->big_endian ?
					   from_top :
					   8 * container - from_top - ret->bit_size;
	return true;
}

static bool find_member(struct psym_type type, const char *name, int depth, uint32_t *seen,
			struct psym_member *ret)
{
	struct psym_libdw *libdw = type.source;
	Dwarf_Die structure;
	if (depth == MAX_DEPTH || !peel(type, &structure))
		return false;
	bool inherited = false;
	libdw_for_each_child(libdw, die, &structure)
	{
		int tag = libdw->dwarf_tag(&die);
		const char *own_name = libdw->dwarf_diename(&die);
		struct psym_member member;
		if (++*seen > MAX_MEMBERS_SEEN)
			break;
		if ((tag != DW_TAG_member && tag != DW_TAG_inheritance) ||
		    !place_member(libdw, &die, &member))
			continue;
		if (own_name && strcmp(own_name, name) == 0) {
			*ret = member;
			return true;
		}
		// A member of its own hides one of a base class.
		if (!own_name && !inherited &&
		    (inherited = find_member(member.type, name, depth + 1, seen, ret)))
			ret->bit_offset += member.bit_offset;
	}
	return inherited;
}

static bool type_member(struct psym_type type, const char *name, struct psym_member *ret)
{
	uint32_t seen = 0;
	return find_member(type, name, 0, &seen, ret);
}

static const char *keyword_of(int tag)
{
	switch (tag) {
	case DW_TAG_structure_type:
		return "struct ";
	case DW_TAG_class_type:
		return "class ";
	case DW_TAG_union_type:
		return "union ";
	case DW_TAG_enumeration_type:
		return "enum ";
	case DW_TAG_subroutine_type:
		return "(function_type)";
	default:
		return "";
	}
}

static const char *type_name(struct psym_type type, struct psym_probe_strings *strings)
{
	const struct psym_libdw *libdw = type.source;
	const char *suffix = "";
	Dwarf_Die die;
	bool known = die_of(type, &die);
	for (int i = 0; known && i < MAX_DEPTH; i++) {
		int tag = libdw->dwarf_tag(&die);
		const char *mark =
			tag == DW_TAG_pointer_type					    ? "*" :
			tag == DW_TAG_array_type					    ? "[]" :
			tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type ? "&" :
											      "";
		if (!*mark && !is_qualifier(tag)) {
			const char *name = libdw->dwarf_diename(&die);
			return psym_probe_format(strings, "%s%s%s", keyword_of(tag),
						 name ? name : "", suffix);
		}
		suffix = psym_probe_format(strings, "%s%s", mark, suffix);
		known = psym_libdw_follow(libdw, &die, DW_AT_type, &die);
	}
	return psym_probe_format(strings, "void%s", suffix);
}

struct psym_type psym_libdw_type_of(struct psym_libdw *libdw, Dwarf_Die *die)
{
	static const struct psym_type_ops ops = { type_shape, type_member, type_name };
	Dwarf_Die type;
	bool has_type = psym_libdw_follow(libdw, die, DW_AT_type, &type);
	return (struct psym_type){ &ops, libdw, has_type ? (uintptr_t)type.addr : 0 };
}
