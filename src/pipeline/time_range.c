// Parses the value of --time.
#include "pipeline/time_range.h"

#define BILLION 1000000000ULL

// Takes the text up to `separator`, and passes over that.
static struct psym_text take_until(struct psym_text *text, char separator, bool *found)
{
	const char *at = memchr(text->pos, separator, text_length(*text));
	struct psym_text part = { text->pos, at ? at : text->end };
	text->pos = at ? at + 1 : text->end;
	*found = at;
	return part;
}

bool psym_parse_time(struct psym_text text, uint64_t *ret)
{
	bool has_point;
	uint64_t seconds = 0, fraction = 0;
	struct psym_text whole = take_until(&text, '.', &has_point);
	size_t digits = text_length(text);
	if ((text_length(whole) || !digits) && !text_to_decimal(whole, &seconds))
		return false;
	if (digits > 9 || (digits && !text_to_decimal(text, &fraction)) ||
	    seconds >= UINT64_MAX / BILLION)
		return false;
	for (; digits < 9; digits++)
		fraction *= 10;
	*ret = seconds * BILLION + fraction;
	return true;
}

static bool parse_end(struct psym_text text, uint64_t *ret, bool *ret_relative)
{
	*ret_relative = text_length(text) && *text.pos == '+';
	text.pos += *ret_relative;
	return (!text_length(text) && !*ret_relative) || psym_parse_time(text, ret);
}

static bool parse_pair(struct psym_text text, struct psym_time_range *time)
{
	bool has_comma;
	struct psym_range *range = &time->range;
	if (!parse_end(take_until(&text, ',', &has_comma), &range->first,
		       &time->first_is_relative) ||
	    !parse_end(text, &range->last, &time->last_is_relative))
		return false;
	if (!range->last && !time->last_is_relative)
		range->last = UINT64_MAX;
	return range->first <= range->last || time->first_is_relative != time->last_is_relative;
}

static bool take_share(struct psym_text *text, double *ret)
{
	bool has_sign;
	uint64_t billionths;
	if (!psym_parse_time(take_until(text, '%', &has_sign), &billionths) || !has_sign)
		return false;
	*ret = (double)billionths / (100.0 * BILLION);
	return true;
}

static bool parse_share(struct psym_text text, const struct psym_header *header,
			struct psym_range *range)
{
	double from = 0, to;
	if (!take_share(&text, &to))
		return false;
	if (text_length(text)) {
		char separator = *text.pos++;
		uint64_t slice;
		from = to;
		if (separator == '/' && text_to_decimal(text, &slice) && slice) {
			from *= (double)(slice - 1);
			to *= (double)slice;
		} else if (separator != '-' || !take_share(&text, &to) || text_length(text)) {
			return false;
		}
	}
	if (from > to || to > 1)
		return false;
	double length =
		(double)min_u64(header->last_sample_time - header->first_sample_time, INT64_MAX);
	range->first = header->first_sample_time + (uint64_t)(from * length + 0.5);
	range->last = header->first_sample_time + (uint64_t)(to * length + 0.5);
	// Neighbouring shares must not both take a sample.
	if (range->last > range->first && range->last != header->last_sample_time)
		range->last--;
	return true;
}

struct psym_error *psym_time_ranges_parse(const char *text, const struct psym_header *header,
					  struct psym_time_ranges *ranges)
{
	bool shares = strchr(text, '%'), more = true;
	if (shares && !header->last_sample_time)
		return psym_errorf(
			PSYM_ERROR_UNSUPPORTED,
			"%s: does not hold its first and last times, which a --time in percent needs",
			header->path);
	for (struct psym_text rest = text_of_string(text); more;) {
		text_skip_blanks(&rest);
		struct psym_text part = take_until(&rest, shares ? ',' : ' ', &more);
		more &= text_length(rest) > 0;
		struct psym_time_range range = { 0 };
		if (!(shares ? parse_share(part, header, &range.range) : parse_pair(part, &range)))
			return psym_errorf(
				PSYM_ERROR_USAGE,
				"--time: '%s' is not START,STOP in seconds, +START,+STOP from the first sample, or a share such as 10%%/2 or 0%%-10%%",
				text);
		if (!vector_push(&ranges->items, range))
			return psym_out_of_memory();
	}
	return NULL;
}
