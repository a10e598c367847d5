/* The globs that choose functions, and the symbols that they match. */
#include "capture/pattern.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/param.h>

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "capture/arch.h"
#include "symbols/function.h"

#define LIST_LIMIT (16 << 20)
#define GLOB_CHARACTERS "*?["
#define SUGGESTIONS 3

static int add_word(struct patterns *patterns, char *word, bool follows_name, bool from_file)
{
	size_t length = strlen(word);

	if (length > FUNCTION_NAME_MAX)
		return fail(EINVAL, "'%.40s...' is longer than any function's name", word);
	if (follows_name && word[0] == '[' && word[length - 1] == ']') {
		struct pattern *last = &patterns->at[patterns->count - 1];

		free(last->module);
		last->module = must_strndup(word + 1, length - 2);
		return 0;
	}

	char *module = strstr(word, ":mod:");

	if (module) {
		*module = '\0';
		module += strlen(":mod:");
		module = must_strdup(*module ? module : "*");
		for (char *dash = module; (dash = strchr(dash, '-')) && !strchr(module, '[');)
			*dash = '_';
	}
	/* As pasted from a trace. */
	length = strlen(word);
	if (length > 2 && strcmp(word + length - 2, "()") == 0)
		word[length - 2] = '\0';
	*array_add(patterns) =
		(struct pattern){ must_strdup(*word ? word : "*"), module, from_file };
	return 0;
}

static int add_words(struct patterns *patterns, char *text, bool from_file)
{
	bool follows_name = false;
	int error = 0;

	for (char *word; !error && (word = strsep(&text, " \t,\n"));) {
		if (*word)
			error = add_word(patterns, word, follows_name, from_file);
		follows_name |= *word != '\0';
	}
	return error;
}

static int add_file(struct patterns *patterns, const char *path)
{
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
	size_t before = patterns->count;
	int error =
		text[0] == '@' ? add_file(patterns, text + 1) : add_words(patterns, copy, false);

	if (!error && patterns->count == before)
		return fail(EINVAL, "'%s' names no function", text);
	return error;
}

void patterns_deinit(struct patterns *patterns)
{
	array_each(pattern, patterns) {
		free(pattern->glob);
		free(pattern->module);
	}
	free(patterns->at);
	*patterns = (struct patterns){};
}

bool pattern_is_literal(const struct pattern *pattern)
{
	return !strpbrk(pattern->glob, GLOB_CHARACTERS);
}

static bool module_matches(const struct pattern *pattern, const char *module)
{
	if (!pattern->module)
		return true;

	bool negated = pattern->module[0] == '!';

	return module && (fnmatch(pattern->module + negated, module, 0) == 0) != negated;
}

bool pattern_matches(const struct pattern *pattern, const char *name, const char *module)
{
	char first = pattern->glob[0];

	if (first != name[0] && first != '*' && first != '?' && first != '[')
		return false;
	return module_matches(pattern, module) && fnmatch(pattern->glob, name, 0) == 0;
}

bool pattern_covers(const struct pattern *pattern, const char *name, const char *module)
{
	const char *call = name[0] == '_' ? strstr(name, "_sys_") : NULL;
	size_t stem = function_stem_length(name);

	if (pattern_matches(pattern, name, module))
		return true;
	if (!module_matches(pattern, module))
		return false;
	if (call && (strncmp(name, SYSCALL_PREFIX, strlen(SYSCALL_PREFIX)) == 0 ||
		     strncmp(name, "__arm64_sys_", 12) == 0))
		return strcmp(call + strlen("_sys_"), pattern->glob) == 0 ||
		       strcmp(call + 1, pattern->glob) == 0;
	return strncmp(pattern->glob, name, stem) == 0 && !pattern->glob[stem];
}

static bool find_named(const struct pattern *pattern, const struct kallsyms *kallsyms,
		       const char *name, struct symbol_list *found)
{
	size_t before = found->count;

	for (struct symbol *symbol = kallsyms_find(kallsyms, name); symbol;
	     symbol = symbol->namesake) {
		if (symbol->is_code && module_matches(pattern, symbol->module))
			*array_add(found) = symbol;
	}
	return found->count > before;
}

