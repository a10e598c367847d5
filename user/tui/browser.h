/* The terminal browser of a report. */
#pragma once

#include "output/report_columns.h"

/* The browser keeps no calls, and reads the trace again when it needs some. */
struct rereader {
	struct value_style style; /* for the values that it sends; read() sets it */
	/*
	 * Sends the same frames as the first reading, until `*stop` is set; with source lines and,
	 * if `values`, arguments and return values. Takes over `sink`. Prints nothing.
	 */
	int (*read)(struct rereader *rereader, struct step_sink *sink, bool values, int *stop);
};

/* Checks, before a long reading, that the browser could start. Logs. */
int browser_check(void);

/* Runs until the user quits. Logs. */
int browser_run(const struct call_tree *tree, const struct report_style *style,
		struct rereader *rereader);
