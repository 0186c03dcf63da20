#include "kernel/sources.h"

#include "symbols/elf_symbols.h"

// The most that one request takes from kcore.
#define CODE_LIMIT ((uint64_t)16 << 20)

static void note_failure(struct psym_kernel_sources *sources, enum psym_role role,
			 const struct psym_kernel_candidate *candidate, struct psym_error *err)
{
	psym_search_log_add(sources->search_log, role, candidate->path, PSYM_UNREADABLE,
			    err->message);
	if (candidate->source <= PSYM_SOURCE_RECORDING)
		psym_warn_error(psym_store_diag(sources->facts->store), err);
	else
		psym_ignore_error(psym_store_diag(sources->facts->store), err);
}

static void note_verdict(struct psym_kernel_sources *sources, enum psym_role role,
			 const struct psym_kernel_candidate *candidate, enum psym_verdict verdict,
			 const char *detail)
{
	psym_search_log_add(sources->search_log, role, candidate->path, verdict, detail);
	if (!verdict_is_usable(verdict) && candidate->source == PSYM_SOURCE_NAMED)
		psym_warn(psym_store_diag(sources->facts->store), "%s is not used: %s",
			  candidate->path, detail);
}

static bool may_use(const struct psym_kernel_sources *sources,
		    const struct psym_kernel_candidate *candidate)
{
	return candidate->kallsyms && (sources->facts->kind != PSYM_KERNEL_DESCRIBED ||
				       candidate->source == PSYM_SOURCE_NAMED);
}

static void search(struct psym_kernel_sources *sources, enum psym_role role,
		   bool (*accept)(void *context, const struct psym_kernel_candidate *))
{
	psym_store_kernel_files(sources->facts->store, sources->search_log, role,
				&sources->facts->build_id, accept, sources);
}

static bool accept_boot(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	if (!may_use(sources, candidate))
		return false;
	CLEANUP(psym_kallsyms_match_close_guard) struct psym_kallsyms_match *boot = NULL;
	struct psym_error *err = psym_kallsyms_match_open(sources->facts, candidate, &boot);
	if (err) {
		note_failure(sources, PSYM_ROLE_KALLSYMS, candidate, err);
		return false;
	}
	if (boot->kallsyms->hidden) {
		// The image tells of this, once it is sure that nothing else names it.
		psym_search_log_add(sources->search_log, PSYM_ROLE_KALLSYMS, boot->path,
				    boot->verdict, boot->detail);
		bool relevant = candidate->build_verified || boot->source != PSYM_SOURCE_RUNNING;
		if (relevant && !sources->hidden_path)
			sources->hidden_path = take_ptr(boot->path);
		return false;
	}
	note_verdict(sources, PSYM_ROLE_KALLSYMS, candidate, boot->verdict, boot->detail);
	if (verdict_is_usable(boot->verdict))
		sources->boot = take_ptr(boot);
	return sources->boot;
}

const struct psym_kallsyms_match *psym_sources_boot(struct psym_kernel_sources *sources)
{
	if (once_begin(&sources->boot_once)) {
		search(sources, PSYM_ROLE_KALLSYMS, accept_boot);
		once_end(&sources->boot_once);
	}
	return sources->boot;
}

// NULL unless the candidate's kallsyms is of the recorded boot.
static struct psym_kallsyms_match *open_same_boot(struct psym_kernel_sources *sources,
						  const struct psym_kernel_candidate *candidate)
{
	struct psym_kallsyms_match *boot = NULL;
	psym_ignore_error(psym_store_diag(sources->facts->store),
			  psym_kallsyms_match_open(sources->facts, candidate, &boot));
	if (boot && verdict_is_usable(boot->verdict) && boot->same)
		return boot;
	psym_kallsyms_match_close(boot);
	return NULL;
}

static bool accept_module_boot(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	const struct psym_kallsyms_match *first = sources->boot;
	// Reading /proc/kallsyms takes ten times as long as a copy.
	if (!may_use(sources, candidate) || !strcmp(candidate->path, first->path) ||
	    (first->complete && candidate->source == PSYM_SOURCE_RUNNING))
		return false;
	CLEANUP(psym_kallsyms_match_close_guard)
	struct psym_kallsyms_match *boot = open_same_boot(sources, candidate);
	if (!boot || !boot->complete ||
	    (first->complete && boot->kallsyms->modules.count <= first->kallsyms->modules.count))
		return false;
	note_verdict(sources, PSYM_ROLE_KALLSYMS, candidate, boot->verdict, boot->detail);
	sources->module_boot = take_ptr(boot);
	return true;
}

const struct psym_kallsyms_match *psym_sources_module_boot(struct psym_kernel_sources *sources)
{
	const struct psym_kallsyms_match *first = psym_sources_boot(sources);
	if (once_begin(&sources->module_boot_once)) {
		// The cache keeps the first kallsyms that it was ever given, and one that was saved
		// with kcore may be older than a late module.
		if (first && first->source == PSYM_SOURCE_CACHE && sources->facts->modules.count &&
		    (!first->complete || first->module_list.modules.count))
			search(sources, PSYM_ROLE_KALLSYMS, accept_module_boot);
		once_end(&sources->module_boot_once);
	}
	return sources->module_boot ? sources->module_boot : first;
}

