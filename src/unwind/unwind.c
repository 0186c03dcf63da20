// Turns a sample's call chain into frames, and hands its copy of the stack to the walk.
#include "unwind/unwind.h"

#include "unwind/join.h"
#include "unwind/link.h"
#include "unwind/traits.h"
#include "unwind/walk.h"

// An entry that is not a return address.
static struct psym_stack_entry exact_entry(struct psym_resolver *resolver, enum psym_cpumode mode,
					   uint64_t addr)
{
	bool in_kernel = mode != PERF_CPUMODE_USER && mode != PERF_CPUMODE_GUEST_USER;
	struct psym_frame *frame =
		mode == PERF_CPUMODE_KERNEL || mode == PERF_CPUMODE_USER ?
			resolver_lookup(resolver, in_kernel, addr) :
			psym_frames_get(resolver->frames, (struct psym_place){ 0 }, false);
	return (struct psym_stack_entry){ addr, frame, 0, in_kernel };
}

// Fills in an entry of any kind. Returns the bias of the next one, which is 0 after an exception.
static inline uint8_t fill_entry(struct psym_resolver *resolver, uint64_t addr, uint8_t addr_bias,
				 bool in_kernel, struct psym_stack_entry *entry)
{
	struct psym_frame *frame = resolver_lookup(resolver, in_kernel, addr - addr_bias);
	// No trait bears on an exact user address, and finding them at a `ret` can load DWARF.
	uint8_t traits = addr_bias || in_kernel ? frame_traits(resolver->arch, frame) : 0;
	if (addr_bias && traits == PSYM_TRAITS_KNOWN) {
		resolver_mark_plain_call(resolver, addr - 1, frame);
	} else if (addr_bias && (traits & PSYM_TRAIT_NO_CALL)) {
		frame = resolver_lookup(resolver, in_kernel, addr);
		traits = frame_traits(resolver->arch, frame);
		addr_bias = 0;
	}
	*entry = (struct psym_stack_entry){ addr, frame, addr_bias, in_kernel };
	return !(traits & PSYM_TRAIT_EXCEPTION);
}

// Fills in up to `count` entries, for as long as fill_entry() has found their addresses to be plain
// return addresses before. Returns how many. Nearly every frame of a recording passes through here.
static inline size_t fill_plain_callers(const struct psym_resolver *resolver, const uint8_t *words,
					size_t count, bool in_kernel,
					struct psym_stack_entry *entry)
{
	uint32_t tag = resolver_tag(in_kernel ? &resolver->moment.kernel : &resolver->moment.user,
				    in_kernel);
	size_t i = 0;
	for (; i < count; i++, entry++) {
		uint64_t addr = load_u64(words + i * sizeof(addr), false);
		const struct psym_resolver_entry *cached =
			&resolver->cache[resolver_index(addr - 1, RESOLVER_CACHE_BITS)];
		if (cached->addr != addr - 1 || cached->plain_call_tag != tag)
			break;
		entry->frame = cached->frame;
		entry->addr = addr;
		entry->addr_bias = 1;
		entry->in_kernel = in_kernel;
	}
	return i;
}

// Adds the entries from `index` up to the next marker, and returns where it stopped. It is compiled
// once for each address space.
static inline __attribute__((always_inline)) size_t add_entries(struct psym_resolver *resolver,
								struct psym_words chain,
								size_t index, uint8_t addr_bias,
								bool in_kernel,
								struct psym_stack *stack)
{
	struct psym_stack_entry *entries = stack->entries;
	size_t count = stack->count, end = min_u64(chain.count, index + (stack->limit - count));
	while (index < end && word_at(&chain, index) < PERF_CONTEXT_MAX) {
		addr_bias = fill_entry(resolver, word_at(&chain, index++), addr_bias, in_kernel,
				       &entries[count++]);
		if (addr_bias && !chain.swap) {
			size_t filled = fill_plain_callers(resolver,
							   chain.data + index * sizeof(uint64_t),
							   end - index, in_kernel, &entries[count]);
			index += filled;
			count += filled;
		}
	}
	stack->count = (uint32_t)count;
	return index;
}

static NOINLINE size_t add_user_entries_until(struct psym_resolver *resolver,
					      struct psym_words chain, size_t index, size_t end,
					      uint8_t addr_bias, struct psym_stack *stack)
{
	chain.count = (uint32_t)end;
	return add_entries(resolver, chain, index, addr_bias, false, stack);
}

static size_t add_user_entries(struct psym_resolver *resolver, const struct psym_sample *sample,
			       size_t index, struct psym_stack *stack)
{
	const struct psym_abi *abi = resolver->arch->abi;
	struct psym_words chain = sample->chain;
	struct psym_chain_mend mend = { 0 };
	if (abi && abi->chain_link != PSYM_LINK_ABSENT && !sample->recorded_end)
		mend = psym_check_link(resolver, sample, index);
	if (mend.missing_caller) {
		index = add_user_entries_until(resolver, chain, index, index + 1, 0, stack);
		stack_push(stack,
			   exact_entry(resolver, PERF_CPUMODE_USER, mend.missing_caller - 1));
	} else if (mend.false_entry) {
		index = add_user_entries_until(resolver, chain, index, index + mend.false_entry, 0,
					       stack) +
			1;
	}
	return add_user_entries_until(resolver, chain, index, chain.count,
				      mend.missing_caller || mend.false_entry, stack);
}

