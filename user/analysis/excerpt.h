/* A bounded stretch of a trace's own calls, as trees. It outlasts the trace's `code`. */
#pragma once

#include "analysis/call_tree.h"

#define EXCERPT_FRAMES 100000

/* A frame, or a note among frames. Its strings are printable, and all but `name` may be NULL. */
struct call {
	char *name;
	char *arguments;
	char *retval;
	char *place;
	char *shown; /* " a=1 b=2" */
	struct moment at;
	struct cost cost;
	uint64_t number; /* as in a bookmark */
	uint64_t omitted; /* its children that lie outside the excerpt */
	struct call *parent, *first_child, *last_child, *next_sibling;
	uint32_t depth;
	enum frame_kind kind;
	enum gap gap;
	enum origin_mark origin;
	bool is_note;
	bool failed;
	bool unfolded; /* for the browser */
};

struct excerpt_frame {
	struct step opener;
	struct beneath beneath;
	struct call *call; /* NULL while it is not in the excerpt */
	uint64_t number;
	uint64_t omitted;
};

struct excerpt_stack {
	ARRAY(struct excerpt_frame) frames;
};

/* Set the first four, and zero the rest. Frames that are taken bring their callers along. */
struct excerpt {
	uint64_t first; /* the number of the first frame to take */
	const struct bookmark *only; /* take only frames in this one's root; may be NULL */
	const struct value_style *values;
	bool full_source_path;

	struct call top; /* its children are the roots */
	ARRAY(struct call *) calls;
	struct call *marked; /* the frame that `only` names */
	bool more; /* frames follow that there was no room for */
	bool complete; /* later steps would change nothing */

	uint64_t frames, taken, open;
	ARRAY(struct excerpt_stack) tracks;
};

void excerpt_put(struct excerpt *self, const struct step *step);
void excerpt_deinit(struct excerpt *self);

/* Walks the calls beneath `top`, parents first; beneath `call` only if `descend`. */
struct call *call_next(const struct call *top, struct call *call, bool descend);
