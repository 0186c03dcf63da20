// A function's instructions and source lines, with their shares of its samples.
#include <inttypes.h>

#include "output/names.h"
#include "tui/assembly.h"
#include "tui/screen.h"

enum mode { MODE_MIXED, MODE_INSTRUCTIONS, MODE_SOURCE };
enum measure { MEASURE_PERCENT, MEASURE_PERIOD, MEASURE_SAMPLES, MEASURE_COUNT };
enum kind { ITEM_INSTRUCTION, ITEM_LINE, ITEM_FILE };

// A line of the screen. In mixed mode a source line stands for the instruction that follows it.
struct item {
	enum kind kind;
	uint32_t instruction, line;
};

struct annotation {
	struct tui_screen screen;
	struct tui_assembly assembly;
	uint64_t generation; // of the profile whose session it came from
	struct psym_session *session;
	uint32_t label;

	enum mode mode;
	enum measure measure;
	bool hides_arrows, shows_addresses;
	char *search; // or NULL
	VECTOR(struct item) items;
	struct tui_list list;
	bool must_center;
	VECTOR(uint32_t) jumped_from; // instructions, for going back
};

static void open_function(struct tui_browser *browser, struct psym_session *session,
			  const struct psym_function *code);

// Items

static const struct item *selected_item(const struct annotation *self)
{
	return &self->items.data[self->list.cursor];
}

// NULL for another kind of item.
static const struct tui_instruction *instruction_of(const struct annotation *self,
						    const struct item *item)
{
	return item->kind == ITEM_INSTRUCTION ?
		       &self->assembly.instructions.data[item->instruction] :
		       NULL;
}

static struct psym_weight weight_of(const struct annotation *self, const struct item *item)
{
	if (item->kind == ITEM_INSTRUCTION)
		return instruction_of(self, item)->weight;
	return item->kind == ITEM_LINE && self->mode == MODE_SOURCE ?
		       self->assembly.lines.data[item->line].weight :
		       (struct psym_weight){ 0 };
}

static bool list_source(struct annotation *self)
{
	const struct tui_source_line *lines = self->assembly.lines.data;
	for (uint32_t line = 0; line < self->assembly.lines.count; line++) {
		bool new_file = !line || lines[line].file != lines[line - 1].file;
		if ((new_file &&
		     !vector_push(&self->items, (struct item){ ITEM_FILE, PSYM_NO_ID, line })) ||
		    !vector_push(&self->items, (struct item){ ITEM_LINE, PSYM_NO_ID, line }))
			return false;
	}
	return true;
}

static bool list_instructions(struct annotation *self)
{
	uint32_t shown = PSYM_NO_ID;
	for (uint32_t i = 0; i < self->assembly.instructions.count; i++) {
		uint32_t line = self->assembly.instructions.data[i].source;
		if (self->mode == MODE_MIXED && line != PSYM_NO_ID && line != shown) {
			shown = line;
			if (!vector_push(&self->items, (struct item){ ITEM_LINE, i, line }))
				return false;
		}
		if (!vector_push(&self->items, (struct item){ ITEM_INSTRUCTION, i, line }))
			return false;
	}
	return true;
}

static void go_to(struct annotation *self, size_t item)
{
	self->list.cursor = item;
	self->must_center = true;
}

// To that instruction if it is listed, or else to the heaviest item of that source line.
static void go_to_like(struct annotation *self, struct item wanted)
{
	const struct item *best = NULL;
	vector_for_each(item, &self->items) {
		if (item->kind == ITEM_INSTRUCTION && item->instruction == wanted.instruction) {
			best = item;
			break;
		}
		if (item->kind != ITEM_FILE && item->line == wanted.line &&
		    (!best || weight_compare(weight_of(self, item), weight_of(self, best)) > 0))
			best = item;
	}
	go_to(self, best ? (size_t)(best - self->items.data) : 0);
}

static void go_to_instruction(struct annotation *self, uint32_t instruction)
{
	go_to_like(self, (struct item){ ITEM_INSTRUCTION, instruction,
					self->assembly.instructions.data[instruction].source });
}

