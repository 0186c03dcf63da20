// Prints the frames at each address that it is asked about.
#include "output/lookup/resolve.h"

#include "base/escape.h"
#include "output/lookup/by_name.h"
#include "output/lookup/questions.h"
#include "output/names.h"

struct printer {
	struct psym_resolver resolver;
	struct psym_function_index functions;
	bool lines;
	struct psym_buf out;
	size_t bad_words;
};

static void print_position(struct printer *printer, const struct psym_level *level)
{
	if (!printer->lines || !level->file)
		return;
	buf_string(&printer->out, " at ");
	psym_escape_text(&printer->out, level->file);
	buf_char(&printer->out, ':');
	psym_buf_unsigned(&printer->out, level->line, 0);
}

static void print_level(struct printer *printer, uint64_t addr, const struct psym_frame *frame,
			uint32_t index)
{
	struct psym_buf *out = &printer->out;
	psym_buf_hex(out, addr, 0);
	buf_char(out, ' ');
	psym_print_function(out, frame->levels[index].function);
	bool real = index + 1 == frame->level_count;
	if (real) {
		psym_print_function_offset(out, frame, 0);
		buf_string(out, " (");
		psym_print_object(out, frame);
		buf_char(out, ')');
	} else {
		buf_string(out, " (inlined)");
	}
	print_position(printer, &frame->levels[index]);
	if (real && frame->name_status != PSYM_NAMED) {
		buf_string(out, " [");
		buf_string(out, psym_name_status_text(frame->name_status));
		buf_char(out, ']');
	}
	buf_char(out, '\n');
}

static const struct psym_frame *frame_at(struct psym_resolver *resolver, uint64_t addr)
{
	if (!resolver->moment.user.root)
		return psym_resolve_kernel(resolver, addr);
	return psym_resolve_any(resolver, PERF_CPUMODE_USER, addr);
}

// A word without an address gets a line too, so that answers stay in step with questions.
static void print_failure(struct printer *printer, struct psym_text word, const char *reason)
{
	psym_escape_bytes(&printer->out, word.pos, text_length(word));
	psym_buf_printf(&printer->out, " " PSYM_UNKNOWN " (" PSYM_UNKNOWN ") [%s]\n", reason);
}

static void print_addr(struct printer *printer, uint64_t addr)
{
	const struct psym_frame *frame = frame_at(&printer->resolver, addr);
	for (uint32_t i = 0; i < frame->level_count; i++)
		print_level(printer, addr, frame, i);
}

// A module in brackets may follow the function in `line`.
static bool take_place(struct psym_text *line, struct psym_text word, struct psym_named_place *ret)
{
	if (!psym_named_place_parse(word, ret))
		return false;
	if (text_length(*line) && *line->pos == '[')
		ret->object = text_field(line);
	return true;
}

// False without memory.
static bool print_place(struct printer *printer, struct psym_text word,
			const struct psym_named_place *place)
{
	uint64_t addr;
	size_t count;
	if (!psym_function_index_find(&printer->functions, &printer->resolver, place, &count,
				      &addr))
		return false;
	if (count == 1)
		print_addr(printer, addr);
	else
		print_failure(printer, word, count ? "several functions fit" : "no function fits");
	return true;
}

static struct psym_error *answer_line(void *context, struct psym_text line)
{
	struct printer *printer = context;
	while (text_length(line)) {
		struct psym_text word = text_field(&line);
		struct psym_named_place place;
		uint64_t addr;
		if (text_to_hex(word, &addr)) {
			print_addr(printer, addr);
		} else if (!take_place(&line, word, &place)) {
			print_failure(printer, word, "not an address");
			printer->bad_words++;
		} else if (!print_place(printer, word, &place)) {
			return psym_out_of_memory();
		}
	}
	return psym_frames_failed(printer->resolver.frames) ? psym_out_of_memory() : NULL;
}

static struct psym_error *answer_all(struct printer *printer, char *const *words, size_t word_count,
				     int input_fd, const struct psym_sink *sink)
{
	struct psym_questions questions = { answer_line, printer, &printer->out, sink };
	struct psym_error *err = psym_answer_all(&questions, words, word_count, input_fd);
	if (!err && printer->bad_words)
		return psym_errorf(PSYM_ERROR_FORMAT,
				   "standard input: words that are not hexadecimal addresses: %zu",
				   printer->bad_words);
	return err;
}

struct psym_error *psym_view_resolve(struct psym_session *session,
				     const struct psym_moment_options *options, char *const *words,
				     size_t word_count, int input_fd, const struct psym_sink *sink)
{
	for (size_t i = 0; i < word_count; i++) {
		uint64_t addr;
		struct psym_named_place place;
		struct psym_text text = text_of_string(words[i]);
		if (!text_to_hex(text, &addr) && !psym_named_place_parse(text_field(&text), &place))
			return psym_errorf(PSYM_ERROR_USAGE,
					   "'%s' is not a hexadecimal address or FUNCTION+OFFSET",
					   words[i]);
	}
	AUTO_FREE struct printer *printer = calloc(1, sizeof(*printer));
	if (!printer)
		return psym_out_of_memory();
	psym_resolver_init(&printer->resolver, session->frames,
			   psym_machine_kernel(session->machine));
	struct psym_error *err = psym_moment_reach(session, options, &printer->resolver.moment);
	if (err)
		return err;
	printer->resolver.arch = psym_machine_arch(session->machine);
	printer->lines = session->options.frames.lines;
	err = answer_all(printer, words, word_count, input_fd, sink);
	psym_buf_free(&printer->out);
	psym_function_index_free(&printer->functions);
	return err;
}
