/* Drives the reconstructor and printer from hand-made events, and captures the text. */
#pragma once

#include "output/graph.h"
#include "stack/reconstructor.h"
#include "stack/root_gate.h"

struct script {
	/* The caller may set these before script_start(). */
	struct graph_style style;
	struct reconstructor_options options;
	uint64_t threshold;
	struct root_test root_test;
	struct root_limits root_limits; /* zeroes for no gate */

	/* Each event starts as a copy of this one; the depth follows the calls. */
	struct event next;
	struct code code;
	struct root_totals roots;
	struct totals totals;
	struct reconstructor *reconstructor;
	struct writer *writer;
	char *path;
};

/* The default columns, and one task on CPU 0. */
struct script script_defaults(void);
void script_start(struct script *script);

struct function *script_function(struct script *script, const char *name);
void script_put(struct script *script, enum event_kind kind, uint64_t time, const char *name);
void script_enter(struct script *script, uint64_t time, const char *name,
		  const struct call_site *site);
void script_exit(struct script *script, uint64_t time, const char *name);
void script_return(struct script *script, uint64_t time, const char *name, int64_t value);

/* Ends the trace, and checks the text after its header. */
void script_expect(struct script *script, const char *text);
