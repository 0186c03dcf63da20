// The lines of --show-*-events.
#include <inttypes.h>

#include "base/escape.h"
#include "output/script/details.h"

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

void psym_print_record(struct psym_buf *out, const struct psym_header *header,
		       const struct psym_record *record)
{
	const char *name = psym_record_name(record->type);
	psym_buf_printf(out, "PERF_RECORD_%s", name ? name : "UNKNOWN");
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
	default:
		break;
	}
	buf_char(out, '\n');
}
