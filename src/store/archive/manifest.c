// Prints and parses an archive's manifest.
#include "store/archive/manifest.h"

#include "base/text.h"
#include "store/folder.h"

#define MAGIC "perfsym-archive"

// What stands for an absent or empty field.
#define NOTHING "-"

enum { MAX_FIELDS = 8 };

static const char *const source_names[] = {
	[PSYM_SOURCE_NAMED] = "named",	   [PSYM_SOURCE_RECORDING] = "recording",
	[PSYM_SOURCE_CACHE] = "cache",	   [PSYM_SOURCE_PATH] = "path",
	[PSYM_SOURCE_RUNNING] = "running",
};

bool psym_manifest_add_file(struct psym_manifest *manifest, const char *path, const char *member)
{
	const char *kept = psym_arena_string(&manifest->strings, member);
	if (!kept || !vector_reserve(&manifest->members, 1))
		return false;
	uint32_t id = psym_intern(&manifest->paths, path, strlen(path));
	if (id == manifest->members.count)
		manifest->members.data[manifest->members.count++] = kept;
	return id != PSYM_NO_ID;
}

const char *psym_manifest_member(const struct psym_manifest *manifest, const char *path)
{
	uint32_t id = psym_intern_find(&manifest->paths, path, strlen(path));
	return id == PSYM_NO_ID ? NULL : manifest->members.data[id];
}

void psym_manifest_free(struct psym_manifest *manifest)
{
	psym_search_log_free(&manifest->searches);
	psym_intern_free(&manifest->paths);
	vector_free(&manifest->members);
	psym_arena_free(&manifest->strings);
}

static void print_field(struct psym_buf *out, const char *text)
{
	buf_char(out, ' ');
	if (!text || !*text) {
		buf_string(out, NOTHING);
		return;
	}
	bool looks_absent = strcmp(text, NOTHING) == 0;
	for (const unsigned char *c = (const unsigned char *)text; *c; c++)
		if (*c <= ' ' || *c > '~' || *c == '%' || looks_absent)
			psym_buf_printf(out, "%%%02x", *c);
		else
			buf_char(out, (char)*c);
}

static void print_line(struct psym_buf *out, const char *kind, const char *const *fields,
		       size_t count)
{
	buf_string(out, kind);
	for (size_t i = 0; i < count; i++)
		print_field(out, fields[i]);
	buf_char(out, '\n');
}

static void print_step(struct psym_buf *out, const struct psym_step *step)
{
	const char *fields[] = {
		psym_verdict_name(step->verdict),
		step->path,
		step->detail,
		source_names[step->source],
		psym_verdict_name(step->build_verified ? PSYM_VERIFIED : PSYM_UNVERIFIED),
		step->kallsyms,
		step->module_list,
	};
	print_line(out, step->offered ? "offered" : "tried", fields,
		   step->offered ? ARRAY_SIZE(fields) : 3);
}

void psym_manifest_print(const struct psym_manifest *manifest, struct psym_buf *out)
{
	psym_buf_printf(out, MAGIC " %d\n", PSYM_MANIFEST_VERSION);
	for (size_t i = 0; i < manifest->members.count; i++) {
		const char *fields[] = { (const char *)manifest->paths.items.data[i].data,
					 manifest->members.data[i] };
		print_line(out, "file", fields, ARRAY_SIZE(fields));
	}
	vector_for_each(result, &manifest->searches.results) {
		const char *fields[] = { psym_role_name((*result)->role), (*result)->query };
		print_line(out, "search", fields, ARRAY_SIZE(fields));
		vector_for_each(step, &(*result)->steps)
			print_step(out, step);
	}
}

// One line. Fields after the last, and those that say NOTHING, are NULL.
struct line {
	const char *kind, *fields[MAX_FIELDS];
};

struct parser {
	struct psym_manifest *manifest;
	struct psym_search_result *result; // that steps are added to; NULL while one is passed over
	struct psym_buf decoded;
};

static struct psym_error *damaged(const char *what)
{
	return psym_errorf(PSYM_ERROR_FORMAT, "%s", what);
}

// Writes the field and a NUL at *to, and moves that on. False for a bad escape, or a NUL.
static bool decode_field(struct psym_text field, char **to)
{
	while (field.pos < field.end) {
		int byte = (unsigned char)*field.pos++;
		if (byte == '%') {
			int high = text_length(field) >= 2 ? hex_digit(field.pos[0]) : -1;
			int low = high >= 0 ? hex_digit(field.pos[1]) : -1;
			if (low < 0)
				return false;
			byte = high << 4 | low;
			field.pos += 2;
		}
		if (!byte)
			return false;
		*(*to)++ = (char)byte;
	}
	*(*to)++ = '\0';
	return true;
}

