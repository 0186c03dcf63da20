#include "views/doctor/advice.h"

#include "object/debug_data.h"
#include "object/file_object.h"
#include "views/doctor/doctor.h"

void psym_advice_free(struct advice *advice)
{
	psym_arena_free(&advice->strings);
}

// Consumes `text`.
static const char *keep(struct advice *advice, char *text)
{
	AUTO_FREE char *own = text;
	const char *kept = own ? psym_arena_string(&advice->strings, own) : NULL;
	advice->failed |= !kept;
	return kept ? kept : "";
}

// `before`, `word` and `after` as one word of a shell's command.
static const char *quoted(struct advice *advice, const char *before, const char *word,
			  const char *after)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+,-./:=@_";
	const char *quote = word[strspn(word, plain)] ? "'" : "";
	AUTO_BUF out = { 0 };
	psym_buf_printf(&out, "%s%s", quote, before);
	for (const char *c = word; *c; c++)
		if (*c == '\'')
			buf_string(&out, "'\\''");
		else
			buf_char(&out, *c);
	psym_buf_printf(&out, "%s%s", after, quote);
	return keep(advice, out.failed ? NULL : strdup(psym_buf_text(&out)));
}

static void suggest(struct advice *advice, const char *text, const char *command)
{
	if (advice->remedy_count < MAX_REMEDIES)
		advice->remedies[advice->remedy_count++] = (struct remedy){ text, command };
}

static void suggest_archive(struct advice *advice)
{
	suggest(advice, "Pack it on the machine that recorded it, and read the archive with -i",
		"perfsym archive -i RECORDING -o profile.tar.zst");
}

static const struct psym_attempt *find_attempt(const struct patient *patient, enum psym_role role,
					       enum psym_verdict verdict)
{
	vector_for_each(attempt, &patient->attempts)
		if (attempt->role == role && attempt->verdict == verdict)
			return attempt;
	return NULL;
}

static bool has_used(const struct patient *patient, enum psym_role role)
{
	return find_attempt(patient, role, PSYM_VERIFIED) ||
	       find_attempt(patient, role, PSYM_UNVERIFIED);
}

static void suggest_kernel_package(struct advice *advice, const struct checkup *checkup)
{
	const char *release = checkup->session->header->os_release;
	release = release ? release : "RELEASE";
	suggest(advice, "On Debian (on Ubuntu the name ends in -dbgsym)",
		keep(advice, psym_format("apt install %s",
					 quoted(advice, "linux-image-", release, "-dbg"))));
	suggest(advice, "On Fedora or RHEL",
		keep(advice, psym_format("dnf debuginfo-install %s",
					 quoted(advice, "kernel-", release, ""))));
	suggest(advice, "For a kernel of your own, built with CONFIG_DEBUG_INFO",
		"perfsym doctor --debug-dir BUILD_TREE");
}

static bool is_packaged(const char *path)
{
	static const char *const folders[] = { "/usr/", "/lib", "/bin/", "/sbin/" };
	for (size_t i = 0; i < ARRAY_SIZE(folders); i++)
		if (starts_with(path, folders[i]))
			return !starts_with(path, "/usr/local/") && !starts_with(path, "/usr/src/");
	return false;
}

static bool is_glibc(const char *name)
{
	static const char *const names[] = { "libc.so.6", "libm.so.6", "libpthread.so.0",
					     "ld-linux", "ld64.so" };
	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (starts_with(name, names[i]))
			return true;
	return false;
}

static void suggest_debug_file(struct advice *advice, const struct psym_object *object)
{
	const char *path = object->identity.path;
	if (!is_packaged(path)) {
		suggest(advice, "If the build has a debug file, or a copy that was not stripped",
			"perfsym buildid-cache --add FILE");
		suggest(advice, "Otherwise build it with -g, do not strip it, and record again",
			NULL);
		return;
	}
	const char *word = quoted(advice, "", path, "");
	suggest(advice,
		"Install the debug package of the very version that ran. On Debian or Ubuntu",
		is_glibc(base_name(path)) ?
			"apt install libc6-dbg" :
			keep(advice, psym_format("find-dbgsym-packages --install %s", word)));
	suggest(advice, "On Fedora or RHEL",
		keep(advice, psym_format("dnf debuginfo-install $(rpm -qf %s)", word)));
	suggest(advice, "Or fetch it from your distribution's debuginfod server",
		"export DEBUGINFOD_URLS=URL");
}

