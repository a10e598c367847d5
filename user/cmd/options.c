/* Parses the command line, and prints --help, from the table of options. */
#include "cmd/options.h"

#include <getopt.h>
#include <string.h>

#include "base/text.h"
#include "cmd/option_table.h"

/* getopt_long() gives an option's index in the table plus this, clear of any letter. */
#define FIRST_LONG_OPTION 256
#define HELP_COLUMN 30

static bool is_taken(const struct option_spec *spec, const struct subcommand *command)
{
	return spec->name && (spec->commands & command->options);
}

static const struct option_spec *nearest(const struct option_spec *specs, const char *name)
{
	const struct option_spec *best = NULL;
	unsigned int least = 3;

	for (; specs->help; specs++) {
		unsigned int distance =
			specs->name ? text_distance(name, specs->name, least) : least;

		if (distance < least) {
			best = specs;
			least = distance;
		}
	}
	return best;
}

static int apply(struct options *options, const struct option_spec *spec, const char *prefix,
		 const char *text)
{
	int error = spec->parse((char *)options + spec->offset, text);

	if (error && spec->expected)
		return fail(EINVAL, "bad value '%s' for %s%s: expected %s", text, prefix,
			    spec->name, spec->expected);
	return error;
}

static int apply_parts(struct options *options, const struct option_spec *whole, const char *text)
{
	autofree char *copy = must_strdup(text);
	autofree char *prefix = must_format("--%s ", whole->name);
	int error = 0;

	for (char *rest = copy, *value; !error && (value = strsep(&rest, ", "));) {
		const char *name = strsep(&value, "=");
		const struct option_spec *part = nearest(whole->parts, name);

		if (!*name)
			continue;
		if (!part || strcmp(part->name, name) != 0)
			return fail(EINVAL, "--%s has no '%s'; %s%s%s", whole->name, name,
				    part ? "did you mean " : "--help lists what it has",
				    part ? part->name : "", part ? "?" : "");
		if (part->value && !value)
			return fail(EINVAL, "%s%s needs a value, as in %s=%s", prefix, name, name,
				    part->value);
		error = apply(options, part, prefix, value);
	}
	return error;
}

static int explain_unknown(const struct subcommand *command, const char *word)
{
	if (optopt && optopt < FIRST_LONG_OPTION)
		return fail(EINVAL, "'%s' has no option -%c; see 'bpfgraph %s --help'",
			    command->name, optopt, command->name);
	if (optopt)
		return fail(EINVAL, "--%s takes no value",
			    option_table[optopt - FIRST_LONG_OPTION].name);

	autofree char *name = must_strndup(word + 2, strcspn(word + 2, "="));
	const struct option_spec *near = nearest(option_table, name);

	if (near && is_taken(near, command))
		return fail(EINVAL, "'%s' has no option --%s; did you mean --%s?", command->name,
			    name, near->name);
	return fail(EINVAL, "'%s' has no option --%s; see 'bpfgraph %s --help'", command->name,
		    name, command->name);
}

static const struct option_spec *spec_of(int code, const struct subcommand *command)
{
	const struct option_spec *spec = option_table;

	if (code >= FIRST_LONG_OPTION)
		return spec + (code - FIRST_LONG_OPTION);
	while (spec->letter != code || !is_taken(spec, command))
		spec++;
	return spec;
}

int options_init(struct options *options, const struct subcommand *command, int argc, char **argv)
{
	ARRAY(struct option) longs = {};
	ARRAY(char) letters = {};
	int error = 0, code;

	*options = (struct options){};
	if (command->runs_programs)
		*array_add(&letters) = '+';
	*array_add(&letters) = ':';
	for (const struct option_spec *spec = option_table; spec->help; spec++) {
		int value = !spec->value	  ? no_argument :
			    spec->value[0] == '[' ? optional_argument :
						    required_argument;

		if (!is_taken(spec, command))
			continue;
		*array_add(&longs) =
			(struct option){ spec->name, value, NULL,
					 FIRST_LONG_OPTION + (int)(spec - option_table) };
		if (spec->letter)
			*array_add(&letters) = spec->letter;
		if (spec->letter && spec->value)
			*array_add(&letters) = ':';
	}
	*array_add(&longs) = (struct option){};
	*array_add(&letters) = '\0';

	optind = 0;
	while (!error && (code = getopt_long(argc, argv, letters.at, longs.at, NULL)) != -1) {
		const struct option_spec *spec =
			code == '?' ? NULL : spec_of(code == ':' ? optopt : code, command);

		if (!spec)
			error = explain_unknown(command, argv[optind - 1]);
		else if (code == ':')
			error = fail(EINVAL, "%s needs a value: %s", argv[optind - 1],
				     spec->expected ?: spec->value);
		else
			error = spec->parts ?
					apply_parts(options, spec, optarg) :
					apply(options, spec, "--", spec->value ? optarg : NULL);
	}
	options->operands = optind < argc ? argv + optind : NULL;
	free(longs.at);
	free(letters.at);
	return error;
}

void options_deinit(struct options *options)
{
	struct live_options *live = &options->live;

	patterns_deinit(&live->functions.roots);
	patterns_deinit(&live->functions.traced);
	patterns_deinit(&live->functions.never);
	patterns_deinit(&live->functions.hidden);
	strings_deinit(&live->tasks.comms);
	free(live->tasks.pids.at);
	free(live->tasks.tids.at);
	free(live->tasks.cpus);
}

static void print_option(FILE *out, const struct option_spec *spec)
{
	const char *value = spec->value ?: "";
	int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s%s%s", spec->name, *value && *value != '[' ? " " : "", value);
	fprintf(out, "%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", spec->help);
	for (const struct option_spec *part = spec->parts; part && part->help; part++) {
		width = fprintf(out, "          %s%s%s", part->name, part->value ? "=" : "",
				part->value ?: "");
		fprintf(out, "%*s   %s\n", HELP_COLUMN - width, "", part->help);
	}
}

void options_print_help(FILE *out, const struct subcommand *command)
{
	const char *heading = NULL;

	fprintf(out, "usage: bpfgraph %s\n\n%s.\n", command->usage, command->summary);
	for (const struct option_spec *spec = option_table; spec->help; spec++) {
		if (!spec->name)
			heading = spec->help;
		if (!is_taken(spec, command))
			continue;
		if (heading)
			fprintf(out, "\n%s:\n", heading);
		heading = NULL;
		print_option(out, spec);
	}
}
