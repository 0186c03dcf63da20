#include "output/merged/locations.h"

#include "output/merged/lasting_name.h"
#include "output/names.h"

// Each is an id plus one, or 0.
struct known_function {
	uint32_t label;
	uint32_t site; // without a line
};

struct locator {
	struct psym_merged *merged;
	struct known_function *functions; // by id, sure and then uncertain
	struct psym_buf name, location;
	bool failed;
};

static void free_locator(struct locator *locator)
{
	free(locator->functions);
	psym_buf_free(&locator->name);
	psym_buf_free(&locator->location);
}

static const char *keep_string(struct locator *locator, const char *text)
{
	const char *kept = psym_intern_string(&locator->merged->strings, text ? text : "");
	locator->failed |= !kept;
	return kept;
}

static uint32_t keep(struct locator *locator, struct psym_intern *set, const void *item,
		     size_t size)
{
	uint32_t id = psym_intern(set, item, size);
	locator->failed |= id == PSYM_NO_ID;
	return id;
}

// A JIT's object is named after its process, which would keep equal functions apart.
static const char *object_name(const struct psym_object *object)
{
	return !object ? "" : object->kind == PSYM_OBJECT_JIT ? "[JIT]" : object->short_name;
}

static enum psym_label_kind kind_of(const struct psym_object *object)
{
	static const enum psym_label_kind kinds[] = {
		[PSYM_OBJECT_USER] = PSYM_LABEL_USER,	  [PSYM_OBJECT_JIT] = PSYM_LABEL_JIT,
		[PSYM_OBJECT_KERNEL] = PSYM_LABEL_KERNEL, [PSYM_OBJECT_MODULE] = PSYM_LABEL_MODULE,
		[PSYM_OBJECT_BPF] = PSYM_LABEL_BPF,
	};
	return object ? kinds[object->kind] : PSYM_LABEL_UNMAPPED;
}

static uint32_t keep_label(struct locator *locator, struct psym_label label)
{
	label.name = keep_string(locator, label.name && *label.name ? label.name : PSYM_UNKNOWN);
	label.object = keep_string(locator, label.object);
	label.linkage_name = keep_string(locator, label.linkage_name);
	return keep(locator, &locator->merged->labels, &label, sizeof(label));
}

static uint32_t unnamed_label(struct locator *locator, const struct psym_frame *frame)
{
	struct psym_label label = { .object = object_name(frame->place.object),
				    .kind = kind_of(frame->place.object),
				    .name_status = frame->function ? PSYM_NAMED :
								     frame->name_status };
	label.name = label.object;
	if (*label.object && *label.object != '[') {
		locator->name.size = 0;
		buf_char(&locator->name, '[');
		buf_string(&locator->name, label.object);
		buf_char(&locator->name, ']');
		label.name = psym_buf_text(&locator->name);
	}
	return keep_label(locator, label);
}

static struct known_function *known_function(struct locator *locator,
					     const struct psym_function *function,
					     enum psym_name_status name_status)
{
	return &locator->functions[2 * (size_t)function->id +
				   (name_status == PSYM_NAMED_UNCERTAIN)];
}

static uint32_t function_label(struct locator *locator, const struct psym_function *function,
			       enum psym_name_status name_status)
{
	uint32_t *known = &known_function(locator, function, name_status)->label;
	if (*known)
		return *known - 1;
	const struct psym_merged_options *options = &locator->merged->options;
	struct psym_label label = { .name = function->name,
				    .object = object_name(function->object),
				    .kind = function->inlined ? PSYM_LABEL_INLINED :
								kind_of(function->object),
				    .name_status = name_status };
	if (options->lasting_names) {
		locator->name.size = 0;
		psym_stable_name(&locator->name, function->name);
		label.name = psym_buf_text(&locator->name);
	}
	// Which of its linkage names an inlined function has kept depends on the threads.
	if (options->grain == PSYM_GRAIN_ADDRESS && !function->inlined && function->linkage_name &&
	    strcmp(function->linkage_name, label.name) != 0)
		label.linkage_name = function->linkage_name;
	*known = keep_label(locator, label) + 1;
	return *known - 1;
}

static uint32_t keep_mapping(struct locator *locator, const struct psym_object *object)
{
	char build_id[PSYM_BUILD_ID_TEXT];
	psym_build_id_format(&object->identity.build_id, build_id);
	struct psym_mapping mapping = { .path = keep_string(locator, object->name) };
	mapping.build_id = keep_string(locator, build_id);
	return keep(locator, &locator->merged->mappings, &mapping, sizeof(mapping));
}

static void start_location(struct locator *locator, struct psym_place place, uint32_t site_count)
{
	struct psym_location location = { .mapping = PSYM_NO_ID, .site_count = site_count };
	if (place.object && locator->merged->options.grain == PSYM_GRAIN_ADDRESS) {
		location.mapping = keep_mapping(locator, place.object);
		location.offset = place.offset;
	}
	locator->location.size = 0;
	buf_bytes(&locator->location, &location, sizeof(location));
}

static uint32_t keep_site(struct locator *locator, uint32_t label, const char *file, uint32_t line)
{
	struct psym_site site = { keep_string(locator, file), line, label };
	return keep(locator, &locator->merged->sites, &site, sizeof(site));
}