static void advise_on_absent_file(struct advice *advice, const struct patient *patient,
				  enum lack lack)
{
	const struct psym_identity *identity = &patient->object->identity;
	advice->why =
		lack == LACK_FILE_MISSING ? "Its file is in none of the places that were tried." :
		lack == LACK_FILE_DIFFERS ? "The file that was found is not the one that ran." :
					    "Its file cannot be read.";
	if (starts_with(identity->path, "[vdso")) {
		suggest_archive(advice);
	} else if (identity->build_id.size) {
		suggest(advice, "If you have the file with this build id",
			"perfsym buildid-cache --add FILE");
		suggest(advice, "Or let a build tree or a container's image be searched for it",
			"perfsym doctor --debug-dir DIR");
		suggest_archive(advice);
	} else {
		suggest(advice, "If the very file that ran is at the same path under some folder",
			"perfsym doctor --symfs DIR");
		suggest(advice, "Or record again, so that perf notes build ids and keeps the files",
			"perf record --buildid-all COMMAND");
	}
}

// A debug file is sought only for a binary that has no DWARF of its own.
static bool lacks_debug_file(const struct patient *patient)
{
	const struct psym_attempt *used = find_attempt(patient, PSYM_ROLE_DEBUG, PSYM_VERIFIED);
	if (used)
		return used->detail;
	return !psym_has_debug_data(psym_file_object_binary(patient->object));
}

static void advise_on_file(struct advice *advice, const struct patient *patient, enum lack lack)
{
	bool is_vdso = starts_with(patient->object->identity.path, "[vdso");
	if (lack == LACK_STRIPPED || (lack == LACK_LINES && lacks_debug_file(patient))) {
		advice->why =
			lack == LACK_STRIPPED ?
				"It names only the functions that it exports, and no debug file was found." :
				"It has no debug data, and no debug file was found.";
		if (is_vdso)
			suggest(advice,
				"The kernel's debug package or build tree has an unstripped vdso",
				"perfsym doctor --debug-dir DIR");
		else
			suggest_debug_file(advice, patient->object);
	} else if (lack == LACK_LINES) {
		advice->why =
			"Its debug data leaves out some code, such as stubs and start-up files.";
	} else if (lack == LACK_NO_SYMBOL) {
		advice->why =
			"No symbol covers these addresses: padding, data, or no real callers.";
		suggest(advice, "If they are callers, frame pointers may be missing",
			"perf record --call-graph dwarf COMMAND");
	} else if (lack == LACK_UNWIND_DATA) {
		advice->why = "Stacks end in code of it that has no unwind tables.";
		suggest(advice, "Build it with -fasynchronous-unwind-tables, or with -g", NULL);
	} else if (lack == LACK_CERTAINTY) {
		advice->why =
			"Anonymous memory has replaced its code, and is taken for a copy of it.";
	} else if (lack == LACK_PROOF) {
		advice->why =
			"No build id was recorded. Nothing contradicts the file, but nothing proves it right.";
		if (!is_vdso)
			suggest(advice,
				"Link with -Wl,--build-id. With -z or -B, perf keeps the ids only if told to",
				"perf record --buildid-mmap COMMAND");
	} else {
		advise_on_absent_file(advice, patient, lack);
	}
}

static void advise_on_jit(struct advice *advice, const struct patient *patient, enum lack lack)
{
	if (lack == LACK_UNWIND_DATA) {
		advice->why = "Stacks end in generated code that keeps no frame pointer.";
		suggest(advice, "For Java", "java -XX:+PreserveFramePointer ...");
	} else if (lack == LACK_CERTAINTY || lack == LACK_LINES) {
		advice->why =
			lack == LACK_LINES ?
				"Only a jitdump can have lines for generated code." :
				"Several functions have had these addresses, and nothing says when.";
		suggest(advice, "Have the runtime write a jitdump, and record on its clock",
			"perf record -k mono node --perf-prof ...");
	} else if (has_used(patient, PSYM_ROLE_PERF_MAP) || has_used(patient, PSYM_ROLE_JITDUMP)) {
		advice->why =
			"The runtime's list of its generated code leaves these addresses out.";
		suggest(advice,
			"A map that is written once misses code that was freed before; write it nearer to the recording",
			NULL);
	} else {
		advice->why =
			"This is generated code, and no perf map or jitdump of its process could be used.";
		suggest(advice, "For Node", "node --perf-basic-prof ...");
		suggest(advice, "For Java 17 and later",
			"java -XX:+UnlockDiagnosticVMOptions -XX:+DumpPerfMapAtExit ...");
		suggest(advice, "For Python 3.12 and later", "python3 -X perf ...");
		suggest(advice,
			keep(advice,
			     psym_format(
				     "If the map is elsewhere, or has a container's pid in its name, copy it to DIR/perf-%d.map",
				     patient->object->identity.pid)),
			"perfsym doctor --debug-dir DIR");
	}
}

