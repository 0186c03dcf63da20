// Finds a frame's code and its function's bounds, and has the rules inferred from them.
#include "unwind/inferred.h"

#include "cfi/infer.h"
#include "unwind/call_site.h"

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

static bool find_site(const struct psym_activation *at, struct psym_code_site *site)
{
	struct psym_place place = at->frame->place;
	struct psym_symbol symbol;
	bool has_symbol = place_symbol(place, &symbol), is_generated = place_is_generated(place);
	uint64_t start;
	if (is_generated) {
		struct psym_code code;
		if (!has_symbol || !place.object->ops->code(place.object, symbol.start,
							    symbol.end - symbol.start, &code))
			return false;
		site->code = code.bytes;
		start = symbol.start;
	} else if (!find_file_code(place, site, &start)) {
		return false;
	}
	site->is_return_address = !at->interrupted;
	site->position = place.offset - start + site->is_return_address;
	if (has_symbol && symbol.start >= start && symbol.end - start <= site->code.size) {
		site->function_start = symbol.start - start;
		site->function_end = symbol.end - start;
		// A JIT names whole blobs of stubs, and has helpers that build their caller's
		// frame.
		site->start_is_entry = !is_generated && !strstr(symbol.name, ".cold");
	}
	return true;
}

bool psym_infer_activation(struct psym_frames *frames, const struct psym_arch *arch,
			   const struct psym_activation *at, struct psym_cfi_row *ret)
{
	struct psym_code_site site = {
		.abi = arch->abi,
		.instructions = arch->abi->instructions,
		.word_size = arch->word_size,
	};
	if (!site.instructions || !find_site(at, &site))
		return false;
	enum psym_inference result = psym_infer_row(&site, ret);
	if (result == PSYM_INFERENCE_NO_MEMORY)
		psym_frames_fail(frames);
	return result == PSYM_INFERRED;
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
