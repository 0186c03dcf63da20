// Takes questions from the command line or a pipe, a line at a time.
#include "output/lookup/questions.h"

#include <errno.h>
#include <unistd.h>

#include "base/file.h"

enum { CHUNK_SIZE = 64 << 10, MAX_LINE = 1 << 20 };

// Answers the first `size` bytes of `input`, and removes them.
static struct psym_error *answer_lines(const struct psym_questions *questions,
				       struct psym_buf *input, size_t size)
{
	struct psym_text text = text_of(span_slice(buf_span(input), 0, size)), line;
	struct psym_error *err = NULL;
	while (!err && text_line(&text, &line))
		err = questions->answer(questions->context, line);
	input->size -= size;
	memmove(input->data, input->data + size, input->size);
	return err ? err : psym_sink_flush(questions->sink, questions->out);
}

static struct psym_error *answer_stream(const struct psym_questions *questions, int fd)
{
	AUTO_BUF input = { 0 };
	while (input.size <= MAX_LINE) {
		char *room = buf_reserve(&input, CHUNK_SIZE);
		if (!room)
			return psym_out_of_memory();
		ssize_t got = read(fd, room, CHUNK_SIZE);
		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return psym_error_system(errno, "standard input");
		if (!got)
			return answer_lines(questions, &input, input.size);
		struct psym_error *err = psym_check_text(
			(struct psym_span){ (const uint8_t *)room, (size_t)got }, "standard input");
		if (err)
			return err;
		buf_commit(&input, room + got);
		const char *last = memrchr(room, '\n', (size_t)got);
		err = last ? answer_lines(questions, &input, (size_t)(last + 1 - input.data)) :
			     NULL;
		if (err)
			return err;
	}
	return psym_errorf(PSYM_ERROR_LIMIT, "standard input: a line is over %d bytes long",
			   MAX_LINE);
}

struct psym_error *psym_answer_all(const struct psym_questions *questions, char *const *words,
				   size_t word_count, int fd)
{
	if (!word_count)
		return answer_stream(questions, fd);
	struct psym_error *err = NULL;
	for (size_t i = 0; i < word_count && !err; i++)
		err = questions->answer(questions->context, text_of_string(words[i]));
	return err ? err : psym_sink_flush(questions->sink, questions->out);
}
