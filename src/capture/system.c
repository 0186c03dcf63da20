// Files, folders and lists of numbers, as /proc and /sys have them.
#include "capture/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include "base/buf.h"
#include "base/file.h"

enum { LONGEST_RANGE = 1 << 16 };

// Formats the arguments that follow `format` in the calling function.
#define FORMAT_PATH(path, format)                                 \
	do {                                                      \
		va_list arguments;                                \
		va_start(arguments, format);                      \
		vsnprintf(path, sizeof(path), format, arguments); \
		va_end(arguments);                                \
	} while (0)

const char *psym_sysfs(void)
{
	const char *set = getenv("SYSFS_PATH");
	return set && *set ? set : "/sys";
}

// sysfs states a size that its files do not have, so they are read, not mapped.
struct psym_error *psym_read_text(struct psym_arena *arena, const char **ret, const char *format,
				  ...)
{
	char path[PATH_MAX];
	FORMAT_PATH(path, format);
	*ret = NULL;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	AUTO_BUF text = { 0 };
	for (ssize_t got = 1; got;) {
		char *to = fd >= 0 ? buf_reserve(&text, 4096) : NULL;
		if (text.failed)
			return psym_out_of_memory();
		if (!to || (got = read(fd, to, text.cap - text.size)) < 0)
			return NULL;
		buf_commit(&text, to + got);
	}
	text.size -= text.size && text.data[text.size - 1] == '\n';
	*ret = psym_arena_copy(arena, text.data, text.size);
	return *ret ? NULL : psym_out_of_memory();
}

int64_t psym_kernel_setting(const char *name, int64_t otherwise)
{
	char path[PATH_MAX], text[32] = "";
	snprintf(path, sizeof(path), "/proc/sys/kernel/%s", name);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	return fd >= 0 && read(fd, text, sizeof(text) - 1) > 0 ? strtoll(text, NULL, 10) :
								 otherwise;
}

struct psym_text psym_text_value(const char *text, const char *key)
{
	size_t length = strlen(key);
	for (struct psym_text rest = text_of_string(text ? text : ""), line;
	     text_line(&rest, &line);) {
		if (text_length(line) <= length || memcmp(line.pos, key, length) != 0)
			continue;
		line.pos += length;
		text_skip_blanks(&line);
		if (line.pos < line.end && *line.pos++ == ':') {
			text_skip_blanks(&line);
			return line;
		}
	}
	return text_of_string("");
}

static int compare_names(const void *a, const void *b)
{
	return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

DEFINE_GUARD(DIR, closedir)

struct psym_error *psym_list_folder(struct psym_arena *arena, struct psym_names *names,
				    const char *format, ...)
{
	char path[PATH_MAX];
	FORMAT_PATH(path, format);
	names->items.count = 0;
	CLEANUP(closedir_guard) DIR *folder = opendir(path);
	if (!folder)
		return errno == ENOMEM ? psym_out_of_memory() : NULL;
	for (const struct dirent *entry; (entry = readdir(folder));) {
		if (entry->d_name[0] == '.')
			continue;
		const char *name = psym_arena_string(arena, entry->d_name);
		if (!name || !vector_push(&names->items, name))
			return psym_out_of_memory();
	}
	if (names->items.count)
		qsort(names->items.data, names->items.count, sizeof(char *), compare_names);
	return NULL;
}

// How many of the set are less than `id`.
static size_t place_of(const struct psym_id_set *set, int id)
{
	size_t low = 0, high = set->ids.count;
	while (low < high) {
		size_t middle = (low + high) / 2;
		if (set->ids.data[middle] < id)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

bool psym_id_set_has(const struct psym_id_set *set, int id)
{
	size_t place = place_of(set, id);
	return place < set->ids.count && set->ids.data[place] == id;
}

bool psym_id_set_add(struct psym_id_set *set, int id)
{
	if (psym_id_set_has(set, id))
		return true;
	if (!vector_reserve(&set->ids, 1))
		return false;
	size_t place = place_of(set, id);
	memmove(set->ids.data + place + 1, set->ids.data + place,
		(set->ids.count++ - place) * sizeof(int));
	set->ids.data[place] = id;
	return true;
}

struct psym_error *psym_id_set_parse(struct psym_id_set *set, const char *list)
{
	const char *item = list;
	do {
		const char *end = strchrnul(item, ',');
		const char *dash = memchr(item, '-', (size_t)(end - item));
		uint64_t first, last;
		if (!text_to_decimal((struct psym_text){ item, dash ? dash : end }, &first) ||
		    !text_to_decimal((struct psym_text){ dash ? dash + 1 : item, end }, &last) ||
		    last > INT_MAX || last - first >= LONGEST_RANGE)
			return psym_errorf(PSYM_ERROR_USAGE, "'%s' is not a list of numbers", list);
		for (uint64_t id = first; id <= last; id++)
			if (!psym_id_set_add(set, (int)id))
				return psym_out_of_memory();
		item = end + (*end == ',');
	} while (*item);
	return NULL;
}

struct psym_error *psym_id_set_add_folder(struct psym_id_set *set, const char *format, ...)
{
	char path[PATH_MAX];
	FORMAT_PATH(path, format);
	CLEANUP(closedir_guard) DIR *folder = opendir(path);
	if (!folder)
		return errno == ENOMEM ? psym_out_of_memory() : NULL;
	uint64_t id;
	for (const struct dirent *entry; (entry = readdir(folder));)
		if (text_to_decimal(text_of_string(entry->d_name), &id) && id <= INT_MAX &&
		    !psym_id_set_add(set, (int)id))
			return psym_out_of_memory();
	return NULL;
}
