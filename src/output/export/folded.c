// Folded stacks: "thread;outermost;...;innermost weight" on each line.
#include "base/escape.h"
#include "model/merge.h"
#include "output/export/export.h"

enum { FLUSH_SIZE = 1 << 18 };

// The text of each function, and after those of each thread name; numbered in sorted order.
struct spelling {
	struct psym_buf all; // with a NUL after each
	VECTOR(size_t) starts;
	uint32_t *ranks;
	struct psym_span *texts; // by rank
	uint32_t *site_keys;
	struct psym_merged_threads threads;
	uint32_t first_comm;
};

static void free_spelling(struct spelling *spelling)
{
	psym_buf_free(&spelling->all);
	vector_free(&spelling->starts);
	free(spelling->ranks);
	free(spelling->texts);
	free(spelling->site_keys);
	psym_merged_threads_free(&spelling->threads);
}

static const char *annotation(enum psym_function_kind kind)
{
	switch (kind) {
	case PSYM_FUNCTION_KERNEL:
	case PSYM_FUNCTION_MODULE:
	case PSYM_FUNCTION_BPF:
		return "_[k]";
	case PSYM_FUNCTION_JIT:
		return "_[j]";
	case PSYM_FUNCTION_INLINED:
		return "_[i]";
	default:
		return "";
	}
}

// Readers take the space before a last number for the mark of a differential profile. May be NULL.
static const char *space_before_number(const char *name)
{
	const char *space = strrchr(name, ' ');
	return space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

// Escapes the separators, and the one other character that would be `syntax`, which may be NULL.
static void spell(struct spelling *spelling, const char *name, const char *syntax,
		  const char *suffix)
{
	struct psym_buf *out = &spelling->all;
	out->failed |= !vector_push(&spelling->starts, out->size);
	for (const char *plain = name;;) {
		const char *end = strchrnul(plain, ';');
		if (syntax && syntax < end)
			end = take_ptr(syntax);
		psym_escape_bytes(out, plain, (size_t)(end - plain));
		if (!*end)
			break;
		buf_string(out, "\\x");
		psym_buf_hex(out, (uint8_t)*end, 0);
		plain = end + 1;
	}
	buf_bytes(out, suffix, strlen(suffix) + 1);
}

static const char *text_at(const struct spelling *spelling, uint32_t index)
{
	return spelling->all.data + spelling->starts.data[index];
}

static int compare_texts(uint32_t a, uint32_t b, void *spelling)
{
	return strcmp(text_at(spelling, a), text_at(spelling, b));
}

static bool spell_all(struct spelling *spelling, const struct psym_profile *profile, bool annotate)
{
	if (!psym_merged_threads_init(&spelling->threads, profile))
		return false;
	vector_for_each(function, &profile->functions)
		spell(spelling, function->name, space_before_number(function->name),
		      annotate ? annotation(function->kind) : "");
	spelling->first_comm = (uint32_t)profile->functions.count;
	vector_for_each(comm, &spelling->threads.comms) // "#" would start a comment
		spell(spelling, comm_as_root(*comm), **comm == '#' ? *comm : NULL, "");

	uint32_t count = (uint32_t)spelling->starts.count;
	spelling->ranks = calloc(count + 1, sizeof(*spelling->ranks));
	spelling->texts = calloc(count + 1, sizeof(*spelling->texts));
	spelling->site_keys = calloc(profile->sites.count, sizeof(*spelling->site_keys));
	if (spelling->all.failed || !spelling->ranks || !spelling->texts || !spelling->site_keys ||
	    psym_rank_ids(count, compare_texts, spelling, spelling->ranks, NULL) == PSYM_NO_ID)
		return false;
	for (uint32_t i = 0; i < count; i++)
		spelling->texts[spelling->ranks[i]] =
			(struct psym_span){ (const uint8_t *)text_at(spelling, i),
					    strlen(text_at(spelling, i)) };
	for (size_t id = 0; id < profile->sites.count; id++)
		spelling->site_keys[id] = spelling->ranks[profile->sites.data[id].function];
	return true;
}

static bool group_by_comm(void *context, const struct psym_profile_row *row, struct psym_path *path)
{
	const struct spelling *spelling = context;
	const struct psym_merged_threads *threads = &spelling->threads;
	uint32_t comm = threads->items.data[threads->by_context[row->context]].comm_number;
	path->group = spelling->ranks[spelling->first_comm + comm];
	return true;
}

static struct psym_error *write_lines(const struct psym_paths *paths, const struct psym_span *texts,
				      bool count_samples, const struct psym_sink *sink)
{
	// The line so far is kept, and where each of its frames starts, as the next shares most.
	AUTO_FREE size_t *starts = calloc((size_t)paths->longest + 1, sizeof(*starts));
	if (!starts)
		return psym_out_of_memory();
	AUTO_BUF line = { 0 };
	AUTO_BUF out = { 0 };
	vector_for_each(path, &paths->items) {
		paths_prefetch(paths, path);
		line.size = path->shared ? starts[path->shared] : 0;
		if (!path->shared)
			buf_bytes(&line, texts[path->group].data, texts[path->group].size);
		for (uint32_t depth = path->shared; depth < path->length; depth++) {
			struct psym_span text = texts[path_key(paths, path, depth)];
			buf_char(&line, ';');
			buf_bytes(&line, text.data, text.size);
			starts[depth + 1] = line.size;
		}
		if (line.failed || !line.data)
			return psym_out_of_memory();
		buf_bytes(&out, line.data, line.size);
		buf_char(&out, ' ');
		psym_buf_unsigned(&out, count_samples ? path->weight.samples : path->weight.period,
				  0);
		buf_char(&out, '\n');
		struct psym_error *err = out.size >= FLUSH_SIZE ? psym_sink_flush(sink, &out) :
								  NULL;
		if (err)
			return err;
	}
	return psym_sink_flush(sink, &out);
}

struct psym_error *psym_export_folded(const struct psym_profile *profile,
				      const struct psym_folded_options *options,
				      const struct psym_sink *sink)
{
	CLEANUP(free_spelling) struct spelling spelling = { 0 };
	if (!spell_all(&spelling, profile, options->annotate))
		return psym_out_of_memory();
	struct psym_selection selection = psym_selection_of(options->event);
	struct psym_path_query by_text = { &selection, spelling.site_keys, group_by_comm,
					   &spelling };
	AUTO_PATHS paths;
	if (!psym_paths_init(&paths, profile, &by_text))
		return psym_out_of_memory();
	return write_lines(&paths, spelling.texts, options->count_samples, sink);
}
