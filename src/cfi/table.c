// Decodes CIEs and FDEs, and searches them by the linker's table or by an index of our own.
#include "cfi/table.h"

#include "base/sort.h"

// An entry is read again for each address in it, which these keep cheap.
enum { MAX_CIE_SIZE = 4096, MAX_FDE_SIZE = 4 << 20 };

enum {
	DW_EH_PE_absptr = 0x00,
	DW_EH_PE_uleb128 = 0x01,
	DW_EH_PE_udata2 = 0x02,
	DW_EH_PE_udata4 = 0x03,
	DW_EH_PE_udata8 = 0x04,
	DW_EH_PE_sleb128 = 0x09,
	DW_EH_PE_sdata2 = 0x0a,
	DW_EH_PE_sdata4 = 0x0b,
	DW_EH_PE_sdata8 = 0x0c,
	DW_EH_PE_pcrel = 0x10,
	DW_EH_PE_datarel = 0x30,

	ENCODING_FORMAT = 0x0f,
};

enum { SEARCH_ENTRY_SIZE = 8 };

static uint64_t read_encoded_number(struct psym_cursor *cur, uint8_t encoding, uint8_t address_size)
{
	switch (encoding & ENCODING_FORMAT) {
	case DW_EH_PE_absptr:
		return cursor_uint(cur, address_size);
	case DW_EH_PE_uleb128:
		return cursor_uleb(cur);
	case DW_EH_PE_udata2:
		return cursor_u16(cur);
	case DW_EH_PE_udata4:
		return cursor_u32(cur);
	case DW_EH_PE_udata8:
	case DW_EH_PE_sdata8:
		return cursor_u64(cur);
	case DW_EH_PE_sleb128:
		return cursor_sleb(cur);
	case DW_EH_PE_sdata2:
		return (int16_t)cursor_u16(cur);
	case DW_EH_PE_sdata4:
		return (int32_t)cursor_u32(cur);
	default:
		cursor_fail(cur);
		return 0;
	}
}

// `here` is the address of the cursor's position.
static uint64_t read_encoded_address(struct psym_cursor *cur, uint8_t encoding,
				     uint8_t address_size, uint64_t here)
{
	uint64_t addr = read_encoded_number(cur, encoding, address_size);
	if ((encoding & ~ENCODING_FORMAT) == DW_EH_PE_pcrel)
		addr += here;
	else if (encoding & ~ENCODING_FORMAT)
		cursor_fail(cur);
	return address_size == 4 ? (uint32_t)addr : addr;
}

uint64_t psym_cfi_table_address(const struct psym_cfi_table *table, const struct psym_cie *cie,
				struct psym_cursor *cur)
{
	if (cur->failed)
		return 0;
	return read_encoded_address(cur, cie->address_encoding, cie->address_size,
				    table->elf_addr + (uint64_t)(cur->pos - table->bytes.data));
}

// What both kinds of entry start with.
struct entry {
	struct psym_cursor body;
	uint64_t next_offset, cie_offset;
	bool is_cie;
};

// False at the end of the table. An entry without contents has a failed `body`.
static bool read_entry(const struct psym_cfi_table *table, uint64_t offset, struct entry *ret)
{
	struct psym_cursor cur = cursor_at(table->bytes, offset, table->swap);
	uint64_t size = cursor_u32(&cur);
	bool is_64 = size == UINT32_MAX;
	if (is_64)
		size = cursor_u64(&cur);
	uint64_t body_offset = table->bytes.size - cursor_left(&cur);
	ret->body = cursor_sub(&cur, size);
	ret->next_offset = body_offset + size;
	if (table->source == PSYM_FROM_EH_FRAME) {
		uint32_t distance = cursor_u32(&ret->body);
		ret->is_cie = distance == 0;
		ret->cie_offset = body_offset - distance;
	} else {
		ret->cie_offset = cursor_uint(&ret->body, is_64 ? 8 : 4);
		ret->is_cie = ret->cie_offset == (is_64 ? UINT64_MAX : UINT32_MAX);
	}
	return !cur.failed;
}

