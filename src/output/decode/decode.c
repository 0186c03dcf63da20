// Goes through a log line by line, and keeps track of which kernel wrote each.
#include "output/decode/decode.h"

#include "base/escape.h"
#include "output/decode/build.h"
#include "output/decode/code.h"
#include "output/lookup/questions.h"
#include "output/names.h"

enum {
	MAX_BUILDS = 8, // that are kept open; a journal may span many kernels
	LOOKAHEAD = 4096, // from the first place of an oops to the line with its release
};

struct decoder {
	const struct psym_decode_options *options;
	struct psym_buf out;
	VECTOR(struct psym_kernel_build *) builds; // the last is that of the present line
	bool knows_release;
	uint16_t machine; // EM_*
	struct psym_buf last_counter; // the place of the last program counter
	struct psym_buf margin, line; // scratch
	struct psym_disassembler *disassembler;
	bool cannot_disassemble;
	bool lacked_files, had_files;
};

static void free_decoder(struct decoder *decoder)
{
	vector_for_each(build, &decoder->builds)
		psym_kernel_build_destroy(*build);
	vector_free(&decoder->builds);
	psym_buf_free(&decoder->out);
	psym_buf_free(&decoder->last_counter);
	psym_buf_free(&decoder->margin);
	psym_buf_free(&decoder->line);
	if (decoder->disassembler)
		psym_disassembler_destroy(decoder->disassembler);
}

static struct psym_kernel_build *take_build(struct decoder *decoder, size_t index)
{
	struct psym_kernel_build **builds = decoder->builds.data, *build = builds[index];
	memmove(&builds[index], &builds[index + 1],
		(--decoder->builds.count - index) * sizeof(void *));
	return build;
}

// `kernel` may be NULL.
static struct psym_error *switch_kernel(struct decoder *decoder,
					const struct psym_log_kernel *kernel)
{
	if (!vector_reserve(&decoder->builds, 1))
		return psym_out_of_memory();
	struct psym_kernel_build *build = NULL;
	for (size_t i = 0; !build && i < decoder->builds.count; i++)
		if (psym_kernel_build_is(decoder->builds.data[i], kernel))
			build = take_build(decoder, i);
	if (decoder->builds.count == MAX_BUILDS)
		psym_kernel_build_destroy(take_build(decoder, 0));
	struct psym_error *err = build ? NULL :
					 psym_kernel_build_create(decoder->options->store,
								  decoder->options->diag, kernel,
								  &build);
	if (err)
		return err;
	decoder->builds.data[decoder->builds.count++] = build;
	decoder->knows_release = kernel;
	return NULL;
}

// A warning names its place before the line that has the release, so this looks ahead for that.
static struct psym_error *choose_kernel(struct decoder *decoder, struct psym_text line,
					struct psym_text ahead)
{
	if (decoder->knows_release &&
	    !memmem(line.pos, text_length(line), "WARNING: ", strlen("WARNING: ")))
		return NULL;
	if (text_length(ahead) > LOOKAHEAD)
		ahead.end = memrchr(ahead.pos, '\n', LOOKAHEAD) ?: ahead.pos;
	struct psym_log_kernel kernel;
	while (text_line(&ahead, &line))
		if (psym_log_kernel(line, &kernel))
			return switch_kernel(decoder, &kernel);
	return decoder->builds.count ? NULL : switch_kernel(decoder, NULL);
}

// What starts an added line, so that its text stands under `column`. It keeps a mail's quoting.
static const char *margin_for(struct decoder *decoder, struct psym_text line, const char *column)
{
	enum { WIDEST = 100 };
	struct psym_buf *margin = &decoder->margin;
	margin->size = 0;
	for (bool quoted = true; line.pos < column && margin->size < WIDEST; line.pos++) {
		quoted = quoted && (*line.pos == '>' || *line.pos == ' ');
		buf_char(margin, quoted || *line.pos == '\t' ? *line.pos : ' ');
	}
	decoder->out.failed |= margin->failed;
	return psym_buf_text(margin);
}

static void print_position(struct decoder *decoder, const struct psym_position *position,
			   struct psym_buf *out)
{
	if (!position->file)
		return;
	buf_string(out, " at ");
	psym_escape_text(out, decoder->options->full_paths ?
				      position->file :
				      psym_kernel_build_shorten(*vector_last(&decoder->builds),
								position->file));
	buf_char(out, ':');
	psym_buf_unsigned(out, position->line, 0);
}

// A return address follows its call, and may be on another line or past the function's end. Except
// on x86, a trace may start with the program counter again, without a mark.
static uint64_t offset_to_look_up(struct decoder *decoder, const struct psym_log_place *place)
{
	struct psym_buf *last = &decoder->last_counter;
	bool repeats = decoder->machine != EM_X86_64 && decoder->machine != EM_386 &&
		       text_equals(place->whole, psym_buf_text(last));
	if (place->interrupted) {
		last->size = 0;
		buf_bytes(last, place->whole.pos, text_length(place->whole));
		decoder->out.failed |= last->failed;
	}
	return place->offset - (place->offset && !place->interrupted && !repeats);
}

