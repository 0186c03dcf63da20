// Holds a file against a recorded map: by its segments, its inode and its dates.
#include "store/search/identity.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "store/search/host.h"

enum { SMALLEST_PAGE = 4096, LARGEST_PAGE = 65536 };

static uint64_t page_start(uint64_t value, uint64_t page)
{
	return value & -page;
}

static uint64_t page_end(uint64_t value, uint64_t page)
{
	return page_start(value + page - 1, page);
}

// Old 32-bit programs run with everything executable that is readable.
static bool may_execute(const struct psym_elf *elf, const struct psym_segment *segment)
{
	return (segment->flags & PF_X) || elf->word_size == 4;
}

// A loader's first map may cover the whole image, and neighbouring maps merge.
static bool segment_ends_at(const struct psym_elf *elf, uint64_t elf_addr, uint64_t page)
{
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD &&
		    (page_end(segment->elf_addr + segment->file_size, page) == elf_addr ||
		     page_end(segment->elf_addr + segment->memory_size, page) == elf_addr))
			return true;
	}
	return false;
}

// The file offsets that a loader maps for a segment.
struct page_range {
	uint64_t first, end;
};

static struct page_range pages_of(const struct psym_segment *segment, uint64_t page)
{
	return (struct page_range){ page_start(segment->file_offset, page),
				    page_end(segment->file_offset + segment->file_size, page) };
}

static uint64_t elf_addr_of_map(const struct psym_segment *segment,
				const struct psym_identity *identity)
{
	return identity->map_offset - segment->file_offset + segment->elf_addr;
}

static bool map_starts_in(const struct psym_identity *identity, struct page_range pages)
{
	return identity->map_offset >= pages.first && identity->map_offset < pages.end;
}

// An emulator or the program itself may map a file of fixed addresses somewhere else.
static bool is_mapped_as_linked(const struct psym_elf *elf, const struct psym_identity *identity)
{
	for (size_t i = 0; i < elf->segment_count && elf->type == ET_EXEC; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_LOAD &&
		    identity->map_start >= page_start(segment->elf_addr, SMALLEST_PAGE) &&
		    identity->map_start < segment->elf_addr + segment->memory_size)
			return true;
	}
	return false;
}

// Whether a loader would have made just this map of the segment.
static bool segment_explains(const struct psym_elf *elf, const struct psym_segment *segment,
			     const struct psym_identity *identity, uint64_t page)
{
	struct page_range pages = pages_of(segment, page);
	if (!map_starts_in(identity, pages) ||
	    (elf->type == ET_EXEC && elf_addr_of_map(segment, identity) != identity->map_start))
		return false;
	if (identity->map_offset == pages.first &&
	    segment_ends_at(elf, elf_addr_of_map(segment, identity) + identity->map_size, page))
		return true;
	// A map that is older than the recording may have been split since it was loaded.
	return !identity->map_time && identity->map_size <= pages.end - identity->map_offset;
}

// Whether the map can hold the segment at all: from its start, as a part of it, or with all that
// comes before it in the file.
static bool segment_allows(const struct psym_elf *elf, const struct psym_segment *segment,
			   const struct psym_identity *identity, uint64_t page)
{
	struct page_range pages = pages_of(segment, page);
	if (is_mapped_as_linked(elf, identity) &&
	    elf_addr_of_map(segment, identity) != identity->map_start)
		return false;
	if (!identity->map_offset && identity->map_size >= pages.end)
		pages.first = 0;
	return map_starts_in(identity, pages) &&
	       (identity->map_offset == pages.first ||
		identity->map_size <= pages.end - identity->map_offset);
}

typedef bool segment_test(const struct psym_elf *elf, const struct psym_segment *segment,
			  const struct psym_identity *identity, uint64_t page);

static const char *segment_conflict(const struct psym_elf *elf,
				    const struct psym_identity *identity, segment_test *fits)
{
	uint64_t bounds = identity->map_start | identity->map_offset | identity->map_size;
	// Data may be any part of a file, and a map that is not of pages was made up by a tool.
	if (!identity->executable || !identity->map_size || bounds % SMALLEST_PAGE)
		return NULL;
	for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE && bounds % page == 0; page *= 4)
		for (size_t i = 0; i < elf->segment_count; i++) {
			const struct psym_segment *segment = &elf->segments[i];
			if (segment->type == PT_LOAD && may_execute(elf, segment) &&
			    fits(elf, segment, identity, page))
				return NULL;
		}
	return "its segments do not fit the recorded map";
}

static bool module_fits_release(const struct psym_elf *elf, const char *release)
{
	static const char key[] = "vermagic=";
	struct psym_span info = psym_elf_section_data(elf, psym_elf_section(elf, ".modinfo"));
	for (struct psym_cursor cur = cursor_of(info, false); release && cursor_left(&cur);) {
		const char *entry = cursor_string(&cur);
		if (!starts_with(entry, key))
			continue;
		const char *built_for = entry + strlen(key);
		return starts_with(built_for, release) &&
		       strcspn(built_for, " ") == strlen(release);
	}
	return true;
}

const char *psym_contents_conflict(const struct psym_origin *origin,
				   const struct psym_identity *identity, const struct psym_elf *elf)
{
	if (!psym_machine_runs(origin->machine, elf->machine))
		return "it is for another architecture";
	if (identity->pid == -1)
		return module_fits_release(elf, origin->os_release) ?
			       NULL :
			       "it was built for another kernel release";
	return segment_conflict(elf, identity, segment_explains);
}

const char *psym_layout_conflict(const struct psym_identity *identity, const struct psym_elf *elf)
{
	// The kernel, not a loader, maps modules and the vdso.
	if (identity->pid == -1 || *identity->path == '[' || !elf->segment_count)
		return NULL;
	return segment_conflict(elf, identity, segment_allows);
}

