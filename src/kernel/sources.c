// Judges the candidates that the store offers for each of the kernel's files.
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

static bool accept_kallsyms(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	if (!may_use(sources, candidate))
		return false;
	CLEANUP(psym_kallsyms_match_close_guard) struct psym_kallsyms_match *match = NULL;
	struct psym_error *err = psym_kallsyms_match_open(sources->facts, candidate, &match);
	if (err) {
		note_failure(sources, PSYM_ROLE_KALLSYMS, candidate, err);
		return false;
	}
	if (match->kallsyms->hidden) {
		// The image tells of this, once it is sure that nothing else names it.
		psym_search_log_add(sources->search_log, PSYM_ROLE_KALLSYMS, match->path,
				    match->verdict, match->detail);
		bool relevant = candidate->build_verified || match->source != PSYM_SOURCE_RUNNING;
		if (relevant && !sources->hidden_path)
			sources->hidden_path = take_ptr(match->path);
		return false;
	}
	note_verdict(sources, PSYM_ROLE_KALLSYMS, candidate, match->verdict, match->detail);
	if (verdict_is_usable(match->verdict))
		sources->match = take_ptr(match);
	return sources->match;
}

const struct psym_kallsyms_match *psym_sources_kallsyms(struct psym_kernel_sources *sources)
{
	if (once_begin(&sources->match_once)) {
		search(sources, PSYM_ROLE_KALLSYMS, accept_kallsyms);
		once_end(&sources->match_once);
	}
	return sources->match;
}

// NULL unless the candidate's kallsyms is of the recorded boot.
static struct psym_kallsyms_match *open_same_boot(struct psym_kernel_sources *sources,
						  const struct psym_kernel_candidate *candidate)
{
	struct psym_kallsyms_match *match = NULL;
	psym_ignore_error(psym_store_diag(sources->facts->store),
			  psym_kallsyms_match_open(sources->facts, candidate, &match));
	if (match && verdict_is_usable(match->verdict) && match->same)
		return match;
	psym_kallsyms_match_close(match);
	return NULL;
}

static bool accept_module_kallsyms(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	const struct psym_kallsyms_match *first = sources->match;
	// Reading /proc/kallsyms takes ten times as long as a copy.
	if (!may_use(sources, candidate) || !strcmp(candidate->path, first->path) ||
	    (first->complete && candidate->source == PSYM_SOURCE_RUNNING))
		return false;
	CLEANUP(psym_kallsyms_match_close_guard)
	struct psym_kallsyms_match *match = open_same_boot(sources, candidate);
	if (!match || !match->complete ||
	    (first->complete && match->kallsyms->modules.count <= first->kallsyms->modules.count))
		return false;
	note_verdict(sources, PSYM_ROLE_KALLSYMS, candidate, match->verdict, match->detail);
	sources->module_match = take_ptr(match);
	return true;
}

const struct psym_kallsyms_match *psym_sources_module_kallsyms(struct psym_kernel_sources *sources)
{
	const struct psym_kallsyms_match *first = psym_sources_kallsyms(sources);
	if (once_begin(&sources->module_match_once)) {
		// The cache keeps the first kallsyms that it was ever given, and one that was saved
		// with kcore may be older than a late module.
		if (first && first->source == PSYM_SOURCE_CACHE && sources->facts->modules.count &&
		    (!first->complete || first->module_list.modules.count))
			search(sources, PSYM_ROLE_KALLSYMS, accept_module_kallsyms);
		once_end(&sources->module_match_once);
	}
	return sources->module_match ? sources->module_match : first;
}

static bool accept_running_kallsyms(void *context, const struct psym_kernel_candidate *candidate)
{
	struct psym_kernel_sources *sources = context;
	if (!may_use(sources, candidate) || candidate->source != PSYM_SOURCE_RUNNING)
		return false;
	CLEANUP(psym_kallsyms_match_close_guard) struct psym_kallsyms_match *match = NULL;
	psym_ignore_error(psym_store_diag(sources->facts->store),
			  psym_kallsyms_match_open(sources->facts, candidate, &match));
	if (!match || !verdict_is_usable(match->verdict))
		return false;
	note_verdict(sources, PSYM_ROLE_KALLSYMS, candidate, match->verdict, match->detail);
	if (!vector_reserve(&sources->running, 1)) {
		psym_note_out_of_memory(psym_store_diag(sources->facts->store));
		return false;
	}
	sources->running.data[sources->running.count++] = take_ptr(match);
	return true;
}

const struct psym_kallsyms_match *psym_sources_running_kallsyms(struct psym_kernel_sources *sources,
								bool anew)
{
	pthread_mutex_lock(&sources->running_lock);
	size_t index = anew ? sources->running.count : 0;
	if (index == sources->running.count)
		search(sources, PSYM_ROLE_KALLSYMS, accept_running_kallsyms);
	const struct psym_kallsyms_match *match =
		index < sources->running.count ? sources->running.data[index] : NULL;
	pthread_mutex_unlock(&sources->running_lock);
	return match;
}

