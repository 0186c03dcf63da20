// Parses the kernel's lists of probes.
#include "probe/events.h"

#include <strings.h>

#include "base/file.h"
#include "base/text.h"

enum { SHOWN_OF_BAD_LINE = 80 };

struct parser {
	struct psym_probes *probes;
	bool out_of_memory;
};

static const char *keep(struct parser *parser, struct psym_text text)
{
	const char *copy = psym_arena_copy(&parser->probes->arena, text.pos, text_length(text));
	parser->out_of_memory |= !copy;
	return copy;
}

// Takes what is before `mark`, which may be NULL, and leaves what is after it.
static bool split_at(struct psym_text *text, const char *mark, struct psym_text *before)
{
	if (!mark)
		return false;
	*before = (struct psym_text){ text->pos, mark };
	text->pos = mark + 1;
	return true;
}

static bool split_first(struct psym_text *text, char mark, struct psym_text *before)
{
	return split_at(text, memchr(text->pos, mark, text_length(*text)), before);
}

static bool split_last(struct psym_text *text, char mark, struct psym_text *before)
{
	return split_at(text, memrchr(text->pos, mark, text_length(*text)), before);
}

static bool drop_suffix(struct psym_text *text, const char *suffix)
{
	size_t length = strlen(suffix);
	bool has = text_length(*text) >= length && !strncasecmp(text->end - length, suffix, length);
	text->end -= has ? length : 0;
	return has;
}

static bool has_hex_prefix(struct psym_text text)
{
	return text_length(text) > 2 && strncasecmp(text.pos, "0x", 2) == 0;
}

// "p:GROUP/EVENT". In place of "p" it may have "r", "f" or "t", and perhaps a count.
static bool parse_head(struct parser *parser, struct psym_text head, struct psym_probe *probe)
{
	struct psym_text kind, group;
	if (!split_first(&head, ':', &kind) || !text_length(kind))
		return false;
	int letter = *kind.pos++ | 0x20;
	uint64_t count;
	probe->is_return = letter == 'r';
	if (!strchr(probe->kind <= PSYM_UPROBE ? "pr" : "ft", letter) ||
	    (text_length(kind) && !text_to_decimal(kind, &count)))
		return false;
	static const char *const default_groups[] = { "kprobes", "uprobes", "fprobes",
						      "tracepoints" };
	probe->group = split_first(&head, '/', &group) ? keep(parser, group) :
							 default_groups[probe->kind];
	probe->event = keep(parser, head);
	return text_length(head);
}

// "[MODULE:]SYMBOL[+OFFSET]", or an address.
static bool parse_kernel_place(struct parser *parser, struct psym_text place,
			       struct psym_probe *probe)
{
	if (has_hex_prefix(place))
		return place.pos[2] == '(' || text_to_hex(place, &probe->offset);
	if (text_length(place) >= 8 && text_to_hex(place, &probe->offset))
		return true;
	struct psym_text module, symbol;
	if (split_first(&place, ':', &module))
		probe->object = keep(parser, module);
	if (!split_last(&place, '+', &symbol))
		symbol = place;
	else if (!(has_hex_prefix(place) ? text_to_hex : text_to_decimal)(place, &probe->offset))
		return false;
	probe->symbol = keep(parser, symbol);
	return text_length(symbol);
}

// "PATH:OFFSET", and perhaps the offset of an SDT semaphore in parentheses.
static bool parse_user_place(struct parser *parser, struct psym_text place,
			     struct psym_probe *probe)
{
	struct psym_text path, offset;
	if (!split_last(&place, ':', &path) || !text_length(path))
		return false;
	probe->object = keep(parser, path);
	if (!split_first(&place, '(', &offset))
		offset = place;
	probe->is_return |= drop_suffix(&offset, "%return");
	return text_to_hex(offset, &probe->offset);
}

static void parse_arguments(struct parser *parser, struct psym_text line, struct psym_probe *probe)
{
	size_t count = 0;
	for (struct psym_text rest = line; text_length(text_field(&rest));)
		count++;
	struct psym_probe_argument *arguments =
		psym_arena_array(&parser->probes->arena, count, sizeof(*arguments));
	parser->out_of_memory |= !arguments;
	for (size_t i = 0; arguments && i < count; i++) {
		struct psym_text fetch = text_field(&line), name;
		if (!split_first(&fetch, '=', &name))
			name = fetch;
		arguments[i] =
			(struct psym_probe_argument){ keep(parser, name), keep(parser, fetch) };
	}
	probe->arguments = arguments;
	probe->argument_count = count;
}

