// Finds a frame's code and its function's bounds, and has the rules inferred from them.
#include "unwind/inferred.h"

#include <sys/uio.h>

#include "cfi/infer.h"
#include "unwind/call_site.h"

// How far from an address the code is read, where its function has no known end.
enum { CODE_WINDOW = 4096 };

// Sets the code of a file to the frame's whole segment, so that tail calls can be followed.
// Returns false if there is none, else the offset in the object where it starts.
static bool find_file_code(struct psym_place place, struct psym_code_site *site,
			   uint64_t *ret_start)
{
	uint64_t elf_addr;
	struct psym_cfi *cfi = place_cfi(place, &elf_addr);
	const struct psym_elf *elf = cfi && psym_cfi_abi(cfi) == site->abi ? psym_cfi_binary(cfi) :
									     NULL;
	const struct psym_segment *segment = elf ? psym_code_segment(elf, elf_addr) : NULL;
	if (!segment)
		return false;
	site->code = psym_elf_bytes_at(elf, segment->elf_addr);
	*ret_start = place.offset - (elf_addr - segment->elf_addr);
	return true;
}

// Where a table goes by a register that the sample lacks, it still tells where the function starts.
static bool find_bounds_by_table(struct psym_place place, struct psym_symbol *ret)
{
	uint64_t elf_addr;
	struct psym_cfi *cfi = place_cfi(place, &elf_addr);
	struct psym_cfi_row row;
	if (!cfi || !psym_cfi_find(cfi, elf_addr, &row))
		return false;
	*ret = (struct psym_symbol){ place.offset - (elf_addr - row.function_start),
				     place.offset + CODE_WINDOW, "" };
	return true;
}

static bool find_code(struct psym_place place, struct psym_code_site *site)
{
	struct psym_symbol symbol;
	bool has_bounds = place_symbol(place, &symbol) ||
			  (site->lacks_frame_pointer && find_bounds_by_table(place, &symbol));
	uint64_t start;
	if (site->is_generated) {
		struct psym_code code;
		if (!has_bounds || !place.object->ops->code(place.object, symbol.start,
							    symbol.end - symbol.start, &code))
			return false;
		site->code = code.bytes;
		start = symbol.start;
	} else if (!find_file_code(place, site, &start)) {
		return false;
	}
	site->position = place.offset - start + site->is_return_address;
	if (has_bounds && symbol.start >= start) {
		site->function_start = symbol.start - start;
		site->function_end = symbol.end - start;
		// A JIT names whole blobs of stubs, and has helpers that build their caller's
		// frame.
		site->start_is_entry = !site->is_generated && !strstr(symbol.name, ".cold");
	}
	return true;
}

static struct psym_code_site site_of(const struct psym_arch *arch, const struct psym_activation *at)
{
	struct psym_rule rule = frame_rule(at->frame);
	return (struct psym_code_site){
		.abi = arch->abi,
		.word_size = arch->word_size,
		.is_return_address = !at->interrupted,
		.is_thumb = at->is_thumb,
		.is_generated = place_is_generated(at->frame->place),
		.lacks_frame_pointer = rule.kind == PSYM_RULE_SIMPLE && rule.cfa_from_fp &&
				       !rule.is_doubtful,
	};
}

static bool infer(struct psym_frames *frames, const struct psym_code_site *site,
		  struct psym_cfi_row *ret)
{
	enum psym_inference result = psym_infer_row(site, ret);
	if (result == PSYM_INFERENCE_NO_MEMORY)
		psym_frames_fail(frames);
	return result == PSYM_INFERRED;
}

static bool find_in_jit_table(const struct psym_arch *arch, struct psym_place place,
			      struct psym_cfi_row *ret)
{
	return place.object->ops->row &&
	       place.object->ops->row(place.object, arch, place.offset, ret);
}

// The tables that JITs write are right at calls, but often not in prologues and epilogues.
bool psym_infer_activation(struct psym_frames *frames, const struct psym_arch *arch,
			   const struct psym_activation *at, struct psym_cfi_row *ret)
{
	struct psym_place place = at->frame->place;
	struct psym_code_site site = site_of(arch, at);
	return (!at->interrupted && find_in_jit_table(arch, place, ret)) ||
	       (arch->abi->instructions && find_code(place, &site) && infer(frames, &site, ret)) ||
	       (at->interrupted && find_in_jit_table(arch, place, ret));
}

bool psym_infer_in_process(struct psym_resolver *resolver, const struct psym_arch *arch,
			   int32_t pid, const struct psym_activation *at, struct psym_cfi_row *ret)
{
	const struct psym_map *map = space_find(&resolver->moment.user, at->pc);
	if (!map || !arch->abi->instructions)
		return false;
	uint8_t code[2 * CODE_WINDOW];
	uint64_t start = (at->pc - min_u64(at->pc - map->start, CODE_WINDOW)) & ~3ULL;
	size_t size = min_u64(map->end - start, sizeof(code));
	// NOLINTNEXTLINE(performance-no-int-to-ptr): it is the other process's address
	struct iovec remote = { (void *)(uintptr_t)start, size };
	ssize_t read_size = process_vm_readv(pid, &(struct iovec){ code, size }, 1, &remote, 1, 0);
	struct psym_code_site site = site_of(arch, at);
	site.code = (struct psym_span){ code, read_size > 0 ? (size_t)read_size : 0 };
	site.position = at->pc - start;
	return infer(resolver->frames, &site, ret);
}

static struct psym_rule infer_rule(struct psym_frames *frames, const struct psym_arch *arch,
				   const struct psym_activation *at)
{
	struct psym_cfi_row row;
	struct psym_rule rule = { .kind = PSYM_RULE_NO_TABLE };
	if (psym_infer_activation(frames, arch, at, &row))
		rule = psym_rule_of_row(arch->abi, &row);
	return rule;
}

struct psym_rule psym_inferred_rule(struct psym_frames *frames, const struct psym_arch *arch,
				    const struct psym_activation *at)
{
	struct psym_frame_unwind *kept = &at->frame->unwind;
	if (once_begin(&kept->inferred_once)) {
		kept->inferred_rule = infer_rule(frames, arch, at);
		kept->inferred_for_interrupted = at->interrupted;
		once_end(&kept->inferred_once);
	}
	// Only a false return address shares its frame with an instruction.
	return kept->inferred_for_interrupted == at->interrupted ? kept->inferred_rule :
								   infer_rule(frames, arch, at);
}
