// The text of the kernel's records, other than samples.
#include <inttypes.h>

#include "base/escape.h"
#include "output/bit_names.h"
#include "output/names.h"
#include "output/records/records.h"

static void print_file_identity(struct psym_buf *out, const struct psym_record *record,
				const struct psym_mmap *mmap)
{
	char id[PSYM_BUILD_ID_TEXT];
	if (record->misc & PERF_MISC_MMAP_BUILD_ID)
		psym_buf_printf(out, " <%s>", psym_build_id_format(&mmap->build_id, id));
	else
		psym_buf_printf(out, " %02x:%02x %" PRIu64 " %" PRIu64, mmap->major, mmap->minor,
				mmap->inode, mmap->inode_generation);
}

static void print_mmap(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_record *record)
{
	struct psym_mmap mmap;
	if (!psym_decode_mmap(header, record, &mmap))
		return;
	psym_buf_printf(out, " %d/%d: [%#" PRIx64 "(%#" PRIx64 ") @ %#" PRIx64, mmap.pid, mmap.tid,
			mmap.start, mmap.size, mmap.offset);
	if (record->type == PERF_RECORD_MMAP) {
		buf_string(out, mmap.executable ? "]: x " : "]: r ");
	} else {
		print_file_identity(out, record, &mmap);
		buf_string(out, "]: ");
		for (int bit = 0; bit < 3; bit++)
			buf_bytes(out, mmap.protection >> bit & 1 ? &"rwx"[bit] : "-", 1);
		buf_string(out, mmap.shared ? "s " : "p ");
	}
	psym_escape_text(out, mmap.path);
}

static void print_comm(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_record *record)
{
	struct psym_comm comm;
	if (!psym_decode_comm(header, record, &comm))
		return;
	buf_string(out, comm.exec ? " exec: " : ": ");
	psym_escape_text(out, comm.name);
	psym_buf_printf(out, ":%d/%d", comm.pid, comm.tid);
}

static void print_task(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_record *record)
{
	struct psym_task task;
	if (psym_decode_task(header, record, &task))
		psym_buf_printf(out, "(%d:%d):(%d:%d)", task.pid, task.tid, task.parent_pid,
				task.parent_tid);
}

static void print_switch(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_record *record)
{
	bool leaves = record->misc & PERF_MISC_SWITCH_OUT;
	const char *leaving = record->misc & PERF_MISC_SWITCH_PREEMPT ? "OUT preempt" : "OUT";
	psym_buf_printf(out, " %-11s", leaves ? leaving : "IN");
	if (record->type == PERF_RECORD_SWITCH)
		return;
	struct psym_cursor cur = record_body(header, record);
	int32_t pid = (int32_t)cursor_u32(&cur), tid = (int32_t)cursor_u32(&cur);
	psym_buf_printf(out, "  %s pid/tid: %5d/%-5d", leaves ? "next" : "prev", pid, tid);
}

static void print_lost(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_record *record)
{
	struct psym_cursor cur = record_body(header, record);
	cursor_skip(&cur, 8); // the event's id
	psym_buf_printf(out, " lost %" PRIu64, cursor_u64(&cur));
}

static void print_namespaces(struct psym_buf *out, struct psym_cursor *cur)
{
	enum { ENTRY_SIZE = 16, PER_LINE = 4 };
	static const char *const names[] = { "net", "uts", "ipc", "pid", "user", "mnt", "cgroup" };
	int32_t pid = (int32_t)cursor_u32(cur), tid = (int32_t)cursor_u32(cur);
	uint64_t count = cursor_u64(cur);
	psym_buf_printf(out, " %d/%d - nr_namespaces: %" PRIu64 "\n\t\t[", pid, tid, count);
	for (size_t i = 0; i < count && cursor_left(cur) >= ENTRY_SIZE; i++) {
		uint64_t device = cursor_u64(cur), inode = cursor_u64(cur);
		psym_buf_printf(out, "%s%zu/%s: %" PRIu64 "/%#" PRIx64,
				!i	     ? "" :
				i % PER_LINE ? ", " :
					       ", \n\t\t ",
				i, i < ARRAY_SIZE(names) ? names[i] : "UNKNOWN", device, inode);
	}
	buf_char(out, ']');
}

static void print_cgroup(struct psym_buf *out, struct psym_cursor *cur)
{
	psym_buf_printf(out, " cgroup: %" PRIu64 " ", cursor_u64(cur));
	psym_escape_text(out, cursor_string(cur));
}

