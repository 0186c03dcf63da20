// Why an object's frames lack names, lines or callers.
#include "object/debug_data.h"
#include "object/file_object.h"
#include "output/advice/remedies.h"

static const char *problem_text(enum psym_object_problem problem)
{
	static const char *const texts[PSYM_OBJECT_PROBLEM_COUNT] = {
		[PSYM_PROBLEM_NO_UNWIND_DATA] = "no unwind data",
		[PSYM_PROBLEM_UNCERTAIN] = "uncertain",
		[PSYM_PROBLEM_UNVERIFIED] = "unverified",
		[PSYM_PROBLEM_NO_LINES] = "no lines",
		[PSYM_PROBLEM_NO_INLINES] = "no inlines",
	};
	if (problem_is_of_name(problem))
		return psym_name_status_text(PSYM_UNNAMED_UNMAPPED + (int)problem);
	return texts[problem];
}

static const struct psym_attempt *find_attempt(const struct psym_object *object,
					       enum psym_role role, enum psym_verdict verdict)
{
	vector_for_each(attempt, &object->search_log.attempts)
		if (attempt->role == role && attempt->verdict == verdict)
			return attempt;
	return NULL;
}

static bool has_used(struct psym_object *object, enum psym_role role)
{
	return verdict_is_usable(psym_search_log_verdict(&object->search_log, role));
}

// A debug file is sought only for a binary that has no DWARF of its own.
static bool lacks_debug_file(struct psym_object *object)
{
	const struct psym_attempt *used = find_attempt(object, PSYM_ROLE_DEBUG, PSYM_VERIFIED);
	if (used)
		return used->detail;
	return !psym_has_debug_data(psym_file_object_binary(object));
}

// Only a chain of frame pointers holds words that are no return addresses.
static bool may_have_false_callers(const struct psym_session *session)
{
	return session->stats.chains;
}

static void suggest_true_callers(struct psym_advice *advice)
{
	psym_suggest_recording(
		advice,
		"Code without frame pointers gives false callers: build with -fno-omit-frame-pointer, or",
		"--call-graph dwarf COMMAND", "COMMAND");
}

static const char *why_refused(struct psym_advice *advice, const struct psym_session *session,
			       const struct psym_object *object)
{
	const struct psym_attempt *refused =
		find_attempt(object, PSYM_ROLE_BINARY, PSYM_CONTRADICTED);
	if (!refused || !refused->detail)
		return "The file that was found is not the one that ran.";
	return psym_advice_format(advice, "%s is not used: %s.",
				  psym_store_shown_path(session->store, refused->path),
				  refused->detail);
}

static void advise_on_file(struct psym_advice *advice, const struct psym_session *session,
			   struct psym_object *object, enum psym_object_problem problem)
{
	switch (problem) {
	case PSYM_PROBLEM_STRIPPED:
		advice->why =
			"It names only the functions that it exports, and no debug file was found.";
		psym_suggest_debug_file(advice, object);
		break;
	case PSYM_PROBLEM_NO_LINES:
		if (!lacks_debug_file(object)) {
			advice->why =
				"Its debug data leaves out some code, such as stubs and start-up files.";
			break;
		}
		advice->why = "It has no debug data, and no debug file was found.";
		psym_suggest_debug_file(advice, object);
		break;
	case PSYM_PROBLEM_NO_SYMBOL:
		advice->why = "No symbol covers these addresses: they lie in padding or in data.";
		if (may_have_false_callers(session))
			suggest_true_callers(advice);
		break;
	case PSYM_PROBLEM_UNCERTAIN:
		advice->why =
			"The name is the likeliest of several: its symbol has no size, the linker folded identical functions, or anonymous memory has replaced the code.";
		break;
	case PSYM_PROBLEM_UNVERIFIED:
		advice->why =
			"No build id was recorded. Nothing contradicts the file, but nothing proves it right.";
		if (!starts_with(object->identity.path, "[vdso"))
			psym_suggest_recording(
				advice,
				"Link with -Wl,--build-id. With -z or -B, perf keeps the ids only if told to",
				"--buildid-mmap COMMAND", NULL);
		break;
	case PSYM_PROBLEM_FILE_DIFFERS:
		advice->why = why_refused(advice, session, object);
		psym_suggest_file(advice, object);
		break;
	case PSYM_PROBLEM_FILE_DAMAGED:
		advice->why = "Its file cannot be read.";
		psym_suggest_file(advice, object);
		break;
	default:
		advice->why = "Its file is in none of the places that were tried.";
		psym_suggest_file(advice, object);
	}
}

