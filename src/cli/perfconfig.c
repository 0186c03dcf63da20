// Finds perf's configuration files, and says which flag each key stands for.
#include "cli/perfconfig.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/text.h"

enum { LARGEST_FILE = 1 << 20 };

static const char truth[] = "true false", percent[] = "a percentage", number[] = "a number";

static const struct key {
	const char *name;
	const char *values; // the words that it may have, one of the kinds above, or NULL for any
	// The flag that it stands for. Without one, the command asks for the key itself.
	const char *commands, *flag;
	const char *on; // for a flag without a value: the words that set it
	const char *unless; // a flag that overrides it too
} keys[] = {
	// Of two rows for one flag, the later wins.
	{ "buildid.dir", NULL, "record", "no-buildid-cache", "/dev/null" },
	{ "record.build-id", "cache no-cache skip mmap no-mmap", "record", "no-buildid-cache",
	  "no-cache skip" },
	{ "call-graph.record-mode", NULL, "record top", "call-graph" },
	{ "record.call-graph", NULL, "record", "call-graph" },
	{ "top.call-graph", NULL, "top", "call-graph" },
	{ "call-graph.dump-size", number },
	{ "call-graph.print-type", "graph flat fractal folded none" },
	{ "call-graph.order", "caller callee" },
	{ "call-graph.sort-key", "function address srcline" },
	{ "call-graph.threshold", percent },
	{ "call-graph.print-limit", number },
	{ "report.sort_order", NULL, "report", "sort", .unless = "fields" },
	{ "report.group", truth, "report", "group", "true", "json" },
	{ "report.children", truth, "report", "children", "true" },
	{ "report.percent-limit", percent, "report", "percent-limit" },
	{ "report.skip-empty", truth, "report", "skip-empty", "true" },
	{ "hist.percentage", "relative absolute", "report top", "percentage" },
	{ "top.children", truth, "top", "children", "true" },
	{ "annotate.hide_src_code", truth, "annotate report", "source", "false" },
	{ "annotate.show_nr_samples", truth, "annotate", "show-nr-samples", "true",
	  "show-total-period" },
	{ "annotate.show_total_period", truth, "annotate", "show-total-period", "true",
	  "show-nr-samples" },
	{ "annotate.disassembler_style", NULL, "annotate report", "disassembler-style" },
	{ "annotate.demangle", truth, "annotate", "demangle", "true" },
	{ "annotate.demangle_kernel", truth, "annotate", "demangle-kernel", "true" },
	{ "annotate.use_offset", truth },
	{ "annotate.offset_level", number },
	{ "diff.order", number },
	{ "diff.compute", "delta delta-abs ratio" },
	{ "tui.report", truth, "report", "stdio", "false", "tui" },
	{ "tui.annotate", truth, "annotate", "stdio", "false", "tui" },
	{ "tui.top", truth, "top", "stdio", "false", "tui" },
};

// "true" or "false", or NULL if `value` is neither.
static const char *truth_of(const char *value)
{
	static const char *const words[] = { "false", "true", "no", "yes", "off", "on", "" };
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		if (strcasecmp(value, words[i]) == 0)
			return words[i % 2];
	uint64_t whole;
	return text_to_decimal(text_of_string(value), &whole) ? words[whole != 0] : NULL;
}

// The value as commands expect it, or NULL if the key cannot have it.
static const char *checked_value(const struct key *key, const char *value)
{
	uint64_t whole;
	double share;
	if (key->values == truth)
		return truth_of(value);
	bool fits = key->values == number  ? text_to_decimal(text_of_string(value), &whole) :
		    key->values == percent ? text_to_percent(text_of_string(value), &share) :
					     !key->values || word_in_list(value, key->values);
	return fits ? value : NULL;
}

