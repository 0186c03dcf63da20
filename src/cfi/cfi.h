// An object's call-frame information. Threads may share it.
#pragma once

#include "cfi/row.h"
#include "symbols/go_table.h"

struct psym_cfi;

// Where else a binary's rules may be. Each is called from any thread, and only when `binary` has no
// entry for an address in .eh_frame. A result may be NULL, and outlives the psym_cfi.
struct psym_cfi_sources {
	const struct psym_go_table *(*go_table)(void *context);
	const struct psym_elf *(*debug_file)(void *context);
	void *context;
};

// `binary` must outlive the result. `sources` is copied, and may be NULL.
struct psym_error *psym_cfi_create(const struct psym_elf *binary,
				   const struct psym_cfi_sources *sources, struct psym_cfi **ret);
void psym_cfi_destroy(struct psym_cfi *cfi);
DEFINE_GUARD(struct psym_cfi, psym_cfi_destroy)

// The rules at `elf_addr`, which for a caller is its return address minus one. False if no table
// has any that can be read. Expressions in the row last as long as `cfi`.
bool psym_cfi_find(struct psym_cfi *cfi, uint64_t elf_addr, struct psym_cfi_row *ret);

// A few entries of .eh_frame that are part of no file, as a JIT writes them.
struct psym_loose_frames {
	struct psym_span bytes;
	uint64_t addr;
	uint8_t word_size;
	bool swap;
};

bool psym_cfi_find_loose(const struct psym_loose_frames *frames, const struct psym_abi *abi,
			 uint64_t addr, struct psym_cfi_row *ret);

// The bounds of the binary's function at `elf_addr`. ARM's own tables are not asked: a linker
// merges the entries of neighbours that unwind alike.
bool psym_cfi_function_at(struct psym_cfi *cfi, uint64_t elf_addr, uint64_t *ret_start,
			  uint64_t *ret_size);

// Whether `elf_addr` is in the code that the kernel starts a program at.
bool psym_cfi_is_entry_code(struct psym_cfi *cfi, uint64_t elf_addr);

// Whether the call that ends at `elf_addr` is followed by the system call that ends a thread.
bool psym_cfi_is_thread_start(const struct psym_cfi *cfi, uint64_t elf_addr);

const struct psym_elf *psym_cfi_binary(const struct psym_cfi *cfi);

// Of the binary. NULL if its architecture cannot be unwound.
const struct psym_abi *psym_cfi_abi(const struct psym_cfi *cfi);
