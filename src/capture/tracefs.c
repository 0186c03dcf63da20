// Finds tracepoints, and packs their formats as perf and trace-cmd do.
#include "capture/tracefs.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <unistd.h>

#include "perfdata/write/encode.h"

#define HOW_TO_MOUNT "run `sudo mount -t tracefs none /sys/kernel/tracing`"

DEFINE_GUARD(FILE, endmntent)

char *psym_find_in_mounts(const char *type, const char *path)
{
	CLEANUP(endmntent_guard) FILE *mounts = setmntent("/proc/self/mounts", "re");
	struct mntent entry;
	char strings[4096];
	while (mounts && getmntent_r(mounts, &entry, strings, sizeof(strings))) {
		if (strcmp(entry.mnt_type, type) != 0)
			continue;
		// A mount may be covered by another, or be of one folder only.
		AUTO_FREE char *found = psym_format("%s%s", entry.mnt_dir, path);
		if (found && (access(found, F_OK) == 0 || errno == EACCES))
			return take_ptr(found);
	}
	return NULL;
}

struct psym_error *psym_tracefs_locate(const char *named, char **ret)
{
	const char *chosen = named ? named : getenv("TRACEFS_PATH");
	if (chosen && *chosen)
		return (*ret = strdup(chosen)) ? NULL : psym_out_of_memory();
	// Only the top has this folder; an instance has not. debugfs mounts tracefs at first use.
	char *inside = psym_find_in_mounts("tracefs", "/instances") ?:
			       psym_find_in_mounts("debugfs", "/tracing/instances");
	if (!inside)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "tracefs is not mounted; " HOW_TO_MOUNT);
	*strrchr(inside, '/') = '\0';
	*ret = inside;
	return NULL;
}

static struct psym_error *check_readable(const char *tracefs)
{
	AUTO_FREE char *events = psym_format("%s/events", tracefs);
	if (!events)
		return psym_out_of_memory();
	if (eaccess(events, R_OK | X_OK) == 0)
		return NULL;
	return errno == EACCES ? psym_errorf(PSYM_ERROR_NOT_FOUND,
					     "you may not read %s; run perfsym with sudo", events) :
				 psym_errorf(PSYM_ERROR_NOT_FOUND,
					     "tracefs is not at %s; " HOW_TO_MOUNT, tracefs);
}

static struct psym_error *find_in_system(const char *tracefs, const char *system,
					 const char *pattern, struct psym_arena *arena,
					 struct psym_tracepoints *found)
{
	AUTO_FREE struct psym_names names = { 0 };
	struct psym_error *err = psym_list_folder(arena, &names, "%s/events/%s", tracefs, system);
	for (size_t i = 0; !err && i < names.items.count; i++) {
		struct psym_tracepoint tracepoint = { system, names.items.data[i] };
		const char *id = NULL;
		if (fnmatch(pattern, tracepoint.name, 0) == 0)
			err = psym_read_text(arena, &id, "%s/events/%s/%s/id", tracefs, system,
					     tracepoint.name);
		if (id && text_to_decimal(text_of_string(id), &tracepoint.id) &&
		    !vector_push(&found->items, tracepoint))
			return psym_out_of_memory();
	}
	return err;
}

struct psym_error *psym_tracefs_find(const char *tracefs, const char *system, const char *name,
				     struct psym_arena *arena, struct psym_tracepoints *found)
{
	AUTO_FREE struct psym_names systems = { 0 };
	struct psym_error *err = check_readable(tracefs);
	if (!err)
		err = psym_list_folder(arena, &systems, "%s/events", tracefs);
	for (size_t i = 0; !err && i < systems.items.count; i++)
		if (fnmatch(system, systems.items.data[i], 0) == 0)
			err = find_in_system(tracefs, systems.items.data[i], name, arena, found);
	return err;
}

// A file's size, in 4 or 8 bytes, and its text. One that cannot be read is empty.
static struct psym_error *encode_file(struct psym_buf *out, size_t width, const char *tracefs,
				      const char *path)
{
	CLEANUP(psym_arena_free) struct psym_arena arena = { 0 };
	const char *text;
	struct psym_error *err = psym_read_text(&arena, &text, "%s/%s", tracefs, path);
	size_t size = !err && text && *text ? strlen(text) + 1 : 0;
	if (width == sizeof(uint32_t))
		encode_u32(out, (uint32_t)size);
	else
		encode_u64(out, size);
	if (size)
		psym_buf_printf(out, "%s\n", text);
	return err;
}

static bool in_same_system(const struct psym_tracepoint *a, const struct psym_tracepoint *b)
{
	return strcmp(a->system, b->system) == 0;
}

// The count and the formats of those in `system`.
static struct psym_error *encode_formats(struct psym_buf *out, const char *tracefs,
					 const struct psym_tracepoints *tracepoints,
					 const char *system)
{
	uint32_t count = 0;
	vector_for_each(tracepoint, &tracepoints->items)
		count += strcmp(tracepoint->system, system) == 0;
	encode_u32(out, count);
	vector_for_each(tracepoint, &tracepoints->items) {
		if (strcmp(tracepoint->system, system) != 0)
			continue;
		char path[PATH_MAX];
		snprintf(path, sizeof(path), "events/%s/%s/format", system, tracepoint->name);
		struct psym_error *err = encode_file(out, sizeof(uint64_t), tracefs, path);
		if (err)
			return err;
	}
	return NULL;
}

// ftrace's own events have a list of their own, before the systems.
static bool starts_system(const struct psym_tracepoints *tracepoints,
			  const struct psym_tracepoint *tracepoint)
{
	const struct psym_tracepoint *first = tracepoints->items.data;
	while (!in_same_system(first, tracepoint))
		first++;
	return first == tracepoint && strcmp(tracepoint->system, "ftrace") != 0;
}

static void encode_with_nul(struct psym_buf *out, const char *text)
{
	buf_bytes(out, text, strlen(text) + 1);
}

struct psym_error *psym_tracefs_describe(const char *tracefs,
					 const struct psym_tracepoints *tracepoints,
					 struct psym_buf *out)
{
	encode_with_nul(out, "\x17\x08\x44tracing0.6");
	buf_char(out, HOST_IS_BIG_ENDIAN);
	buf_char(out, sizeof(long));
	encode_u32(out, (uint32_t)sysconf(_SC_PAGESIZE));
	encode_with_nul(out, "header_page");
	struct psym_error *err = encode_file(out, sizeof(uint64_t), tracefs, "events/header_page");
	encode_with_nul(out, "header_event");
	if (err || (err = encode_file(out, sizeof(uint64_t), tracefs, "events/header_event")) ||
	    (err = encode_formats(out, tracefs, tracepoints, "ftrace")))
		return err;
	uint32_t system_count = 0;
	vector_for_each(tracepoint, &tracepoints->items)
		system_count += starts_system(tracepoints, tracepoint);
	encode_u32(out, system_count);
	vector_for_each(tracepoint, &tracepoints->items) {
		if (!starts_system(tracepoints, tracepoint))
			continue;
		encode_with_nul(out, tracepoint->system);
		if ((err = encode_formats(out, tracefs, tracepoints, tracepoint->system)))
			return err;
	}
	encode_u32(out, 0); // kallsyms
	err = encode_file(out, sizeof(uint32_t), tracefs, "printk_formats");
	encode_u64(out, 0); // the names of processes
	return err;
}