static bool read_augmentation(struct psym_cursor *cur, const char *letters, struct psym_cie *cie)
{
	cie->has_augmentation_data = *letters == 'z';
	if (!cie->has_augmentation_data) {
		cie->is_signal_frame = strcmp(letters, "S") == 0;
		return !*letters || cie->is_signal_frame;
	}
	struct psym_cursor data = cursor_sub(cur, cursor_uleb(cur));
	while (*++letters) {
		if (*letters == 'R')
			cie->address_encoding = cursor_u8(&data);
		else if (*letters == 'S')
			cie->is_signal_frame = true;
		else if (*letters == 'L')
			cursor_skip(&data, 1);
		else if (*letters == 'P')
			read_encoded_number(&data, cursor_u8(&data), cie->address_size);
		else if (*letters != 'B' && *letters != 'G') // arm64's second key, and memory tags
			return !strchr(letters, 'R') && !data.failed;
	}
	return !data.failed;
}

static bool read_cie(const struct psym_cfi_table *table, uint64_t offset, struct psym_cie *cie)
{
	struct entry entry;
	if (!read_entry(table, offset, &entry) || !entry.is_cie ||
	    cursor_left(&entry.body) > MAX_CIE_SIZE)
		return false;
	struct psym_cursor *cur = &entry.body;
	*cie = (struct psym_cie){ .address_size = table->word_size };
	uint8_t version = cursor_u8(cur);
	const char *augmentation = cursor_string(cur);
	if (version != 1 && version != 3 && version != 4)
		return false;
	if (version == 4) {
		cie->address_size = cursor_u8(cur);
		if (cursor_u8(cur) != 0) // the size of a segment selector
			return false;
	}
	cie->code_factor = cursor_uleb(cur);
	cie->data_factor = cursor_sleb(cur);
	cie->return_column = version == 1 ? cursor_u8(cur) : cursor_uleb(cur);
	if (!read_augmentation(cur, augmentation, cie))
		return false;
	cie->instructions = *cur;
	return !cur->failed;
}

// `fde` already holds the entry's CIE.
static bool read_fde_body(const struct psym_cfi_table *table, struct psym_cursor cur,
			  struct psym_fde *fde)
{
	fde->start = psym_cfi_table_address(table, &fde->cie, &cur);
	fde->size = read_encoded_number(&cur, fde->cie.address_encoding, fde->cie.address_size);
	if (fde->cie.has_augmentation_data)
		cursor_skip(&cur, cursor_uleb(&cur));
	fde->instructions = cur;
	return !cur.failed && cursor_left(&cur) <= MAX_FDE_SIZE;
}

static bool read_fde(const struct psym_cfi_table *table, uint64_t offset, struct psym_fde *fde)
{
	struct entry entry;
	return read_entry(table, offset, &entry) && !entry.is_cie &&
	       read_cie(table, entry.cie_offset, &fde->cie) &&
	       read_fde_body(table, entry.body, fde);
}

static bool fde_covers(const struct psym_fde *fde, uint64_t elf_addr)
{
	return elf_addr >= fde->start && elf_addr - fde->start < fde->size;
}

// Takes the search table, and the place of .eh_frame itself if the file has lost its sections.
static void read_header(struct psym_cfi_table *table, uint64_t header_addr)
{
	const struct psym_elf *elf = table->elf;
	struct psym_cursor cur = cursor_of(psym_elf_bytes_at(elf, header_addr), elf->swap);
	uint8_t version = cursor_u8(&cur), pointer_encoding = cursor_u8(&cur);
	uint8_t count_encoding = cursor_u8(&cur), table_encoding = cursor_u8(&cur);
	uint64_t elf_addr =
		read_encoded_address(&cur, pointer_encoding, elf->word_size, header_addr + 4);
	if (cur.failed || version != 1)
		return;
	if (!table->bytes.size) {
		table->bytes = psym_elf_bytes_at(elf, elf_addr);
		table->elf_addr = elf_addr;
	}
	if (table_encoding != (DW_EH_PE_datarel | DW_EH_PE_sdata4))
		return;
	uint64_t count = read_encoded_number(&cur, count_encoding, elf->word_size);
	table->search_table = cursor_array(&cur, count, SEARCH_ENTRY_SIZE);
	table->header_addr = header_addr;
}

void psym_cfi_table_open(struct psym_cfi_table *table, const struct psym_elf *elf,
			 enum psym_cfi_source source)
{
	bool is_eh_frame = source == PSYM_FROM_EH_FRAME;
	struct psym_section *section =
		psym_elf_section(elf, is_eh_frame ? ".eh_frame" : ".debug_frame");
	table->elf = elf;
	table->word_size = elf->word_size;
	table->swap = elf->swap;
	table->source = source;
	table->bytes = psym_elf_section_data(elf, section);
	table->elf_addr = section ? section->elf_addr : 0;
	for (size_t i = 0; is_eh_frame && i < elf->segment_count; i++) {
		if (elf->segments[i].type == PT_GNU_EH_FRAME)
			read_header(table, elf->segments[i].elf_addr);
	}
}

