// Remedies that depend on the distribution or on the language runtime.
#include "output/advice/remedies.h"

#include <fnmatch.h>
#include <stdarg.h>
#include <stdio.h>

#include "perfdata/format/extensions.h"

const char *psym_advice_format(struct psym_advice *advice, const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	const char *kept = NULL;
	if (length >= 0) {
		kept = psym_arena_string(&advice->strings, text);
		free(text);
	}
	advice->failed |= !kept;
	return kept ? kept : "";
}

// `word` as one word of a shell's command.
static const char *quoted(struct psym_advice *advice, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
	if (!word[strspn(word, plain)])
		return word;
	AUTO_BUF out = { 0 };
	for (const char *c = word; *c; c++)
		if (*c == '\'')
			buf_string(&out, "'\\''");
		else
			buf_char(&out, *c);
	const char *kept = psym_advice_format(advice, "'%s'", psym_buf_text(&out));
	advice->failed |= out.failed;
	return kept;
}

void psym_suggest(struct psym_advice *advice, const char *text, const char *command)
{
	if (advice->remedy_count < PSYM_MAX_REMEDIES)
		advice->remedies[advice->remedy_count++] = (struct psym_remedy){ text, command };
}

void psym_advice_begin(struct psym_advice *advice, const struct psym_session *session)
{
	advice->own_recorder = header_has_extensions(session->header);
}

void psym_suggest_recording(struct psym_advice *advice, const char *text, const char *for_perf,
			    const char *for_own)
{
	const char *rest = advice->own_recorder ? for_own : for_perf;
	if (rest)
		psym_suggest(advice, text,
			     psym_advice_format(advice, "%s record %s",
						advice->own_recorder ? "perfsym" : "perf", rest));
}

void psym_suggest_archive(struct psym_advice *advice)
{
	psym_suggest(advice,
		     "Pack it on the machine that recorded it, and read the archive with -i",
		     "perfsym archive -i RECORDING -o profile.tar.zst");
}

void psym_suggest_file(struct psym_advice *advice, const struct psym_object *object)
{
	if (starts_with(object->identity.path, "[vdso")) {
		psym_suggest_archive(advice);
	} else if (object->identity.build_id.size) {
		psym_suggest(advice, "If you have the file with this build id",
			     "perfsym buildid-cache --add FILE");
		psym_suggest(advice,
			     "Or let a build tree or a container's image be searched for it",
			     "perfsym doctor --debug-dir DIR");
		psym_suggest_archive(advice);
	} else {
		psym_suggest(advice,
			     "If the very file that ran is at the same path under some folder",
			     "perfsym doctor --symfs DIR");
		psym_suggest_recording(
			advice, "Or record again, so that perf notes build ids and keeps the files",
			"--buildid-all COMMAND", NULL);
	}
}

static bool matches_any(const char *text, const char *patterns)
{
	return fnmatch(patterns, text, FNM_EXTMATCH) == 0;
}

// A container's files need not be of the kernel's distribution, so only the path is asked: Debian
// and its kin keep libraries in /usr/lib/TRIPLET, Fedora and its kin in /usr/lib64.
static void suggest_debug_package(struct psym_advice *advice, const char *path)
{
	bool is_debian = matches_any(path, "?(/usr)/lib/*-linux-gnu*/*");
	bool is_fedora = matches_any(path, "?(/usr)/lib64/*");
	bool is_glibc = matches_any(base_name(path),
				    "@(libc.so.6|libm.so.6|libpthread.so.0|ld-linux*|ld64.so*)");
	if (!is_fedora)
		psym_suggest(
			advice,
			"On Debian or Ubuntu, install the debug package of the very version that ran",
			is_glibc ? "apt install libc6-dbg" :
				   psym_advice_format(advice, "find-dbgsym-packages --install %s",
						      quoted(advice, path)));
	if (!is_debian)
		psym_suggest(
			advice,
			"On Fedora or RHEL, install the debug package of the very version that ran",
			psym_advice_format(advice, "dnf debuginfo-install $(rpm -qf %s)",
					   quoted(advice, path)));
	psym_suggest(advice, "Or fetch it from your distribution's debuginfod server",
		     "export DEBUGINFOD_URLS=URL");
}

void psym_suggest_debug_file(struct psym_advice *advice, const struct psym_object *object)
{
	const char *path = object->identity.path;
	if (starts_with(path, "[vdso")) {
		psym_suggest(advice,
			     "The kernel's debug package or build tree has an unstripped vdso",
			     "perfsym doctor --debug-dir DIR");
	} else if (matches_any(path, "/@(usr/|lib|bin/|sbin/)*") &&
		   !matches_any(path, "/usr/@(local|src)/*")) {
		suggest_debug_package(advice, path);
	} else {
		psym_suggest(advice,
			     "If the build has a debug file, or a copy that was not stripped",
			     "perfsym buildid-cache --add FILE");
		psym_suggest(advice,
			     "Otherwise build it with -g, do not strip it, and record again", NULL);
	}
}

