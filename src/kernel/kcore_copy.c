// Copies the segments of a kcore that hold code.
#include "kernel/kcore_copy.h"

#include <elf.h>
#include <errno.h>

#include "base/sink.h"
#include "symbols/kallsyms.h"
#include "symbols/kcore.h"

enum { PAGE = 4096, CHUNK = 1 << 20 };

// No kernel has this much code.
#define COPY_LIMIT ((uint64_t)1 << 30)

struct range {
	uint64_t start, end;
};

struct plan {
	const struct psym_kcore *kcore;
	VECTOR(struct range) ranges;
	bool failed;
};

static uint64_t page_up(uint64_t addr)
{
	return add_saturated(addr, PAGE - 1) & ~(uint64_t)(PAGE - 1);
}

// Adds the whole pages of [start, end), as far as kcore has them.
static void want(struct plan *plan, uint64_t start, uint64_t end)
{
	start -= start % PAGE;
	end = page_up(end);
	for (const struct psym_kcore_segment *segment;
	     start < end && (segment = psym_kcore_next(plan->kcore, start)) && segment->start < end;
	     start = segment->end) {
		struct range range = { max_u64(start, segment->start), min_u64(end, segment->end) };
		plan->failed |= !vector_push(&plan->ranges, range);
	}
}

static bool want_symbol(void *context, const struct psym_symbol *symbol)
{
	want(context, symbol->start, symbol->end);
	return true;
}

static void want_code(struct plan *plan, struct psym_kallsyms *kallsyms)
{
	struct psym_kallsyms_part *image = &kallsyms->image;
	uint64_t start = image->first, end = page_bound(image->last);
	if (!psym_kallsyms_address(kallsyms, image, "_text", &start))
		psym_kallsyms_address(kallsyms, image, "_stext", &start);
	psym_kallsyms_address(kallsyms, image, "_etext", &end);
	want(plan, start, end);
	vector_for_each(part, &kallsyms->modules) {
		if (part->generated)
			psym_kallsyms_each_range(kallsyms, part, want_symbol, plan);
		else if (part->first)
			want(plan, part->first, page_bound(part->last));
	}
}

// Returns the size of them all.
static uint64_t merge_ranges(struct plan *plan)
{
	size_t kept = 0;
	vector_for_each(range, &plan->ranges) {
		struct range *last = kept ? &plan->ranges.data[kept - 1] : NULL;
		if (last && range->start <= last->end)
			last->end = max_u64(last->end, range->end);
		else
			plan->ranges.data[kept++] = *range;
	}
	plan->ranges.count = kept;
	uint64_t total = 0;
	vector_for_each(range, &plan->ranges)
		total += range->end - range->start;
	return total;
}

static struct psym_error *make_plan(struct plan *plan, struct psym_span text, const char *path)
{
	CLEANUP(psym_kallsyms_close_guard) struct psym_kallsyms *kallsyms = NULL;
	struct psym_error *err = psym_kallsyms_open_memory(text, false, &kallsyms);
	if (err)
		return psym_error_prefix(err, "%s", path);
	if (kallsyms->hidden)
		return psym_errorf(PSYM_ERROR_FORMAT,
				   "%s: every address is zero; run this as root, with "
				   "kernel.kptr_restrict below 2",
				   path);
	if (kallsyms->image.first)
		want_code(plan, kallsyms);
	if (plan->failed ||
	    !psym_sort_by_key(plan->ranges.data, plan->ranges.count, sizeof(*plan->ranges.data)))
		return psym_out_of_memory();
	uint64_t total = merge_ranges(plan);
	if (!total)
		return psym_errorf(PSYM_ERROR_FORMAT, "%s: has none of the code that %s lists",
				   plan->kcore->path, path);
	if (total > COPY_LIMIT || plan->ranges.count >= PN_XNUM)
		return psym_errorf(PSYM_ERROR_LIMIT,
				   "%s: lists more than 1 GiB of code, or more than %d pieces",
				   path, PN_XNUM - 1);
	return NULL;
}

static void put(struct psym_buf *out, const struct psym_kcore *kcore, uint64_t value,
		unsigned int size)
{
	for (unsigned int i = 0; i < size; i++)
		buf_char(out, (char)(value >> 8 * (kcore->big_endian ? size - 1 - i : i)));
}

static void put_segment(struct psym_buf *out, const struct psym_kcore *kcore,
			const struct range *range, uint64_t file_offset)
{
	unsigned int word = kcore->word_size;
	put(out, kcore, PT_LOAD, 4);
	put(out, kcore, PF_R | PF_W | PF_X, word == 8 ? 4 : 0);
	put(out, kcore, file_offset, word);
	put(out, kcore, range->start, word);
	put(out, kcore, 0, word); // p_paddr
	put(out, kcore, range->end - range->start, word);
	put(out, kcore, range->end - range->start, word);
	put(out, kcore, PF_R | PF_W | PF_X, word == 4 ? 4 : 0);
	put(out, kcore, PAGE, word);
}

