// The vdso is part of the kernel's image, and has no file. The kernel records no build id for it,
// so a recording without perf's table of ids has only its kernel's release to go by.
#include <stdio.h>
#include <sys/auxv.h>
#include <unistd.h>

#include "base/cursor.h"
#include "store/folder.h"
#include "store/search/search.h"

#define OWN_VDSO "[vdso] of the running kernel"

// Notes of the owner "Linux".
enum { NOTE_VERSION_CODE = 0, NOTE_BUILD_SALT = 0x100 };

#if UINTPTR_MAX == UINT64_MAX
typedef Elf64_Ehdr host_elf_header;
#else
typedef Elf32_Ehdr host_elf_header;
#endif

static struct psym_span own_image(void)
{
	// NOLINTNEXTLINE(performance-no-int-to-ptr): the auxiliary vector holds it as a number
	const host_elf_header *header = (const host_elf_header *)getauxval(AT_SYSINFO_EHDR);
	if (!header)
		return (struct psym_span){ 0 };
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;
	return (struct psym_span){ (const uint8_t *)header, size };
}

static struct psym_span linux_note(const struct psym_elf *elf, uint32_t wanted)
{
	struct psym_span notes = psym_elf_section_data(elf, psym_elf_section(elf, ".note"));
	for (struct psym_cursor cur = cursor_of(notes, elf->swap); cursor_left(&cur);) {
		uint32_t name_size = cursor_u32(&cur), size = cursor_u32(&cur);
		uint32_t type = cursor_u32(&cur);
		const char *name = span_string(cursor_span(&cur, (name_size + 3ULL) & ~3ULL), 0);
		struct psym_span content = cursor_span(&cur, (size + 3ULL) & ~3ULL);
		if (type == wanted && name && strcmp(name, "Linux") == 0)
			return content;
	}
	return (struct psym_span){ 0 };
}

static bool is_of_release(const struct psym_elf *elf, const char *release)
{
	// Distributions salt their builds with the release.
	const char *salt = span_string(linux_note(elf, NOTE_BUILD_SALT), 0);
	if (salt && *salt >= '0' && *salt <= '9')
		return strcmp(salt, release) == 0;
	struct psym_cursor cur = cursor_of(linux_note(elf, NOTE_VERSION_CODE), elf->swap);
	uint32_t code = cursor_u32(&cur);
	char version[16];
	int length = snprintf(version, sizeof(version), "%u.%u.%u", code >> 16 & 255,
			      code >> 8 & 255, code & 255);
	return !cur.failed && starts_with(release, version) &&
	       strspn(release, "0123456789.") == (size_t)length;
}

// A 64-bit kernel has a second vdso for 32-bit tasks, which it maps below 4 GiB.
static bool fits_map(const struct psym_search *search, const struct psym_elf *elf)
{
	const struct psym_identity *identity = search->identity;
	return psym_machine_runs(search->store->origin.machine, elf->machine) &&
	       (elf->word_size == 8) == (identity->map_start > UINT32_MAX) &&
	       elf->bytes.size <= identity->map_size;
}

static struct psym_judgement judge_by_release(struct psym_search *search,
					      const struct psym_elf *elf)
{
	(void)search;
	(void)elf;
	return (struct psym_judgement){ PSYM_UNVERIFIED,
					"no build id was recorded; the kernel's release matches" };
}

static bool search_own_process(struct psym_search *search)
{
	if (store_is_sealed(search->store))
		return false;
	struct psym_span image = own_image();
	CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
	if (image.size)
		psym_ignore_error(search->store->diag,
				  psym_elf_open_memory(OWN_VDSO, image, search->store->diag, &elf));
	if (!elf)
		return false;
	if (search->id.size ?
		    build_id_equal(&search->id, &elf->build_id) :
		    psym_host_is_this_boot(&search->store->origin) && fits_map(search, elf))
		return psym_search_offer(search, OWN_VDSO, take_ptr(elf), NULL);
	psym_search_note(search, OWN_VDSO, PSYM_ABSENT, "the recording is of another kernel");
	return false;
}

// Takes the cached vdso of the recorded release, unless there are several builds of that.
static bool search_cache_by_release(struct psym_search *search, const char *cache)
{
	AUTO_GLOB entries = { 0 };
	psym_search_glob(search, cache, "\\[vdso*\\]/*/vdso", &entries);
	CLEANUP(psym_elf_close_guard) struct psym_elf *match = NULL;
	for (size_t i = 0; i < entries.gl_pathc; i++) {
		CLEANUP(psym_elf_close_guard) struct psym_elf *elf = NULL;
		psym_ignore_error(search->store->diag,
				  psym_elf_open(entries.gl_pathv[i], search->store->diag, &elf));
		if (!elf || !fits_map(search, elf) ||
		    !is_of_release(elf, search->store->origin.os_release))
			continue;
		if (match) {
			psym_search_note(search, elf->path, PSYM_ABSENT,
					 "it is one of several builds of the recorded release");
			return false;
		}
		match = take_ptr(elf);
	}
	if (!match)
		return false;
	const char *path = match->path;
	return psym_search_offer(search, path, take_ptr(match), NULL);
}

bool psym_search_vdso(struct psym_search *search)
{
	if (search->id.size)
		return search_own_process(search);
	search->judge = judge_by_release;
	if (search_own_process(search))
		return true;
	vector_for_each(cache, &search->store->caches)
		if (search->store->origin.os_release && search_cache_by_release(search, *cache))
			return true;
	return false;
}
