// A comparison as a table and as JSON.
#include <inttypes.h>

#include "base/json.h"
#include "output/diff/comparison.h"

#define COLOR_GREY "\033[2m"

enum { AMOUNT_WIDTH = 11, RATIO_WIDTH = 9, SHARE_WIDTH = 9, OBJECT_WIDTH_LIMIT = 40 };

static const char *const side_names[2] = { "old", "new" };

static const char *unit_of(const struct psym_profile_event *event)
{
	return event->is_time ? "nanoseconds" : "events";
}

static void write_object(struct psym_buf *out, const struct psym_compared_function *function)
{
	if (function->old_object) {
		psym_escape_text(out, function->old_object);
		buf_string(out, " -> ");
	}
	psym_escape_text(out, *function->merged->object ? function->merged->object : "-");
}

static size_t object_width(const struct psym_comparison *comparison)
{
	AUTO_BUF text = { 0 };
	size_t width = strlen("Object");
	vector_for_each(function, &comparison->functions) {
		text.size = 0;
		write_object(&text, function);
		width = (size_t)max_u64(width, min_u64(text.size, OBJECT_WIDTH_LIMIT));
	}
	return width;
}

// Three digits and a unit: "12.3ms", or "12.3k" events.
static void write_amount(struct psym_buf *out, const struct psym_profile_event *event,
			 uint64_t amount)
{
	static const char *const times[] = { "ns", "us", "ms", "s", NULL };
	static const char *const counts[] = { "", "k", "M", "G", "T", "P", "E", NULL };
	const char *const *unit = event->is_time ? times : counts;
	if (amount < 1000) {
		psym_buf_printf(out, "%" PRIu64 "%s", amount, amount ? *unit : "");
		return;
	}
	double value = (double)amount;
	for (; value >= 999.5 && unit[1]; unit++)
		value /= 1000;
	psym_buf_printf(out, "%.*f%s", value < 9.995 ? 2 : value < 99.95 ? 1 : 0, value, *unit);
}

static void write_amount_cell(struct psym_buf *out, const struct psym_profile_event *event,
			      const char *sign, uint64_t amount)
{
	size_t start = out->size;
	buf_char(out, ' ');
	buf_string(out, sign);
	write_amount(out, event, amount);
	psym_buf_align_right(out, start, AMOUNT_WIDTH);
}

static void write_ratio(struct psym_buf *out, const struct psym_weight sides[2])
{
	uint64_t old = sides[0].period, new = sides[1].period;
	if (old && new)
		psym_buf_printf(out, "%.2fx", (double)new / (double)old);
	else
		buf_string(out, old ? "gone" : new ? "new" : "-");
}

static void write_change(struct psym_buf *out, const struct psym_profile_event *event,
			 const struct psym_weight sides[2], bool color)
{
	int sign = compare_u64(sides[1].period, sides[0].period);
	if (color)
		buf_string(out, sign > 0 ? COLOR_RED : COLOR_BLUE);
	write_amount_cell(out, event, sign > 0 ? "+" : sign < 0 ? "-" : "", size_of_change(sides));
	size_t start = out->size;
	buf_char(out, ' ');
	write_ratio(out, sides);
	psym_buf_align_right(out, start, RATIO_WIDTH);
	if (color)
		buf_string(out, COLOR_END);
}

static void write_totals(struct psym_buf *out, const struct psym_comparison *comparison,
			 const struct psym_profile *profile)
{
	buf_string(out, "# Event '");
	psym_escape_text(out, comparison->event->name);
	buf_string(out, "', new against old: ");
	write_ratio(out, comparison->whole);
	buf_string(out, comparison->change.significant ? ", beyond sampling noise" :
							 ", within sampling noise");
	for (size_t side = 0; side < 2; side++) {
		struct psym_weight whole = comparison->whole[side];
		psym_buf_printf(out, "\n# %s: ", side_names[side]);
		write_amount(out, comparison->event, whole.period);
		psym_buf_printf(out, "%s in %" PRIu64 " sample%s, from ",
				comparison->event->is_time ? "" : " events", whole.samples,
				whole.samples == 1 ? "" : "s");
		psym_escape_text(out, profile->inputs.data[side].path);
	}
	buf_string(out, "\n#\n");
}

