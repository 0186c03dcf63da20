// The first screen: the rows of `report`, each of which opens into its call tree.
//
// A profile has tens of thousands of rows, and all may be open. So a tree is built only when it
// comes into sight, and a place on the screen is a row and a line below it, not a line's number.
#include <inttypes.h>
#include <limits.h>

#include "base/sort.h"
#include "base/table.h"
#include "tui/screen.h"
#include "tui/tree.h"

// What the rows are ordered by: one of these, or the column ORDER_COLUMN + N.
enum { ORDER_CHILDREN, ORDER_SELF, ORDER_COLUMN };

enum { SIGN_WIDTH = 2, COUNT_WIDTH = 10, PERIOD_WIDTH = 14, GAP = 2, ROWS_MEASURED = 200 };

struct row {
	uint64_t key; // for sorting
	const struct psym_hist_row *counted;
	unsigned int level; // in a hierarchy
	bool deep; // what lies below it is open, unless the user has closed it
};

struct position {
	size_t row, line; // line 0 is the row itself
};

struct functions {
	struct tui_screen screen;
	unsigned int order, hidden_columns;
	double percent_limit;
	char *filter; // or NULL
	struct tui_folds folds;

	VECTOR(struct row) rows;
	uint64_t whole; // what percentages are of
	struct psym_table trees; // from a row's place, for those that have been in sight
	int widths[PSYM_KEY_COUNT]; // that the columns would like

	struct position top, cursor;
	bool following; // the cursor has been moved, and keeps to these when the rows change
	uint64_t row_id, line_id;
};

static const struct tui_view *view_of(const struct functions *self)
{
	return &self->screen.browser->view;
}

static const struct psym_keys *keys_of(const struct functions *self)
{
	return &view_of(self)->plan->columns.keys;
}

static bool shows_children(const struct functions *self)
{
	return view_of(self)->plan->hist.children;
}

// The first of the row's labels that is of `key`, or 0.
static uint32_t row_label(const struct functions *self, const struct row *row, enum psym_key key)
{
	for (unsigned int i = 0; i < view_of(self)->hist->levels[row->level].key_count; i++)
		if (keys_of(self)->items[i] == key)
			return row->counted->labels[i];
	return 0;
}

static uint32_t row_function(const struct functions *self, const struct row *row)
{
	return row_label(self, row, PSYM_KEY_SYMBOL)		  ?:
		       row_label(self, row, PSYM_KEY_SYMBOL_FROM) ?:
		       row_label(self, row, PSYM_KEY_SYMBOL_TO);
}

static bool is_last_level(const struct functions *self, const struct row *row)
{
	return row->level + 1 == view_of(self)->hist->level_count;
}

// The rows

static bool is_in_object(const struct functions *self, const struct row *row)
{
	const struct tui_view *view = view_of(self);
	uint32_t label = row_function(self, row)   ?:
				 view->zoom.object ? row_label(self, row, PSYM_KEY_DSO) :
						     0;
	return !label || view->in_object.data[label];
}

static bool passes_filters(const struct functions *self, const struct row *row)
{
	const struct tui_view *view = view_of(self);
	if ((!shows_children(self) && !row->counted->shares->self.samples) ||
	    (view->in_object.count && !is_in_object(self, row)))
		return false;
	if (!self->filter || !is_last_level(self, row))
		return true;
	uint32_t named = row_function(self, row) ?: row->counted->labels[keys_of(self)->count - 1];
	return strcasestr(view_label(view, named)->text, self->filter);
}

static int compare_columns(const void *left, const void *right, void *context)
{
	const struct functions *self = context;
	const struct row *a = left, *b = right;
	unsigned int column = self->order - ORDER_COLUMN;
	int order = psym_labels_compare(&view_columns(view_of(self))->labels,
					a->counted->labels[column], b->counted->labels[column]);
	return order ? order : compare_u64(a->key, b->key);
}

// They come in the order of their Children.
static bool sort_rows(struct functions *self, struct row *rows, size_t count)
{
	if (!count || self->order == ORDER_CHILDREN)
		return true;
	if (self->order == ORDER_SELF) {
		for (size_t i = 0; i < count; i++)
			rows[i].key = ~rows[i].counted->shares->self.period;
		return psym_sort_by_key(rows, count, sizeof(*rows));
	}
	if (self->order - ORDER_COLUMN < view_of(self)->hist->levels[rows->level].key_count)
		qsort_r(rows, count, sizeof(*rows), compare_columns, self);
	return true;
}

