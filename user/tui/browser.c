/* Lays out the browser's screen, and acts on keys. */
#include "tui/browser.h"

#include "tui/call_view.h"
#include "tui/function_view.h"

#define INPUT_SIZE 128
#define HEADER_LINES 2
#define SHIFT_COLUMNS 20
#define FRAMES_BETWEEN_KEYS 250000
#define CONTROL(letter) ((letter)&0x1f)

struct browser {
	struct rereader *rereader;
	struct report_style style;
	const struct call_tree *tree; /* the one in use: the caller's, or `other_tree` */
	const struct call_tree *first_tree;
	struct call_tree *other_tree; /* with source lines if the first has none, and the reverse */
	struct function_view functions;
	struct call_view calls;
	struct view help;
	struct view *view;
	struct view *under_help;
	struct bookmark bookmark;
	char filter[INPUT_SIZE];
	char search[INPUT_SIZE];
	const char *message; /* until the next key */
	bool done;
};

static const char *const help_lines[] = {
	"Up Down j k       move; also PgUp PgDn Space Home End",
	"[ ]               scroll sideways",
	"Enter +           unfold or fold one level",
	"Right Left        unfold; fold, or go to the caller",
	"e c               unfold or fold everything beneath the row; as Left",
	"E C               unfold or fold every row",
	"Tab               switch between the functions and the call graph",
	"w                 show the function's slowest call in the call graph",
	"/                 filter the functions, or search the call graph",
	"n N               the next and the previous match in the call graph",
	"> <               the next and the previous part of a long call graph",
	"g                 the next mode of chains: graph, fractal, flat, folded",
	"o                 the order of chains: to callees (caller) or to callers (callee)",
	"l                 source lines",
	"L                 hide functions and chains below a percentage",
	"? h F1            this help",
	"Esc               go back, clear the filter, or quit",
	"q Ctrl-C          quit",
};

static char *help_titles(const struct view *view)
{
	return must_strdup(" Keys");
}

static char *help_row(const struct view *view, size_t index, enum colour *colour)
{
	return must_format(" %s", help_lines[index]);
}

static size_t page_rows(void)
{
	return MAX(LINES - HEADER_LINES - 1, 1);
}

static char *format_status(const struct browser *self)
{
	const struct chain_style *chains = &self->style.chains;
	const struct excerpt *excerpt = self->calls.excerpt;

	if (self->message)
		return must_strdup(self->message);
	if (self->view == &self->help)
		return must_strdup("Esc goes back");
	if (self->view == &self->functions.view)
		return must_format("Functions: %s,%g,%s%s%s%s   ? for help",
				   chain_mode_names[chains->mode], chains->threshold,
				   chains->callee_first ? "callee" : "caller",
				   self->style.keys.line ? ",srcline" : "",
				   *self->filter ? "   filter: " : "", self->filter);
	if (excerpt->only)
		return must_strdup("Call graph: the slowest call, in its root   ? for help");
	return must_format("Call graph: frames %" PRIu64 " to %" PRIu64 " of %" PRIu64
			   "%s   ? for help",
			   excerpt->first + !!excerpt->taken, excerpt->first + excerpt->taken,
			   self->tree->frames, excerpt->more ? "; > for more" : "");
}

static void draw(struct browser *self)
{
	struct view *view = self->view;
	autofree char *summary = report_format_summary(self->tree);
	autofree char *titles = view->titles(view);
	autofree char *status = format_status(self);
	size_t page = page_rows();

	view->top = MIN(view->top, MIN(view->cursor, view->count > page ? view->count - page : 0));
	if (view->cursor >= view->top + page)
		view->top = view->cursor - page + 1;
	erase();
	screen_draw(0, summary, 0, COLOUR_BAR, false);
	screen_draw(1, titles, view->shift, COLOUR_BAR, false);
	for (size_t i = view->top; i < MIN(view->count, view->top + page); i++) {
		enum colour colour = COLOUR_PLAIN;
		autofree char *row = view->row(view, i, &colour);

		screen_draw(HEADER_LINES + (int)(i - view->top), row, view->shift, colour,
			    i == view->cursor);
	}
	if (!view->count)
		screen_draw(HEADER_LINES, " Nothing to show", 0, COLOUR_PLAIN, false);
	screen_draw(LINES - 1, status, 0, COLOUR_BAR, false);
}

static void draw_with_status(struct browser *self, const char *status)
{
	self->message = status;
	draw(self);
	self->message = NULL;
}

static bool is_enter(int key)
{
	return key == '\n' || key == '\r' || key == KEY_ENTER;
}

/* Reads a line at the bottom of the screen. Returns false if the user backs out. */
static bool ask(struct browser *self, const char *question, char answer[INPUT_SIZE])
{
	char typed[INPUT_SIZE] = "";

	for (size_t length = 0;; typed[length] = '\0') {
		autofree char *line = must_format("%s: %s_", question, typed);

		draw_with_status(self, line);

		int key = screen_key(true);

		if (key == KEY_ESCAPE || key == KEY_HANGUP)
			return false;
		if (is_enter(key))
			return strcpy(answer, typed);
		if (key == KEY_BACKSPACE || key == CONTROL('H') || key == 0x7f) {
			while (length && (typed[--length] & 0xc0) == 0x80)
				continue;
		} else if (key == CONTROL('U')) {
			length = 0;
		} else if (key >= ' ' && key <= UINT8_MAX && length + 1 < INPUT_SIZE) {
			typed[length++] = (char)key;
		}
	}
}

