/* Prints the differences between two traces, as a table or as JSON. */
#include "output/differences_table.h"

#include "output/json_stream.h"
#include "output/losses.h"

static const struct {
	const char *key, *title, *columns[3];
} kinds[DIFFERENCE_KINDS] = {
	{ "only_a", "Only in A", { "Calls", "Beneath", "Total (us)" } },
	{ "only_b", "Only in B", { "Calls", "Beneath", "Total (us)" } },
	{ "changed_count", "Changed counts", { "A", "B", "Change" } },
	{ "changed_time", "Changed time", { "A (us)", "B (us)", "Change (us)" } },
	{ "uncertain_count",
	  "Uncertain counts, which what a trace lacks may explain",
	  { "A", "B", "Change" } },
	{ "uncertain_time",
	  "Uncertain time, which what a trace lacks may explain",
	  { "A (us)", "B (us)", "Change (us)" } },
};

static const char *mark_of(const struct path_pair *path)
{
	return path->node.label->kind == FRAME_CALL ? "" : " (inline)";
}

void differences_put_path(struct writer *writer, const struct path_pair *path)
{
	autofree const struct path_pair **ancestry = pair_ancestry(path);

	for (size_t i = 0; i < path->node.depth; i++)
		writer_format(writer, "%s%s%s", i ? " > " : "", ancestry[i]->function->label,
			      mark_of(ancestry[i]));
	writer_puts(writer, "\n");
}

void differences_put_rest(struct writer *writer, size_t rows, size_t limit)
{
	if (rows > limit)
		writer_format(writer, "# and %zu more; --limit 0 shows all\n", rows - limit);
}

static void print_row(struct writer *writer, const struct path_pair *path,
		      enum difference_kind kind)
{
	double a = (double)path->time[0] / NS_PER_US, b = (double)path->time[1] / NS_PER_US;
	int side = kind == ONLY_IN_B;

	switch (kind) {
	case ONLY_IN_A:
	case ONLY_IN_B:
		writer_format(writer, "%12" PRIu64 " %12" PRIu64 " %12.3f  ", path->calls[side],
			      path->calls_beneath[side], side ? b : a);
		break;
	case CHANGED_COUNT:
	case UNCERTAIN_COUNT:
		writer_format(writer, "%12" PRIu64 " %12" PRIu64 " %+12" PRId64 "  ",
			      path->calls[0], path->calls[1],
			      (int64_t)(path->calls[1] - path->calls[0]));
		break;
	case CHANGED_TIME:
	case UNCERTAIN_TIME:
	case DIFFERENCE_KINDS:
		writer_format(writer, "%12.3f %12.3f %+12.3f  ", a, b, b - a);
	}
	differences_put_path(writer, path);
}

/* Whether the verdict would stand if both traces were whole. */
static bool is_certain(const struct differences *self)
{
	return calls_differ(self) ||
	       !(self->paths[UNCERTAIN_COUNT].count || self->allowed[0] || self->allowed[1]);
}

void differences_print(const struct differences *self, struct writer *writer, size_t limit)
{
	writer_format(writer,
		      "# %" PRIu64 " calls in A, %" PRIu64 " in B, %" PRIu64 " in both: %s\n",
		      self->calls[0], self->calls[1], self->common,
		      calls_differ(self) ? "the calls differ" :
		      is_certain(self)	 ? "the calls are the same" :
					   "no call is known to differ");
	for (int side = 0; side < SIDES; side++) {
		autofree char *losses = losses_describe(&self->totals[side]);

		if (losses_exist(&self->totals[side]))
			writer_format(writer, "# %c: %s\n", 'A' + side, losses);
	}
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++) {
		size_t count = self->paths[kind].count;

		if (count)
			writer_format(writer, "\n# %s\n# %10s %12s %12s  Path\n", kinds[kind].title,
				      kinds[kind].columns[0], kinds[kind].columns[1],
				      kinds[kind].columns[2]);
		for (size_t i = 0; i < count && i < limit; i++)
			print_row(writer, self->paths[kind].at[i], kind);
		differences_put_rest(writer, count, limit);
	}
}

static void put_json_row(struct writer *writer, const struct path_pair *path)
{
	autofree const struct path_pair **ancestry = pair_ancestry(path);

	for (size_t i = 0; i < path->node.depth; i++) {
		writer_puts(writer, i ? ",\"" : "{\"path\":[\"");
		json_put_text(writer, ancestry[i]->function->label);
		writer_format(writer, "%s\"", mark_of(ancestry[i]));
	}
	for (int side = 0; side < SIDES; side++)
		writer_format(writer,
			      "%s:{\"count\":%" PRIu64 ",\"calls_beneath\":%" PRIu64
			      ",\"total_ns\":%" PRIu64 "}",
			      side ? ",\"b\"" : "],\"a\"", path->calls[side],
			      path->calls_beneath[side], path->time[side]);
	writer_puts(writer, "}");
}

/* Row by row, so that the whole document is never in memory. */
void differences_print_json(const struct differences *self, struct writer *writer)
{
	writer_format(writer,
		      "{\"same\":%s,\"certain\":%s,\"calls_a\":%" PRIu64 ",\"calls_b\":%" PRIu64
		      ",\"calls_both\":%" PRIu64,
		      calls_differ(self) ? "false" : "true", is_certain(self) ? "true" : "false",
		      self->calls[0], self->calls[1], self->common);
	losses_put_json(writer, ",\n\"lost_a\":", &self->totals[0]);
	losses_put_json(writer, ",\n\"lost_b\":", &self->totals[1]);
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++) {
		writer_format(writer, ",\n\"%s\":[", kinds[kind].key);
		for (size_t i = 0; i < self->paths[kind].count; i++) {
			writer_puts(writer, i ? ",\n" : "\n");
			put_json_row(writer, self->paths[kind].at[i]);
		}
		writer_puts(writer, "]");
	}
	writer_puts(writer, "}\n");
}
