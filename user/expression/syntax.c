/* Parses an expression by recursive descent. */
#include "expression/syntax.h"

#include "base/log.h"
#include "expression/tokens.h"

#define DEEPEST_NESTING 64

struct parser {
	struct expression *expression;
	const struct token *next;
	struct fault fault;
	uint32_t nesting;
};

/* Unlike in C, & and | bind more tightly than a comparison, as in "flags & 3 == 1". */
enum level { LEVEL_EITHER, LEVEL_BOTH, LEVEL_COMPARE, LEVEL_OR, LEVEL_AND, LEVEL_SHIFT, LEVELS };

static const struct binary {
	const char *sign;
	enum level level;
	enum syntax_kind kind;
	uint64_t number;
} binaries[] = {
	{ "||", LEVEL_EITHER, SYNTAX_EITHER },
	{ "&&", LEVEL_BOTH, SYNTAX_BOTH },
	{ "==", LEVEL_COMPARE, SYNTAX_COMPARE, ORDER_EQUAL },
	{ "!=", LEVEL_COMPARE, SYNTAX_COMPARE, ORDER_LESS | ORDER_GREATER },
	{ "<", LEVEL_COMPARE, SYNTAX_COMPARE, ORDER_LESS },
	{ "<=", LEVEL_COMPARE, SYNTAX_COMPARE, ORDER_LESS | ORDER_EQUAL },
	{ ">", LEVEL_COMPARE, SYNTAX_COMPARE, ORDER_GREATER },
	{ ">=", LEVEL_COMPARE, SYNTAX_COMPARE, ORDER_GREATER | ORDER_EQUAL },
	{ "~", LEVEL_COMPARE, SYNTAX_MATCH },
	{ "!~", LEVEL_COMPARE, SYNTAX_MATCH, true },
	{ "|", LEVEL_OR, SYNTAX_OR },
	{ "&", LEVEL_AND, SYNTAX_AND },
	{ ">>", LEVEL_SHIFT, SYNTAX_SHIFT },
};

static bool is_sign(const struct token *token, const char *sign)
{
	return token->kind == TOKEN_SIGN && strcmp(token->text, sign) == 0;
}

static bool take(struct parser *self, const char *sign)
{
	return is_sign(self->next, sign) && self->next++;
}

static void *expected(struct parser *self, const char *what)
{
	static const char *const hints[][2] = {
		{ "=", "write == to compare" },
		{ "and", "write &&" },
		{ "or", "write ||" },
		{ "+", "there is no arithmetic" },
		{ "-", "there is no arithmetic" },
		{ "*", "there is no arithmetic, and a glob goes in double quotes" },
		{ "/", "there is no arithmetic, and a path goes in double quotes" },
		{ "<<", "write the shifted number itself" },
	};
	const struct token *token = self->next;

	if (token->kind == TOKEN_END)
		return fault_set(&self->fault, token->start, "it ends where %s should follow",
				 what);
	for (size_t i = 0; i < ARRAY_SIZE(hints); i++) {
		if (token->kind != TOKEN_STRING && strcmp(token->text, hints[i][0]) == 0)
			return fault_set(&self->fault, token->start, "unexpected '%s'; %s",
					 token->text, hints[i][1]);
	}
	return fault_set(&self->fault, token->start, "expected %s, and found '%.*s'", what,
			 token->end - token->start, self->expression->text + token->start);
}

/* The node ends with the last token that was taken. Takes over its `text` and `key`. */
static const struct syntax *add(struct parser *self, struct syntax node)
{
	node.end = self->next[-1].end;
	return *array_add(&self->expression->nodes) = must_copy(&node, sizeof(node));
}

static const struct syntax *parse_level(struct parser *self, enum level level);
static const struct syntax *parse_unary(struct parser *self);

static const struct syntax *parse_closed(struct parser *self, const char *closer)
{
	const struct syntax *inner = parse_level(self, LEVEL_EITHER);
	autofree char *quoted = must_format("'%s'", closer);

	return inner && !take(self, closer) ? expected(self, quoted) : inner;
}

