/* What `why` says of a run's failures. It is all text, and so outlasts the trace. */
#pragma once

#include "base/alloc.h"
#include "base/writer.h"

/* Without DWARF, `file` is NULL and `function` may end in an offset. */
struct code_line {
	char *function;
	char *file;
	uint32_t line;
};

struct path_level {
	char *name;
	char *arguments; /* NULL in an inline frame */
	char *called; /* "file:line", or NULL */
};

struct cause {
	char *call; /* its manual's name */
	char *task;
	int error;
	uint64_t count;
	bool on_purpose;
	bool in_reply; /* to a netlink request */
	ARRAY(struct path_level) path; /* the first has the call's own arguments */
	ARRAY(struct code_line) lines; /* the candidates; one at least */
	enum { AT_TEST, IN_FUNCTION, AT_OR_BENEATH } precision;
	bool certain;
	struct strings remarks;
};

/* All zeroes is an empty one. */
struct answer {
	char *command; /* NULL if there was none */
	int status; /* its exit status, or -1 */
	ARRAY(struct cause) causes; /* the likeliest first */
	uint64_t others; /* failures that are in none of those */
	bool may_ask_again;
	bool lost_calls;
	char *source_folder; /* where the kernel's source may be; or NULL */
};

void answer_deinit(struct answer *answer);

void answer_print(struct writer *writer, const struct answer *answer);
void answer_print_json(struct writer *writer, const struct answer *answer);
