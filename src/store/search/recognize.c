// The least that a file of each kind holds. The parsers judge the rest.
#include "store/search/recognize.h"

#include <strings.h>

#include "base/text.h"

static bool is_hex(struct psym_text field)
{
	uint64_t value;
	return text_to_hex(field, &value);
}

// START SIZE NAME
static bool is_perf_map_line(struct psym_text line)
{
	struct psym_text start = text_field(&line), size = text_field(&line);
	return is_hex(start) && is_hex(size) && text_length(line);
}

// ADDRESS TYPE NAME; old kernels hide an address as "(null)".
static bool is_kallsyms_line(struct psym_text line)
{
	struct psym_text addr = text_field(&line);
	return (is_hex(addr) || text_equals(addr, "(null)")) &&
	       text_length(text_field(&line)) == 1 && text_length(line);
}

// NAME SIZE USES USERS STATE ADDRESS
static bool is_module_line(struct psym_text line)
{
	text_field(&line);
	bool has_size = is_hex(text_field(&line));
	for (int skipped = 0; skipped < 3; skipped++)
		text_field(&line);
	return has_size && is_hex(text_field(&line));
}

// A file without any line is a list of nothing.
static struct psym_error *recognize_list(struct psym_span bytes, const char *path,
					 bool (*fits)(struct psym_text line), const char *form)
{
	struct psym_error *err = psym_check_text(bytes, path);
	if (err)
		return err;
	bool empty = true;
	for (struct psym_text text = text_of(bytes), line; text_line(&text, &line); empty = false)
		if (fits(line))
			return NULL;
	return empty ? NULL :
		       psym_errorf(PSYM_ERROR_FORMAT, "%s: it has no line of the form %s", path,
				   form);
}

static bool has_magic(struct psym_span bytes, const char magic[4])
{
	return bytes.size >= 4 && memcmp(bytes.data, magic, 4) == 0;
}

struct psym_error *psym_recognize(enum psym_role role, struct psym_span bytes, const char *path)
{
	switch (role) {
	case PSYM_ROLE_PERF_MAP:
		return recognize_list(bytes, path, is_perf_map_line, "START SIZE NAME");
	case PSYM_ROLE_KALLSYMS:
		return recognize_list(bytes, path, is_kallsyms_line, "ADDRESS TYPE NAME");
	case PSYM_ROLE_MODULE_LIST:
		return recognize_list(bytes, path, is_module_line, "of /proc/modules");
	case PSYM_ROLE_JITDUMP:
		// A runtime that still runs may not have written its header yet.
		return !bytes.size || has_magic(bytes, "JiTD") || has_magic(bytes, "DTiJ") ?
			       NULL :
			       psym_errorf(PSYM_ERROR_FORMAT, "%s: not a jitdump", path);
	case PSYM_ROLE_SOURCE:
		return psym_check_text(bytes, path);
	default:
		return has_magic(bytes, ELFMAG) ?
			       NULL :
			       psym_errorf(PSYM_ERROR_FORMAT, "%s: not an ELF file", path);
	}
}

bool psym_is_named_like_source(const char *real_path)
{
	// Of languages whose compilers write line tables. Those of Python, PHP, Ruby and the shell
	// are left out: they rarely have any, and settings with passwords are kept in them.
	static const char extensions[] =
		"c h i cc cp cpp cxx c++ hh hp hpp hxx h++ ii cppm ixx ccm tcc tpp txx ipp icc inl "
		"inc def opt pd tbl x y yy ypp l ll lex re rl gperf m mm cu cuh hip cl ispc s sx "
		"asm nasm rs go zig d di swift nim v odin cr c3 ha vala mojo f for ftn fpp f77 f90 "
		"f95 f03 f08 adb ads ada pas pp mod cob cbl ml mli mll mly hs lhs hsc cmm pyx pxd "
		"pxi xs jl java kt scala clj groovy cs fs vb dart js mjs cjs jsx ts mts cts tsx lua "
		"erl hrl ex wat mlir";
	const char *name = base_name(real_path), *dot = strrchr(name, '.');
	if (!dot) // as the headers of C++ and of Eigen are
		return strstr(real_path, "/include/");
	size_t length = strlen(dot + 1);
	for (struct psym_text rest = text_of_string(extensions); text_length(rest);) {
		struct psym_text known = text_field(&rest);
		if (text_length(known) == length && strncasecmp(known.pos, dot + 1, length) == 0)
			return *name != '.';
	}
	return false;
}
