// Finds a perf on PATH that is not perfsym, and becomes it.
//
// A link to us is known by its inode. A copy or a wrapper script is known only once it has started
// us again, so each attempt leaves "COMMAND_LINE_HASH:ENTRY" in the environment: if the same
// command line comes back, the search goes on after that entry of PATH. A perfsym that perf starts
// as its workload has another command line, and searches from the start.
#include "cli/hand_off.h"

#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "base/text.h"
#include "cli/message.h"

#define LAST_ATTEMPT "PERFSYM_HANDED_OFF"

// `script NAME` and `script report NAME` run one of perf's Python or Perl scripts. Any other file
// there is a recording that lacks its -i.
static bool names_a_script(const char *word)
{
	return word[0] != '-' &&
	       (ends_with(word, ".py") || ends_with(word, ".pl") || access(word, F_OK) != 0);
}

int cli_find_perf_command(int argc, char **argv)
{
	static const char perfs[] =
		"bench c2c check config daemon data ftrace inject iostat kallsyms kmem kvm kwork "
		"lock mem sched stat test timechart trace "
		"-vv --exec-path --html-path --list-cmds --list-opts";
	for (int i = 1; i < argc; i++) {
		const char *word = argv[i];
		// With a flag, `version` asks how perf was built.
		if (word_in_list(word, perfs) || (strcmp(word, "version") == 0 && i + 1 < argc))
			return i;
		if (strcmp(word, "script") == 0 && i + 1 < argc && names_a_script(argv[i + 1]))
			return i;
		if (word_in_list(word, "--buildid-dir --debug --debug-file --debugfs-dir"))
			i++;
		else if (word[0] != '-' && strcmp(word, "help") != 0)
			break;
	}
	return 0;
}

static bool is_another_program(const char *path)
{
	struct stat status, own;
	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0 &&
	       !(stat("/proc/self/exe", &own) == 0 && same_file(&status, &own));
}

static uint64_t hash_words(char *const *words)
{
	uint64_t hash = 0;
	for (; *words; words++)
		hash = hash_add(hash, hash_bytes(*words, strlen(*words)));
	return hash;
}

// How many entries of PATH were tried for this command line.
static uint64_t entries_tried(uint64_t hash)
{
	const char *attempt = getenv(LAST_ATTEMPT);
	char *end;
	if (!attempt || strtoull(attempt, &end, 16) != hash || *end != ':')
		return 0;
	return strtoull(end + 1, NULL, 10);
}

static struct psym_error *become(char *perf, char **argv, int command, const char *attempt)
{
	if (setenv(LAST_ATTEMPT, attempt, true) != 0)
		return psym_out_of_memory();
	if (isatty(STDERR_FILENO))
		cli_message("handing '%s' to %s", argv[command], perf);
	argv[0] = perf;
	execv(perf, argv);
	return psym_error_system(errno, "%s", perf);
}

struct psym_error *cli_hand_off(char **argv, int command)
{
	uint64_t hash = hash_words(argv + command), tried = entries_tried(hash), entry = 0;
	for (const char *folder = getenv("PATH") ?: "/usr/bin:/bin", *end;; folder = end + 1) {
		end = strchrnul(folder, ':');
		// An empty entry is the current folder.
		AUTO_FREE char *perf = psym_format("%.*s%s/perf", (int)(end - folder), folder,
						   end == folder ? "." : "");
		AUTO_FREE char *attempt = psym_format("%" PRIx64 ":%" PRIu64, hash, ++entry);
		if (!perf || !attempt)
			return psym_out_of_memory();
		if (entry > tried && is_another_program(perf))
			return become(perf, argv, command, attempt);
		if (!*end)
			return psym_errorf(
				PSYM_ERROR_NOT_FOUND,
				"'%s' needs perf, which is not on PATH. Its package is linux-perf "
				"on Debian, linux-tools-generic on Ubuntu, and perf elsewhere",
				argv[command]);
	}
}
