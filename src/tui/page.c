// Screens of text: help, the recording's header, a whole name, and why something is missing.
#include "base/escape.h"
#include "output/advice/advice.h"
#include "output/header/header.h"
#include "tui/screen.h"

// A line of the screen.
struct piece {
	size_t start, size;
	int indent;
	enum tui_style style;
};

// Its text is escaped. A line that starts with no space is a heading, and one that is indented by
// eight is a command.
struct page {
	struct tui_screen screen;
	struct psym_buf text;
	VECTOR(struct piece) pieces;
	int width; // that they were wrapped to
	struct tui_list list;
};

enum { COMMAND_INDENT = 8, MOST_WIDTH = 120 };

// Breaks after a space where there is one in the second half of the line.
static bool wrap_line(struct page *self, char *line)
{
	int indent = (int)min_u64(strspn(line, " "), (uint64_t)self->width / 2);
	enum tui_style style = !indent			? TUI_BOLD :
			       indent == COMMAND_INDENT ? TUI_ACCENT :
							  TUI_PLAIN;
	line += indent;
	int hanging = starts_with(line, "- ") ? indent + 2 : indent;
	do {
		size_t size = tui_fitting_bytes(line, self->width - indent) ?: strlen(line);
		const char *space = line[size] ? memrchr(line + size / 2, ' ', size - size / 2) :
						 NULL;
		size = space ? (size_t)(space + 1 - line) : size;
		if (!vector_push(&self->pieces, (struct piece){ (size_t)(line - self->text.data),
								size, indent, style }))
			return false;
		line += size;
		indent = hanging;
	} while (*line);
	return true;
}

static bool wrap(struct page *self)
{
	self->pieces.count = 0;
	psym_buf_text(&self->text);
	bool ok = !self->text.failed;
	for (char *line = self->text.data, *end; ok && line && (end = strchr(line, '\n'));
	     line = end + 1) {
		*end = 0;
		ok = wrap_line(self, line);
		*end = '\n';
	}
	return ok;
}

static void draw(struct tui_screen *screen, struct tui_area area)
{
	struct page *self = (struct page *)screen;
	int width = COLS < 10 ? 8 : COLS - 2 < MOST_WIDTH ? COLS - 2 : MOST_WIDTH;
	if (self->width != width) {
		self->width = width;
		screen->browser->failed |= !wrap(self);
	}
	// The cursor is the first line in sight.
	self->list.count =
		max_u64(self->pieces.count, (uint64_t)area.height) - (uint64_t)area.height + 1;
	tui_list_reveal(&self->list, 1);
	for (size_t i = self->list.cursor; i < self->pieces.count && area.height-- > 0; i++) {
		const struct piece *piece = &self->pieces.data[i];
		tui_printf(&(struct tui_pen){ area.top++, 1 + piece->indent, COLS }, piece->style,
			   "%.*s", (int)piece->size, self->text.data + piece->start);
	}
	if (self->list.cursor + 1 < self->list.count)
		tui_put_right(&(struct tui_pen){ LINES - 2, 0, COLS - 1 }, TUI_DIM, "↓ more");
}

static bool on_key(struct tui_screen *screen, struct tui_key key, struct tui_area area)
{
	if (key.code == '\n' || key.code == KEY_LEFT)
		tui_pop_screen(screen->browser);
	else
		return key.code != TUI_KEY_PRESS &&
		       tui_list_key(&((struct page *)screen)->list, key, area);
	return true;
}

static void destroy(struct tui_screen *screen)
{
	struct page *self = (struct page *)screen;
	psym_buf_free(&self->text);
	vector_free(&self->pieces);
}

// The text to fill in, or NULL without memory.
static struct psym_buf *open_page(struct tui_browser *browser)
{
	static const struct tui_screen_ops ops = {
		.draw = draw,
		.key = on_key,
		.hints = "↑↓ scroll\tq back",
		.is_modal = true,
		.destroy = destroy,
	};
	struct page *self = tui_push_screen(browser, &ops, sizeof(*self));
	return self ? &self->text : NULL;
}

static void add_line(struct psym_buf *out, const char *lead, const char *text, const char *end)
{
	buf_string(out, lead);
	psym_escape_text(out, text);
	psym_buf_printf(out, "%s\n", end);
}

