// Fetches each program and each BTF once.
#include "record/bpf_log.h"

#include "kernel/running_bpf.h"
#include "perfdata/write/encode.h"

// A machine that loads programs without end must not fill the recorder's memory.
enum { SIZE_LIMIT = 256 << 20 };

static bool add_btf(struct psym_bpf_log *log, uint32_t id)
{
	if (!id || table_number(&log->btf_ids, id))
		return true;
	AUTO_BUF btf = { 0 };
	if (!psym_running_btf(id, &btf))
		return !btf.failed;
	encode_u32(&log->btfs, id);
	encode_u32(&log->btfs, (uint32_t)btf.size);
	buf_bytes(&log->btfs, btf.data, btf.size);
	return !log->btfs.failed && psym_table_set_number(&log->btf_ids, id, 1);
}

static bool note_size(void *context, const struct psym_bpf_image *image)
{
	struct psym_bpf_log *log = context;
	return !image->code.size ||
	       psym_table_set_number(&log->sizes, image->addr, image->code.size);
}

struct psym_error *psym_bpf_log_add(struct psym_bpf_log *log, uint32_t id,
				    const struct psym_diag *diag)
{
	size_t start = log->programs.size;
	if (log->full || table_number(&log->program_ids, id))
		return NULL;
	if (!psym_running_bpf_program(id, &log->programs))
		return log->programs.failed ? psym_out_of_memory() : NULL;
	struct psym_cursor cur = cursor_at(buf_span(&log->programs), start, false);
	struct psym_bpf_program program = psym_feature_bpf_program(&cur);
	if (!psym_table_set_number(&log->program_ids, id, 1) ||
	    !psym_bpf_each_image(&program, note_size, log) || !add_btf(log, program.lines.btf_id))
		return psym_out_of_memory();
	log->full = log->programs.size + log->btfs.size > SIZE_LIMIT;
	if (log->full)
		psym_warn(
			diag,
			"%d MiB of BPF programs are kept; later ones get names, but no code or lines",
			SIZE_LIMIT >> 20);
	return NULL;
}

static struct psym_error *write_feature(struct psym_writer *writer, enum psym_feature feature,
					size_t count, const struct psym_buf *entries)
{
	if (!count)
		return NULL;
	AUTO_BUF bytes = { 0 };
	encode_u32(&bytes, (uint32_t)count);
	buf_bytes(&bytes, entries->data, entries->size);
	return bytes.failed ? psym_out_of_memory() :
			      psym_writer_set_feature(writer, feature, buf_span(&bytes));
}

struct psym_error *psym_bpf_log_write(const struct psym_bpf_log *log, struct psym_writer *writer)
{
	struct psym_error *err = write_feature(writer, PERF_FEATURE_BPF_PROG_INFO,
					       log->program_ids.count, &log->programs);
	return err ? err :
		     write_feature(writer, PERF_FEATURE_BPF_BTF, log->btf_ids.count, &log->btfs);
}

void psym_bpf_log_free(struct psym_bpf_log *log)
{
	psym_buf_free(&log->programs);
	psym_buf_free(&log->btfs);
	psym_table_free(&log->program_ids);
	psym_table_free(&log->btf_ids);
	psym_table_free(&log->sizes);
}