static bool accept_running_boot(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	if (!may_use(sources, candidate) || candidate->source != PSYM_SOURCE_RUNNING)
		return false;
	CLEANUP(psym_kallsyms_match_close_guard) struct psym_kallsyms_match *boot = NULL;
	psym_ignore_error(psym_store_diag(sources->facts->store),
			  psym_kallsyms_match_open(sources->facts, candidate, &boot));
	if (!boot || !verdict_is_usable(boot->verdict))
		return false;
	note_verdict(sources, PSYM_ROLE_KALLSYMS, candidate, boot->verdict, boot->detail);
	sources->running_boot = take_ptr(boot);
	return true;
}

const struct psym_kallsyms_match *psym_sources_running_boot(struct psym_kernel_sources *sources)
{
	if (once_begin(&sources->running_once)) {
		search(sources, PSYM_ROLE_KALLSYMS, accept_running_boot);
		once_end(&sources->running_once);
	}
	return sources->running_boot;
}

// The slide by the recording's reference symbol, or else by a symbol that kallsyms has too.
static bool find_slide(const struct psym_kernel_facts *facts,
		       const struct psym_kallsyms_match *boot, const struct psym_elf *elf,
		       uint64_t *ret)
{
	uint64_t linked, addr;
	if (facts->reference && psym_elf_symbol_value(elf, facts->reference, &linked)) {
		*ret = facts->reference_addr - linked;
		return true;
	}
	static const char *const names[] = { "_stext", "_text" };
	for (size_t i = 0; boot && i < ARRAY_SIZE(names); i++) {
		if (psym_elf_symbol_value(elf, names[i], &linked) &&
		    psym_kallsyms_address(boot->kallsyms, &boot->kallsyms->image, names[i],
					  &addr)) {
			*ret = addr + boot->slide - linked;
			return true;
		}
	}
	return false;
}

// Two builds hardly ever have code of the same size.
static bool differs_from(const struct psym_kallsyms_match *boot, const struct psym_vmlinux *vmlinux)
{
	static const char *const names[] = { "_etext", "_einittext" };
	struct psym_kallsyms *kallsyms = boot->kallsyms;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t linked, addr;
		if (psym_elf_symbol_value(vmlinux->elf, names[i], &linked) &&
		    !psym_kallsyms_has(kallsyms, &kallsyms->image,
				       linked + vmlinux->slide - boot->slide, names[i]) &&
		    psym_kallsyms_address(kallsyms, &kallsyms->image, names[i], &addr))
			return true;
	}
	return false;
}

// Why the file cannot be used, or NULL.
static const char *place_vmlinux(struct psym_kernel_sources *sources,
				 const struct psym_kernel_candidate *candidate, bool verified,
				 struct psym_vmlinux *vmlinux)
{
	const struct psym_kernel_facts *facts = sources->facts;
	const struct psym_kallsyms_match *boot = psym_sources_boot(sources);
	bool named = candidate->source == PSYM_SOURCE_NAMED;
	vmlinux->overrules_kallsyms = named && boot && boot->source > PSYM_SOURCE_RECORDING;
	if (!find_slide(facts, boot, vmlinux->elf, &vmlinux->slide)) {
		if (facts->reference)
			return "it lacks the symbol that the recording gives the address of";
		if (!named)
			return "nothing says where the kernel lay";
		vmlinux->slide_is_guessed = facts->kind != PSYM_KERNEL_DESCRIBED;
	}
	if (verified && (!boot || boot->verdict == PSYM_VERIFIED))
		return NULL;
	if (!verified && vmlinux->slide % 4096)
		return "it is of another build: its start is not a whole number of pages away";
	if (!boot || !differs_from(boot, vmlinux))
		return NULL;
	if (!verified)
		return "it is not the build that kallsyms describes";
	psym_warn(psym_store_diag(facts->store), "%s is not of the recorded build", boot->path);
	vmlinux->overrules_kallsyms = true;
	return NULL;
}

static bool accept_vmlinux(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	const struct psym_kernel_facts *facts = sources->facts;
	struct psym_vmlinux vmlinux = { 0 };
	struct psym_error *err =
		psym_elf_open(candidate->path, psym_store_diag(facts->store), &vmlinux.elf);
	if (err) {
		note_failure(sources, PSYM_ROLE_BINARY, candidate, err);
		return false;
	}
	bool verified = candidate->build_verified && facts->kind != PSYM_KERNEL_DESCRIBED;
	const char *objection = place_vmlinux(sources, candidate, verified, &vmlinux);
	if (objection) {
		note_verdict(sources, PSYM_ROLE_BINARY, candidate, PSYM_CONTRADICTED, objection);
		psym_elf_close(vmlinux.elf);
		return false;
	}
	note_verdict(sources, PSYM_ROLE_BINARY, candidate,
		     verified && !vmlinux.slide_is_guessed ? PSYM_VERIFIED : PSYM_UNVERIFIED, NULL);
	if (vmlinux.slide_is_guessed)
		psym_warn(psym_store_diag(facts->store),
			  "%s: nothing says where the kernel lay, so its names hold only without "
			  "KASLR; name a kallsyms of the same boot with --kallsyms",
			  candidate->path);
	sources->vmlinux = vmlinux;
	return true;
}

