// Reads a kcore's program headers, and then only the bytes that are asked for.
#include "symbols/kcore.h"

#include <elf.h>
#include <errno.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"

static struct psym_error *read_at(const struct psym_kcore *kcore, uint64_t offset, void *bytes,
				  size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t got =
			pread(kcore->fd, (char *)bytes + done, size - done, (off_t)(offset + done));
		if (got < 0 && errno != EINTR)
			return psym_error_system(errno, "%s", kcore->path);
		if (!got)
			return psym_errorf(PSYM_ERROR_FORMAT, "%s: cut short", kcore->path);
		done += got > 0 ? (size_t)got : 0;
	}
	return NULL;
}

static bool add_segment(struct psym_kcore *kcore, struct psym_cursor entry, uint64_t file_size)
{
	uint32_t type = cursor_u32(&entry);
	cursor_skip(&entry, kcore->word_size == 8 ? 4 : 0); // p_flags
	uint64_t offset = cursor_uint(&entry, kcore->word_size);
	uint64_t start = cursor_uint(&entry, kcore->word_size);
	cursor_skip(&entry, kcore->word_size); // p_paddr
	uint64_t size = cursor_uint(&entry, kcore->word_size);
	if (entry.failed || type != PT_LOAD || !size || offset >= file_size)
		return true;
	struct psym_kcore_segment segment = {
		start, add_saturated(start, min_u64(size, file_size - offset)), offset
	};
	return vector_push(&kcore->segments, segment);
}

// Most kernels list their image both on its own and as a part of memory.
static void drop_overlaps(struct psym_kcore *kcore)
{
	size_t kept = 0;
	uint64_t covered = 0;
	vector_for_each(segment, &kcore->segments) {
		uint64_t start = max_u64(segment->start, covered);
		if (start >= segment->end)
			continue;
		covered = segment->end;
		kcore->segments.data[kept++] = (struct psym_kcore_segment){
			start, covered, segment->file_offset + (start - segment->start)
		};
	}
	kcore->segments.count = kept;
}

static struct psym_error *read_segments(struct psym_kcore *kcore, uint64_t file_size)
{
	uint8_t header[sizeof(Elf64_Ehdr)];
	struct psym_error *err = read_at(kcore, 0, header, sizeof(header));
	if (err)
		return err;
	kcore->big_endian = header[EI_DATA] == ELFDATA2MSB;
	kcore->word_size = header[EI_CLASS] == ELFCLASS64 ? 8 : 4;
	struct psym_cursor cur = cursor_at((struct psym_span){ header, sizeof(header) }, EI_NIDENT,
					   kcore->big_endian != HOST_IS_BIG_ENDIAN);
	uint16_t type = cursor_u16(&cur);
	kcore->machine = cursor_u16(&cur);
	cursor_skip(&cur, 4 + kcore->word_size); // e_version, e_entry
	uint64_t table_offset = cursor_uint(&cur, kcore->word_size);
	cursor_skip(&cur, kcore->word_size + 6); // e_shoff, e_flags, e_ehsize
	size_t entry_size = cursor_u16(&cur), count = cursor_u16(&cur);
	if (memcmp(header, ELFMAG, SELFMAG) != 0 || type != ET_CORE || !count ||
	    entry_size != (kcore->word_size == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr)))
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: not an ELF core file", kcore->path);

	AUTO_FREE uint8_t *table = malloc(count * entry_size);
	if (!table)
		return psym_out_of_memory();
	err = read_at(kcore, table_offset, table, count * entry_size);
	if (err)
		return err;
	cur = cursor_of((struct psym_span){ table, count * entry_size }, cur.swap);
	while (cursor_left(&cur))
		if (!add_segment(kcore, cursor_sub(&cur, entry_size), file_size))
			return psym_out_of_memory();
	if (!psym_sort_by_key(kcore->segments.data, kcore->segments.count,
			      sizeof(*kcore->segments.data)))
		return psym_out_of_memory();
	drop_overlaps(kcore);
	return NULL;
}

struct psym_error *psym_kcore_open(const char *path, struct psym_kcore **ret)
{
	CLEANUP(psym_kcore_close_guard) struct psym_kcore *kcore = calloc(1, sizeof(*kcore));
	if (!kcore)
		return psym_out_of_memory();
	kcore->fd = -1;
	kcore->path = strdup(path);
	if (!kcore->path)
		return psym_out_of_memory();
	struct stat status;
	struct psym_error *err = psym_file_open_regular(path, &kcore->fd, &status);
	if (!err)
		err = read_segments(kcore, (uint64_t)status.st_size);
	if (!err)
		*ret = take_ptr(kcore);
	return err;
}

void psym_kcore_close(struct psym_kcore *kcore)
{
	if (!kcore)
		return;
	psym_close_guard(&kcore->fd);
	vector_free(&kcore->segments);
	free(kcore->path);
	free(kcore);
}

const struct psym_kcore_segment *psym_kcore_next(const struct psym_kcore *kcore, uint64_t addr)
{
	const struct psym_kcore_segment *segments = kcore->segments.data;
	size_t count = count_keys_up_to(segments, kcore->segments.count, sizeof(*segments), addr);
	if (count && addr < segments[count - 1].end)
		return &segments[count - 1];
	return count < kcore->segments.count ? &segments[count] : NULL;
}

uint64_t psym_kcore_available(const struct psym_kcore *kcore, uint64_t addr)
{
	const struct psym_kcore_segment *segment = psym_kcore_next(kcore, addr);
	return segment && segment->start <= addr ? segment->end - addr : 0;
}

struct psym_error *psym_kcore_read(const struct psym_kcore *kcore, uint64_t addr, void *bytes,
				   size_t size)
{
	const struct psym_kcore_segment *segment = psym_kcore_next(kcore, addr);
	if (!segment || size > psym_kcore_available(kcore, addr))
		return psym_errorf(PSYM_ERROR_NOT_FOUND, "%s: holds nothing at %#llx", kcore->path,
				   (unsigned long long)addr);
	return read_at(kcore, segment->file_offset + (addr - segment->start), bytes, size);
}
