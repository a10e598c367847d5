/* The globs that choose functions: one rule for the running kernel and for a saved trace. */
#include "filter/pattern.h"

#include <ctype.h>
#include <fnmatch.h>

#include "base/claims.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "model/buckets.h"

#include "arch/syscall_names.h"
#include "model/code.h"

#define LIST_LIMIT (16 << 20)

#define KERNEL_IMAGE "vmlinux"

static void set_module(struct pattern *pattern, const char *name, size_t length)
{
	char *module = must_strndup(name, length);

	/* tracefs takes no name for every module, and so "!" for none. */
	if (!*module || strcmp(module, "!") == 0) {
		free(module);
		module = must_strdup(length ? "!*" : "*");
	}
	for (char *dash = module; (dash = strchr(dash, '-')) && !strchr(module, '[');)
		*dash = '_';
	free(pattern->module);
	pattern->module = module;
}

/* The '[' of a closing "[ext4]", or NULL. "[rw]", "[46]" and "[a-z]" are classes of characters. */
static char *find_bracketed_module(char *word)
{
	char *open = strrchr(word, '[');
	size_t length = open ? strlen(open) : 0;

	return length >= strlen("[xfs]") && open[length - 1] == ']' &&
			       isalpha((unsigned char)open[1]) && open[2] != '-' ?
		       open :
		       NULL;
}

static bool is_tracefs_command(const char *text)
{
	static const char *const commands[] = { "traceon",	"traceoff",	"stacktrace",
						"snapshot",	"dump",		"cpudump",
						"enable_event", "disable_event" };
	autofree char *word = must_strndup(text, strcspn(text, ":"));

	return index_in(word, commands) >= 0;
}

static int parse_word(struct pattern *pattern, char *word)
{
	char *colon = strchr(word, ':'), *bracket = find_bracketed_module(word);

	if (colon && is_tracefs_command(colon + 1))
		return fail(EINVAL, "'%s' is a command for tracefs; only :mod: works here", word);
	if (colon && strncmp(colon, ":mod:", strlen(":mod:")) == 0) {
		set_module(pattern, colon + strlen(":mod:"), strlen(colon) - strlen(":mod:"));
		*colon = '\0';
	} else if (colon && colon[1] != ':' && !memchr(word, '[', colon - word)) {
		set_module(pattern, word, colon - word);
		word = colon + 1;
	} else if (bracket && !colon) {
		set_module(pattern, bracket + 1, strlen(bracket) - 2);
		*bracket = '\0';
	}

	/* As pasted from a trace. */
	size_t length = strlen(word);

	if (length > 2 && strcmp(word + length - 2, "()") == 0)
		word[length - 2] = '\0';
	pattern->glob = must_strdup(*word ? word : "*");
	return 0;
}

static struct pattern *append(struct patterns *patterns, struct pattern pattern)
{
	struct pattern *added = array_add(patterns);

	*added = pattern;
	added->exceptions = patterns->exceptions;
	added->first_exception = patterns_exceptions(patterns)->count;
	return added;
}

/* `*last` is the pattern that the word before made, or NULL. */
static int add_word(struct patterns *patterns, char *word, struct pattern **last, bool from_file)
{
	struct pattern pattern = { .from_file = from_file };
	size_t length = strlen(word);
	bool excepts = word[0] == '!';

	if (length > FUNCTION_NAME_MAX)
		return fail(EINVAL, "'%.40s...' is longer than any function's name", word);
	if (*last && word[0] == '[' && word[length - 1] == ']') {
		set_module(*last, word + 1, length - 2);
		return 0;
	}
	if (excepts && length == 1)
		return fail(EINVAL, "'!' needs a function right after it, as in '!vfs_read'");

	int error = parse_word(&pattern, word + excepts);

	if (error)
		return error;
	if (excepts && !patterns->count) {
		append(patterns, (struct pattern){ must_strdup("*") });
		patterns->implies_all = true;
	}
	*last = append(excepts ? patterns->exceptions : patterns, pattern);
	return 0;
}

static int add_words(struct patterns *patterns, char *text, bool from_file)
{
	struct pattern *last = NULL;
	int error = 0;

	/* perf's -F takes "a|b", and "a&!b" for an exception. */
	for (char *both = text; (both = strchr(both, '&')); both++) {
		if (both[1 + strspn(both + 1, " ")] == '!')
			*both = ' ';
	}
	for (char *word; !error && (word = strsep(&text, " \t,|\n"));) {
		if (*word)
			error = add_word(patterns, word, &last, from_file);
	}
	return error;
}

static int add_file(struct patterns *patterns, const char *path)
{
	/* Here "-" is a file of that name. */
	if (claim_input(strcmp(path, "-") == 0 ? "./-" : path))
		return -EINVAL;

	autofree char *contents = NULL;
	ssize_t size = file_read(path, LIST_LIMIT, &contents);
	int error = 0;

	if (size == -EFBIG)
		return fail(EFBIG, "'%s' is over %d MB, too large for a list of functions", path,
			    LIST_LIMIT >> 20);
	if (size < 0)
		return fail_errno((int)size, "cannot read the list of functions '%s'", path);
	if (memchr(contents, '\0', size))
		return fail(EINVAL, "'%s' is binary or UTF-16; save the list as plain UTF-8 text",
			    path);

	char *rest = contents + (strncmp(contents, "\xef\xbb\xbf", 3) == 0 ? 3 : 0);

	for (char *space = rest; (space = strstr(space, "\xc2\xa0"));)
		memset(space, ' ', 2);
	for (char *line; !error && (line = strsep(&rest, "\r\n"));) {
		line[strcspn(line, "#")] = '\0';
		error = add_words(patterns, line, true);
	}
	return error;
}