static void set_mode(struct annotation *self, enum mode mode)
{
	struct item selected = self->items.count ? *selected_item(self) : (struct item){ 0 };
	self->mode = mode;
	self->items.count = 0;
	self->screen.browser->failed |=
		!(mode == MODE_SOURCE ? list_source(self) : list_instructions(self));
	self->list.count = self->items.count;
	go_to_like(self, selected);
}

// Hottest first, and equal ones in their order.
static int compare_heat(const struct annotation *self, size_t a, size_t b)
{
	return weight_compare(weight_of(self, &self->items.data[b]), weight_of(self, &self->items.data[a])) ?:
		       compare_u64(a, b);
}

// The item with samples that follows `from` in the order of heat, or precedes it. Without one, or
// for SIZE_MAX, it starts anew.
static size_t next_hottest(const struct annotation *self, size_t from, int direction)
{
	size_t next = SIZE_MAX, first = SIZE_MAX;
	for (size_t i = 0; i < self->items.count; i++) {
		if (!weight_of(self, &self->items.data[i]).samples)
			continue;
		if (first == SIZE_MAX || direction * compare_heat(self, i, first) < 0)
			first = i;
		if (from != SIZE_MAX && direction * compare_heat(self, i, from) > 0 &&
		    (next == SIZE_MAX || direction * compare_heat(self, i, next) < 0))
			next = i;
	}
	return next != SIZE_MAX ? next : first != SIZE_MAX ? first : self->list.cursor;
}

static uint32_t find_label(const struct annotation *self)
{
	const struct tui_view *view = &self->screen.browser->view;
	for (uint32_t label = 0; label < view_columns(view)->labels.items.count; label++) {
		if (!view_label(view, label)->mode)
			continue;
		const struct psym_profile_function *function = view_function(view, label);
		if (function->start == self->assembly.start &&
		    strcmp(function->name, self->assembly.name) == 0 &&
		    strcmp(function_object(view->profile, function)->path, self->assembly.object) ==
			    0)
			return label;
	}
	return 0;
}

static void update(struct tui_screen *screen)
{
	struct annotation *self = (struct annotation *)screen;
	const struct tui_view *view = &screen->browser->view;
	struct tui_assembly *assembly = &self->assembly;
	CLEANUP(psym_sampled_functions_free) struct psym_sampled_functions all = { 0 };
	screen->browser->failed |=
		!psym_sampled_functions_find(view->profile, &view->selection, assembly->name, &all);
	tui_assembly_weigh(assembly, tui_find_sampled(&all, assembly->name, assembly->object,
						      assembly->start));
	self->label = find_label(self);
}

// Drawing

static int measure_width(const struct annotation *self)
{
	return self->measure == MEASURE_PERIOD ? 13 : TUI_PERCENT_WIDTH;
}

static void put_weight(const struct annotation *self, struct tui_pen *pen,
		       struct psym_weight weight)
{
	double percent = weight_percent(weight, self->assembly.weight);
	int width = measure_width(self);
	if (!weight.samples)
		pen_take(pen, width);
	else if (self->measure == MEASURE_PERCENT)
		tui_printf(pen, tui_heat(percent), "%*.2f", width, percent);
	else
		tui_printf(pen, tui_heat(percent), "%*" PRIu64, width,
			   self->measure == MEASURE_PERIOD ? weight.period : weight.samples);
	pen_take(pen, 1);
}

// One column of the arrows beside an item: which way lines leave it.
enum { UP = 1, DOWN = 2, ACROSS = 4 };

struct gutter {
	uint8_t lines[TUI_MAX_LANES + 1];
	bool lit[TUI_MAX_LANES + 1]; // by the selected jump
	bool is_source, is_target, is_lit;
};

static void trace_arrow(struct gutter *gutter, const struct item *item, uint32_t from, uint32_t to,
			int lane, bool lit)
{
	uint32_t first = from < to ? from : to, last = from < to ? to : from,
		 here = item->instruction;
	bool is_instruction = item->kind == ITEM_INSTRUCTION;
	if (here < first || here > last || (here == first && !is_instruction))
		return;
	bool ends = is_instruction && (here == first || here == last);
	gutter->lines[lane] |= (here > first ? UP : 0) |
			       (here < last || !is_instruction ? DOWN : 0);
	gutter->lit[lane] |= lit;
	for (int inner = 0; ends && inner <= lane; inner++) {
		gutter->lines[inner] |= ACROSS;
		gutter->lit[inner] |= lit;
	}
	gutter->is_source |= ends && here == from;
	gutter->is_target |= ends && here == to;
	gutter->is_lit |= ends && lit;
}

