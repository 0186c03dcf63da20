// Builds a recording's header from what the container and the first records say, and finds the
// event that a record belongs to.
#pragma once

#include "base/arena.h"
#include "base/error.h"
#include "base/table.h"
#include "perfdata/format/record.h"

// All zeros is an empty one.
struct psym_header_builder {
	struct psym_header header;
	struct psym_table events_by_id;
	struct psym_arena arena;
	bool unordered; // every record counts as having time 0
};

void psym_header_builder_free(struct psym_header_builder *builder);

// `attr` and `ids` must outlive the header builder.
struct psym_error *psym_header_builder_add_event(struct psym_header_builder *builder,
						 struct psym_span attr, struct psym_span ids);

// `bytes` must outlive the header builder. An unknown feature is ignored.
void psym_header_builder_set_feature(struct psym_header_builder *builder, uint64_t feature,
				     struct psym_span bytes);

// Copies what one of perf's own records adds to the header, if anything.
struct psym_error *psym_header_builder_add_record(struct psym_header_builder *builder,
						  uint32_t type, struct psym_span record);

// Completes the header. Nothing may be added afterwards.
struct psym_error *psym_header_builder_finish(struct psym_header_builder *builder);

// All events keep the id in the same place. perf's own records have none, and count as the first
// event's. NULL if the id is unknown.
static inline const struct psym_event *header_builder_find_event(
	const struct psym_header_builder *builder, const uint8_t *data, uint32_t size, bool sample)
{
	const struct psym_header *header = &builder->header;
	if (likely(header->events.count <= 1))
		return header->events.count ? header->events.data[0] : NULL;
	const struct psym_event *first = header->events.data[0];
	uint32_t place = sample ? first->layout.id : first->layout.trailer_id;
	if (!place || place + 8 > size)
		return first;
	uint64_t id = load_u64(data + (sample ? place : size - place), header->swap);
	const struct psym_event *event = table_pointer(&builder->events_by_id, id);
	return event ? event : sample && id ? NULL : first;
}

// The kernel's record at `data`, whose size is known to be sound. `event` is NULL in a sample that
// cannot be used. Each member is stored once and in place: copying a structure that was just
// written in pieces stalls the processor.
static inline __attribute__((always_inline)) void header_builder_describe(
	const struct psym_header_builder *builder, const uint8_t *data, uint32_t size,
	struct psym_record *restrict ret)
{
	bool swap = builder->header.swap;
	uint16_t type = (uint16_t)load_u32(data, swap);
	bool sample = type == PERF_RECORD_SAMPLE;
	const struct psym_event *event = header_builder_find_event(builder, data, size, sample);
	uint32_t tid_place = 0, time_place = 0;
	if (likely(event)) {
		const struct psym_record_layout *layout = &event->layout;
		if (likely(sample && size >= layout->fixed_size)) {
			tid_place = layout->tid;
			time_place = layout->time;
		} else if (sample) {
			event = NULL;
		} else if (size >= PERF_RECORD_HEADER_SIZE + (uint32_t)layout->trailer_size) {
			tid_place = layout->trailer_tid ? size - layout->trailer_tid : 0;
			time_place = layout->trailer_time ? size - layout->trailer_time : 0;
		}
	}
	uint64_t time = time_place ? load_u64(data + time_place, swap) : 0;
	ret->data = data;
	ret->event = event;
	ret->sampler = NULL;
	ret->time = time == UINT64_MAX ? 0 : time;
	ret->read_period = 0;
	ret->pid = tid_place ? (int32_t)load_u32(data + tid_place, swap) : -1;
	ret->tid = tid_place ? (int32_t)load_u32(data + tid_place + 4, swap) : -1;
	ret->size = size;
	ret->type = type;
	ret->misc = load_u16(data + 4, swap);
}

// The time that a record is sorted by. Zero means "as soon as it is read".
static inline uint64_t header_builder_sort_time(const struct psym_header_builder *builder,
						const struct psym_record *record)
{
	return builder->unordered ? 0 : record->time;
}
