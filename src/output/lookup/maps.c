// Prints one line for each map, with the file that gave its symbols.
#include "output/lookup/maps.h"

#include "base/escape.h"

// A longer name pushes the rest of its own line to the right.
enum { MAX_OBJECT_WIDTH = 88 };

struct listing {
	const struct psym_store *store;
	struct psym_kernel *kernel;
	VECTOR(struct psym_map) maps;
	size_t range_width, object_width, id_width;
};

static bool collect_kernel(struct listing *listing, const struct psym_space *snapshot)
{
	// A map at zero stands in for a kernel whose place is hidden.
	for (struct psym_map map = { 0 };
	     psym_kernel_next_map(listing->kernel, snapshot, map.end, &map);)
		if (map.start && !vector_push(&listing->maps, map))
			return false;
	return true;
}

static bool collect_process(struct listing *listing, const struct psym_space *space)
{
	space_for_each(map, space)
		if (!vector_push(&listing->maps, *map))
			return false;
	return true;
}

// The recorded id, or else that of the file that is used.
static struct psym_build_id build_id_of(const struct psym_map *map)
{
	struct psym_object *object = map->place.object;
	struct psym_code code = { 0 };
	if (!object->identity.build_id.size && object->kind == PSYM_OBJECT_USER &&
	    object->ops->code && object->ops->code(object, map->place.offset, 1, &code) && code.elf)
		return code.elf->build_id;
	return object->identity.build_id;
}

static const char *user_source(struct psym_object *object)
{
	static const enum psym_role best_first[] = { PSYM_ROLE_DEBUG, PSYM_ROLE_BINARY,
						     PSYM_ROLE_JITDUMP, PSYM_ROLE_PERF_MAP };
	const char *path = NULL;
	for (size_t i = 0; !path && i < ARRAY_SIZE(best_first); i++)
		path = psym_search_log_used_path(&object->search_log, best_first[i]);
	return path;
}

static void print_source(struct psym_buf *out, const struct listing *listing,
			 const struct psym_map *map)
{
	struct psym_object *object = map->place.object;
	struct psym_symbol symbol;
	// Asking for a symbol is what makes an object look for its files.
	enum psym_name_status name_status = object->ops->symbol(object, map->place.offset, &symbol);
	const char *path = object->kind >= PSYM_OBJECT_KERNEL ?
				   psym_kernel_map_source(listing->kernel, map) :
				   user_source(object);
	if (!path) {
		psym_buf_printf(out, "(%s)", psym_name_status_text(name_status));
		return;
	}
	psym_escape_text(out, psym_store_shown_path(listing->store, path));
	vector_for_each(attempt, &object->search_log.attempts) {
		if (attempt->verdict == PSYM_UNVERIFIED && !strcmp(attempt->path, path)) {
			buf_string(out, " (unverified)");
			return;
		}
	}
}

static void print_cell(struct psym_buf *out, const char *text, size_t width)
{
	size_t start = out->size;
	psym_escape_text(out, text);
	psym_buf_align_left(out, start, width);
	buf_string(out, "  ");
}

static void print_map(struct psym_buf *out, const struct listing *listing,
		      const struct psym_map *map)
{
	int digits = (int)listing->range_width / 2;
	psym_buf_printf(out, "%0*llx-%0*llx  ", digits, (unsigned long long)map->start, digits,
			(unsigned long long)map->end);
	print_cell(out, map->place.object->name, listing->object_width);
	struct psym_build_id id = build_id_of(map);
	char text[PSYM_BUILD_ID_TEXT];
	print_cell(out, id.size ? psym_build_id_format(&id, text) : "-", listing->id_width);
	print_source(out, listing, map);
	buf_char(out, '\n');
}

static void measure(struct listing *listing)
{
	listing->object_width = strlen("OBJECT");
	listing->id_width = strlen("BUILD ID");
	vector_for_each(map, &listing->maps) {
		size_t length = min_u64(strlen(map->place.object->name), MAX_OBJECT_WIDTH);
		listing->object_width = max_u64(listing->object_width, length);
		listing->id_width = max_u64(listing->id_width, (size_t)2 * build_id_of(map).size);
	}
	bool wide = listing->maps.count && vector_last(&listing->maps)->end > UINT32_MAX;
	listing->range_width = 2 * (wide ? 16 : 8) + 1;
}

static void print_listing(struct psym_buf *out, struct listing *listing)
{
	measure(listing);
	print_cell(out, "RANGE", listing->range_width);
	print_cell(out, "OBJECT", listing->object_width);
	print_cell(out, "BUILD ID", listing->id_width);
	buf_string(out, "SYMBOLS\n");
	vector_for_each(map, &listing->maps)
		print_map(out, listing, map);
}

struct psym_error *psym_view_maps(struct psym_session *session,
				  const struct psym_moment_options *options,
				  const struct psym_sink *sink)
{
	struct psym_moment moment;
	struct psym_error *err = psym_moment_reach(session, options, &moment);
	if (err)
		return err;
	struct listing listing = { session->store, psym_machine_kernel(session->machine) };
	bool collected = options->pid ? collect_process(&listing, &moment.user) :
					collect_kernel(&listing, &moment.kernel);
	AUTO_BUF out = { 0 };
	if (collected)
		print_listing(&out, &listing);
	vector_free(&listing.maps);
	return collected ? psym_sink_flush(sink, &out) : psym_out_of_memory();
}