static uint32_t site_of(struct locator *locator, const struct psym_frame *frame,
			const struct psym_level *level)
{
	bool uncertain = locator->merged->options.mark_uncertain &&
			 frame->name_status == PSYM_NAMED_UNCERTAIN;
	enum psym_name_status name_status = uncertain ? PSYM_NAMED_UNCERTAIN : PSYM_NAMED;
	uint32_t label = level->function ? function_label(locator, level->function, name_status) :
					   unnamed_label(locator, frame);
	if (locator->merged->options.grain != PSYM_GRAIN_FUNCTION)
		return keep_site(locator, label, level->file, level->line);
	if (!level->function)
		return keep_site(locator, label, NULL, 0);
	uint32_t *known = &known_function(locator, level->function, name_status)->site;
	if (!*known)
		*known = keep_site(locator, label, NULL, 0) + 1;
	return *known - 1;
}

static void add_site(struct locator *locator, uint32_t site)
{
	buf_bytes(&locator->location, &site, sizeof(site));
}

static uint32_t finish_location(struct locator *locator)
{
	if (locator->failed || locator->name.failed || locator->location.failed)
		return PSYM_NO_ID;
	return psym_intern(&locator->merged->locations, locator->location.data,
			   locator->location.size);
}

static uint32_t locate(struct locator *locator, const struct psym_frame *frame)
{
	start_location(locator, frame->place, frame->level_count);
	for (uint32_t i = frame->level_count; i--;)
		add_site(locator, site_of(locator, frame, &frame->levels[i]));
	return finish_location(locator);
}

uint32_t psym_merged_marker(struct psym_merged *merged, const char *name, enum psym_label_kind kind)
{
	CLEANUP(free_locator) struct locator locator = { .merged = merged };
	start_location(&locator, (struct psym_place){ 0 }, 1);
	uint32_t label = keep_label(&locator, (struct psym_label){ .name = name, .kind = kind });
	add_site(&locator, keep_site(&locator, label, NULL, 0));
	return finish_location(&locator);
}

static int compare_text(const char *a, const char *b)
{
	return a == b ? 0 : strcmp(a ? a : "", b ? b : "");
}

static int compare_objects(const struct psym_object *a, const struct psym_object *b)
{
	if (a == b || !a || !b)
		return !b - !a;
	int order = compare_text(a->short_name, b->short_name);
	if (!order)
		order = compare_text(a->name, b->name);
	if (!order)
		order = compare_u64(a->kind, b->kind);
	return order ? order :
		       memcmp(&a->identity.build_id, &b->identity.build_id,
			      sizeof(struct psym_build_id));
}

static int compare_functions(const struct psym_function *a, const struct psym_function *b)
{
	if (a == b || !a || !b)
		return !b - !a;
	return compare_text(a->name, b->name) ?: a->inlined - b->inlined;
}

// By all that locate() reads at this grain, and by nothing that differs within a tally's class.
static int compare_frames(const void *left, const void *right, void *context)
{
	const struct psym_frame *a = *(const struct psym_frame *const *)left,
				*b = *(const struct psym_frame *const *)right;
	enum psym_grain grain = *(const enum psym_grain *)context;
	int order = compare_objects(a->place.object, b->place.object);
	if (!order && grain == PSYM_GRAIN_ADDRESS)
		order = compare_u64(a->place.offset, b->place.offset);
	if (!order)
		order = compare_u64(a->level_count, b->level_count);
	for (uint32_t i = a->level_count; !order && i--;) {
		const struct psym_level *x = &a->levels[i], *y = &b->levels[i];
		order = compare_functions(x->function, y->function);
		if (!order && grain != PSYM_GRAIN_FUNCTION)
			order = compare_u64(x->line, y->line) ?: compare_text(x->file, y->file);
	}
	return order ? order : compare_u64(a->name_status, b->name_status);
}

bool psym_merged_locate_frames(struct psym_merged *merged, const struct psym_frames *frames,
			       const struct psym_tally *tally, uint32_t *locations)
{
	vector_for_each(row, &tally->rows)
		for (uint32_t i = 0; i < row->frame_count; i++)
			locations[row->frames[i]] = 1;
	AUTO_VECTOR(const struct psym_frame *) used = { 0 };
	for (uint32_t id = 0, count = psym_frames_count(frames); id < count; id++)
		if (locations[id] && !vector_push(&used, psym_frames_by_id(frames, id)))
			return false;
	if (!used.count)
		return true;

	// Ids are given at first sight, so the frames are seen in an order that threads cannot
	// change.
	if (!merged->options.any_order)
		qsort_r(used.data, used.count, sizeof(*used.data), compare_frames,
			&merged->options.grain);
	CLEANUP(free_locator) struct locator locator = { .merged = merged };
	locator.functions =
		calloc(psym_frames_function_count(frames) + 1, 2 * sizeof(*locator.functions));
	if (!locator.functions)
		return false;
	vector_for_each(frame, &used) {
		locations[(*frame)->id] = locate(&locator, *frame);
		if (locations[(*frame)->id] == PSYM_NO_ID)
			return false;
	}
	return true;
}