static const struct syntax *parse_primary(struct parser *self)
{
	static const enum syntax_kind kinds[] = { [TOKEN_NUMBER] = SYNTAX_NUMBER,
						  [TOKEN_STRING] = SYNTAX_STRING,
						  [TOKEN_IPV6] = SYNTAX_IPV6,
						  [TOKEN_NAME] = SYNTAX_NAME };
	static const char *const at_exit[] = { "ret", "duration", "$ret", "$duration" };
	const struct token *token = self->next;

	if (take(self, "("))
		return parse_closed(self, ")");
	if (token->kind == TOKEN_END || token->kind == TOKEN_SIGN)
		return expected(self, "a name or a value");
	self->next++;
	self->expression->mentions_exit |=
		token->kind == TOKEN_NAME && index_in(token->text, at_exit) >= 0;
	return add(self,
		   (struct syntax){
			   .kind = kinds[token->kind],
			   .number = token->number,
			   .text = token->kind == TOKEN_IPV6 ? must_copy(token->text, IPV6_SIZE) :
							       must_strdup(token->text),
			   .key = must_strndup(self->expression->text + token->start,
					       token->end - token->start),
			   .start = token->start,
			   .mark = token->start,
		   });
}

/* "." and "->" mean the same, as the type says whether there is a pointer to follow. */
static const struct syntax *parse_postfix(struct parser *self)
{
	uint16_t start = self->next->start;
	const struct syntax *left = parse_primary(self);

	while (left) {
		struct syntax node = { .left = left, .start = start, .mark = self->next->start };

		if (take(self, "[")) {
			node.kind = SYNTAX_INDEX;
			node.right = parse_closed(self, "]");
			if (!node.right)
				return NULL;
			node.key = must_format("%s[%s]", left->key, node.right->key);
		} else if (take(self, "->") || take(self, ".")) {
			if (self->next->kind != TOKEN_NAME)
				return expected(self, "a member's name");
			node.kind = SYNTAX_MEMBER;
			node.mark = self->next->start;
			node.text = must_strdup(self->next++->text);
			node.key = must_format("%s.%s", left->key, node.text);
		} else {
			break;
		}
		left = add(self, node);
	}
	return left;
}

/* No operator can follow a parenthesis and also begin an operand, so this needs no types. */
static bool begins_cast(const struct token *token)
{
	const struct token *first = token + 1;

	if (!is_sign(token++, "(") || token->kind != TOKEN_NAME)
		return false;
	while (token->kind == TOKEN_NAME)
		token++;
	while (is_sign(token, "*"))
		token++;
	if (!is_sign(token, ")"))
		return false;
	return token++ > first + 1 || token->kind == TOKEN_NAME || token->kind == TOKEN_NUMBER ||
	       is_sign(token, "(") || is_sign(token, "*") || is_sign(token, "-");
}

static const struct syntax *parse_cast(struct parser *self)
{
	struct syntax node = { SYNTAX_CAST, .start = self->next->start,
			       .mark = self->next[1].start };
	autofree char *type = NULL;

	for (self->next++; !take(self, ")"); self->next++)
		must_append(&type, "%s%s", type ? " " : "", self->next->text);
	node.left = parse_unary(self);
	if (!node.left)
		return NULL;
	node.text = must_strdup(type);
	node.key = must_format("((%s)%s)", type, node.left->key);
	return add(self, node);
}

static const struct syntax *parse_prefixed(struct parser *self)
{
	static const char *const signs[] = { [SYNTAX_DEREFERENCE] = "*",
					     [SYNTAX_NOT] = "!",
					     [SYNTAX_NEGATE] = "-",
					     [SYNTAX_COMPLEMENT] = "~" };
	const struct token *token = self->next;
	int kind = token->kind == TOKEN_SIGN ? index_in(token->text, signs) : -1;

	if (kind < 0)
		return begins_cast(token) ? parse_cast(self) : parse_postfix(self);
	self->next++;

	const struct syntax *left = parse_unary(self);

	return left ? add(self,
			  (struct syntax){ kind, left,
					   .key = must_format("(%s%s)", token->text, left->key),
					   .start = token->start, .mark = token->start }) :
		      NULL;
}

