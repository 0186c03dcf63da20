#include "base/escape.h"
#include "output/export/export.h"
#include "output/merged/paths.h"

enum { FLUSH_SIZE = 1 << 18 };

// The distinct texts of the labels, in sorted order.
struct spelling {
	struct psym_intern set;
	struct psym_span *texts; // by rank
	uint32_t *ranks; // by label
};

static void free_spelling(struct spelling *spelling)
{
	psym_intern_free(&spelling->set);
	free(spelling->texts);
	free(spelling->ranks);
}

static const char *annotation(enum psym_label_kind kind)
{
	switch (kind) {
	case PSYM_LABEL_KERNEL:
	case PSYM_LABEL_MODULE:
	case PSYM_LABEL_BPF:
		return "_[k]";
	case PSYM_LABEL_JIT:
		return "_[j]";
	case PSYM_LABEL_INLINED:
		return "_[i]";
	default:
		return "";
	}
}

// The one character, apart from separators, that readers would take for syntax: the start of a
// comment, or the space before a second count, which marks a differential profile. May be NULL.
static const char *find_syntax(const struct psym_label *label)
{
	if (label->kind == PSYM_LABEL_THREAD)
		return *label->name == '#' ? label->name : NULL;
	const char *space = strrchr(label->name, ' ');
	return space && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

static void spell(struct psym_buf *out, const struct psym_label *label, bool annotate)
{
	const char *syntax = find_syntax(label);
	for (const char *plain = label->name;;) {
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
	if (annotate)
		buf_string(out, annotation(label->kind));
}

static int compare_texts(const void *left, const void *right, void *context)
{
	const struct psym_span *texts = context;
	return strcmp((const char *)texts[*(const uint32_t *)left].data,
		      (const char *)texts[*(const uint32_t *)right].data);
}

static bool spell_labels(struct spelling *spelling, const struct psym_merged *merged, bool annotate)
{
	uint32_t count = merged_label_count(merged);
	AUTO_FREE uint32_t *order = calloc(count + 1, sizeof(*order));
	AUTO_FREE uint32_t *text_ranks = calloc(count + 1, sizeof(*text_ranks));
	spelling->ranks = calloc(count + 1, sizeof(*spelling->ranks));
	spelling->texts = calloc(count + 1, sizeof(*spelling->texts));
	if (!order || !text_ranks || !spelling->ranks || !spelling->texts)
		return false;
	AUTO_BUF text = { 0 };
	for (uint32_t label = 0; label < count; label++) {
		text.size = 0;
		spell(&text, merged_label(merged, label), annotate);
		uint32_t id = psym_intern(&spelling->set, text.data, text.size);
		if (text.failed || id == PSYM_NO_ID)
			return false;
		spelling->ranks[label] = order[id] = id;
	}
	struct psym_span *texts = spelling->set.items.data;
	qsort_r(order, spelling->set.items.count, sizeof(*order), compare_texts, texts);
	for (uint32_t rank = 0; rank < spelling->set.items.count; rank++) {
		spelling->texts[rank] = texts[order[rank]];
		text_ranks[order[rank]] = rank;
	}
	for (uint32_t label = 0; label < count; label++)
		spelling->ranks[label] = text_ranks[spelling->ranks[label]];
	return true;
}

static struct psym_error *write_lines(const struct psym_paths *paths, const struct psym_span *texts,
				      bool count_samples, const struct psym_sink *sink)
{
	// The line so far is kept, and where each of its frames starts, as the next shares most.
	AUTO_FREE size_t *starts = calloc(paths->longest + 1, sizeof(*starts));
	if (!starts)
		return psym_out_of_memory();
	AUTO_BUF line = { 0 };
	AUTO_BUF out = { 0 };
	vector_for_each(path, &paths->items) {
		line.size = starts[path->shared];
		for (uint32_t depth = path->shared; depth < path->length; depth++) {
			struct psym_span text = texts[path->keys[depth]];
			if (depth)
				buf_char(&line, ';');
			buf_bytes(&line, text.data, text.size);
			starts[depth + 1] = line.size;
		}
		if (line.failed || !line.data)
			return psym_out_of_memory();
		buf_bytes(&out, line.data, line.size);
		buf_char(&out, ' ');
		psym_buf_unsigned(
			&out, count_samples ? path->sides[0].samples : path->sides[0].period, 0);
		buf_char(&out, '\n');
		struct psym_error *err = out.size >= FLUSH_SIZE ? psym_sink_flush(sink, &out) :
								  NULL;
		if (err)
			return err;
	}
	return psym_sink_flush(sink, &out);
}

struct psym_error *psym_export_folded(const struct psym_merged *merged,
				      const struct psym_folded_options *options,
				      const struct psym_sink *sink)
{
	CLEANUP(free_spelling) struct spelling spelling = { 0 };
	if (!spell_labels(&spelling, merged, options->annotate))
		return psym_out_of_memory();
	struct psym_path_options by_text = { .event = options->event,
					     .label_keys = spelling.ranks };
	AUTO_PATHS paths = { 0 };
	if (!psym_merged_paths_build(&paths, merged, &by_text))
		return psym_out_of_memory();
	return write_lines(&paths, spelling.texts, options->count_samples, sink);
}
