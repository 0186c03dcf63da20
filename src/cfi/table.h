// The entries of .eh_frame or .debug_frame, and how to find the one for an address.
#pragma once

#include "base/cursor.h"
#include "base/vector.h"
#include "cfi/row.h"
#include "elf/elf.h"

struct psym_fde_position {
	uint64_t start, offset;
};

// Once opened, threads may share it.
struct psym_cfi_table {
	const struct psym_elf *elf; // NULL if it is only scanned
	uint8_t word_size;
	bool swap;
	enum psym_cfi_source source;
	struct psym_span bytes;
	uint64_t elf_addr;

	// The linker's search table in .eh_frame_hdr, whose numbers are relative to `header_addr`.
	struct psym_span search_table;
	uint64_t header_addr;
	struct psym_once order_once;
	bool is_sorted;

	// Our own, which stays empty where the linker's is sound.
	struct psym_once index_once;
	VECTOR(struct psym_fde_position) index;
};

// A common information entry.
struct psym_cie {
	struct psym_cursor instructions;
	uint64_t code_factor, data_factor, return_column;
	uint8_t address_size, address_encoding;
	bool has_augmentation_data, is_signal_frame;
};

// A frame description entry.
struct psym_fde {
	struct psym_cie cie;
	struct psym_cursor instructions;
	uint64_t start, size;
};

// `table` must be all zeros. It stays empty if the file has no such section.
void psym_cfi_table_open(struct psym_cfi_table *table, const struct psym_elf *elf,
			 enum psym_cfi_source source);
void psym_cfi_table_close(struct psym_cfi_table *table);

bool psym_cfi_table_find(struct psym_cfi_table *table, uint64_t elf_addr, struct psym_fde *ret);

// The same without an index, for a table of a few entries.
bool psym_cfi_table_scan(const struct psym_cfi_table *table, uint64_t elf_addr,
			 struct psym_fde *ret);

// Reads an address of `cie`'s encoding from the table's bytes.
uint64_t psym_cfi_table_address(const struct psym_cfi_table *table, const struct psym_cie *cie,
				struct psym_cursor *cur);
