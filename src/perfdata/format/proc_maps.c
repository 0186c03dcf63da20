// Parses a line of /proc/PID/maps.
#include "perfdata/format/proc_maps.h"

#include <sys/mman.h>

// Reads a field such as "400000-452000" or "08:02".
static bool read_hex_pair(struct psym_text field, char separator, uint64_t *first, uint64_t *second)
{
	const char *middle = memchr(field.pos, separator, text_length(field));
	return middle && text_to_hex((struct psym_text){ field.pos, middle }, first) &&
	       text_to_hex((struct psym_text){ middle + 1, field.end }, second);
}

// "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH". The path is what is left of `line`.
static bool parse_map(struct psym_text *line, struct psym_mmap *mmap)
{
	uint64_t end, major, minor;
	if (!read_hex_pair(text_field(line), '-', &mmap->start, &end) || end <= mmap->start)
		return false;
	struct psym_text permissions = text_field(line);
	if (text_length(permissions) != 4 || !text_to_hex(text_field(line), &mmap->offset) ||
	    !read_hex_pair(text_field(line), ':', &major, &minor) ||
	    !text_to_decimal(text_field(line), &mmap->inode))
		return false;
	mmap->size = end - mmap->start;
	mmap->executable = permissions.pos[2] == 'x';
	mmap->shared = permissions.pos[3] == 's';
	mmap->protection = (permissions.pos[0] == 'r' ? PROT_READ : 0) |
			   (permissions.pos[1] == 'w' ? PROT_WRITE : 0) |
			   (mmap->executable ? PROT_EXEC : 0);
	mmap->has_inode = mmap->inode;
	mmap->major = (uint32_t)major;
	mmap->minor = (uint32_t)minor;
	return true;
}

// As a map record spells it. /proc writes a newline as \012, and no path for anonymous memory.
static const char *recorded_path(struct psym_text path, struct psym_buf *buf)
{
	if (!text_length(path))
		return "//anon";
	buf->size = 0;
	while (path.pos < path.end) {
		bool newline = text_length(path) >= 4 && !memcmp(path.pos, "\\012", 4);
		buf_bytes(buf, newline ? "\n" : path.pos, 1);
		path.pos += newline ? 4 : 1;
	}
	return psym_buf_text(buf);
}

bool psym_parse_proc_map(struct psym_text line, struct psym_buf *path, struct psym_mmap *ret)
{
	*ret = (struct psym_mmap){ 0 };
	if (!parse_map(&line, ret))
		return false;
	ret->path = recorded_path(line, path);
	return true;
}
