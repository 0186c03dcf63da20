// Builds a recording's header from what the container and the first records say, and finds the
// event that a record belongs to.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"
#include "perfdata/record.h"

// All zeros is an empty one.
struct psym_preamble {
	struct psym_header header;
	struct psym_table events_by_id;
	struct psym_arena arena;
};

void psym_preamble_free(struct psym_preamble *preamble);

// `attr` and `ids` must outlive the preamble.
struct psym_error *psym_preamble_add_event(struct psym_preamble *preamble, struct psym_span attr,
					   struct psym_span ids);

// `bytes` must outlive the preamble. An unknown feature is ignored.
void psym_preamble_set_feature(struct psym_preamble *preamble, uint64_t feature,
			       struct psym_span bytes);

// Copies what one of perf's own records adds to the header, if anything.
struct psym_error *psym_preamble_add_record(struct psym_preamble *preamble, uint32_t type,
					    struct psym_span record);

// Completes the header. Nothing may be added afterwards.
struct psym_error *psym_preamble_finish(struct psym_preamble *preamble);

// All events keep the id in the same place. perf's own records have none, and count as the first
// event's. NULL if the id is unknown.
static inline const struct psym_event *preamble_find_event(const struct psym_preamble *preamble,
							   const struct psym_record *record)
{
	const struct psym_header *header = &preamble->header;
	if (likely(header->events.count <= 1))
		return header->events.count ? header->events.data[0] : NULL;
	const struct psym_event *first = header->events.data[0];
	bool sample = record->type == PERF_RECORD_SAMPLE;
	uint32_t place = sample ? first->layout.id : first->layout.trailer_id;
	if (!place || place + 8 > record->size)
		return first;
	uint64_t id =
		load_u64(record->data + (sample ? place : record->size - place), header->swap);
	const struct psym_event *event = table_pointer(&preamble->events_by_id, id);
	return event ? event : sample && id ? NULL : first;
}

// The kernel's record at `data`, whose size is known to be sound. `event` is NULL in a sample that
// cannot be used.
static inline __attribute__((always_inline)) void preamble_describe(
	const struct psym_preamble *preamble, const uint8_t *data, struct psym_record *ret)
{
	bool swap = preamble->header.swap;
	struct psym_record record = {
		.data = data,
		.pid = -1,
		.tid = -1,
		.type = (uint16_t)load_u32(data, swap),
		.misc = load_u16(data + 4, swap),
		.size = load_u16(data + 6, swap),
	};
	record.event = preamble_find_event(preamble, &record);
	uint32_t tid = 0, time = 0;
	if (likely(record.event)) {
		const struct psym_record_layout *layout = &record.event->layout;
		if (likely(record.type == PERF_RECORD_SAMPLE &&
			   record.size >= layout->fixed_size)) {
			tid = layout->tid;
			time = layout->time;
		} else if (record.type == PERF_RECORD_SAMPLE) {
			record.event = NULL;
		} else if (record.size >=
			   PERF_RECORD_HEADER_SIZE + (uint32_t)layout->trailer_size) {
			tid = layout->trailer_tid ? record.size - layout->trailer_tid : 0;
			time = layout->trailer_time ? record.size - layout->trailer_time : 0;
		}
	}
	if (likely(tid)) {
		record.pid = (int32_t)load_u32(data + tid, swap);
		record.tid = (int32_t)load_u32(data + tid + 4, swap);
	}
	if (likely(time))
		record.time = load_u64(data + time, swap);
	if (unlikely(record.time == UINT64_MAX))
		record.time = 0;
	*ret = record;
}
