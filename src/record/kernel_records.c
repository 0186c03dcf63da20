// Lays out the records that change the kernel's address space.
#include "record/kernel_records.h"

#include <sys/mman.h>

#include "perfdata/write/encode.h"

static struct psym_error *inject(struct psym_capture *capture, uint32_t type, uint16_t misc,
				 const struct psym_buf *body, uint64_t time)
{
	return body->failed ? psym_out_of_memory() :
			      psym_capture_inject(capture, type, misc, buf_span(body), -1, 0, time);
}

struct psym_error *psym_inject_kernel_map(struct psym_capture *capture,
					  const struct psym_kernel_map *map, uint64_t time)
{
	AUTO_BUF body = { 0 };
	encode_u32(&body, UINT32_MAX);
	encode_u32(&body, 0);
	encode_u64(&body, map->start);
	encode_u64(&body, map->size);
	encode_u64(&body, map->offset);
	const uint8_t id_size[4] = { map->id.size };
	buf_bytes(&body, id_size, sizeof(id_size));
	buf_bytes(&body, map->id.bytes, sizeof(map->id.bytes));
	encode_u32(&body, PROT_READ | PROT_EXEC);
	encode_u32(&body, MAP_PRIVATE);
	psym_encode_text(&body, map->path);
	uint16_t misc = PERF_RECORD_MISC_KERNEL |
			(map->id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0);
	return inject(capture, PERF_RECORD_MMAP2, misc, &body, time);
}

struct psym_error *psym_inject_ksymbol(struct psym_capture *capture,
				       const struct psym_ksymbol *ksymbol, uint64_t time)
{
	AUTO_BUF body = { 0 };
	encode_u64(&body, ksymbol->addr);
	encode_u32(&body, ksymbol->size);
	const uint16_t type_and_flags[] = {
		ksymbol->type, ksymbol->unregister ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0
	};
	buf_bytes(&body, type_and_flags, sizeof(type_and_flags));
	psym_encode_text(&body, ksymbol->name);
	return inject(capture, PERF_RECORD_KSYMBOL, 0, &body, time);
}

struct psym_error *psym_inject_module_note(struct psym_capture *capture,
					   enum psym_module_note_kind kind, uint64_t start,
					   uint64_t time)
{
	AUTO_BUF body = { 0 };
	const uint16_t type_and_flags[] = { PERF_BPF_EVENT_UNKNOWN, (uint16_t)kind };
	buf_bytes(&body, type_and_flags, sizeof(type_and_flags));
	encode_u32(&body, PSYM_MODULE_NOTE_MAGIC);
	encode_u64(&body, start);
	return inject(capture, PERF_RECORD_BPF_EVENT, 0, &body, time);
}
