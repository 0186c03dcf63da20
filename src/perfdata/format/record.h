// Records as the reader delivers them, and the contents of those that are not samples.
#pragma once

#include "base/cursor.h"
#include "perfdata/format/abi.h"
#include "perfdata/format/header.h"

struct psym_record {
	const uint8_t *data; // from its header on, in the recording's byte order
	const struct psym_event *event; // never NULL for a sample
	const struct psym_event *sampler; // the event that took the sample, if that is another
	uint64_t time; // 0 if it has none
	uint64_t read_period; // of a sample with PERF_SAMPLE_READ: how far `event` has counted
	int32_t pid, tid; // of the sample or the sample-id trailer; -1 if it has none
	uint32_t size;
	uint16_t type, misc;
};

static inline enum psym_cpumode record_cpumode(const struct psym_record *record)
{
	return (enum psym_cpumode)(record->misc & PERF_CPUMODE_MASK);
}

// The first of `records`, which are whole and in this machine's byte order, without its event.
static inline struct psym_record record_of_host(struct psym_span records)
{
	return (struct psym_record){ .data = records.data,
				     .type = (uint16_t)load_u32(records.data, false),
				     .misc = load_u16(records.data + 4, false),
				     .size = load_u16(records.data + 6, false) };
}

// What follows the record's header.
static inline struct psym_cursor record_body(const struct psym_header *header,
					     const struct psym_record *record)
{
	return cursor_at((struct psym_span){ record->data, record->size }, PERF_RECORD_HEADER_SIZE,
			 header->swap);
}

// MMAP and MMAP2.
struct psym_mmap {
	int32_t pid, tid;
	uint64_t start, size, offset;
	const char *path;
	bool executable, shared, huge_pages;
	bool has_inode;
	uint32_t major, minor, protection, flags;
	uint64_t inode, inode_generation;
	struct psym_build_id build_id;
	struct psym_build_id content_id; // see extensions.h
};

struct psym_comm {
	int32_t pid, tid;
	const char *name;
	bool exec;
};

// FORK and EXIT.
struct psym_task {
	int32_t pid, parent_pid, tid, parent_tid;
	bool synthesized; // the task already ran, and its maps follow in records of their own
};

struct psym_ksymbol {
	uint64_t addr;
	uint32_t size;
	uint16_t type;
	bool unregister;
	const char *name;
};

// What `perfsym record` says about modules. It is a PERF_RECORD_BPF_EVENT of the type "unknown",
// which other readers pass over: its flags are the kind, its id is the magic number, and its tag is
// `start`.
struct psym_module_note {
	enum psym_module_note_kind {
		PSYM_MODULES_FOLLOWED = 1, // records tell of all modules and generated code
		PSYM_MODULE_CHANGING, // the module at `start` may or may not be there
		PSYM_MODULE_SETTLED, // it is there
	} kind;
	uint64_t start;
};

enum { PSYM_MODULE_NOTE_MAGIC = 0x314d5350 }; // "PSM1", which ends in the version

// False if the record is any other.
bool psym_decode_module_note(const struct psym_header *header, const struct psym_record *record,
			     struct psym_module_note *ret);

// Each returns false for a damaged record. Strings point into the record.
bool psym_decode_mmap(const struct psym_header *header, const struct psym_record *record,
		      struct psym_mmap *ret);
bool psym_decode_comm(const struct psym_header *header, const struct psym_record *record,
		      struct psym_comm *ret);
bool psym_decode_task(const struct psym_header *header, const struct psym_record *record,
		      struct psym_task *ret);
bool psym_decode_ksymbol(const struct psym_header *header, const struct psym_record *record,
			 struct psym_ksymbol *ret);

// The CPU in the sample-id trailer of a record that is not a sample, or -1.
int32_t psym_record_cpu(const struct psym_header *header, const struct psym_record *record);

// perf's name without "PERF_RECORD_", or NULL for an unknown type.
const char *psym_record_name(uint32_t type);
