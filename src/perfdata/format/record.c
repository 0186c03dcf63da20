// Decodes the records that describe maps, tasks and kernel symbols.
#include "perfdata/format/record.h"

#include "perfdata/format/extensions.h"

// Linux's values, which are the same on all architectures but for MAP_HUGETLB on MIPS and Xtensa.
enum { PROTECTION_EXEC = 4, FLAG_SHARED = 1, FLAG_HUGE_PAGES = 0x40000 };

static void read_file_identity(struct psym_cursor *cur, uint16_t misc, struct psym_mmap *mmap)
{
	if (misc & PERF_MISC_MMAP_BUILD_ID) {
		uint8_t size = cursor_u8(cur);
		cursor_skip(cur, 3);
		struct psym_span bytes = cursor_span(cur, PSYM_BUILD_ID_MAX);
		mmap->build_id = psym_build_id_from(span_slice(bytes, 0, size));
		if (size > PSYM_BUILD_ID_MAX)
			cursor_fail(cur);
		return;
	}
	mmap->major = cursor_u32(cur);
	mmap->minor = cursor_u32(cur);
	mmap->inode = cursor_u64(cur);
	mmap->inode_generation = cursor_u64(cur);
	mmap->has_inode = mmap->inode != 0;
}

bool psym_decode_mmap(const struct psym_header *header, const struct psym_record *record,
		      struct psym_mmap *ret)
{
	struct psym_cursor cur = record_body(header, record);
	*ret = (struct psym_mmap){ .executable = !(record->misc & PERF_MISC_MMAP_DATA) };
	ret->pid = (int32_t)cursor_u32(&cur);
	ret->tid = (int32_t)cursor_u32(&cur);
	ret->start = cursor_u64(&cur);
	ret->size = cursor_u64(&cur);
	ret->offset = cursor_u64(&cur);
	if (record->type == PERF_RECORD_MMAP2) {
		read_file_identity(&cur, record->misc, ret);
		ret->protection = cursor_u32(&cur);
		ret->flags = cursor_u32(&cur);
		// perf leaves the protection empty in the records that it makes for the kernel and
		// JITs.
		if (ret->protection)
			ret->executable = ret->protection & PROTECTION_EXEC;
		ret->shared = ret->flags & FLAG_SHARED;
		ret->huge_pages = ret->flags & FLAG_HUGE_PAGES;
	}
	ret->path = cursor_string(&cur);
	if (header_has_extensions(header) && !cur.failed) {
		struct psym_cursor rest = cur;
		cursor_skip(&rest, -(strlen(ret->path) + 1) & 7);
		ret->content_id = psym_read_content_id(cursor_span(&rest, cursor_left(&rest)));
	}
	return !cur.failed;
}

bool psym_decode_comm(const struct psym_header *header, const struct psym_record *record,
		      struct psym_comm *ret)
{
	struct psym_cursor cur = record_body(header, record);
	ret->pid = (int32_t)cursor_u32(&cur);
	ret->tid = (int32_t)cursor_u32(&cur);
	ret->name = cursor_string(&cur);
	ret->exec = record->misc & PERF_MISC_COMM_EXEC;
	return !cur.failed;
}

bool psym_decode_task(const struct psym_header *header, const struct psym_record *record,
		      struct psym_task *ret)
{
	struct psym_cursor cur = record_body(header, record);
	ret->pid = (int32_t)cursor_u32(&cur);
	ret->parent_pid = (int32_t)cursor_u32(&cur);
	ret->tid = (int32_t)cursor_u32(&cur);
	ret->parent_tid = (int32_t)cursor_u32(&cur);
	ret->synthesized = record->misc & PERF_MISC_FORK_SYNTHESIZED;
	return !cur.failed;
}

bool psym_decode_module_note(const struct psym_header *header, const struct psym_record *record,
			     struct psym_module_note *ret)
{
	struct psym_cursor cur = record_body(header, record);
	uint16_t type = cursor_u16(&cur);
	ret->kind = cursor_u16(&cur);
	uint32_t magic = cursor_u32(&cur);
	ret->start = cursor_u64(&cur);
	return record->type == PERF_RECORD_BPF_EVENT && type == PERF_BPF_EVENT_UNKNOWN &&
	       magic == PSYM_MODULE_NOTE_MAGIC && !cur.failed;
}

bool psym_decode_ksymbol(const struct psym_header *header, const struct psym_record *record,
			 struct psym_ksymbol *ret)
{
	struct psym_cursor cur = record_body(header, record);
	ret->addr = cursor_u64(&cur);
	ret->size = cursor_u32(&cur);
	ret->type = cursor_u16(&cur);
	ret->unregister = cursor_u16(&cur) & 1;
	ret->name = cursor_string(&cur);
	return !cur.failed;
}

int32_t psym_record_cpu(const struct psym_header *header, const struct psym_record *record)
{
	const struct psym_record_layout *layout = record->event ? &record->event->layout : NULL;
	if (!layout || !layout->trailer_cpu ||
	    record->size < PERF_RECORD_HEADER_SIZE + (uint32_t)layout->trailer_size)
		return -1;
	return (int32_t)load_u32(record->data + record->size - layout->trailer_cpu, header->swap);
}

const char *psym_record_name(uint32_t type)
{
	// clang-format off
	static const char *const names[] = {
		[PERF_RECORD_MMAP] = "MMAP", "LOST", "COMM", "EXIT", "THROTTLE", "UNTHROTTLE", "FORK",
		"READ", "SAMPLE", "MMAP2", "AUX", "ITRACE_START", "LOST_SAMPLES", "SWITCH",
		"SWITCH_CPU_WIDE", "NAMESPACES", "KSYMBOL", "BPF_EVENT", "CGROUP", "TEXT_POKE",
		"AUX_OUTPUT_HW_ID", "CALLCHAIN_DEFERRED",

		[PERF_RECORD_ATTR] = "ATTR", "EVENT_TYPE", "TRACING_DATA", "BUILD_ID",
		"FINISHED_ROUND", "ID_INDEX", "AUXTRACE_INFO", "AUXTRACE", "AUXTRACE_ERROR",
		"THREAD_MAP", "CPU_MAP", "STAT_CONFIG", "STAT", "STAT_ROUND", "EVENT_UPDATE",
		"TIME_CONV", "FEATURE", "COMPRESSED", "FINISHED_INIT", "COMPRESSED2", "BPF_METADATA",
		"SCHEDSTAT_CPU", "SCHEDSTAT_DOMAIN",
	};
	// clang-format on
	return type < ARRAY_SIZE(names) ? names[type] : NULL;
}