// The device is no part of it: on btrfs and overlayfs, stat() gives another than the kernel
// records.
static bool has_recorded_number(const struct psym_identity *identity, const struct psym_elf *elf)
{
	return identity->has_inode && elf->file.status.st_ino == identity->inode;
}

bool psym_on_recorded_device(const struct psym_identity *identity, const struct psym_elf *elf)
{
	dev_t device = elf->file.status.st_dev;
	// btrfs and overlayfs have major number 0, and minor numbers that cannot be compared.
	return major(device) == identity->major &&
	       (minor(device) == identity->minor || !identity->major);
}

// overlayfs may record the inode of the layer below, and FUSE may number files anew at each mount.
static bool inode_numbers_last(const char *path)
{
	struct statfs status;
	return statfs(path, &status) ||
	       (status.f_type != OVERLAYFS_SUPER_MAGIC && status.f_type != FUSE_SUPER_MAGIC);
}

bool psym_map_is_injected(const struct psym_identity *identity)
{
	return identity->inode_generation == 1 && starts_with(base_name(identity->path), "jitted-");
}

// A linker removes its output and creates it again, which often gives the same inode number.
static bool generation_differs(const struct psym_identity *identity, const char *path)
{
	if (!identity->inode_generation || identity->inode_generation > UINT32_MAX ||
	    psym_map_is_injected(identity))
		return false;
	AUTO_CLOSE int fd = -1;
	struct stat status;
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = psym_file_open_regular(path, &fd, &status);
	uint32_t generation[2] = { 0 }; // the request is declared with a long, but fills an int
	return !err && ioctl(fd, FS_IOC_GETVERSION, generation) == 0 && generation[0] &&
	       generation[0] != identity->inode_generation;
}

// A container has a host name of its own, and a recording that was cut short has none.
bool psym_recorded_elsewhere(const struct psym_origin *origin, const struct psym_identity *identity,
			     const struct psym_elf *elf)
{
	enum psym_host host = psym_host_of(origin);
	if (host == PSYM_HOST_OWN || !identity->has_inode)
		return host == PSYM_HOST_OTHER;
	bool same_device = psym_on_recorded_device(identity, elf);
	bool same_number = has_recorded_number(identity, elf);
	return !(host == PSYM_HOST_UNKNOWN ? same_device || same_number :
					     same_device && same_number);
}

enum psym_inode_match psym_match_inode(const struct psym_origin *origin,
				       const struct psym_identity *identity,
				       const struct psym_elf *elf)
{
	if (!identity->has_inode || psym_recorded_elsewhere(origin, identity, elf))
		return PSYM_INODE_UNKNOWN;
	if (has_recorded_number(identity, elf))
		return generation_differs(identity, elf->path) ? PSYM_INODE_OTHER : PSYM_INODE_SAME;
	return inode_numbers_last(elf->path) ? PSYM_INODE_OTHER : PSYM_INODE_UNKNOWN;
}

int64_t psym_latest_map_time(const struct psym_origin *origin, const struct psym_identity *identity)
{
	if (psym_map_is_injected(identity))
		return psym_host_latest_time(
			&(struct psym_origin){ .recorded_ns = origin->written_ns }, 0);
	// Only the kernel's own records have a generation, and a time that is surely of this
	// machine.
	struct psym_origin dated = { .recorded_ns = origin->recorded_ns };
	int64_t end = psym_host_latest_time(&dated, 0);
	if (!identity->inode_generation || !identity->map_time)
		return end;
	int64_t by_clock = psym_host_latest_time(&dated, identity->map_time);
	if (end == INT64_MAX || origin->last_sample_time < identity->map_time ||
	    origin->last_sample_time > INT64_MAX)
		return by_clock;
	// The recording went on for this long after the map.
	int64_t rest = (int64_t)(origin->last_sample_time - identity->map_time);
	int64_t by_end = end - (rest - rest / PSYM_CLOCK_DRIFT);
	return by_end < by_clock ? by_end : by_clock;
}

int64_t psym_earliest_map_time(const struct psym_origin *origin,
			       const struct psym_identity *identity)
{
	// The samples' clock starts a while before the system's does.
	enum { CLOCK_OFFSET_SECONDS = 60 };
	uint64_t time = identity->map_time ? identity->map_time : origin->first_sample_time;
	time = min_u64(time, INT64_MAX / 4);
	int64_t latest = psym_host_latest_time(origin, time);
	int64_t rest = time && origin->last_sample_time > time ?
			       (int64_t)min_u64(origin->last_sample_time - time, INT64_MAX / 4) :
			       0;
	return latest - rest - 2 * (int64_t)time / PSYM_CLOCK_DRIFT -
	       CLOCK_OFFSET_SECONDS * NS_PER_SECOND;
}

const char *psym_inode_conflict(const struct psym_origin *origin,
				const struct psym_identity *identity, const struct psym_elf *elf)
{
	if (psym_recorded_elsewhere(origin, identity, elf) ||
	    (!identity->has_inode && psym_host_of(origin) != PSYM_HOST_OWN))
		return NULL;
	if (psym_match_inode(origin, identity, elf) == PSYM_INODE_OTHER)
		return "it is not the file that was mapped (another inode)";
	int64_t mapped = psym_latest_map_time(origin, identity);
	const struct stat *status = &elf->file.status;
	// `cp -p` sets the modification time back, but not the inode's change time. That one also
	// moves when perf links the file into its cache.
	if (timespec_ns(status->st_mtim) > mapped ||
	    (status->st_nlink == 1 && timespec_ns(status->st_ctim) > mapped))
		return "it changed after it was recorded";
	return NULL;
}
