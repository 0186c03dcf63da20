// Asks bpf(2) about programs and their BTF.
#include "kernel/running_bpf.h"

#include <linux/bpf.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/file.h"
#include "perfdata/format/bpf.h"

// The kernel refuses a command unless the bytes that it does not use are zero.
static union bpf_attr *cleared(union bpf_attr *attr)
{
	return memset(attr, 0, sizeof(*attr));
}

static int bpf(enum bpf_cmd command, union bpf_attr *attr)
{
	return (int)syscall(SYS_bpf, command, attr, sizeof(*attr));
}

static int open_by_id(enum bpf_cmd command, uint32_t id)
{
	union bpf_attr attr;
	cleared(&attr)->start_id = id;
	return bpf(command, &attr);
}

static bool get_info(int fd, void *info, uint32_t size)
{
	union bpf_attr attr;
	cleared(&attr)->info.bpf_fd = (uint32_t)fd;
	attr.info.info_len = size;
	attr.info.info = (uintptr_t)info;
	return fd >= 0 && bpf(BPF_OBJ_GET_INFO_BY_FD, &attr) == 0;
}

bool psym_running_bpf_next(uint32_t *id)
{
	union bpf_attr attr;
	cleared(&attr)->start_id = *id;
	if (bpf(BPF_PROG_GET_NEXT_ID, &attr))
		return false;
	*id = attr.next_id;
	return true;
}

// The kernel fills as many items of each array as the request states.
static struct bpf_prog_info request_for(const struct bpf_prog_info *counts)
{
	return (struct bpf_prog_info){
		.jited_prog_len = counts->jited_prog_len,
		.nr_jited_ksyms = counts->nr_jited_ksyms,
		.nr_jited_func_lens = counts->nr_jited_func_lens,
		.nr_func_info = counts->nr_func_info,
		.func_info_rec_size = counts->func_info_rec_size,
		.nr_line_info = counts->nr_line_info,
		.line_info_rec_size = counts->line_info_rec_size,
		.nr_jited_line_info = counts->nr_jited_line_info,
		.jited_line_info_rec_size = counts->jited_line_info_rec_size,
		.nr_prog_tags = counts->nr_prog_tags,
	};
}

bool psym_running_bpf_program(uint32_t id, struct psym_buf *out)
{
	AUTO_CLOSE int fd = open_by_id(BPF_PROG_GET_FD_BY_ID, id);
	struct bpf_prog_info info = { 0 };
	if (!get_info(fd, &info, sizeof(info)))
		return false;
	info = request_for(&info);
	struct {
		enum psym_bpf_array which;
		__u64 *pointer;
		uint64_t size, offset;
	} arrays[] = {
		{ PSYM_BPF_CODE, &info.jited_prog_insns, info.jited_prog_len },
		{ PSYM_BPF_ADDRESSES, &info.jited_ksyms, info.nr_jited_ksyms * 8ULL },
		{ PSYM_BPF_SIZES, &info.jited_func_lens, info.nr_jited_func_lens * 4ULL },
		{ PSYM_BPF_FUNCTION_INFO, &info.func_info,
		  (uint64_t)info.nr_func_info * info.func_info_rec_size },
		{ PSYM_BPF_LINE_INFO, &info.line_info,
		  (uint64_t)info.nr_line_info * info.line_info_rec_size },
		{ PSYM_BPF_LINE_ADDRESSES, &info.jited_line_info,
		  (uint64_t)info.nr_jited_line_info * info.jited_line_info_rec_size },
		{ PSYM_BPF_TAGS, &info.prog_tags, (uint64_t)info.nr_prog_tags * BPF_TAG_SIZE },
	};
	struct {
		uint32_t info_size, data_size;
		uint64_t arrays;
	} head = { sizeof(info) };
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		arrays[i].offset = head.data_size;
		head.data_size += (uint32_t)(arrays[i].size + 7) / 8 * 8;
	}
	char *room = buf_reserve(out, sizeof(head) + sizeof(info) + head.data_size);
	if (!room)
		return false;
	char *data = memset(room + sizeof(head) + sizeof(info), 0, head.data_size);
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++)
		*arrays[i].pointer = (uintptr_t)data + arrays[i].offset;
	if (!get_info(fd, &info, sizeof(info)))
		return false;
	// The kernel clears the pointer to an array that kptr_restrict hides.
	for (size_t i = 0; i < ARRAY_SIZE(arrays); i++) {
		head.arrays |= (uint64_t)(*arrays[i].pointer != 0) << arrays[i].which;
		*arrays[i].pointer = *arrays[i].pointer ? arrays[i].offset : 0;
	}
	memcpy(room, &head, sizeof(head));
	memcpy(room + sizeof(head), &info, sizeof(info));
	buf_commit(out, data + head.data_size);
	return true;
}

bool psym_running_btf(uint32_t id, struct psym_buf *out)
{
	AUTO_CLOSE int fd = open_by_id(BPF_BTF_GET_FD_BY_ID, id);
	struct bpf_btf_info info = { 0 };
	if (!get_info(fd, &info, sizeof(info)))
		return false;
	uint32_t size = info.btf_size;
	char *room = buf_reserve(out, size);
	info = (struct bpf_btf_info){ .btf = (uintptr_t)room, .btf_size = size };
	if (!room || !get_info(fd, &info, sizeof(info)))
		return false;
	buf_commit(out, room + size);
	return true;
}