int patterns_add(struct patterns *patterns, const char *text)
{
	autofree char *copy = must_strdup(text);
	size_t before = patterns->count + patterns_exceptions(patterns)->count;

	patterns->exceptions = patterns->exceptions ?: NEW(struct patterns);

	int error =
		text[0] == '@' ? add_file(patterns, text + 1) : add_words(patterns, copy, false);

	if (!error && patterns->count + patterns_exceptions(patterns)->count == before)
		return fail(EINVAL, "'%s' names no function", text);
	return error;
}

void patterns_deinit(struct patterns *patterns)
{
	array_each(pattern, patterns) {
		free(pattern->glob);
		free(pattern->module);
	}
	if (patterns->exceptions)
		patterns_deinit(patterns->exceptions);
	free(patterns->exceptions);
	free(patterns->at);
	*patterns = (struct patterns){};
}

void patterns_drop_implied(struct patterns *patterns)
{
	if (!patterns->implies_all)
		return;
	free(patterns->at[0].glob);
	memmove(patterns->at, patterns->at + 1, --patterns->count * sizeof(*patterns->at));
	patterns->implies_all = false;
}

const struct patterns *patterns_exceptions(const struct patterns *patterns)
{
	static const struct patterns none;

	return patterns->exceptions ?: &none;
}

bool pattern_is_literal(const struct pattern *pattern)
{
	return !strpbrk(pattern->glob, GLOB_CHARACTERS);
}

bool pattern_takes_module(const struct pattern *pattern, const char *module)
{
	if (!pattern->module)
		return true;

	bool negated = pattern->module[0] == '!';
	const char *glob = pattern->module + negated;

	return (module ? fnmatch(glob, module, 0) == 0 : strcmp(glob, KERNEL_IMAGE) == 0) !=
	       negated;
}

/* foo.cold is no clone: it is an outlying piece of foo, which nothing calls. */
static bool is_or_is_clone_of(const char *name, const char *original)
{
	size_t length = strlen(original);

	return strncmp(name, original, length) == 0 &&
	       (!name[length] || (name[length] == '.' && !strstr(name + length, ".cold")));
}

/* The one rule, for one name of a function and without exceptions. */
static enum cover match_name(const struct pattern *pattern, const char *name, const char *module)
{
	char first = pattern->glob[0];
	bool may_match = first == name[0] || first == '*' || first == '?' || first == '[';
	enum cover match = COVERS_NOTHING;

	if (may_match && (pattern_is_literal(pattern) ? is_or_is_clone_of(name, pattern->glob) :
							fnmatch(pattern->glob, name, 0) == 0))
		match = COVERS_FUNCTION;
	else if (name[0] == '_' && syscall_is_entered_at(pattern->glob, name))
		match = COVERS_SYSCALL;
	return match && pattern_takes_module(pattern, module) ? match : COVERS_NOTHING;
}

static enum cover match_any_name(const struct pattern *pattern, const char *name,
				 const char *module)
{
	char aliases[SYSCALL_ALIASES][SYSCALL_NAME_SIZE];
	enum cover match = COVERS_NOTHING;

	if (name[0] != '_' || !syscall_aliases(name, aliases))
		return match_name(pattern, name, module);
	for (size_t i = 0; i < SYSCALL_ALIASES && !match; i++)
		match = match_name(pattern, aliases[i], module);
	return match;
}

static bool is_excepted(const struct pattern *pattern, const char *name, const char *module)
{
	const struct patterns *exceptions = pattern->exceptions;

	for (size_t i = pattern->first_exception; exceptions && i < exceptions->count; i++) {
		if (match_any_name(&exceptions->at[i], name, module))
			return true;
	}
	return false;
}

enum cover pattern_covers_name(const struct pattern *pattern, const char *name, const char *module)
{
	enum cover match = match_name(pattern, name, module);

	return match && !is_excepted(pattern, name, module) ? match : COVERS_NOTHING;
}

enum cover pattern_covers(const struct pattern *pattern, const char *name, const char *module)
{
	enum cover match = match_any_name(pattern, name, module);

	return match && !is_excepted(pattern, name, module) ? match : COVERS_NOTHING;
}

static uint32_t make_measure_id(const char *name, enum measure_stage stage)
{
	return (text_hash(name, function_stem_length(name)) & ~MEASURE_STAGE_MASK) | stage;
}

uint32_t patterns_measure_id(const struct patterns *measured, const char *name, const char *module)
{
	array_each(pattern, measured) {
		enum cover match = pattern_covers(pattern, name, module);

		if (match == COVERS_SYSCALL)
			return make_measure_id(pattern->glob, STAGE_SYSCALL);
		if (match)
			return make_measure_id(name, strstr(name, ".part.") ? STAGE_PART :
									      STAGE_FUNCTION);
	}
	return 0;
}