static uint64_t id_of_row(const struct functions *self, const struct row *row)
{
	uint64_t id = 0;
	for (unsigned int i = 0; i < view_of(self)->hist->levels[row->level].key_count; i++)
		id = hash_add(id, view_label_id(view_of(self), row->counted->labels[i]));
	return id;
}

// Adds `count` rows of a level from its place `first`, and the rows below those that are open.
static bool add_rows(struct functions *self, unsigned int level, size_t first, size_t count,
		     bool deep)
{
	AUTO_VECTOR(struct row) rows = { 0 };
	for (size_t i = first; i < first + count; i++) {
		struct row row = { i, level_row(&view_of(self)->hist->levels[level], i), level,
				   deep };
		if (passes_filters(self, &row) && !vector_push(&rows, row))
			return false;
	}
	if (!sort_rows(self, rows.data, rows.count))
		return false;
	vector_for_each(row, &rows) {
		bool opens = !is_last_level(self, row) &&
			     tui_fold_is_open(&self->folds, id_of_row(self, row), &row->deep);
		if (!vector_push(&self->rows, *row) ||
		    (opens && !add_rows(self, level + 1, row->counted->first_child,
					row->counted->child_count, row->deep)))
			return false;
	}
	return true;
}

// As in perf, relative shares are of the Self of all rows that the filters leave.
static void apply_limit(struct functions *self)
{
	self->whole = view_whole(view_of(self));
	if (!view_of(self)->zoom.relative && !(self->percent_limit > 0))
		return;
	uint64_t self_shown = 0;
	vector_for_each(row, &self->rows)
		if (!row->level)
			self_shown = add_saturated(self_shown, row->counted->shares->self.period);
	if (view_of(self)->zoom.relative && self_shown)
		self->whole = self_shown;
	size_t kept = 0;
	vector_for_each(row, &self->rows) {
		const struct psym_shares *shares = row->counted->shares;
		uint64_t period = shows_children(self) ? shares->children.period :
							 shares->self.period;
		if (percent_of(period, self->whole) >= self->percent_limit)
			self->rows.data[kept++] = *row;
	}
	self->rows.count = kept;
}

static void measure_columns(struct functions *self)
{
	const struct tui_view *view = view_of(self);
	for (unsigned int i = 0; i < keys_of(self)->count; i++) {
		int width = (int)strlen(plan_column(view_of(self)->plan, i).heading);
		for (size_t row = 0; row < min_u64(self->rows.count, ROWS_MEASURED); row++) {
			if (!is_last_level(self, &self->rows.data[row]))
				continue;
			const struct psym_label *label =
				view_label(view, self->rows.data[row].counted->labels[i]);
			int needed =
				tui_width(label->text) + (label->mode ? (int)strlen("[k] ") : 0);
			width = needed > width ? needed : width;
		}
		self->widths[i] = width;
	}
}

// The trees

static void forget_trees(struct functions *self)
{
	table_for_each(slot, &self->trees)
		tui_tree_destroy(slot->pointer);
	psym_table_free(&self->trees);
}

// Towards callees, a function has a tree only if not all its samples are its own.
static bool can_open(const struct functions *self, const struct row *row)
{
	const struct psym_shares *shares = row->counted->shares;
	if (!is_last_level(self, row))
		return true;
	return view_has_stacks(view_of(self)) &&
	       (view_of(self)->zoom.callers || !row_function(self, row) ||
		shares->children.samples > shares->self.samples);
}

// NULL if the row has none, or is closed.
static const struct tui_tree *tree_of(struct functions *self, size_t place)
{
	const struct row *row = &self->rows.data[place];
	struct tui_tree *tree = table_pointer(&self->trees, place);
	bool deep = row->deep;
	if (tree || !is_last_level(self, row) || !can_open(self, row) ||
	    !tui_fold_is_open(&self->folds, id_of_row(self, row), &deep))
		return tree;
	const struct tui_view *view = view_of(self);
	tree = tui_tree_create(
		view, &self->folds,
		&(struct tui_tree_root){
			.query = { row->counted,
				   .only_self = !shows_children(self) && view->zoom.callers },
			.id = id_of_row(self, row),
			.deep = deep,
			.is_shown = row_function(self, row),
		});
	if (tree && psym_table_set_pointer(&self->trees, place, tree))
		return tree;
	tui_tree_destroy(tree);
	self->screen.browser->failed = true;
	return NULL;
}