static void print_ksymbol(struct psym_buf *out, struct psym_cursor *cur)
{
	psym_buf_printf(out, " addr %" PRIx64, cursor_u64(cur));
	psym_buf_printf(out, " len %u", cursor_u32(cur));
	psym_buf_printf(out, " type %u", cursor_u16(cur));
	psym_buf_printf(out, " flags 0x%x name ", cursor_u16(cur));
	psym_escape_text(out, cursor_string(cur));
}

static void print_bpf_event(struct psym_buf *out, struct psym_cursor *cur)
{
	uint16_t type = cursor_u16(cur), flags = cursor_u16(cur);
	psym_buf_printf(out, " type %u, flags %u, id %u", type, flags, cursor_u32(cur));
}

static void print_poked_bytes(struct psym_buf *out, const char *which, struct psym_span bytes)
{
	for (size_t i = 0; i < bytes.size; i++) {
		if (i % 16 == 0)
			psym_buf_printf(out, "\n            %s bytes:", which);
		psym_buf_printf(out, " %02x", bytes.data[i]);
	}
}

static void print_text_poke(struct psym_buf *out, const struct psym_placed_record *placed,
			    struct psym_cursor *cur)
{
	uint64_t addr = cursor_u64(cur);
	uint16_t old_size = cursor_u16(cur), new_size = cursor_u16(cur);
	psym_buf_printf(out, " %" PRIx64 " ", addr);
	if (placed->first_sample_time && placed->record->time > placed->first_sample_time) {
		const struct psym_frame *frame = psym_resolve_kernel(placed->resolver, addr);
		if (frame->function)
			psym_print_function(out, frame->function);
		psym_print_function_offset(out, frame, 0);
	}
	psym_buf_printf(out, " old len %u new len %u", old_size, new_size);
	print_poked_bytes(out, "Old", cursor_span(cur, old_size));
	print_poked_bytes(out, "New", cursor_span(cur, new_size));
}

static void print_aux(struct psym_buf *out, struct psym_cursor *cur)
{
	uint64_t offset = cursor_u64(cur), size = cursor_u64(cur), flags = cursor_u64(cur);
	psym_buf_printf(out, " offset: %#" PRIx64 " size: %#" PRIx64 " flags: %#" PRIx64 " [",
			offset, size, flags);
	print_bit_names(out, flags, "T,O,P,C,", "");
	buf_char(out, ']');
}

bool psym_print_record_details(struct psym_buf *out, const struct psym_header *header,
			       const struct psym_placed_record *placed)
{
	const struct psym_record *record = placed->record;
	struct psym_cursor cur = record_body(header, record);
	switch (record->type) {
	case PERF_RECORD_MMAP:
	case PERF_RECORD_MMAP2:
		print_mmap(out, header, record);
		break;
	case PERF_RECORD_COMM:
		print_comm(out, header, record);
		break;
	case PERF_RECORD_FORK:
	case PERF_RECORD_EXIT:
		print_task(out, header, record);
		break;
	case PERF_RECORD_SWITCH:
	case PERF_RECORD_SWITCH_CPU_WIDE:
		print_switch(out, header, record);
		break;
	case PERF_RECORD_LOST:
		print_lost(out, header, record);
		break;
	case PERF_RECORD_NAMESPACES:
		print_namespaces(out, &cur);
		break;
	case PERF_RECORD_CGROUP:
		print_cgroup(out, &cur);
		break;
	case PERF_RECORD_KSYMBOL:
		print_ksymbol(out, &cur);
		break;
	case PERF_RECORD_BPF_EVENT:
		print_bpf_event(out, &cur);
		break;
	case PERF_RECORD_TEXT_POKE:
		print_text_poke(out, placed, &cur);
		break;
	case PERF_RECORD_AUX:
		print_aux(out, &cur);
		break;
	case PERF_RECORD_ITRACE_START:
		psym_buf_printf(out, " pid: %u", cursor_u32(&cur));
		psym_buf_printf(out, " tid: %u", cursor_u32(&cur));
		break;
	case PERF_RECORD_AUX_OUTPUT_HW_ID:
		psym_buf_printf(out, " hw_id: %#" PRIx64, cursor_u64(&cur));
		break;
	default:
		return psym_print_own_record_details(out, header, record);
	}
	buf_char(out, '\n');
	return true;
}

void psym_print_record(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_placed_record *placed)
{
	print_record_name(out, placed->record);
	if (!psym_print_record_details(out, header, placed))
		buf_char(out, '\n');
}
