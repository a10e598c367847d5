/* Parses the command line, and prints --help, from the tables of options. */
#pragma once

#include "cli/option_rules.h"
#include "cli/option_table.h"

/* `argv[0]` is the command's name. Logs. */
int options_init(struct command_line *line, const struct subcommand *command, int argc,
		 char **argv);
void options_deinit(struct command_line *line);

void options_print_help(FILE *out, const struct subcommand *command);