static void keep_known_settings(struct psym_config *config, const struct psym_diag *diag)
{
	size_t kept = 0;
	vector_for_each(setting, &config->settings) {
		const struct key *key = keys;
		while (key < keys + ARRAY_SIZE(keys) && strcmp(key->name, setting->key) != 0)
			key++;
		if (key == keys + ARRAY_SIZE(keys))
			continue;
		const char *value = checked_value(key, setting->value);
		if (value)
			config->settings.data[kept++] =
				(struct psym_setting){ setting->key, value, setting->origin };
		else
			psym_warn(diag, "%s: %s = %s is skipped, as it takes %s%s", setting->origin,
				  setting->key, setting->value,
				  key->values == number || key->values == percent ? "" : "one of: ",
				  key->values);
	}
	config->settings.count = kept;
}

static struct psym_error *parse_file(struct psym_config *config, const char *path, bool named,
				     const struct psym_diag *diag)
{
	struct stat status;
	// The null device is the usual way to have no configuration.
	if (stat(path, &status) == 0 ? S_ISCHR(status.st_mode) : !named)
		return NULL;
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load(path, &file);
	if (err)
		return err;
	// With sudo, HOME may still be the user's.
	if (!named && file.status.st_uid && file.status.st_uid != geteuid())
		return psym_errorf(PSYM_ERROR_FORMAT, "%s is another user's, and is not read",
				   path);
	if (file.bytes.size > LARGEST_FILE)
		return psym_errorf(PSYM_ERROR_LIMIT, "%s is over 1 MiB, and is not read", path);
	return psym_check_text(file.bytes, path) ?:
						   psym_config_parse(config, file.bytes, path, diag);
}

static bool is_switched_on(const char *variable)
{
	return strcmp(truth_of(getenv(variable) ?: "") ?: "", "true") == 0;
}

// As perf does, so that it holds for whatever looks for the default cache.
static struct psym_error *export_cache_folder(const char *folder, const char *home)
{
	if (!folder || !*folder || *(getenv("PERF_BUILDID_DIR") ?: ""))
		return NULL;
	bool in_home = home && starts_with(folder, "~/");
	AUTO_FREE char *path = psym_format("%s%s", in_home ? home : "", folder + in_home);
	return path && setenv("PERF_BUILDID_DIR", path, true) == 0 ? NULL : psym_out_of_memory();
}

struct psym_error *cli_read_perfconfig(struct psym_config *config, const struct psym_diag *diag)
{
	const char *named = getenv("PERF_CONFIG"), *home = getenv("HOME");
	AUTO_FREE char *users = psym_format("%s/.perfconfig", home ?: "");
	if (!users)
		return psym_out_of_memory();
	if (named && *named)
		psym_warn_error(diag, parse_file(config, named, true, diag));
	if (!named && !is_switched_on("PERF_CONFIG_NOSYSTEM"))
		psym_warn_error(diag, parse_file(config, "/etc/perfconfig", false, diag));
	if (!named && home && *home && !is_switched_on("PERF_CONFIG_NOGLOBAL"))
		psym_warn_error(diag, parse_file(config, users, false, diag));
	keep_known_settings(config, diag);
	return psym_diag_check(diag) ?:
		       export_cache_folder(cli_setting_value(config, "buildid.dir"), home);
}

const struct psym_setting *cli_setting(const struct psym_config *config, const char *key)
{
	for (size_t i = config->settings.count; i--;)
		if (strcmp(config->settings.data[i].key, key) == 0)
			return &config->settings.data[i];
	return NULL;
}

struct cli_configured_flag cli_configured_flag(const struct psym_config *config,
					       const char *command, const char *flag)
{
	struct cli_configured_flag found = { 0 };
	for (const struct key *key = keys; key < keys + ARRAY_SIZE(keys); key++) {
		const struct psym_setting *setting = cli_setting(config, key->name);
		if (setting && key->flag && strcmp(key->flag, flag) == 0 &&
		    word_in_list(command, key->commands))
			found = (struct cli_configured_flag){
				setting, key->on && word_in_list(setting->value, key->on),
				key->unless
			};
	}
	return found;
}
