// What one description in a recording says about its kernel. Every file is judged against this.
// It does not change once a sample has followed, so threads may share it; see kernel/epoch.h.
#pragma once

#include "base/intern.h"
#include "base/table.h"
#include "perfdata/format/record.h"
#include "store/store.h"

#define PSYM_KERNEL_NAME "[kernel.kallsyms]"

// A module's map record.
struct psym_module_map {
	uint64_t start, end;
	const char *name; // as the kernel spells it, such as "crc32c_intel"
	struct psym_object *object;
};

enum psym_kernel_kind {
	PSYM_KERNEL_RECORDED,
	PSYM_KERNEL_RUNNING,
	PSYM_KERNEL_DESCRIBED, // by the files that the user named, and nothing else
};

struct psym_kernel_facts {
	enum psym_kernel_kind kind;
	struct psym_store *store;
	const struct psym_header *header; // NULL unless it is recorded
	const struct psym_arch *arch; // NULL if unknown
	unsigned int version; // as from linux_version(); 0 if unknown
	struct psym_build_id build_id;
	bool named_vmlinux;
	bool may_be_this_boot; // the recording's host and dates allow it

	// The image's map record. Its length is not to be trusted.
	bool has_map;
	uint64_t start, end;
	const char *reference; // "_text" or "_stext"; NULL if its address was not recorded
	uint64_t reference_addr;

	VECTOR(struct psym_module_map) modules;
	bool followed; // records tell of all modules and generated code, as they come and go
	bool lists_programs; // the recorder told of the BPF programs that were already loaded

	struct psym_intern strings;
	struct psym_table listed_modules; // from a name's id to its entry in the header
};

static inline unsigned int linux_version(unsigned int major, unsigned int minor)
{
	return major << 16 | minor;
}

// Without a header, they are those of the running kernel, or of the files that the user named.
void psym_kernel_facts_init(struct psym_kernel_facts *facts, struct psym_store *store,
			    const struct psym_header *header);
void psym_kernel_facts_free(struct psym_kernel_facts *facts);

// Notes the modules in the header's table of build ids, if there is one. False without memory.
MUST_CHECK bool psym_kernel_facts_list_modules(struct psym_kernel_facts *facts);

// Takes in the image's map record. False without memory.
MUST_CHECK bool psym_kernel_facts_set_image(struct psym_kernel_facts *facts,
					    const struct psym_mmap *mmap);

// Whether a module's code, constants and data may lie apart, as they do since Linux 6.4. Its
// record then has the address of the first and the size of all three.
static inline bool modules_are_scattered(const struct psym_kernel_facts *facts)
{
	return !facts->version || facts->version >= linux_version(6, 4);
}

// "a_b" for "/lib/a-b.ko.xz" or "[a_b]". The caller frees it. NULL without memory.
char *psym_module_name(const char *path);

// Completes what is known of a module's file, from the header's table or the running system.
void psym_kernel_facts_identify(const struct psym_kernel_facts *facts, const char *module_name,
				struct psym_identity *identity);
