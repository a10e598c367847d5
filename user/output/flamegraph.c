/* Draws a flame graph as one SVG file. Its script only adds zoom and search. */

#include "base/text.h"
#include "output/export.h"
#include "output/report_columns.h"

/* In pixels. The script reads the first three from the picture. */
#define MARGIN 10
#define SPAN 1180
#define CHARACTER_WIDTH 7.3
#define ROW_HEIGHT 17
#define HEADER_HEIGHT 58
#define FOOTER_HEIGHT 30

/* In pixels. Narrower boxes are left out, which bounds the boxes in a row. */
#define NARROWEST 0.02

extern const char flamegraph_script[];

asm(".pushsection .rodata\n"
    "flamegraph_script: .incbin \"user/output/flamegraph.js\"\n"
    ".byte 0\n"
    ".popsection");

struct canvas {
	struct writer *writer;
	const struct call_tree *tree;
	uint32_t rows;
};

struct box {
	const char *name;
	const struct path *path; /* NULL unless the box is a frame */
	uint64_t start;
	uint64_t weight;
	uint32_t row; /* from the bottom */
};

/* Writes at most `limit` characters, and only as character data. */
static void put_text(struct writer *writer, const char *text, size_t limit)
{
	for (const char *end = text + strlen(text); text < end && limit; limit--) {
		size_t size = text_printable_length(text, end - text);

		if (strchr("<>&\"'", *text))
			writer_format(writer, "&#%d;", *text);
		else
			writer_put(writer, size ? text : "?", size ?: 1);
		text += size ?: 1;
	}
}

static double pixels(const struct call_tree *tree, uint64_t weight)
{
	return call_tree_percent(tree, weight) * SPAN / 100;
}

/* Calls are orange, inline frames blue. The shade is a hash of the name, so that it is stable. */
static void put_colour(struct writer *writer, const struct box *box)
{
	const struct label *label = box->path ? box->path->label : NULL;
	unsigned int hash = label ? text_hash(label->name, strlen(label->name)) : 0;
	unsigned int shade = hash % 80, tint = hash / 80 % 30;

	if (!label)
		writer_puts(writer, "#cfcfcf");
	else if (label->kind == FRAME_CALL)
		writer_format(writer, "#%02x%02x%02x", 225 + tint, 125 + shade, 65 + tint);
	else
		writer_format(writer, "#%02x%02x%02x", 120 + shade / 2, 190 + tint, 215 + tint);
}

static void put_tooltip(const struct canvas *canvas, const struct box *box)
{
	const struct call_tree *tree = canvas->tree;
	const struct path *path = box->path;
	struct writer *writer = canvas->writer;
	char weight[WEIGHT_TEXT_SIZE];

	writer_puts(writer, "<title>");
	put_text(writer, box->name, SIZE_MAX);
	writer_format(writer, "\n%s, %.2f%%",
		      format_weight(weight, box->weight, tree->counts_calls),
		      call_tree_percent(tree, box->weight));
	if (path && path->label->kind == FRAME_CALL && !tree->counts_calls) {
		writer_format(writer, "; self %s", format_weight(weight, path->self, false));
		writer_format(writer, "; %s", format_weight(weight, path->calls, true));
	}
	if (path && path->incomplete)
		writer_format(writer, "; %" PRIu64 " incomplete", path->incomplete);
	writer_puts(writer, "</title>");
}

static void put_box(const struct canvas *canvas, const struct box *box)
{
	struct writer *writer = canvas->writer;
	double x = MARGIN + pixels(canvas->tree, box->start);
	double width = pixels(canvas->tree, box->weight);
	uint32_t y = HEADER_HEIGHT + (canvas->rows - 1 - box->row) * ROW_HEIGHT;
	size_t room = (size_t)(width / CHARACTER_WIDTH);

	writer_format(writer,
		      "<g data-row=\"%u\" data-start=\"%" PRIu64 "\" data-weight=\"%" PRIu64
		      "\"%s>",
		      box->row, box->start, box->weight,
		      box->path && box->path->incomplete ? " class=\"incomplete\"" : "");
	put_tooltip(canvas, box);
	writer_format(writer, "<rect x=\"%.2f\" y=\"%u\" width=\"%.2f\" height=\"%d\" fill=\"", x,
		      y, width, ROW_HEIGHT - 1);
	put_colour(writer, box);
	writer_format(writer, "\"/><text x=\"%.2f\" y=\"%u\">", x + 3, y + ROW_HEIGHT - 5);
	if (strlen(box->name) < room) {
		put_text(writer, box->name, SIZE_MAX);
	} else if (room > 3) {
		put_text(writer, box->name, room - 2);
		writer_puts(writer, "…");
	}
	writer_puts(writer, "</text></g>\n");
}

