// Compares a kallsyms with the recorded image and modules, and places each module's part.
#include "kernel/kallsyms_match.h"

enum {
	PAGE = 4096, // kernels and modules move by multiples of this
	MAX_LEAD = 32, // of padding and patch sites before a module's first symbol
};

enum placement { IN_PLACE, MOVED, AMBIGUOUS };

static struct psym_kallsyms_part *code_of(const struct psym_kallsyms_match *match,
					  const struct psym_module_map *map)
{
	struct psym_kallsyms_part *part = psym_kallsyms_module(match->kallsyms, map->name);
	return part && part->first && !part->generated ? part : NULL;
}

static enum placement placement_of(const struct psym_kallsyms_match *match,
				   const struct psym_module_map *map,
				   const struct psym_kallsyms_part *part)
{
	// On s390 the map starts at .text, which is past the address in the module list.
	const struct psym_listed_module *listed =
		psym_module_list_find(&match->module_list, map->name);
	if (part->first < map->start || part->first >= map->end)
		return MOVED;
	if (part->first - map->start < PAGE || (listed && listed->start == map->start))
		return IN_PLACE;
	if (listed || part->last >= map->end)
		return MOVED;
	// Either its code starts with pages of stubs that have no symbols, or it has moved by a few
	// pages. A move would keep its symbols' place in a page, and would push later modules
	// along.
	return match->source <= PSYM_SOURCE_RECORDING ||
			       (part->first - map->start) % PAGE >= MAX_LEAD ||
			       map->start < match->highest_in_place ?
		       IN_PLACE :
		       AMBIGUOUS;
}

// How far a module has moved since another boot.
static bool infer_shift(const struct psym_kallsyms_match *match, const struct psym_module_map *map,
			const struct psym_kallsyms_part *part, uint64_t *ret)
{
	const struct psym_listed_module *listed =
		psym_module_list_find(&match->module_list, map->name);
	uint64_t lead = (part->first - map->start) % PAGE;
	if (listed && map->start % PAGE == 0)
		lead = part->first - listed->start;
	else if (lead >= MAX_LEAD)
		return false;
	*ret = map->start + lead - part->first;
	uint64_t size = map->end - map->start;
	return lead < size && part->last - part->first < size - lead;
}

struct psym_kallsyms_part *psym_kallsyms_match_place_module(const struct psym_kallsyms_match *match,
							    const struct psym_module_map *map,
							    uint64_t *ret_shift)
{
	struct psym_kallsyms_part *part = code_of(match, map);
	if (!part)
		return NULL;
	enum placement placement = placement_of(match, map, part);
	*ret_shift = 0;
	if (match->same)
		return placement == IN_PLACE ? part : NULL;
	if (placement == IN_PLACE && part->first - map->start < PAGE)
		return part;
	return infer_shift(match, map, part, ret_shift) ? part : NULL;
}

// perf ends a map early where the next module starts, and old versions end every map there.
static bool has_true_size(const struct psym_kernel_facts *facts, const struct psym_module_map *map)
{
	vector_for_each(other, &facts->modules)
		if (other->start == map->end)
			return false;
	return map->end != facts->start && map->end - map->start <= UINT32_MAX;
}

bool psym_kallsyms_match_has_other_size(const struct psym_kallsyms_match *match,
					const struct psym_kernel_facts *facts,
					const struct psym_module_map *map,
					struct psym_kallsyms_part *part)
{
	uint64_t size = map->end - map->start;
	if (part->last - part->first >= size)
		return true;
	if (!has_true_size(facts, map))
		return false;
	// On s390 the map leaves out the tables before .text.
	bool whole = !facts->arch || facts->arch->machine != EM_S390;
	const struct psym_listed_module *listed =
		psym_module_list_find(&match->module_list, map->name);
	if (listed && whole)
		return listed->size != size;
	return psym_kallsyms_count_pages(match->kallsyms, part) >
	       (map->start % PAGE + size + PAGE - 1) / PAGE;
}

bool psym_kallsyms_match_shows_successor(const struct psym_kallsyms_match *match,
					 const struct psym_module_map *map, uint64_t end)
{
	// A cached one in which modules have moved is most likely of another boot.
	if (match->slide || (!match->same && match->source == PSYM_SOURCE_CACHE))
		return false;
	vector_for_each(part, &match->kallsyms->modules)
		if (!part->generated && part->first < end && part->last >= map->start &&
		    strcmp(part->name, map->name) != 0)
			return true;
	return false;
}

// Returns how many of the recorded modules are in their place.
static size_t compare_modules(struct psym_kallsyms_match *match,
			      const struct psym_kernel_facts *facts)
{
	size_t in_place = 0;
	match->same = !match->slide;
	vector_for_each(map, &facts->modules) {
		const struct psym_kallsyms_part *part = code_of(match, map);
		if (part && part->first - map->start < PAGE)
			match->highest_in_place = max_u64(match->highest_in_place, map->start);
	}
	vector_for_each(map, &facts->modules) {
		const struct psym_kallsyms_part *part = code_of(match, map);
		enum placement placement = part ? placement_of(match, map, part) : AMBIGUOUS;
		in_place += placement == IN_PLACE;
		match->same &= placement != MOVED;
	}
	match->complete = match->same && in_place == facts->modules.count;
	return in_place;
}