static void advise_on_kernel(struct advice *advice, const struct checkup *checkup,
			     const struct patient *patient, enum lack lack)
{
	if (patient->object->kind == PSYM_OBJECT_BPF) {
		advice->why = "The kernel generated this code, and told only its name.";
	} else if (lack == LACK_LINES) {
		advice->why = "No vmlinux or module with debug data for this code was found.";
		suggest_kernel_package(advice, checkup);
	} else if (lack == LACK_HIDDEN) {
		advice->why = "The kernel hid its addresses from the user who recorded.";
		suggest(advice, "Record as root, or first",
			"sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
	} else if (lack == LACK_PROOF || lack == LACK_CERTAINTY) {
		advice->why =
			"The file fits the recorded addresses, but no build id proves it right.";
		suggest(advice, "Have the recorder save the kernel's own symbols and code",
			"perf record --kcore COMMAND");
	} else if (lack != LACK_UNWIND_DATA) {
		advice->why =
			lack == LACK_NO_SYMBOL ?
				"The kernel's symbols that were found do not cover these addresses." :
				"No kallsyms, vmlinux or module of the recorded kernel was found.";
		suggest(advice, "Copy /proc/kallsyms as root, in the boot that was recorded",
			"perfsym doctor --kallsyms FILE");
		suggest_archive(advice);
		suggest_kernel_package(advice, checkup);
	} else {
		advice->why = "Stacks end in the kernel.";
	}
}

void psym_advise_patient(struct advice *advice, const struct checkup *checkup,
			 const struct patient *patient, enum lack lack)
{
	const struct psym_object *object = patient->object;
	if (!object) {
		advice->why =
			checkup->lost_samples ?
				"No recorded map holds these addresses. Its record may be among the lost ones." :
				"No recorded map holds these addresses.";
		if (patient->unnamed.anywhere == patient->unnamed.self)
			return;
		suggest(advice,
			"Code without frame pointers gives false callers: build with -fno-omit-frame-pointer, or",
			"perf record --call-graph dwarf COMMAND");
	} else if (lack == LACK_INLINES) {
		advice->why =
			"Some of its debug data is in .dwo, .dwp or dwz files that were not found.";
		suggest(advice, "Name the folder that has them", "perfsym doctor --debug-dir DIR");
	} else if (object->kind == PSYM_OBJECT_USER) {
		advise_on_file(advice, patient, lack);
	} else if (object->kind == PSYM_OBJECT_JIT) {
		advise_on_jit(advice, patient, lack);
	} else {
		advise_on_kernel(advice, checkup, patient, lack);
	}
}

static void advise_on_copies(struct advice *advice, const struct psym_run_stats *stats)
{
	advice->why = keep(
		advice, psym_format("Some stacks were deeper than the %ju bytes that were copied.",
				    (uintmax_t)stats->copy_size));
	if (psym_better_copy_size(stats))
		suggest(advice, "Copy more",
			keep(advice, psym_format("perf record --call-graph dwarf,%ju COMMAND",
						 (uintmax_t)psym_better_copy_size(stats))));
	suggest(advice,
		"Frame pointers have no such limit: build with -fno-omit-frame-pointer, and",
		"perf record --call-graph fp COMMAND");
}

bool psym_advise_recording(struct advice *advice, const struct checkup *checkup, enum flaw flaw)
{
	const struct psym_session *session = checkup->session;
	if (flaw == FLAW_NO_SAMPLES && !session->stats.samples) {
		advice->why = "There are no samples, or none that pass the filters.";
	} else if (flaw == FLAW_INTERRUPTED && session->header->interrupted) {
		advice->why =
			"The recorder was killed before it wrote the build ids and the machine's description.";
		suggest(advice, "Stop perf with SIGINT or SIGTERM, and let it finish", NULL);
	} else if (flaw == FLAW_LOSS && checkup->lost_samples) {
		advice->why =
			"The kernel dropped records that the recorder did not take in time, so busy moments weigh too little.";
		suggest(advice, "Use larger buffers, or a lower frequency",
			"perf record -m 16M -F 499 COMMAND");
	} else if (flaw == FLAW_SHORT_COPIES &&
		   session->stats.stack_ends[PSYM_STACK_COPY_EXHAUSTED]) {
		advise_on_copies(advice, &session->stats);
	}
	return advice->why;
}

const char *psym_flaw_text(enum flaw flaw)
{
	static const char *const texts[FLAW_COUNT] = {
		[FLAW_NO_SAMPLES] = "no samples",
		[FLAW_INTERRUPTED] = "interrupted",
		[FLAW_LOSS] = "lost samples",
		[FLAW_SHORT_COPIES] = "stack copy exhausted",
	};
	return texts[flaw];
}
