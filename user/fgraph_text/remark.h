/* Reads the lines that are no record: headers, rules and reports of missing events. */
#pragma once

#include "fgraph_text/line.h"

/* `text` starts at the first word. Returns false if the line is none that we know. */
bool parse_remark(char *text, struct line *line);
