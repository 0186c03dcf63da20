// Reads and writes the files for probes in tracefs and debugfs.
#include "probe/tracefs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "capture/tracefs.h"

static const char *const file_names[] = {
	[PSYM_KPROBE_EVENTS] = "kprobe_events",
	[PSYM_UPROBE_EVENTS] = "uprobe_events",
	[PSYM_DYNAMIC_EVENTS] = "dynamic_events",
};

static struct psym_error *load_definitions(const char *folder, const struct psym_diag *diag,
					   struct psym_probes *probes)
{
	size_t missing = 0;
	for (enum psym_probe_file file = 0; file < ARRAY_SIZE(file_names); file++) {
		AUTO_FREE char *path = psym_format("%s/%s", folder, file_names[file]);
		CLEANUP(psym_error_free_guard)
		struct psym_error *err = path ? psym_probes_load(probes, file, path, diag) :
						psym_out_of_memory();
		if (err && (err->errnum == EACCES || err->errnum == EPERM))
			return psym_errorf(
				PSYM_ERROR_SYSTEM,
				"not allowed to read %s: run as root, or list a copy with --kprobe-events or --uprobe-events",
				path);
		if (err && err->errnum != ENOENT)
			return take_ptr(err);
		missing += err != NULL;
	}
	if (missing < ARRAY_SIZE(file_names))
		return NULL;
	return psym_errorf(
		PSYM_ERROR_NOT_FOUND,
		"%s has no probe events: this kernel was built without CONFIG_KPROBE_EVENTS and CONFIG_UPROBE_EVENTS",
		folder);
}

struct psym_error *psym_tracefs_load(const char *named, const struct psym_diag *diag,
				     struct psym_probes *probes)
{
	AUTO_FREE char *folder = NULL;
	struct psym_error *err = psym_tracefs_locate(named, &folder);
	if (err || (err = load_definitions(folder, diag, probes)))
		return err;
	AUTO_FREE char *list = named ? NULL : psym_find_in_mounts("debugfs", "/kprobes/list");
	if (list)
		psym_ignore_error(diag, psym_probes_load(probes, PSYM_KPROBES_LIST, list, diag));
	return NULL;
}

// error_log has three lines for each refusal: "[TIME] SOURCE: error: WHY", the command, and a
// caret. The reason is for the caller to free. NULL if the last entry is not about `line`.
static char *logged_reason(const char *folder, const char *line)
{
	static const char mark[] = "error: ";
	AUTO_FREE char *path = psym_format("%s/error_log", folder);
	AUTO_FILE log = { 0 };
	if (path)
		psym_error_free(psym_file_load(path, &log));
	struct psym_text rest = text_of(log.bytes), entry, reason = { 0 };
	bool is_ours = false;
	while (text_line(&rest, &entry)) {
		const char *found = memmem(entry.pos, text_length(entry), mark, strlen(mark));
		if (*entry.pos == '[' && found)
			reason = (struct psym_text){ found + strlen(mark), entry.end };
		else if (*entry.pos != '^')
			is_ours = memmem(entry.pos, text_length(entry), line, strlen(line));
	}
	return is_ours && reason.pos ? strndup(reason.pos, text_length(reason)) : NULL;
}

static const char *usual_reason(int errnum, bool is_removal)
{
	if (errnum == EBUSY && is_removal)
		return "it is in use; end what records or enables it";
	if (errnum == EINVAL && !is_removal)
		return "it is not valid there, as in a function that is notrace or on the blacklist";
	return errnum == EILSEQ ? "the place is in the middle of an instruction" : NULL;
}

struct psym_error *psym_tracefs_write(const char *folder, enum psym_probe_kind kind,
				      const char *line)
{
	enum psym_probe_file file = kind == PSYM_KPROBE ? PSYM_KPROBE_EVENTS :
				    kind == PSYM_UPROBE ? PSYM_UPROBE_EVENTS :
							  PSYM_DYNAMIC_EVENTS;
	AUTO_FREE char *path = psym_format("%s/%s", folder, file_names[file]);
	AUTO_FREE char *text = psym_format("%s\n", line);
	if (!path || !text)
		return psym_out_of_memory();
	// To truncate the file would remove every probe.
	AUTO_CLOSE int fd = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
	if (fd < 0)
		return psym_error_system(
			errno, errno == EACCES ? "only root can change probes: %s" : "%s", path);
	if (write(fd, text, strlen(text)) >= 0)
		return NULL;
	int errnum = errno;
	AUTO_FREE char *logged = logged_reason(folder, line);
	const char *reason = logged ? logged : usual_reason(errnum, *line == '-');
	if (!reason)
		return psym_error_system(errnum, "the kernel refused '%s'", line);
	struct psym_error *err =
		psym_errorf(PSYM_ERROR_SYSTEM, "the kernel refused '%s': %s", line, reason);
	if (err->code == PSYM_ERROR_SYSTEM)
		err->errnum = errnum;
	return err;
}

// A line is "0xSTART-0xEND<tab>FUNCTION", and perhaps the module.
bool psym_kprobes_forbid(struct psym_kprobe_blacklist *blacklist, const char *function)
{
	AUTO_FREE char *path =
		blacklist->loaded ? NULL : psym_find_in_mounts("debugfs", "/kprobes/blacklist");
	if (path)
		psym_error_free(psym_file_load(path, &blacklist->file));
	blacklist->loaded = true;
	struct psym_text rest = text_of(blacklist->file.bytes), line;
	while (text_line(&rest, &line))
		if (text_length(text_field(&line)) && text_equals(text_field(&line), function))
			return true;
	return false;
}