static void advise_on_jit(struct psym_advice *advice, struct psym_object *object,
			  enum psym_object_problem problem)
{
	bool has_dump = has_used(object, PSYM_ROLE_JITDUMP);
	if (problem == PSYM_PROBLEM_NO_LINES && has_dump) {
		advice->why = "The runtime's jitdump gives no lines for this code.";
	} else if (problem == PSYM_PROBLEM_NO_LINES) {
		advice->why = "Only a jitdump can have lines for generated code.";
		if (object->runtime != PSYM_RUNTIME_PYTHON) // whose dump has none
			psym_suggest_runtime_flags(advice, object, PSYM_NEED_JITDUMP);
	} else if (problem == PSYM_PROBLEM_UNCERTAIN) {
		advice->why = "Several functions have had these addresses, and nothing says when.";
		psym_suggest_runtime_flags(advice, object, PSYM_NEED_JITDUMP);
	} else if (has_dump) {
		advice->why = "The runtime's jitdump leaves these addresses out.";
	} else if (has_used(object, PSYM_ROLE_PERF_MAP)) {
		advice->why =
			"The runtime's perf map leaves these addresses out. A map that is written once misses code that was freed before.";
		psym_suggest_runtime_flags(advice, object, PSYM_NEED_JITDUMP);
	} else {
		advice->why =
			"This is generated code, and no perf map or jitdump of its process could be used.";
		psym_suggest_runtime_flags(advice, object, PSYM_NEED_PERF_MAP);
		psym_suggest(
			advice,
			psym_advice_format(
				advice,
				"If the map is elsewhere, or has a container's pid in its name, copy it to DIR/perf-%d.map",
				object->identity.pid),
			"perfsym doctor --debug-dir DIR");
	}
}

static void find_image(void *context, struct psym_object *object)
{
	if (object->kind == PSYM_OBJECT_KERNEL)
		*(struct psym_object **)context = object;
}

static void suggest_kallsyms(struct psym_advice *advice)
{
	psym_suggest(advice, "Copy /proc/kallsyms as root, in the boot that was recorded",
		     "perfsym doctor --kallsyms FILE");
}

// kptr_restrict may have hidden the kernel from the recorder, from whoever copied a kallsyms, or
// from us.
static void advise_on_hidden_kernel(struct psym_advice *advice, const struct psym_session *session)
{
	struct psym_object *image = NULL;
	psym_machine_each_object(session->machine, find_image, &image);
	const struct psym_attempt *table =
		image ? find_attempt(image, PSYM_ROLE_KALLSYMS, PSYM_UNREADABLE) : NULL;
	if (!table || !image->identity.map_start) {
		advice->why = "The kernel hid its addresses from the user who recorded.";
		psym_suggest(advice, "Record as root, or first",
			     "sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1");
	} else if (strcmp(table->path, "/proc/kallsyms") == 0) {
		advice->why =
			"The recording is sound, but /proc/kallsyms hides its addresses from you.";
		psym_suggest(advice, "Read the recording as root", "sudo perfsym doctor --force");
	} else {
		advice->why = psym_advice_format(
			advice,
			"The recording is sound, but %s was copied by a user from whom the kernel hid its addresses.",
			psym_store_shown_path(session->store, table->path));
	}
	suggest_kallsyms(advice);
}

static void advise_on_uncertain_kernel(struct psym_advice *advice, const struct psym_object *object)
{
	if (object->kind == PSYM_OBJECT_KERNEL) {
		advice->why =
			"Nothing says where the kernel lay, so its names hold only without KASLR.";
		suggest_kallsyms(advice);
		return;
	}
	advice->why =
		object->kind == PSYM_OBJECT_MODULE ?
			"Another module, or another build of this one, may have lain at these addresses: modules changed during the recording, or before the kallsyms was copied." :
			"Only a kallsyms of another moment names this generated code, which comes and goes.";
	psym_suggest_recording(
		advice,
		"Have the recorder save the kernel's symbols, and change no module meanwhile",
		"--kcore COMMAND", NULL);
}