static size_t line_count(struct functions *self, size_t place)
{
	const struct tui_tree *tree = tree_of(self, place);
	return tree ? tree->lines.count : 0;
}

// NULL for a row itself. The tree must have been built.
static const struct tui_tree_line *line_at(const struct functions *self, struct position at)
{
	const struct tui_tree *tree = at.line ? table_pointer(&self->trees, at.row) : NULL;
	return tree ? &tree->lines.data[at.line - 1] : NULL;
}

// Places

// False, and no move, at either end.
static bool step(struct functions *self, struct position *at, int direction)
{
	if (!self->rows.count)
		return false;
	if (direction < 0 ? at->line > 0 : at->line < line_count(self, at->row))
		at->line += (size_t)direction;
	else if (direction > 0 && at->row + 1 < self->rows.count)
		*at = (struct position){ at->row + 1 };
	else if (direction < 0 && at->row)
		*at = (struct position){ at->row - 1, line_count(self, at->row - 1) };
	else
		return false;
	return true;
}

static struct position moved(struct functions *self, struct position at, int motion)
{
	if (motion == INT_MIN || !self->rows.count)
		return (struct position){ 0 };
	if (motion == INT_MAX)
		return (struct position){ self->rows.count - 1,
					  line_count(self, self->rows.count - 1) };
	for (int direction = motion < 0 ? -1 : 1; motion && step(self, &at, direction);)
		motion -= direction;
	return at;
}

static int compare_positions(struct position a, struct position b)
{
	return a.row != b.row ? compare_u64(a.row, b.row) : compare_u64(a.line, b.line);
}

static void set_cursor(struct functions *self, struct position at)
{
	self->cursor = at;
	self->following = self->rows.count;
	if (!self->following)
		return;
	self->row_id = id_of_row(self, &self->rows.data[at.row]);
	self->line_id = at.line ? line_at(self, at)->id : 0;
}

static struct position clamped(struct functions *self, struct position at)
{
	if (at.row >= self->rows.count)
		return (struct position){ self->rows.count ? self->rows.count - 1 : 0 };
	return (struct position){ at.row, min_u64(at.line, line_count(self, at.row)) };
}

// It looks from the row at `first` on.
static void find_cursor(struct functions *self, size_t first)
{
	struct position at = { first };
	while (self->following && at.row < self->rows.count &&
	       id_of_row(self, &self->rows.data[at.row]) != self->row_id)
		at.row++;
	if (at.row == self->rows.count)
		at.row = 0;
	else if (self->following && self->line_id)
		for (at.line = line_count(self, at.row);
		     at.line && line_at(self, at)->id != self->line_id;)
			at.line--;
	self->cursor = at;
	self->top = clamped(self, self->top);
}

static void reveal_cursor(struct functions *self, int height)
{
	struct position earliest = moved(self, self->cursor, 1 - height);
	if (compare_positions(self->top, self->cursor) > 0)
		self->top = self->cursor;
	else if (compare_positions(self->top, earliest) < 0)
		self->top = earliest;
	// No lines stay empty at the end while there are more above.
	struct position last = moved(self, self->top, height - 1);
	self->top = moved(self, last, 1 - height);
}

static void update(struct tui_screen *screen)
{
	struct functions *self = (struct functions *)screen;
	forget_trees(self);
	self->rows.count = 0;
	screen->browser->failed |= !add_rows(self, 0, 0, view_of(self)->hist->levels[0].rows.count,
					     self->folds.all_open);
	apply_limit(self);
	measure_columns(self);
	find_cursor(self, 0);
}

// Drawing

static bool is_wide(const struct functions *self, unsigned int column)
{
	return !plan_column(view_of(self)->plan, column).padded;
}

