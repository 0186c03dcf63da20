// Judges by the innermost function's rule whether the link register holds its caller.
#include "unwind/link.h"

#include "unwind/rule.h"
#include "unwind/walk.h"

enum { PERF_REG_ARM64_LR = 30 };

// 0 past the end of the context.
static uint64_t entry_after(const struct psym_words *chain, size_t index, size_t distance)
{
	for (size_t i = index + 1; i <= index + distance; i++) {
		if (i >= chain->count || word_at(chain, i) >= PERF_CONTEXT_MAX)
			return 0;
	}
	return word_at(chain, index + distance);
}

static bool has_row(struct psym_rule rule)
{
	return (rule.kind == PSYM_RULE_SIMPLE || rule.kind == PSYM_RULE_COMPLEX) &&
	       !rule.is_signal_frame;
}

static uint64_t find_missing_caller(struct psym_resolver *resolver,
				    const struct psym_sample *sample, size_t index)
{
	uint64_t link;
	if (sample->user_regs.abi != PERF_REGS_ABI_64 ||
	    !regs_get(&sample->user_regs, PERF_REG_ARM64_LR, &link))
		return 0;
	struct psym_rule rule =
		frame_rule(psym_resolve_user(resolver, word_at(&sample->chain, index)));
	if (rule.kind != PSYM_RULE_SIMPLE || rule.return_is_saved)
		return 0;
	link = psym_strip_address(resolver, resolver->arch, link);
	return link == entry_after(&sample->chain, index, 1) ? 0 : link;
}

// The entries are the program counter, the link register, and then the return address that is
// stored in each frame above the innermost.
static size_t find_false_entry(struct psym_resolver *resolver, const struct psym_words *chain,
			       size_t index)
{
	uint64_t link = entry_after(chain, index, 1);
	struct psym_frame *leaf = psym_resolve_user(resolver, word_at(chain, index));
	struct psym_rule rule = frame_rule(leaf);
	if (!link || !has_row(rule))
		return 0;
	if (!rule.return_is_saved)
		return rule.has_frame && entry_after(chain, index, 2) ? 2 : 0;
	if (rule.has_frame)
		return 1;
	// In a prologue the register still holds the caller. In an epilogue it may yet hold the
	// function's own last call.
	const struct psym_function *function = psym_resolve_user(resolver, link - 1)->function;
	return function && leaf->function && function != leaf->function ? 0 : 1;
}

struct psym_chain_mend psym_check_link(struct psym_resolver *resolver,
				       const struct psym_sample *sample, size_t index)
{
	if (resolver->arch->abi->chain_link == PSYM_LINK_SAMPLED)
		return (struct psym_chain_mend){ .missing_caller = find_missing_caller(
							 resolver, sample, index) };
	return (struct psym_chain_mend){ .false_entry = find_false_entry(resolver, &sample->chain,
									 index) };
}