// The inlined calls go out at once, above the line that is being built.
static void print_levels(struct decoder *decoder, struct psym_object *object, uint64_t addr,
			 const char *margin)
{
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	unsigned int detail = PSYM_DETAIL_LINES |
			      (decoder->options->inlines ? PSYM_DETAIL_INLINES : 0);
	size_t count = object->ops->positions(object, addr, detail, positions);
	for (size_t i = 0; i + 1 < count; i++) {
		buf_string(&decoder->out, margin);
		psym_escape_text(&decoder->out,
				 positions[i].function ? positions[i].function : PSYM_UNKNOWN);
		buf_string(&decoder->out, " (inlined)");
		print_position(decoder, &positions[i], &decoder->out);
		buf_char(&decoder->out, '\n');
	}
	if (count && positions[count - 1].file)
		print_position(decoder, &positions[count - 1], &decoder->line);
	else
		buf_string(&decoder->line, " (no line)");
}

static bool is_generated(struct psym_text function)
{
	static const char *const prefixes[] = { "bpf_prog_", "bpf_trampoline_", "bpf_dispatcher_" };
	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++)
		if (text_length(function) > strlen(prefixes[i]) &&
		    !memcmp(function.pos, prefixes[i], strlen(prefixes[i])))
			return true;
	return false;
}

static void decode_place(struct decoder *decoder, struct psym_text line,
			 const struct psym_log_place *place)
{
	struct psym_object *object;
	uint64_t addr, offset = offset_to_look_up(decoder, place);
	enum psym_place_status status = psym_kernel_build_find(*vector_last(&decoder->builds),
							       place, offset, &object, &addr);
	*(status == PSYM_PLACE_NO_FILE ? &decoder->lacked_files : &decoder->had_files) = true;
	switch (status) {
	case PSYM_PLACE_FOUND:
	case PSYM_PLACE_UNCERTAIN:
		print_levels(decoder, object, addr, margin_for(decoder, line, place->whole.pos));
		if (status == PSYM_PLACE_UNCERTAIN)
			buf_string(&decoder->line, PSYM_UNCERTAIN_MARK);
		break;
	case PSYM_PLACE_OTHER_BUILD:
		buf_string(&decoder->line, " (another build)");
		break;
	case PSYM_PLACE_NO_FUNCTION:
		if (!is_generated(place->function))
			buf_string(&decoder->line, " (no such function: another build)");
		break;
	case PSYM_PLACE_AMBIGUOUS:
		buf_string(&decoder->line, " (several functions fit)");
		break;
	case PSYM_PLACE_NO_FILE:
		break;
	}
}

static struct psym_error *decode_code(struct decoder *decoder, struct psym_text line)
{
	struct psym_log_code code;
	enum psym_isa isa;
	if (!decoder->options->code || decoder->cannot_disassemble || !psym_log_code(line, &code) ||
	    !psym_log_code_isa(&code, decoder->machine,
			       decoder->builds.count ?
				       psym_kernel_build_vmlinux(*vector_last(&decoder->builds)) :
				       NULL,
			       &isa))
		return NULL;
	struct psym_error *err = decoder->disassembler ?
					 NULL :
					 psym_disassembler_create(false, &decoder->disassembler);
	if (err || (err = psym_disassembler_prepare(decoder->disassembler, isa))) {
		decoder->cannot_disassemble = true;
		psym_warn_error(decoder->options->diag,
				psym_error_prefix(err, "Code: is not disassembled"));
		return NULL;
	}
	psym_log_code_print(&code, decoder->disassembler, isa,
			    margin_for(decoder, line, code.start), &decoder->out);
	return NULL;
}

// `ahead` is the rest of the input that has come.
static struct psym_error *decode_line(struct decoder *decoder, struct psym_text line,
				      struct psym_text ahead)
{
	struct psym_log_kernel kernel;
	struct psym_error *err = psym_log_kernel(line, &kernel) ? switch_kernel(decoder, &kernel) :
								  NULL;
	decoder->machine = psym_log_machine(line) ?: decoder->machine;
	decoder->line.size = 0;
	const char *copied = line.pos, *from = line.pos;
	for (struct psym_log_place place; !err && psym_log_next_place(line, from, &place);
	     from = place.whole.end) {
		// Other programs print "name+0x10" too, but only the kernel adds a size.
		if (!place.size || place.offset > place.size ||
		    (err = choose_kernel(decoder, line, ahead)))
			continue;
		buf_bytes(&decoder->line, copied, (size_t)(place.whole.end - copied));
		copied = place.whole.end;
		decode_place(decoder, line, &place);
	}
	buf_bytes(&decoder->out, decoder->line.data, decoder->line.size);
	buf_bytes(&decoder->out, copied, (size_t)(line.end - copied));
	buf_char(&decoder->out, '\n');
	decoder->out.failed |= decoder->line.failed;
	return err ? err : decode_code(decoder, line);
}

static struct psym_error *decode_lines(void *context, struct psym_text text)
{
	struct decoder *decoder = context;
	while (text_length(text)) {
		const char *newline = memchr(text.pos, '\n', text_length(text));
		struct psym_text line = { text.pos, newline ? newline : text.end };
		text.pos = newline ? newline + 1 : text.end;
		line.end -= text_length(line) && line.end[-1] == '\r';
		struct psym_error *err = decode_line(decoder, line, text);
		if (err)
			return err;
	}
	return psym_diag_check(decoder->options->diag);
}

struct psym_error *psym_view_decode(const struct psym_decode_options *options, int fd,
				    const char *name, const struct psym_sink *sink)
{
	CLEANUP(free_decoder) struct decoder decoder = { options };
	struct psym_line_stream stream = { fd, name, decode_lines, &decoder, &decoder.out, sink };
	struct psym_error *err = psym_stream_lines(&stream);
	if (!err && decoder.lacked_files && !decoder.had_files)
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s: nothing could be decoded", name);
	return err;
}
