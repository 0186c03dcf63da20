// Formats a listing, in the layout of `perf annotate --stdio` or as JSON.
#include "output/annotate/print.h"

#include <math.h>

#include "base/json.h"
#include "output/headings.h"
#include "output/names.h"

enum { SHARE_WIDTH = 8, PERIOD_WIDTH = 12, BYTES_WIDTH = 24, POSITION_WIDTH = 16 };
enum { MAX_SOURCE_LINE = 400 };

static const char *shown_name(struct psym_listing_printer *printer,
			      const struct psym_listing *listing, const char *stored)
{
	const struct psym_sampled_function *sampled = listing->sampled;
	enum psym_demangling style =
		demangling_of(&sampled->session->options.frames, sampled->function->object);
	if (!stored || !psym_is_mangled(stored) || style == PSYM_DEMANGLE_NONE)
		return stored;
	const char *name = table_pointer(&printer->names, (uintptr_t)stored);
	if (name)
		return name;
	AUTO_BUF text = { 0 };
	psym_demangle(&text, stored, style);
	name = psym_arena_string(&printer->arena, psym_buf_text(&text));
	if (name && !text.failed &&
	    psym_table_set_pointer(&printer->names, (uintptr_t)stored, name))
		return name;
	printer->out.failed = true;
	return stored;
}

void psym_listing_print_target_name(struct psym_listing_printer *printer, struct psym_buf *out,
				    const struct psym_listing *listing,
				    const struct psym_listed_instruction *instruction,
				    psym_name_writer *write_name)
{
	write_name(out, shown_name(printer, listing, instruction->target.name));
	if (instruction->target.offset) {
		buf_string(out, "+0x");
		psym_buf_hex(out, instruction->target.offset, 0);
	}
}

void psym_listing_print_target(struct psym_listing_printer *printer, struct psym_buf *out,
			       const struct psym_listing *listing,
			       const struct psym_listed_instruction *instruction,
			       psym_name_writer *write_name)
{
	const struct psym_operand_target *target = &instruction->target;
	if (!instruction->reference || (!target->has_addr && !target->name))
		return;
	if (instruction->reference == PSYM_REFERS_ASIDE)
		buf_string(out, "  # ");
	if (target->has_addr)
		psym_buf_hex(out, target->addr, 0);
	if (!target->name)
		return;
	buf_string(out, target->has_addr ? " <" : "<");
	psym_listing_print_target_name(printer, out, listing, instruction, write_name);
	buf_char(out, '>');
}

static void spell_bytes(struct psym_buf *out, const struct psym_listed_instruction *instruction)
{
	for (size_t i = 0; i < min_u64(instruction->size, sizeof(instruction->bytes)); i++)
		psym_buf_printf(out, i ? " %02x" : "%02x", instruction->bytes[i]);
}

static struct psym_weight weight_in(const struct psym_listing *listing,
				    const struct psym_listed_instruction *instruction,
				    size_t member)
{
	struct psym_weight weight = { 0 };
	for (size_t i = 0; i < instruction->hit_count; i++) {
		const struct psym_hit *hit =
			&listing->sampled->hits.data[instruction->first_hit + i];
		if (hit->member == member)
			weight_add(&weight, hit->weight);
	}
	return weight;
}

static double percent_in(const struct psym_listing_printer *printer,
			 const struct psym_listing *listing, struct psym_weight weight,
			 size_t member)
{
	const struct psym_function_share *share = &listing->sampled->shares.data[member];
	struct psym_weight whole = printer->options->global ? share->total : share->weight;
	return printer->options->by_samples ? percent_of(weight.samples, whole.samples) :
					      weight_percent(weight, whole);
}

// Text

static bool start_color(struct psym_listing_printer *printer, double percent)
{
	const char *color = printer->options->color ? heat_color(percent) : NULL;
	if (color)
		buf_string(&printer->out, color);
	return color;
}

static void end_line(struct psym_listing_printer *printer, bool colored)
{
	buf_string(&printer->out, colored ? COLOR_END "\n" : "\n");
}

static void print_position(struct psym_listing_printer *printer, const char *file, uint32_t line)
{
	psym_escape_text(&printer->out, printer->options->full_paths ? file : base_name(file));
	buf_char(&printer->out, ':');
	psym_buf_unsigned(&printer->out, line, 0);
}