void psym_cfi_table_close(struct psym_cfi_table *table)
{
	vector_free(&table->index);
}

static struct psym_fde_position search_entry(const struct psym_cfi_table *table, size_t index)
{
	const uint8_t *bytes = table->search_table.data + index * SEARCH_ENTRY_SIZE;
	int32_t start = (int32_t)load_u32(bytes, table->swap);
	int32_t fde = (int32_t)load_u32(bytes + 4, table->swap);
	return (struct psym_fde_position){ table->header_addr + start,
					   table->header_addr + fde - table->elf_addr };
}

enum search { FOUND, ABSENT, MISLED };

static enum search search_linker_table(const struct psym_cfi_table *table, uint64_t elf_addr,
				       struct psym_fde *ret)
{
	size_t low = 0, count = table->search_table.size / SEARCH_ENTRY_SIZE;
	if (!count)
		return MISLED;
	for (; count > 1; count -= count / 2) {
		size_t middle = low + count / 2;
		low = search_entry(table, middle).start <= elf_addr ? middle : low;
	}
	struct psym_fde_position position = search_entry(table, low);
	// An empty entry may hide another with the same start.
	if (!read_fde(table, position.offset, ret) || ret->start != position.start || !ret->size)
		return MISLED;
	return fde_covers(ret, elf_addr) ? FOUND : ABSENT;
}

static bool linker_table_is_sorted(const struct psym_cfi_table *table)
{
	for (size_t i = 1; i < table->search_table.size / SEARCH_ENTRY_SIZE; i++) {
		if (search_entry(table, i).start < search_entry(table, i - 1).start)
			return false;
	}
	return true;
}

static bool build_index(struct psym_cfi_table *table)
{
	struct psym_fde fde;
	uint64_t cie_offset = UINT64_MAX;
	bool has_cie = false;
	struct entry entry;
	for (uint64_t offset = 0; read_entry(table, offset, &entry); offset = entry.next_offset) {
		if (entry.is_cie || entry.body.failed)
			continue;
		if (entry.cie_offset != cie_offset) {
			cie_offset = entry.cie_offset;
			has_cie = read_cie(table, cie_offset, &fde.cie);
		}
		// Linkers leave the entries of discarded functions at address 0.
		if (has_cie && read_fde_body(table, entry.body, &fde) && fde.start && fde.size &&
		    !vector_push(&table->index, (struct psym_fde_position){ fde.start, offset }))
			return false;
	}
	return psym_sort_by_key(table->index.data, table->index.count, sizeof(*table->index.data));
}

static bool search_index(struct psym_cfi_table *table, uint64_t elf_addr, struct psym_fde *ret)
{
	if (once_begin(&table->index_once)) {
		if (!build_index(table)) {
			psym_note_out_of_memory(table->elf->diag);
			vector_free(&table->index);
		}
		once_end(&table->index_once);
	}
	size_t count = count_keys_up_to(table->index.data, table->index.count,
					sizeof(*table->index.data), elf_addr);
	return count && read_fde(table, table->index.data[count - 1].offset, ret) &&
	       fde_covers(ret, elf_addr);
}

bool psym_cfi_table_scan(const struct psym_cfi_table *table, uint64_t elf_addr,
			 struct psym_fde *ret)
{
	enum { MOST_ENTRIES = 64 };
	struct entry entry;
	uint64_t offset = 0;
	for (int i = 0; i < MOST_ENTRIES && read_entry(table, offset, &entry); i++) {
		if (read_fde(table, offset, ret) && fde_covers(ret, elf_addr))
			return true;
		offset = entry.next_offset;
	}
	return false;
}

// A hit in the linker's table proves itself. Only a miss makes it worth checking the whole table.
bool psym_cfi_table_find(struct psym_cfi_table *table, uint64_t elf_addr, struct psym_fde *ret)
{
	if (!table->bytes.size)
		return false;
	enum search result = search_linker_table(table, elf_addr, ret);
	if (result == FOUND)
		return true;
	if (once_begin(&table->order_once)) {
		table->is_sorted = linker_table_is_sorted(table);
		once_end(&table->order_once);
	}
	return (result == MISLED || !table->is_sorted) && search_index(table, elf_addr, ret);
}
