/* Picks the command. */

#include "cmd/commands.h"

static const struct subcommand *const commands[] = {
	&why_command,	 &trace_command,   &record_command, &profile_command, &latency_command,
	&report_command, &export_command,  &diff_command,   &verify_command,  &list_command,
	&doctor_command, &monitor_command, &ftrace_command,
};

static const struct subcommand *find_command(const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(commands[i]->name, name) == 0)
			return commands[i];
	}
	return NULL;
}

static void print_commands(FILE *out)
{
	fputs("\nCommands, each with a --help of its own:\n", out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
}

int main(int argc, char **argv)
{
	bool named = argc > 1 && argv[1][0] != '-';
	const struct subcommand *command = named ? find_command(argv[1]) : &trace_command;
	bool like_perf = command == &ftrace_command;
	int skipped = named;
	struct command_line line;

	if (argc == 2 && strcmp(argv[1], "--version") == 0)
		return puts("bpfgraph " BPFGRAPH_VERSION) < 0 ? STATUS_FAILURE : 0;
	if (!command) {
		notice("there is no command '%1$s'; see --help, or to trace a program: "
		       "bpfgraph -- %1$s",
		       argv[1]);
		return STATUS_FAILURE;
	}
	if (command->left_out)
		return command->run(NULL);
	if (like_perf && argc > 2) {
		const struct subcommand *inner = find_command(argv[2]);

		if (inner && (inner == &profile_command || inner == &latency_command))
			command = inner;
		skipped += inner == command || inner == &trace_command;
	}

	struct subcommand chosen = *command;

	chosen.like_perf = like_perf;

	int status =
		options_init(&line, &chosen, argc - skipped, argv + skipped) ? STATUS_FAILURE : 0;

	if (!status && line.help) {
		options_print_help(stdout, command);
		if (!named)
			print_commands(stdout);
	} else if (!status) {
		status = command->run(&line);
	}
	options_deinit(&line);
	return status;
}
