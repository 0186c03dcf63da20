// The least that a file of each kind holds. The parsers judge the rest.
#include "store/search/recognize.h"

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
