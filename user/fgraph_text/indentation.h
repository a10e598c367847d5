/* Learns from the first calls of a text how its indentation gives their depth. */
#pragma once

#include "fgraph_text/line.h"

struct indentation {
	int32_t margin; /* the `indent` of a root */
	int32_t width; /* of a level; 0 if the indentation means nothing */
	bool uneven; /* lines are indented, but not by whole levels */
};

struct indent_sample {
	int32_t indent;
	uint32_t tid;
	enum line_kind kind;
};

/* All zeroes at first. */
struct indent_survey {
	ARRAY(int32_t) indents;
	ARRAY(int32_t) steps; /* from an opener to its first callee */
	ARRAY(int32_t) returns; /* from a leaf to its caller's closer */
	size_t flat; /* first callees that are no further in than their opener */
	ARRAY(struct indent_sample) latest; /* by CPU */
};

/* Takes calls, and the banners and losses between them. */
void indent_survey_put(struct indent_survey *survey, const struct line *line);

/* Leaves it all zeroes. */
void indent_survey_deinit(struct indent_survey *survey);

/* `anchored` if a column marks where the indentation starts. */
struct indentation indent_survey_conclude(const struct indent_survey *survey, bool anchored);

/* Returns false if the line lies between two levels, or outside the margin. */
static inline bool indentation_depth(const struct indentation *self, const struct line *line,
				     size_t *depth)
{
	int32_t blanks = line->indent - self->margin;

	if (line->has_depth) {
		*depth = line->depth;
		return true;
	}
	if (!self->width || blanks < 0 || blanks % self->width)
		return false;
	*depth = blanks / self->width;
	return true;
}
