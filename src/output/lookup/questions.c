// Takes questions from the command line or a pipe, a line at a time.
#include "output/lookup/questions.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum { CHUNK_SIZE = 64 << 10, MAX_LINE = 1 << 20 };

// Hands over the first `size` bytes of `input`, and removes them.
static struct psym_error *hand_over(const struct psym_line_stream *stream, struct psym_buf *input,
				    size_t size)
{
	struct psym_error *err =
		stream->take(stream->context, text_of(span_slice(buf_span(input), 0, size)));
	input->size -= size;
	memmove(input->data, input->data + size, input->size);
	return err ? err : psym_sink_flush(stream->sink, stream->out);
}

struct psym_error *psym_stream_lines(const struct psym_line_stream *stream)
{
	AUTO_BUF input = { 0 };
	while (input.size <= MAX_LINE) {
		char *room = buf_reserve(&input, CHUNK_SIZE);
		if (!room)
			return psym_out_of_memory();
		ssize_t got = read(stream->fd, room, CHUNK_SIZE);
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return psym_error_system(errno, "%s", stream->name);
		if (!got)
			return hand_over(stream, &input, input.size);
		struct psym_error *err = psym_check_text(
			(struct psym_span){ (const uint8_t *)room, (size_t)got }, stream->name);
		if (err)
			return err;
		buf_commit(&input, room + got);
		const char *last = memrchr(room, '\n', (size_t)got);
		err = last ? hand_over(stream, &input, (size_t)(last + 1 - input.data)) : NULL;
		if (err)
			return err;
	}
	return psym_errorf(PSYM_ERROR_LIMIT, "%s: a line is over %d bytes long", stream->name,
			   MAX_LINE);
}

static struct psym_error *answer_lines(void *context, struct psym_text text)
{
	const struct psym_questions *questions = context;
	struct psym_error *err = NULL;
	for (struct psym_text line; !err && text_line(&text, &line);)
		err = questions->answer(questions->context, line);
	return err;
}

struct psym_error *psym_answer_all(const struct psym_questions *questions, char *const *words,
				   size_t word_count, int fd)
{
	struct psym_questions context = *questions;
	if (!word_count)
		return psym_stream_lines(
			&(struct psym_line_stream){ fd, "standard input", answer_lines, &context,
						    questions->out, questions->sink });
	struct psym_error *err = NULL;
	for (size_t i = 0; i < word_count && !err; i++)
		err = questions->answer(questions->context, text_of_string(words[i]));
	return err ? err : psym_sink_flush(questions->sink, questions->out);
}
