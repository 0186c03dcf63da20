#include "model/selection.h"

static bool takes_number(int32_t wanted, int32_t number)
{
	return wanted == PSYM_ANY || wanted == number;
}

bool psym_selection_takes_columns(const struct psym_profile *profile,
				  const struct psym_selection *selection,
				  const struct psym_profile_row *row)
{
	const struct psym_profile_context *context = row_context(profile, row);
	uint64_t elapsed = row_elapsed(profile, row);
	return elapsed >= selection->from &&
	       (elapsed < selection->until || selection->until == UINT64_MAX) &&
	       takes_number(selection->input, (int32_t)context->input) &&
	       takes_number(selection->pid, context->pid) &&
	       takes_number(selection->tid, context->tid) &&
	       takes_number(selection->cpu, context->cpu) &&
	       (!selection->comm || selection->comm == context->comm) &&
	       (!selection->own || selection->own[real_site(profile, row->own)->function]);
}

static bool holds(const struct psym_profile *profile, const struct psym_profile_stack *stack,
		  const bool *functions)
{
	for (uint32_t i = 0; i < stack->length; i++)
		if (functions[profile_site(profile, stack->sites[i])->function])
			return true;
	return false;
}

bool psym_selection_takes_stack(const struct psym_profile *profile,
				const struct psym_selection *selection,
				const struct psym_profile_stack *stack)
{
	return (!selection->focus || holds(profile, stack, selection->focus)) &&
	       !(selection->ignore && holds(profile, stack, selection->ignore));
}

void psym_selection_sum_sites(const struct psym_profile *profile,
			      const struct psym_selection *selection, struct psym_weight *by_site)
{
	selection_for_each(row, profile, selection)
		weight_add(&by_site[row->own], selection_weight(profile, selection, row));
}

void psym_selection_sum_time(const struct psym_profile *profile,
			     const struct psym_selection *selection, uint64_t span_ns,
			     struct psym_weight *spans, size_t count)
{
	selection_for_each(row, profile, selection)
	{
		uint64_t index = row_elapsed(profile, row) / span_ns;
		if (index < count)
			weight_add(&spans[index], row->weight);
	}
}
