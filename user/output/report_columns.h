/* The columns of a report's entries, as text and in the browser. */
#pragma once

#include "analysis/chains.h"

struct report_style {
	struct chain_style chains;
	struct tree_keys keys;
	bool by_function;
	bool by_self; /* the order of entries */
	double percent_limit; /* lighter entries are left out */
};

bool report_shows(const struct call_tree *tree, const struct report_style *style,
		  const struct entry *entry);

/* Both lines are printable and begin with a blank. The caller frees them. */
char *report_format_titles(const struct call_tree *tree, const struct report_style *style);
char *report_format_entry(const struct call_tree *tree, const struct report_style *style,
			  const struct entry *entry);

/* "1.234 ms in 12 calls; left out: ...". The caller frees it. */
char *report_format_summary(const struct call_tree *tree);

/* "1.234 ms", in the unit that suits it, or "12 calls" if the tree counts those. */
#define WEIGHT_TEXT_SIZE 32
char *format_weight(char text[WEIGHT_TEXT_SIZE], uint64_t weight, bool calls);

/* "0.5" or "0.5%", up to 100. Returns false, and leaves `percent` alone, on bad text. */
bool parse_percent(const char *text, double *percent);

/* Adds a printable name to a folded stack. A semicolon in it becomes a colon. */
void folded_put_frame(struct writer *writer, const char *name, bool first);
