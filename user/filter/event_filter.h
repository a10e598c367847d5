/* Applies the filters to the events of a saved trace, as the BPF programs do to a live one. */
#pragma once

#include "filter/filters.h"
#include "model/event.h"

/* Whether the filters would let everything pass. */
bool event_filter_is_needless(const struct function_filters *functions, const struct scope *scope);

/* `short_comms` says that task names are cut as in function_graph text. */
struct event_sink *event_filter_create(const struct function_filters *functions,
				       const struct scope *scope, bool short_comms,
				       struct event_sink *out);
/* After the last event: fails unless each --container named exactly one of those seen. Logs. */
int event_filter_check_containers(struct event_sink *filter);
void event_filter_destroy(struct event_sink *filter);
