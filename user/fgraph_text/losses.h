/* Turns what text says of missing events into losses, so that none counts twice. */
#pragma once

#include "fgraph_text/line.h"

/* All zeroes at first. */
struct text_losses {
	uint64_t counted; /* events that have been sent as lost */
	uint64_t total; /* the sum of the REPORT_TOTAL lines */
	bool any; /* a loss has been sent */
	struct map overruns; /* by task: its latest count */
};

void text_losses_deinit(struct text_losses *losses);

/* Takes a LINE_LOST. `task` tells apart whose record came before it. */
void text_losses_put(struct text_losses *losses, const struct line *line, uint64_t task,
		     uint64_t time, struct event_sink *out);

/* Sends what the totals have beyond the losses that the trace showed in their places. */
void text_losses_finish(struct text_losses *losses, uint64_t time, struct event_sink *out);