static bool is_drawn(const struct call_tree *tree, const struct path *path)
{
	return pixels(tree, path->total) >= NARROWEST;
}

static void put_group(const struct canvas *canvas, const struct tree_group *group, uint64_t start)
{
	const struct path *top = &group->path;
	bool named = tree_names_groups(canvas->tree);
	autofree ARRAY(uint64_t)
		starts = {}; /* by depth: where the next child of the path there begins */
	char name[GROUP_NAME_SIZE];
	borrow_paths(canvas->tree, group);

	if (named)
		put_box(canvas, &(struct box){ group_name(name, canvas->tree, group), NULL, start,
					       top->total, 1 });
	*array_add(&starts) = start;
	for (const struct path *path = top; (path = path_next(top, path));) {
		start = starts.at[path->depth - 1];
		starts.at[path->depth - 1] += path->total;
		*array_item(&starts, path->depth) = start;
		if (is_drawn(canvas->tree, path))
			put_box(canvas, &(struct box){ path->label->text, path, start, path->total,
						       path->depth + named });
	}
}

static uint32_t rows_of(const struct call_tree *tree, const struct tree_group *group)
{
	const struct path *top = &group->path;
	uint32_t depth = 0;
	borrow_paths(tree, group);

	for (const struct path *path = top; (path = path_next(top, path));)
		depth = is_drawn(tree, path) ? MAX(depth, path->depth) : depth;
	return depth + tree_names_groups(tree) + 1;
}

static void put_header(const struct canvas *canvas, const char *title)
{
	autofree char *summary = report_format_summary(canvas->tree);
	uint32_t height = HEADER_HEIGHT + canvas->rows * ROW_HEIGHT + FOOTER_HEIGHT;
	struct writer *writer = canvas->writer;
	const int width = SPAN + 2 * MARGIN;

	writer_format(writer,
		      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		      "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%u\" "
		      "viewBox=\"0 0 %d %u\" "
		      "data-margin=\"%d\" data-span=\"%d\" data-character=\"%g\">\n",
		      width, height, width, height, MARGIN, SPAN, CHARACTER_WIDTH);
	writer_puts(writer, "<style>\n"
			    "text { font: 12px monospace; fill: #1a1a1a; white-space: pre }\n"
			    "#title { font-size: 16px; font-weight: bold }\n"
			    "#boxes g, .button { cursor: pointer }\n"
			    ".button { fill: #0b57a4 }\n"
			    ".right { text-anchor: end }\n"
			    "#boxes rect { stroke: #fdfcf8; stroke-width: 0.4 }\n"
			    "#boxes .incomplete rect { stroke: #1a1a1a; stroke-width: 1; "
			    "stroke-dasharray: 3 2 }\n"
			    ".match rect { fill: #e07be8 }\n"
			    ".below { opacity: 0.5 }\n"
			    ".hidden { display: none }\n"
			    "</style>\n"
			    "<rect width=\"100%\" height=\"100%\" fill=\"#fdfcf8\"/>\n");
	writer_format(writer, "<text id=\"title\" x=\"%d\" y=\"24\">", MARGIN);
	put_text(writer, title, SIZE_MAX);
	writer_format(writer, "</text>\n<text x=\"%d\" y=\"44\">%s</text>\n", MARGIN, summary);
	writer_format(writer,
		      "<text id=\"search\" class=\"button right\" x=\"%d\" y=\"24\"/>\n"
		      "<text id=\"matched\" class=\"right\" x=\"%d\" y=\"44\"/>\n"
		      "<text id=\"details\" x=\"%d\" y=\"%u\">Width is %s. Blue frames are inline; "
		      "a dashed one has incomplete calls.</text>\n",
		      width - MARGIN, width - MARGIN, MARGIN, height - 10,
		      canvas->tree->counts_calls ? "calls" : "time");
}

static int print_tree(const struct export_target *to, const struct call_tree *tree)
{
	struct writer *writer = to->writer;
	struct canvas canvas = { writer, tree, 1 };
	uint64_t start = 0;

	array_each(group, &tree->groups) {
		if (is_drawn(tree, &(*group)->path))
			canvas.rows = MAX(canvas.rows, rows_of(tree, *group));
	}
	put_header(&canvas, to->title);
	writer_puts(writer, "<g id=\"boxes\">\n");
	put_box(&canvas, &(struct box){ .name = "all", .weight = tree->total });
	array_each(group, &tree->groups) {
		if (is_drawn(tree, &(*group)->path))
			put_group(&canvas, *group, start);
		start += (*group)->path.total;
	}
	writer_format(writer, "</g>\n<script><![CDATA[\n%s]]></script>\n</svg>\n",
		      flamegraph_script);
	return 0;
}

const struct export_format flamegraph_format = { .print_tree = print_tree };
