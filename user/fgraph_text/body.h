/* Reads what follows the columns of a line. */
#pragma once

#include "fgraph_text/line.h"

/* Returns false if it is no opener, leaf, closer or comment. */
bool parse_body(char *body, struct line *line);