// Without KASLR all builds start at one address, so it takes more to tell them apart. perf ends the
// image's map at _edata or _etext; on powerpc, and in old versions, at the first module.
static bool has_recorded_end(const struct psym_kallsyms_match *match,
			     const struct psym_kernel_facts *facts)
{
	struct psym_kallsyms *kallsyms = match->kallsyms;
	if (psym_kallsyms_has(kallsyms, &kallsyms->image, facts->end, "_edata") ||
	    psym_kallsyms_has(kallsyms, &kallsyms->image, facts->end, "_etext"))
		return true;
	// The store has compared the running kernel's release.
	if (match->source == PSYM_SOURCE_RUNNING && facts->version)
		return true;
	return facts->end > kallsyms->image.last && facts->modules.count;
}

// Why the file cannot be used, or NULL.
static const char *objection(struct psym_kallsyms_match *match,
			     const struct psym_kernel_facts *facts, bool build_verified)
{
	struct psym_kallsyms *kallsyms = match->kallsyms;
	uint64_t addr;
	bool anchored = facts->reference &&
			psym_kallsyms_address(kallsyms, &kallsyms->image, facts->reference, &addr);
	match->slide = anchored ? facts->reference_addr - addr : 0;
	// Some recorders name no symbol, but start the map at one.
	anchored |= psym_kallsyms_has(kallsyms, &kallsyms->image, facts->start, "_text") ||
		    psym_kallsyms_has(kallsyms, &kallsyms->image, facts->start, "_stext");
	size_t modules_in_place = compare_modules(match, facts);

	if (match->slide % PAGE && !build_verified)
		return "it is of another build: its start is not a whole number of pages away";
	if (match->current || match->source == PSYM_SOURCE_NAMED)
		return NULL;
	if (!build_verified)
		return anchored && match->complete && has_recorded_end(match, facts) ?
			       NULL :
			       "no build id was recorded, and its addresses are not the recorded ones";
	if (anchored || (match->same && modules_in_place) ||
	    (match->same && match->source == PSYM_SOURCE_RUNNING && facts->may_be_this_boot))
		return NULL;
	return "the recording does not say where the kernel lay, and this may be of another boot";
}

static void judge(struct psym_kallsyms_match *match, const struct psym_kernel_facts *facts,
		  bool build_verified)
{
	const struct psym_kallsyms *kallsyms = match->kallsyms;
	if (kallsyms->hidden || (!kallsyms->image.first && !kallsyms->modules.count)) {
		match->verdict = PSYM_UNREADABLE;
		match->detail = kallsyms->hidden ? "its addresses are hidden" : "it has no symbols";
		return;
	}
	match->detail = objection(match, facts, build_verified);
	if (match->detail) {
		match->verdict = PSYM_CONTRADICTED;
		return;
	}
	match->verdict = build_verified ? PSYM_VERIFIED : PSYM_UNVERIFIED;
	if (!match->same)
		match->detail = match->slide ? "it is of another boot" :
					       "some modules lie elsewhere in it";
	else if (!build_verified)
		match->detail = "no build id vouches for it";
}

static struct psym_error *open_files(const struct psym_kernel_facts *facts,
				     const struct psym_kernel_candidate *candidate,
				     struct psym_kallsyms_match **ret)
{
	CLEANUP(psym_kallsyms_match_close_guard)
	struct psym_kallsyms_match *match = calloc(1, sizeof(*match));
	if (!match)
		return psym_out_of_memory();
	match->path = strdup(candidate->kallsyms);
	if (!match->path)
		return psym_out_of_memory();
	match->source = candidate->source;
	match->current = candidate->source == PSYM_SOURCE_RECORDING ||
			 facts->kind != PSYM_KERNEL_RECORDED;
	struct psym_error *err = psym_kallsyms_open(
		match->path, facts->arch && facts->arch->thumb_bit, &match->kallsyms);
	if (err)
		return err;
	match->kallsyms->diag = psym_store_diag(facts->store);
	// The list only sharpens what the symbols tell.
	if (candidate->module_list)
		psym_ignore_error(psym_store_diag(facts->store),
				  psym_module_list_load(candidate->module_list,
							&match->module_list));
	*ret = take_ptr(match);
	return NULL;
}

struct psym_error *psym_kallsyms_match_open(const struct psym_kernel_facts *facts,
					    const struct psym_kernel_candidate *candidate,
					    struct psym_kallsyms_match **ret)
{
	struct psym_error *err = open_files(facts, candidate, ret);
	if (!err)
		judge(*ret, facts, candidate->build_verified);
	return err;
}

struct psym_error *psym_kallsyms_match_open_module(const struct psym_kernel_facts *facts,
						   const struct psym_kernel_candidate *candidate,
						   struct psym_kallsyms_match **ret)
{
	struct psym_error *err = open_files(facts, candidate, ret);
	if (!err)
		(*ret)->verdict = PSYM_VERIFIED;
	return err;
}

void psym_kallsyms_match_close(struct psym_kallsyms_match *match)
{
	if (!match)
		return;
	psym_kallsyms_close(match->kallsyms);
	psym_module_list_free(&match->module_list);
	free(match->path);
	free(match);
}

uint64_t psym_kallsyms_match_code_end(const struct psym_kallsyms_match *match,
				      struct psym_kallsyms_part *module)
{
	// Another module's code can start on the very next page. Most end with their exit function,
	// which is too short and too rarely run to be worth the risk.
	if (psym_kallsyms_has(match->kallsyms, module, module->last, "cleanup_module"))
		return add_saturated(module->last | (PAGE - 1), 1);
	return page_bound(module->last);
}