// Names of functions get all the room that the other columns can spare.
static struct tui_pen take_column(const struct functions *self, struct tui_pen *pen,
				  unsigned int column)
{
	const struct psym_keys *keys = keys_of(self);
	int wide_left = 0, narrow_room = 0, most = COLS / 9 > 9 ? COLS / 9 : 9;
	for (unsigned int i = column + 1; i < keys->count; i++) {
		wide_left += is_wide(self, i);
		narrow_room += is_wide(self, i) ?
				       0 :
				       GAP + (self->widths[i] < most ? self->widths[i] : most);
	}
	pen_take(pen, GAP);
	if (column + 1 == keys->count)
		return pen_take(pen, COLS);
	if (is_wide(self, column))
		most = (pen_room(pen) - narrow_room) / (wide_left + 1);
	else if (keys->items[column] != PSYM_KEY_COMM)
		most += 4;
	most = most > 0 ? most : 0;
	return pen_take(pen, self->widths[column] < most ? self->widths[column] : most);
}

// Returns the order that the heading at column `x` stands for, or -1.
static int draw_headings(const struct functions *self, int y, int x)
{
	const struct psym_report_options *options = &view_of(self)->plan->options;
	struct tui_pen pen = { y, SIGN_WIDTH, COLS };
	int found = -1;
	for (unsigned int order = shows_children(self) ? ORDER_CHILDREN : ORDER_SELF;
	     order < ORDER_COLUMN; order++) {
		struct tui_pen cell = pen_take(&pen, TUI_PERCENT_WIDTH);
		found = x >= cell.x && x < cell.end ? (int)order : found;
		tui_put_right(&cell, order == self->order ? TUI_SORTED : TUI_BOLD,
			      order == ORDER_CHILDREN ? "Children" :
			      shows_children(self)    ? "Self" :
							"Overhead");
	}
	if (options->show_samples)
		tui_printf(&pen, TUI_BOLD, "%*s", COUNT_WIDTH, "Samples");
	if (options->show_period)
		tui_printf(&pen, TUI_BOLD, "%*s", PERIOD_WIDTH, "Period");
	if (self->filter) {
		tui_put_right(&pen, TUI_NOTICE, self->filter);
		tui_put_right(&pen, TUI_NOTICE, " /");
	}
	for (unsigned int i = self->hidden_columns; i < keys_of(self)->count; i++) {
		const char *heading = plan_column(view_of(self)->plan, i).heading;
		struct tui_pen cell = options->hierarchy ?
					      pen_take(&pen, (int)strlen(heading) + 3) :
					      take_column(self, &pen, i);
		found = x >= cell.x && x < cell.end ? ORDER_COLUMN + (int)i : found;
		tui_put(&cell, TUI_DIM, !options->hierarchy ? "" : i ? " / " : "  ");
		tui_put(&cell, self->order == ORDER_COLUMN + i ? TUI_SORTED : TUI_BOLD, heading);
	}
	return found;
}

static void put_cell(struct tui_browser *browser, struct tui_pen cell, uint32_t id)
{
	const struct psym_label *label = view_label(&browser->view, id);
	if (label->mode)
		tui_printf(&cell, label->mode == 'k' ? TUI_NOTICE : TUI_DIM, "[%c] ", label->mode);
	tui_put_label(browser, &cell, TUI_PLAIN, id);
}

static void draw_row(struct functions *self, const struct row *row, int y)
{
	const struct psym_report_options *options = &view_of(self)->plan->options;
	const struct psym_shares *shares = row->counted->shares;
	struct tui_pen pen = tui_line(y);
	bool deep = row->deep, open = tui_fold_is_open(&self->folds, id_of_row(self, row), &deep);
	tui_put(&pen, TUI_DIM, !can_open(self, row) ? "  " : open ? "- " : "+ ");
	if (shows_children(self))
		tui_put_percent(&pen, shares->children.period, self->whole);
	tui_put_percent(&pen, shares->self.period, self->whole);
	if (options->show_samples)
		tui_printf(&pen, TUI_PLAIN, "%*" PRIu64, COUNT_WIDTH, shares->self.samples);
	if (options->show_period)
		tui_printf(&pen, TUI_PLAIN, "%*" PRIu64, PERIOD_WIDTH, shares->self.period);
	if (options->hierarchy) {
		pen_take(&pen, GAP * (1 + (int)row->level));
		put_cell(self->screen.browser, pen, row->counted->labels[row->level]);
		return;
	}
	for (unsigned int i = self->hidden_columns; i < keys_of(self)->count; i++)
		put_cell(self->screen.browser, take_column(self, &pen, i), row->counted->labels[i]);
}

