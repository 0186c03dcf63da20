// From an object's identity to its files. Every file that names a frame is found here, so that
// the same checks apply to all, and an archive can take the place of the machine.
//
// A search writes what it tried to the object's search log, which owns the result, and returns NULL
// if it finds nothing usable. It warns about a contradicted file only if nothing better turns up.
// Thread-safe.
#pragma once

#include "store/search/log.h"

// What a recording knows of a mapped file.
struct psym_identity {
	const char *path; // as recorded: perhaps "[vdso]", "[ext4]" or "/bin/x (deleted)"
	struct psym_build_id build_id;
	struct psym_build_id content_id; // of a file without one, from our recorder
	bool id_from_header; // which perf read by path when it ended
	bool overwritten; // see psym_store_was_overwritten()
	bool has_inode;
	uint32_t major, minor;
	uint64_t inode, inode_generation;

	// Its first mapping, which its file must be able to explain.
	int32_t pid; // -1 for the kernel
	uint64_t map_start, map_offset, map_size;
	uint64_t map_time; // of its record; 0 if it has none, as for a map older than the recording
	bool executable;
};

// Where the user says to look. Each may be NULL, and must outlive the store.
struct psym_store_options {
	const char *buildid_dir; // NULL is perf's default
	const char *symfs, *kallsyms, *vmlinux;
	const char *const *debug_dirs;
	size_t debug_dir_count;
	const char *perf_archive; // the output of `perf archive`
	bool force; // use files that belong to another user, and archives that grow very much
	bool ignore_vmlinux;
	bool offline; // ask no debuginfod server
	bool copies_files; // into memory, if they may be written over while a live session runs
	bool sealed; // use nothing of this machine but the places above

	// Told of each temporary file or folder. The store removes it, but a command that a signal
	// ends can call psym_remove_tree() on a copy of the path.
	void (*scratch_made)(const char *path);

	// A recorder's. It is called before a binary is sought, without `found`, and says whether
	// the build-id cache has the file now. If not, it is called again with the one that is
	// found.
	bool (*keep_file)(void *context, const struct psym_identity *identity,
			  const struct psym_elf *found);
	void *keep_context;

	// See psym_download_progress.
	void (*download_progress)(const char *name, uint64_t done, uint64_t total, bool finished);
};

// Where and when the recording was made. Strings may be NULL, and must outlive the store.
struct psym_origin {
	bool live; // there is no recording: the running system is meant
	bool archived; // set by the store: an archive stands for the machine
	const char *hostname, *os_release, *kcore_dir;
	uint16_t machine; // EM_*, or EM_NONE
	int64_t recorded_ns; // when it ended, since the epoch; 0 if unknown
	int64_t written_ns; // when its header was written; 0 if unknown
	uint64_t first_sample_time, last_sample_time; // by the samples' clock; 0 if unknown

	// Whether the recording shows that another file took the identity's path. May be NULL.
	bool (*has_successor)(void *context, const struct psym_identity *identity);
	void *context;
};

struct psym_store;

// `diag` must outlive the store.
struct psym_error *psym_store_create(const struct psym_store_options *options,
				     const struct psym_diag *diag, struct psym_store **ret);
void psym_store_destroy(struct psym_store *store);
DEFINE_GUARD(struct psym_store, psym_store_destroy)

struct psym_stored_recording {
	const char *path; // lasts as long as the store
	const char *name; // what users call it
	int fd; // of `path`, for the caller to close; or -1. A FIFO cannot be opened twice
};

// Gives the recording that `input` is or holds. One that is compressed or in a tar file is
// unpacked.
// "-" is standard input. Call it before any search.
//
// One of our archives then gives every result that the machine gave when it was packed. Only for
// what that lacked are the places in the options searched, and nothing else of this machine ever
// is.
struct psym_error *psym_store_open_input(struct psym_store *store, const char *input,
					 struct psym_stored_recording *ret);

// Call it before any search.
void psym_store_set_origin(struct psym_store *store, const struct psym_origin *origin);

// For output: where a file that was unpacked used to be, or its place in its archive. Any other
// `path` is given back.
const char *psym_store_shown_path(const struct psym_store *store, const char *path);

