/* Takes apart one line of function_graph text, from the kernel or from trace-cmd. */
#pragma once

#include "fgraph_text/line.h"

/* Cuts up `text`, which ends in a NUL and has been through line_clean(). */
void line_parse(char *text, struct line *line);
