#include "perfdata/read/preview.h"

#include "perfdata/format/sample.h"

bool psym_preview_add(struct psym_preview *preview, const struct psym_header_builder *preamble,
		      const uint8_t *data, uint32_t size)
{
	struct psym_record record;
	header_builder_describe(preamble, data, size, &record);
	if (!record.event || record_cpumode(&record) != PERF_CPUMODE_USER)
		return true;
	if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) {
		buf_bytes(&preview->maps, data, size);
		return !preview->maps.failed;
	}
	struct psym_glimpse glimpse = { record_ip(&preamble->header, &record), record.time,
					record.pid };
	return !glimpse.addr || vector_push(&preview->glimpses, glimpse);
}

bool psym_preview_show(const struct psym_preview *preview,
		       const struct psym_header_builder *preamble,
		       const struct psym_onlooker *onlooker)
{
	struct psym_span maps = buf_span(&preview->maps);
	while (maps.size >= PERF_RECORD_HEADER_SIZE) {
		// A mapped file can be rewritten between the check of a size and the copy.
		uint16_t size = load_u16(maps.data + 6, preamble->header.swap);
		if (size < PERF_RECORD_HEADER_SIZE || size > maps.size)
			break;
		struct psym_record record;
		struct psym_mmap mmap;
		header_builder_describe(preamble, maps.data, size, &record);
		if (record.event && psym_decode_mmap(&preamble->header, &record, &mmap) &&
		    !onlooker->map(onlooker->context, &mmap, record.time))
			return false;
		maps = span_slice(maps, size, maps.size - size);
	}
	vector_for_each(glimpse, &preview->glimpses)
		if (!onlooker->sample(onlooker->context, glimpse))
			return false;
	return true;
}
