/* Reads a command's input a second time, for the browser. */
#pragma once

#include "pipeline/request.h"
#include "tui/browser.h"

struct input_rereader {
	struct rereader rereader;
	struct request request; /* for every reading, the first too */
	off_t start; /* of the trace in standard input */
};

/*
 * Call before the first reading. Input that can be read only once, such as a pipe, is copied to a
 * temporary file, which becomes standard input. Logs.
 */
int input_rereader_init(struct input_rereader *self, const struct request *request);