// A jump that got no lane is drawn only while it is selected, in one further out.
static void put_arrows(const struct annotation *self, struct tui_pen *pen, const struct item *item)
{
	static const char *const shapes[] = { " ", "│", "│", "│", "─", "└", "┌", "┼" };
	const struct tui_assembly *assembly = &self->assembly;
	const struct tui_instruction *selected = instruction_of(self, selected_item(self));
	int lanes = assembly->lane_count + (assembly->lane_count == TUI_MAX_LANES);
	struct gutter gutter = { 0 };
	vector_for_each(jump, &assembly->instructions)
		if (jump->jump != PSYM_NO_ID && (jump->lane >= 0 || jump == selected))
			trace_arrow(&gutter, item, (uint32_t)(jump - assembly->instructions.data),
				    jump->jump, jump->lane >= 0 ? jump->lane : TUI_MAX_LANES,
				    jump == selected);
	while (lanes--)
		tui_put(pen, gutter.lit[lanes] ? TUI_ACCENT : TUI_DIM, shapes[gutter.lines[lanes]]);
	tui_put(pen, gutter.is_lit ? TUI_ACCENT : TUI_DIM,
		gutter.is_target ? "▸" :
		gutter.is_source ? "─" :
				   " ");
}

static uint64_t shown_addr(const struct annotation *self, const struct tui_instruction *instruction)
{
	return self->shows_addresses ? instruction->addr : instruction->offset;
}

static int addr_width(const struct annotation *self)
{
	uint64_t last = shown_addr(self, vector_last(&self->assembly.instructions));
	return (67 - __builtin_clzll(last | 0x100)) / 4;
}

static void put_instruction(struct annotation *self, struct tui_pen *pen,
			    const struct tui_instruction *instruction)
{
	enum tui_style style = tui_heat(weight_percent(instruction->weight, self->assembly.weight));
	tui_printf(pen, TUI_DIM, " %*" PRIx64 "  ", addr_width(self),
		   shown_addr(self, instruction));
	tui_put(pen, style, instruction->text);
	if (instruction->jump != PSYM_NO_ID) {
		const struct tui_instruction *target =
			&self->assembly.instructions.data[instruction->jump];
		tui_printf(pen, TUI_ACCENT, "%" PRIx64 " %s", shown_addr(self, target),
			   target > instruction ? "↓" : "↑");
	} else if (instruction->callee) {
		tui_put(pen, TUI_DIM, instruction->is_aside ? "  # " : "");
		tui_put_name(self->screen.browser, pen,
			     instruction->is_aside ? TUI_DIM : TUI_ACCENT, instruction->callee);
	}
}

static const char *file_name(const struct annotation *self, const struct tui_source_line *line)
{
	return self->screen.browser->options->annotate.full_paths ? line->file :
								    base_name(line->file);
}

static void put_source(const struct annotation *self, struct tui_pen *pen, const struct item *item)
{
	const struct tui_source_line *line = &self->assembly.lines.data[item->line];
	if (item->kind == ITEM_FILE) {
		tui_put(pen, TUI_BOLD, line->file);
	} else if (self->mode == MODE_SOURCE) {
		tui_printf(pen, TUI_DIM, "%5" PRIu32 "  ", line->number);
		tui_put(pen, tui_heat(weight_percent(line->weight, self->assembly.weight)),
			line->text);
	} else {
		tui_printf(pen, TUI_DIM, " %s:%" PRIu32 "  ", file_name(self, line), line->number);
		tui_put(pen, TUI_SOURCE, line->text + strspn(line->text, " "));
	}
}