// Tabs are expanded, since the line starts at no tab stop, and a generated file's lines are cut.
void psym_listing_print_source(struct psym_listing_printer *printer,
			       const struct psym_listed_instruction *instruction)
{
	enum { TAB_WIDTH = 8 };
	struct psym_buf *out = &printer->out;
	size_t start = out->size;
	print_position(printer, instruction->file, instruction->line);
	struct psym_span text = instruction->source;
	if (!text.size)
		return;
	psym_buf_align_left(out, start, POSITION_WIDTH - 1);
	buf_char(out, ' ');
	start = out->size;
	for (size_t at = 0, size = min_u64(text.size, MAX_SOURCE_LINE); at < size; at++) {
		const uint8_t *tab = memchr(text.data + at, '\t', size - at);
		size_t run = tab ? (size_t)(tab - text.data) - at : size - at;
		psym_escape_bytes(out, text.data + at, run);
		if (tab)
			psym_buf_fill(out, ' ', TAB_WIDTH - (out->size - start) % TAB_WIDTH);
		at += run;
	}
	if (text.size > MAX_SOURCE_LINE)
		buf_string(out, "...");
}

struct hot_line {
	const struct psym_listed_instruction *first;
	struct psym_weight weight;
};

static int compare_positions(const struct psym_listed_instruction *a,
			     const struct psym_listed_instruction *b)
{
	int order = a->file == b->file ? 0 : strcmp(a->file, b->file);
	return order ? order : compare_u64(a->line, b->line);
}

static int by_position(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;
	return compare_positions(a->first, b->first);
}

static int by_weight(const void *left, const void *right)
{
	const struct hot_line *a = left, *b = right;
	int order = weight_compare(b->weight, a->weight);
	return order ? order : by_position(a, b);
}

// Fills `lines`, which has room for every instruction, hottest first. Returns their number.
static size_t find_hot_lines(const struct psym_listing *listing, struct hot_line *lines)
{
	size_t count = 0, distinct = 0;
	for (size_t i = 0; i < listing->instructions.count; i++) {
		const struct psym_listed_instruction *instruction = &listing->instructions.data[i];
		struct psym_weight weight = weight_in(listing, instruction, 0);
		if (instruction->file && weight.samples)
			lines[count++] = (struct hot_line){ instruction, weight };
	}
	qsort(lines, count, sizeof(*lines), by_position);
	for (size_t i = 0; i < count; i++) {
		if (distinct && by_position(&lines[distinct - 1], &lines[i]) == 0)
			weight_add(&lines[distinct - 1].weight, lines[i].weight);
		else
			lines[distinct++] = lines[i];
	}
	qsort(lines, distinct, sizeof(*lines), by_weight);
	return distinct;
}

static void underline(struct psym_buf *out, size_t start)
{
	enum { MAX_RULE = 100 };
	size_t length = min_u64(out->size - start, MAX_RULE);
	buf_char(out, '\n');
	psym_buf_fill(out, '-', length);
	buf_char(out, '\n');
}

static void print_summary(struct psym_listing_printer *printer, const struct psym_listing *listing)
{
	struct psym_buf *out = &printer->out;
	AUTO_FREE struct hot_line *lines =
		reallocarray(NULL, listing->instructions.count, sizeof(*lines));
	out->failed |= !lines;
	size_t count = lines ? find_hot_lines(listing, lines) : 0, start = out->size;
	if (!count)
		return;
	buf_string(out, "Sorted summary for ");
	psym_escape_text(out, listing->sampled->function->name);
	underline(out, start);
	for (size_t i = 0; i < count; i++) {
		double percent = percent_in(printer, listing, lines[i].weight, 0);
		if (i && percent < PERCENT_WARM)
			break;
		bool colored = start_color(printer, percent);
		print_percent(out, percent, SHARE_WIDTH);
		buf_char(out, ' ');
		psym_listing_print_source(printer, lines[i].first);
		end_line(printer, colored);
	}
	buf_char(out, '\n');
}

const char *psym_percent_type_name(const struct psym_annotate_options *options)
{
	static const char *const names[2][2] = { { "local period", "local hits" },
						 { "global period", "global hits" } };
	return names[options->global][options->by_samples];
}

size_t psym_listing_share_width(const struct psym_annotate_options *options)
{
	return options->show_period ? PERIOD_WIDTH : SHARE_WIDTH;
}

