/* Parses an expression. What its names mean depends on the function, and is left to check.h. */
#pragma once

#include "filter/pattern.h"
#include "model/terms.h"

#define LONGEST_EXPRESSION 1024

enum syntax_kind {
	SYNTAX_NUMBER,
	SYNTAX_STRING,
	SYNTAX_IPV6,
	SYNTAX_NAME,
	/* These have a `left`. */
	SYNTAX_MEMBER,
	SYNTAX_DEREFERENCE,
	SYNTAX_CAST,
	SYNTAX_NOT,
	SYNTAX_NEGATE,
	SYNTAX_COMPLEMENT,
	/* These have a `right` too. */
	SYNTAX_INDEX,
	SYNTAX_SHIFT,
	SYNTAX_AND,
	SYNTAX_OR,
	SYNTAX_COMPARE, /* `number` has the ORDER_ bits for which it holds */
	SYNTAX_MATCH, /* `number` is 1 if it is negated */
	SYNTAX_BOTH,
	SYNTAX_EITHER,
};

struct syntax {
	enum syntax_kind kind;
	const struct syntax *left, *right;
	uint64_t number;
	char *text; /* a name, member or type; a string without its escapes; or an address's bytes
		     */
	char *key; /* all of it, without blanks and spare parentheses */
	uint16_t start, end; /* in the expression's text */
	uint16_t mark; /* where an error points */
};

struct expression {
	const char *option;
	char *text;
	struct patterns functions; /* from a "GLOB:" before it; none means the roots */
	const struct syntax *root;
	bool optional; /* it is ours, and nothing is said if it fits no function */
	bool mentions_exit; /* ret or duration */
	ARRAY(struct syntax *) nodes;
};

/* `option` names it in messages. Without `takes_functions`, it can have no "GLOB:". Logs. */
int expression_create(struct expression **expression, const char *option, const char *text,
		      bool takes_functions);
void expression_destroy(struct expression *expression);

struct expression_list {
	ARRAY(struct expression *);
};

/* All that a command line asks for. */
struct expressions {
	struct expression_list where; /* all must hold */
	struct expression_list shown;
	struct expression *by; /* may be NULL */
	bool by_container;
};

void expressions_deinit(struct expressions *expressions);

static inline bool expressions_exist(const struct expressions *expressions)
{
	return expressions->where.count || expressions->shown.count || expressions->by;
}

bool expressions_mention_exit(const struct expression_list *list);

/* Whether only a call's exit can tell whether it is kept, or where it counts. */
static inline bool expressions_need_exit(const struct expressions *expressions)
{
	return expressions_mention_exit(&expressions->where) ||
	       (expressions->by && expressions->by->mentions_exit);
}
