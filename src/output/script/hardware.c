// What the processor or a BPF program adds to a sample: registers, branches, the source of a memory
// access, and bytes of output.
#include "output/bit_names.h"
#include "output/hardware_names.h"
#include "output/names.h"
#include "output/records/records.h"
#include "output/script/details.h"

enum { NOT_AVAILABLE = 1, HIT = 2, MISS = 4, LEVEL_NOT_AVAILABLE = 15 };

// perf_mem_data_src is declared so that its value is the same in both byte orders.
static uint64_t part(uint64_t data_src, unsigned int position, unsigned int width)
{
	return bitfield(data_src, false, position, width);
}

static void print_numbered_level(struct psym_buf *out, uint64_t data_src)
{
	static const char *const distances[8] = { "",
						  "core, same node ",
						  "node, same socket ",
						  "socket, same board ",
						  "board ",
						  "",
						  "",
						  "" };
	static const char *const levels[16] = {
		NULL,	"L1",	    "L2",  "L3",  "L4",	       "L2 MHB",  "Memory-side Cache",
		"L0",	"Uncached", "CXL", "I/O", "Any cache", "LFB/MAB", "RAM",
		"PMEM",
	};
	buf_string(out, part(data_src, 37, 1) ? "Remote " : "");
	buf_string(out, distances[part(data_src, 43, 3)]);
	buf_string(out, levels[part(data_src, 33, 4)]);
}

// Newer kernels number the level; older ones set a bit for it.
static void print_level(struct psym_buf *out, uint64_t data_src)
{
	static const char names[] =
		",,,L1,LFB/MAB,L2,L3,Local RAM,Remote RAM (1 hop),Remote RAM (2 hops),"
		"Remote Cache (1 hop),Remote Cache (2 hops),I/O,Uncached,";
	uint64_t bits = part(data_src, 5, 14), number = part(data_src, 33, 4);
	if (number && number != LEVEL_NOT_AVAILABLE) {
		print_numbered_level(out, data_src);
	} else if (!print_bit_names(out, bits, names, " or ")) {
		buf_string(out, "N/A");
		return;
	}
	buf_string(out, bits & HIT ? " hit" : bits & MISS ? " miss" : " ");
}

void psym_print_data_src(struct psym_buf *out, uint64_t data_src)
{
	uint64_t operation = part(data_src, 0, 5), lock = part(data_src, 24, 2);
	uint64_t snoop = part(data_src, 19, 5) | part(data_src, 38, 2) << 5;
	uint64_t tlb = part(data_src, 26, 7), blocked = part(data_src, 40, 3);
	psym_buf_hex(out, data_src, 16);
	buf_string(out, " |OP ");
	if (!print_bit_names(out, operation & -operation, "N/A,LOAD,STORE,PFETCH,EXEC,", ""))
		buf_string(out, "No");
	buf_string(out, "|LVL ");
	print_level(out, data_src);
	buf_string(out, "|SNP ");
	if (!print_bit_names(out, snoop, "N/A,None,Hit,Miss,HitM,Fwd,Peer,", " or "))
		buf_string(out, "N/A");
	buf_string(out, "|TLB ");
	if (!print_bit_names(out, tlb, "N/A,,,L1,L2,Walker,Fault,", " or "))
		buf_string(out, "N/A");
	print_bit_names(out, tlb, ", hit, miss,", "");
	buf_string(out, "|LCK ");
	buf_string(out, lock & NOT_AVAILABLE ? "N/A" : lock ? "Yes" : "No");
	buf_string(out, "|BLK  ");
	if (blocked & NOT_AVAILABLE || !print_bit_names(out, blocked, ",Data,Addr,", " "))
		buf_string(out, "N/A");
}

void psym_print_regs(struct psym_buf *out, const struct psym_arch *arch,
		     const struct psym_regs *regs)
{
	if (regs->abi == PERF_REGS_ABI_NONE)
		return;
	buf_string(out, " ABI:");
	psym_buf_unsigned(out, regs->abi, 0);
	buf_char(out, ' ');
	size_t index = 0;
	for (uint64_t mask = regs->mask; mask; mask &= mask - 1) {
		size_t start = out->size;
		buf_string(out, psym_register_name(arch, (size_t)__builtin_ctzll(mask)));
		psym_buf_align_right(out, start, 5);
		buf_string(out, ":0x");
		psym_buf_hex(out, word_at(&regs->values, index++), 0);
		buf_char(out, ' ');
	}
}