void psym_suggest_kernel_package(struct psym_advice *advice, const struct psym_header *header)
{
	// Distributions sign their kernels' releases: 6.1.0-9-amd64, 6.8.0-31-generic,
	// 5.14.0-362.el9.x86_64.
	static const struct {
		const char *release, *text, *command, *prefix, *suffix;
	} packages[] = {
		{ "*-@(amd64|arm64?(-16k)|armmp?(-lpae)|686?(-pae)|powerpc64le?(-64k)|s390x|riscv64)",
		  "Install Debian's debug package of this kernel", "apt install", "linux-image-",
		  "-dbg" },
		{ "*-+([0-9])-@(generic|lowlatency|aws|azure|gcp|gke|oracle|kvm|raspi|oem)?(-*)",
		  "Install Ubuntu's debug package of this kernel, from its ddebs archive",
		  "apt install", "linux-image-", "-dbgsym" },
		{ "*.@(fc|el|amzn)[0-9]*", "Install the debug package of this kernel",
		  "dnf debuginfo-install", "kernel-", "" },
	};
	const char *release = header->os_release;
	for (size_t i = 0; release && i < ARRAY_SIZE(packages); i++) {
		if (!matches_any(release, packages[i].release))
			continue;
		const char *package = psym_advice_format(advice, "%s%s%s", packages[i].prefix,
							 release, packages[i].suffix);
		psym_suggest(advice, packages[i].text,
			     psym_advice_format(advice, "%s %s", packages[i].command,
						quoted(advice, package)));
		return;
	}
	psym_suggest(
		advice,
		"Name the kernel's unpacked debug package, or a build tree with CONFIG_DEBUG_INFO",
		"perfsym doctor --debug-dir DIR");
}

// NULL where a runtime has no such flag. The command for a jitdump is to be recorded.
static const struct {
	const char *name, *commands[PSYM_NEED_COUNT];
} runtimes[PSYM_RUNTIME_COUNT] = {
	[PSYM_RUNTIME_JAVA] = { "Java",
				{ "java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit ...",
				  "java -agentpath:libperf-jvmti.so ...",
				  "java -XX:+PreserveFramePointer ..." } },
	[PSYM_RUNTIME_NODE] = { "Node", { "node --perf-basic-prof ...", "node --perf-prof ..." } },
	[PSYM_RUNTIME_PYTHON] = { "Python", { "python3 -X perf ...", "python3 -X perf_jit ..." } },
	[PSYM_RUNTIME_DOTNET] = { ".NET",
				  { "DOTNET_PerfMapEnabled=1 dotnet ...",
				    "env DOTNET_PerfMapEnabled=1 dotnet ..." } },
	[PSYM_RUNTIME_ERLANG] = { "Erlang",
				  { "erl +JPperf true ...", "erl +JPperf true ...",
				    "erl +JPperf true ..." } },
	[PSYM_RUNTIME_RUBY] = { "Ruby", { "ruby --yjit-perf ...", NULL, "ruby --yjit-perf ..." } },
};

void psym_suggest_runtime_flags(struct psym_advice *advice, const struct psym_object *object,
				enum psym_runtime_need need)
{
	static const char *const deeds[PSYM_NEED_COUNT] = {
		[PSYM_NEED_PERF_MAP] = "write a perf map",
		[PSYM_NEED_JITDUMP] = "write a jitdump, and record on its clock",
		[PSYM_NEED_FRAME_POINTERS] = "keep frame pointers",
	};
	enum psym_runtime runtime = object->runtime;
	const char *command = runtimes[runtime].commands[need];
	if (command && need == PSYM_NEED_JITDUMP) // our own recorder has that clock by default
		command = psym_advice_format(
			advice, "%s %s",
			advice->own_recorder ? "perfsym record" : "perf record -k mono", command);
	if (command || runtime == PSYM_RUNTIME_UNKNOWN)
		psym_suggest(advice,
			     psym_advice_format(advice, "Have %s %s",
						command ? runtimes[runtime].name : "the runtime",
						deeds[need]),
			     command);
	else if (runtime == PSYM_RUNTIME_PYTHON)
		psym_suggest_recording(
			advice, "Use a Python that was built with -fno-omit-frame-pointer, and",
			"-g python3 -X perf ...", "--jit python3 ...");
}
