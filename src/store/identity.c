#include "store/identity.h"

#include <linux/fs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>

#include "base/clock.h"
#include "base/cursor.h"
#include "store/host.h"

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

static bool segment_explains(const struct psym_elf *elf, const struct psym_segment *segment,
			     const struct psym_identity *identity, uint64_t page)
{
	uint64_t first = page_start(segment->file_offset, page);
	uint64_t end = page_end(segment->file_offset + segment->file_size, page);
	uint64_t offset = identity->map_offset;
	uint64_t elf_addr = offset - segment->file_offset + segment->elf_addr;
	if (offset < first || offset >= end ||
	    (elf->type == ET_EXEC && elf_addr != identity->map_start))
		return false;
	if (offset == first && segment_ends_at(elf, elf_addr + identity->map_size, page))
		return true;
	// A map that is older than the recording may have been split since it was loaded.
	return !identity->map_time && identity->map_size <= end - offset;
}

static bool segments_explain(const struct psym_elf *elf, const struct psym_identity *identity)
{
	uint64_t bounds = identity->map_start | identity->map_offset | identity->map_size;
	// Data may be any part of a file, and a map that is not of pages was made up by a tool.
	if (!identity->executable || !identity->map_size || bounds % SMALLEST_PAGE)
		return true;
	for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE && bounds % page == 0; page *= 4)
		for (size_t i = 0; i < elf->segment_count; i++) {
			const struct psym_segment *segment = &elf->segments[i];
			if (segment->type == PT_LOAD && may_execute(elf, segment) &&
			    segment_explains(elf, segment, identity, page))
				return true;
		}
	return false;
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
	return segments_explain(elf, identity) ? NULL : "its segments do not fit the recorded map";
}

static bool knows_inode(const struct psym_identity *identity)
{
	return identity->has_inode && identity->inode;
}

// The device is no part of it: on btrfs and overlayfs, stat() gives another than the kernel
// records.
bool psym_has_recorded_inode(const struct psym_identity *identity, const struct psym_elf *elf)
{
	return knows_inode(identity) && elf->file.status.st_ino == identity->inode;
}

// overlayfs may record the inode of the layer below, and FUSE may number files anew at each mount.
static bool inode_numbers_last(const char *path)
{
	struct statfs status;
	return statfs(path, &status) ||
	       (status.f_type != OVERLAYFS_SUPER_MAGIC && status.f_type != FUSE_SUPER_MAGIC);
}

// A linker removes its output and creates it again, which often gives the same inode number.
static bool generation_differs(const struct psym_identity *identity, const char *path)
{
	if (!identity->inode_generation || identity->inode_generation > UINT32_MAX)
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
static bool was_recorded_here(const struct psym_origin *origin,
			      const struct psym_identity *identity, const struct psym_elf *elf)
{
	enum psym_host host = psym_host_of(origin);
	if (host == PSYM_HOST_OWN)
		return true;
	if (!knows_inode(identity))
		return false;
	dev_t device = elf->file.status.st_dev;
	// btrfs and overlayfs have major number 0, and minor numbers that cannot be compared.
	bool same_device = major(device) == identity->major &&
			   (minor(device) == identity->minor || !identity->major);
	bool same_inode = psym_has_recorded_inode(identity, elf);
	return host == PSYM_HOST_UNKNOWN ? same_device || same_inode : same_device && same_inode;
}

const char *psym_inode_conflict(const struct psym_origin *origin,
				const struct psym_identity *identity, const struct psym_elf *elf)
{
	if (!was_recorded_here(origin, identity, elf))
		return NULL;
	bool same_inode = psym_has_recorded_inode(identity, elf);
	if (same_inode ? generation_differs(identity, elf->path) :
			 knows_inode(identity) && inode_numbers_last(elf->path))
		return "it is not the file that was mapped (another inode)";

	// Only the kernel's own records have a generation, and a time that is surely of this
	// machine.
	struct psym_origin dated = { .recorded_ns = origin->recorded_ns };
	int64_t mapped =
		psym_host_latest_time(&dated, identity->inode_generation ? identity->map_time : 0);
	const struct stat *status = &elf->file.status;
	// `cp -p` sets the modification time back, but not the inode's change time. That one also
	// moves when perf links the file into its cache.
	if (timespec_ns(status->st_mtim) > mapped ||
	    (status->st_nlink == 1 && timespec_ns(status->st_ctim) > mapped))
		return "it changed after it was recorded";
	return NULL;
}