static struct psym_error *split_line(struct parser *parser, struct psym_text text, struct line *ret)
{
	char *to = buf_reserve(&parser->decoded, text_length(text) + 1);
	if (!to)
		return psym_out_of_memory();
	*ret = (struct line){ .kind = to };
	bool good = decode_field(text_field(&text), &to);
	for (size_t i = 0; good && i < MAX_FIELDS && text_length(text); i++) {
		struct psym_text field = text_field(&text);
		ret->fields[i] = text_equals(field, NOTHING) ? NULL : to;
		good = decode_field(field, &to);
	}
	return good ? NULL : damaged("bad escape");
}

static bool is_word(const char *field, const char *word)
{
	return field && strcmp(field, word) == 0;
}

static struct psym_error *parse_file(struct parser *parser, const struct line *line)
{
	const char *path = line->fields[0], *member = line->fields[1];
	if (!path || !member || !psym_path_stays_below(member))
		return damaged("a file has no member inside the archive");
	return psym_manifest_add_file(parser->manifest, path, member) ? NULL : psym_out_of_memory();
}

static struct psym_error *parse_search(struct parser *parser, const struct line *line)
{
	parser->result = NULL;
	if (!line->fields[1])
		return damaged("a search has no question");
	for (int role = 0; role < PSYM_ROLE_COUNT; role++) {
		if (!is_word(line->fields[0], psym_role_name(role)))
			continue;
		struct psym_search_result *result =
			psym_search_result_create(role, line->fields[1]);
		if (!result)
			return psym_out_of_memory();
		if (psym_search_log_keep(&parser->manifest->searches, result))
			parser->result = result;
		else if (!psym_search_log_recall(&parser->manifest->searches, role,
						 line->fields[1]))
			return psym_out_of_memory();
	}
	return NULL;
}

static struct psym_error *parse_step(struct parser *parser, const struct line *line, bool offered)
{
	const char *const *fields = line->fields;
	struct psym_step step = { .path = fields[1], .detail = fields[2], .offered = offered };
	while (step.verdict < PSYM_VERIFIED && !is_word(fields[0], psym_verdict_name(step.verdict)))
		step.verdict++;
	if (!step.path || !is_word(fields[0], psym_verdict_name(step.verdict)))
		return damaged("a file has no verdict or no path");
	if (offered) {
		while (step.source < PSYM_SOURCE_RUNNING &&
		       !is_word(fields[3], source_names[step.source]))
			step.source++;
		if (!is_word(fields[3], source_names[step.source]))
			return damaged("a file of the kernel has no source");
		step.build_verified = is_word(fields[4], psym_verdict_name(PSYM_VERIFIED));
		step.kallsyms = fields[5];
		step.module_list = fields[6];
	}
	return !parser->result || psym_search_result_add(parser->result, &step) ?
		       NULL :
		       psym_out_of_memory();
}

// Later releases may add kinds of line, roles and fields, and keep the version.
static struct psym_error *parse_line(struct parser *parser, struct psym_text text)
{
	struct line line = { 0 };
	struct psym_error *err = split_line(parser, text, &line);
	if (err)
		return err;
	if (is_word(line.kind, "file"))
		return parse_file(parser, &line);
	if (is_word(line.kind, "search"))
		return parse_search(parser, &line);
	if (is_word(line.kind, "tried") || is_word(line.kind, "offered"))
		return parse_step(parser, &line, is_word(line.kind, "offered"));
	return NULL;
}

static struct psym_error *check_version(struct psym_text *text)
{
	struct psym_text line;
	uint64_t version = 0;
	if (!text_line(text, &line) || !text_equals(text_field(&line), MAGIC) ||
	    !text_to_decimal(text_field(&line), &version) || !version)
		return damaged("the manifest does not start with \"" MAGIC " VERSION\"");
	if (version > PSYM_MANIFEST_VERSION)
		return psym_errorf(PSYM_ERROR_UNSUPPORTED,
				   "an archive of version %ju needs a newer perfsym",
				   (uintmax_t)version);
	return NULL;
}

struct psym_error *psym_manifest_parse(struct psym_manifest *manifest, struct psym_span bytes)
{
	struct psym_text text = text_of(bytes), line;
	struct parser parser = { manifest };
	struct psym_error *err = check_version(&text);
	for (size_t number = 2; !err && text_line(&text, &line); number++)
		err = psym_error_prefix(parse_line(&parser, line), "manifest, entry %zu", number);
	psym_buf_free(&parser.decoded);
	return err;
}