/* A second reading, into a tree or an excerpt, that shows its progress and can be stopped. */
struct rereading {
	struct step_sink sink;
	struct browser *browser;
	struct call_tree *tree;
	struct excerpt *excerpt;
	uint64_t frames;
	bool finished;
	int stop;
};

static void show_progress(struct rereading *self)
{
	autofree char *status =
		must_format("Reading the trace again: %" PRIu64 "%%; Esc stops",
			    100 * self->frames / MAX(self->browser->tree->frames, 1));

	draw_with_status(self->browser, status);

	int key = screen_key(false);

	if (key == KEY_ESCAPE || key == KEY_HANGUP)
		self->stop = -ECANCELED;
	else if (key != ERR)
		ungetch(key);
}

static void put_step(struct step_sink *sink, const struct step *step)
{
	struct rereading *self = container_of(sink, struct rereading, sink);

	if (self->stop)
		return;
	if (self->tree)
		call_tree_put(self->tree, step);
	else
		excerpt_put(self->excerpt, step);
	self->finished = step->kind == STEP_END || (self->excerpt && self->excerpt->complete);
	if (self->finished)
		self->stop = -ECANCELED;
	else if (step->kind == STEP_OPEN && ++self->frames % FRAMES_BETWEEN_KEYS == 0)
		show_progress(self);
}

static bool reread(struct browser *self, struct call_tree *tree, struct excerpt *excerpt)
{
	struct rereading reading = { { put_step }, self, tree, excerpt };

	self->rereader->read(self->rereader, &reading.sink, excerpt, &reading.stop);
	if (!reading.finished)
		self->message = reading.stop ? "Stopped" : "The trace can no longer be read";
	return reading.finished;
}

static void show_excerpt(struct browser *self, uint64_t first, const struct bookmark *only)
{
	struct excerpt *excerpt = NEW(struct excerpt);

	excerpt->first = first;
	excerpt->only = only;
	excerpt->values = &self->rereader->style;
	excerpt->full_source_path = self->style.keys.full_source_path;
	if (reread(self, NULL, excerpt)) {
		call_view_show(&self->calls, excerpt);
		self->view = &self->calls.view;
	} else {
		excerpt_deinit(excerpt);
		free(excerpt);
	}
}

static void show_slowest(struct browser *self)
{
	const struct path *path = function_view_slowest(&self->functions);

	if (!path || self->tree->counts_calls) {
		self->message = "No call of it has a duration";
		return;
	}
	self->bookmark = path->slowest;
	show_excerpt(self, path->slowest.frame - MIN(path->slowest.frame, EXCERPT_FRAMES / 2),
		     &self->bookmark);
}

/* From the view of a slowest call, both directions lead to the part that holds that call. */
static void turn_page(struct browser *self, bool forwards)
{
	const struct excerpt *excerpt = self->calls.excerpt;

	if (excerpt->only)
		show_excerpt(self, self->bookmark.frame / EXCERPT_FRAMES * EXCERPT_FRAMES, NULL);
	else if (forwards && excerpt->more)
		show_excerpt(self, excerpt->first + EXCERPT_FRAMES, NULL);
	else if (!forwards && excerpt->first)
		show_excerpt(self, excerpt->first - EXCERPT_FRAMES, NULL);
	else
		self->message = forwards ? "This is the last part" : "This is the first part";
}

static void destroy_tree(struct call_tree *tree)
{
	if (tree)
		call_tree_deinit(tree);
	free(tree);
}

static bool has_source_lines(const struct call_tree *tree)
{
	array_each(label, &tree->labels) {
		if ((*label)->called_file)
			return true;
	}
	return false;
}

static void toggle_source_lines(struct browser *self)
{
	if (!self->other_tree) {
		struct call_tree *tree = NEW(struct call_tree);

		tree->keys = self->tree->keys;
		tree->keys.line = !tree->keys.line;
		if (!reread(self, tree, NULL)) {
			destroy_tree(tree);
			return;
		}
		tree->coverage = self->tree->coverage;
		self->other_tree = tree;
	}
	self->tree = self->tree == self->first_tree ? self->other_tree : self->first_tree;
	self->style.keys = self->tree->keys;
	function_view_rebuild(&self->functions, self->tree);
	if (self->style.keys.line && !has_source_lines(self->tree))
		self->message =
			"This trace has no source lines; they need DWARF, as with -k vmlinux";
}

static void set_limit(struct browser *self)
{
	char answer[INPUT_SIZE];

	if (!ask(self, "Hide what is below this percentage", answer))
		return;
	if (parse_percent(answer, &self->style.percent_limit))
		self->style.chains.threshold = self->style.percent_limit;
	else
		self->message = "Expected a number from 0 to 100";
	function_view_refresh(&self->functions);
}

