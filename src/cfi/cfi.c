// Chooses among the places where a binary's unwind rules may be.
#include "cfi/cfi.h"

#include "arch/arch.h"
#include "cfi/exidx.h"
#include "cfi/program.h"

// The loaders' entry code is at most this long on every architecture.
enum { ENTRY_CODE_SIZE = 256 };

enum { LONGEST_SIGRETURN = 9 };

enum table_id { EH_FRAME, DEBUG_FRAME, SEPARATE_DEBUG_FRAME, TABLE_COUNT };

struct psym_cfi {
	const struct psym_elf *binary;
	const struct psym_abi *abi;
	struct psym_cfi_sources sources;

	struct psym_once opened[TABLE_COUNT];
	struct psym_cfi_table tables[TABLE_COUNT];
};

struct psym_error *psym_cfi_create(const struct psym_elf *binary,
				   const struct psym_cfi_sources *sources, struct psym_cfi **ret)
{
	struct psym_cfi *cfi = calloc(1, sizeof(*cfi));
	if (!cfi)
		return psym_out_of_memory();
	cfi->binary = binary;
	cfi->abi = psym_arch_by_elf(binary->machine, binary->word_size)->abi;
	if (sources)
		cfi->sources = *sources;
	*ret = cfi;
	return NULL;
}

void psym_cfi_destroy(struct psym_cfi *cfi)
{
	if (!cfi)
		return;
	for (size_t i = 0; i < TABLE_COUNT; i++)
		psym_cfi_table_close(&cfi->tables[i]);
	free(cfi);
}

const struct psym_elf *psym_cfi_binary(const struct psym_cfi *cfi)
{
	return cfi->binary;
}

const struct psym_abi *psym_cfi_abi(const struct psym_cfi *cfi)
{
	return cfi->abi;
}

static struct psym_cfi_table *get_table(struct psym_cfi *cfi, enum table_id id)
{
	struct psym_cfi_table *table = &cfi->tables[id];
	if (once_begin(&cfi->opened[id])) {
		const struct psym_elf *elf = cfi->binary;
		if (id == SEPARATE_DEBUG_FRAME)
			elf = cfi->sources.debug_file ?
				      cfi->sources.debug_file(cfi->sources.context) :
				      NULL;
		if (elf)
			psym_cfi_table_open(table, elf,
					    id == EH_FRAME ? PSYM_FROM_EH_FRAME :
							     PSYM_FROM_DEBUG_FRAME);
		once_end(&cfi->opened[id]);
	}
	return table;
}

bool psym_cfi_function_at(struct psym_cfi *cfi, uint64_t elf_addr, uint64_t *ret_start,
			  uint64_t *ret_size)
{
	struct psym_fde fde;
	if (!psym_cfi_table_find(get_table(cfi, EH_FRAME), elf_addr, &fde) &&
	    !psym_cfi_table_find(get_table(cfi, DEBUG_FRAME), elf_addr, &fde))
		return false;
	*ret_start = fde.start;
	*ret_size = fde.size;
	return true;
}

static bool find_in_table(struct psym_cfi *cfi, enum table_id id, uint64_t elf_addr,
			  struct psym_cfi_row *ret)
{
	struct psym_cfi_table *table = get_table(cfi, id);
	uint64_t bias = id == SEPARATE_DEBUG_FRAME ? psym_elf_debug_bias(cfi->binary, table->elf) :
						     0;
	struct psym_fde fde;
	if (!psym_cfi_table_find(table, elf_addr - bias, &fde) ||
	    !psym_cfi_run(table, &fde, cfi->abi, elf_addr - bias, ret))
		return false;
	ret->function_start += bias;
	return true;
}

// Go's table gives only a frame's size. The rest is the convention of its assembler: the return
// address lies at the bottom of the frame, unless the call has pushed it, and then the frame
// pointer follows.
static bool find_in_go_table(const struct psym_cfi *cfi, uint64_t elf_addr,
			     struct psym_cfi_row *ret)
{
	const struct psym_go_table *table =
		cfi->sources.go_table ? cfi->sources.go_table(cfi->sources.context) : NULL;
	struct psym_go_function function;
	uint32_t size;
	if (!table || !psym_go_function_at(table, elf_addr, &function) ||
	    !psym_go_frame_size(table, &function, elf_addr, &size))
		return false;
	const struct psym_abi *abi = cfi->abi;
	int64_t pushed = abi->link == PSYM_NO_SLOT ? cfi->binary->word_size : 0,
		cfa_offset = size + pushed + abi->cfa_bias;
	*ret = (struct psym_cfi_row){
		.cfa = recover_from_register(abi->sp, cfa_offset),
		.function_start = function.start,
		.source = PSYM_FROM_GO,
		.return_slot = pushed ? PSYM_SLOT_PC : abi->link,
		.may_switch_stacks = function.flags & PSYM_GO_WRITES_SP,
	};
	if (function.flags & PSYM_GO_TOP_FRAME)
		ret->slots[ret->return_slot].kind = PSYM_RECOVER_UNDEFINED;
	else if (pushed || size)
		ret->slots[ret->return_slot] = recover_at_offset(pushed ? -pushed : -cfa_offset);
	if (cfi->binary->machine == EM_X86_64 && size)
		ret->slots[abi->fp] = recover_at_offset(-2 * pushed);
	return true;
}

// The trampoline that starts at `start`, if it is at least `size` bytes long.
static const struct psym_sigreturn *sigreturn_at(const struct psym_cfi *cfi, uint64_t start,
						 uint64_t size)
{
	if (start % cfi->abi->code_alignment)
		return NULL;
	struct psym_span code = psym_elf_bytes_at(cfi->binary, start);
	for (const struct psym_sigreturn *known = cfi->abi->sigreturns; known->size; known++) {
		if (known->size >= size && known->size <= code.size &&
		    memcmp(code.data, known->code, known->size) == 0)
			return known;
	}
	return NULL;
}

