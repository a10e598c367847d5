/* Reads the body of a line: a call with its arguments, and the comments after it. */
#include "fgraph_text/body.h"

#include <ctype.h>

#include "fgraph_text/scan.h"

/* Splits "name [module]". */
static void set_name(struct line *line, char *name, char *end)
{
	char *bracket = end > name && end[-1] == ']' ? memrchr(name, '[', end - name) : NULL;

	*end = '\0';
	if (bracket && bracket > name && bracket[-1] == ' ') {
		bracket[-1] = end[-1] = '\0';
		line->module = bracket + 1;
	}
	line->name = name;
}

/* "caller+0x1d/0x3e0", or only a name or an address. */
static void set_caller(struct line *line, char *word)
{
	char *plus = strchr(word, '+');

	line->caller = word;
	if (plus) {
		*plus++ = '\0';
		line->offset = strtoul(plus, &plus, 16);
		line->size = *plus == '/' ? strtoul(plus + 1, NULL, 16) : 0;
	}
}

static bool take_mark(char **at, struct line *line)
{
	if (take(at, "(inline)"))
		line->frame = FRAME_INLINE;
	else if (take(at, "(untraced)"))
		line->frame = FRAME_UNTRACED;
	else if (take(at, "(no entry)"))
		line->gap = GAP_NO_ENTRY;
	else if (take(at, "(no exit)"))
		line->gap = GAP_NO_EXIT;
	else if (take(at, "(unfinished)"))
		line->gap = GAP_UNFINISHED;
	else
		return false;
	return true;
}

static void take_source_line(char *word, struct line *line)
{
	char *colon = strrchr(word, ':'), *digits = colon ? colon + 1 : NULL;
	uint64_t number;

	if (colon && take_number(&digits, &number) && !*digits) {
		*colon = '\0';
		line->file = word;
		line->file_line = number;
	}
}

/* Everything after a call, word by word, in comments or not. Returns whether a '{' is among it. */
static bool parse_trailer(char *at, struct line *line)
{
	bool brace = false, value_follows = false;

	while (*(at = skip_blanks(at))) {
		if (*at == '(' && take_mark(&at, line))
			continue;

		char *word = at, *end = strchrnul(at, ' ');

		at = end + (*end != '\0');
		*end = '\0';
		/* The values of --show come last, and a string among them can hold anything. */
		if (strchr(word, '"'))
			break;
		if (value_follows || take(&word, "ret=")) {
			line->retval = word;
		} else if (take(&word, "(ret=")) {
			line->retval = word;
			end[-1] = end[-1] == ')' ? '\0' : end[-1];
		} else if (take(&word, "<-") && *word && *word != '-') {
			set_caller(line, word);
		} else if (*word == '[' && end[-1] == ']' && line->caller) {
			end[-1] = '\0';
			line->caller_module = word + 1;
		} else {
			take_source_line(word, line);
		}
		brace |= strcmp(word, "{") == 0;
		value_follows = strcmp(word, "=") == 0;
		line->retval_equals |= value_follows;
	}
	return brace;
}

static bool parse_closer(char *at, struct line *line)
{
	char *name = skip_blanks(at), *end;

	line->kind = LINE_CLOSE;
	if (!take(&name, "/* ")) {
		parse_trailer(at, line);
		return *at == '\0' || *at == ' ';
	}
	/* A demangled name has blanks of its own. */
	for (end = name; *(end = strchrnul(end, ' ')); end++) {
		if (end[1] == '*' || end[1] == '(' || end[1] == '=' ||
		    strncmp(end, " ret=", 5) == 0 ||
		    (end[1] != '[' && strcspn(name, ":<") >= (size_t)(end - name)))
			break;
	}
	parse_trailer(end + (*end != '\0'), line);
	/* The kernel's documentation writes "putname()". */
	set_name(line, name, end - (end - name > 2 && end[-1] == ')' && end[-2] == '(' ? 2 : 0));
	return true;
}

/* `at` follows the opening parenthesis. NULL if it is never closed. */
static char *find_closing_parenthesis(char *at)
{
	bool quoted = false;

	for (int depth = 1; *(at += strcspn(at, "()\"\\")); at++) {
		if (*at == '\\' && at[1])
			at++;
		else if (*at == '"')
			quoted = !quoted;
		else if (!quoted && !(depth += *at == '(' ? 1 : -1))
			return at;
	}
	return NULL;
}

/* A line without columns may be prose, so its name must be one that kallsyms could have. */
static bool is_symbol(const char *name)
{
	for (const char *c = name; *c; c++) {
		if (!isalnum((unsigned char)*c) && *c != '_' && *c != '.' && *c != '$')
			return false;
	}
	return *name;
}

static bool parse_call(char *body, struct line *line)
{
	const struct graph_columns *columns = &line->columns;
	char *open = strchr(body, '(');

	/* trace-cmd prints only this for an opener whose address it cannot name. */
	if (line->trace_cmd && strcmp(body, ") {") == 0) {
		line->kind = LINE_OPEN;
		return true;
	}

	char *close = open && open > body ? find_closing_parenthesis(open + 1) : NULL;

	if (!close)
		return false;

	bool leaf = close[1] == ';';

	if (!parse_trailer(close + 1 + leaf, line) && !leaf)
		return false;
	line->kind = leaf ? LINE_LEAF : LINE_OPEN;
	line->text = close > open + 1 ? open + 1 : NULL;
	*close = '\0';
	set_name(line, body, open);
	return columns->duration || columns->task || strstr(line->name, "::") ||
	       is_symbol(line->name);
}

bool parse_body(char *body, struct line *line)
{
	if (*body == '}')
		return parse_closer(body + 1, line);
	if (!take(&body, "/*"))
		return parse_call(body, line);

	size_t length = strlen(body += *body == ' ');

	if (length >= 3 && strcmp(body + length - 3, " */") == 0)
		body[length - 3] = '\0';
	line->kind = LINE_COMMENT;
	line->text = body;
	return true;
}
