// Copies maps and some sampled addresses during the scan, and shows them later.
#include "perfdata/read/preview.h"

#include "perfdata/format/sample.h"

bool psym_preview_add(struct psym_preview *preview, const struct psym_header_builder *builder,
		      const uint8_t *data, uint32_t size)
{
	struct psym_record record;
	header_builder_describe(builder, data, size, &record);
	if (!record.event || record_cpumode(&record) != PERF_CPUMODE_USER)
		return true;
	if (record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) {
		buf_bytes(&preview->maps, data, size);
		return !preview->maps.failed;
	}
	struct psym_sample_hint hint = { record_ip(&builder->header, &record), record.time,
					 record.pid };
	return !hint.addr || vector_push(&preview->hints, hint);
}

bool psym_preview_show(const struct psym_preview *preview,
		       const struct psym_header_builder *builder,
		       const struct psym_preload_hooks *hooks)
{
	struct psym_span maps = buf_span(&preview->maps);
	while (maps.size >= PERF_RECORD_HEADER_SIZE) {
		// A mapped file can be rewritten between the check of a size and the copy.
		uint16_t size = load_u16(maps.data + 6, builder->header.swap);
		if (size < PERF_RECORD_HEADER_SIZE || size > maps.size)
			break;
		struct psym_record record;
		struct psym_mmap mmap;
		header_builder_describe(builder, maps.data, size, &record);
		if (record.event && psym_decode_mmap(&builder->header, &record, &mmap) &&
		    !hooks->map(hooks->context, &mmap, record.time))
			return false;
		maps = span_slice(maps, size, maps.size - size);
	}
	vector_for_each(hint, &preview->hints)
		if (!hooks->sample(hooks->context, hint))
			return false;
	return true;
}