static void put_headers(struct psym_buf *out, const struct plan *plan)
{
	const struct psym_kcore *kcore = plan->kcore;
	unsigned int word = kcore->word_size;
	size_t header_size = word == 8 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);
	size_t entry_size = word == 8 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
	uint8_t ident[EI_NIDENT] = ELFMAG;
	ident[EI_CLASS] = word == 8 ? ELFCLASS64 : ELFCLASS32;
	ident[EI_DATA] = kcore->big_endian ? ELFDATA2MSB : ELFDATA2LSB;
	ident[EI_VERSION] = EV_CURRENT;
	buf_bytes(out, ident, sizeof(ident));
	put(out, kcore, ET_CORE, 2);
	put(out, kcore, kcore->machine, 2);
	put(out, kcore, EV_CURRENT, 4);
	put(out, kcore, 0, word); // e_entry
	put(out, kcore, header_size, word); // e_phoff
	put(out, kcore, 0, word); // e_shoff
	put(out, kcore, 0, 4); // e_flags
	put(out, kcore, header_size, 2);
	put(out, kcore, entry_size, 2);
	put(out, kcore, plan->ranges.count, 2);
	put(out, kcore, 0, 6); // no sections

	uint64_t first_offset = page_up(header_size + plan->ranges.count * entry_size);
	uint64_t offset = first_offset;
	vector_for_each(range, &plan->ranges) {
		put_segment(out, kcore, range, offset);
		offset += range->end - range->start;
	}
	psym_buf_fill(out, 0, first_offset - out->size);
}

static struct psym_error *copy_range(const struct psym_kcore *kcore, const struct range *range,
				     const struct psym_sink *sink, struct psym_buf *buf)
{
	for (uint64_t addr = range->start; addr < range->end;) {
		size_t size = min_u64(min_u64(range->end - addr, CHUNK),
				      psym_kcore_available(kcore, addr));
		char *bytes = buf_reserve(buf, size);
		if (!bytes)
			return psym_out_of_memory();
		struct psym_error *err = psym_kcore_read(kcore, addr, bytes, size);
		if (err)
			return err;
		buf_commit(buf, bytes + size);
		err = psym_sink_flush(sink, buf);
		if (err)
			return err;
		addr += size;
	}
	return NULL;
}

// The files give away where the kernel lies, so only their owner may read them.
static struct psym_error *create_in(const char *folder, const char *name, char **ret_path,
				    struct psym_sink *ret)
{
	*ret_path = psym_format("%s/%s", folder, name);
	return *ret_path ? psym_sink_create(*ret_path, 0400, ret) : psym_out_of_memory();
}

static struct psym_error *write_kcore(const struct plan *plan, const char *folder)
{
	AUTO_FREE char *path = NULL;
	AUTO_SINK sink = { .fd = -1 };
	AUTO_BUF buf = { 0 };
	put_headers(&buf, plan);
	struct psym_error *err = create_in(folder, "kcore", &path, &sink);
	for (size_t i = 0; !err && i < plan->ranges.count; i++)
		err = copy_range(plan->kcore, &plan->ranges.data[i], &sink, &buf);
	return err ? err : psym_sink_commit(&sink);
}

static struct psym_error *write_text(const char *folder, const char *name, struct psym_span text)
{
	AUTO_FREE char *path = NULL;
	AUTO_SINK sink = { .fd = -1 };
	struct psym_error *err = create_in(folder, name, &path, &sink);
	if (!err)
		err = psym_sink_write(&sink, text);
	return err ? err : psym_sink_commit(&sink);
}

static char *path_beside(const char *path, const char *name)
{
	return psym_format("%.*s%s", (int)(base_name(path) - path), path, name);
}

// A kernel that is built without modules has no list of them.
static struct psym_error *copy_module_list(const char *kcore_path, const char *folder)
{
	AUTO_FREE char *path = path_beside(kcore_path, "modules");
	AUTO_FILE list = { 0 };
	struct psym_error *err = path ? psym_file_load(path, &list) : psym_out_of_memory();
	if (err && err->errnum != ENOENT)
		return err;
	psym_error_free(err);
	return write_text(folder, "modules", list.bytes);
}

struct psym_error *psym_kcore_copy(const char *kcore_path, const char *target_dir)
{
	AUTO_FREE char *kallsyms_path = path_beside(kcore_path, "kallsyms");
	if (!kallsyms_path)
		return psym_out_of_memory();
	CLEANUP(psym_kcore_close_guard) struct psym_kcore *kcore = NULL;
	AUTO_FILE kallsyms = { 0 };
	struct psym_error *err = psym_kcore_open(kcore_path, &kcore);
	if (!err)
		err = psym_file_load(kallsyms_path, &kallsyms);
	if (err)
		return err;

	struct plan plan = { kcore };
	err = make_plan(&plan, kallsyms.bytes, kallsyms_path);
	if (!err)
		err = write_kcore(&plan, target_dir);
	vector_free(&plan.ranges);
	if (!err)
		err = copy_module_list(kcore_path, target_dir);
	return err ? err : write_text(target_dir, "kallsyms", kallsyms.bytes);
}
