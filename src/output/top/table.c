// Asks a live profile for a histogram of each event, and lays out its first rows.
#include "output/top/table.h"

#include <inttypes.h>

#include "base/escape.h"
#include "base/sort.h"
#include "output/names.h"
#include "output/percent.h"

struct ranked {
	uint64_t key;
	const struct psym_hist_row *row;
};

static void print_label(struct psym_buf *out, const struct psym_label *label)
{
	if (label->mode)
		psym_buf_printf(out, "[%c] ", label->mode);
	buf_bytes(out, label->shown.data, label->shown.size);
	buf_string(out, label->inlined ? " (inlined)" : "");
	buf_string(out, label->uncertain ? PSYM_UNCERTAIN_MARK : "");
}

// `row` is NULL for the headings.
static void print_line(struct psym_buf *out, const struct report_plan *plan,
		       const struct psym_hist *hist, const struct psym_hist_row *row,
		       const size_t *widths)
{
	uint64_t total = hist->members.data->total.period;
	if (!row) {
		buf_string(out, plan->hist.children ? "# Children      Self" : "# Overhead");
		buf_string(out, plan->options.show_samples ? "   Samples" : "");
		buf_string(out, plan->options.show_period ? "        Period" : "");
	} else {
		if (plan->hist.children)
			psym_buf_printf(out, "%9.2f%%",
					percent_of(row->shares->children.period, total));
		psym_buf_printf(out, "%9.2f%%", percent_of(row->shares->self.period, total));
		if (plan->options.show_samples)
			psym_buf_unsigned(out, row->shares->self.samples, 10);
		if (plan->options.show_period)
			psym_buf_unsigned(out, row->shares->self.period, 14);
	}
	for (unsigned int i = 0; i < plan->columns.keys.count; i++) {
		buf_string(out, "  ");
		size_t start = out->size;
		if (row)
			print_label(out, hist_label(hist, row->labels[i]));
		else
			buf_string(out, plan_column(plan, i).heading);
		if (i + 1 < plan->columns.keys.count)
			psym_buf_align_left(out, start, widths[i]);
	}
	buf_char(out, '\n');
}

static bool print_rows(struct psym_buf *out, const struct report_plan *plan,
		       const struct psym_hist *hist, size_t most)
{
	AUTO_VECTOR(struct ranked) ranked = { 0 };
	for (size_t i = 0; i < hist->levels->rows.count; i++) {
		const struct psym_hist_row *row = level_row(hist->levels, i);
		bool shown = (plan->hist.children || row->shares->self.samples) &&
			     hist_shows_row(hist, row);
		if (shown &&
		    !vector_push(&ranked, (struct ranked){ ~row->shares->self.period, row }))
			return false;
	}
	if (!psym_sort_by_key(ranked.data, ranked.count, sizeof(struct ranked)))
		return false;
	ranked.count = min_u64(ranked.count, most);
	size_t widths[PSYM_KEY_COUNT];
	for (unsigned int i = 0; i < plan->columns.keys.count; i++) {
		widths[i] = strlen(plan_column(plan, i).heading);
		vector_for_each(item, &ranked) {
			const struct psym_label *label = hist_label(hist, item->row->labels[i]);
			widths[i] = max_u64(widths[i],
					    label->shown.size + (label->mode ? strlen("[k] ") : 0));
		}
	}
	print_line(out, plan, hist, NULL, widths);
	vector_for_each(item, &ranked)
		print_line(out, plan, hist, item->row, widths);
	buf_char(out, '\n');
	return true;
}

static bool print_tables(struct psym_live *live, size_t rows, struct psym_buf *out)
{
	const struct psym_profile *profile = psym_live_profile(live);
	const struct report_plan *plan = psym_live_plan(live);
	uint64_t now = psym_live_now(live), span = psym_live_shown_span(live);
	uint64_t origin = profile->inputs.data->first_time;
	struct psym_hist_options options = plan->hist;
	options.hierarchy = false;
	options.no_graphs = true;
	AUTO_COLUMNS columns;
	bool ok = psym_columns_init(&columns, profile, &plan->columns);
	for (uint32_t event = 0; ok && event < profile->events.count; event++) {
		if (!profile->events.data[event].rows.count)
			continue;
		struct psym_selection selection = psym_selection_of(event);
		selection.from = max_u64(max_u64(now, span) - span, origin) - origin;
		selection.until = max_u64(now, origin) - origin;
		selection.half_life = psym_live_half_life(live);
		AUTO_HIST hist;
		if (!psym_hist_init(&hist, &columns, &options, &selection, 1))
			return false;
		psym_buf_printf(out, "# %" PRIu64 " samples of event '",
				hist.members.data->total.samples);
		psym_escape_text(out, profile->events.data[event].name);
		buf_string(out, "'\n");
		ok = print_rows(out, plan, &hist, rows);
	}
	return ok;
}

void psym_top_print_tables(struct psym_live *live, size_t rows, struct psym_buf *out)
{
	pthread_mutex_t *lock = &psym_live_profile(live)->lock;
	pthread_mutex_lock(lock);
	out->failed |= !print_tables(live, rows, out);
	pthread_mutex_unlock(lock);
}