// With `--call-graph lbr` the processor has kept the calls that have not returned. Each is the
// address of the call instruction itself.
static void add_branch_calls(struct psym_resolver *resolver, const struct psym_header *header,
			     const struct psym_sample *sample, size_t index,
			     struct psym_stack *stack)
{
	uint64_t leaf = psym_sample_branch(header, sample, 0).to;
	if (sample->cpumode == PERF_CPUMODE_USER && sample->ip)
		leaf = sample->ip;
	else if (index < sample->chain.count && word_at(&sample->chain, index) < PERF_CONTEXT_MAX)
		leaf = word_at(&sample->chain, index);
	stack_push(stack, exact_entry(resolver, PERF_CPUMODE_USER, leaf));
	for (size_t i = 0; i < sample_branch_count(sample) && stack->count < stack->limit; i++) {
		uint64_t call = psym_sample_branch(header, sample, i).from;
		stack_push(stack, exact_entry(resolver, PERF_CPUMODE_USER, call));
	}
}

static bool has_branch_calls(const struct psym_sample *sample)
{
	return sample_branch_count(sample) &&
	       (sample->event->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK);
}

static enum psym_cpumode mode_of_marker(uint64_t marker)
{
	switch (marker) {
	case PERF_CONTEXT_KERNEL:
		return PERF_CPUMODE_KERNEL;
	case PERF_CONTEXT_USER:
	case PERF_CONTEXT_USER_DEFERRED:
		return PERF_CPUMODE_USER;
	case PERF_CONTEXT_HV:
		return PERF_CPUMODE_HYPERVISOR;
	case PERF_CONTEXT_GUEST_KERNEL:
		return PERF_CPUMODE_GUEST_KERNEL;
	default:
		return PERF_CPUMODE_GUEST_USER;
	}
}

static void add_chain(struct psym_resolver *resolver, const struct psym_header *header,
		      const struct psym_sample *sample, struct psym_stack *stack)
{
	const struct psym_words *chain = &sample->chain;
	enum psym_cpumode mode = sample->cpumode ? sample->cpumode : PERF_CPUMODE_USER;
	for (size_t i = 0; i < chain->count && stack->count < stack->limit;) {
		uint64_t word = word_at(chain, i);
		if (word >= PERF_CONTEXT_MAX) {
			mode = mode_of_marker(word);
			// A deferred chain that never came leaves its cookie, which is no address.
			i += word == PERF_CONTEXT_USER_DEFERRED && i + 2 == chain->count ? 2 : 1;
			if (word == PERF_CONTEXT_USER && has_branch_calls(sample)) {
				add_branch_calls(resolver, header, sample, i, stack);
				return;
			}
		} else if (mode == PERF_CPUMODE_USER) {
			i = add_user_entries(resolver, sample, i, stack);
		} else if (mode == PERF_CPUMODE_KERNEL) {
			i = add_entries(resolver, *chain, i, 0, true, stack);
		} else {
			stack_push(stack, exact_entry(resolver, mode, word));
			i++;
		}
	}
}

// A chain's own user entries, if it has any, say more than a stack that cannot be unwound.
static void add_unwound(struct psym_resolver *resolver, const struct psym_sample *sample,
			struct psym_stack *stack)
{
	uint32_t chain_count = stack->count;
	while (stack->count && !stack->entries[stack->count - 1].in_kernel)
		stack->count--;
	if (stack->count == stack->limit ||
	    psym_walk_stack(resolver, sample, PSYM_PACE_FAST, stack))
		return;
	if (stack->count == chain_count)
		stack->end = PSYM_STACK_UNSUPPORTED;
	stack->count = chain_count;
}

void psym_unwind_sample(struct psym_resolver *resolver, const struct psym_header *header,
			const struct psym_sample *sample, struct psym_stack *stack)
{
	stack->count = 0;
	stack->end = PSYM_STACK_WHOLE;
	stack->copy_needed = 0;
	add_chain(resolver, header, sample, stack);
	if (sample->stack_limit && sample->user_regs.mask)
		add_unwound(resolver, sample, stack);
	else if (sample->recorded_end)
		stack->end = sample->recorded_end <= PSYM_STACK_END_COUNT ?
				     (enum psym_stack_end)(sample->recorded_end - 1) :
				     PSYM_STACK_NO_UNWIND_DATA;
	else if (psym_chain_is_at_limit(sample) && !has_branch_calls(sample))
		stack->end = PSYM_STACK_CHAIN_LIMIT;
	if (!stack->count)
		stack_push(stack, exact_entry(resolver, sample->cpumode, sample->ip));
}