// The slide by the recording's reference symbol, or else by a symbol that kallsyms has too.
static bool find_slide(const struct psym_kernel_facts *facts,
		       const struct psym_kallsyms_match *match, const struct psym_elf *elf,
		       uint64_t *ret)
{
	uint64_t linked, addr;
	if (facts->reference && psym_elf_symbol_value(elf, facts->reference, &linked)) {
		*ret = facts->reference_addr - linked;
		return true;
	}
	static const char *const names[] = { "_stext", "_text" };
	for (size_t i = 0; match && i < ARRAY_SIZE(names); i++) {
		if (psym_elf_symbol_value(elf, names[i], &linked) &&
		    psym_kallsyms_address(match->kallsyms, &match->kallsyms->image, names[i],
					  &addr)) {
			*ret = addr + match->slide - linked;
			return true;
		}
	}
	return false;
}

// Two builds hardly ever have code of the same size.
static bool differs_from(const struct psym_kallsyms_match *match,
			 const struct psym_vmlinux *vmlinux)
{
	static const char *const names[] = { "_etext", "_einittext" };
	struct psym_kallsyms *kallsyms = match->kallsyms;
	for (size_t i = 0; i < ARRAY_SIZE(names); i++) {
		uint64_t linked, addr;
		if (psym_elf_symbol_value(vmlinux->elf, names[i], &linked) &&
		    !psym_kallsyms_has(kallsyms, &kallsyms->image,
				       linked + vmlinux->slide - match->slide, names[i]) &&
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
	const struct psym_kallsyms_match *match = psym_sources_kallsyms(sources);
	bool named = candidate->source == PSYM_SOURCE_NAMED;
	vmlinux->overrules_kallsyms = named && match && match->source > PSYM_SOURCE_RECORDING;
	if (!find_slide(facts, match, vmlinux->elf, &vmlinux->slide)) {
		if (facts->reference)
			return "it lacks the symbol that the recording gives the address of";
		if (!named)
			return "nothing says where the kernel lay";
		vmlinux->slide_is_guessed = facts->kind != PSYM_KERNEL_DESCRIBED;
	}
	if (verified && (!match || match->verdict == PSYM_VERIFIED))
		return NULL;
	if (!verified && vmlinux->slide % 4096)
		return "it is of another build: its start is not a whole number of pages away";
	if (!match || !differs_from(match, vmlinux))
		return NULL;
	if (!verified)
		return "it is not the build that kallsyms describes";
	psym_warn(psym_store_diag(facts->store), "%s is not of the recorded build", match->path);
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
	const struct psym_kallsyms_match *match = psym_sources_kallsyms(sources);
	if (!match || strcmp(match->path, candidate->kallsyms) != 0)
		match = sources->kcore_match = open_same_boot(sources, candidate);
	if (!match || !match->same) {
		note_verdict(sources, PSYM_ROLE_KCORE, candidate, PSYM_CONTRADICTED,
			     "it is not of the recorded boot");
		return false;
	}
	note_verdict(sources, PSYM_ROLE_KCORE, candidate, match->verdict, NULL);
	sources->kcore = take_ptr(kcore);
	return true;
}

const struct psym_kcore *psym_sources_kcore(struct psym_kernel_sources *sources,
					    const struct psym_kallsyms_match **ret_match)
{
	if (once_begin(&sources->kcore_once)) {
		search(sources, PSYM_ROLE_KCORE, accept_kcore);
		once_end(&sources->kcore_once);
	}
	if (sources->kcore)
		*ret_match = sources->kcore_match ? sources->kcore_match : sources->match;
	return sources->kcore;
}

bool psym_sources_read_code(struct psym_kernel_sources *sources, uint64_t addr, uint64_t size,
			    struct psym_code *ret)
{
	const struct psym_kallsyms_match *match;
	const struct psym_kcore *kcore = psym_sources_kcore(sources, &match);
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

void psym_sources_init(struct psym_kernel_sources *sources, const struct psym_kernel_facts *facts,
		       struct psym_search_log *search_log)
{
	*sources = (struct psym_kernel_sources){ .facts = facts,
						 .search_log = search_log,
						 .running_lock = PTHREAD_MUTEX_INITIALIZER,
						 .code_lock = PTHREAD_MUTEX_INITIALIZER };
}

void psym_sources_free(struct psym_kernel_sources *sources)
{
	psym_kallsyms_match_close(sources->match);
	psym_kallsyms_match_close(sources->module_match);
	vector_for_each(match, &sources->running)
		psym_kallsyms_match_close(*match);
	vector_free(&sources->running);
	psym_kallsyms_match_close(sources->kcore_match);
	if (sources->vmlinux.elf)
		psym_elf_close(sources->vmlinux.elf);
	psym_kcore_close(sources->kcore);
	free(sources->hidden_path);
	psym_arena_free(&sources->code);
}