const char *psym_listing_share_heading(const struct psym_annotate_options *options)
{
	return options->show_period ? "Period" : options->show_samples ? "Samples" : "Percent";
}

void psym_listing_print_share(struct psym_listing_printer *printer,
			      const struct psym_listing *listing,
			      const struct psym_listed_instruction *instruction, size_t member,
			      size_t width)
{
	struct psym_weight weight = weight_in(listing, instruction, member);
	if (printer->options->show_period)
		psym_buf_unsigned(&printer->out, weight.period, width);
	else if (printer->options->show_samples)
		psym_buf_unsigned(&printer->out, weight.samples, width);
	else
		print_percent(&printer->out, percent_in(printer, listing, weight, member), width);
}

void psym_listing_print_bytes(struct psym_listing_printer *printer,
			      const struct psym_listed_instruction *instruction)
{
	if (!printer->options->raw_bytes)
		return;
	size_t start = printer->out.size;
	spell_bytes(&printer->out, instruction);
	psym_buf_align_left(&printer->out, start, BYTES_WIDTH - 1);
	buf_char(&printer->out, ' ');
}

bool psym_listing_starts_line(const struct psym_listing_printer *printer,
			      const struct psym_listed_instruction *instruction,
			      const struct psym_listed_instruction **shown)
{
	if (!printer->options->source || !instruction->file ||
	    (*shown && compare_positions(*shown, instruction) == 0))
		return false;
	*shown = instruction;
	return true;
}

static void start_remark(struct psym_listing_printer *printer)
{
	psym_buf_fill(&printer->out, ' ',
		      psym_listing_share_width(printer->options) * printer->event_count);
	buf_string(&printer->out, " : ");
}

static void print_heading(struct psym_listing_printer *printer, const struct psym_listing *listing)
{
	const struct psym_annotate_options *options = printer->options;
	const struct psym_sampled_function *sampled = listing->sampled;
	struct psym_buf *out = &printer->out;
	size_t start = out->size, width = psym_listing_share_width(options);
	buf_string(out, psym_listing_share_heading(options));
	psym_buf_align_right(out, start, width);
	psym_buf_align_left(out, start, width * printer->event_count);
	buf_string(out, " |\tSource code & Disassembly of ");
	psym_escape_text(out, sampled->function->object->short_name);
	buf_string(out, " for ");
	psym_print_event_names(out, printer->profile, printer->events, printer->event_count);
	buf_string(out, " (");
	psym_buf_unsigned(out, sampled->shares.data->weight.samples, 0);
	psym_buf_printf(out, " samples, percent: %s)", psym_percent_type_name(options));
	underline(out, start);
	if (listing->code_path) {
		start_remark(printer);
		buf_string(out,
			   listing->as_it_ran ?
				   "Code as it ran, from " :
				   "Code as it was built, before the kernel patched it, from ");
		psym_escape_text(out, listing->code_path);
		buf_char(out, '\n');
	}
	start_remark(printer);
	psym_buf_printf(out, "%016llx <", (unsigned long long)listing->addr);
	psym_escape_text(out, sampled->function->name);
	buf_string(out, sampled->uncertain ? ">:" PSYM_UNCERTAIN_MARK "\n" : ">:\n");
}

static void print_row(struct psym_listing_printer *printer, const struct psym_listing *listing,
		      const struct psym_listed_instruction *instruction)
{
	const struct psym_annotate_options *options = printer->options;
	struct psym_buf *out = &printer->out;
	double percent = 0;
	for (size_t member = 0; instruction->hit_count && member < printer->event_count; member++)
		percent =
			fmax(percent, percent_in(printer, listing,
						 weight_in(listing, instruction, member), member));
	bool colored = start_color(printer, percent);
	for (size_t member = 0; member < printer->event_count; member++)
		psym_listing_print_share(printer, listing, instruction, member,
					 psym_listing_share_width(options));
	buf_string(out, " :   ");
	psym_buf_hex(out, instruction->addr, 0);
	buf_string(out, ":   ");
	psym_listing_print_bytes(printer, instruction);
	buf_string(out, listing->text.data + instruction->text);
	psym_listing_print_target(printer, out, listing, instruction, psym_escape_text);
	if (options->print_line && instruction->file && percent >= PERCENT_WARM) {
		buf_string(out, " // ");
		print_position(printer, instruction->file, instruction->line);
	}
	end_line(printer, colored);
}

