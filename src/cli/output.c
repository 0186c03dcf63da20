// Opens the file that -o names, unless it is one of the command's inputs.
#include "cli/output.h"

#include <unistd.h>

#include "cli/signals.h"
#include "store/folder.h"

static bool is_at(const struct stat *file, const char *path)
{
	struct stat status;
	return path && stat(path, &status) == 0 && same_file(file, &status);
}

static bool is_below(const struct stat *file, const char *folder, const char *pattern)
{
	AUTO_GLOB found = { 0 };
	psym_glob_below(folder, pattern, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		if (is_at(file, found.gl_pathv[i]))
			return true;
	return false;
}

static bool is_in_recording(const struct stat *file, const char *input)
{
	struct stat status;
	if (strcmp(input, "-") == 0)
		return fstat(STDIN_FILENO, &status) == 0 && same_file(file, &status);
	return is_at(file, input) || is_below(file, input, "data") ||
	       is_below(file, input, "data.[0-9]*") || is_below(file, input, "kcore_dir/*");
}

// A filter's list may hold items of the form file://PATH.
static bool is_in_list(const struct stat *file, const char *list)
{
	while (list && (list = strstr(list, "file://"))) {
		list += strlen("file://");
		AUTO_FREE char *path = strndup(list, strcspn(list, ","));
		if (is_at(file, path))
			return true;
	}
	return false;
}

static bool is_named_by_flag(const struct stat *file, const struct psym_session_options *options)
{
	const struct psym_store_options *store = &options->store;
	const struct psym_filter_options *filter = &options->filter;
	return is_at(file, store->perf_archive) || is_at(file, store->kallsyms) ||
	       is_at(file, store->vmlinux) || is_in_list(file, filter->comms) ||
	       is_in_list(file, filter->dsos) || is_in_list(file, filter->symbols);
}

struct file_query {
	const struct stat *file;
	bool found;
};

static void seek_in_object(void *context, struct psym_object *object)
{
	struct file_query *query = context;
	vector_for_each(attempt, &object->search_log.attempts)
		query->found |= verdict_is_usable(attempt->verdict) &&
				is_at(query->file, attempt->path);
}

static bool was_read(const struct stat *file, const struct psym_session *session)
{
	struct file_query query = { file };
	psym_machine_each_object(session->machine, seek_in_object, &query);
	return query.found || is_in_recording(file, session->options.input) ||
	       is_named_by_flag(file, &session->options);
}

struct psym_error *cli_check_output(const struct cli_context *cli, const char *output)
{
	struct stat file;
	if (cli_is_stdout(output) || stat(output, &file) || !S_ISREG(file.st_mode))
		return NULL;
	vector_for_each(session, &cli->sessions)
		if (was_read(&file, *session))
			return psym_errorf(PSYM_ERROR_USAGE,
					   "%s: the output would replace an input", output);
	return NULL;
}

struct psym_error *cli_open_output(const struct cli_context *cli, const char *output, mode_t mode,
				   struct psym_sink *ret)
{
	if (cli_is_stdout(output)) {
		*ret = cli->out;
		return NULL;
	}
	struct psym_error *err = cli_check_output(cli, output);
	if (err || (err = psym_sink_open(output, mode, ret)))
		return err;
	if (ret->temporary)
		cli_remove_on_signal(ret->temporary);
	return NULL;
}