void tui_open_help(struct tui_browser *browser)
{
	static const char live[] =
		"Live\n"
		"  f      freeze, or go on             z      forget the samples so far\n"
		"  W      save the last minute as a recording\n\n";
	static const char keys[] =
		"Everywhere\n"
		"  a      annotate the function        c      all its callers and callees\n"
		"  g      flame graph                  v      its whole name\n"
		"  w      why a name or a caller is missing, and the warnings\n"
		"  t      zoom to the thread, or out   p      pick a thread\n"
		"  d      zoom to the object, or out   k      zoom to the kernel, or out\n"
		"  T      choose a range of time       Esc    zoom out, or go back\n"
		"  r      callers or callees           I      inlined functions on or off\n"
		"  F      shares of all, or of the zoom\n"
		"  Tab    next event                   i      the recording's header\n"
		"  q      back one screen, then quit   Q      quit\n\n"
		"Functions\n"
		"  Enter  a menu                       +      open or close one level\n"
		"  e      open or close the tree       E C    open or close all\n"
		"  /      filter by name               L      hide rows under a percentage\n"
		"  s      sort by the next column      ← →    scroll the columns\n\n"
		"Callers and callees\n"
		"  Enter  move to that function        ←      back\n\n"
		"Annotation\n"
		"  H      the hottest                  Tab    the next hottest; Shift goes back\n"
		"  Enter  follow a jump or a call      ←      back\n"
		"  S      source only                  s      instructions only\n"
		"  j      jump arrows                  o      offsets or addresses\n"
		"  t      percent, period or samples   / n    find, and find again\n\n"
		"Flame graph\n"
		"  Enter  zoom to the box              Esc    zoom out\n"
		"  / n    mark functions, and go to the next\n\n"
		"Mouse\n"
		"  A click selects, and a second one opens, follows or zooms. A click on a heading sorts, "
		"and one on a key in the last line presses it. Drag along the strip to choose a range of "
		"time, and click beside it for all.\n";
	struct psym_buf *out = open_page(browser);
	if (out)
		psym_buf_printf(out, "%s%s", browser->live ? live : "", keys);
}

void tui_open_header(struct tui_browser *browser)
{
	struct psym_buf *out = open_page(browser);
	if (!out)
		return;
	vector_for_each(input, &browser->view.profile->inputs) {
		AUTO_BUF header = { 0 };
		psym_print_header(&header, input->session->header, false);
		add_line(out, "", input->path, "");
		for (const char *line = psym_buf_text(&header); *line;) {
			line += strspn(line, "# =\n");
			size_t size = strcspn(line, "\n");
			psym_buf_printf(out, "  %.*s\n", (int)size, line);
			line += size;
		}
		out->failed |= header.failed;
	}
}

void tui_open_name(struct tui_browser *browser, uint32_t label)
{
	const struct tui_view *view = &browser->view;
	const struct psym_profile_function *function = view_function(view, label);
	const struct psym_profile_object *object = function_object(view->profile, function);
	struct psym_buf *out = open_page(browser);
	if (!out)
		return;
	add_line(out, "Function\n  ", view_label(view, label)->text, "");
	if (*function->linkage_name) {
		AUTO_BUF full = { 0 };
		psym_demangle(&full, function->linkage_name, PSYM_DEMANGLE_FULL);
		if (strcmp(psym_buf_text(&full), function->name) != 0)
			add_line(out, "\nWith its parameters\n  ", psym_buf_text(&full), "");
		out->failed |= full.failed;
		add_line(out, "\nSymbol\n  ", function->linkage_name, "");
	}
	if (*object->path)
		add_line(out, "\nObject\n  ", object->path, "");
	if (*object->build_id)
		add_line(out, "  build id ", object->build_id, "");
}

// Why

// Ends a heading with the problem.
static void add_advice(struct psym_buf *out, const struct psym_advice *advice)
{
	out->failed |= advice->failed;
	add_line(out, "", advice->problem, "");
	add_line(out, "  ", advice->why, "");
	for (const struct psym_remedy *remedy = advice->remedies;
	     remedy < advice->remedies + advice->remedy_count; remedy++) {
		add_line(out, "  - ", remedy->text, remedy->command ? ":" : ".");
		if (remedy->command)
			add_line(out, "        ", remedy->command, "");
	}
	buf_char(out, '\n');
}

static bool has_lines(const struct psym_profile_function *function)
{
	struct psym_object *object = function->code->object;
	struct psym_position positions[PSYM_MAX_INLINE_DEPTH];
	return function->code->inlined ||
	       (object->ops->positions &&
		object->ops->positions(object, function->start, PSYM_DETAIL_LINES, positions) &&
		positions[0].line);
}