static void draw_tree_line(struct functions *self, struct position at, int y)
{
	const struct tui_tree_line *line = line_at(self, at);
	struct tui_pen pen = { y, SIGN_WIDTH, COLS };
	if (line->starts_node)
		tui_put_percent(&pen, line->period, self->whole);
	else
		pen_take(&pen, TUI_PERCENT_WIDTH);
	pen_take(&pen, GAP * (1 + (int)self->rows.data[at.row].level));
	tui_tree_put_guides(&pen, line);
	tui_put_label(self->screen.browser, &pen, TUI_PLAIN, line->label);
}

static void draw(struct tui_screen *screen, struct tui_area area)
{
	struct functions *self = (struct functions *)screen;
	draw_headings(self, area.top, -1);
	if (!self->rows.count) {
		tui_put(&(struct tui_pen){ area.top + 2, SIGN_WIDTH, COLS }, TUI_DIM,
			view_of(self)->total.samples ?
				"Nothing passes the filters. Esc lifts them." :
			screen->browser->live ? "Waiting for samples…" :
						"There are no samples.");
		return;
	}
	reveal_cursor(self, area.height > 1 ? area.height - 1 : 1);
	struct position at = self->top;
	for (int y = area.top + 1; y < area.top + area.height; y++) {
		if (at.line)
			draw_tree_line(self, at, y);
		else
			draw_row(self, &self->rows.data[at.row], y);
		if (compare_positions(at, self->cursor) == 0)
			tui_restyle(tui_line(y), TUI_SELECTED);
		if (!step(self, &at, 1))
			break;
	}
}

// Keys

// Only in a hierarchy do the rows themselves come and go.
static void refold(struct functions *self)
{
	if (view_of(self)->hist->level_count > 1) {
		update(&self->screen);
		return;
	}
	forget_trees(self);
	vector_for_each(row, &self->rows)
		row->deep = self->folds.all_open;
	find_cursor(self, self->cursor.row);
}

static void toggle(struct functions *self, bool deep)
{
	if (!self->rows.count)
		return;
	set_cursor(self, self->cursor);
	const struct row *row = &self->rows.data[self->cursor.row];
	const struct tui_tree_line *line = line_at(self, self->cursor);
	bool inherited = row->deep;
	bool open = line ? line->is_open :
			   tui_fold_is_open(&self->folds, id_of_row(self, row), &inherited);
	if (line ? !line->fold_id : !can_open(self, row))
		return;
	self->line_id = line ? line->fold_id : 0;
	self->screen.browser->failed |= !tui_fold_set(
		&self->folds, line ? line->fold_id : id_of_row(self, row), !open, deep);
	refold(self);
}

static void set_order(struct functions *self, unsigned int order)
{
	self->order = order < ORDER_COLUMN + keys_of(self)->count ? order :
		      shows_children(self)			  ? ORDER_CHILDREN :
								    ORDER_SELF;
	self->following = false;
	update(&self->screen);
}

static void on_filter(struct tui_screen *screen, const char *text,
		      __attribute__((unused)) bool done)
{
	struct functions *self = (struct functions *)screen;
	free(self->filter);
	self->filter = *text ? strdup(text) : NULL;
	screen->browser->failed |= *text && !self->filter;
	update(screen);
}

static void on_limit(struct tui_screen *screen, const char *text, bool done)
{
	struct functions *self = (struct functions *)screen;
	char *end;
	double limit = strtod(text, &end);
	if (!done || !*text)
		return;
	if (end == text || end[*end == '%'] || !(limit >= 0 && limit <= 100)) {
		tui_notify(screen->browser, "'%s' is not a number from 0 to 100.", text);
		return;
	}
	self->percent_limit = limit;
	update(screen);
}

// A click on a heading sorts. One on the selected line, or on a row's sign, opens or closes it.
static void click(struct functions *self, struct tui_key key, struct tui_area area)
{
	if (key.y == area.top) {
		int order = draw_headings(self, key.y, key.x);
		if (order >= 0)
			set_order(self, (unsigned int)order);
	} else if (key.y > area.top && key.y < area.top + area.height) {
		struct position at = moved(self, self->top, key.y - area.top - 1);
		bool again = compare_positions(at, self->cursor) == 0;
		set_cursor(self, at);
		if (again || key.x < SIGN_WIDTH)
			toggle(self, false);
	}
}

