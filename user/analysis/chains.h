/* The call chains of one entry of a report, worked out only as far as they are shown. */
#pragma once

#include "analysis/entries.h"

enum chain_mode { CHAINS_GRAPH, CHAINS_FRACTAL, CHAINS_FLAT, CHAINS_FOLDED, CHAINS_NONE };
enum chain_value { VALUE_PERCENT, VALUE_PERIOD, VALUE_COUNT };

extern const char *const chain_mode_names[CHAINS_NONE + 1];

/* Whether chains are shown merged as a tree, rather than one by one. */
static inline bool chains_form_tree(enum chain_mode mode)
{
	return mode == CHAINS_GRAPH || mode == CHAINS_FRACTAL;
}

struct chain_style {
	enum chain_mode mode;
	enum chain_value value;
	bool callee_first; /* chains lead to an entry's callers, not to what it calls */
	uint32_t max_stack; /* further frames become one link, "..."; 0 for no limit */
	double threshold; /* in percent: of the parent in CHAINS_FRACTAL, or else of the trace */
};

/* What one path of the call tree adds to a link. */
struct share {
	const struct path *path;
	uint64_t weight;
	uint64_t calls;
};

/* One frame of all the chains that begin alike. */
struct link {
	const struct label *label; /* NULL at the top of an entry that is a group */
	struct link *parent;
	uint64_t weight; /* `own` plus the children's weights */
	uint64_t calls;
	uint32_t depth;
	bool unfolded; /* for the browser */

	/* Set by chains_branch(). */
	bool branched;
	uint64_t own; /* of the chain that ends here */
	uint64_t own_calls;
	ARRAY(struct link) children; /* heaviest first */

	ARRAY(struct share) shares;
};

/* Must stay where it is, since links point to `top`. Its weight is the entry's total. */
struct chains {
	const struct call_tree *tree;
	const struct chain_style *style;
	struct link top;
};

struct links {
	ARRAY(struct link *);
};

void chains_init(struct chains *self, struct entries *entries, const struct entry *entry,
		 const struct chain_style *style);
void chains_deinit(struct chains *self);

/* Works out a link's children, and returns how many of them reach the threshold. */
size_t chains_branch(const struct chains *self, struct link *link);

/* Whether the entry can have a chain that reaches the threshold. This unpacks nothing. */
bool chains_may_show(const struct call_tree *tree, const struct entry *entry,
		     const struct chain_style *style);

bool chains_shows(const struct chains *self, const struct link *link);

/* The next sibling, if it reaches the threshold; otherwise NULL. */
struct link *chains_sibling(const struct chains *self, struct link *link);

/* Walks the shown links beneath `top`, parents first; beneath `link` only if `descend`. */
struct link *chains_next(const struct chains *self, const struct link *top, struct link *link,
			 bool descend);

/* Replaces `ends` with the last links of the chains that reach the threshold, heaviest first. */
void chains_list_ends(struct chains *self, struct links *ends);

/* Replaces `frames` with the links of the chain that ends at `end`, from its start. */
void chain_list_frames(struct link *end, struct links *frames);

/* The figure of a link in a tree or, in the flat and folded modes, of the chain that ends there. */
#define CHAIN_VALUE_SIZE 24
char *chains_format_value(const struct chains *self, const struct link *link,
			  char text[CHAIN_VALUE_SIZE]);