static void print_text(struct psym_listing_printer *printer, const struct psym_listing *listing)
{
	print_heading(printer, listing);
	const struct psym_listed_instruction *shown = NULL; // whose source line came last
	uint64_t offset = 0;
	for (size_t i = 0; i < listing->instructions.count; i++) {
		const struct psym_listed_instruction *instruction = &listing->instructions.data[i];
		if (instruction->offset != offset) {
			start_remark(printer);
			buf_string(&printer->out, "...\n");
		}
		offset = instruction->offset + instruction->size;
		if (psym_listing_starts_line(printer, instruction, &shown)) {
			start_remark(printer);
			psym_listing_print_source(printer, instruction);
			buf_char(&printer->out, '\n');
		}
		print_row(printer, listing, instruction);
	}
	buf_char(&printer->out, '\n');
}

// JSON

static void json_weight(struct psym_buf *out, struct psym_weight weight, double percent)
{
	json_unsigned(out, "samples", weight.samples);
	json_unsigned(out, "period", weight.period);
	json_member(out, "percent");
	print_percent(out, percent, 0);
}

static void json_instruction(struct psym_listing_printer *printer,
			     const struct psym_listing *listing,
			     const struct psym_listed_instruction *instruction,
			     struct psym_buf *scratch)
{
	struct psym_buf *out = &printer->out;
	json_open(out, NULL, '{');
	json_address(out, "address", instruction->addr);
	json_unsigned(out, "offset", instruction->offset);
	json_unsigned(out, "size", instruction->size);
	scratch->size = 0;
	buf_string(scratch, listing->text.data + instruction->text);
	psym_listing_print_target(printer, scratch, listing, instruction, buf_string);
	json_string(out, "text", psym_buf_text(scratch));
	if (printer->options->raw_bytes) {
		scratch->size = 0;
		spell_bytes(scratch, instruction);
		json_string(out, "bytes", psym_buf_text(scratch));
	}
	json_weight(out, instruction->weight, percent_in(printer, listing, instruction->weight, 0));
	if (instruction->target.name) {
		json_string(out, "target", shown_name(printer, listing, instruction->target.name));
		json_unsigned(out, "target_offset", instruction->target.offset);
	}
	if (instruction->file) {
		json_string(out, "file", instruction->file);
		json_unsigned(out, "line", instruction->line);
	}
	if (instruction->source.data) {
		scratch->size = 0;
		buf_bytes(scratch, instruction->source.data,
			  min_u64(instruction->source.size, MAX_SOURCE_LINE));
		json_string(out, "source", psym_buf_text(scratch));
	}
	json_close(out, '}');
}

static void print_json(struct psym_listing_printer *printer, const struct psym_listing *listing)
{
	const struct psym_sampled_function *sampled = listing->sampled;
	struct psym_buf *out = &printer->out;
	json_begin(out, '{');
	json_string(out, "function", sampled->function->name);
	json_string(out, "object", sampled->function->object->name);
	json_string(out, "event", sampled->event);
	json_address(out, "address", listing->addr);
	if (sampled->uncertain)
		json_bool(out, "uncertain", true);
	if (listing->code_path) {
		json_string(out, "code_file", listing->code_path);
		json_bool(out, "patched", listing->as_it_ran);
	}
	json_weight(out, sampled->weight, sampled->percent);
	json_open(out, "instructions", '[');
	AUTO_BUF scratch = { 0 };
	for (size_t i = 0; i < listing->instructions.count; i++)
		json_instruction(printer, listing, &listing->instructions.data[i], &scratch);
	json_close(out, ']');
	json_end(out, '}');
	out->failed |= scratch.failed;
}

void psym_listing_printer_init(struct psym_listing_printer *printer,
			       const struct psym_annotate_options *options,
			       const struct psym_profile *profile)
{
	*printer = (struct psym_listing_printer){ .options = options, .profile = profile };
}

void psym_listing_print(struct psym_listing_printer *printer, const struct psym_listing *listing)
{
	if (printer->options->json) {
		print_json(printer, listing);
		return;
	}
	if (printer->options->summary)
		print_summary(printer, listing);
	(printer->options->compact ? psym_listing_print_compact : print_text)(printer, listing);
}

void psym_listing_printer_free(struct psym_listing_printer *printer)
{
	psym_buf_free(&printer->out);
	psym_table_free(&printer->names);
	psym_arena_free(&printer->arena);
}