static const struct syntax *parse_unary(struct parser *self)
{
	if (++self->nesting > DEEPEST_NESTING)
		return fault_set(&self->fault, self->next->start,
				 "it is nested more than %d deep here", DEEPEST_NESTING);

	const struct syntax *node = parse_prefixed(self);

	self->nesting--;
	return node;
}

static const struct binary *find_binary(const struct token *token, enum level level)
{
	for (size_t i = 0; i < ARRAY_SIZE(binaries); i++) {
		if (binaries[i].level == level && is_sign(token, binaries[i].sign))
			return &binaries[i];
	}
	return NULL;
}

static const struct syntax *parse_level(struct parser *self, enum level level)
{
	if (level == LEVELS)
		return parse_unary(self);

	uint16_t start = self->next->start;
	const struct syntax *left = parse_level(self, level + 1), *first = left;

	for (const struct binary *binary; left && (binary = find_binary(self->next, level));) {
		uint16_t mark = self->next++->start;

		if (level == LEVEL_COMPARE && left != first)
			return fault_set(&self->fault, mark,
					 "comparisons cannot be chained; join them with &&");

		const struct syntax *right = parse_level(self, level + 1);

		if (!right)
			return NULL;
		left = add(self, (struct syntax){ binary->kind, left, right, binary->number, NULL,
						  must_format("(%s%s%s)", left->key, binary->sign,
							      right->key),
						  start, .mark = mark });
	}
	return left;
}

/* The length of a "GLOB:" or "MODULE:GLOB:" at the start, with its colon. */
static size_t functions_length(const char *text)
{
	size_t length = strcspn(text, " \t\"'=<>~&()");
	const char *colon = memrchr(text, ':', length);

	return colon && colon > text && !memmem(text, length, "::", 2) ? colon + 1 - text : 0;
}

static int parse(struct expression *expression)
{
	struct parser self = { expression };
	struct tokens tokens;

	tokens_init(&tokens, expression->text, &self.fault);
	self.next = tokens.at;
	expression->root = self.fault.message ? NULL : parse_level(&self, LEVEL_EITHER);
	if (expression->root && self.next->kind != TOKEN_END)
		expected(&self, "an operator");
	tokens_deinit(&tokens);

	autofree char *message = self.fault.message;

	return message ? fault_report(&self.fault, expression->option, expression->text) : 0;
}

int expression_create(struct expression **out, const char *option, const char *text,
		      bool takes_functions)
{
	if (strlen(text) > LONGEST_EXPRESSION)
		return fail(E2BIG, "%s has %zu bytes, and the most is %d", option, strlen(text),
			    LONGEST_EXPRESSION);

	autofree char *copy = must_strdup(text);
	char *rest = copy;

	for (char *blank = copy; (blank = strpbrk(blank, "\t\r\n"));)
		*blank = ' ';
	rest += strspn(rest, " ");

	struct expression *self = NEW_WITH(struct expression, option);
	size_t length = takes_functions ? functions_length(rest) : 0;
	int error = 0;

	if (length) {
		rest[length - 1] = '\0';
		error = patterns_add(&self->functions, rest);
		rest += length + strspn(rest + length, " ");
	}
	for (length = strlen(rest); length && rest[length - 1] == ' ';)
		length--;
	self->text = must_strndup(rest, length);
	error = error ?: parse(self);
	if (error)
		expression_destroy(self);
	else
		*out = self;
	return error;
}

void expression_destroy(struct expression *self)
{
	if (!self)
		return;
	array_each(node, &self->nodes) {
		free((*node)->text);
		free((*node)->key);
		free(*node);
	}
	patterns_deinit(&self->functions);
	free(self->nodes.at);
	free(self->text);
	free(self);
}

void expressions_deinit(struct expressions *self)
{
	array_each(expression, &self->where)
		expression_destroy(*expression);
	array_each(expression, &self->shown)
		expression_destroy(*expression);
	expression_destroy(self->by);
	free(self->where.at);
	free(self->shown.at);
}

bool expressions_mention_exit(const struct expression_list *list)
{
	bool any = false;

	array_each(expression, list)
		any |= (*expression)->mentions_exit;
	return any;
}