const struct psym_store_options *psym_store_options(const struct psym_store *store);
const struct psym_origin *psym_store_origin(const struct psym_store *store);
const struct psym_diag *psym_store_diag(const struct psym_store *store);

// What psym_store_was_overwritten() remembers of one path. All zeros at first.
struct psym_last_write {
	uint64_t inode;
	int64_t time;
};

// Whether the mapped inode was written to between this map and the end of the recording.
bool psym_store_was_overwritten(struct psym_store *store, const struct psym_identity *identity,
				struct psym_last_write *last_write);

// The file that was mapped: a program, a library, the vdso or a kernel module.
const struct psym_elf *psym_store_binary(struct psym_store *store,
					 struct psym_search_log *search_log,
					 const struct psym_identity *identity);

// A separate file with its symbols or DWARF. `binary` may be NULL.
const struct psym_elf *psym_store_debug_file(struct psym_store *store,
					     struct psym_search_log *search_log,
					     const struct psym_identity *identity,
					     const struct psym_elf *binary);

// The files that the DWARF in `debug` refers to. The caller checks a .dwo's id.
const struct psym_elf *psym_store_dwo(struct psym_store *store, struct psym_search_log *search_log,
				      const struct psym_identity *identity,
				      const struct psym_elf *debug, const char *comp_dir,
				      const char *name);
const struct psym_elf *psym_store_dwp(struct psym_store *store, struct psym_search_log *search_log,
				      const struct psym_identity *identity,
				      const struct psym_elf *debug);
const struct psym_elf *psym_store_supplement(struct psym_store *store,
					     struct psym_search_log *search_log,
					     const struct psym_elf *debug, const char *path,
					     const struct psym_build_id *id);

// A process's /tmp/perf-PID.map or jitdump.
struct psym_jit_search {
	enum psym_role role;
	int32_t pid;
	uint64_t start_time; // of its fork or exec, by the samples' clock, or 0
	const char *path; // as the dump was mapped
	const char *recording_id; // if our recorder may have cached a copy; else NULL

	// Private: how often it was sought, and what lay at its usual place the last time.
	unsigned int tries;
	int32_t inner_pid;
	struct stat seen;
};

// After a failure it may be called again and again while the process runs: it searches anew only
// if the file has appeared or changed. One thread at a time may use `wanted`.
const struct psym_file *psym_store_jit_file(struct psym_store *store,
					    struct psym_search_log *search_log,
					    struct psym_jit_search *wanted);

// Whether the recorded process with that pid still runs on this machine.
bool psym_store_process_runs(const struct psym_store *store, int32_t pid);

// A source file, by the path in its debug data. That may name any file, so this is the only way to
// read one: it gives none that is not named like source code. `source_dir` may be NULL.
const struct psym_file *psym_store_source(struct psym_store *store,
					  struct psym_search_log *search_log, const char *path,
					  const char *source_dir);

// The same from just this `path`, which must lie in the `folder` that the user named.
const struct psym_file *psym_store_source_at(struct psym_store *store,
					     struct psym_search_log *search_log, const char *path,
					     const char *folder);

// The kernel's files can be judged only by their addresses, which is the caller's part.

struct psym_kernel_candidate {
	const char *path;
	enum psym_kernel_source source;
	bool build_verified; // its build id, or the place that it is in, shows the recorded build

	// For kallsyms and kcore: the files that were saved with it, or NULL.
	const char *kallsyms, *module_list;
};

// Offers the existing files for PSYM_ROLE_BINARY (vmlinux), PSYM_ROLE_KALLSYMS or PSYM_ROLE_KCORE,
// best first, until `accept` returns true. A vmlinux with another build id is not offered. `accept`
// opens the files itself, and adds its verdict on each to the search log. `id` may be empty.
bool psym_store_kernel_files(struct psym_store *store, struct psym_search_log *search_log,
			     enum psym_role role, const struct psym_build_id *id,
			     bool (*accept)(void *context, const struct psym_kernel_candidate *),
			     void *context);

// The same for the symbols that a recorder saved of the module with that id.
bool psym_store_module_symbols(struct psym_store *store, struct psym_search_log *search_log,
			       const struct psym_build_id *id,
			       bool (*accept)(void *context, const struct psym_kernel_candidate *),
			       void *context);
