#include "output/files/build_ids.h"

#include "base/escape.h"
#include "model/profile.h"
#include "output/each_record.h"
#include "store/cache/cache.h"

// Each item is a psym_build_id's bytes and size, and then a path.
struct listing {
	struct psym_intern items;
	struct psym_buf scratch;
	bool failed;
};

static void listing_free(struct listing *listing)
{
	psym_intern_free(&listing->items);
	psym_buf_free(&listing->scratch);
}

static void list(struct listing *listing, const struct psym_build_id *id, const char *path)
{
	listing->scratch.size = 0;
	buf_bytes(&listing->scratch, id, sizeof(*id));
	// The kernel's map has its reference symbol after its name.
	buf_string(&listing->scratch,
		   starts_with(path, PSYM_CACHE_KALLSYMS) ? PSYM_CACHE_KALLSYMS : path);
	listing->failed |= listing->scratch.failed ||
			   psym_intern(&listing->items, listing->scratch.data,
				       listing->scratch.size) == PSYM_NO_ID;
}

static void list_mapped(void *listing, const struct psym_header *header,
			const struct psym_record *record)
{
	struct psym_mmap mmap;
	if (record->type == PERF_RECORD_MMAP2 && psym_decode_mmap(header, record, &mmap) &&
	    mmap.build_id.size)
		list(listing, &mmap.build_id, mmap.path);
}

static struct psym_error *list_all(struct listing *listing, struct psym_session *session)
{
	const struct psym_header *header = session->header;
	vector_for_each(entry, &header->build_ids)
		if (entry->id.size)
			list(listing, &entry->id, entry->path);
	return psym_each_record(session->reader, list_mapped, listing);
}

static struct psym_error *list_hits(struct listing *listing, struct psym_session *session)
{
	AUTO_PROFILE *profile = NULL;
	struct psym_error *err;
	if ((err = psym_profile_create(&(struct psym_profile_options){ .stacks = true },
				       &profile)) ||
	    (err = psym_profile_add(profile, session, NULL)))
		return err;
	vector_for_each(sampled, &profile->objects) {
		const struct psym_object *object = sampled->code;
		if (!object || object->kind == PSYM_OBJECT_BPF)
			continue;
		bool has_file = object->kind != PSYM_OBJECT_JIT && object->identity.path;
		list(listing, &object->identity.build_id,
		     has_file ? object->identity.path : object->name);
	}
	return NULL;
}

static const char *path_of(const struct psym_span *item)
{
	return (const char *)item->data + sizeof(struct psym_build_id);
}

static const struct psym_build_id *id_of(const struct psym_span *item)
{
	return (const void *)item->data;
}

static int compare_items(const void *a, const void *b)
{
	int order = strcmp(path_of(a), path_of(b));
	return order ? order : memcmp(id_of(a)->bytes, id_of(b)->bytes, PSYM_BUILD_ID_MAX);
}

static void print_line(struct psym_buf *out, const struct psym_build_id *id, const char *path)
{
	char text[PSYM_BUILD_ID_TEXT];
	psym_buf_printf(out, "%-40s ", psym_build_id_format(id, text));
	psym_escape_text(out, path);
	buf_char(out, '\n');
}

struct psym_error *psym_view_build_ids(struct psym_session *session,
				       const struct psym_build_id_options *options,
				       const struct psym_sink *sink)
{
	CLEANUP(listing_free) struct listing listing = { 0 };
	struct psym_error *err = (options->with_hits ? list_hits : list_all)(&listing, session);
	if (err || listing.failed)
		return err ? err : psym_out_of_memory();
	struct psym_span *items = listing.items.items.data;
	size_t count = listing.items.items.count;
	if (count)
		qsort(items, count, sizeof(*items), compare_items);
	AUTO_BUF out = { 0 };
	for (size_t i = 0; i < count; i++) {
		if (i && compare_items(&items[i - 1], &items[i]) == 0)
			continue;
		if (!options->missing_from ||
		    !psym_cache_has(options->missing_from, id_of(&items[i])))
			print_line(&out, id_of(&items[i]), path_of(&items[i]));
		if (options->checked_cache &&
		    !psym_cache_has(options->checked_cache, id_of(&items[i])))
			psym_warn(&session->options.diag, "%s is not in the build-id cache",
				  path_of(&items[i]));
	}
	return psym_sink_flush(sink, &out);
}

struct psym_error *psym_view_kernel_build_ids(struct psym_session *session,
					      const struct psym_sink *sink)
{
	AUTO_BUF out = { 0 };
	struct psym_kernel *kernel = psym_machine_kernel(session->machine);
	for (struct psym_map map = { 0 };
	     psym_kernel_next_map(kernel, psym_kernel_space(kernel), map.end, &map);) {
		const struct psym_object *object = map.place.object;
		if (!object || !object->identity.build_id.size)
			continue;
		char id[PSYM_BUILD_ID_TEXT];
		psym_buf_printf(&out, "%s %16jx %16jx ",
				psym_build_id_format(&object->identity.build_id, id),
				(uintmax_t)map.start, (uintmax_t)map.end);
		psym_escape_text(&out, object->name);
		buf_char(&out, '\n');
	}
	return psym_sink_flush(sink, &out);
}

struct cache_listing {
	const char *cache;
	struct psym_buf *out;
};

static void print_entry(void *context, const struct psym_build_id *id, const char *path)
{
	const struct cache_listing *listing = context;
	if (!psym_cache_has(listing->cache, id))
		return;
	char text[PSYM_BUILD_ID_TEXT];
	psym_buf_printf(listing->out, "%s ", psym_build_id_format(id, text));
	psym_escape_text(listing->out, path);
	buf_char(listing->out, '\n');
}

struct psym_error *psym_view_cache(const char *cache, const struct psym_sink *sink)
{
	AUTO_BUF out = { 0 };
	psym_cache_each(cache, print_entry, &(struct cache_listing){ cache, &out });
	return psym_sink_flush(sink, &out);
}
