/* Parses the command line, and prints --help, from the tables of options. */
#include "cli/options.h"

#include <getopt.h>

#include "base/text.h"

/* getopt_long() gives an option's index plus one of these, clear of any letter. */
#define FIRST_LONG_OPTION 256
#define FIRST_NEGATION 1024
#define HELP_COLUMN 30

/* The options and headings of one command, its own first. Ends with an entry that has no help. */
struct option_list {
	ARRAY(struct option_spec);
};

/* An option as it stands on the command line. */
struct word {
	const struct option_spec *spec;
	const char *value;
	bool by_letter;
	bool negated; /* by --no- before its name */
};

struct words {
	ARRAY(struct word);
};

/* A command's own options, and their parts, have no group. */
static bool takes(const struct subcommand *command, const struct option_spec *spec)
{
	return !spec->group || (spec->group & (command->groups | OPTIONS_GENERAL));
}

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
	for (const struct option_spec *spec = option_table; spec->help; spec++) {
		struct option_spec shared = *spec;

		if (find_letter(&list, shared.letter))
			shared.letter = 0;
		if (takes(command, spec))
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

/* Takes over `spelling`. */
static void note_given(struct command_line *line, const struct option_spec *spec, char *spelling,
		       const char *value)
{
	struct given_option *given = array_add(&line->given);

	*given = (struct given_option){
		.name = spec->name,
		.spelling = spelling,
		.value = value ? must_strdup(value) : NULL,
		.group = spec->group & ~OPTIONS_PERF,

		.excused = line->command->like_perf && (spec->group & OPTIONS_PERF),
	};

	size_t in_view = spec->offset - offsetof(struct command_line, request.view);

	if (spec->group && in_view < sizeof(struct view))
		((char *)&line->request.given)[in_view] = true;
}

/* Takes over `spelling`. `text` is NULL if there is no value. */
static int apply(struct command_line *line, const struct option_spec *spec, char *spelling,
		 const char *text)
{
	void *field = (char *)(spec->group ? (void *)line : line->own) + spec->offset;
	int error = option_parse(spec, field, text);
	bool off = spec->parse == option_flag && !*(bool *)field;

	note_given(line, spec, spelling, off ? NULL : text ?: "");
	if (error && spec->expected)
		return fail(EINVAL, "bad value '%s' for %s: expected %s", text, spelling,
			    spec->expected);
	return error;
}

static int refuse_group(const struct subcommand *command, const struct option_spec *spec,
			const char *spelling)
{
	return fail(EINVAL, "'%s' has no option %s, which %s; see 'bpfgraph %s --help'",
		    command->name, spelling, option_group_purpose(spec->group), command->name);
}

static int apply_part(struct command_line *line, const struct option_spec *whole, const char *name,
		      const char *value)
{
	const struct subcommand *command = line->command;
	const struct option_spec *part = nearest(whole->parts, name);
	autofree char *spelling = must_format("--%s %s", whole->name, name);

	if (!part)
		return fail(EINVAL, "--%s has no '%s'; --help lists what it has", whole->name,
			    name);
	if (strcmp(part->name, name) != 0)
		return fail(EINVAL, "--%s has no '%s'; did you mean %s?", whole->name, name,
			    part->name);

	bool as_perf = command->like_perf && (part->group & OPTIONS_PERF);

	if (!takes(command, part))
		return as_perf ? 0 : refuse_group(command, part, spelling);
	/* perf takes a part without a value as 1. */
	if (part->value && !value && !as_perf)
		return fail(EINVAL, "%s needs a value, as in %s=%s", spelling, name, part->value);
	return apply(line, part, must_strdup(spelling), value ?: part->value ? "1" : NULL);
}

static int apply_word(struct command_line *line, const struct word *word)
{
	const struct option_spec *spec = word->spec;

	if (spec->parts) {
		autofree char *copy = word->negated ? NULL : must_strdup(word->value);
		int error = 0;

		for (char *rest = copy, *value; !error && (value = strsep(&rest, ", "));) {
			const char *name = strsep(&value, "=");

			error = *name ? apply_part(line, spec, name, value) : 0;
		}
		return error;
	}

	char *spelling = word->by_letter ? must_format("-%c", spec->letter) :
					   must_format("--%s", spec->name);

	if (!word->negated)
		return apply(line, spec, spelling, word->value);
	/* So that a recording does not bring it back. */
	note_given(line, spec, spelling, NULL);
	return 0;
}

/* As in perf, --no-NAME undoes each --NAME before it. */
static void add_word(struct words *words, struct word word)
{
	if (word.negated) {
		size_t kept = 0;

		array_each(earlier, words) {
			if (earlier->spec != word.spec)
				words->at[kept++] = *earlier;
		}
		words->count = kept;
	}
	*array_add(words) = word;
}

static int explain_unknown(const struct option_list *list, const struct subcommand *command,
			   const char *word)
{
	if (optopt >= FIRST_LONG_OPTION)
		return fail(EINVAL, "%.*s takes no value", (int)strcspn(word, "="), word);

	autofree char *spelling =
		optopt ? must_format("-%c", optopt) : must_strndup(word, strcspn(word, "="));

	for (const struct option_spec *spec = option_table; spec->help; spec++) {
		if (spec->name &&
		    (optopt ? spec->letter == optopt : strcmp(spec->name, spelling + 2) == 0))
			return refuse_group(command, spec, spelling);
	}

	const struct option_spec *near = optopt ? NULL : nearest(list->at, spelling + 2);

	if (near)
		return fail(EINVAL, "'%s' has no option %s; did you mean --%s?", command->name,
			    spelling, near->name);
	return fail(EINVAL, "'%s' has no option %s; see 'bpfgraph %s --help'", command->name,
		    spelling, command->name);
}

/* `code` is what getopt_long() returned for `text`. */
static int take(struct words *words, const struct option_list *list,
		const struct subcommand *command, int code, const char *text)
{
	if (code == '?')
		return explain_unknown(list, command, text);

	int key = code == ':' ? optopt : code;
	struct word word = { .by_letter = key < FIRST_LONG_OPTION,
			     .negated = key >= FIRST_NEGATION };

	word.spec = word.by_letter ?
			    find_letter(list, key) :
			    &list->at[key - (word.negated ? FIRST_NEGATION : FIRST_LONG_OPTION)];
	if (code == ':')
		return fail(EINVAL, "%s needs a value: %s", text,
			    word.spec->expected ?: word.spec->value);
	word.value = word.spec->value ? optarg : NULL;
	add_word(words, word);
	return 0;
}

static bool has_name(const struct option_list *list, const char *name)
{
	array_each(spec, list) {
		if (spec->name && strcmp(spec->name, name) == 0)
			return true;
	}
	return false;
}

/* Leaves `optind` at the first operand. */
static int read_words(struct words *words, const struct option_list *list,
		      const struct subcommand *command, int argc, char **argv)
{
	cleanup(strings_deinit) struct strings negations = {};
	autofree struct option *longs = must_alloc(2 * list->count, sizeof(*longs));
	autofree char *letters = must_alloc(3 * list->count + 2, 1);
	char *letter = stpcpy(letters, command->runs_programs ? "+:" : ":");
	int error = 0, count = 0, code;

	array_each(spec, list) {
		if (!spec->name)
			continue;

		int index = (int)(spec - list->at);
		int value = !spec->value	  ? no_argument :
			    spec->value[1] == '=' ? optional_argument :
						    required_argument;
		char *negation = *array_add(&negations) = must_format("no-%s", spec->name);

		longs[count++] =
			(struct option){ spec->name, value, NULL, FIRST_LONG_OPTION + index };
		if (!has_name(list, negation) && strncmp(spec->name, "no-", 3) != 0)
			longs[count++] = (struct option){ negation, no_argument, NULL,
							  FIRST_NEGATION + index };
		if (spec->letter) {
			*letter++ = spec->letter;
			letter = stpcpy(letter, value == optional_argument ? "::" :
						value == required_argument ? ":" :
									     "");
		}
	}

	optind = 0;
	while (!error && (code = getopt_long(argc, argv, letters, longs, NULL)) != -1)
		error = take(words, list, command, code, argv[optind - 1]);
	return error;
}

/* In tracefs, an exception that begins one of these lists does nothing. */
static int check_exclusions(const struct command_line *line, struct patterns *patterns, char letter)
{
	if (patterns->implies_all && !line->command->like_perf)
		return fail(EINVAL,
			    "-%c '!%s' has nothing to make an exception to; put a glob before it",
			    letter, patterns_exceptions(patterns)->at[0].glob);
	patterns_drop_implied(patterns);
	return 0;
}

int options_init(struct command_line *line, const struct subcommand *command, int argc, char **argv)
{
	struct request *request = &line->request;
	autofree struct option_list list = list_options(command);
	autofree struct words words = {};
	int error = read_words(&words, &list, command, argc, argv);

	*line = (struct command_line){
		.command = command,
		.operands = optind < argc ? argv + optind : NULL,
		.own = must_alloc(command->own_size, 1),
		.request.scope.no_inherit = command->like_perf,
		.request.replays_view = command->groups & OPTIONS_PRINTING,
	};
	array_each(word, &words)
		error = error ?: apply_word(line, word);
	log_verbose = line->verbose;
	if (error || line->help)
		return error;
	error = check_exclusions(line, &request->functions.never, 'N');
	error = error ?: check_exclusions(line, &request->functions.hidden, 'g');
	error = error ?: options_check_rules(line, &request->view);
	if (!error && command->complete)
		error = command->complete(line);
	request->live.command = command->runs_programs ? line->operands : NULL;
	request->live.output_taken = request_takes_stdout(request);
	if (!error && request->live.command && request->view.root_test.error == ANY_ERROR &&
	    errno_parse(line->operands[0]))
		return fail(EINVAL, "--errors takes its value after '=': write --errors=%s",
			    line->operands[0]);
	return error;
}

void options_deinit(struct command_line *line)
{
	request_deinit(&line->request);
	array_each(given, &line->given) {
		free(given->spelling);
		free(given->value);
	}
	free(line->given.at);
	free(line->own);
}

static void print_option(FILE *out, const struct subcommand *command,
			 const struct option_spec *spec)
{
	const char *value = spec->value ?: "";
	int width = spec->letter ? fprintf(out, "  -%c, ", spec->letter) : fprintf(out, "      ");

	width += fprintf(out, "--%s%s%s", spec->name, *value && value[1] != '=' ? " " : "", value);
	fprintf(out, "%*s %s\n", width < HELP_COLUMN ? HELP_COLUMN - width : 0, "", spec->help);
	for (const struct option_spec *part = spec->parts; part && part->help; part++) {
		if (!takes(command, part))
			continue;
		width = fprintf(out, "          %s%s%s", part->name, part->value ? "=" : "",
				part->value ?: "");
		fprintf(out, "%*s   %s\n", HELP_COLUMN - width, "", part->help);
	}
}

void options_print_help(FILE *out, const struct subcommand *command)
{
	autofree struct option_list list = list_options(command);

	fprintf(out, "usage: bpfgraph %s\n\n%s.\n", command->usage, command->summary);
	for (const struct option_spec *spec = list.at; spec->help; spec++) {
		if (spec->name)
			print_option(out, command, spec);
		else if (spec[1].name)
			fprintf(out, "\n%s:\n", spec->help);
	}
}
