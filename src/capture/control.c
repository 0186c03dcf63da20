// Opens the descriptors of --control, and parses its commands.
#include "capture/control.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <unistd.h>

#include "base/file.h"

// Opened both ways, it neither waits for its peer nor hangs up when one leaves.
static struct psym_error *open_fifo(struct psym_text name, int *ret)
{
	AUTO_FREE char *path = strndup(name.pos, text_length(name));
	if (!path)
		return psym_out_of_memory();
	struct stat status;
	if (stat(path, &status) == 0 && !S_ISFIFO(status.st_mode))
		return psym_errorf(PSYM_ERROR_USAGE, "--control: %s is no FIFO; see mkfifo", path);
	*ret = open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
	return *ret < 0 ? psym_error_system(errno, "--control: %s", path) : NULL;
}

// Only what we have inherited lacks FD_CLOEXEC.
static struct psym_error *copy_descriptor(struct psym_text digits, int *ret)
{
	uint64_t number;
	if (!text_to_decimal(digits, &number) || number > INT_MAX || fcntl((int)number, F_GETFD))
		return psym_errorf(PSYM_ERROR_USAGE, "--control: '%.*s' is no open descriptor",
				   (int)text_length(digits), digits.pos);
	*ret = fcntl((int)number, F_DUPFD_CLOEXEC, 0);
	return *ret < 0 ? psym_error_system(errno, "--control") : NULL;
}

struct psym_error *psym_control_open(struct psym_control *control, const char *text)
{
	bool is_fifo = starts_with(text, "fifo:");
	if (!is_fifo && !starts_with(text, "fd:"))
		return psym_errorf(
			PSYM_ERROR_USAGE,
			"--control takes fifo:COMMANDS[,ANSWERS] or fd:COMMANDS[,ANSWERS], not '%s'",
			text);
	struct psym_error *(*open_one)(struct psym_text, int *) = is_fifo ? open_fifo :
									    copy_descriptor;
	struct psym_text first = { strchr(text, ':') + 1, strchrnul(text, ',') };
	struct psym_error *err = open_one(first, &control->commands);
	if (err || !first.end[0] || !first.end[1])
		return err;
	return open_one(text_of_string(first.end + 1), &control->answers);
}

void psym_control_close(struct psym_control *control)
{
	psym_close_guard(&control->commands);
	psym_close_guard(&control->answers);
	*control = (struct psym_control){ -1, -1 };
}

bool psym_control_next(struct psym_text *input, struct psym_control_command *ret)
{
	static const char *const words[] = {
		[PSYM_CONTROL_ENABLE] = "enable",
		[PSYM_CONTROL_DISABLE] = "disable",
		[PSYM_CONTROL_STOP] = "stop",
		[PSYM_CONTROL_PING] = "ping",
	};
	if (!text_length(*input))
		return false;
	// C programs often send the string's NUL, after the newline or in its place.
	struct psym_text line = { input->pos, input->pos };
	while (line.end < input->end && *line.end && *line.end != '\n')
		line.end++;
	input->pos = line.end + (line.end < input->end);
	struct psym_text word = text_field(&line);
	*ret = (struct psym_control_command){ .event = text_field(&line) };
	for (unsigned int action = PSYM_CONTROL_ENABLE; action < ARRAY_SIZE(words); action++)
		if (text_equals(word, words[action]))
			ret->action = action;
	return true;
}

void psym_control_answer(const struct psym_control *control)
{
	static const char answer[] = "ack\n"; // perf sends the NUL too, and clients read five bytes
	struct pollfd peer = { control->answers, POLLOUT };
	if (poll(&peer, 1, 0) == 1 && peer.revents == POLLOUT)
		TEMP_FAILURE_RETRY(write(peer.fd, answer, sizeof(answer)));
}