static void explain_function(struct psym_buf *out, const struct tui_view *view, uint32_t label)
{
	const struct psym_profile_function *function = view_function(view, label);
	const struct psym_profile_object *object = function_object(view->profile, function);
	const struct psym_session *session = view->profile->inputs.data[object->input].session;
	bool is_guest = !strchr(".k", view_label(view, label)->mode);
	AUTO_ADVICE advice = { 0 };
	if (function_has_name(function) && !function->code) // it stands for waiting
		return;
	if (!object->code)
		psym_advise_unmapped(&advice, session,
				     is_guest ? PSYM_UNMAPPED_GUEST :
						psym_unmapped_where(PERF_CPUMODE_UNKNOWN,
								    function->in_kernel),
				     true);
	else if (!function_has_name(function))
		psym_advise_object(&advice, session, object->code,
				   problem_of_status(function->name_status));
	else if (function->name_status == PSYM_NAMED_UNCERTAIN)
		psym_advise_object(&advice, session, object->code, PSYM_PROBLEM_UNCERTAIN);
	else if (!has_lines(function))
		psym_advise_object(&advice, session, object->code, PSYM_PROBLEM_NO_LINES);
	else
		return;
	psym_escape_text(out, object->code ? object->path : view_label(view, label)->text);
	buf_string(out, function_has_name(function) ? ": " : ": no name, ");
	add_advice(out, &advice);
}

static bool stack_holds(const struct tui_view *view, const struct psym_profile_stack *stack,
			uint32_t label)
{
	for (uint32_t i = 0; i < stack->length; i++)
		if (tui_view_site_label(view, stack->sites[i]) == label)
			return true;
	return false;
}

// For each way to end, the advice is about the object that the heaviest such stack ends in.
static void explain_cut_stacks(struct psym_buf *out, const struct tui_view *view, uint32_t label)
{
	const struct psym_profile *profile = view->profile;
	uint64_t samples[PSYM_STACK_END_COUNT] = { 0 }, all = 0;
	const struct psym_profile_row *heaviest[PSYM_STACK_END_COUNT] = { 0 };
	selection_for_each(row, profile, &view->selection)
	{
		enum psym_stack_end end = row_context(profile, row)->end;
		if (end == PSYM_STACK_WHOLE || (label && !stack_holds(view, row->stack, label)))
			continue;
		samples[end] += row->weight.samples;
		all += row->weight.samples;
		if (!heaviest[end] || row->weight.samples > heaviest[end]->weight.samples)
			heaviest[end] = row;
	}
	for (enum psym_stack_end end = PSYM_STACK_WHOLE + 1; all && end < PSYM_STACK_END_COUNT;
	     end++) {
		const struct psym_profile_row *row = heaviest[end];
		if (!row)
			continue;
		uint32_t outermost = row->stack->sites[row->stack->length > 1];
		AUTO_ADVICE advice = { 0 };
		psym_advise_stack_end(
			&advice, profile->inputs.data[row_context(profile, row)->input].session,
			end,
			function_object(profile,
					site_function(profile, profile_site(profile, outermost)))
				->code);
		psym_buf_printf(out, "%ju %s cut: ", (uintmax_t)samples[end],
				label ? "of the stacks that hold it are" :
					"of the stacks in view are");
		add_advice(out, &advice);
	}
}

static void explain_recordings(struct psym_buf *out, const struct psym_profile *profile)
{
	vector_for_each(input, &profile->inputs) {
		for (enum psym_recording_problem problem = 0;
		     problem < PSYM_RECORDING_PROBLEM_COUNT; problem++) {
			AUTO_ADVICE advice = { 0 };
			if (!psym_advise_recording(&advice, input->session, problem))
				continue;
			psym_escape_text(out, input->path);
			buf_string(out, ": ");
			add_advice(out, &advice);
		}
	}
}

static void add_warnings(struct psym_buf *out, const struct tui_options *options)
{
	AUTO_BUF warnings = { 0 };
	if (options->warnings(&warnings))
		buf_string(out, "Warnings\n");
	for (const char *line = psym_buf_text(&warnings); *line; line += strcspn(line, "\n") + 1)
		psym_buf_printf(out, "  - %.*s\n", (int)strcspn(line, "\n"), line);
	out->failed |= warnings.failed;
}

void tui_open_reasons(struct tui_browser *browser, uint32_t label)
{
	struct psym_buf *out = open_page(browser);
	if (!out)
		return;
	tui_hold_sessions(browser);
	if (label)
		explain_function(out, &browser->view, label);
	explain_cut_stacks(out, &browser->view, label);
	if (!out->size)
		buf_string(
			out,
			label ? "The function has its name and lines, and no stack of it is cut.\n\n" :
				"No stack in view is cut.\n\n");
	explain_recordings(out, browser->view.profile);
	tui_release_sessions(browser);
	add_warnings(out, browser->options);
}