static void write_row(struct psym_buf *out, const struct psym_comparison *comparison,
		      const struct psym_compared_function *function, size_t object_column,
		      const struct psym_diff_options *options)
{
	const struct psym_weight *sides = shown_weights(function, options);
	bool grey = options->color && !function->change.significant;
	buf_string(out, grey ? COLOR_GREY : "");
	for (size_t side = 0; side < 2; side++)
		write_amount_cell(out, comparison->event, "", sides[side].period);
	write_change(out, comparison->event, sides, options->color && !grey);
	for (size_t side = 0; side < 2; side++)
		psym_buf_printf(out, "  %*.2f%%", SHARE_WIDTH - 1,
				percent_of(sides[side].period, comparison->whole[side].period));
	buf_string(out, "  ");
	size_t start = out->size;
	write_object(out, function);
	psym_buf_align_left(out, start, object_column);
	buf_string(out, "  ");
	psym_escape_text(out, function->merged->name);
	buf_string(out, grey ? COLOR_END "\n" : "\n");
}

void psym_comparison_table(struct psym_buf *out, const struct psym_comparison *comparison,
			   const struct psym_profile *profile,
			   const struct psym_diff_options *options)
{
	size_t objects = object_width(comparison);
	write_totals(out, comparison, profile);
	psym_buf_printf(out, "#%*s%*s%*s%*s  %*s  %*s  %-*s  Function\n", AMOUNT_WIDTH - 1,
			options->children ? "Old total" : "Old self", AMOUNT_WIDTH,
			options->children ? "New total" : "New self", AMOUNT_WIDTH, "Change",
			RATIO_WIDTH, "Ratio", SHARE_WIDTH, "Old share", SHARE_WIDTH, "New share",
			(int)objects, "Object");
	bool in_noise = false;
	vector_for_each(function, &comparison->functions) {
		if (!function->change.significant && !in_noise)
			buf_string(out, "# Within sampling noise:\n");
		in_noise = !function->change.significant;
		write_row(out, comparison, function, objects, options);
	}
}

static void write_json_change(struct psym_buf *out, struct psym_change change)
{
	json_bool(out, "significant", change.significant);
	json_member(out, "p_value");
	psym_buf_printf(out, "%.3g", change.chance);
}

// `whole` may be NULL.
static void write_json_weight(struct psym_buf *out, const char *key, struct psym_weight weight,
			      const struct psym_weight *whole)
{
	json_open(out, key, '{');
	json_unsigned(out, "samples", weight.samples);
	json_unsigned(out, "period", weight.period);
	if (whole)
		json_decimal(out, "percent", percent_of(weight.period, whole->period), 4);
	json_close(out, '}');
}

static void write_json_function(struct psym_buf *out, const struct psym_compared_function *function,
				const struct psym_weight whole[2])
{
	json_line(out);
	json_open(out, NULL, '{');
	json_string(out, "name", function->merged->name);
	json_string(out, "object", *function->merged->object ? function->merged->object : NULL);
	if (function->old_object)
		json_string(out, "old_object", function->old_object);
	write_json_change(out, function->change);
	for (size_t side = 0; side < 2; side++) {
		json_open(out, side_names[side], '{');
		write_json_weight(out, "self", function->self[side], &whole[side]);
		write_json_weight(out, "total", function->total[side], &whole[side]);
		json_close(out, '}');
	}
	json_close(out, '}');
}

void psym_comparison_json(struct psym_buf *out, const struct psym_comparison *comparison)
{
	json_open(out, NULL, '{');
	json_string(out, "name", comparison->event->name);
	json_string(out, "unit", unit_of(comparison->event));
	for (size_t side = 0; side < 2; side++)
		write_json_weight(out, side_names[side], comparison->whole[side], NULL);
	write_json_change(out, comparison->change);
	json_open(out, "functions", '[');
	vector_for_each(function, &comparison->functions)
		write_json_function(out, function, comparison->whole);
	json_close(out, ']');
	json_close(out, '}');
}
