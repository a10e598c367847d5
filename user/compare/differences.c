/* Finds what differs between the two sides of a tree of paths, and prints it. */
#include "compare/differences.h"

#include <inttypes.h>
#include <json-c/json.h>
#include <sys/param.h>

static uint64_t distance(const uint64_t pair[SIDES])
{
	return MAX(pair[0], pair[1]) - MIN(pair[0], pair[1]);
}

static uint64_t size_of(const struct path *path, enum difference_kind kind)
{
	if (kind <= ONLY_IN_B)
		return path->calls[kind] + path->calls_beneath[kind];
	return distance(kind == CHANGED_COUNT ? path->calls : path->time);
}

static int largest_first(const void *left, const void *right, void *kind)
{
	const struct path *a = *(const struct path *const *)left,
			  *b = *(const struct path *const *)right;
	uint64_t a_size = size_of(a, *(int *)kind), b_size = size_of(b, *(int *)kind);

	return a_size != b_size ? (a_size > b_size ? -1 : 1) :
				  strcmp(a->function->name, b->function->name);
}

/* Whether `path` is a call that only `side` has, and all beneath it too. */
static bool is_only_in(const struct path *path, int side)
{
	return path->calls[side] && !path->calls[!side] && !path->calls_beneath[!side];
}

static void classify(struct differences *self, const struct path *path)
{
	for (int side = 0; side < SIDES; side++) {
		if (is_only_in(path, side)) {
			if (!is_only_in(path->parent, side))
				*array_add(&self->paths[side]) = path;
			return;
		}
	}
	if (distance(path->calls))
		*array_add(&self->paths[CHANGED_COUNT]) = path;
	if (path->timed[0] && path->timed[1] && distance(path->time))
		*array_add(&self->paths[CHANGED_TIME]) = path;
}

void differences_find(struct differences *self, struct paths *paths)
{
	*self = (struct differences){};
	for (size_t i = paths->all.count; i--;) {
		const struct path *path = paths->all.at[i];

		self->common += MIN(path->calls[0], path->calls[1]);
		for (int side = 0; side < SIDES; side++) {
			self->calls[side] += path->calls[side];
			path->parent->calls_beneath[side] +=
				path->calls[side] + path->calls_beneath[side];
		}
	}
	array_each(path, &paths->all)
		classify(self, *path);
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++) {
		if (self->paths[kind].count)
			qsort_r(self->paths[kind].at, self->paths[kind].count, sizeof(void *),
				largest_first, &kind);
	}
}

void differences_deinit(struct differences *self)
{
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++)
		free(self->paths[kind].at);
}

static const char *mark_of(const struct path *path)
{
	return path->frame == FRAME_CALL ? "" : " (inline)";
}

void differences_put_path(struct writer *writer, const struct path *path)
{
	autofree const struct path **ancestry = NULL;
	size_t count = path_ancestry(path, &ancestry);

	for (size_t i = 0; i < count; i++)
		writer_format(writer, "%s%s%s", i ? " > " : "", ancestry[i]->function->label,
			      mark_of(ancestry[i]));
}

static void print_row(struct writer *writer, const struct path *path, enum difference_kind kind)
{
	double a = (double)path->time[0] / NS_PER_US, b = (double)path->time[1] / NS_PER_US;

	if (kind <= ONLY_IN_B)
		writer_format(writer, "%12" PRIu64 " %12" PRIu64 " %12.3f", path->calls[kind],
			      path->calls_beneath[kind], kind == ONLY_IN_A ? a : b);
	else if (kind == CHANGED_COUNT)
		writer_format(writer, "%12" PRIu64 " %12" PRIu64 " %+12" PRId64, path->calls[0],
			      path->calls[1], (int64_t)(path->calls[1] - path->calls[0]));
	else
		writer_format(writer, "%12.3f %12.3f %+12.3f", a, b, b - a);
	writer_puts(writer, "  ");
	differences_put_path(writer, path);
	writer_puts(writer, "\n");
}

void differences_print(const struct differences *self, struct writer *writer, size_t limit)
{
	static const char *const titles[DIFFERENCE_KINDS][4] = {
		{ "Only in A", "Calls", "Beneath", "Total (us)" },
		{ "Only in B", "Calls", "Beneath", "Total (us)" },
		{ "Changed counts", "A", "B", "Change" },
		{ "Changed time", "A (us)", "B (us)", "Change (us)" },
	};

	writer_format(writer,
		      "# %" PRIu64 " calls in A, %" PRIu64 " in B, %" PRIu64 " in both: %s\n",
		      self->calls[0], self->calls[1], self->common,
		      calls_differ(self) ? "the calls differ" : "the calls are the same");
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++) {
		size_t count = self->paths[kind].count, shown = limit ? MIN(limit, count) : count;

		if (count)
			writer_format(writer, "\n# %s\n# %10s %12s %12s  Path\n", titles[kind][0],
				      titles[kind][1], titles[kind][2], titles[kind][3]);
		for (size_t i = 0; i < shown; i++)
			print_row(writer, self->paths[kind].at[i], kind);
		if (shown < count)
			writer_format(writer, "# and %zu more; --limit 0 shows all\n",
				      count - shown);
	}
}

static void put_json_row(struct writer *writer, const struct path *path)
{
	autofree const struct path **ancestry = NULL;
	size_t count = path_ancestry(path, &ancestry);
	json_object *row = json_object_new_object(), *names = json_object_new_array();

	for (size_t i = 0; i < count; i++) {
		autofree char *name =
			must_format("%s%s", ancestry[i]->function->label, mark_of(ancestry[i]));

		json_object_array_add(names, json_object_new_string(name));
	}
	json_object_object_add(row, "path", names);
	for (int side = 0; side < SIDES; side++) {
		json_object *figures = json_object_new_object();

		json_object_object_add(figures, "count", json_object_new_uint64(path->calls[side]));
		json_object_object_add(figures, "calls_beneath",
				       json_object_new_uint64(path->calls_beneath[side]));
		json_object_object_add(figures, "total_ns",
				       json_object_new_uint64(path->time[side]));
		json_object_object_add(row, side ? "b" : "a", figures);
	}
	writer_puts(writer, json_object_to_json_string_ext(row, JSON_C_TO_STRING_PLAIN));
	json_object_put(row);
}

/* Row by row, so that the whole document is never in memory. */
void differences_print_json(const struct differences *self, struct writer *writer)
{
	static const char *const keys[DIFFERENCE_KINDS] = { "only_a", "only_b", "changed_count",
							    "changed_time" };

	writer_format(writer,
		      "{\"same\":%s,\"calls_a\":%" PRIu64 ",\"calls_b\":%" PRIu64
		      ",\"calls_both\":%" PRIu64,
		      calls_differ(self) ? "false" : "true", self->calls[0], self->calls[1],
		      self->common);
	for (int kind = 0; kind < DIFFERENCE_KINDS; kind++) {
		writer_format(writer, ",\n\"%s\":[", keys[kind]);
		for (size_t i = 0; i < self->paths[kind].count; i++) {
			writer_puts(writer, i ? ",\n" : "\n");
			put_json_row(writer, self->paths[kind].at[i]);
		}
		writer_puts(writer, "]");
	}
	writer_puts(writer, "}\n");
}