static void print_branch_flags(struct psym_buf *out, const struct psym_branch *branch,
			       const struct psym_arch *arch)
{
	if (branch->predicted || branch->mispredicted || branch->not_taken)
		buf_string(out, branch->predicted ? "/P" : "/M");
	else
		buf_string(out, "/-");
	buf_string(out, branch->not_taken ? "N" : "");
	buf_string(out, branch->in_transaction ? "/X" : "/-");
	buf_string(out, branch->aborted ? "/A/" : "/-/");
	psym_buf_unsigned(out, branch->cycles, 0);
	buf_char(out, '/');
	buf_string(out, psym_branch_type_name(branch, arch));
	buf_char(out, '/');
	buf_string(out, psym_branch_speculation_name(branch) ?: "-");
	buf_char(out, ' ');
}

// The kernel's offsets are its addresses.
static uint64_t offset_of(const struct psym_frame *frame, uint64_t addr)
{
	const struct psym_object *object = frame->place.object;
	return object && object->kind == PSYM_OBJECT_USER ? frame->place.offset : addr;
}

static void print_branch_end(struct psym_buf *out, const struct psym_resolved *resolved,
			     uint64_t addr, struct psym_branch_style style)
{
	const struct psym_frame *frame =
		style.ends == BRANCH_ADDRESSES && !style.dso ?
			NULL :
			psym_resolve_any(resolved->resolver, resolved->sample.cpumode, addr);
	if (style.ends == BRANCH_SYMBOLS) {
		psym_print_function(out, frame->function);
		psym_print_function_offset(out, frame, 0);
	} else {
		buf_string(out, "0x");
		psym_buf_hex(out, style.ends == BRANCH_ADDRESSES ? addr : offset_of(frame, addr),
			     0);
	}
	if (style.dso)
		psym_print_place(out, frame, 0, style.place);
}

void psym_print_place(struct psym_buf *out, const struct psym_frame *frame, unsigned int addr_bias,
		      struct psym_place_style style)
{
	const struct psym_object *object = frame->place.object;
	buf_string(out, " (");
	if (style.store)
		psym_print_object_file(out, style.store, frame);
	else
		psym_print_object(out, frame);
	if (style.offset && object &&
	    (object->kind == PSYM_OBJECT_USER || object->kind == PSYM_OBJECT_MODULE)) {
		buf_string(out, "+0x");
		psym_buf_hex(out, frame->place.offset + addr_bias, 0);
	}
	buf_char(out, ')');
}

void psym_print_branches(struct psym_buf *out, const struct psym_header *header,
			 const struct psym_resolved *resolved, struct psym_branch_style style)
{
	for (size_t i = 0; i < sample_branch_count(&resolved->sample); i++) {
		struct psym_branch branch = psym_sample_branch(header, &resolved->sample, i);
		buf_string(out, style.ends == BRANCH_SYMBOLS ? "" : " ");
		print_branch_end(out, resolved, branch.from, style);
		buf_char(out, '/');
		print_branch_end(out, resolved, branch.to, style);
		print_branch_flags(out, &branch, resolved->resolver->arch);
	}
}

// Printable characters, and then NULs up to the end.
static bool is_string(struct psym_span bytes)
{
	size_t at = 0;
	while (at < bytes.size && bytes.data[at] >= ' ' && bytes.data[at] <= '~')
		at++;
	size_t length = at;
	while (at < bytes.size && !bytes.data[at])
		at++;
	return at == bytes.size && length < at;
}

void psym_print_bpf_output(struct psym_buf *out, struct psym_span payload)
{
	enum { BYTES_PER_LINE = 8 };
	buf_char(out, '\n');
	for (size_t at = 0; at < payload.size; at += BYTES_PER_LINE) {
		psym_buf_printf(out, "%17s %04zx:", at ? "" : "BPF output:", at);
		psym_print_hex_line(out, span_slice(payload, at, payload.size - at),
				    BYTES_PER_LINE);
		buf_char(out, '\n');
	}
	if (is_string(payload))
		psym_buf_printf(out, "%17s \"%s\"\n", "BPF string:", (const char *)payload.data);
}
