/* Reads a command's input a second time, for the browser. */
#pragma once

#include "cmd/options.h"
#include "tui/browser.h"

struct input_rereader {
	struct rereader rereader;
	struct options options; /* as they were before a reading added those of the file */
};

/*
 * Call before the first reading. Input that can be read only once, such as a pipe, is copied to a
 * temporary file, which becomes standard input. Logs.
 */
int input_rereader_init(struct input_rereader *self, struct options *options);