static bool on_key(struct tui_screen *screen, struct tui_key key, struct tui_area area)
{
	struct functions *self = (struct functions *)screen;
	int motion = tui_key_motion(key.code, area.height - 1);
	if (motion) {
		set_cursor(self, moved(self, self->cursor, motion));
		if (motion < -1 || motion > 1)
			self->top = moved(self, self->top, motion);
		return true;
	}
	switch (key.code) {
	case TUI_KEY_PRESS:
		click(self, key, area);
		return true;
	case '+':
	case 'e':
		toggle(self, key.code == 'e');
		return true;
	case 'E':
	case 'C':
		tui_folds_reset(&self->folds, key.code == 'E');
		refold(self);
		return true;
	case KEY_LEFT:
		self->hidden_columns -= self->hidden_columns > 0;
		return true;
	case KEY_RIGHT:
		self->hidden_columns += self->hidden_columns + 1 < keys_of(self)->count;
		return true;
	case 's':
		set_order(self, self->order + 1);
		return true;
	case '/':
		tui_ask(screen->browser, "Show functions with: ", on_filter);
		return true;
	case 'L':
		tui_ask(screen->browser, "Hide rows under this percentage: ", on_limit);
		return true;
	case TUI_KEY_ESCAPE:
		if (!self->filter)
			return false;
		on_filter(screen, "", true);
		return true;
	case 'a':
	case 'c':
	case 'd':
	case 'I':
	case 'k':
	case 't':
		set_cursor(self, self->cursor); // it keeps to this function from now on
		return false;
	default:
		return false;
	}
}

static uint32_t function(const struct tui_screen *screen)
{
	const struct functions *self = (const struct functions *)screen;
	const struct tui_tree_line *line = line_at(self, self->cursor);
	if (line)
		return line->label;
	return self->rows.count ? row_function(self, &self->rows.data[self->cursor.row]) : 0;
}

static const char *thread(const struct tui_screen *screen, int32_t *ret_tid)
{
	const struct functions *self = (const struct functions *)screen;
	if (!self->rows.count)
		return NULL;
	const struct row *row = &self->rows.data[self->cursor.row];
	uint32_t by_tid = row_label(self, row, PSYM_KEY_PID),
		 by_comm = row_label(self, row, PSYM_KEY_COMM);
	*ret_tid = PSYM_ANY;
	if (!by_tid)
		return by_comm ? view_label(view_of(self), by_comm)->text : NULL;
	char *colon; // the label is "TID:NAME"
	*ret_tid = (int32_t)strtol(view_label(view_of(self), by_tid)->text, &colon, 10);
	return colon + 1;
}

static const char *object(const struct tui_screen *screen)
{
	const struct functions *self = (const struct functions *)screen;
	uint32_t label = self->rows.count ?
				 row_label(self, &self->rows.data[self->cursor.row], PSYM_KEY_DSO) :
				 0;
	return label ? view_label(view_of(self), label)->text : NULL;
}

static void destroy(struct tui_screen *screen)
{
	struct functions *self = (struct functions *)screen;
	forget_trees(self);
	tui_folds_reset(&self->folds, false);
	vector_free(&self->rows);
	free(self->filter);
}

void tui_open_functions(struct tui_browser *browser)
{
	static const struct tui_screen_ops ops = {
		.update = update,
		.draw = draw,
		.key = on_key,
		.function = function,
		.thread = thread,
		.object = object,
		.hints =
			"+ open\ta annotate\tc calls\tg flame\t/ find\tT time\tEnter more\ts sort\t"
			"r reverse\tI inlines\tt thread\td object\tw why\tv whole name\tTab event",
		.destroy = destroy,
	};
	struct functions *self = tui_push_screen(browser, &ops, sizeof(*self));
	if (!self)
		return;
	self->percent_limit = browser->view.plan->hist.percent_limit;
	self->order = shows_children(self) && !browser->live ? ORDER_CHILDREN : ORDER_SELF;
}
