/* Refuses an option that the rest of a command line would leave without effect. */
#pragma once

#include "cli/command_line.h"

/* `view` is the request's or, once a file has added to that, the pipeline's. Logs. */
int options_check_rules(const struct command_line *line, const struct view *view);

/* What the options of a group are for, as in "--stack, which ...". */
const char *option_group_purpose(unsigned int group);

/* The last value given to an option or a part: "" for a flag, NULL if it is absent or off. */
const char *option_value(const struct command_line *line, const char *name);
