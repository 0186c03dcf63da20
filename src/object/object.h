// A piece of code that can be mapped: a file, a process's JIT code, the kernel, a module, a BPF
// program. Its places are offsets: `addr - map.start + map.offset`. For a file these are file
// offsets; the other kinds choose their own.
//
// An object loads what a question needs when it is first asked. Threads may share it, and every
// answer lasts until it is destroyed.
#pragma once

#include "arch/arch.h"
#include "cfi/cfi.h"
#include "demangle/demangle.h"
#include "dwarf/info.h"
#include "object/runtime.h"
#include "store/store.h"
#include "symbols/symtab.h"

enum psym_object_kind {
	PSYM_OBJECT_USER,
	PSYM_OBJECT_JIT,
	PSYM_OBJECT_KERNEL,
	PSYM_OBJECT_MODULE,
	PSYM_OBJECT_BPF, // also trampolines and kprobe pages
};

// Whether a place has a name, or why not.
enum psym_name_status {
	PSYM_NAMED,
	PSYM_NAMED_UNCERTAIN, // the best of several candidates
	PSYM_UNNAMED_UNMAPPED,
	PSYM_UNNAMED_FILE_MISSING,
	PSYM_UNNAMED_FILE_DIFFERS,
	PSYM_UNNAMED_FILE_DAMAGED,
	PSYM_UNNAMED_HIDDEN, // by kptr_restrict
	PSYM_UNNAMED_STRIPPED, // no symbol covers it, and there is no full symbol table
	PSYM_UNNAMED_NO_SYMBOL,
	PSYM_NAME_STATUS_COUNT,
};

struct psym_object;

struct psym_place {
	struct psym_object *object; // NULL if nothing is mapped
	uint64_t offset;
};

// Machine code, and how to read it.
struct psym_code {
	struct psym_span bytes;
	uint64_t listed_addr; // of the first byte, as a listing should show it
	uint16_t machine; // EM_*, or EM_NONE for the recording's own
	uint8_t word_size; // if `machine` is set
	bool big_endian;
	const struct psym_elf *elf; // where the bytes are from, or NULL
	uint64_t elf_addr; // of the first byte, if `elf` is set; see relocatable_addr()
	const char *kcore_path; // if set, the bytes are from there, and `elf` only describes them
};

static inline struct psym_code code_in_elf(const struct psym_elf *elf, struct psym_span bytes,
					   uint64_t listed_addr, uint64_t elf_addr)
{
	return (struct psym_code){
		.bytes = bytes,
		.listed_addr = listed_addr,
		.machine = elf->machine,
		.word_size = elf->word_size,
		.big_endian = elf->big_endian,
		.elf = elf,
		.elf_addr = elf_addr,
	};
}

// Only `symbol` and `destroy` are required.
struct psym_object_ops {
	// The symbol at `offset`, with its bounds as offsets.
	enum psym_name_status (*symbol)(struct psym_object *object, uint64_t offset,
					struct psym_symbol *ret);

	// The same, for an object whose choice among aliases depends on how they will read.
	enum psym_name_status (*symbol_shown)(struct psym_object *object, uint64_t offset,
					      enum psym_demangling style, struct psym_symbol *ret);

	// For an offset without a symbol: where its function starts and ends, as offsets, and the
	// address by which that function is best known.
	bool (*function_bounds)(struct psym_object *object, uint64_t offset,
				struct psym_symbol *ret, uint64_t *ret_addr);

	// Whether a name such as "pkg__run", which C could have too, is known to be Ada's.
	bool (*is_ada_name)(struct psym_object *object, const char *name);

	// As psym_dwarf_lookup().
	size_t (*positions)(struct psym_object *object, uint64_t offset, unsigned int detail,
			    struct psym_position positions[PSYM_MAX_INLINE_DEPTH]);

	// NULL if the object's file is missing.
	struct psym_cfi *(*cfi)(struct psym_object *object, uint64_t offset,
				uint64_t *ret_elf_addr);

	// For generated code, whose tables are in no file of their own. Only `arch` says how to
	// read them. False if there is none.
	bool (*row)(struct psym_object *object, const struct psym_arch *arch, uint64_t offset,
		    struct psym_cfi_row *ret);

	// Up to `size` bytes from `offset`.
	bool (*code)(struct psym_object *object, uint64_t offset, uint64_t size,
		     struct psym_code *ret);

	// Calls `visit` for each symbol, with its bounds as offsets, until that returns false.
	void (*each_symbol)(struct psym_object *object,
			    bool (*visit)(void *context, const struct psym_symbol *symbol),
			    void *context);

	void (*destroy)(struct psym_object *object);
};

// The start of each kind's own structure.
struct psym_object {
	const struct psym_object_ops *ops;
	enum psym_object_kind kind;
	const char *name; // as `perf script` prints it
	const char *short_name; // as `perf report` prints it
	struct psym_identity identity;
	struct psym_search_log search_log;
	_Atomic enum psym_runtime runtime; // that generated a JIT object's code
	struct {
		_Atomic uint64_t without_file, without_rules;
	} cut_stacks; // that have ended in it
	bool doubted; // made ahead of its map, which may well get another object
};

static inline enum psym_name_status object_symbol(struct psym_object *object, uint64_t offset,
						  enum psym_demangling style,
						  struct psym_symbol *ret)
{
	return object->ops->symbol_shown ? object->ops->symbol_shown(object, offset, style, ret) :
					   object->ops->symbol(object, offset, ret);
}

static inline bool object_is_in_kernel(const struct psym_object *object)
{
	return object->kind != PSYM_OBJECT_USER && object->kind != PSYM_OBJECT_JIT;
}

static inline bool status_has_name(enum psym_name_status name_status)
{
	return name_status <= PSYM_NAMED_UNCERTAIN;
}

// `object` may be NULL.
static inline void psym_object_destroy(struct psym_object *object)
{
	if (object)
		object->ops->destroy(object);
}
DEFINE_GUARD(struct psym_object, psym_object_destroy)

// Memory that has a name and no symbols, such as "[stack]". Copies `name`. NULL without memory.
struct psym_object *psym_plain_object_create(const char *name);

// "user", "jit", "kernel", "module" or "bpf".
const char *psym_object_kind_name(enum psym_object_kind kind);

// A few words, such as "file missing".
const char *psym_name_status_text(enum psym_name_status name_status);
