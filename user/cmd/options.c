/* Parses the command line, and prints --help, from the tables of options. */
#include "cmd/options.h"

#include <getopt.h>
#include <string.h>

#include "base/text.h"
#include "cmd/option_table.h"

/* getopt_long() gives an option's index plus this, clear of any letter. */
#define FIRST_LONG_OPTION 256
#define HELP_COLUMN 30

/* The options and headings of one command, its own first. Ends with an entry that has no help. */
struct option_list {
	struct option_spec *at;
	size_t count;
	size_t capacity;
	size_t own;
};

static const struct option_spec *find_letter(const struct option_list *list, int letter)
{
	array_each(spec, list) {
		if (spec->letter == letter)
			return spec;
	}
	return NULL;
}

static struct option_list list_options(const struct subcommand *command)
{
	struct option_list list = {};

	for (const struct option_spec *spec = command->own_options; spec && spec->help; spec++)
		*array_add(&list) = *spec;
	list.own = list.count;
	for (const struct option_spec *spec = option_table; spec->help; spec++) {
		struct option_spec shared = *spec;

		if (find_letter(&list, shared.letter))
			shared.letter = 0;
		if (!spec->name || (spec->group & (command->groups | OPTIONS_GENERAL)))
			*array_add(&list) = shared;
	}
	*array_add(&list) = (struct option_spec){};
	return list;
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

static int apply(struct options *options, void *values, const struct option_spec *spec,
		 const char *prefix, const char *text)
{
	int error = spec->parse((char *)values + spec->offset, text);

	if (values == options)
		*array_add(&options->given) = spec->offset;
	if (error && spec->expected)
		return fail(EINVAL, "bad value '%s' for %s%s: expected %s", text, prefix,
			    spec->name, spec->expected);
	return error;
}

static int apply_parts(struct options *options, void *values, const struct option_spec *whole,
		       const char *text)
{
	autofree char *copy = must_strdup(text);
	autofree char *prefix = must_format("--%s ", whole->name);
	int error = 0;

	for (char *rest = copy, *value; !error && (value = strsep(&rest, ", "));) {
		const char *name = strsep(&value, "=");
		const struct option_spec *part = nearest(whole->parts, name);

		if (!*name)
			continue;
		if (!part)
			return fail(EINVAL, "--%s has no '%s'; --help lists what it has",
				    whole->name, name);
		if (strcmp(part->name, name) != 0)
			return fail(EINVAL, "--%s has no '%s'; did you mean %s?", whole->name, name,
				    part->name);
		if (part->value && !value)
			return fail(EINVAL, "%s%s needs a value, as in %s=%s", prefix, name, name,
				    part->value);
		error = apply(options, values, part, prefix, value);
	}
	return error;
}

static int explain_unknown(const struct option_list *list, const char *command, const char *word)
{
	if (optopt >= FIRST_LONG_OPTION)
		return fail(EINVAL, "--%s takes no value",
			    list->at[optopt - FIRST_LONG_OPTION].name);
	if (optopt)
		return fail(EINVAL, "'%s' has no option -%c; see 'bpfgraph %s --help'", command,
			    optopt, command);

	autofree char *name = must_strndup(word + 2, strcspn(word + 2, "="));
	const struct option_spec *near = nearest(list->at, name);

	if (near)
		return fail(EINVAL, "'%s' has no option --%s; did you mean --%s?", command, name,
			    near->name);
	return fail(EINVAL, "'%s' has no option --%s; see 'bpfgraph %s --help'", command, name,
		    command);
}

/* `code` is what getopt_long() returned for `word`. */
static int take(struct options *options, const struct option_list *list, const char *command,
		int code, const char *word)
{
	if (code == '?')
		return explain_unknown(list, command, word);

	int key = code == ':' ? optopt : code;
	const struct option_spec *spec = key >= FIRST_LONG_OPTION ?
						 &list->at[key - FIRST_LONG_OPTION] :
						 find_letter(list, key);
	void *values = spec < list->at + list->own ? options->own : options;

	if (code == ':')
		return fail(EINVAL, "%s needs a value: %s", word, spec->expected ?: spec->value);
	return spec->parts ? apply_parts(options, values, spec, optarg) :
			     apply(options, values, spec, "--", spec->value ? optarg : NULL);
}

int options_init(struct options *options, const struct subcommand *command, int argc, char **argv)
{
	struct option_list list = list_options(command);
	autofree struct option *longs = must_alloc(list.count, sizeof(*longs));
	autofree char *letters = must_alloc(2 * list.count + 2, 1);
	char *letter = stpcpy(letters, command->runs_programs ? "+:" : ":");
	int error = 0, count = 0, code;

	*options = (struct options){ .own = must_alloc(command->own_size, 1) };
	array_each(spec, &list) {
		int value = !spec->value	  ? no_argument :
			    spec->value[0] == '[' ? optional_argument :
						    required_argument;

		if (spec->name)
			longs[count++] =
				(struct option){ spec->name, value, NULL,
						 FIRST_LONG_OPTION + (int)(spec - list.at) };
		if (spec->letter)
			*letter++ = spec->letter;
		if (spec->letter && spec->value)
			*letter++ = ':';
	}

	optind = 0;
	while (!error && (code = getopt_long(argc, argv, letters, longs, NULL)) != -1)
		error = take(options, &list, command->name, code, argv[optind - 1]);
	options->operands = optind < argc ? argv + optind : NULL;
	free(list.at);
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
	strings_deinit(&live->tasks.cgroups.paths);
	strings_deinit(&live->tasks.cgroups.containers);
	free(live->tasks.pids.at);
	free(live->tasks.tids.at);
	free(live->tasks.cpus);
	free(options->given.at);
	free(options->own);
}

bool option_is_given(const struct options *options, size_t offset)
{
	array_each(given, &options->given) {
		if (*given == offset)
			return true;
	}
	return false;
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
	struct option_list list = list_options(command);

	fprintf(out, "usage: bpfgraph %s\n\n%s.\n", command->usage, command->summary);
	for (const struct option_spec *spec = list.at; spec->help; spec++) {
		if (spec->name)
			print_option(out, spec);
		else if (spec[1].name)
			fprintf(out, "\n%s:\n", spec->help);
	}
	free(list.at);
}