const struct psym_vmlinux *psym_sources_vmlinux(struct psym_kernel_sources *sources)
{
	if (once_begin(&sources->vmlinux_once)) {
		search(sources, PSYM_ROLE_BINARY, accept_vmlinux);
		once_end(&sources->vmlinux_once);
	}
	return sources->vmlinux.elf ? &sources->vmlinux : NULL;
}

static bool accept_kcore(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	if (!may_use(sources, candidate))
		return false;
	CLEANUP(psym_kcore_close_guard) struct psym_kcore *kcore = NULL;
	struct psym_error *err = psym_kcore_open(candidate->path, &kcore);
	if (err) {
		note_failure(sources, PSYM_ROLE_KCORE, candidate, err);
		return false;
	}
	const struct psym_kallsyms_match *boot = psym_sources_boot(sources);
	if (!boot || strcmp(boot->path, candidate->kallsyms) != 0)
		boot = sources->kcore_boot = open_same_boot(sources, candidate);
	if (!boot || !boot->same) {
		note_verdict(sources, PSYM_ROLE_KCORE, candidate, PSYM_CONTRADICTED,
			     "it is not of the recorded boot");
		return false;
	}
	note_verdict(sources, PSYM_ROLE_KCORE, candidate, boot->verdict, NULL);
	sources->kcore = take_ptr(kcore);
	return true;
}

const struct psym_kcore *psym_sources_kcore(struct psym_kernel_sources *sources,
					    const struct psym_kallsyms_match **ret_boot)
{
	if (once_begin(&sources->kcore_once)) {
		search(sources, PSYM_ROLE_KCORE, accept_kcore);
		once_end(&sources->kcore_once);
	}
	if (sources->kcore)
		*ret_boot = sources->kcore_boot ? sources->kcore_boot : sources->boot;
	return sources->kcore;
}

bool psym_sources_read_code(struct psym_kernel_sources *sources, uint64_t addr, uint64_t size,
			    struct psym_code *ret)
{
	const struct psym_kallsyms_match *boot;
	const struct psym_kcore *kcore = psym_sources_kcore(sources, &boot);
	size = kcore ? min_u64(min_u64(size, CODE_LIMIT), psym_kcore_available(kcore, addr)) : 0;
	if (!size)
		return false;
	pthread_mutex_lock(&sources->code_lock);
	uint8_t *bytes = psym_arena_alloc(&sources->code, size);
	pthread_mutex_unlock(&sources->code_lock);
	struct psym_error *err = bytes ? psym_kcore_read(kcore, addr, bytes, size) :
					 psym_out_of_memory();
	if (err) {
		psym_warn_error(psym_store_diag(sources->facts->store), err);
		return false;
	}
	*ret = (struct psym_code){
		.bytes = { bytes, size },
		.listed_addr = addr,
		.machine = kcore->machine,
		.word_size = kcore->word_size,
		.big_endian = kcore->big_endian,
		.kcore_path = kcore->path,
	};
	return true;
}

void psym_sources_patch_code(struct psym_kernel_sources *sources, struct psym_code *code)
{
	struct psym_code ran;
	if (psym_sources_read_code(sources, code->listed_addr, code->bytes.size, &ran) &&
	    ran.bytes.size == code->bytes.size) {
		code->bytes = ran.bytes;
		code->kcore_path = ran.kcore_path;
	}
}

enum psym_name_status psym_sources_failure(struct psym_search_log *search_log, enum psym_role role)
{
	switch (psym_search_log_verdict(search_log, role)) {
	case PSYM_ABSENT:
		return PSYM_UNNAMED_FILE_MISSING;
	case PSYM_UNREADABLE:
		return PSYM_UNNAMED_FILE_DAMAGED;
	case PSYM_CONTRADICTED:
		return PSYM_UNNAMED_FILE_DIFFERS;
	default:
		return PSYM_UNNAMED_NO_SYMBOL;
	}
}

void psym_sources_free(struct psym_kernel_sources *sources)
{
	psym_kallsyms_match_close(sources->boot);
	psym_kallsyms_match_close(sources->module_boot);
	psym_kallsyms_match_close(sources->running_boot);
	psym_kallsyms_match_close(sources->kcore_boot);
	if (sources->vmlinux.elf)
		psym_elf_close(sources->vmlinux.elf);
	psym_kcore_close(sources->kcore);
	free(sources->hidden_path);
	psym_arena_free(&sources->code);
}