static void on_function_key(struct browser *self, int key)
{
	static const enum chain_mode next_modes[] = { [CHAINS_GRAPH] = CHAINS_FRACTAL,
						      [CHAINS_FRACTAL] = CHAINS_FLAT,
						      [CHAINS_FLAT] = CHAINS_FOLDED,
						      [CHAINS_FOLDED] = CHAINS_GRAPH,
						      [CHAINS_NONE] = CHAINS_GRAPH };
	struct chain_style *chains = &self->style.chains;

	switch (key) {
	case '\t':
		if (self->calls.excerpt)
			self->view = &self->calls.view;
		else
			show_excerpt(self, 0, NULL);
		return;
	case 'w':
		show_slowest(self);
		return;
	case 'o':
		chains->callee_first = !chains->callee_first;
		function_view_rebuild(&self->functions, self->tree);
		return;
	case 'L':
		set_limit(self);
		return;
	case 'g':
		chains->mode = next_modes[chains->mode];
		break;
	case '/':
		ask(self, "Show the names that contain", self->filter);
		break;
	case KEY_ESCAPE:
		self->done = !*self->filter;
		*self->filter = '\0';
		break;
	default:
		return;
	}
	function_view_refresh(&self->functions);
}

static void on_call_key(struct browser *self, int key)
{
	if (key == '\t' || key == KEY_ESCAPE) {
		self->view = &self->functions.view;
	} else if (key == '>' || key == '<') {
		turn_page(self, key == '>');
	} else if (key == 'n' || key == 'N' || (key == '/' && ask(self, "Search", self->search))) {
		if (!call_view_find(&self->calls, self->search, key != 'N'))
			self->message = "Not found in this part of the call graph";
	}
}

static bool move_cursor(struct view *view, int key)
{
	size_t last = MAX(view->count, 1) - 1, page = page_rows();

	if (key == KEY_UP || key == 'k') {
		view->cursor -= view->cursor > 0;
	} else if (key == KEY_DOWN || key == 'j') {
		view->cursor += view->cursor < last;
	} else if (key == KEY_PPAGE) {
		view->cursor -= MIN(view->cursor, page);
		view->top -= MIN(view->top, page);
	} else if (key == KEY_NPAGE || key == ' ') {
		view->cursor = MIN(view->cursor + page, last);
		view->top += page;
	} else if (key == KEY_HOME || key == KEY_END) {
		view->cursor = key == KEY_HOME ? 0 : last;
	} else if (key == '[' || key == ']') {
		view->shift += key == ']' ? SHIFT_COLUMNS : -MIN(view->shift, SHIFT_COLUMNS);
	} else {
		return false;
	}
	return true;
}

static bool fold_rows(struct view *view, int key)
{
	static const struct {
		int key;
		enum fold fold;
	} folds[] = {
		{ '+', FOLD_TOGGLE },	      { KEY_RIGHT, FOLD_OPEN }, { KEY_LEFT, FOLD_CLOSE },
		{ 'e', FOLD_TOGGLE_BENEATH }, { 'c', FOLD_CLOSE },	{ 'E', FOLD_OPEN_ALL },
		{ 'C', FOLD_CLOSE_ALL },
	};

	for (size_t i = 0; view->count && i < ARRAY_SIZE(folds); i++) {
		if (folds[i].key == (is_enter(key) ? '+' : key)) {
			view->fold(view, folds[i].fold);
			return true;
		}
	}
	return false;
}

static void on_key(struct browser *self, int key)
{
	if (key == KEY_RESIZE)
		return;
	self->message = NULL;
	if (key == KEY_HANGUP || (key == 'q' && self->view != &self->help)) {
		self->done = true;
	} else if (key == CONTROL('L')) {
		clearok(stdscr, true);
	} else if (move_cursor(self->view, key)) {
		return;
	} else if (self->view == &self->help) {
		self->view = self->under_help;
	} else if (key == '?' || key == 'h' || key == KEY_F(1)) {
		self->under_help = self->view;
		self->view = &self->help;
	} else if (key == 'l') {
		toggle_source_lines(self);
	} else if (!fold_rows(self->view, key)) {
		(self->view == &self->calls.view ? on_call_key : on_function_key)(self, key);
	}
}

int browser_check(void)
{
	return screen_check();
}

int browser_run(const struct call_tree *tree, const struct report_style *style,
		struct rereader *rereader)
{
	autofree struct browser *self = NEW(struct browser);
	int error = screen_open();

	if (error)
		return error;
	self->rereader = rereader;
	self->style = *style;
	self->tree = self->first_tree = tree;
	self->help = (struct view){ .count = ARRAY_SIZE(help_lines),
				    .titles = help_titles,
				    .row = help_row };
	self->view = &self->functions.view;
	function_view_init(&self->functions, tree, &self->style, self->filter);
	call_view_init(&self->calls, &self->style.keys.line);
	while (!self->done) {
		draw(self);
		on_key(self, screen_key(true));
	}
	screen_close();
	call_view_deinit(&self->calls);
	function_view_deinit(&self->functions);
	destroy_tree(self->other_tree);
	return 0;
}
