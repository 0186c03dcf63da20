// Copies records behind their announcements.
#include "perfdata/read/stored.h"

#include "perfdata/read/scan.h"

static struct psym_stored_record *allocate(struct psym_scanner *scanner, size_t record_size)
{
	size_t size = sizeof(struct psym_stored_record) + PERF_RECORD_HEADER_SIZE + record_size;
	size += -size % _Alignof(struct psym_stored_record);
	if (!scanner->copies || scanner->copies_used + size > PSYM_BLOCK_SIZE) {
		psym_blocks_drop(scanner->blocks, scanner->copies);
		scanner->copies = psym_blocks_buffer(scanner->blocks);
		scanner->copies_used = 0;
		if (!scanner->copies)
			return NULL;
	}
	scanner->copies_used += size;
	return (void *)(scanner->copies->buffer + scanner->copies_used - size);
}

bool psym_stored_add(struct psym_scanner *scanner, struct psym_scanned_chunk *chunk,
		     struct psym_span bytes, const char *file, uint64_t offset)
{
	struct psym_stored_record *stored = allocate(scanner, bytes.size);
	if (!stored)
		return false;
	bool swap = scanner->builder->header.swap;
	uint8_t *announcement = (uint8_t *)(stored + 1);
	uint8_t *copy = announcement + PERF_RECORD_HEADER_SIZE;
	memset(announcement, 0, PERF_RECORD_HEADER_SIZE);
	announcement[scanner->builder->header.big_endian ? 7 : 6] = PERF_RECORD_HEADER_SIZE;
	memcpy(copy, bytes.data, bytes.size);

	// The copy is judged anew, since a mapped file can be rewritten after it was scanned.
	uint32_t type = load_u32(copy, swap);
	*stored = (struct psym_stored_record){
		.record = { .data = copy,
			    .size = (uint32_t)bytes.size,
			    .type = (uint16_t)type,
			    .misc = load_u16(copy + 4, swap) },
		.file = file,
		.offset = offset,
		.is_own = type - 1 >= PERF_RECORD_LAST_OF_KERNEL ||
			  load_u16(copy + 6, swap) != bytes.size,
	};
	struct psym_run run = { .pos = announcement, .end = copy, .block = scanner->copies };
	if (!stored->is_own) {
		header_builder_describe(scanner->builder, copy, (uint32_t)bytes.size,
					&stored->record);
		run.time = header_builder_sort_time(scanner->builder, &stored->record);
		run.end += bytes.size;
	}
	if (!vector_push(&chunk->runs, run))
		return false;
	run.block->holders++;
	return true;
}
