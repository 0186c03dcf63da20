// Messages and the progress line, which share standard error under one lock.
#include "cli/message.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/intern.h"

#define ERASE_LINE "\r\033[K"

enum { QUIET_MS = 1000, REFRESH_MS = 100, MOST_HELD = 1000 };

static struct {
	pthread_mutex_t lock;
	uint64_t next_ms; // when to draw next; 0 before a run
	uint64_t next_download_ms; // the same for a download
	bool shown;
	bool holding;
	struct psym_buf held;
	size_t held_count;
} progress = { PTHREAD_MUTEX_INITIALIZER };

static void erase_progress(void)
{
	if (progress.shown)
		fputs(ERASE_LINE, stderr);
	progress.shown = false;
}

void cli_message(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	AUTO_BUF line = { 0 };
	if (length >= 0) {
		psym_escape_text(&line, text);
		free(text);
	}
	pthread_mutex_lock(&progress.lock);
	erase_progress();
	const char *shown = length < 0 || line.failed ? "out of memory" : psym_buf_text(&line);
	if (!progress.holding)
		fprintf(stderr, "perfsym: %s\n", shown);
	else if (progress.held_count++ < MOST_HELD)
		psym_buf_printf(&progress.held, "%s\n", shown);
	pthread_mutex_unlock(&progress.lock);
}

void cli_hold_messages(bool hold)
{
	pthread_mutex_lock(&progress.lock);
	progress.holding = hold;
	for (const char *line = psym_buf_text(&progress.held); *line;
	     line += strcspn(line, "\n") + 1)
		fprintf(stderr, "perfsym: %.*s\n", (int)strcspn(line, "\n"), line);
	if (progress.held_count > MOST_HELD)
		fprintf(stderr, "perfsym: and %zu more\n", progress.held_count - MOST_HELD);
	psym_buf_free(&progress.held);
	progress.held_count = 0;
	pthread_mutex_unlock(&progress.lock);
}

size_t cli_held_messages(struct psym_buf *out)
{
	pthread_mutex_lock(&progress.lock);
	size_t count = progress.held_count;
	if (out)
		buf_bytes(out, progress.held.data, progress.held.size);
	pthread_mutex_unlock(&progress.lock);
	return count;
}

void cli_warn(__attribute__((unused)) void *context, const char *message)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	static struct psym_intern said;
	pthread_mutex_lock(&lock);
	size_t count = said.items.count;
	bool is_new = psym_intern(&said, message, strlen(message)) >= count;
	pthread_mutex_unlock(&lock);
	if (is_new)
		cli_message("%s", message);
}

static uint64_t now_ms(void)
{
	struct timespec now;
	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static void draw_progress(const struct psym_reader_stats *stats)
{
	fprintf(stderr, ERASE_LINE "perfsym: read %" PRIu64 " MB", stats->bytes_read >> 20);
	if (stats->bytes_total)
		fprintf(stderr, " of %" PRIu64 " (%.0f%%)", stats->bytes_total >> 20,
			100.0 * (double)stats->bytes_read / (double)stats->bytes_total);
	progress.shown = true;
}

void cli_progress(const struct psym_reader_stats *stats, bool finished)
{
	uint64_t now = now_ms();
	pthread_mutex_lock(&progress.lock);
	if (finished) {
		erase_progress();
		progress.next_ms = 0;
	} else if (!progress.next_ms) {
		progress.next_ms = now + QUIET_MS;
	} else if (now >= progress.next_ms && !progress.holding) {
		draw_progress(stats);
		progress.next_ms = now + REFRESH_MS;
	}
	pthread_mutex_unlock(&progress.lock);
}

static void draw_download(const char *name, uint64_t done, uint64_t total)
{
	AUTO_BUF shown = { 0 };
	psym_escape_text(&shown, base_name(name));
	fprintf(stderr, ERASE_LINE "perfsym: %s debuginfod for %.24s",
		total ? "downloading from" : "asking", psym_buf_text(&shown));
	if (total)
		fprintf(stderr, ": %.0f%% of %.1f MB", 100.0 * (double)done / (double)total,
			(double)total / (1 << 20));
	progress.shown = true;
}

void cli_download_progress(const char *name, uint64_t done, uint64_t total, bool finished)
{
	uint64_t now = now_ms();
	bool announce = false;
	pthread_mutex_lock(&progress.lock);
	if (finished) {
		erase_progress();
		progress.next_download_ms = 0;
	} else if (!progress.next_download_ms) {
		progress.next_download_ms = now + QUIET_MS;
	} else if (now >= progress.next_download_ms && isatty(STDERR_FILENO) && !progress.holding) {
		draw_download(name, done, total);
		progress.next_download_ms = now + REFRESH_MS;
	} else if (now >= progress.next_download_ms && total) {
		announce = true;
		progress.next_download_ms = UINT64_MAX;
	}
	pthread_mutex_unlock(&progress.lock);
	if (announce)
		cli_message("downloading %.1f MB from debuginfod for %s", (double)total / (1 << 20),
			    name);
}