static void advise_on_kernel(struct psym_advice *advice, const struct psym_session *session,
			     const struct psym_object *object, enum psym_object_problem problem)
{
	switch (problem) {
	case PSYM_PROBLEM_NO_LINES:
		advice->why = "No vmlinux or module with debug data for this code was found.";
		psym_suggest_kernel_package(advice, session->header);
		return;
	case PSYM_PROBLEM_HIDDEN:
		advise_on_hidden_kernel(advice, session);
		return;
	case PSYM_PROBLEM_UNCERTAIN:
		advise_on_uncertain_kernel(advice, object);
		return;
	case PSYM_PROBLEM_UNVERIFIED:
		advice->why =
			"The file fits the recorded addresses, but no build id proves it right.";
		if (!session->header->kcore_dir)
			psym_suggest_recording(
				advice, "Have the recorder save the kernel's own symbols and code",
				"--kcore COMMAND", NULL);
		return;
	case PSYM_PROBLEM_NO_SYMBOL:
		advice->why = "The kernel's symbols that were found do not cover these addresses.";
		break;
	case PSYM_PROBLEM_FILE_DIFFERS:
		advice->why = "The symbols that were found are of another build or boot.";
		break;
	case PSYM_PROBLEM_FILE_DAMAGED:
		advice->why = "The file with its symbols cannot be read.";
		break;
	default:
		advice->why = "No kallsyms, vmlinux or module of the recorded kernel was found.";
	}
	// A distribution keeps its own modules below /lib/modules/RELEASE/kernel.
	bool out_of_tree = object->kind == PSYM_OBJECT_MODULE && !strstr(object->name, "/kernel/");
	if (out_of_tree)
		psym_suggest(advice, "If you have the build of the module that ran",
			     "perfsym buildid-cache --add MODULE.ko");
	suggest_kallsyms(advice);
	psym_suggest_archive(advice);
	if (!out_of_tree)
		psym_suggest_kernel_package(advice, session->header);
}

void psym_advise_object(struct psym_advice *advice, const struct psym_session *session,
			struct psym_object *object, enum psym_object_problem problem)
{
	psym_advice_begin(advice, session);
	bool is_jit = object->kind == PSYM_OBJECT_JIT;
	if (problem == PSYM_PROBLEM_NO_UNWIND_DATA) {
		psym_advise_stack_end(
			advice, session,
			is_jit ? PSYM_STACK_GENERATED_CODE : PSYM_STACK_NO_UNWIND_DATA, object);
	} else if (problem == PSYM_PROBLEM_NO_INLINES) {
		advice->why =
			"Some of its debug data is in .dwo, .dwp or dwz files that were not found.";
		psym_suggest(advice, "Name the folder that has them",
			     "perfsym doctor --debug-dir DIR");
	} else if (object->kind == PSYM_OBJECT_USER) {
		advise_on_file(advice, session, object, problem);
	} else if (is_jit) {
		advise_on_jit(advice, object, problem);
	} else if (object->kind == PSYM_OBJECT_BPF && problem != PSYM_PROBLEM_UNCERTAIN) {
		advice->why =
			"The kernel generated this code. Only a BPF program that was built with -g has lines, and only if the recorder had CAP_SYS_ADMIN.";
	} else {
		advise_on_kernel(advice, session, object, problem);
	}
	advice->problem = problem_text(problem);
}

static void advise_on_unmapped_user(struct psym_advice *advice, const struct psym_session *session,
				    bool only_callers)
{
	if (psym_advise_recording(advice, session, PSYM_RECORDING_MAPS_TIMED_OUT))
		return;
	if (session->stats.samples_without_maps) {
		advice->why =
			"The recording has no maps of the process. A recorder may find none when it attaches after the first thread has exited, or is told not to look.";
		psym_suggest_recording(advice, "Start the program under the recorder", "COMMAND",
				       "COMMAND");
	} else if (only_callers && may_have_false_callers(session)) {
		advice->why = "No recorded map holds these addresses, so they are no real callers.";
		suggest_true_callers(advice);
	} else if (psym_advise_recording(advice, session, PSYM_RECORDING_LOST_SAMPLES)) {
		advice->why =
			"No recorded map holds these addresses. Its record may be among the lost ones.";
	} else {
		advice->why =
			"No recorded map holds these addresses, as can be in the midst of exec, or after mremap() has moved code.";
	}
}

void psym_advise_unmapped(struct psym_advice *advice, const struct psym_session *session,
			  enum psym_unmapped where, bool only_callers)
{
	psym_advice_begin(advice, session);
	if (where == PSYM_UNMAPPED_USER) {
		advise_on_unmapped_user(advice, session, only_callers);
	} else if (where == PSYM_UNMAPPED_KERNEL) {
		advice->why =
			advice->own_recorder ?
				"No recorded map holds these kernel addresses: their module or generated code came and went too quickly to be noted." :
				"No recorded map holds these kernel addresses. perf lists modules only when it starts, so one that is loaded later has none.";
		psym_suggest(advice, "Copy /proc/kallsyms as root while the module is still loaded",
			     "perfsym doctor --kallsyms FILE");
		psym_suggest(advice, "Or load the module before you record", NULL);
	} else {
		advice->why =
			"These addresses are a guest's or the hypervisor's, whose maps the recording lacks.";
		psym_suggest(advice, "To profile a guest, record inside it", NULL);
	}
	advice->problem = problem_text(PSYM_PROBLEM_UNMAPPED);
}