// Knows a signal trampoline by its instructions: from the byte before it, where its callee looks
// it up, to `overrun` bytes after it. During its system call a task stands just past its end.
static bool find_sigreturn(const struct psym_cfi *cfi, uint64_t elf_addr, uint64_t overrun,
			   struct psym_cfi_row *ret)
{
	if (!cfi->abi->sigreturns)
		return false;
	const struct psym_sigreturn *found = sigreturn_at(cfi, elf_addr, 0);
	if (!found)
		found = sigreturn_at(cfi, elf_addr + 1, 0);
	// An unaligned address is a caller's, and no call lies within a trampoline.
	for (uint64_t back = cfi->abi->code_alignment; !found && back <= LONGEST_SIGRETURN;
	     back += cfi->abi->code_alignment)
		found = sigreturn_at(cfi, elf_addr - back, back + 1 - overrun);
	if (!found)
		return false;

	*ret = (struct psym_cfi_row){
		.cfa = recover_from_register(cfi->abi->sp, found->context_offset),
		.function_start = elf_addr,
		.source = PSYM_FROM_CODE,
		.return_slot = PSYM_SLOT_PC,
		.is_signal_frame = true,
	};
	for (const struct psym_slot_run *run = cfi->abi->signal_context; run->count; run++) {
		for (int64_t i = 0; i < run->count; i++)
			ret->slots[run->slot + i] =
				recover_at_offset((run->position + i) * cfi->binary->word_size);
	}
	return true;
}

bool psym_cfi_find(struct psym_cfi *cfi, uint64_t elf_addr, struct psym_cfi_row *ret)
{
	if (!cfi->abi)
		return false;
	// Only on x86 are a trampoline's tables right if it has any, which saves reading the code.
	if (cfi->abi->code_alignment > 1 && find_sigreturn(cfi, elf_addr, 0, ret))
		return true;
	return find_in_table(cfi, EH_FRAME, elf_addr, ret) ||
	       find_in_go_table(cfi, elf_addr, ret) ||
	       find_in_table(cfi, DEBUG_FRAME, elf_addr, ret) ||
	       find_sigreturn(cfi, elf_addr, 1, ret) ||
	       (cfi->binary->machine == EM_ARM && psym_exidx_find(cfi->binary, elf_addr, ret)) ||
	       find_in_table(cfi, SEPARATE_DEBUG_FRAME, elf_addr, ret);
}

bool psym_cfi_find_loose(const struct psym_loose_frames *frames, const struct psym_abi *abi,
			 uint64_t addr, struct psym_cfi_row *ret)
{
	const struct psym_cfi_table table = {
		.source = PSYM_FROM_EH_FRAME,
		.bytes = frames->bytes,
		.elf_addr = frames->addr,
		.word_size = frames->word_size,
		.swap = frames->swap,
	};
	struct psym_fde fde;
	return psym_cfi_table_scan(&table, addr, &fde) &&
	       psym_cfi_run(&table, &fde, abi, addr, ret);
}

bool psym_cfi_is_thread_start(const struct psym_cfi *cfi, uint64_t elf_addr)
{
	struct psym_span code = psym_elf_bytes_at(cfi->binary, elf_addr + 1);
	for (const struct psym_known_code *exit = cfi->abi ? cfi->abi->thread_exits : NULL;
	     exit && exit->size; exit++) {
		if (exit->size <= code.size && memcmp(code.data, exit->code, exit->size) == 0)
			return true;
	}
	return false;
}

static bool needs_libraries(const struct psym_elf *elf, const struct psym_segment *dynamic)
{
	struct psym_cursor cur = cursor_of(
		span_slice(elf->bytes, dynamic->file_offset, dynamic->file_size), elf->swap);
	for (uint64_t tag; (tag = cursor_uint(&cur, elf->word_size)) != DT_NULL;
	     cursor_skip(&cur, elf->word_size)) {
		if (tag == DT_NEEDED)
			return true;
	}
	return false;
}

// Older linkers give a plain library an entry point too, at the start of its code. That of i386's
// vdso, which has no data, is for system calls.
static bool can_be_started(const struct psym_elf *elf)
{
	bool is_library = false, has_data = false;
	for (size_t i = 0; i < elf->segment_count; i++) {
		const struct psym_segment *segment = &elf->segments[i];
		if (segment->type == PT_INTERP)
			return true;
		if (segment->type == PT_DYNAMIC)
			is_library = needs_libraries(elf, segment);
		has_data |= segment->type == PT_LOAD && (segment->flags & PF_W);
	}
	return elf->type == ET_EXEC || (has_data && !is_library);
}

bool psym_cfi_is_entry_code(struct psym_cfi *cfi, uint64_t elf_addr)
{
	const struct psym_elf *elf = cfi->binary;
	uint64_t entry = elf->machine == EM_ARM ? elf->entry & ~1ULL : elf->entry;
	if (!entry || elf_addr - entry >= ENTRY_CODE_SIZE || !can_be_started(elf))
		return false;
	// It reaches as far as its own table entry or, if it has none, as far as there is none.
	struct psym_cfi_row row;
	bool is_described = psym_cfi_find(cfi, entry, &row);
	for (uint64_t addr = elf_addr; addr > entry; addr--) {
		if (psym_cfi_find(cfi, addr, &row))
			return row.function_start == entry;
		if (is_described)
			return false;
	}
	return true;
}
