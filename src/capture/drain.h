// The inside of a capture, and the thread that drains its rings.
#pragma once

#include "capture/byte_queue.h"
#include "capture/capture.h"
#include "capture/control.h"
#include "capture/counters.h"

enum { PSYM_STACK_STOPS = 256 };

struct psym_capture {
	struct psym_capture_options options;
	struct psym_event_list events;
	struct psym_target target;
	struct psym_rings rings;
	struct psym_counters counters;
	struct psym_byte_queue queue;
	struct psym_byte_source source;
	struct psym_control control;
	int stop_fd; // an eventfd
	pthread_t thread;
	bool has_thread;

	pthread_mutex_t stats_lock;
	struct psym_capture_stats shown_stats; // as of the last round

	// For psym_capture_start(), and then for the drain thread.
	struct psym_capture_stats stats;
	struct psym_buf pending; // records on their way to the queue
	struct psym_stack_stop {
		int32_t pid;
		uint64_t addr;
	} stack_stops[PSYM_STACK_STOPS]; // that observers have been told of, by their hash
	uint8_t scratch[UINT16_MAX + 1];
};

// Shows a record that is no sample to the observers, and adds it to `pending`.
struct psym_error *psym_drain_side_record(struct psym_capture *capture, struct psym_span record);

// Moves all that the rings of one kind hold to `pending`.
struct psym_error *psym_drain_rings(struct psym_capture *capture, bool side_band);

// Ends the round, and hands `pending` to the queue.
struct psym_error *psym_drain_end_round(struct psym_capture *capture);

// The thread. It runs until the capture is to end, and then ends the queue.
void *psym_drain_run(void *context);