static void draw_heading(struct annotation *self, int y)
{
	static const char *const measures[] = { "Percent", "Period", "Samples" };
	const struct tui_assembly *assembly = &self->assembly;
	struct tui_pen pen = tui_line(y);
	char text[96];
	snprintf(text, sizeof(text), "  %s%s%.2f%% of all, %" PRIu64 " samples ",
		 assembly->origin ?: "", assembly->origin ? "; " : "", assembly->percent,
		 assembly->weight.samples);
	tui_printf(&pen, TUI_BOLD, "%*s  ", measure_width(self), measures[self->measure]);
	tui_put_right(&pen, TUI_DIM, text);
	tui_put_right(&pen, TUI_NOTICE, assembly->uncertain ? PSYM_UNCERTAIN_MARK : "");
	tui_put_name(self->screen.browser, &pen, TUI_BOLD, assembly->name);
}

static struct tui_area list_area(struct tui_area area)
{
	return (struct tui_area){ area.top + 1, area.height - 1 };
}

static void draw(struct tui_screen *screen, struct tui_area area)
{
	struct annotation *self = (struct annotation *)screen;
	draw_heading(self, area.top);
	area = list_area(area);
	if (self->must_center)
		tui_list_center(&self->list, area.height);
	self->must_center = false;
	tui_list_reveal(&self->list, area.height);
	for (size_t i = self->list.top; i < self->list.count && area.height-- > 0;
	     i++, area.top++) {
		const struct item *item = &self->items.data[i];
		struct tui_pen pen = tui_line(area.top);
		put_weight(self, &pen, weight_of(self, item));
		if (self->mode != MODE_SOURCE && !self->hides_arrows)
			put_arrows(self, &pen, item);
		if (item->kind == ITEM_INSTRUCTION)
			put_instruction(self, &pen, instruction_of(self, item));
		else
			put_source(self, &pen, item);
		if (i == self->list.cursor)
			tui_restyle(tui_line(area.top), TUI_SELECTED);
	}
}

// Keys

// A call through the PLT leads on to the function of that name, if that was sampled.
static uint32_t label_of_callee(const struct tui_view *view, const char *name)
{
	size_t length = ends_with(name, "@plt") ? strlen(name) - strlen("@plt") : strlen(name);
	for (uint32_t id = 0; id < view_columns(view)->labels.items.count; id++) {
		const struct psym_label *label = view_label(view, id);
		if (label->mode && !label->inlined && strncmp(label->text, name, length) == 0 &&
		    !label->text[length])
			return id;
	}
	return 0;
}

static void follow_call(struct annotation *self, const struct tui_instruction *call)
{
	struct tui_browser *browser = self->screen.browser;
	bool has_place = call->callee_place.object && self->generation == browser->generation;
	uint32_t label = !has_place || ends_with(call->callee, "@plt") ?
				 label_of_callee(&browser->view, call->callee) :
				 0;
	const struct psym_function *function =
		!label && has_place ?
			psym_frames_get(self->session->frames, call->callee_place, false)
				->function :
			NULL;
	if (label)
		tui_open_annotation(browser, label);
	else if (function)
		open_function(browser, self->session, function);
	else
		tui_notify(browser, "No function is known at %s.", call->callee);
}

static void follow(struct annotation *self)
{
	const struct item *item = selected_item(self);
	const struct tui_instruction *instruction = instruction_of(self, item);
	if (self->mode == MODE_SOURCE) {
		set_mode(self, MODE_MIXED);
	} else if (instruction && instruction->jump != PSYM_NO_ID) {
		self->screen.browser->failed |= !vector_push(&self->jumped_from, item->instruction);
		go_to_instruction(self, instruction->jump);
	} else if (instruction && instruction->callee) {
		follow_call(self, instruction);
	} else {
		tui_notify(self->screen.browser,
			   "Enter follows a jump, or a call to a known place.");
	}
}

static bool item_matches(const struct annotation *self, const struct item *item)
{
	const struct tui_instruction *instruction = instruction_of(self, item);
	if (!instruction)
		return strcasestr(self->assembly.lines.data[item->line].text, self->search);
	return strcasestr(instruction->text, self->search) ||
	       (instruction->callee && strcasestr(instruction->callee, self->search));
}

