/* Picks the command. */
#include <string.h>

#include "cmd/commands.h"

static const struct subcommand commands[] = {
	{ "trace", "[trace] [OPTION]... [-- COMMAND...]",
	  "Print the kernel's call graph as function_graph text", FOR_TRACE, true, run_trace },
	{ "ftrace", "ftrace [trace] [OPTION]... [-- COMMAND...]",
	  "The same, with the defaults of perf ftrace", FOR_TRACE, true, run_ftrace },
	{ "list", "list [OPTION]... [GLOB]...", "Show what can be traced, and why the rest cannot",
	  FOR_LIST, false, run_list },
	{ "doctor", "doctor [OPTION]...",
	  "Check what this machine offers, and say how to fill each gap", FOR_DOCTOR, false,
	  run_doctor },
};

static const struct subcommand *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i].name, name) == 0)
			return &commands[i];
	}
	return NULL;
}

static void print_commands(FILE *out)
{
	fputs("\nCommands, each with a --help of its own:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i].name, commands[i].summary);
}

int main(int argc, char **argv)
{
	const struct subcommand *command = &commands[0];
	bool named = argc > 1 && argv[1][0] != '-';
	int skipped = named;
	struct options options;

	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("bpfgraph " BPFGRAPH_VERSION) < 0 ? STATUS_FAILURE : 0;
	if (named)
		command = find_command(argv[1]);
	if (!command) {
		notice("there is no command '%s'; see --help, or to trace a program: bpfgraph -- "
		       "%s",
		       argv[1], argv[1]);
		return STATUS_FAILURE;
	}
	if (command->run == run_ftrace && argc > 2 && strcmp(argv[2], "trace") == 0)
		skipped++;

	int status = options_init(&options, command, argc - skipped, argv + skipped) ?
			     STATUS_FAILURE :
			     0;

	if (!status && options.help) {
		options_print_help(stdout, command);
		if (!named)
			print_commands(stdout);
	} else if (!status) {
		status = command->run(&options);
	}
	options_deinit(&options);
	return status;
}