static bool parse_definition(struct parser *parser, struct psym_text line,
			     enum psym_probe_kind kind)
{
	struct psym_probe probe = { .kind = kind };
	if (!parse_head(parser, text_field(&line), &probe))
		return false;
	struct psym_text place = text_field(&line);
	probe.is_return |= drop_suffix(&place, "%return");
	if (!(kind == PSYM_UPROBE ? parse_user_place : parse_kernel_place)(parser, place, &probe))
		return false;
	parse_arguments(parser, line, &probe);
	parser->out_of_memory |= !vector_push(&parser->probes->defined, probe);
	return true;
}

// "ADDRESS k|r SYMBOL+0xOFFSET [MODULE] [FLAG]..."
static bool parse_placed(struct parser *parser, struct psym_text line)
{
	struct psym_placed_kprobe placed = { 0 };
	struct psym_text addr = text_field(&line), kind = text_field(&line);
	struct psym_text place = text_field(&line), symbol;
	if ((!text_to_hex(addr, &placed.addr) && *addr.pos != '(') || text_length(kind) != 1)
		return false;
	placed.is_return = (*kind.pos | 0x20) == 'r';
	if (split_last(&place, '+', &symbol)) {
		if (!text_to_hex(place, &placed.offset))
			return false;
		placed.symbol = keep(parser, symbol);
	}
	if (text_length(line) && *line.pos != '[')
		placed.module = keep(parser, text_field(&line));
	placed.by_ftrace = drop_suffix(&line, "[FTRACE]");
	parser->out_of_memory |= !vector_push(&parser->probes->placed, placed);
	return true;
}

// dynamic_events also holds events that are no probes on code.
static bool parse_dynamic_event(struct parser *parser, struct psym_text line)
{
	int letter = *line.pos | 0x20;
	if (letter == 'f' || letter == 't')
		return parse_definition(parser, line,
					letter == 'f' ? PSYM_FPROBE : PSYM_TRACEPOINT_PROBE);
	if (letter != 'p' && letter != 'r')
		return letter == 'e' || letter == 's' || letter == 'u';
	struct psym_text rest = line;
	text_field(&rest);
	struct psym_text place = text_field(&rest);
	if (memchr(place.pos, '/', text_length(place)))
		return parser->probes->has_uprobes || parse_definition(parser, line, PSYM_UPROBE);
	return parser->probes->has_kprobes || parse_definition(parser, line, PSYM_KPROBE);
}

static bool parse_line(struct parser *parser, enum psym_probe_file kind, struct psym_text line)
{
	if (kind == PSYM_KPROBES_LIST)
		return parse_placed(parser, line);
	if (kind == PSYM_DYNAMIC_EVENTS)
		return parse_dynamic_event(parser, line);
	return parse_definition(parser, line,
				kind == PSYM_UPROBE_EVENTS ? PSYM_UPROBE : PSYM_KPROBE);
}

struct psym_error *psym_probes_parse(struct psym_probes *probes, enum psym_probe_file kind,
				     struct psym_span contents, const char *path,
				     const struct psym_diag *diag)
{
	struct parser parser = { probes };
	struct psym_text text = text_of(contents), line, first_bad = { 0 };
	size_t bad_count = 0;
	while (!parser.out_of_memory && text_line(&text, &line)) {
		if (*line.pos != '#' && !parse_line(&parser, kind, line) && !bad_count++)
			first_bad = line;
	}
	probes->has_kprobes |= kind == PSYM_KPROBE_EVENTS;
	probes->has_uprobes |= kind == PSYM_UPROBE_EVENTS;
	if (bad_count)
		psym_warn(diag, "%s: passing over %zu %s no probe, such as '%.*s'", path, bad_count,
			  bad_count == 1 ? "line that is" : "lines that are",
			  (int)min_u64(text_length(first_bad), SHOWN_OF_BAD_LINE), first_bad.pos);
	return parser.out_of_memory ? psym_out_of_memory() : NULL;
}

struct psym_error *psym_probes_load(struct psym_probes *probes, enum psym_probe_file kind,
				    const char *path, const struct psym_diag *diag)
{
	AUTO_FILE file = { 0 };
	struct psym_error *err = psym_file_load_text(path, &file);
	return err ? err : psym_probes_parse(probes, kind, file.bytes, path, diag);
}

void psym_probes_free(struct psym_probes *probes)
{
	vector_free(&probes->defined);
	vector_free(&probes->placed);
	psym_arena_free(&probes->arena);
}
