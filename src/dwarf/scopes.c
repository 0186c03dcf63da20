// Finds a function's name through its origins, and the scopes that enclose it.
#include "dwarf/scopes.h"

#include "dwarf/unit.h"

enum { MAX_QUALIFIED_NAME = 1 << 20 };

// An entry has no link to its parent, so a unit whose names need their scopes is walked once.
struct dw_scopes {
	struct dw_range_map map; // from an offset to the innermost scope that it is inside
	VECTOR(uint64_t) offsets;
};

struct open_scope {
	size_t depth;
	uint32_t index;
};

static bool is_scope(const struct dw_abbrev *abbrev)
{
	switch (abbrev->tag) {
	case DW_TAG_namespace:
	case DW_TAG_module:
	case DW_TAG_class_type:
	case DW_TAG_structure_type:
	case DW_TAG_union_type:
	case DW_TAG_enumeration_type:
	case DW_TAG_subprogram:
		return abbrev->has_children;
	default:
		return false;
	}
}

// Only the offsets of scopes and functions are ever looked up, so only they need steps.
static bool read_scopes(struct dw_scopes *scopes, struct dw_unit *unit)
{
	AUTO_VECTOR(struct open_scope) open = { 0 };
	uint32_t current = DW_NO_VALUE;
	for (struct dw_walk walk = walk_from(unit, unit->root_offset); walk_next(&walk);) {
		walk_enter(&walk);
		while (open.count && vector_last(&open)->depth >= walk.depth)
			open.count--;
		bool opens = is_scope(walk.abbrev);
		if (!opens && walk.abbrev->tag != DW_TAG_subprogram)
			continue;
		uint32_t parent = open.count ? vector_last(&open)->index : DW_NO_VALUE;
		if (parent != current &&
		    !vector_push(&scopes->map.steps, (struct dw_step){ walk.offset, parent }))
			return false;
		current = parent;
		struct open_scope scope = { walk.depth, (uint32_t)scopes->offsets.count };
		if (opens &&
		    !(vector_push(&open, scope) && vector_push(&scopes->offsets, walk.offset)))
			return false;
	}
	return true;
}

void psym_dw_scopes_free(struct dw_scopes *scopes)
{
	if (!scopes)
		return;
	vector_free(&scopes->map.steps);
	vector_free(&scopes->offsets);
	free(scopes);
}

// Replaces `die` with the scope that it is in. False at the top.
static bool go_to_scope(struct dw_die *die)
{
	struct dw_unit *unit = die->unit;
	if (once_begin(&unit->scopes_once)) {
		unit->scopes = calloc(1, sizeof(*unit->scopes));
		if (unit->scopes && !read_scopes(unit->scopes, unit))
			psym_dw_scopes_free(take_ptr(unit->scopes));
		check_memory(unit->file, unit->scopes);
		once_end(&unit->scopes_once);
	}
	uint32_t scope = unit->scopes ? range_map_find(&unit->scopes->map, die->offset) :
					DW_NO_VALUE;
	return scope != DW_NO_VALUE &&
	       psym_dw_die_read(unit, unit->scopes->offsets.data[scope], die);
}

struct names {
	const char *plain, *linkage;
};

// Follows `die` to its declaration, whose place gives its scopes, and counts the steps. With
// `until_linkage` it stops at a linkage name.
static struct names find_names(struct dw_die *die, bool until_linkage, int *steps)
{
	struct names names = { 0 };
	for (; *steps < DW_MAX_NAME_STEPS; ++*steps) {
		if (until_linkage && (names.linkage = die_string(die, SLOT_LINKAGE_NAME)))
			return names;
		if (!names.plain)
			names.plain = die_string(die, SLOT_NAME);
		if (!psym_dw_die_follow(die))
			return names;
	}
	psym_dw_damaged(die->unit->file, "circular references", die->offset);
	return names;
}

// As the demangler writes them, apart from the numbers that DWARF lacks.
static const char *name_of_unnamed(const struct dw_die *scope, const char *member)
{
	if (scope->abbrev->tag == DW_TAG_namespace)
		return "(anonymous namespace)";
	return starts_with(member, "operator()") ? "{lambda}" : "{unnamed type}";
}

static const char *qualify(struct dw_die *die, const char *name, int steps)
{
	struct psym_dwarf *dwarf = die->unit->file->dwarf;
	const char *parts[DW_MAX_NAME_STEPS + 1] = { name };
	size_t count = 1, length = strnlen(name, MAX_QUALIFIED_NAME);
	for (; steps < DW_MAX_NAME_STEPS && go_to_scope(die); steps++, count++) {
		const char *part = find_names(die, false, &steps).plain;
		parts[count] = part ? part : name_of_unnamed(die, parts[count - 1]);
		length += strnlen(parts[count], MAX_QUALIFIED_NAME);
		if (length >= MAX_QUALIFIED_NAME)
			return name;
	}
	if (count == 1 || steps >= DW_MAX_NAME_STEPS)
		return name;
	AUTO_BUF text = { 0 };
	while (count--) {
		buf_string(&text, parts[count]);
		buf_string(&text, count ? "::" : "");
	}
	const char *qualified = psym_dw_keep(dwarf, &text);
	return qualified ? qualified : name;
}

bool psym_dw_has_scopes(uint16_t language)
{
	switch (language) {
	case DW_LANG_C89:
	case DW_LANG_C:
	case DW_LANG_C99:
	case DW_LANG_C11:
	case DW_LANG_C17:
	case DW_LANG_Go: // whose names are whole already
	case DW_LANG_Mips_Assembler:
		return false;
	default:
		return true;
	}
}

const char *psym_dw_function_name(struct dw_unit *unit, uint64_t offset, enum dw_name_style style)
{
	struct dw_die die;
	if (!psym_dw_die_read(unit, offset, &die))
		return NULL;
	int steps = 0;
	struct names names = find_names(&die, style == DW_NAME_LINKAGE, &steps);
	if (names.linkage)
		return names.linkage;
	// The units that dwz makes state no language.
	uint16_t language = die.unit->language ? die.unit->language : unit->language;
	if (!names.plain || style == DW_NAME_PLAIN || !psym_dw_has_scopes(language))
		return names.plain;
	return qualify(&die, names.plain, steps);
}