/* The compiler numbers its clones from 0. */
static bool find_clones(const struct pattern *pattern, const struct kallsyms *kallsyms,
			struct symbol_list *found)
{
	static const char *const suffixes[] = {
		".isra.0",	  ".constprop.0",	 ".part.0",	 ".constprop.0.isra.0",
		".part.0.isra.0", ".part.0.constprop.0", ".constprop.1",
	};
	bool any = false;

	for (size_t i = 0; i < ARRAY_SIZE(suffixes); i++) {
		autofree char *name = must_format("%s%s", pattern->glob, suffixes[i]);

		any |= find_named(pattern, kallsyms, name, found);
	}
	return any;
}

static void find_syscall(const struct pattern *pattern, const struct kallsyms *kallsyms,
			 struct symbol_list *found)
{
	const char *call = pattern->glob + (strncmp(pattern->glob, "sys_", 4) == 0 ? 4 : 0);
	/* stat, uname and a few more have been replaced, and the old entry points kept their names.
	 */
	autofree char *newer = must_format(SYSCALL_PREFIX "new%s", call);
	autofree char *name = must_format(SYSCALL_PREFIX "%s", call);

	if (!find_named(pattern, kallsyms, newer, found))
		find_named(pattern, kallsyms, name, found);
}

void pattern_find(const struct pattern *pattern, const struct kallsyms *kallsyms,
		  struct symbol_list *found)
{
	if (pattern_is_literal(pattern)) {
		if (!find_named(pattern, kallsyms, pattern->glob, found) &&
		    !find_clones(pattern, kallsyms, found))
			find_syscall(pattern, kallsyms, found);
		return;
	}
	array_each(symbol, &kallsyms->symbols) {
		if (symbol->is_code && pattern_matches(pattern, symbol->name, symbol->module))
			*array_add(found) = symbol;
	}
}

struct suggestion {
	const char *name;
	unsigned int distance;
};

static void rank(struct suggestion best[SUGGESTIONS], struct suggestion next)
{
	for (int i = 0; i < SUGGESTIONS && next.name; i++) {
		if (best[i].name && strcmp(best[i].name, next.name) == 0)
			return;
		if (!best[i].name || next.distance < best[i].distance) {
			struct suggestion worse = best[i];

			best[i] = next;
			next = worse;
		}
	}
}

/* Up to three traceable names close to the pattern, or NULL. Free it. */
static char *suggest(const struct pattern *pattern, const struct kallsyms *kallsyms)
{
	/* Of a glob, the first plain part is compared with how names begin. */
	const char *start = pattern->glob + strspn(pattern->glob, GLOB_CHARACTERS);
	autofree char *wanted = must_strndup(start, strcspn(start, GLOB_CHARACTERS));
	size_t length = strlen(wanted);
	unsigned int limit = MIN(length / 4 + 1, 3);
	struct suggestion best[SUGGESTIONS] = {};

	array_each(symbol, &kallsyms->symbols) {
		char name[FUNCTION_NAME_MAX + 1];

		if (!symbol->traceable || !length)
			continue;
		snprintf(name, pattern_is_literal(pattern) ? sizeof(name) : length + 1, "%s",
			 symbol->name);

		unsigned int distance = text_distance(wanted, name, limit);

		if (distance <= limit || strstr(symbol->name, wanted))
			rank(best, (struct suggestion){ symbol->name, distance });
	}
	if (best[2].name)
		return must_format("%s, %s or %s", best[0].name, best[1].name, best[2].name);
	if (best[1].name)
		return must_format("%s or %s", best[0].name, best[1].name);
	return best[0].name ? must_strdup(best[0].name) : NULL;
}

int pattern_explain_miss(const struct pattern *pattern, const struct kallsyms *kallsyms,
			 bool inlines_searched)
{
	if (pattern->module)
		return fail(ENOENT,
			    "no function matches '%s' in a module '%s'; is it loaded? lsmod tells",
			    pattern->glob, pattern->module);

	autofree char *near = suggest(pattern, kallsyms);
	const char *doubt = pattern_is_literal(pattern) && !inlines_searched ?
				    " (it may be inlined, or in a module that is not loaded)" :
				    "";

	if (near)
		return fail(ENOENT, "no function matches '%s'%s; did you mean %s?", pattern->glob,
			    doubt, near);
	return fail(ENOENT, "no function matches '%s'%s; 'bpfgraph list' shows what there is",
		    pattern->glob, doubt);
}
