// Formats a listing in the layout of `perf annotate --stdio2`, which has offsets in place of
// addresses, and only where a jump lands:
//
//	Percent        movl $0x0, %eax
//	  99.61   5:   addq %rax, %rdx
//	             ↑ jne  5
#include <inttypes.h>

#include "base/escape.h"
#include "output/annotate/print.h"
#include "output/headings.h"
#include "output/names.h"

struct layout {
	const struct psym_listing *listing;
	uint64_t size; // of the function
	size_t offset_width, mnemonic_width;
	struct psym_table targets; // the offsets that jumps land at, plus one
};

static void free_layout(struct layout *layout)
{
	psym_table_free(&layout->targets);
}

static bool jumps_inside(const struct layout *layout,
			 const struct psym_listed_instruction *instruction)
{
	return instruction->branch == PSYM_BRANCH_JUMP &&
	       instruction->reference == PSYM_REFERS_BY_OPERAND && instruction->target.has_addr &&
	       instruction->target.addr - layout->listing->addr < layout->size;
}

static size_t hex_width(uint64_t number)
{
	return (size_t)(67 - __builtin_clzll(number | 1)) / 4;
}

static bool lay_out(struct layout *layout, const struct psym_compact_style *style)
{
	const struct psym_listing *listing = layout->listing;
	layout->size = listing->sampled->function->end - listing->sampled->function->start;
	layout->offset_width = hex_width(layout->size + (style->addresses ? listing->addr : 0));
	vector_for_each(instruction, &listing->instructions) {
		layout->mnemonic_width =
			max_u64(layout->mnemonic_width,
				strcspn(listing->text.data + instruction->text, " "));
		if (jumps_inside(layout, instruction) &&
		    !psym_table_set_number(&layout->targets,
					   instruction->target.addr - listing->addr + 1, 1))
			return false;
	}
	return true;
}

// As in perf, it is the period of an event that has no frequency.
static uint64_t frequency_of(const struct psym_session *session, const char *event)
{
	vector_for_each(recorded, &session->header->events)
		if (strcmp((*recorded)->name, event) == 0)
			return (*recorded)->sample_period;
	return 0;
}

static void print_title(struct psym_listing_printer *printer, const struct psym_listing *listing)
{
	const struct psym_sampled_function *sampled = listing->sampled;
	const struct psym_annotate_options *options = printer->options;
	struct psym_buf *out = &printer->out;
	// perf counts only the function that it was asked for.
	struct psym_weight sum = { 0 };
	vector_for_each(share, &sampled->shares)
		weight_add(&sum,
			   options->symbol && !options->global ? share->weight : share->total);
	buf_string(out, "Samples: ");
	psym_print_rough_count(out, sum.samples);
	buf_string(out, printer->event_count > 1 ? " of events '" : " of event '");
	psym_print_event_names(out, printer->profile, printer->events, printer->event_count);
	psym_buf_printf(out,
			"', %" PRIu64 " Hz, Event count (approx.): %" PRIu64 ", [percent: %s]\n",
			frequency_of(sampled->session, sampled->event), sum.period,
			psym_percent_type_name(options));
	psym_escape_text(out, sampled->function->name);
	buf_string(out, "() ");
	psym_escape_text(out, sampled->function->object->name);
	buf_string(out, sampled->uncertain ? PSYM_UNCERTAIN_MARK "\n" : "\n");
}

// `instruction` may be NULL. The first line that has no numbers holds their heading.
static void start_line(struct psym_listing_printer *printer, const struct psym_listing *listing,
		       const struct psym_listed_instruction *instruction, bool first)
{
	struct psym_buf *out = &printer->out;
	size_t start = out->size, width = psym_listing_share_width(printer->options);
	if (instruction && instruction->weight.samples) {
		for (size_t member = 0; member < printer->event_count; member++) {
			psym_listing_print_share(printer, listing, instruction, member, width - 1);
			buf_char(out, ' ');
		}
	} else if (first) {
		buf_string(out, psym_listing_share_heading(printer->options));
	}
	psym_buf_align_left(out, start, width * printer->event_count);
	buf_char(out, ' ');
}

static void print_offset(struct psym_listing_printer *printer, const struct layout *layout,
			 const struct psym_listed_instruction *instruction)
{
	const struct psym_compact_style *style = &printer->options->compact_style;
	struct psym_buf *out = &printer->out;
	if (style->addresses || style->all_offsets ||
	    (style->call_offsets && instruction->branch == PSYM_BRANCH_CALL) ||
	    table_number(&layout->targets, instruction->offset + 1)) {
		psym_buf_hex(out, style->addresses ? instruction->addr : instruction->offset,
			     layout->offset_width);
		buf_string(out, ": ");
	} else {
		psym_buf_fill(out, ' ', layout->offset_width + strlen(": "));
	}
}

static const char *arrow_of(const struct layout *layout,
			    const struct psym_listed_instruction *instruction)
{
	if (jumps_inside(layout, instruction))
		return instruction->target.addr > instruction->addr ? "↓ " : "↑ ";
	return instruction->branch == PSYM_BRANCH_NONE	 ? "  " :
	       instruction->branch == PSYM_BRANCH_RETURN ? "← " :
							   "→ ";
}

static void print_instruction(struct psym_listing_printer *printer, const struct layout *layout,
			      const struct psym_listed_instruction *instruction)
{
	const struct psym_listing *listing = layout->listing;
	struct psym_buf *out = &printer->out;
	print_offset(printer, layout, instruction);
	buf_string(out, arrow_of(layout, instruction));
	psym_listing_print_bytes(printer, instruction);
	const char *text = listing->text.data + instruction->text;
	size_t start = out->size, length = strcspn(text, " ");
	buf_bytes(out, text, length);
	if (text[length]) {
		psym_buf_align_left(out, start, layout->mnemonic_width);
		buf_char(out, ' ');
		buf_string(out, text + length + strspn(text + length, " "));
	}
	bool is_short = !printer->options->compact_style.addresses;
	if (is_short && jumps_inside(layout, instruction))
		psym_buf_hex(out, instruction->target.addr - listing->addr, 0);
	else if (is_short && instruction->reference == PSYM_REFERS_BY_OPERAND &&
		 instruction->target.name)
		psym_listing_print_target_name(printer, out, listing, instruction,
					       psym_escape_text);
	else
		psym_listing_print_target(printer, out, listing, instruction, psym_escape_text);
	buf_char(out, '\n');
}

void psym_listing_print_compact(struct psym_listing_printer *printer,
				const struct psym_listing *listing)
{
	struct psym_buf *out = &printer->out;
	CLEANUP(free_layout) struct layout layout = { listing };
	out->failed |= !lay_out(&layout, &printer->options->compact_style);
	print_title(printer, listing);
	const struct psym_listed_instruction *shown = NULL; // whose source line came last
	uint64_t offset = 0;
	size_t lines = 0;
	vector_for_each(instruction, &listing->instructions) {
		if (instruction->offset != offset) {
			start_line(printer, listing, NULL, !lines++);
			buf_string(out, "...\n");
		}
		offset = instruction->offset + instruction->size;
		if (psym_listing_starts_line(printer, instruction, &shown)) {
			start_line(printer, listing, NULL, !lines++);
			psym_buf_fill(out, ' ', layout.offset_width + strlen(": "));
			psym_listing_print_source(printer, instruction);
			buf_char(out, '\n');
		}
		start_line(printer, listing, instruction, !lines++);
		print_instruction(printer, &layout, instruction);
	}
}