static void find_next(struct annotation *self)
{
	for (size_t step = 1; self->search && step <= self->items.count; step++) {
		size_t place = (self->list.cursor + step) % self->items.count;
		if (item_matches(self, &self->items.data[place])) {
			go_to(self, place);
			return;
		}
	}
	tui_notify(self->screen.browser, "Nothing matches.");
}

static void on_search(struct tui_screen *screen, const char *text, bool done)
{
	struct annotation *self = (struct annotation *)screen;
	if (!done || !*text)
		return;
	free(self->search);
	self->search = strdup(text);
	screen->browser->failed |= !self->search;
	find_next(self);
}

static void toggle_mode(struct annotation *self, enum mode mode)
{
	if (self->assembly.lines.count)
		set_mode(self, self->mode == mode ? MODE_MIXED : mode);
	else
		tui_notify(self->screen.browser, "No source lines are known (w says why).");
}

static void go_back(struct annotation *self)
{
	if (self->jumped_from.count)
		go_to_instruction(self, self->jumped_from.data[--self->jumped_from.count]);
	else
		tui_pop_screen(self->screen.browser);
}

static bool on_key(struct tui_screen *screen, struct tui_key key, struct tui_area area)
{
	struct annotation *self = (struct annotation *)screen;
	switch (tui_list_is_chosen(&self->list, key, list_area(area)) ? KEY_RIGHT : key.code) {
	case KEY_RIGHT:
		follow(self);
		break;
	case KEY_LEFT:
	case TUI_KEY_ESCAPE:
		go_back(self);
		break;
	case 'H':
	case 'a':
		go_to(self, next_hottest(self, SIZE_MAX, 1));
		break;
	case '\t':
	case KEY_BTAB:
		go_to(self, next_hottest(self, self->list.cursor, key.code == '\t' ? 1 : -1));
		break;
	case 's':
	case 'S':
		toggle_mode(self, key.code == 's' ? MODE_INSTRUCTIONS : MODE_SOURCE);
		break;
	case 'j':
		self->hides_arrows = !self->hides_arrows;
		break;
	case 'o':
		self->shows_addresses = !self->shows_addresses;
		break;
	case 't':
		// Faded periods mean nothing by themselves.
		self->measure = (self->measure + 1 + (screen->browser->live && !self->measure)) %
				MEASURE_COUNT;
		break;
	case '/':
		tui_ask(screen->browser, "Find: ", on_search);
		break;
	case 'n':
		find_next(self);
		break;
	default:
		return tui_list_key(&self->list, key, list_area(area));
	}
	return true;
}

static uint32_t function(const struct tui_screen *screen)
{
	return ((const struct annotation *)screen)->label;
}

static void destroy(struct tui_screen *screen)
{
	struct annotation *self = (struct annotation *)screen;
	tui_assembly_free(&self->assembly);
	vector_free(&self->items);
	vector_free(&self->jumped_from);
	free(self->search);
}

// Opening

static struct psym_error *disassemble(struct tui_browser *browser, struct psym_session *session,
				      const struct psym_function *function,
				      struct tui_assembly *ret)
{
	const struct tui_view *view = &browser->view;
	struct psym_annotate_options options = browser->options->annotate;
	options.source = true;
	struct psym_error *err = tui_load_disassembler(browser);
	if (err)
		return err;
	// Samples show where instructions start.
	CLEANUP(psym_sampled_functions_free) struct psym_sampled_functions all = { 0 };
	if (!psym_sampled_functions_find(view->profile, &view->selection, function->name, &all))
		return psym_out_of_memory();
	const struct psym_sampled_function unsampled = { function, session },
					   *sampled = tui_find_sampled(&all, function->name,
								       function->object->name,
								       function->start);
	CLEANUP(psym_lister_free) struct psym_lister lister;
	psym_lister_init(&lister, &options, browser->disassembler);
	tui_hold_sessions(browser);
	err = tui_assembly_init(ret, &lister, sampled ? sampled : &unsampled);
	tui_release_sessions(browser);
	if (!err && !ret->instructions.count)
		err = psym_errorf(PSYM_ERROR_NOT_FOUND, "it has no instructions");
	return err;
}

