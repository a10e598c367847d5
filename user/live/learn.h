/* Notes which functions run, so that a second attach can leave out the rest. */
#pragma once

#include "collect/names.h"

struct learner {
	struct event_sink sink;
	ARRAY(bool) ran; /* by function id */
	uint64_t lost;
};

void learner_init(struct learner *learner);
void learner_deinit(struct learner *learner);

/* Takes all that did not run out of `selection`. Writes the rest to `list`, if not NULL. Logs. */
int learner_apply(struct learner *learner, struct live_names *names, struct selection *selection,
		  const char *list);