static bool has_source_text(const struct tui_assembly *assembly)
{
	vector_for_each(line, &assembly->lines)
		if (*line->text)
			return true;
	return false;
}

static void open_function(struct tui_browser *browser, struct psym_session *session,
			  const struct psym_function *code)
{
	static const struct tui_screen_ops ops = {
		.update = update,
		.draw = draw,
		.key = on_key,
		.function = function,
		.hints =
			"Tab next hottest\tEnter follow\tS source only\ts no source\tc calls\t/ find\t"
			"H hottest\to addresses\tj arrows\tt samples\tT time\tv whole name",
		.destroy = destroy,
	};
	struct tui_assembly assembly = { 0 };
	CLEANUP(psym_error_free_guard)
	struct psym_error *err = disassemble(browser, session, code, &assembly);
	struct annotation *self = err ? NULL : tui_push_screen(browser, &ops, sizeof(*self));
	if (!self) {
		tui_assembly_free(&assembly);
		browser->failed |= !err || err->code == PSYM_ERROR_MEMORY;
		tui_notify(browser, "Cannot annotate: %s", err ? err->message : "");
		return;
	}
	const struct psym_annotate_options *options = &browser->options->annotate;
	self->assembly = assembly;
	self->generation = browser->generation;
	self->session = session;
	self->measure = options->show_period  ? MEASURE_PERIOD :
			options->show_samples ? MEASURE_SAMPLES :
						MEASURE_PERCENT;
	update(&self->screen);
	self->screen.version = browser->view.version;
	set_mode(self,
		 options->source && has_source_text(&assembly) ? MODE_MIXED : MODE_INSTRUCTIONS);
	go_to(self, next_hottest(self, SIZE_MAX, 1));
}

// The real function that holds most of the samples of an inlined one, or else any that holds it.
static const struct psym_profile_function *host_of(struct tui_browser *browser, uint32_t label)
{
	const struct tui_view *view = &browser->view;
	const struct psym_profile *profile = view->profile;
	AUTO_FREE struct psym_weight *weights = calloc(profile->sites.count, sizeof(*weights));
	browser->failed |= !weights;
	if (!weights)
		return view_function(view, label);
	psym_selection_sum_sites(profile, &view->selection, weights);
	uint32_t best = PSYM_NO_ID;
	for (uint32_t id = 0; id < profile->sites.count; id++)
		for (uint32_t site = id; profile_site(profile, site)->depth;
		     site = profile_site(profile, site)->caller)
			if (tui_view_site_label(view, site) == label &&
			    (best == PSYM_NO_ID || weight_compare(weights[id], weights[best]) > 0))
				best = id;
	return best == PSYM_NO_ID ? view_function(view, label) :
				    site_function(profile, real_site(profile, best));
}

void tui_open_annotation(struct tui_browser *browser, uint32_t label)
{
	const struct psym_profile *profile = browser->view.profile;
	const struct psym_profile_function *function = view_label(&browser->view, label)->inlined ?
							       host_of(browser, label) :
							       view_function(&browser->view, label);
	if (!function->code && function_has_name(function))
		tui_notify(browser, "%s stands for waiting, and has no code.", function->name);
	else if (!function->code || function->code->inlined)
		tui_notify(browser,
			   "Code without a name cannot be annotated (w says why it has none).");
	else
		open_function(
			browser,
			profile->inputs.data[function_object(profile, function)->input].session,
			function->code);
}

struct psym_error *tui_open_hottest_annotation(struct tui_browser *browser, const char *symbol)
{
	struct tui_view *view = &browser->view;
	for (uint32_t event = 0; event < view->profile->events.count; event++) {
		struct psym_selection selection = psym_selection_of(event);
		CLEANUP(psym_sampled_functions_free) struct psym_sampled_functions all = { 0 };
		if (!psym_sampled_functions_find(view->profile, &selection, symbol, &all))
			return psym_out_of_memory();
		if (!all.functions.count)
			continue;
		view->zoom.event = event;
		if (!tui_view_update(view))
			return psym_out_of_memory();
		open_function(browser, all.functions.data->session, all.functions.data->function);
		return NULL;
	}
	return psym_error_no_samples_in(view->profile, symbol);
}
